"""Reading the user's files within a size limit, and writing files atomically."""

import io
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from hbindex.support import compression, limits, overwrite_guard
from hbindex.support.errors import InputError, prefix_errors
from hbindex.support.permissions import copy_permissions, restrict_access

FORMAT_DETECTION_BYTES = 1 << 16  # length of the prefix from which a file's format is detected
_PREFIX_CHUNK_BYTES = FORMAT_DETECTION_BYTES // 16  # small, so that damaged data loses only its last chunk
_MIN_READ_BYTES = 1 << 16
_DESCRIPTOR_PATH = re.compile(r"(?:/dev|/proc/(?P<process_id>\d+)(?:/task/\d+)?)/fd/(?P<descriptor>\d+)")


def replace_invalid_utf8(text: str) -> str:
    """Return ``text``, such as a file name, with ``?`` for each byte that was not valid UTF-8."""
    return text.encode(errors="replace").decode()


def read_bytes(path: Path, limit: int) -> bytes:
    """Return the content of the file or pipe at ``path``, without decompressing it.

    Raises ``InputError`` if it cannot be read, or is longer than ``limit`` bytes.
    """
    chunks: list[bytes] = []
    bytes_read = 0
    try:
        with path.open("rb") as stream:
            reported_size = os.fstat(stream.fileno()).st_size  # 0 for a pipe
            while max(reported_size, bytes_read) <= limit:
                chunk = stream.read(max(reported_size - bytes_read, _MIN_READ_BYTES))
                if not chunk:
                    return b"".join(chunks)
                chunks.append(chunk)
                bytes_read += len(chunk)
    except OSError as error:
        raise InputError(error.strerror) from None
    raise compression.make_size_error(limit)


def read_text(path: Path, raw_bytes: bytes | None = None) -> str:
    """Return the text of the UTF-8 file at ``path``, and register the file as an input.

    It may be compressed, and may have a byte-order mark and any line endings. Pass ``raw_bytes`` if the file's content
    has been read already.
    """
    overwrite_guard.register_input(path)
    with prefix_errors(path):
        if raw_bytes is None:
            raw_bytes = read_bytes(path, limits.MAX_TEXT_FILE_BYTES)
        if len(raw_bytes) > limits.MAX_TEXT_FILE_BYTES:
            raise compression.make_size_error(limits.MAX_TEXT_FILE_BYTES)
        content = compression.decompress_bytes(raw_bytes, limits.MAX_TEXT_FILE_BYTES)
        try:
            return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()
        except UnicodeDecodeError:
            raise InputError("not UTF-8 text; save it as UTF-8") from None


def read_stream_prefix(stream: BinaryIO) -> bytes:
    """Return the first ``FORMAT_DETECTION_BYTES`` of the seekable ``stream``, decompressed; fewer if it is damaged."""
    prefix = b""
    with suppress(*compression.DECOMPRESSION_ERRORS):
        decompressed = compression.open_decompressed(stream)
        while len(prefix) < FORMAT_DETECTION_BYTES:
            chunk = decompressed.read(_PREFIX_CHUNK_BYTES)
            if not chunk:
                break
            prefix += chunk
    return prefix


def read_file_prefix(path: Path) -> bytes:
    """Return the first ``FORMAT_DETECTION_BYTES`` of the file at ``path``, decompressed.

    The result is empty for an unreadable file, and for a pipe, which can be read only once.
    """
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as stream:
                return read_stream_prefix(stream)
    return b""


def write_text(path: Path, text: str) -> None:
    """Write ``text`` to ``path`` atomically, as UTF-8."""
    with open_atomic_writer(path) as stream:
        stream.write(text.encode(errors="replace"))


@contextmanager
def open_atomic_writer(path: Path) -> Iterator[BinaryIO]:
    """Yield a stream whose content replaces ``path``, keeping its permissions, only if the block succeeds.

    A device, a pipe or an open descriptor such as ``/dev/stdout`` is written directly instead.
    """
    overwrite_guard.check_writable(path)
    special_file = _open_special_file(path)
    if special_file is not None:
        with special_file:
            yield special_file
        return
    path = Path(os.path.realpath(path))
    temporary_path = path.with_name(f".hbindex-{os.urandom(6).hex()}.partial")
    mode = 0o600 if path.exists() else 0o666  # no other user may open it before it has the old file's permissions
    try:
        with open(temporary_path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
            yield stream
        replace_file(temporary_path, path)
    except OSError as error:
        error.filename = path if str(error.filename) == str(temporary_path) else error.filename
        raise
    finally:
        temporary_path.unlink(missing_ok=True)


def replace_file(new_file: Path, path: Path, sources: Sequence[Path] = ()) -> None:
    """Rename ``new_file`` to ``path``, with the permissions of the file it replaces but no wider than ``sources``."""
    if path.exists():
        copy_permissions(path, new_file)
    restrict_access(new_file, sources)
    new_file.replace(path)


def _open_special_file(path: Path) -> BinaryIO | None:
    """Open ``path`` for writing if it is a device, pipe or open descriptor. Return None for a regular or new file."""
    # Links are followed one at a time, because a descriptor's path is itself a link, perhaps to a regular file.
    target = path.absolute()
    while target.exists():
        target = target.parent.resolve() / target.name
        if match := _DESCRIPTOR_PATH.fullmatch(str(target)):
            if match["process_id"] in (None, str(os.getpid())):
                return os.fdopen(os.dup(int(match["descriptor"])), "wb")
            return target.open("ab")
        if not target.is_symlink():
            return None if target.is_file() else target.open("wb")
        target = target.parent / target.readlink()
    return None
