"""The paper's clustering, applied to many sets of rotations.

Each set is counted on the two grids (``grids.py``) and its modes are found (``modes.py``). This module adds steps 6
and 7: with at most one mode, the set is one cluster around the bin that fits it best; with several, each occupied bin
is assigned to one of them. Throughout, quaternions are in the grid frame, with the shape (4, rotations).
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from hbindex.rotations import grids
from hbindex.rotations.algebra import compute_half_angle_cosine
from hbindex.rotations.grids import FINE_BIN_WIDTH, GRID_BIN_COUNT
from hbindex.rotations.modes import (
    COARSE_GRID,
    FINE_GRID,
    NEIGHBOUR_OFFSETS,
    SHELL_1_END,
    SHELL_2_END,
    find_grid_modes,
    is_denser,
    merge_grid_modes,
)
from hbindex.support.arrays import Floats, Ints, compute_offsets
from hbindex.support.jit import compile_kernel

# The squared angle between two rotations is smooth in y = 1 - |p·q|. It is computed as y times this polynomial, which
# is exact to single precision and, unlike acos, vectorises.
_FIT_POINTS = (1 - np.cos(np.linspace(0.01, np.pi, 200))) / 2
_FIT_VALUES = (2 * np.arccos(1 - _FIT_POINTS)) ** 2 / _FIT_POINTS
_DISTANCE_COEFFICIENTS = tuple(np.polyfit(_FIT_POINTS, _FIT_VALUES, deg=7).astype(np.float32))
# An unassigned bin joins a cluster within a squared distance of 1.5 δ, where δ is the width of a fine bin.
_MIN_JOIN_COSINE = compute_half_angle_cosine(math.sqrt(1.5 * FINE_BIN_WIDTH))
_FIXED_POINT_SCALE = np.float32(1 << 26)  # distances are summed as integers, so the sum does not depend on their order
# Columns of an encoded rotation. The coarse bin follows each fine bin.
_FINE_BIN_COLUMN = 0
_ANTIPODAL_BIN_COLUMN = 2
_QUATERNION_COLUMN = 4


@dataclass(frozen=True)
class RotationClusters:
    """The clusters of many sets of rotations. Set i has the rows ``bounds[i]:bounds[i + 1]``, the largest first."""

    bounds: Ints
    centre_bins: Ints  # the fine bin at each cluster's centre; ``grids.compute_bin_centres`` gives its rotation
    occurrences: Ints  # the number of rotations in each cluster
    mean_distances: Floats  # to the centre in radians, the paper's m; NaN for a cluster of antipodal images only


def encode_rotations(vectors: Floats) -> Ints:
    """Encode rotation ``vectors``, shape (n, 3), for ``cluster_rotation_sets``, as int32 rows of shape (n, 8).

    A row has the four bins from ``grids.assign_bins``, then the bits of the float32 quaternion in the grid frame.
    """
    quaternions = grids.to_grid_frame(vectors)
    return np.hstack([grids.assign_bins(quaternions), quaternions.astype(np.float32).view(np.int32)])


def cluster_rotation_sets(
    encoded_rotations: Ints, members: Ints, run_starts: Ints, run_sizes: Ints, set_bounds: Ints
) -> RotationClusters:
    """Cluster each of many sets of rotations. The result does not depend on the order within a set.

    Set i consists of the runs ``set_bounds[i]:set_bounds[i + 1]``. Run k consists of the rows
    ``members[run_starts[k]:][:run_sizes[k]]`` of ``encoded_rotations``, which comes from ``encode_rotations``.
    """
    set_sizes = np.diff(compute_offsets(run_sizes)[set_bounds])
    max_set_size = int(set_sizes.max(initial=0))
    columns = _cluster_sets(
        _to_read_only_int32(encoded_rotations),
        _to_read_only_int32(members),
        _to_read_only_int32(run_starts),
        _to_read_only_int32(run_sizes),
        _to_read_only_int32(set_bounds),
        max_set_size,
        *_build_stacked_grids(),
    )
    return RotationClusters(*columns)


def _to_read_only_int32(array: Ints) -> Ints:
    """Return ``array`` as read-only, contiguous int32, like a memory-mapped file, so that Numba compiles only once."""
    view = np.ascontiguousarray(array, np.int32).view()
    view.flags.writeable = False
    return view


@cache
def _build_stacked_grids() -> tuple[Floats, Floats, Ints]:
    """Return the bins' centres, weights and depths, each with a first axis for the fine and the coarse grid."""
    fine = grids.build_grid(grids.FINE_BINS_PER_AXIS)
    coarse = grids.build_grid(grids.COARSE_BINS_PER_AXIS)
    return (
        np.stack([fine.centres, coarse.centres]),
        np.stack([fine.weights, coarse.weights]),
        np.stack([fine.depths, coarse.depths]),
    )


