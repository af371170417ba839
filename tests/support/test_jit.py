import subprocess
import sys

import pytest

import hbindex
from tests.helpers.samples import THIOREDOXIN

QUERY_WITHOUT_CACHE = """
import sys
from unittest import mock

from numba.core.caching import _CacheLocator

import hbindex

with mock.patch.object(_CacheLocator, "ensure_cache_path", side_effect=PermissionError) as ensure_cache_path:
    print(len(hbindex.query(sys.argv[1], method="align")))
ensure_cache_path.assert_called()
"""


@pytest.mark.slow
def test_kernels_run_without_a_writable_cache():
    row_count = int(subprocess.check_output([sys.executable, "-c", QUERY_WITHOUT_CACHE, THIOREDOXIN]))
    assert row_count == len(hbindex.bonds(THIOREDOXIN))
