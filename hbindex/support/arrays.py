"""NumPy array type aliases, and the index and vector operations that several packages share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.floating[Any]]
type Ints = NDArray[np.integer[Any]]
type Bools = NDArray[np.bool_]
type Texts = NDArray[np.bytes_ | np.str_]  # fixed-width strings
type Array = NDArray[Any]  # only where every dtype is valid

_NORM_EPSILON = 1e-30  # added to a squared length, to avoid division by zero


def mark_run_starts(*keys: Array) -> Bools:
    """Return a mask that is True at row 0 and at each row where any of ``keys`` differs from the previous row.

    ``keys`` are one-dimensional arrays of equal length.
    """
    is_start = np.zeros(len(keys[0]), bool)
    is_start[:1] = True
    for key in keys:
        is_start[1:] |= key[1:] != key[:-1]
    return is_start


def is_one_of(values: Array, candidates: Sequence[object]) -> Bools:
    """Return a mask of the ``values`` that equal any of ``candidates``. For few candidates it outruns ``np.isin``."""
    matches = values == candidates[0]
    for candidate in candidates[1:]:
        matches |= values == candidate
    return np.asarray(matches)


def compute_offsets(sizes: Ints | Bools | list[int]) -> Ints:
    """Return the start index of each of the consecutive blocks with these ``sizes``, followed by the total size."""
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def concatenate_ranges(starts: Ints, sizes: Ints) -> Ints:
    """Return the concatenation of ``arange(start, start + size)`` for each pair of ``starts`` and ``sizes``."""
    output_ends = np.cumsum(sizes, dtype=np.int64)
    shifts = np.repeat(starts - output_ends + sizes, sizes)
    return np.asarray(np.arange(len(shifts)) + shifts)


def find_distinct_rows(*keys: Array) -> tuple[Ints, Ints]:
    """Group the rows of the columns ``keys`` by value, with the groups in sorted order.

    Returns the index of each group's first row, and the group index of each row.
    """
    sort_order = np.lexsort(keys[::-1])
    is_group_start = mark_run_starts(*(key[sort_order] for key in keys))
    group_indices = np.empty(len(sort_order), np.int32)
    group_indices[sort_order] = np.cumsum(is_group_start) - 1
    return sort_order[is_group_start], group_indices


def compute_dot_products(a: Floats, b: Floats) -> Floats:
    """Return the dot products of ``a`` and ``b`` along the last axis. The other axes are broadcast."""
    return np.asarray(np.einsum("...i,...i->...", a, b))


def compute_cross_products(a: Floats, b: Floats) -> Floats:
    """Return the cross products of ``a`` and ``b``, shape (..., 3), without the call overhead of ``np.cross``."""
    ax, ay, az = a[..., 0], a[..., 1], a[..., 2]
    bx, by, bz = b[..., 0], b[..., 1], b[..., 2]
    return np.stack([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx], axis=-1)


def normalise_vectors(vectors: Floats) -> Floats:
    """Return ``vectors`` scaled to length 1 along the last axis. A zero vector stays zero."""
    lengths = np.sqrt(compute_dot_products(vectors, vectors) + _NORM_EPSILON)
    return np.asarray(vectors / lengths[..., None])


def label_components(node_count: int, first: Ints, second: Ints) -> Ints:
    """Label each of a graph's ``node_count`` nodes with the lowest node index in its connected component.

    Edge k joins the nodes ``first[k]`` and ``second[k]``. SciPy's equivalent takes longer to import than a query takes.
    """
    labels = np.arange(node_count)
    while True:
        joins_components = labels[first] != labels[second]
        if not joins_components.any():
            return labels
        first = labels[first[joins_components]]
        second = labels[second[joins_components]]
        np.minimum.at(labels, np.maximum(first, second), np.minimum(first, second))
        # Path compression: repeat until every label is a root.
        parent_labels = labels[labels]
        while (labels != parent_labels).any():
            labels = parent_labels
            parent_labels = labels[labels]
