"""Steps 4 and 5 of the paper's clustering: Numba kernels that find the modes of one set of rotations.

A *mode* is a grid bin at a significant peak of the density. *Shell k* of a bin is the surface of the cube of bins
that extends k bins from it. Throughout, ``counts`` and ``weights`` have a value for every bin of a grid, and a bin's
density is their product.
"""

import math

import numpy as np

from hbindex.rotations.grids import (
    AXIS_STRIDES,
    COARSE_BINS_PER_AXIS,
    FINE_BINS_PER_AXIS,
    MARGIN_BINS,
    PADDED_BINS_PER_AXIS,
)
from hbindex.support.arrays import Floats, Ints
from hbindex.support.jit import compile_kernel

FINE_GRID = 0  # indices in arrays that stack both grids
COARSE_GRID = 1

_DISPLACEMENTS = np.indices((7, 7, 7)).reshape(3, -1).T - 3
_SHELL_ORDER = np.lexsort(((_DISPLACEMENTS**2).sum(axis=1), np.abs(_DISPLACEMENTS).max(axis=1)))
# The index offsets of a bin itself and of its shells 1, 2 and 3, in that order, and where each shell ends.
NEIGHBOUR_OFFSETS = _DISPLACEMENTS[_SHELL_ORDER] @ np.array(AXIS_STRIDES)
SHELL_1_END = 3**3
SHELL_2_END = 5**3
SHELL_3_END = 7**3
_SHELL_1_BINS = SHELL_1_END - 1  # 26
_SHELL_2_BINS = SHELL_2_END - SHELL_1_END  # 98

# The thresholds of the paper's method (arXiv 2111.14459), as its authors apply them.
_INNER_SIGNIFICANCE = 0.003  # level of the one-sided binomial test of shell 1 against shell 2
_OUTER_SIGNIFICANCE = 0.01  # and of shell 2 against shell 3
_SHELL_1_FRACTION = _SHELL_1_BINS / (_SHELL_1_BINS + _SHELL_2_BINS)  # of the count in shells 1 and 2, without a peak
_MIN_SHELL_1_COUNT = math.ceil(math.log(_INNER_SIGNIFICANCE, _SHELL_1_FRACTION))  # fewer cannot pass the inner test
_MIN_MODE_DEPTH = 2  # the grid's two outermost layers hold no mode
_MERGE_SQUARED_RADIANS = 0.06  # fine modes this close to one coarse mode are merged
_SEPARATE_SQUARED_RADIANS = 0.81  # a coarse mode this far from every fine mode is a separate cluster

_NEGLIGIBLE_PROBABILITY = 1e-14


@compile_kernel(inline="always")
def _compute_squared_distance(p: Floats, q: Floats) -> float:
    """Return the squared angle, in radians², between the rotations of the unit quaternions ``p`` and ``q``."""
    half_angle_cosine = abs(p[0] * q[0] + p[1] * q[1] + p[2] * q[2] + p[3] * q[3])
    return (2 * math.acos(min(half_angle_cosine, 1.0))) ** 2


@compile_kernel()
def is_significant_excess(inner_count: int, outer_count: int, inner_fraction: float, significance: float) -> bool:
    """Return whether a one-sided binomial test finds ``inner_count`` too high for the probability ``inner_fraction``.

    That is, whether P[Binomial(inner_count + outer_count, inner_fraction) ≥ inner_count] < ``significance``, which
    must be well under 0.5.
    """
    total_count = inner_count + outer_count
    if inner_count <= total_count * inner_fraction:
        return False
    log_coefficient = math.lgamma(total_count + 1) - math.lgamma(inner_count + 1) - math.lgamma(outer_count + 1)
    probability = math.exp(
        log_coefficient + inner_count * math.log(inner_fraction) + outer_count * math.log(1 - inner_fraction)
    )
    p_value = probability
    for count in range(inner_count, total_count):
        if p_value >= significance or probability < _NEGLIGIBLE_PROBABILITY:
            break
        probability *= (total_count - count) / (count + 1) * inner_fraction / (1 - inner_fraction)
        p_value += probability
    return p_value < significance


