"""The ranking of hits by how typical their bond rotations are, for a query that has no coordinates for an RMSD."""

import numpy as np

from hbindex.support.arrays import Floats

_MAX_SAMPLE_SIZE = 300  # hits, among which the commonest conformation is sought
_KERNEL_WIDTH_RADIANS = 0.3  # the mean angle at which two hits' rotations begin to count as different


def compute_atypicality(quaternions: Floats) -> Floats:
    """Compute the mean angle in radians between each hit's rotations and those of the hit at the highest density.

    ``quaternions`` has shape (hits, bonds, 4). A missing bond is all zeros, which is at the maximum angle from any
    rotation.
    """
    if not len(quaternions):
        return np.zeros(0)
    sample = quaternions[:: len(quaternions) // _MAX_SAMPLE_SIZE + 1]
    densities = [np.exp(-((_compute_mean_angles(sample, hit) / _KERNEL_WIDTH_RADIANS) ** 2)).sum() for hit in sample]
    return _compute_mean_angles(quaternions, sample[np.argmax(densities)])


def _compute_mean_angles(quaternions: Floats, reference: Floats) -> Floats:
    """Compute each hit's mean angle in radians from ``quaternions`` (hits, bonds, 4) to ``reference`` (bonds, 4)."""
    cosines = np.abs(np.einsum("hbi,bi->hb", quaternions, reference)).clip(max=1)
    return np.asarray(2 * np.arccos(cosines).mean(axis=1))
