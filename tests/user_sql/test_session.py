"""The lifetime of the user's SQL connection, and the ``SqlShell`` that the prompt uses."""

import gc
from pathlib import Path

import pytest

import hbindex
from tests.helpers.samples import THIOREDOXIN


@pytest.mark.slow
def test_snapshot_serves_other_calls_while_a_result_streams(example_snapshot):
    with hbindex.Snapshot(attach={"other": example_snapshot}) as snapshot:
        hbindex.sql("CREATE TEMP TABLE t AS FROM range(300000); USE other", index=snapshot)
        expected = hbindex.query(THIOREDOXIN)
        row_count = 0
        for batch in hbindex.sql_batches("FROM t", index=snapshot):
            row_count += len(batch)
            assert hbindex.query(THIOREDOXIN, index=snapshot) == expected
            assert len(hbindex.sql("FROM other.chains", index=snapshot)) == 8
        assert row_count == 300_000

        abandoned = hbindex.sql_batches("FROM t", index=snapshot)
        next(abandoned)
        next(abandoned)
        abandoned.close()
        assert len(hbindex.sql("FROM t", index=snapshot)) == 300_000


@pytest.mark.slow
def test_session_does_not_keep_an_unclosed_snapshot_alive(example_snapshot):
    snapshot = hbindex.Snapshot(example_snapshot)
    spill_directory = hbindex.sql("SELECT current_setting('temp_directory') AS d", index=snapshot)["d"][0].as_py()
    assert Path(spill_directory).parent.exists()
    del snapshot
    gc.collect()
    assert not Path(spill_directory).parent.exists()


def test_shell_lists_the_columns_of_user_tables(example_snapshot):
    with hbindex.Snapshot(example_snapshot, attach={"other": example_snapshot}) as snapshot:
        shell = hbindex.SqlShell(snapshot)

        def get_columns(table_name):
            return [(row["table"], row["column"]) for row in shell.list_columns(table_name).to_pylist()]

        assert get_columns("other.skipped") == [("skipped", "file"), ("skipped", "reason")]
        columns = get_columns("")
    assert columns.count(("bonds", "rotation_z")) == 1
    assert ("stored_bonds", "rotation_z") not in columns


def test_shell_lists_input_and_temporary_tables(example_snapshot):
    with hbindex.Snapshot(example_snapshot) as snapshot:
        hbindex.sql("CREATE TEMP TABLE scratch AS SELECT 1", index=snapshot)
        names = hbindex.SqlShell(snapshot, input=THIOREDOXIN).list_tables()["name"].to_pylist()
    assert names == sorted(names)
    assert {"bonds", "input_bonds", "scratch"} <= set(names)
    assert not {"stored_bonds", "input_rows", "rotation_x"} & set(names)


def test_shell_rejects_an_unknown_cast(example_snapshot):
    with hbindex.Snapshot(example_snapshot) as snapshot, pytest.raises(hbindex.UsageError, match="cast_for="):
        hbindex.SqlShell(snapshot).iter_batches("SELECT 1", cast_for="csv")
