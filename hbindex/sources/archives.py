"""Listing and reading the members of zip and tar archives, without extracting them."""

import io
import posixpath
import re
import tarfile
import threading
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, BinaryIO

from hbindex.support import compression, limits
from hbindex.support.compression import COMPRESSION_SUFFIX_PATTERN
from hbindex.support.errors import InputError, log, prefix_errors
from hbindex.support.files import FORMAT_DETECTION_BYTES, read_stream_prefix

ARCHIVE_NAME = re.compile(rf"\.(zip|tgz|tbz2?|txz|tzst|tar{COMPRESSION_SUFFIX_PATTERN}?)$", re.IGNORECASE)
_MAX_IN_MEMORY_TAR_BYTES = 64 << 20  # a compressed tar up to this size is decompressed in memory, for random access
_MEMBER_PREFIX_BYTES = 16 * FORMAT_DETECTION_BYTES  # bzip2 yields nothing before a whole block, of up to 900 kB
_TAR_TRAILER_BYTES = 1 << 20  # how much after the last member is checked to be zero
_READ_ERRORS = (*compression.DECOMPRESSION_ERRORS, tarfile.TarError, zipfile.BadZipFile, UnicodeDecodeError)


@dataclass(frozen=True)
class ArchiveMember:
    """A file inside an archive."""

    archive: Path
    name: str  # its path inside the archive
    location: int  # its index in a zip's directory, or its byte offset in a tar
    size: int  # bytes
    is_sequential: bool = False  # in a large compressed tar, which can be read only from front to back

    def read_bytes(self) -> bytes:
        """Return the member's content. The archive stays open for the next member, until ``close_cached_archive``.

        Reading is fastest in the order of ``list_members``.
        """
        if self.size > limits.MAX_STRUCTURE_FILE_BYTES:
            raise compression.make_size_error(limits.MAX_STRUCTURE_FILE_BYTES)
        with _translate_errors():
            reader = _archive_cache.get_reader(self)
            if isinstance(reader, zipfile.ZipFile):
                with reader.open(reader.infolist()[self.location]) as stream:
                    return stream.read(self.size)
            reader.seek(self.location)
            return reader.read(self.size)


type _MemberWithPrefix = tuple[ArchiveMember, bytes]


def is_archive(prefix: bytes) -> bool:
    """Return whether ``prefix``, the decompressed first bytes of a file, is that of a zip or tar archive."""
    return prefix.startswith((b"PK\3\4", b"PK\5\6")) or prefix[257:262] == b"ustar"


def list_members(archive: Path, ambiguous_name: re.Pattern[str]) -> list[_MemberWithPrefix]:
    """Return each file of ``archive`` that is not hidden, with its first bytes if its name matches ``ambiguous_name``.

    They are sorted as ``walk_files`` sorts a directory. A large compressed tar keeps its stored order, because any
    other would take one pass through the archive for each member.
    """
    with prefix_errors(archive), _translate_errors(), archive.open("rb") as file:
        iter_members = _iter_zip_members if _is_zip(file) else _iter_tar_members
        members = list(iter_members(archive, file, ambiguous_name))
    if not any(member.is_sequential for member, _ in members):
        members.sort(key=_get_sort_key)
    return members


def close_cached_archive() -> None:
    """Close the archive that ``ArchiveMember.read_bytes`` last opened on this thread, if any."""
    _archive_cache.clear()


def _get_sort_key(member_with_prefix: _MemberWithPrefix) -> tuple[list[str], str]:
    """Return the key that orders archive members by directory, and then by name."""
    member, _ = member_with_prefix
    directories = member.name.split("/")[:-1]
    return directories, member.name


def _is_zip(file: BinaryIO) -> bool:
    """Return whether ``file`` starts with the zip signature, and rewind it."""
    magic = file.read(2)
    file.seek(0)
    return magic == b"PK"


def _normalise_member_name(name: str) -> str | None:
    """Return ``name`` as a relative POSIX path without ``.`` or ``..``, or None if it is hidden or macOS metadata."""
    segments = [segment for segment in PurePosixPath(name.replace("\\", "/")).parts if segment.strip("/.")]
    if any(segment.startswith((".", "__MACOSX")) for segment in segments):
        return None
    return "/".join(segments)


def _read_member_prefix(stream: IO[bytes] | None) -> bytes:
    """Return the decompressed first bytes of a member's ``stream``, for format detection."""
    raw_prefix = stream.read(_MEMBER_PREFIX_BYTES) if stream else b""
    return read_stream_prefix(io.BytesIO(raw_prefix))


