"""Rotations as quaternions (x, y, z, w), rotation vectors (axis × angle in radians) and matrices.

The conversions match SciPy's ``Rotation``, which takes too long to import for a query. The functions on
``QuaternionComponents`` accept both NumPy arrays and PyTorch tensors.
"""

from typing import Any

import numpy as np

from hbindex.support.arrays import Bools, Floats, Ints, compute_dot_products, normalise_vectors

type QuaternionComponents = tuple[Any, Any, Any, Any]  # the arrays x, y, z and w, which are broadcast

# For each percentage in the paper's tables, the radius in radians of a ball that holds that much of SO(3).
BALL_RADII = {
    0.1: 0.2664,
    0.5: 0.4567,
    1.0: 0.5766,
    2.5: 0.7862,
    5.0: 0.9968,
    10.0: 1.2689,
    25.0: 1.7663,
    50.0: 2.3099,
    75.0: 2.7437,
    100.0: 3.1416,
}


def convert_matrices_to_vectors(matrices: Floats) -> Floats:
    """Convert rotation ``matrices``, shape (n, 3, 3), to rotation vectors, shape (n, 3)."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = matrices.transpose(1, 2, 0)
    # This is 4 q qᵀ. Its row with the largest diagonal element gives q with the least rounding error.
    outer_products = np.array(
        [
            [1 + xx - yy - zz, xy + yx, xz + zx, zy - yz],
            [xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx],
            [xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy],
            [zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz],
        ]
    )
    best_rows = np.argmax(outer_products.diagonal(), axis=1)
    quaternions = normalise_vectors(outer_products[best_rows, :, np.arange(len(matrices))])
    return to_rotation_vectors(quaternions)


def to_rotation_vectors(quaternions: Floats) -> Floats:
    """Convert ``quaternions``, shape (..., 4), to rotation vectors of length at most π, shape (..., 3)."""
    axes = quaternions[..., :3]
    w = quaternions[..., 3]
    angles = 2 * np.arctan2(np.sqrt(compute_dot_products(axes, axes)), np.abs(w))
    return np.asarray(normalise_vectors(axes) * np.copysign(angles, w)[..., None])


def to_quaternions(vectors: Floats) -> Floats:
    """Convert rotation ``vectors``, shape (..., 3), to unit quaternions, shape (..., 4)."""
    half_angles = np.sqrt(compute_dot_products(vectors, vectors))[..., None] / 2
    return np.concatenate([normalise_vectors(vectors) * np.sin(half_angles), np.cos(half_angles)], axis=-1)


def split_quaternions(quaternions: Any) -> QuaternionComponents:
    """Return the x, y, z and w components of ``quaternions``, shape (..., 4), as four views."""
    return quaternions[..., 0], quaternions[..., 1], quaternions[..., 2], quaternions[..., 3]


def multiply_quaternions(p: QuaternionComponents, q: QuaternionComponents) -> QuaternionComponents:
    """Return the Hamilton product of ``p`` and ``q``, which corresponds to the matrix product P Q."""
    px, py, pz, pw = p
    qx, qy, qz, qw = q
    return (
        pw * qx + qw * px + py * qz - pz * qy,
        pw * qy + qw * py + pz * qx - px * qz,
        pw * qz + qw * pz + px * qy - py * qx,
        pw * qw - px * qx - py * qy - pz * qz,
    )


def invert_quaternions(q: QuaternionComponents) -> QuaternionComponents:
    """Return the inverse, which is the conjugate, of the unit quaternions ``q``."""
    x, y, z, w = q
    return -x, -y, -z, w


def compute_xy_axes(q: QuaternionComponents) -> tuple[tuple[Any, Any, Any], tuple[Any, Any, Any]]:
    """Return the x and y axes rotated by the unit quaternions ``q``: the first two columns of their matrices."""
    x, y, z, w = q
    return (
        (1 - 2 * (y * y + z * z), 2 * (x * y + z * w), 2 * (x * z - y * w)),
        (2 * (x * y - z * w), 1 - 2 * (x * x + z * z), 2 * (y * z + x * w)),
    )


def compute_rotation_distances(a: Floats, b: Floats) -> Floats:
    """Return the angle in radians of the relative rotation between rotation vectors ``a`` and ``b``, shape (..., 3)."""
    half_angle_cosines = np.abs(compute_dot_products(to_quaternions(a), to_quaternions(b)))
    return np.asarray(2 * np.arccos(np.minimum(half_angle_cosines, 1)))


def compute_half_angle_cosine(angle: float) -> float:
    """Return cos(``angle`` / 2), which is |p·q| for two unit quaternions whose rotations are ``angle`` rad apart."""
    return float(np.cos(angle / 2))


def average_quaternions(quaternions: Floats, group_indices: Ints, group_count: int) -> Floats:
    """Return the mean rotation of each group, as quaternions of shape (``group_count``, 4).

    ``quaternions`` has the shape (4, n), and ``group_indices`` assigns each to a group. As in SciPy, the mean is the
    principal eigenvector of the sum of q qᵀ.
    """
    group_means = np.empty((group_count, 4))
    group_means[group_indices] = quaternions.T  # already the result for a group of one
    larger_groups = np.flatnonzero(np.bincount(group_indices, minlength=group_count) > 1)
    moments = np.zeros((len(larger_groups), 4, 4))
    for i, j in zip(*np.tril_indices(4), strict=True):
        sums = np.bincount(group_indices, weights=quaternions[i] * quaternions[j], minlength=group_count)
        moments[:, i, j] = sums[larger_groups]
    _, eigenvectors = np.linalg.eigh(moments)
    group_means[larger_groups] = eigenvectors[:, :, -1]
    return group_means


def mirror_rotations(vectors: Floats, is_mirrored: Bools) -> Floats:
    """Return bonds' rotation ``vectors``, shape (n, 3), with the rows ``is_mirrored`` as those of the mirror image.

    Reflecting a peptide unit reverses its normal, z, so (x, y, z) becomes (-x, -y, z).
    """
    is_negated = is_mirrored[:, None] & [True, True, False]
    return np.where(is_negated, 0 - vectors, vectors)  # unlike negation, subtraction does not give -0
