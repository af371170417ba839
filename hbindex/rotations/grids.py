"""Steps 1 to 3 of the paper's clustering: the ball of rotation vectors, divided into 81³ and 64³ cubic bins.

The paper calls a bin a box. Rotations are binned in the *grid frame*: after a fixed rotation that moves the dense
regions away from the ball's surface. Opposite points of that surface are the same rotation, so a rotation near it is
also counted at its *antipodal image*, the equivalent vector just outside the opposite side.
"""

from dataclasses import dataclass

import numpy as np

from hbindex.rotations.algebra import (
    invert_quaternions,
    multiply_quaternions,
    split_quaternions,
    to_quaternions,
    to_rotation_vectors,
)
from hbindex.support.arrays import Floats, Ints, compute_dot_products, normalise_vectors

FINE_BINS_PER_AXIS = 81
COARSE_BINS_PER_AXIS = 64
FINE_BIN_WIDTH = 2 * np.pi / FINE_BINS_PER_AXIS  # radians; the paper's δ
# Both grids are stored in cubes of one size with an empty margin, so a bin's neighbours are at fixed index offsets.
MARGIN_BINS = 3
PADDED_BINS_PER_AXIS = FINE_BINS_PER_AXIS + 2 * MARGIN_BINS
GRID_BIN_COUNT = PADDED_BINS_PER_AXIS**3
AXIS_STRIDES = (PADDED_BINS_PER_AXIS**2, PADDED_BINS_PER_AXIS, 1)  # the index offset of one bin along x, y and z

_MIN_ANTIPODAL_ANGLE = np.pi - 2 * FINE_BIN_WIDTH  # a longer rotation vector has an antipodal image
_GRID_FRAME = split_quaternions(to_quaternions(-np.pi + np.array([31.5, 69.5, 30.5]) * FINE_BIN_WIDTH))


@dataclass(frozen=True)
class RotationGrid:
    """The properties of one grid, with a row for each bin, the margin included."""

    centres: Floats  # quaternions in the grid frame, shape (bins, 4)
    weights: Floats  # factors from count to density
    depths: Ints  # bins from the grid's boundary: 0 in the outermost layer, negative in the margin


def build_grid(bins_per_axis: int) -> RotationGrid:
    """Return the centres, weights and depths of all bins of the grid with ``bins_per_axis`` bins along each axis."""
    bins = np.arange(GRID_BIN_COUNT)
    coordinates = _unravel_bins(bins)
    depths = np.minimum(coordinates, bins_per_axis - 1 - coordinates).min(axis=1).astype(np.int8)
    centres = to_quaternions((coordinates - (bins_per_axis - 1) / 2) * (2 * np.pi / bins_per_axis))
    return RotationGrid(centres, compute_bin_weights(bins, bins_per_axis), depths)


def compute_bin_weights(bins: Ints, bins_per_axis: int) -> Floats:
    """Return the factor that converts a count to a density on SO(3), for ``bins`` of the grid of ``bins_per_axis``.

    It is θ² / (2 - 2 cos θ), where θ is the length of the rotation vector at the bin's centre.
    """
    # Integer arithmetic gives exactly equal weights to bins at the same distance from the origin.
    centres_in_half_bins = 2 * _unravel_bins(bins) - (bins_per_axis - 1)
    angles = np.sqrt((centres_in_half_bins**2).sum(axis=1)) * (np.pi / bins_per_axis)
    return np.asarray(1 / np.sinc(angles / (2 * np.pi)) ** 2)


def to_grid_frame(vectors: Floats) -> Floats:
    """Convert rotation ``vectors``, shape (n, 3), to quaternions in the grid frame, shape (n, 4)."""
    components = split_quaternions(to_quaternions(vectors))
    return np.stack(multiply_quaternions(invert_quaternions(_GRID_FRAME), components), axis=-1)


def compute_bin_centres(fine_bins: Ints) -> Floats:
    """Return the rotation vectors at the centres of ``fine_bins``, shape (n, 3), converted back from the grid frame."""
    grid_vectors = (_unravel_bins(fine_bins) - (FINE_BINS_PER_AXIS - 1) / 2) * FINE_BIN_WIDTH
    components = multiply_quaternions(_GRID_FRAME, split_quaternions(to_quaternions(grid_vectors)))
    return to_rotation_vectors(np.stack(components, axis=-1))


def assign_bins(quaternions: Floats) -> Ints:
    """Return the bins of ``quaternions`` in the grid frame, shape (n, 4).

    The four columns are the fine bin, the coarse bin, and the fine and coarse bins of the antipodal image, or else -1.
    """
    vectors = to_rotation_vectors(quaternions)
    bins = np.full((len(vectors), 4), -1, np.int32)
    bins[:, 0] = _compute_bin_indices(vectors, FINE_BINS_PER_AXIS)
    bins[:, 1] = _compute_bin_indices(vectors, COARSE_BINS_PER_AXIS)

    surface_rows = np.flatnonzero(compute_dot_products(vectors, vectors) > _MIN_ANTIPODAL_ANGLE**2)
    images = vectors[surface_rows] - 2 * np.pi * normalise_vectors(vectors[surface_rows])
    # An image is counted only if the innermost corner of its fine bin is inside the ball.
    coordinates = _compute_bin_coordinates(images, FINE_BINS_PER_AXIS)
    lower_faces = coordinates * FINE_BIN_WIDTH - np.pi
    upper_faces = (coordinates + 1) * FINE_BIN_WIDTH - np.pi
    inner_corners = np.minimum(np.abs(lower_faces), np.abs(upper_faces))
    is_counted = compute_dot_products(inner_corners, inner_corners) < np.pi**2
    counted_rows = surface_rows[is_counted]
    bins[counted_rows, 2] = _compute_bin_indices(images[is_counted], FINE_BINS_PER_AXIS)
    bins[counted_rows, 3] = _compute_bin_indices(images[is_counted], COARSE_BINS_PER_AXIS)
    return bins


def _unravel_bins(bins: Ints) -> Ints:
    """Convert the flat indices ``bins`` to integer grid coordinates, shape (n, 3), counted from inside the margin."""
    return np.stack(np.unravel_index(bins, (PADDED_BINS_PER_AXIS,) * 3), axis=1) - MARGIN_BINS


def _compute_bin_coordinates(vectors: Floats, bins_per_axis: int) -> Ints:
    """Return the integer grid coordinates of rotation ``vectors``, shape (n, 3). They may lie outside the grid."""
    return np.asarray(np.floor((vectors + np.pi) * (bins_per_axis / (2 * np.pi))).astype(np.int32))


def _compute_bin_indices(vectors: Floats, bins_per_axis: int) -> Ints:
    """Return the flat index of the bin that holds each of the rotation ``vectors``, or of the nearest bin."""
    padded_coordinates = _compute_bin_coordinates(vectors, bins_per_axis).clip(0, bins_per_axis - 1) + MARGIN_BINS
    return np.asarray(padded_coordinates @ np.array(AXIS_STRIDES, np.int32))
