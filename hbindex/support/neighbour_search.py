"""Fixed-radius neighbour search with a cell list. SciPy's k-d tree takes longer to import than a whole query may."""

import numpy as np

from hbindex.support import limits
from hbindex.support.arrays import Floats, Ints, compute_dot_products, concatenate_ranges
from hbindex.support.errors import InputError

_MAX_TABLE_CELLS_PER_POINT = 100  # up to this ratio, a lookup table of all cells is faster than binary search
_COLUMN_COUNT = 9  # the 27 cells around a point are nine columns along z, each of three consecutive keys


def find_close_pairs(a: Floats, a_groups: Ints, b: Floats, b_groups: Ints, radius: float) -> tuple[Ints, Ints]:
    """Return the index pairs (i, j), sorted, for which ``a[i]`` and ``b[j]`` are at most ``radius`` apart.

    ``a`` and ``b`` are coordinates of shape (points, 3). ``a_groups`` and ``b_groups`` give each point a group, such as
    its model index, and only points of the same group are paired. Raises ``InputError`` at an impossible density.
    """
    if not len(a) or not len(b):
        return np.zeros(0, np.int64), np.zeros(0, np.int64)
    # Give each point the integer key of its cell, in a grid with an empty layer of cells on every side.
    cells = np.floor(np.concatenate([a, b]).T / radius).astype(np.int64, order="C")
    cells -= cells.min(axis=1, keepdims=True) - 1
    nx, ny, nz = cells.max(axis=1) + 2
    keys = ((np.concatenate([a_groups, b_groups]) * nx + cells[0]) * ny + cells[1]) * nz + cells[2]
    a_keys = keys[: len(a)]
    b_keys = keys[len(a) :]
    a_order = np.argsort(a_keys)
    b_order = np.argsort(b_keys)

    # For each column around each point of a, find the range of sorted points of b in it.
    column_offsets = np.array([(x * ny + y) * nz for x in (-1, 0, 1) for y in (-1, 0, 1)])
    middle_keys = (column_offsets[:, None] + a_keys[a_order]).ravel()
    starts, stops = _find_key_ranges(b_keys[b_order], middle_keys - 1, middle_keys + 2)
    sizes = stops - starts
    max_atom_count = sizes.reshape(_COLUMN_COUNT, -1).sum(axis=0).max()
    if max_atom_count > limits.MAX_ATOMS_PER_CUBE:
        raise InputError(
            f"atoms are piled up, so the coordinates are invalid: {max_atom_count:,} lie in one cube of "
            f"{3 * radius:.1f} Å, and the limit is {limits.MAX_ATOMS_PER_CUBE}"
        )

    occupied_columns = np.flatnonzero(sizes)
    starts = starts.take(occupied_columns)
    sizes = sizes.take(occupied_columns)
    a_indices = np.repeat(np.tile(a_order, _COLUMN_COUNT).take(occupied_columns), sizes)
    b_indices = b_order.take(concatenate_ranges(starts, sizes))
    displacements = a.take(a_indices, axis=0) - b.take(b_indices, axis=0)
    close_rows = np.flatnonzero(compute_dot_products(displacements, displacements) <= radius**2)
    packed_pairs = np.sort(a_indices.take(close_rows) << 32 | b_indices.take(close_rows))
    return packed_pairs >> 32, packed_pairs & 0xFFFFFFFF


def _find_key_ranges(sorted_keys: Ints, lower_keys: Ints, upper_keys: Ints) -> tuple[Ints, Ints]:
    """Return the insertion indices of ``lower_keys`` and ``upper_keys`` in ``sorted_keys``, as ``np.searchsorted``."""
    table_size = max(int(upper_keys.max()), int(sorted_keys[-1])) + 1
    if table_size > _MAX_TABLE_CELLS_PER_POINT * len(sorted_keys):
        return np.searchsorted(sorted_keys, lower_keys), np.searchsorted(sorted_keys, upper_keys)
    key_gaps = np.diff(sorted_keys, prepend=-1, append=table_size)
    index_by_key = np.repeat(np.arange(len(sorted_keys) + 1, dtype=np.int32), key_gaps)
    return index_by_key.take(lower_keys), index_by_key.take(upper_keys)