def _iter_zip_members(archive: Path, file: BinaryIO, ambiguous_name: re.Pattern[str]) -> Iterator[_MemberWithPrefix]:
    """Yield what ``list_members`` returns, in stored order, for the zip ``archive`` that is open as ``file``."""
    with zipfile.ZipFile(file) as reader:
        for index, info in enumerate(reader.infolist()):
            name = _normalise_member_name(info.filename)
            if not name or info.is_dir():
                continue
            prefix = b""
            if ambiguous_name.search(name):
                with reader.open(info) as stream:
                    prefix = _read_member_prefix(stream)
            yield ArchiveMember(archive, name, location=index, size=info.file_size), prefix


def _iter_tar_members(archive: Path, file: BinaryIO, ambiguous_name: re.Pattern[str]) -> Iterator[_MemberWithPrefix]:
    """Yield what ``list_members`` returns, in stored order, for the tar ``archive`` that is open as ``file``.

    A link to another member is a member with the same content. Any other link is ignored, with a warning.
    """
    stream = compression.open_decompressed(file)
    files: dict[str, tuple[tarfile.TarInfo, bytes]] = {}
    link_targets: dict[str, str] = {}
    with tarfile.open(fileobj=stream, mode="r:") as reader:
        for info in reader:
            name = _normalise_member_name(info.name)
            if not name:
                continue
            if info.isfile() and not info.issparse():
                prefix = _read_member_prefix(reader.extractfile(info)) if ambiguous_name.search(name) else b""
                files[name] = info, prefix
            elif info.issym():
                link_targets[name] = posixpath.join(posixpath.dirname(info.name), info.linkname)
            elif info.islnk():
                link_targets[name] = info.linkname  # a hard link's target is relative to the archive's root
        # tarfile treats a missing or damaged header as the end of the archive. The real end is two blocks of zeros.
        if stream.tell() < reader.offset + tarfile.BLOCKSIZE or stream.read(_TAR_TRAILER_BYTES).strip(b"\0"):
            raise EOFError
        is_large_compressed = stream is not file and reader.offset > _MAX_IN_MEMORY_TAR_BYTES
    for name, target in link_targets.items():
        target_name = _normalise_member_name(posixpath.normpath(target))
        if target_name in files:
            files[name] = files[target_name]
        else:
            log.warning("%s: ignored %s, a link to a file that is not in the archive", archive, name)
    for name in sorted(files, key=lambda name: files[name][0].offset_data):
        info, prefix = files[name]
        yield ArchiveMember(archive, name, info.offset_data, info.size, is_large_compressed), prefix


@contextmanager
def _translate_errors() -> Iterator[None]:
    """Convert the errors that reading an archive raises in the block to ``InputError``."""
    try:
        yield
    except _READ_ERRORS as error:
        raise InputError(getattr(error, "strerror", None) or "the archive is cut off or damaged") from None
    except RuntimeError:
        raise InputError("the archive is encrypted, or compressed by an unusual method; unpack it first") from None


class _ArchiveCache(threading.local):
    """Keeps open the archive that this thread read last."""

    def __init__(self) -> None:
        self._open_files = ExitStack()
        self._file_version: tuple[int, ...] = ()
        self._reader: zipfile.ZipFile | BinaryIO = io.BytesIO()

    def get_reader(self, member: ArchiveMember) -> zipfile.ZipFile | BinaryIO:
        """Return the open zip, or decompressed tar stream, that holds ``member``. A changed file is opened again."""
        status = member.archive.stat()
        file_version = status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns
        if file_version != self._file_version:
            self.clear()
            file = self._open_files.enter_context(member.archive.open("rb"))
            self._reader = _open_reader(file, member)
            self._file_version = file_version
        return self._reader

    def clear(self) -> None:
        """Close the cached archive."""
        self._open_files.close()
        self._file_version = ()
        self._reader = io.BytesIO()


def _open_reader(file: BinaryIO, member: ArchiveMember) -> zipfile.ZipFile | BinaryIO:
    """Open ``file``, the archive of ``member``, as a zip or a tar stream. A small compressed tar is held in memory."""
    if _is_zip(file):
        return zipfile.ZipFile(file)
    stream = compression.open_decompressed(file)
    if stream is file or member.is_sequential:
        return stream
    return io.BytesIO(stream.read(_MAX_IN_MEMORY_TAR_BYTES))


_archive_cache = _ArchiveCache()
