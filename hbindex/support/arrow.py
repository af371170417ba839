"""Conversions between NumPy arrays and Arrow columns, and fast operations on string columns."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from hbindex.support.arrays import Array, Floats, Ints, compute_offsets, mark_run_starts

_MAX_ASCII_CODE = 127


def to_string_column(text: Array) -> pa.Array:
    """Convert ``text`` to an Arrow string column. Zero bytes are dropped, and non-ASCII bytes become ``?``.

    ``text`` is an array of fixed-width bytes, or a uint8 matrix with one row of character codes per string.
    """
    codes = text if text.ndim == 2 else np.ascontiguousarray(text)[:, None].view(np.uint8)
    if text.dtype == "S8":
        # Read as little-endian integers, the longest string is the largest. Drop the padding beyond it.
        max_length = (int(text.view("<u8").max(initial=1)).bit_length() + 7) // 8
        codes = codes[:, :max_length]
    row_count, width = codes.shape
    is_character = codes != 0
    if is_character.all():  # the usual case for residue names and DSSP classes
        data = codes.flatten()
        lengths = np.full(row_count, width)
    else:
        data = codes[is_character]
        lengths = is_character.view(np.uint8) @ np.ones(width, np.int32)
    if len(data) and data.max() > _MAX_ASCII_CODE:
        data[data > _MAX_ASCII_CODE] = ord("?")
    value_offsets = compute_offsets(lengths).astype(np.int32)
    return pa.StringArray.from_buffers(row_count, pa.py_buffer(value_offsets), pa.py_buffer(data))


def take_strings(texts: Sequence[str | None], indices: Ints) -> pa.Array:
    """Return a string column that holds ``texts[index]`` for each of ``indices``. None becomes NULL."""
    if len(set(texts)) == 1:
        return pa.repeat(pa.scalar(texts[0], pa.string()), len(indices))
    return pa.array(np.array(texts, object)[indices], pa.string())


def to_float_column(values: Floats, dtype: type = np.float64) -> pa.Array:
    """Convert ``values`` to an Arrow column of ``dtype``. NaN becomes NULL."""
    return pa.array(np.ascontiguousarray(values, dtype), mask=np.isnan(values))


def to_rounded_column(values: Floats, decimals: int) -> pa.Array:
    """Convert ``values`` to a float64 column, rounded to ``decimals`` decimals. NaN becomes NULL, and -0 becomes 0.

    Rounding, well within the precision of the coordinates, lets DuckDB store a value in two or three bytes.
    """
    return to_float_column(values.round(decimals) + 0.0)


def round_to_significant_digits(values: Floats, digits: int = 4) -> pa.Array:
    """Return an Arrow column of the positive ``values``, rounded to ``digits`` significant digits."""
    scale = 10.0 ** (digits - 1 - np.floor(np.log10(values)))
    return pa.array(np.round(values * scale) / scale)


def take_rows_by_key(table: pa.Table, key_column: str, requested_keys: Ints) -> pa.Table:
    """Return the row of ``table`` for each of ``requested_keys``, or a row of NULLs if it has none.

    The values of ``key_column`` must be distinct and less than ``len(requested_keys)``. The result omits that column.
    """
    row_by_key = np.full(len(requested_keys), -1)
    row_by_key[table[key_column].to_numpy()] = np.arange(len(table))
    rows = row_by_key[requested_keys]
    return table.drop_columns(key_column).take(pa.array(rows, mask=rows < 0))


def to_vector_columns(name: str, vectors: Floats, dtype: type = np.float64) -> dict[str, pa.Array]:
    """Split ``vectors``, shape (rows, 3), into columns ``{name}_x``, ``{name}_y`` and ``{name}_z`` of ``dtype``."""
    return {f"{name}_{axis}": to_float_column(vectors[:, index], dtype) for index, axis in enumerate("xyz")}


def read_vectors(table: pa.Table, name: str) -> Floats:
    """Return the columns ``{name}_x``, ``{name}_y`` and ``{name}_z`` of ``table``, shape (rows, 3). NULL is NaN."""
    return np.stack([table[f"{name}_{axis}"].to_numpy() for axis in "xyz"], axis=1)


def concatenate_string_bytes(column: pa.ChunkedArray) -> Ints:
    """Return the bytes of all the ASCII strings in ``column``, concatenated into one uint8 array."""
    chunk_bytes = [np.zeros(0, np.uint8)]
    for chunk in column.chunks:
        _, value_offsets, data = chunk.cast(pa.string()).buffers()
        start, stop = np.frombuffer(value_offsets, np.int32)[[chunk.offset, chunk.offset + len(chunk)]]
        chunk_bytes.append(np.frombuffer(data, np.uint8)[start:stop])
    return np.concatenate(chunk_bytes)


def find_distinct_strings(column: pa.Array) -> tuple[pa.Array, Ints, Ints]:
    """Dictionary-encode the strings in ``column``.

    Returns the distinct strings in order of first appearance, the first row of each, and each row's index among them.
    """
    encoded = column.dictionary_encode()
    string_indices = encoded.indices.to_numpy()
    is_first_appearance = mark_run_starts(np.maximum.accumulate(string_indices))
    return encoded.dictionary, np.flatnonzero(is_first_appearance), string_indices


def translate_strings(column: pa.Array, old: str, new: str) -> pa.Array:
    """Replace each character of ``old`` by the corresponding one of ``new`` in the ASCII strings of ``column``.

    This equals SQL's ``translate``, and is thirty times as fast.
    """
    validity, value_offsets, data = column.buffers()
    translation = bytes.maketrans(old.encode(), new.encode())
    new_data = pa.py_buffer(data.to_pybytes().translate(translation))
    return pa.Array.from_buffers(column.type, len(column), [validity, value_offsets, new_data], offset=column.offset)
