"""Optimal rigid superposition of many sets of points on one reference, by Kabsch's method."""

import numpy as np

from hbindex.support.arrays import Floats


def compute_rmsd(point_sets: Floats, reference: Floats) -> Floats:
    """Compute the RMSD of each of ``point_sets`` from ``reference`` after optimal rotation and translation.

    The shapes are (sets, points, 3) and (points, 3). The RMSD needs only the covariance's singular values and not
    the rotation, so this avoids the slower SVD of ``superpose_points``.
    """
    centred_sets, centred_reference, covariances = _compute_covariances(point_sets, reference)
    singular_values = np.sqrt(np.linalg.eigvalsh(covariances.transpose(0, 2, 1) @ covariances).clip(min=0))
    singular_values[:, 0] *= np.sign(np.linalg.det(covariances))  # exclude reflections
    squared_norms = np.einsum("spi,spi->s", centred_sets, centred_sets) + (centred_reference**2).sum()
    squared_errors = squared_norms - 2 * singular_values.sum(axis=1)
    return np.asarray(np.sqrt(squared_errors.clip(min=0) / len(reference)))


def superpose_points(point_sets: Floats, reference: Floats) -> Floats:
    """Return ``point_sets`` (sets, points, 3), each rotated and translated to best fit ``reference`` (points, 3)."""
    centred_sets, _, covariances = _compute_covariances(point_sets, reference)
    left, _, right = np.linalg.svd(covariances)
    left[:, :, -1] *= np.sign(np.linalg.det(left @ right))[:, None]  # exclude reflections
    return np.asarray(centred_sets @ left @ right + reference.mean(axis=0))


def _compute_covariances(point_sets: Floats, reference: Floats) -> tuple[Floats, Floats, Floats]:
    """Return ``point_sets`` and ``reference`` centred on the origin, and their cross-covariances (sets, 3, 3)."""
    centred_sets = _subtract_centroid(point_sets)
    centred_reference = _subtract_centroid(reference)
    return centred_sets, centred_reference, centred_sets.transpose(0, 2, 1) @ centred_reference


def _subtract_centroid(points: Floats) -> Floats:
    """Translate each set of ``points``, of shape (..., n, 3), so that its mean is at the origin."""
    weights = np.full(points.shape[-2], 1 / points.shape[-2])
    return np.asarray(points - (weights @ points)[..., None, :])