@compile_kernel()
def _cluster_sets(
    encoded_rotations: Ints,
    members: Ints,
    run_starts: Ints,
    run_sizes: Ints,
    set_bounds: Ints,
    max_set_size: int,
    centres: Floats,
    weights: Floats,
    depths: Ints,
) -> tuple[Ints, Ints, Ints, Floats]:
    """Cluster the sets that ``cluster_rotation_sets`` describes, and return the fields of ``RotationClusters``.

    ``centres``, ``weights`` and ``depths`` come from ``_build_stacked_grids``.
    """
    fine_centres = centres[FINE_GRID]
    fine_weights = weights[FINE_GRID]
    # Buffers that all sets share. The counts and labels are reset after each set.
    fine_counts = np.zeros(GRID_BIN_COUNT, np.int32)
    coarse_counts = np.zeros(GRID_BIN_COUNT, np.int32)
    occupied = np.empty((2, GRID_BIN_COUNT), np.int32)
    modes = np.empty(GRID_BIN_COUNT, np.int32)
    coarse_modes = np.empty(GRID_BIN_COUNT, np.int32)
    bin_labels = np.full(GRID_BIN_COUNT, -1, np.int32)
    rotation_bins = np.empty(max_set_size, np.int32)
    quaternions = np.empty((4, max_set_size), np.float32)
    quaternion_bits = quaternions.view(np.int32)

    cluster_bounds = np.zeros(len(set_bounds), np.int32)
    output_bins = [0][:0]  # an empty list whose item type Numba can infer
    output_occurrences = [0][:0]
    output_distances = [0.0][:0]
    for set_index in range(len(set_bounds) - 1):
        # Count the set's rotations on both grids, and gather their quaternions.
        set_size = 0
        fine_bin_count = 0
        coarse_bin_count = 0
        for run in range(set_bounds[set_index], set_bounds[set_index + 1]):
            for member_index in range(run_starts[run], run_starts[run] + run_sizes[run]):
                row = np.uint32(members[member_index])
                has_image = encoded_rotations[row, _ANTIPODAL_BIN_COLUMN] >= 0
                for column in range(_FINE_BIN_COLUMN, _QUATERNION_COLUMN if has_image else _ANTIPODAL_BIN_COLUMN, 2):
                    fine_bin = np.uint32(encoded_rotations[row, column])
                    coarse_bin = np.uint32(encoded_rotations[row, column + 1])
                    # A branch-free append: the slot is kept only if the bin was empty.
                    occupied[FINE_GRID, fine_bin_count] = fine_bin
                    occupied[COARSE_GRID, coarse_bin_count] = coarse_bin
                    fine_bin_count += fine_counts[fine_bin] == 0
                    coarse_bin_count += coarse_counts[coarse_bin] == 0
                    fine_counts[fine_bin] += 1
                    coarse_counts[coarse_bin] += 1
                rotation_bins[set_size] = encoded_rotations[row, _FINE_BIN_COLUMN]
                for axis in range(4):
                    quaternion_bits[axis, set_size] = encoded_rotations[row, _QUATERNION_COLUMN + axis]
                set_size += 1
        fine_bins = occupied[FINE_GRID, :fine_bin_count]
        coarse_bins = occupied[COARSE_GRID, :coarse_bin_count]

        fine_mode_count = find_grid_modes(fine_counts, fine_bins, fine_weights, depths[FINE_GRID], modes)
        coarse_mode_count = find_grid_modes(
            coarse_counts, coarse_bins, weights[COARSE_GRID], depths[COARSE_GRID], coarse_modes
        )
        mode_count = merge_grid_modes(
            modes, fine_mode_count, coarse_modes[:coarse_mode_count], fine_counts, fine_weights, centres
        )

        if mode_count > 1:
            sorted_modes = _sort_by_density(modes[:mode_count], fine_counts, fine_weights)
            labels = _assign_clusters(
                sorted_modes, fine_bins, rotation_bins[:set_size], fine_counts, fine_weights, fine_centres, bin_labels
            )
            cluster_sizes = np.bincount(labels + 1, minlength=mode_count + 1)[1:]  # the label -1 is no cluster
            for label in np.argsort(-cluster_sizes, kind="mergesort"):
                mode = sorted_modes[label]
                cluster_size = cluster_sizes[label]
                cluster_quaternions = _select_quaternions(quaternions, labels, label, cluster_size)
                output_bins.append(mode)
                output_occurrences.append(cluster_size)
                output_distances.append(_compute_mean_distance(cluster_quaternions, cluster_size, fine_centres[mode]))
        else:
            if mode_count == 1:
                start_bin = modes[0]
            else:
                start_bin = fine_bins[0]
                for candidate in fine_bins:
                    if is_denser(candidate, start_bin, fine_counts, fine_weights):
                        start_bin = candidate
            centre_bin = _find_centre_bin(start_bin, quaternions, set_size, fine_centres, depths[FINE_GRID])
            output_bins.append(centre_bin)
            output_occurrences.append(set_size)
            output_distances.append(_compute_mean_distance(quaternions, set_size, fine_centres[centre_bin]))
        cluster_bounds[set_index + 1] = len(output_bins)

        for occupied_bin in fine_bins:
            fine_counts[occupied_bin] = 0
        for occupied_bin in coarse_bins:
            coarse_counts[occupied_bin] = 0
    return cluster_bounds, np.array(output_bins), np.array(output_occurrences), np.array(output_distances)


