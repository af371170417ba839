"""Parsing files in worker processes changes nothing in a command's output."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers.samples import EXAMPLES, write_lines

RUN_COMMAND_WITH_WORKER = """
import os
import runpy
from pathlib import Path
from unittest import mock

from hbindex.sources import reading
from hbindex.support import processes

parent_id = os.getpid()
map_in_processes = processes.map_in_processes

def map_and_record_worker(function, *arguments):
    def call_and_record(item):
        if os.getpid() != parent_id:
            Path("worker-ran").touch()
        return function(item)

    return map_in_processes(call_and_record, *arguments)

def wait_for_result(function, item, future):
    return future.result(timeout=60)

with (
    mock.patch.object(reading, "_SECONDS_PER_WORKER", 1e-9),
    mock.patch.object(reading, "_BATCH_BYTES", 1),
    mock.patch.object(reading, "get_core_count", return_value=2),
    mock.patch.object(processes, "map_in_processes", map_and_record_worker),
    # Otherwise this process would finish every batch before the worker has started.
    mock.patch.object(processes, "_get_or_compute_result", wait_for_result),
):
    runpy.run_module("hbindex", run_name="__main__")
"""


def run_bonds_command(*interpreter_arguments):
    return subprocess.run([sys.executable, *interpreter_arguments, "bonds", "in"], capture_output=True, text=True)


@pytest.mark.slow
def test_worker_gives_the_same_rows_messages_and_errors_in_order():
    shutil.copytree(EXAMPLES, "in")
    write_lines(["<html>"], "in/2bad.pdb")
    shutil.make_archive("in/again", "gztar", EXAMPLES)
    expected = run_bonds_command("-m", "hbindex")
    assert "2bad.pdb" in expected.stderr
    assert len(expected.stdout) > 50_000

    actual = run_bonds_command("-c", RUN_COMMAND_WITH_WORKER)
    assert (actual.returncode, actual.stdout, actual.stderr) == (1, expected.stdout, expected.stderr)
    assert Path("worker-ran").exists()
