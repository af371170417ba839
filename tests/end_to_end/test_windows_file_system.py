"""Builds and exports under a simulation of Windows' file system rules."""

import errno
import os
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from filelock import FileLock

import hbindex
from hbindex.indexing import workspace as workspace_module
from tests.helpers.samples import THIOREDOXIN

pytestmark = pytest.mark.skipif(not psutil.LINUX, reason="lists open and mapped files as Linux does")


class WindowsFileLock(FileLock):
    """On Windows, filelock deletes the lock file on release."""

    def _release(self):
        super()._release()
        with suppress(OSError):
            Path(self.lock_file).unlink()


def is_in_use(path):
    """Return whether this process has ``path``, or a file under it, open or memory-mapped."""
    open_paths = Path("/proc/self/maps").read_text()
    for descriptor in Path("/proc/self/fd").iterdir():
        with suppress(FileNotFoundError):
            if descriptor.is_file():
                open_paths += f"{descriptor.readlink()}\n"
    return f"{path}\n" in open_paths or f"{path}/" in open_paths


@pytest.fixture(autouse=True)
def windows_file_system(monkeypatch):
    """Remove ``os.chown``, and forbid deleting or renaming an open or mapped file, or its directory."""

    def reject_open_files(function):
        def check_and_call(*paths, **options):
            directory = "." if options.get("dir_fd") is None else f"/proc/self/fd/{options['dir_fd']}"
            for path in paths:
                if is_in_use(Path(directory, path).resolve()):
                    raise PermissionError(errno.EACCES, "The file is in use", str(path))
            return function(*paths, **options)

        return check_and_call

    for name in ("unlink", "rename", "replace"):
        monkeypatch.setattr(os, name, reject_open_files(getattr(os, name)))
    monkeypatch.delattr(os, "chown")
    monkeypatch.setattr(workspace_module, "FileLock", WindowsFileLock)


def list_current_directory():
    return sorted(path.name for path in Path().iterdir())


def test_output_file_is_replaced(run_cli):
    Path("rows.tsv").write_text("old")
    run_cli("sql", "SELECT 1 AS a", "-o", "rows.tsv")
    assert Path("rows.tsv").read_text() == "a\n1\n"


@pytest.mark.slow
def test_builds_and_exports_leave_no_work_directory():
    hbindex.build(THIOREDOXIN, index="full.duckdb")
    hbindex.snapshot.export("full.duckdb", "copy.duckdb")
    hbindex.snapshot.export("full.duckdb", "copy.duckdb", slim=True, force=True)
    hbindex.snapshot.export("full.duckdb", "tables")
    hbindex.snapshot.remove("full.duckdb")
    assert list_current_directory() == ["copy.duckdb", "tables"]


def test_build_with_no_usable_chain_leaves_no_work_directory():
    with pytest.raises(hbindex.InputError):
        hbindex.build(THIOREDOXIN, index="full.duckdb", as_of="1980-01-01")
    assert list_current_directory() == []
