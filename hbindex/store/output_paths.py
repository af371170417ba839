"""The check that an output path does not overwrite an input, a snapshot, a structure or a model."""

from collections.abc import Sequence
from pathlib import Path

from hbindex.sources.archives import is_archive
from hbindex.sources.inputs import PathName
from hbindex.store.locations import is_database
from hbindex.store.protection import is_model, is_packed_snapshot_file, is_shipped_model
from hbindex.structure.formats.detect import is_structure
from hbindex.support import overwrite_guard
from hbindex.support.errors import HbindexError, UsageError
from hbindex.support.files import read_file_prefix


def validate_output_path(
    name: PathName, suffixes: Sequence[str] = (), overwrite_structure: bool = False, overwrite_model: bool = False
) -> Path:
    """Check that the file ``name`` may be written, and return its path. Call this before any work is done.

    An input is never overwritten, even if it is read only later. Nor is a database, an archive, a file of a packed
    snapshot or a built-in model. An existing structure requires ``overwrite_structure``, and a trained model
    ``overwrite_model``. If there are ``suffixes``, the name must end in one of them.
    """
    path = Path(name)
    overwrite_guard.register_output(path)
    first_bytes = read_file_prefix(path)
    if first_bytes and (
        is_database(path) or is_archive(first_bytes) or (is_structure(first_bytes) and not overwrite_structure)
    ):
        raise HbindexError(f"{path} holds a structure, an archive or a database, so it is not overwritten")
    if path.is_file():
        _check_data_file(path, overwrite_model)
    if suffixes and path.suffix.lower() not in suffixes:
        raise UsageError(f"{path}: the name must end in {' or '.join(suffixes)}")
    return path


def _check_data_file(path: Path, overwrite_model: bool) -> None:
    """Raise ``HbindexError`` if ``path`` is a model or belongs to a packed snapshot."""
    if is_shipped_model(path):
        raise HbindexError(f"{path} is a built-in model, so it is not overwritten; choose another name")
    if is_packed_snapshot_file(path):
        raise HbindexError(f"{path} is part of a packed snapshot, so it is not overwritten; choose another name")
    if not overwrite_model and is_model(path):
        raise HbindexError(f"{path} is a trained model, so it is not overwritten; choose another name")
