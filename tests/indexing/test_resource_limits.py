"""The cores and memory that a build may use."""

from types import SimpleNamespace

import psutil

from hbindex.indexing.resource_limits import ResourceLimits


def test_default_memory_limit_is_three_quarters_of_installed_memory(monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=4 << 30))
    assert ResourceLimits.from_options(workers=None, memory_limit=None).memory_bytes == 3 << 30
