"""Recursive listing of a directory's files."""

import os
from collections.abc import Iterator
from pathlib import Path

from hbindex.support.errors import InputError


def walk_files(root: Path, skip_unreadable: bool = False) -> Iterator[Path]:
    """Yield the files under ``root`` that are not hidden: each directory's files by name, then its subdirectories'.

    Links are followed, and no directory is visited twice. An unreadable directory raises ``InputError``, unless
    ``skip_unreadable`` is set.
    """
    visited: set[str] = set()
    on_error = None if skip_unreadable else _raise_input_error
    for directory, subdirectory_names, file_names in os.walk(root, onerror=on_error, followlinks=True):
        real_path = os.path.realpath(directory)
        if real_path in visited:
            subdirectory_names.clear()
            continue
        visited.add(real_path)
        subdirectory_names[:] = _sort_visible_names(subdirectory_names)
        parent = Path(directory)
        for name in _sort_visible_names(file_names):
            yield parent / name


def _sort_visible_names(names: list[str]) -> list[str]:
    """Sort ``names``, without the hidden ones that start with a dot."""
    return sorted(name for name in names if not name.startswith("."))


def _raise_input_error(error: OSError) -> None:
    raise InputError(f"{error.filename}: {error.strerror}")
