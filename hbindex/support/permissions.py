"""File permissions that keep derived data from being more widely readable than its source.

Windows reports every file as readable by all, with group 0, so nothing here changes a file there.
"""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

_PUBLIC_READ_BITS = stat.S_IRGRP | stat.S_IROTH
_SEARCH_TO_READ_SHIFT = 2  # from the execute bits of a mode to its read bits


def get_directory_mode(sources: Iterable[Path]) -> int:
    """Return the ``mkdir`` mode for a directory of data from ``sources``: owner-only unless all are world-readable."""
    return stat.S_IRWXU if _stat_private_sources(sources) else 0o777


def restrict_access(path: Path, sources: Iterable[Path]) -> None:
    """Remove from ``path`` the access of every user, other than its owner, who cannot read all of ``sources``."""
    private_sources = _stat_private_sources(sources)
    if not private_sources:
        return
    _set_group(path, private_sources[0].st_gid)
    status = path.stat()
    allowed_mode = stat.S_IRWXU
    if all(source.st_gid == status.st_gid and _get_read_bits(source) & stat.S_IRGRP for source in private_sources):
        allowed_mode |= stat.S_IRWXG
    path.chmod(status.st_mode & allowed_mode)


def copy_permissions(source: Path, path: Path) -> None:
    """Give ``path`` the group and mode of ``source``. Under another group, the group bits are those of other users."""
    status = source.stat()
    mode = stat.S_IMODE(status.st_mode)
    _set_group(path, status.st_gid)
    if path.stat().st_gid != status.st_gid:
        mode &= ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3
    path.chmod(mode)


def _set_group(path: Path, group_id: int) -> None:
    """Change the group of ``path`` to ``group_id``, if the user is a member of that group."""
    if path.stat().st_gid != group_id:
        with suppress(OSError):
            os.chown(path, -1, group_id)


def _stat_private_sources(sources: Iterable[Path]) -> list[os.stat_result]:
    """Return the ``stat`` results of those ``sources`` that are not readable by both the group and other users."""
    statuses = (source.stat() for source in sources)
    return [status for status in statuses if _get_read_bits(status) != _PUBLIC_READ_BITS]


def _get_read_bits(status: os.stat_result) -> int:
    """Return the group and other read bits of ``status``. For a directory, its search bits decide who can read."""
    mode = status.st_mode << _SEARCH_TO_READ_SHIFT if stat.S_ISDIR(status.st_mode) else status.st_mode
    return mode & _PUBLIC_READ_BITS
