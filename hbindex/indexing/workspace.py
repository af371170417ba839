"""The work directory of a build or export: locked while in use, kept after a failure and removed on success."""

import os
import shutil
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from hbindex.indexing.work_files import PARTIAL_SUFFIX
from hbindex.store.snapshot import Snapshot
from hbindex.support.errors import InputError, SnapshotError
from hbindex.support.files import replace_file
from hbindex.support.permissions import get_directory_mode


@contextmanager
def lock_work_directory(target_path: Path, force: bool, access_paths: Sequence[Path] = ()) -> Iterator[Path]:
    """Create, lock and yield the work directory of ``target_path``, or raise at once if another build has the lock.

    ``force`` is as in ``check_target``. Only its owner can enter the directory, unless all users can read
    ``access_paths`` and any existing ``target_path``. After a failure, completed jobs are kept for the next run.
    """
    check_target(target_path, force)
    work_directory = get_work_directory(target_path)
    mode = get_directory_mode([*access_paths, target_path] if target_path.exists() else access_paths)
    work_directory.mkdir(mode, parents=True, exist_ok=True)
    lock = FileLock(work_directory / "lock", timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise SnapshotError(f"another build of {target_path} is running") from None
    try:
        if mode == stat.S_IRWXU:
            work_directory.chmod(mode)  # an earlier run may have created it with a wider mode
        _remove_incomplete_work(work_directory)
        get_temp_directory(work_directory).mkdir()
        yield work_directory
        shutil.rmtree(work_directory, ignore_errors=True)
    except BaseException as error:
        _remove_incomplete_work(work_directory)
        if isinstance(error, InputError) or not any(child.is_dir() for child in work_directory.iterdir()):
            shutil.rmtree(work_directory, ignore_errors=True)  # there is nothing to resume from
        raise
    finally:
        lock.release()
        with suppress(OSError):
            work_directory.rmdir()  # on Windows, the lock file is deleted only on release


def _remove_incomplete_work(work_directory: Path) -> None:
    """Delete the temporary directory of ``work_directory``, and the partial output of killed workers."""
    for directory in [get_temp_directory(work_directory), *work_directory.rglob(f"*{PARTIAL_SUFFIX}")]:
        shutil.rmtree(directory, ignore_errors=True)


def get_access_paths(snapshot: Snapshot | None) -> list[Path]:
    """Return the paths whose modes decide who can read ``snapshot``: its file, any Parquet files and their parent."""
    if snapshot is None:
        return []
    parquet_paths = snapshot.parquet_paths
    return [snapshot.path, *parquet_paths, *{path.parent for path in parquet_paths}]


def get_work_directory(target_path: Path) -> Path:
    """Return the work directory of ``target_path``. The two are siblings, so the finished file can be renamed."""
    return target_path.with_name(f"{target_path.name}.hbindex-work")


def get_temp_directory(work_directory: Path) -> Path:
    """Return the subdirectory of ``work_directory`` for files that no later run can use."""
    return work_directory / "scratch"


def check_target(target_path: Path, force: bool) -> None:
    """Raise ``SnapshotError`` if ``target_path`` exists, unless it is a snapshot and ``force`` is set.

    So even ``force`` cannot destroy another kind of file, such as an unrelated database.
    """
    if not os.path.lexists(target_path):
        return
    if not force:
        raise SnapshotError(f"{target_path} exists; pass `force=True` to replace it")
    try:
        Snapshot(target_path).close()
    except SnapshotError as error:
        raise SnapshotError(f"{error}. It is left as it is; if it should go, delete it yourself") from None


def publish_snapshot(finished_path: Path, target_path: Path, force: bool, access_paths: Sequence[Path] = ()) -> None:
    """Rename ``finished_path`` to ``target_path``, no more widely readable than ``access_paths``."""
    check_target(target_path, force)
    replace_file(finished_path, target_path, access_paths)
