"""An export is never more widely readable than its source."""

import os
import shutil
import stat
from pathlib import Path

import pytest

import hbindex
from tests.helpers.samples import THIOREDOXIN
from tests.helpers.snapshots import ingest_snapshot

OUTPUT_DIRECTORY = Path("out")
EXPORT_FORMATS = {
    "file": ("out/copy.duckdb", {}),
    "slim": ("out/slim.duckdb", {"slim": True}),
    "parquet": ("out/tables", {}),
    "packed": ("out/packed", {"packed": True}),
}


@pytest.fixture(scope="module")
def one_chain_snapshot(tmp_path_factory):
    path = tmp_path_factory.mktemp("permissions") / "source.duckdb"
    ingest_snapshot(THIOREDOXIN, path)
    return path


@pytest.fixture
def source_path(one_chain_snapshot):
    """A snapshot in the current directory, under a umask that makes new files public."""
    OUTPUT_DIRECTORY.mkdir()
    previous_umask = os.umask(0o022)
    yield Path(shutil.copy(one_chain_snapshot, "."))
    os.umask(previous_umask)


def get_file_modes():
    return {stat.S_IMODE(path.stat().st_mode) for path in OUTPUT_DIRECTORY.rglob("*") if path.is_file()}


def find_public_files(directory):
    """Yield the files under ``directory`` that any user can reach and read."""
    for path in directory.iterdir():
        if path.is_dir() and path.stat().st_mode & stat.S_IXOTH:
            yield from find_public_files(path)
        elif path.is_file() and path.stat().st_mode & stat.S_IROTH:
            yield path


@pytest.mark.slow
@pytest.mark.parametrize("export_format", EXPORT_FORMATS)
def test_private_snapshot_stays_private_throughout(export_format, source_path, monkeypatch):
    public_files = []

    def wrap_with_recorder(function):
        def record_and_call(*arguments, **options):
            public_files.extend(find_public_files(OUTPUT_DIRECTORY))
            return function(*arguments, **options)

        return record_and_call

    for name in ("rename", "replace", "chmod", "rmdir"):
        monkeypatch.setattr(os, name, wrap_with_recorder(getattr(os, name)))
    source_path.chmod(0o600)
    destination, options = EXPORT_FORMATS[export_format]
    hbindex.snapshot.export(source_path, destination, **options)
    assert public_files == []
    assert get_file_modes() == {0o600}


@pytest.mark.slow
def test_build_from_a_private_snapshot_stays_private_throughout(source_path):
    public_files = []

    def record_public_files(*_):
        public_files.extend(find_public_files(OUTPUT_DIRECTORY))

    source_path.chmod(0o600)
    Path("out/new.duckdb.hbindex-work").mkdir()  # as an interrupted build leaves it
    hbindex.build(source=source_path, index="out/new.duckdb", progress=record_public_files)
    assert public_files == []
    assert get_file_modes() == {0o600}


@pytest.mark.parametrize("export_format", ["file", "parquet"])
@pytest.mark.parametrize(("source_mode", "expected_mode"), [(0o444, 0o644), (0o400, 0o600), (0o640, 0o640)], ids=oct)
def test_owner_can_write_an_export(export_format, source_mode, expected_mode, source_path):
    source_path.chmod(source_mode)
    hbindex.snapshot.export(source_path, EXPORT_FORMATS[export_format][0])
    assert get_file_modes() == {expected_mode}


@pytest.mark.parametrize(("source_mode", "target_mode"), [(0o600, 0o644), (0o644, 0o600)], ids=oct)
def test_replaced_target_gets_the_narrower_mode(source_mode, target_mode, source_path):
    target = Path(shutil.copy(source_path, OUTPUT_DIRECTORY))
    source_path.chmod(source_mode)
    target.chmod(target_mode)
    hbindex.snapshot.export(source_path, target, force=True)
    assert get_file_modes() == {0o600}


@pytest.mark.parametrize("private_name", [".", "packed_bonds.parquet"])
def test_packed_snapshot_is_as_private_as_its_directory_and_parquet_files(private_name, packed_snapshot, source_path):
    directory = Path(shutil.copytree(packed_snapshot.parent, "pk"))
    (directory / private_name).chmod(0o700)
    hbindex.snapshot.export(directory / packed_snapshot.name, "out/tables")
    assert get_file_modes() == {0o600}


@pytest.mark.skipif(os.geteuid() != 0, reason="needs to assign a file to another group")
@pytest.mark.parametrize("is_member", [True, False])
def test_group_access_does_not_pass_to_another_group(is_member, source_path, monkeypatch):
    def refuse_chown(*_):
        raise PermissionError

    source_group = os.getegid() + 1
    os.chown(source_path, -1, source_group)
    source_path.chmod(0o640)
    if not is_member:
        monkeypatch.setattr(os, "chown", refuse_chown)
    hbindex.snapshot.export(source_path, "out/copy.duckdb")
    status = Path("out/copy.duckdb").stat()
    expected = (source_group, 0o640) if is_member else (os.getegid(), 0o600)
    assert (status.st_gid, stat.S_IMODE(status.st_mode)) == expected
