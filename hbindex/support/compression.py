"""The supported compression formats. On reading, the format is detected from a file's content and not its name."""

import bz2
import io
import lzma
import zlib
from collections.abc import Callable
from compression import zstd
from typing import Any, BinaryIO

from isal import igzip, isal_zlib

from hbindex.support.errors import InputError


def _open_gzip(stream: BinaryIO, mode: str) -> Any:
    """Open ``stream`` with ISA-L, which reads three times as fast as zlib. No name or time is written to the header."""
    return igzip.IGzipFile(filename="", mode=mode, compresslevel=3, fileobj=stream, mtime=0)


# For each file suffix, a function of the underlying stream and a mode that opens a compressed stream.
CODECS: dict[str, Callable[[Any, Any], Any]] = {
    ".gz": _open_gzip,
    ".bz2": bz2.BZ2File,
    ".xz": lzma.LZMAFile,
    ".zst": zstd.ZstdFile,
}
COMPRESSION_SUFFIX_PATTERN = r"(?:\.gz|\.bz2|\.xz|\.zst)"
DECOMPRESSION_ERRORS = (EOFError, OSError, zlib.error, isal_zlib.error, lzma.LZMAError, zstd.ZstdError)
_SUFFIX_BY_MAGIC = {
    b"\x1f\x8b": ".gz",
    b"BZh": ".bz2",
    b"\xfd7zXZ": ".xz",
    b"\x28\xb5\x2f\xfd": ".zst",
    b"\x50\x2a\x4d\x18": ".zst",  # a skippable frame, which pzstd writes first
}
_MAX_MAGIC_BYTES = max(map(len, _SUFFIX_BY_MAGIC))
_SINGLE_PASS_BYTES = 64 << 20  # longer content is measured first, and then decompressed again


def open_decompressed(stream: BinaryIO) -> BinaryIO:
    """Return a stream that decompresses the seekable ``stream`` on reading, or ``stream`` if it is not compressed."""
    prefix = stream.read(_MAX_MAGIC_BYTES)
    stream.seek(0)
    for magic, suffix in _SUFFIX_BY_MAGIC.items():
        if prefix.startswith(magic):
            decompressed: BinaryIO = CODECS[suffix](stream, "rb")
            return decompressed
    return stream


def decompress_bytes(raw_bytes: bytes, limit: int) -> bytes:
    """Return ``raw_bytes`` decompressed, or unchanged if they are not compressed.

    Raises ``InputError`` if the compressed data is damaged, or expands to more than ``limit`` bytes.
    """
    if not raw_bytes.startswith(tuple(_SUFFIX_BY_MAGIC)):
        return raw_bytes
    try:
        with open_decompressed(io.BytesIO(raw_bytes)) as stream:
            data = stream.read(_SINGLE_PASS_BYTES)
            if stream.seek(limit + 1) > limit:  # seeking measures the content without holding it in memory
                raise make_size_error(limit)
            if len(data) < _SINGLE_PASS_BYTES:
                return data
            stream.seek(0)
            return stream.read()
    except DECOMPRESSION_ERRORS:
        raise InputError("the compressed data is cut off or damaged; download the file again") from None


def make_size_error(limit: int) -> InputError:
    """Return the error for a file whose decompressed size exceeds ``limit`` bytes."""
    return InputError(f"larger, unpacked, than the limit of {limit >> 20:,} MiB")
