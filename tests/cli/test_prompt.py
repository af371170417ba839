"""The prompt, through a pseudo-terminal."""

import os
import stat
from contextlib import contextmanager
from pathlib import Path

import pexpect
import pytest

from tests.helpers.samples import COMMAND, THIOREDOXIN

ENDLESS_SQL = "SELECT count(*) FROM range(999999) a, range(999999) b WHERE hash(a.range, b.range) = 7;"


@contextmanager
def open_prompt(*options):
    """Start ``hbindex sql`` with ``options``. Yield a function that types keys at a prompt and awaits output."""
    environment = os.environ | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
    arguments = [*COMMAND[1:], "sql", *map(str, options)]
    spawn_options = {"env": environment, "encoding": "utf-8", "dimensions": (40, 100), "timeout": 60}
    with pexpect.spawn(COMMAND[0], arguments, **spawn_options) as process:

        def send_keys(keys, *expected_outputs):
            process.expect_exact("\x1b[?2004h")  # sent as a prompt starts to read
            process.send(keys)
            for expected_output in expected_outputs:
                process.expect(expected_output)
            return process

        yield send_keys
        send_keys("\x04", pexpect.EOF)
        process.close()
        assert process.exitstatus == 0


@pytest.mark.slow
def test_prompt_runs_statements_and_commands_and_survives_errors_and_ctrl_c(example_snapshot):
    with open_prompt("--index", example_snapshot, "--input", THIOREDOXIN) as send_keys:
        send_keys("SELECT ';\r' AS text, 6 * 7 AS n\r;\r", "42")
        send_keys("FROM nowhere;\r", "error: .*nowhere")
        running = send_keys(f"{ENDLESS_SQL}\r", "running")
        running.sendintr()
        running.expect("stopped")
        send_keys("unfinished input\x03", "stopped")
        send_keys("CREATE TEMP TABLE kept AS SELECT count(*) * 100 AS n FROM input_bonds;\r")
        send_keys("FROM kep\t", "kept").send(";\r")
        send_keys("explain donor=40\r", "error: 0 bonds")
        send_keys("lengths\r", "occurrences")
        send_keys(".tables\r", "input_patterns")
        send_keys("FROM kept\r\r", "6200")
        send_keys("select 7 * 11 * 13; -- done\r", "1001")
        send_keys(".schema Skipped\r", "reason +VARCHAR")
        send_keys(".schema kept\r", "kept +n +BIGINT")
        send_keys(".schema nowhere\r", "error: no table nowhere")


@pytest.mark.slow
def test_prompt_completes_names_and_keeps_a_private_history(example_snapshot):
    with open_prompt("--index", example_snapshot) as send_keys:
        process = send_keys("SELECT max(rotation_dis\t", "tance")
        process.send("(0, 0, 0, 0, 0, 1) + bond_cou\t")
        process.expect("nt")
        process.send(") AS total FROM snaps\t")
        process.expect("hot")
        process.send(";\r")
        process.expect("589")
    history_path = Path(os.environ["HBINDEX_HOME"], "sql_history")
    assert stat.S_IMODE(history_path.stat().st_mode) == 0o600
    with open_prompt("--index", example_snapshot) as send_keys:
        process = send_keys("", "hbindex>")
        process.send("\x1b[A")
        process.expect("total")
        process.send("\r")
        process.expect("589")