@compile_kernel()
def _select_quaternions(quaternions: Floats, labels: Ints, label: int, count: int) -> Floats:
    """Return the ``count`` columns of ``quaternions`` whose ``labels`` equal ``label``, and one unused column."""
    selected = np.empty((4, count + 1), np.float32)
    selected_count = 0
    for k in range(len(labels)):
        for axis in range(4):
            selected[axis, selected_count] = quaternions[axis, k]
        selected_count += labels[k] == label  # branch-free: any other column is overwritten
    return selected


@compile_kernel()
def _compute_mean_distance(quaternions: Floats, count: int, centre: Floats) -> float:
    """Return the mean angle in radians from ``centre`` to the first ``count`` of ``quaternions``; NaN for none."""
    return _sum_distances(quaternions, count, centre, squared=False) / count if count else np.nan


@compile_kernel(fastmath={"contract", "nnan"})
def _sum_distances(quaternions: Floats, count: int, centre: Floats, squared: bool) -> float:
    """Sum the angles in radians, or the ``squared`` ones, from ``centre`` to the first ``count`` of ``quaternions``."""
    cx = np.float32(centre[0])
    cy = np.float32(centre[1])
    cz = np.float32(centre[2])
    cw = np.float32(centre[3])
    total = 0
    for k in range(count):
        cosine = cx * quaternions[0, k] + cy * quaternions[1, k] + cz * quaternions[2, k] + cw * quaternions[3, k]
        y = abs(np.float32(1) - abs(cosine))
        polynomial = np.float32(0)
        for coefficient in _DISTANCE_COEFFICIENTS:
            polynomial = polynomial * y + coefficient
        total += int(np.int32(_FIXED_POINT_SCALE * (polynomial * y if squared else np.sqrt(polynomial * y))))
    return total / float(_FIXED_POINT_SCALE)


