"""Worker processes affect only the speed of ``map_in_processes``, never its results."""

import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import psutil
import pytest

from hbindex.support.processes import map_in_processes

SCRIPT_WITHOUT_MAIN_GUARD = """
import os, time
import pyarrow  # starts native threads
from hbindex.support.processes import map_in_processes

def get_process_id(_):
    time.sleep(0.01)
    return os.getpid()

os.register_at_fork(before=lambda: print("forked"))
print("started")
process_ids = map_in_processes(get_process_id, range(10_000), worker_count=1, is_local=lambda _: False)
print(any(process_id != os.getpid() for process_id in process_ids))
process_ids.close()
"""


def square_or_fail_in_worker(parent_id, fault, value):
    """Return the square of ``value`` in the process ``parent_id``. In any other, simulate ``fault``."""
    if os.getpid() != parent_id:
        if fault == "exit":
            os._exit(1)
        time.sleep(1000)
    return value * value


def list_worker_processes():
    return {child for child in psutil.Process().children() if "resource_tracker" not in str(child.cmdline())}


@pytest.mark.parametrize("fault", ["exit", "hang"])
def test_failed_worker_loses_no_result_and_leaves_no_process(fault):
    workers_before = list_worker_processes()
    function = partial(square_or_fail_in_worker, os.getpid(), fault)
    actual = map_in_processes(function, range(100), worker_count=2, is_local=lambda value: value == 50)
    assert list(actual) == [value * value for value in range(100)]
    assert list_worker_processes() <= workers_before


@pytest.mark.slow
def test_script_without_main_guard_gets_workers_without_fork_or_warning():
    Path("script.py").write_text(SCRIPT_WITHOUT_MAIN_GUARD)
    result = subprocess.run([sys.executable, "-W", "error", "script.py"], capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, "started\nTrue\n", "")


def test_read_ahead_is_bounded():
    items = iter(range(10_000))
    assert next(map_in_processes(abs, items, worker_count=1, is_local=lambda _: False)) == 0
    assert next(items) < 50