@compile_kernel()
def find_grid_modes(counts: Ints, occupied_bins: Ints, weights: Floats, depths: Ints, output_modes: Ints) -> int:
    """Write the modes of one grid to the start of ``output_modes``, and return their number.

    One of ``occupied_bins``, those with a non-zero count, is a mode if no bin in its shells 1 and 2 is denser, and each
    of those shells holds significantly more rotations than the next would predict. ``depths`` is as in
    ``RotationGrid``.
    """
    mode_count = 0
    for candidate in occupied_bins:
        density = counts[candidate] * weights[candidate]
        shell_1_count = 0
        shell_2_count = 0
        is_peak = True
        for k in range(1, SHELL_2_END):
            neighbour = np.uint32(candidate + NEIGHBOUR_OFFSETS[k])
            count = counts[neighbour]
            if count * weights[neighbour] > density or (k == SHELL_1_END and shell_1_count < _MIN_SHELL_1_COUNT):
                is_peak = False
                break
            if k < SHELL_1_END:
                shell_1_count += count
            else:
                shell_2_count += count
        if not is_peak or depths[candidate] < _MIN_MODE_DEPTH:
            continue
        if not is_significant_excess(shell_1_count, shell_2_count, _SHELL_1_FRACTION, _INNER_SIGNIFICANCE):
            continue
        shell_3_count = 0
        shell_3_bins = 0  # excluding those in the margin
        for k in range(SHELL_2_END, SHELL_3_END):
            shell_3_count += counts[candidate + NEIGHBOUR_OFFSETS[k]]
            shell_3_bins += depths[candidate + NEIGHBOUR_OFFSETS[k]] >= 0
        shell_2_fraction = _SHELL_2_BINS / (_SHELL_2_BINS + shell_3_bins)
        if is_significant_excess(shell_2_count, shell_3_count, shell_2_fraction, _OUTER_SIGNIFICANCE):
            output_modes[mode_count] = candidate
            mode_count += 1
    return mode_count


@compile_kernel()
def is_denser(first_bin: int, second_bin: int, counts: Ints, weights: Floats) -> bool:
    """Return whether ``first_bin`` has a higher density than ``second_bin``. A tie goes to the lower index."""
    first_density = counts[first_bin] * weights[first_bin]
    second_density = counts[second_bin] * weights[second_bin]
    return bool(first_density > second_density or (first_density == second_density and first_bin < second_bin))


@compile_kernel()
def merge_grid_modes(
    modes: Ints, fine_mode_count: int, coarse_modes: Ints, counts: Ints, weights: Floats, centres: Floats
) -> int:
    """Merge the modes of the two grids into fine bins at the start of ``modes``, and return their number.

    On entry, the first ``fine_mode_count`` of ``modes`` are the fine grid's. Of those near one of ``coarse_modes``,
    only the densest is kept, and a coarse mode that is far from all of them is added. ``counts`` and ``weights`` are
    the fine grid's, and ``centres`` has the quaternions of both grids, shape (2, bins, 4).
    """
    # Decide for all fine modes before dropping any, so that the result does not depend on their order.
    is_kept = np.ones(fine_mode_count, np.bool_)
    for coarse_mode in coarse_modes:
        densest = -1
        for k in range(fine_mode_count):
            squared_distance = _compute_squared_distance(
                centres[FINE_GRID, modes[k]], centres[COARSE_GRID, coarse_mode]
            )
            if squared_distance < _MERGE_SQUARED_RADIANS:
                if densest < 0:
                    densest = k
                elif is_denser(modes[densest], modes[k], counts, weights):
                    is_kept[k] = False
                else:
                    is_kept[densest] = False
                    densest = k
    kept_count = 0
    for k in range(fine_mode_count):
        if is_kept[k]:
            modes[kept_count] = modes[k]
            kept_count += 1

    mode_count = kept_count
    for coarse_mode in coarse_modes:
        is_separate = True
        for k in range(kept_count):
            squared_distance = _compute_squared_distance(
                centres[FINE_GRID, modes[k]], centres[COARSE_GRID, coarse_mode]
            )
            is_separate &= squared_distance >= _SEPARATE_SQUARED_RADIANS
        if not is_separate:
            continue
        new_mode = _find_densest_fine_bin(coarse_mode, counts, weights)
        is_new = True
        for k in range(mode_count):
            is_new &= modes[k] != new_mode
        if is_new:
            modes[mode_count] = new_mode
            mode_count += 1
    return mode_count


@compile_kernel(inline="always")
def _find_densest_fine_bin(coarse_bin: int, counts: Ints, weights: Floats) -> int:
    """Return the densest among the fine bin that holds the centre of ``coarse_bin`` and its 26 neighbours."""
    central_bin = 0
    for stride in AXIS_STRIDES:
        coarse_coordinate = coarse_bin // stride % PADDED_BINS_PER_AXIS - MARGIN_BINS
        fine_coordinate = int((coarse_coordinate + 0.5) * FINE_BINS_PER_AXIS / COARSE_BINS_PER_AXIS)
        central_bin += stride * (fine_coordinate + MARGIN_BINS)
    densest_bin = central_bin
    for k in range(1, SHELL_1_END):
        neighbour = central_bin + NEIGHBOUR_OFFSETS[k]
        if is_denser(neighbour, densest_bin, counts, weights):
            densest_bin = neighbour
    return densest_bin