@compile_kernel()
def _find_centre_bin(start_bin: int, quaternions: Floats, count: int, centres: Floats, depths: Ints) -> int:
    """Return the bin with a locally least sum of squared distances to the first ``count`` of ``quaternions``.

    From ``start_bin``, the search moves to the best neighbouring bin until none is better.
    """
    current_bin = start_bin
    previous_bin = -1
    min_sum = _sum_distances(quaternions, count, centres[current_bin], squared=True)
    while True:
        best_bin = current_bin
        for k in range(1, SHELL_1_END):
            neighbour = current_bin + NEIGHBOUR_OFFSETS[k]
            # The neighbours of the previous bin have been evaluated already.
            if depths[neighbour] >= 0 and not _are_adjacent(neighbour, previous_bin):
                neighbour_sum = _sum_distances(quaternions, count, centres[neighbour], squared=True)
                if neighbour_sum < min_sum:
                    min_sum = neighbour_sum
                    best_bin = neighbour
        if best_bin == current_bin:
            return current_bin
        previous_bin = current_bin
        current_bin = best_bin


@compile_kernel(inline="always")
def _are_adjacent(first_bin: int, second_bin: int) -> bool:
    """Return whether ``first_bin`` and ``second_bin`` are at most one bin apart along every axis."""
    side = grids.PADDED_BINS_PER_AXIS
    # Adding (1, 1, 1) to the difference makes each of its base-``side`` digits 0, 1 or 2 for adjacent bins.
    shifted = first_bin - second_bin + side * side + side + 1
    return 0 <= shifted < 3 * side * side and shifted % side < 3 and shifted // side % side < 3


@compile_kernel()
def _sort_by_density(bins: Ints, counts: Ints, weights: Floats) -> Ints:
    """Return ``bins`` in order of decreasing density, ``counts`` × ``weights``. A tie goes to the lower index."""
    ascending_bins = np.sort(bins)
    densities = counts[ascending_bins] * weights[ascending_bins]
    return ascending_bins[np.argsort(-densities, kind="mergesort")]


@compile_kernel()
def _assign_clusters(
    modes: Ints,
    occupied_bins: Ints,
    rotation_bins: Ints,
    counts: Ints,
    weights: Floats,
    centres: Floats,
    bin_labels: Ints,
) -> Ints:
    """Return the cluster of each of ``rotation_bins``, as an index into ``modes``, or -1 for none. This is step 7.

    ``counts``, ``weights`` and ``centres`` are the fine grid's. ``bin_labels`` is a buffer with a value for every bin,
    which is -1 both on entry and on return.
    """
    sorted_bins = _sort_by_density(occupied_bins, counts, weights)
    for label, mode in enumerate(modes):
        bin_labels[mode] = label

    # From the densest down, a bin joins its densest labelled neighbour in shell 1, or else in shell 2.
    for current_bin in sorted_bins:
        if bin_labels[current_bin] >= 0:
            continue
        densest = -1
        for k in range(1, SHELL_2_END):
            if k == SHELL_1_END and densest >= 0:
                break
            neighbour = current_bin + NEIGHBOUR_OFFSETS[k]
            if bin_labels[neighbour] >= 0 and (densest < 0 or is_denser(neighbour, densest, counts, weights)):
                densest = neighbour
        if densest >= 0:
            bin_labels[current_bin] = bin_labels[densest]

    # A remaining bin joins the nearest assigned bin, if that is close enough.
    assigned_bins = sorted_bins[bin_labels[sorted_bins] >= 0]
    unassigned_bins = sorted_bins[bin_labels[sorted_bins] < 0]
    targets = np.ascontiguousarray(centres[assigned_bins].T)
    cosines = np.empty(len(assigned_bins))
    for current_bin in unassigned_bins:
        x, y, z, w = centres[current_bin]
        close_count = 0
        for k in range(len(assigned_bins)):
            cosines[k] = abs(x * targets[0, k] + y * targets[1, k] + z * targets[2, k] + w * targets[3, k])
            close_count += cosines[k] > _MIN_JOIN_COSINE
        if close_count:
            bin_labels[current_bin] = bin_labels[assigned_bins[np.argmax(cosines)]]

    rotation_labels = bin_labels[rotation_bins]
    for labelled_bins in (sorted_bins, modes):
        for current_bin in labelled_bins:
            bin_labels[current_bin] = -1
    return rotation_labels
