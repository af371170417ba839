"""Resolving a snapshot's location: a path, a name in the data directory, or the built-in snapshot."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hbindex.support.errors import SnapshotError, UsageError
from hbindex.support.resources import get_data_path

type SnapshotLocation = str | os.PathLike[str] | None  # a snapshot's name or path, or None for the default snapshot

BUILT_IN_NAME = "builtin"
SNAPSHOT_SUFFIX = ".duckdb"
FILE_SUFFIXES = (SNAPSHOT_SUFFIX, ".db")
# The tables that a packed snapshot stores next to its DuckDB file, each as NAME.parquet.
PACKED_TABLE_NAMES = [
    "packed_clusters",
    "packed_centres",
    "packed_modes",
    "packed_bonds",
    "packed_residues",
    "stored_chains",
    "stored_contacts",
    "templates",
    "length_sequences",
    "box_counts",
]
_DIRECTORY_VARIABLE_PREFIX = "folder_"  # never edit: it is stored in the views of every packed snapshot
_VALID_NAME = re.compile(r"\w[\w .+-]{0,100}")
_SURROGATE = re.compile("[\ud800-\udfff]")  # how Python decodes a byte of a path that is not UTF-8


def get_data_directory() -> Path:
    """Return the directory of the named snapshots: ``$HBINDEX_HOME``, or else the platform's user data directory."""
    if configured_directory := os.environ.get("HBINDEX_HOME"):
        return Path(configured_directory).expanduser()
    from platformdirs import user_data_path

    return user_data_path("hbindex")


def list_snapshot_paths() -> list[Path]:
    """List the snapshot files in the data directory, sorted, without hidden ones."""
    return sorted(path for path in get_data_directory().glob(f"*{SNAPSHOT_SUFFIX}") if not path.name.startswith("."))


def get_built_in_path() -> Path:
    """Return the path of the built-in snapshot's DuckDB file."""
    return get_data_path(BUILT_IN_NAME) / (BUILT_IN_NAME + SNAPSHOT_SUFFIX)


def find_parquet_files(snapshot_path: Path) -> list[Path]:
    """Find the Parquet files of a packed snapshot in the directory of ``snapshot_path``. There may be none."""
    resolved_path = snapshot_path.resolve()
    candidates = (resolved_path.with_name(f"{name}.parquet") for name in PACKED_TABLE_NAMES)
    return [path for path in candidates if path.is_file()]


def get_directory_variable_name(provenance: Mapping[str, Any]) -> str:
    """Return the name of the SQL variable from which a packed snapshot with ``provenance`` reads its directory."""
    return _DIRECTORY_VARIABLE_PREFIX + re.sub(r"\W", "", str(provenance["source_hash"]))


def resolve_snapshot_path(location: SnapshotLocation) -> Path:
    """Resolve a snapshot's ``location`` to an absolute path, which need not exist.

    A string is a path if it has a directory separator, or ends in ``.duckdb`` or ``.db``. Any other string is a name.
    None means ``$HBINDEX_INDEX``, or else the built-in snapshot.
    """
    if location is None:
        location = os.environ.get("HBINDEX_INDEX") or BUILT_IN_NAME
    if isinstance(location, str) and not _is_path(location):
        path = _resolve_name(location)
    else:
        path = Path(location).expanduser().absolute()
    if _SURROGATE.search(str(path)):
        raise UsageError(f"{str(path)!a}: DuckDB cannot open a path that is not UTF-8; rename it")
    return path


def _is_path(location: str) -> bool:
    """Return whether ``location`` is a file path, and not the name of a snapshot."""
    return "/" in location or os.sep in location or location.lower().endswith(FILE_SUFFIXES)


def _resolve_name(name: str) -> Path:
    """Return the path of the snapshot ``name``: in the data directory, unless only the working directory has it."""
    if name == BUILT_IN_NAME:
        return get_built_in_path()
    if not _VALID_NAME.fullmatch(name):
        raise UsageError(f"{name!r} cannot name a snapshot: use letters, digits and . + - _, or give a path")
    named_path = get_data_directory().absolute() / (name + SNAPSHOT_SUFFIX)
    local_path = Path(name).absolute()
    if not named_path.exists() and local_path.is_file() and is_database(local_path):
        return local_path
    return named_path


def resolve_writable_path(location: SnapshotLocation) -> Path:
    """Resolve ``location`` as ``resolve_snapshot_path`` does, and raise if no snapshot may be written there."""
    path = resolve_snapshot_path(location)
    if path.resolve().parent == get_built_in_path().resolve().parent:
        raise SnapshotError("the built-in snapshot cannot be replaced or removed")
    if "?" in str(path):
        raise UsageError(f"{path}: DuckDB cannot write to a path that has a ? in it; choose another")
    return path


def is_database(path: Path) -> bool:
    """Return whether the file ``path`` has DuckDB's magic bytes, which follow an 8-byte checksum."""
    with path.open("rb") as stream:
        return stream.read(12)[8:] == b"DUCK"
