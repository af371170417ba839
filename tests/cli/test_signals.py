"""A terminated command cleans up, and exits with 128 plus the signal's number."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pexpect
import psutil
import pytest

from tests.helpers.samples import COMMAND

TIMEOUT_SECONDS = 40
ENDLESS_QUERY = "FROM range(1000000000000)"


@pytest.fixture(autouse=True)
def default_hangup_action():
    """A command would inherit an ignored SIGHUP if the tests ran under nohup."""
    previous_handler = signal.signal(signal.SIGHUP, signal.SIG_DFL)
    yield
    signal.signal(signal.SIGHUP, previous_handler)


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@contextmanager
def start_process(command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def find_partial_files():
    return list(Path().rglob("*.partial"))


@pytest.mark.slow
@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGHUP])
def test_termination_keeps_the_old_output_and_removes_the_partial_file(signal_number):
    Path("rows.tsv").write_text("old")
    with start_process([*COMMAND, "sql", ENDLESS_QUERY, "-o", "rows.tsv"], stderr=subprocess.PIPE) as process:
        wait_until(find_partial_files)
        process.send_signal(signal_number)
        assert process.communicate(timeout=TIMEOUT_SECONDS)[1] == b""
    assert process.returncode == 128 + signal_number
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("rows.tsv", "old")]


@pytest.mark.slow
def test_termination_survives_a_discarded_exception():
    script = """
import contextlib, signal, time
from hbindex.cli.signals import handle_signals

with handle_signals():
    with contextlib.suppress(SystemExit):
        signal.raise_signal(signal.SIGTERM)
    while True:
        time.sleep(0.01)
"""
    assert subprocess.run([sys.executable, "-c", script], timeout=TIMEOUT_SECONDS).returncode == 128 + signal.SIGTERM


@pytest.mark.slow
def test_sighup_stays_ignored_under_nohup():
    command = ["nohup", *COMMAND, "sql", ENDLESS_QUERY]
    with start_process(command, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGHUP)
        assert len(process.stdout.read(10_000_000)) == 10_000_000
        # The pipe fills. Python runs a handler only between bytecodes or when a signal interrupts the write.
        wait_until(lambda: process.terminate() or process.poll() is not None)
        assert process.returncode == 128 + signal.SIGTERM


@pytest.mark.slow
def test_sql_prompt_exits_on_sigterm(example_snapshot):
    prompt = pexpect.spawn(COMMAND[0], [*COMMAND[1:], "sql", "--index", str(example_snapshot)], timeout=TIMEOUT_SECONDS)
    prompt.expect("hbindex>")
    prompt.kill(signal.SIGTERM)
    prompt.expect(pexpect.EOF)
    assert prompt.wait() == 128 + signal.SIGTERM


@pytest.mark.slow
@pytest.mark.parametrize(("signal_number", "send_signal"), [(signal.SIGTERM, os.kill), (signal.SIGHUP, os.killpg)])
def test_terminated_build_ends_its_workers_and_removes_partial_shards(signal_number, send_signal):
    script_path = Path(__file__).with_name("stalled_build.py")
    with start_process([sys.executable, script_path], stderr=subprocess.PIPE, start_new_session=True) as process:
        wait_until(lambda: len(find_partial_files()) == 2)
        workers = [child for child in psutil.Process(process.pid).children() if "--process-name" in child.cmdline()]
        send_signal(process.pid, signal_number)
        assert process.communicate(timeout=TIMEOUT_SECONDS)[1] == b""
    assert process.returncode == 128 + signal_number
    assert [worker.is_running() for worker in workers] == [False, False]
    assert find_partial_files() == []


SIGNAL_DURING_THREAD_START = """
import signal, sys, threading, time
from hbindex.cli.signals import handle_signals

class SignallingThread(threading.Thread):
    def __hash__(self):  # called while `start` holds the lock that every thread needs in order to end
        if sys._getframe(1).f_code is threading.Thread.start.__code__:
            signal.raise_signal(int(sys.argv[1]))
        return id(self)

try:
    with handle_signals():
        SignallingThread().start()
        print("started", file=sys.stderr)
        time.sleep(600)
except KeyboardInterrupt:
    sys.exit(130)
"""


@pytest.mark.slow
@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_signal_during_thread_start_is_deferred(signal_number):
    command = [sys.executable, "-c", SIGNAL_DURING_THREAD_START, str(signal_number.value)]
    process = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
    assert (process.stderr, process.returncode) == ("started\n", 128 + signal_number)
