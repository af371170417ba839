"""Vectorised access to the lines and columns of PDB-format text."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hbindex.structure.atoms import encode_name
from hbindex.support.arrays import Bools, Ints, is_one_of
from hbindex.support.errors import InputError

RECORD_WIDTH = 80  # columns
SPACE = ord(" ")
# The index of a large file of shorter lines would take more memory than the file.
_MIN_MEAN_LINE_BYTES = 8
_LARGE_FILE_BYTES = 1 << 24


class PdbLines:
    """An index of the lines of ``data``, without a Python object for each. Lines and columns are counted from 0."""

    def __init__(self, data: bytes) -> None:
        if b"\r" in data:
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if len(data) > _LARGE_FILE_BYTES and data.count(b"\n") > len(data) // _MIN_MEAN_LINE_BYTES:
            raise InputError("millions of nearly empty lines: not a PDB file")
        self._data = b"".join([b"\n", data, b"\n", b" " * RECORD_WIDTH])
        buffer = np.frombuffer(self._data, np.uint8)
        newline_offsets = np.flatnonzero(buffer == ord("\n"))
        self._starts = newline_offsets[:-1] + 1
        self.lengths = np.diff(newline_offsets) - 1
        self._windows = sliding_window_view(buffer, RECORD_WIDTH)
        self._record_names = np.maximum(self.get_columns(slice(None), 0, 4), SPACE).view("<u4")[:, 0]

    def get_columns(self, line_indices: Ints | slice, start: int, stop: int) -> Ints:
        """Return the bytes in columns ``start:stop`` of ``line_indices``. A short line continues into the next."""
        return np.asarray(self._windows[self._starts[line_indices], start:stop])

    def get_padded_records(self, line_indices: Ints) -> Ints:
        """Return the lines at ``line_indices`` as bytes of shape (lines, 80), padded with spaces."""
        records = self.get_columns(line_indices, 0, RECORD_WIDTH)
        if self.lengths[line_indices].min(initial=RECORD_WIDTH) < RECORD_WIDTH:
            records[np.arange(RECORD_WIDTH) >= self.lengths[line_indices, None]] = SPACE
        return records

    def match_records(self, *prefixes: str) -> Bools:
        """Flag the lines that start with one of ``prefixes``, which are the first four characters of record names."""
        return is_one_of(self._record_names, [encode_name(prefix) for prefix in prefixes])

    def __getitem__(self, line_index: int) -> bytes:
        return self._data[self._starts[line_index] : self._starts[line_index] + self.lengths[line_index]]

    def __len__(self) -> int:
        return len(self._starts)
