"""The networks that ship with the package."""

import os
import re
import subprocess
import sys
import textwrap

import pytest

from hbindex.support.resources import get_data_path
from tests.helpers.samples import THIOREDOXIN


def test_rotation_model_is_small():
    assert get_data_path("rotations.onnx").stat().st_size <= 15_000_000


def test_rotation_model_contains_no_source_paths():
    assert not re.search(rb"site-packages|\.py\b\", line", get_data_path("rotations.onnx").read_bytes())


@pytest.mark.slow
def test_query_disables_telemetry_first_and_imports_no_heavy_library():
    """Both checks need a fresh interpreter, so they share one."""
    script = textwrap.dedent("""
        import os, sys

        def print_telemetry_setting(event, details):
            if event == "import" and details[0] == "onnxruntime":
                print(os.getenv("ORT_DISABLE_TELEMETRY"))

        sys.addaudithook(print_telemetry_setting)
        import hbindex

        hbindex.query(sys.argv[1], method="learned")
        hbindex.query(sys.argv[1])
        print(*sys.modules)
    """)
    environment = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    output = subprocess.check_output([sys.executable, "-c", script, THIOREDOXIN], env=environment, text=True)
    *settings_at_import, module_names = output.splitlines()
    assert settings_at_import == ["1"]
    assert not {"torch", "numba", "scipy", "matplotlib", "httpx"} & set(module_names.split())
