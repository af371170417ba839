"""Opening and closing a ``Snapshot``, and the contents of the built-in one."""

import gc
from pathlib import Path

import numpy as np
import pytest

import hbindex
from hbindex.support.resources import get_data_path
from tests.helpers.samples import THIOREDOXIN


def test_shipped_data_is_within_size_limits():
    byte_counts = [path.stat().st_size for path in get_data_path("").rglob("*") if path.is_file()]
    assert max(byte_counts) <= 45_000_000
    assert sum(byte_counts) < 90_000_000


@pytest.mark.slow
def test_built_in_snapshot_verifies_and_has_its_chains():
    with hbindex.Snapshot() as snapshot:
        assert hbindex.snapshot.verify(snapshot)["status"].to_pylist() == ["ok"]
        assert "2018" in hbindex.snapshot.show(snapshot)["limits"][0].as_py()
        sequence_counts = hbindex.sql("SELECT count(DISTINCT sequence) AS n FROM chains", index=snapshot)
        assert sequence_counts["n"].to_pylist() == [19505]


@pytest.mark.slow
def test_built_in_snapshot_has_every_motif():
    with hbindex.Snapshot() as snapshot:
        motifs = hbindex.sql("motifs", index=snapshot).to_pylist()
        assert all(row["occurrences"] >= row["pattern_occurrences"] > 100 for row in motifs)
        assert np.allclose([motifs[0][f"centre_{axis}"] for axis in "xyz"], (-0.34, 1.02, -0.18), atol=0.05)
        occurrences = hbindex.sql("occurrences", {"pattern": motifs[-1]["pattern"], "limit": 10**6}, index=snapshot)
        assert len(occurrences) == motifs[-1]["pattern_occurrences"]


def test_repr_shows_path_kind_format_and_counts(example_snapshot):
    with hbindex.Snapshot(example_snapshot) as snapshot:
        assert repr(snapshot) == f"<Snapshot {str(example_snapshot)!r}: full, format 2, 8 chains, 588 bonds>"


def test_closed_snapshot_raises_snapshot_error(example_snapshot):
    snapshot = hbindex.Snapshot(example_snapshot)
    snapshot.close()
    with pytest.raises(hbindex.SnapshotError, match="closed"):
        hbindex.query(THIOREDOXIN, index=snapshot)


@pytest.mark.slow
def test_spill_directory_is_private_and_is_removed(example_snapshot):
    with hbindex.connect(example_snapshot) as connection:
        ((spill_directory,),) = connection.sql("SELECT current_setting('temp_directory')").fetchall()
        gc.collect()
        assert Path(spill_directory).parent.stat().st_mode & 0o077 == 0
    del connection
    gc.collect()
    assert not Path(spill_directory).parent.exists()
