"""A failed build leaves any existing snapshot unchanged, and one work directory from which the next run resumes."""

import errno
import shutil
from pathlib import Path

import pytest

import hbindex
from hbindex.geometry.bonds import find_bonds
from hbindex.indexing import clustering, counting, writing
from hbindex.indexing.ingest import reading
from hbindex.rotations.clustering import cluster_rotation_sets
from tests.helpers.samples import EXAMPLES, THIOREDOXIN
from tests.helpers.snapshots import build_snapshot, compute_content_hash, ingest_snapshot

TARGET_PATH = Path("out/x.duckdb")
WORK_DIRECTORY = Path("out/x.duckdb.hbindex-work")


@pytest.fixture
def original_bytes(example_snapshot):
    """The content of a snapshot that exists at ``TARGET_PATH``."""
    TARGET_PATH.parent.mkdir()
    shutil.copy(example_snapshot, TARGET_PATH)
    return TARGET_PATH.read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize("fault", [OSError(errno.ENOSPC, "full"), KeyboardInterrupt()])
def test_interrupted_build_resumes_without_repeating_jobs(fault, original_bytes, example_snapshot, monkeypatch):
    def raise_fault(*_, **__):
        raise fault

    with monkeypatch.context() as patch:
        patch.setattr(writing, "finalise_snapshot", raise_fault)
        with pytest.raises((hbindex.SnapshotError, KeyboardInterrupt), match=r"No space left.*resumes|^$"):
            build_snapshot(EXAMPLES, TARGET_PATH)
    assert TARGET_PATH.read_bytes() == original_bytes
    assert sorted(TARGET_PATH.parent.iterdir()) == [TARGET_PATH, WORK_DIRECTORY]

    monkeypatch.setattr(reading, find_bonds.__name__, raise_fault)
    monkeypatch.setattr(counting, "save_arrays_and_tables", raise_fault)
    monkeypatch.setattr(clustering, cluster_rotation_sets.__name__, raise_fault)
    build_snapshot(EXAMPLES, TARGET_PATH)
    assert compute_content_hash(TARGET_PATH) == compute_content_hash(example_snapshot)
    assert list(TARGET_PATH.parent.iterdir()) == [TARGET_PATH]


@pytest.mark.slow
@pytest.mark.usefixtures("original_bytes")
def test_replaced_snapshot_keeps_its_permissions():
    TARGET_PATH.chmod(0o600)
    ingest_snapshot(THIOREDOXIN, TARGET_PATH)
    assert TARGET_PATH.stat().st_mode & 0o777 == 0o600
