"""Geometry in a simulation's periodic box, which is a 3 × 3 array of its three vectors as rows, in Å."""

import itertools

import gemmi
import numpy as np

from hbindex.support.arrays import Floats, Ints, find_distinct_rows
from hbindex.support.neighbour_search import find_close_pairs

_MIN_WIDTH_ANGSTROMS = 10.0  # between opposite faces. Programs write a unit cell of 1 Å, or of 0, to mean none
_MAX_COMPONENT_ANGSTROMS = 1e5  # of a box vector
_CONTACT_ANGSTROMS = 8.0  # between CA atoms
_NEIGHBOUR_SHIFTS = np.array(list(itertools.product((-1, 0, 1), repeat=3)))  # in box vectors


def convert_unit_cell(*parameters: float) -> Floats:
    """Return the box with the ``parameters`` a, b and c in Å, and α, β and γ in degrees; zeros if none has them.

    The vector a lies along x, and b in the xy plane.
    """
    try:
        return np.array(gemmi.UnitCell(*parameters).orth.mat.tolist()).T
    except RuntimeError:  # an impossible angle
        return np.zeros((3, 3))


def _compute_widths(periodic_box: Floats) -> Floats:
    """Return the three distances, in Å, between opposite faces of ``periodic_box``."""
    return np.asarray(1 / np.linalg.norm(np.linalg.inv(periodic_box), axis=0))


def is_usable_box(periodic_box: Floats) -> bool:
    """Return whether ``periodic_box`` is finite and wide enough to be real, rather than a placeholder."""
    return bool(
        (np.abs(periodic_box) < _MAX_COMPONENT_ANGSTROMS).all()
        and abs(np.linalg.det(periodic_box)) > 1
        and _compute_widths(periodic_box).min() >= _MIN_WIDTH_ANGSTROMS
    )


def round_to_lattice(vectors: Floats, periodic_box: Floats) -> Floats:
    """Round each of ``vectors``, of shape (..., 3), to an integer combination of the vectors of ``periodic_box``.

    Subtracting the result leaves a vector's minimum image, if that is shorter than half the box's width.
    """
    return np.asarray(np.rint(vectors @ np.linalg.inv(periodic_box)) @ periodic_box)


def find_periodic_pairs(first: Floats, second: Floats, radius: float, periodic_box: Floats) -> tuple[Ints, Ints, Ints]:
    """Find the points of ``first`` and ``second``, both (n, 3), that lie within ``radius`` Å in some periodic image.

    Returns each pair's row in ``first``, its row in ``second``, and the multiples of the three vectors of
    ``periodic_box`` that move the second point next to the first.
    """
    inverse_box = np.linalg.inv(periodic_box)
    first_offsets, first_fractions = np.divmod(first @ inverse_box, 1)
    second_offsets, second_fractions = np.divmod(second @ inverse_box, 1)
    images = second_fractions + _NEIGHBOUR_SHIFTS[:, None]
    is_near_box = (np.abs(images - 0.5) <= 0.5 + radius / _compute_widths(periodic_box)).all(axis=2)
    shift_indices, image_rows = np.nonzero(is_near_box)
    first_rows, image_indices = find_close_pairs(
        first_fractions @ periodic_box,
        np.zeros(len(first), int),
        images[shift_indices, image_rows] @ periodic_box,
        np.zeros(len(image_rows), int),
        radius,
    )
    second_rows = image_rows[image_indices]
    shifts = _NEIGHBOUR_SHIFTS[shift_indices[image_indices]] + first_offsets[first_rows] - second_offsets[second_rows]
    return first_rows, second_rows, shifts.astype(np.int64)


def compute_joining_shifts(
    alpha_carbons: Floats, segment_indices: Ints, periodic_box: Floats, keep_direct_contacts: bool = False
) -> Floats:
    """Return the lattice vector that moves each segment of chain next to the others, with the shape (segments, 3).

    ``alpha_carbons`` holds CA coordinates and ``segment_indices`` the segment of each; no segment may be split across
    ``periodic_box``. Pairs of segments are joined in descending order of their contact count. With
    ``keep_direct_contacts``, the pairs that touch without a shift come first.
    """
    segment_count = segment_indices.max() + 1
    shifts = np.zeros((segment_count, 3))
    if segment_count == 1:
        return shifts
    first_rows, second_rows, pair_shifts = find_periodic_pairs(
        alpha_carbons, alpha_carbons, _CONTACT_ANGSTROMS, periodic_box
    )
    contacts = np.column_stack([segment_indices[first_rows], segment_indices[second_rows], pair_shifts])
    contacts = contacts[contacts[:, 0] < contacts[:, 1]]
    # An interface is the contacts between two segments at one shift.
    interface_rows, interface_indices = find_distinct_rows(*contacts.T)
    is_deferred = contacts[interface_rows, 2:].any(axis=1) & keep_direct_contacts
    order = np.lexsort((-np.bincount(interface_indices), is_deferred))

    # Union-find over the segments: the smaller group moves to the larger.
    groups = list(range(segment_count))
    members = {group: [group] for group in groups}
    for fixed, moving, *shift in contacts[interface_rows[order]].tolist():
        if groups[fixed] == groups[moving]:
            continue
        if len(members[groups[fixed]]) < len(members[groups[moving]]):
            fixed, moving = moving, fixed
            shift = [-component for component in shift]
        moved_segments = members.pop(groups[moving])
        shifts[moved_segments] += shifts[fixed] + shift - shifts[moving]
        members[groups[fixed]] += moved_segments
        for segment in moved_segments:
            groups[segment] = groups[fixed]
    return np.asarray(shifts @ periodic_box)
