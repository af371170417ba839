"""Protection against a command overwriting one of its inputs, or writing two outputs to one file.

Code that reads a user's file calls ``register_input``, and code that will write one calls ``register_output``, in
either order. Files are compared by device and inode, so a link or an alternative path does not hide a conflict.
"""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from hbindex.support.errors import HbindexError

type _FileIdentity = tuple[int, int] | str  # device and inode; or the real path of a file that does not exist yet


@dataclass
class _FileRegistry:
    """The files that one command or API call reads and writes."""

    inputs: set[_FileIdentity] = field(default_factory=set)
    outputs: dict[_FileIdentity, Path] = field(default_factory=dict)


_active_registry = ContextVar[_FileRegistry | None]("active_registry", default=None)


@contextmanager
def track_files() -> Iterator[None]:
    """Record the inputs and outputs of a block or a decorated function, so that a conflict raises ``HbindexError``.

    A nested call, such as an API function inside a command, shares the outer registry.
    """
    token = _active_registry.set(_active_registry.get() or _FileRegistry())
    try:
        yield
    finally:
        _active_registry.reset(token)


def register_input(file: Path | int) -> None:
    """Record that ``file``, a path or a descriptor, is read. Raises ``HbindexError`` if it is a registered output."""
    registry = _active_registry.get()
    if registry is None:
        return
    identity = _get_file_identity(file)
    if isinstance(identity, tuple):
        if identity in registry.outputs:
            raise _make_overwrite_error(registry.outputs[identity])
        registry.inputs.add(identity)


def register_output(path: Path) -> None:
    """Record that ``path`` will be written. Raises ``HbindexError`` if it is unwritable or already registered.

    Call this before computing the content, so that a conflict is reported early.
    """
    check_writable(path)
    registry = _active_registry.get()
    if registry is None:
        return
    identity = _get_file_identity(path)
    if identity is not None:
        if identity in registry.outputs:
            raise HbindexError(f"{path} is named for two outputs; use a different file for each")
        registry.outputs[identity] = path


def check_writable(path: Path) -> None:
    """Raise ``HbindexError`` if ``path`` is a registered input, a directory or write-protected, or has no parent."""
    registry = _active_registry.get()
    if registry is not None and _get_file_identity(path) in registry.inputs:
        raise _make_overwrite_error(path)
    if path.is_dir():
        raise HbindexError(f"{path} is a directory, not a file")
    if not path.absolute().parent.is_dir():
        raise HbindexError(f"{path.parent}: no such directory")
    if path.is_file() and not os.access(path, os.W_OK):
        raise HbindexError(f"{path} is write-protected, so it is not overwritten")


def _get_file_identity(file: Path | int) -> _FileIdentity | None:
    """Return the identity of ``file``, or None for a terminal, pipe or device, which has no content to overwrite."""
    try:
        status = os.stat(file)  # noqa: PTH116
    except OSError:
        return None if isinstance(file, int) else os.path.realpath(file)
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def _make_overwrite_error(path: Path) -> HbindexError:
    return HbindexError(f"{path} is one of the inputs, so it is not overwritten; choose another name")
