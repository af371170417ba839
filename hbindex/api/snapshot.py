"""The public functions ``snapshot.list``, ``show``, ``verify``, ``diff``, ``export`` and ``remove``."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from hbindex.patterns.settings import RESIDUE_CLASSES, SHAPE_SETTINGS
from hbindex.sources.inputs import PathName
from hbindex.store import locations
from hbindex.store.diff import compare_snapshots
from hbindex.store.locations import SnapshotLocation
from hbindex.store.lookups import fetch_provenance
from hbindex.store.snapshot import Snapshot, open_snapshot
from hbindex.support.argument_validation import validate_arguments
from hbindex.support.errors import SnapshotError, UsageError, log
from hbindex.support.progress import Progress, ignore_progress

_LIST_COLUMNS = ("kind", "as_of", "created", "chain_count", "bond_count", "content_hash")
_MAX_DIFF_LIMIT = 1_000_000_000


def list() -> pa.Table:
    """List the built-in snapshot and those under ``$HBINDEX_HOME``.

    Returns:
        A row for each snapshot: ``name``, ``kind`` (``full``, ``slim`` or ``unreadable``), ``as_of``, ``created``,
        ``chain_count``, ``bond_count``, ``content_hash``, ``bytes`` and ``path``.

    >>> import hbindex
    >>> hbindex.snapshot.list()["name"][0].as_py()
    'builtin'
    """
    paths = [locations.get_built_in_path(), *locations.list_snapshot_paths()]
    return pa.Table.from_pylist([_summarise_snapshot(path) for path in paths])


def _summarise_snapshot(path: Path) -> dict[str, Any]:
    """Build the row of ``list`` for the snapshot file ``path``. If it cannot be opened, log the reason."""
    files = [path]
    try:
        with Snapshot(path) as snapshot:
            provenance = snapshot.info
            files += snapshot.parquet_paths
    except SnapshotError as error:
        log.warning("%s", error)
        provenance = {"kind": "unreadable"}
    byte_count = sum(file.stat().st_size for file in files) if path.exists() else None
    provenance_columns = {name: provenance.get(name) for name in _LIST_COLUMNS}
    return {"name": path.stem, **provenance_columns, "bytes": byte_count, "path": str(path)}


@validate_arguments
def show(index: SnapshotLocation | Snapshot = None) -> pa.Table:
    """Return a snapshot's provenance: its inputs, build parameters, counts and content hash.

    Args:
        index: A snapshot's name or path, or an open ``Snapshot``. By default ``$HBINDEX_INDEX``, or else the built-in
            one.

    Returns:
        One row: ``name``, ``kind``, ``format_version``, ``product_version``, ``created``, ``as_of``, ``parameters``,
        ``inputs``, ``left_out``, ``chain_count``, ``bond_count``, ``pattern_count``, ``clustered_count``,
        ``content_hash``, ``source_hash``, ``single_chains``, ``has_bonds``, ``limits``, and ``input_as_of``, which has
        each input's cut-off date.

    >>> import hbindex
    >>> hbindex.snapshot.show()["kind"][0].as_py()
    'slim'
    """
    with open_snapshot(index) as snapshot:
        return fetch_provenance(snapshot)


@validate_arguments
def verify(index: SnapshotLocation | Snapshot = None) -> pa.Table:
    """Recompute a snapshot's content hash, and raise ``SnapshotError`` unless it equals the recorded one.

    Args:
        index: A snapshot's name or path, or an open ``Snapshot``. By default ``$HBINDEX_INDEX``, or else the built-in
            one.

    Returns:
        One row: ``name``, ``content_hash`` and ``status``.

    >>> import hbindex
    >>> hbindex.snapshot.verify()["status"][0].as_py()
    'ok'
    """
    with open_snapshot(index) as snapshot:
        actual_hash = snapshot.compute_content_hash()
        recorded_hash = snapshot.info["content_hash"]
        if actual_hash != recorded_hash:
            raise SnapshotError(
                f"{snapshot.path} was changed after it was built: "
                f"its content hash is {actual_hash}, not {recorded_hash}"
            )
        return pa.table({"name": [snapshot.path.stem], "content_hash": [actual_hash], "status": ["ok"]})


@validate_arguments
def diff(
    old: SnapshotLocation | Snapshot,
    new: SnapshotLocation | Snapshot,
    *,
    setting: str | Sequence[int] = (5, 5, 5, 1),
    limit: int = 20,
) -> pa.Table:
    """Compare two snapshots' chains, and their patterns at one setting.

    Args:
        old: A snapshot's name or path, or an open ``Snapshot``.
        new: The snapshot to compare with ``old``, in any of the same forms.
        setting: The window, remote, twist and classes.
        limit: How many of the largest changes of frequency, and of centre, to list.

    Returns:
        A row per ``change``: the chain or pattern as ``item``, its ``old_bonds`` and ``new_bonds``, and the
        ``difference``: in percent of bonds for a frequency, and in radians for a centre. A snapshot without bonds has
        no count for a pattern under 30 occurrences, so that count and its ``difference`` are NULL.

    >>> import hbindex
    >>> len(hbindex.snapshot.diff("builtin", "builtin", setting=(0, 0, -1, 1)))
    0
    """
    setting_values = _parse_setting(setting)
    if not 0 <= limit <= _MAX_DIFF_LIMIT:
        raise UsageError(f"`limit=` must be from 0 to {_MAX_DIFF_LIMIT:,}")
    with open_snapshot(old) as old_snapshot, open_snapshot(new) as new_snapshot:
        return compare_snapshots(old_snapshot, new_snapshot, setting_values, limit)


def _parse_setting(setting: str | Sequence[int]) -> tuple[int, ...]:
    """Parse ``setting``, such as ``"5,5,5,1"``, to its window, remote, twist and classes, or raise ``UsageError``."""
    items = setting.replace(",", " ").split() if isinstance(setting, str) else setting
    try:
        values = tuple(map(int, items))
    except ValueError:
        values = ()
    if len(values) != 4 or values[:3] not in SHAPE_SETTINGS or values[3] not in RESIDUE_CLASSES:
        raise UsageError(
            "`setting=` is window (0-10), remote (0-window), twist (-1, 0 or window) and classes (1-4): 5,5,5,1"
        )
    return values


@validate_arguments
def export(
    index: SnapshotLocation | Snapshot,
    destination: PathName,
    *,
    slim: bool = False,
    packed: bool = False,
    limits: str | None = None,
    force: bool = False,
    progress: Progress = ignore_progress,
) -> pa.Table:
    """Write a snapshot as a Parquet file per table, as one DuckDB file, or in a smaller form.

    Args:
        index: A snapshot's name or path, or an open ``Snapshot``. By default ``$HBINDEX_INDEX``, or else the built-in
            one.
        destination: A new or empty directory, or a file whose name ends in ``.duckdb``. With ``slim``, a snapshot's
            name or path.
        slim: Write a snapshot that only predicts, and has no bonds or residues.
        packed: Write a directory like the built-in snapshot's, with rounded bonds and residues, clustered again.
        limits: With ``packed``, a description of the snapshot's limitations, which ``show`` reports.
        force: Replace an existing snapshot file.
        progress: Called with the name of the current stage, and the completed fraction of the job, from 0 to 1.

    Returns:
        A row per ``file`` that was written, with its ``bytes``.

    >>> import hbindex
    >>> _ = hbindex.build(hbindex.example("2yoi"), index="one.duckdb")
    >>> len(hbindex.snapshot.export("one.duckdb", "tables"))
    9
    """
    from hbindex.indexing import exports

    is_file = slim or str(destination).lower().endswith(locations.FILE_SUFFIXES)
    if packed and is_file:
        raise UsageError("`packed=True` writes a directory, so it goes with neither `slim=True` nor a file's name")
    if limits is not None and not packed:
        raise UsageError("`limits=` needs `packed=True`")
    with open_snapshot(index) as snapshot:
        if is_file:
            output_path = locations.resolve_writable_path(destination)
            if slim:
                exports.export_slim(snapshot, output_path, force)
            else:
                exports.export_file(snapshot, output_path, force)
            files = [output_path]
        elif packed:
            files = exports.export_packed(snapshot, Path(destination), limits, progress)
        else:
            files = exports.export_parquet(snapshot, Path(destination))
    return pa.table({"file": [str(path) for path in files], "bytes": [path.stat().st_size for path in files]})


@validate_arguments
def remove(index: PathName) -> None:
    """Delete a snapshot, and the work directory of an unfinished build of it. Any other file is refused.

    Args:
        index: Its name or path.

    >>> import hbindex, os
    >>> _ = hbindex.build(hbindex.example("2yoi"), index="scrap.duckdb")
    >>> hbindex.snapshot.remove("scrap.duckdb")
    >>> os.path.exists("scrap.duckdb")
    False
    """
    from hbindex.indexing.workspace import get_work_directory, lock_work_directory

    path = locations.resolve_writable_path(index)
    if not path.exists() and not get_work_directory(path).is_dir():
        raise SnapshotError(f"no snapshot at {path}")
    with lock_work_directory(path, force=True):
        path.unlink(missing_ok=True)
