"""Statistics of a bond's predicted density: a point estimate, its confidence, and p-values.

``density.py`` defines a ``mixture``, shape (bonds, components, 11). The *1% ball* around a rotation is the
neighbourhood that holds 1% of SO(3). Integrals use one fixed, weighted set of points per component, so every result is
deterministic.
"""

from functools import cache

import numpy as np

from hbindex.rotations.algebra import BALL_RADII, compute_half_angle_cosine, multiply_quaternions, split_quaternions
from hbindex.rotations.density import CENTRE_COLUMNS, DEGREES_OF_FREEDOM, FIRST_WHITENING_COLUMN, compute_densities
from hbindex.support.arrays import Floats, compute_dot_products, normalise_vectors

TOP_COMPONENT_COUNT = 6  # the components of highest weight, which alone determine the point estimate

# |p·q| at the edge of a ball, by its percentage of SO(3).
_EDGE_COSINES = {percent: np.float32(compute_half_angle_cosine(BALL_RADII[percent])) for percent in (0.1, 1.0)}
_MEAN_SHIFT_STEPS = 3
_ESTIMATE_POINTS_PER_COMPONENT = 32
_INITIAL_ESTIMATE_STRIDE = 3  # the choice of a starting centre uses every third point
_P_VALUE_POINTS_PER_COMPONENT = 32
_LINES_PER_COMPONENT = 32  # for the probability in a ball
_NARROW_BALL_WEIGHT = 0.5  # of the 0.1% ball in the point estimate; the 1% ball has the weight 1
# The slope at the edge of the 0.1% ball, with that weight, relative to the slope at the edge of the 1% ball.
_NARROW_BALL_SLOPE = _NARROW_BALL_WEIGHT * (1 - _EDGE_COSINES[1.0]) / (1 - _EDGE_COSINES[0.1])
_UNIFORM_WEIGHT = 1e-4  # the fraction of the probability that is spread evenly over SO(3)
# The increments of Roberts's low-discrepancy sequence, which are powers of the plastic number.
_ROBERTS_INCREMENTS = np.array([[0.7548776662], [0.5698402910]])


def select_top_components(mixture: Floats) -> Floats:
    """Return each bond's ``TOP_COMPONENT_COUNT`` components of highest weight in ``mixture``, renormalised."""
    top_indices = np.argsort(-mixture[:, :, 0], axis=1)[:, :TOP_COMPONENT_COUNT]
    top_components = mixture[np.arange(len(mixture))[:, None], top_indices]
    top_components[:, :, 0] -= np.log(np.exp(top_components[:, :, 0]).sum(axis=1, keepdims=True))
    return np.asarray(top_components)


def sample_quaternions(mixture: Floats, count: int, tail_exponent: int = 1) -> tuple[Floats, Floats]:
    """Return a deterministic, weighted sample of ``count`` rotations from each component of ``mixture``.

    The quaternions have the shape (bonds, 4, components × count), and each bond's probabilities sum to 1. A
    ``tail_exponent`` above 1 puts more points, of lower probability, in the tails.
    """
    standard_points, point_weights = _make_standard_points(count, tail_exponent)
    homogeneous_points = np.pad(standard_points, ((0, 0), (0, 1)), constant_values=1)
    quaternions = _apply_transforms(_compute_transforms(mixture), homogeneous_points)
    quaternions /= np.sqrt(_compute_squared_norms(quaternions))[:, None]
    probabilities = np.exp(mixture[:, :, :1]) * point_weights
    return quaternions, probabilities.reshape(len(mixture), -1)


def compute_log_density(mixture: Floats, quaternions: Floats) -> Floats:
    """Return the log density of ``mixture``, plus a small uniform component, relative to the uniform density.

    ``quaternions`` has the shape (bonds, 4, n), and the result (bonds, n).
    """
    return np.asarray(np.log((1 - _UNIFORM_WEIGHT) * compute_densities(mixture, quaternions) + _UNIFORM_WEIGHT))


def estimate_rotation(mixture: Floats) -> tuple[Floats, Floats]:
    """Return each bond's rotation with the most probability around it, and the probability within its 1% ball.

    The rotations are quaternions, shape (bonds, 4). Each is found by mean shift from the best component centre of
    ``mixture``, with a kernel that has an edge at each of the paper's two main balls, 1% and 0.1%.
    """
    top_components = select_top_components(mixture)
    points, weights = sample_quaternions(top_components, _ESTIMATE_POINTS_PER_COMPONENT)

    centres = np.ascontiguousarray(top_components[:, :, CENTRE_COLUMNS])
    stride = _INITIAL_ESTIMATE_STRIDE
    wide_step, narrow_step = _compute_smooth_steps(np.abs(centres @ np.ascontiguousarray(points[:, :, ::stride])))
    centre_scores = (wide_step + _NARROW_BALL_WEIGHT * narrow_step) @ weights[:, ::stride, None]
    estimates = centres[np.arange(len(centres)), centre_scores.argmax(axis=1)[:, 0]]

    for _ in range(_MEAN_SHIFT_STEPS):
        cosines = (estimates[:, None] @ points)[:, 0]
        wide_step, narrow_step = _compute_smooth_steps(np.abs(cosines))
        # The kernel's derivative, from tanh' = 1 - tanh². The 1e-6 keeps it positive.
        slopes = 1 + _NARROW_BALL_SLOPE + 1e-6 - wide_step * wide_step - _NARROW_BALL_SLOPE * narrow_step * narrow_step
        signed_weights = np.copysign(slopes * weights, cosines)  # q and -q are the same rotation
        estimates = normalise_vectors((points @ signed_weights[..., None])[..., 0])
    return estimates, compute_ball_probability(mixture, estimates, ball_percent=1.0)


def compute_ball_probability(mixture: Floats, centres: Floats, ball_percent: float) -> Floats:
    """Return each bond's probability under ``mixture`` within a ball around its quaternion in ``centres``.

    ``centres`` has the shape (bonds, 4), and the ball holds ``ball_percent`` of SO(3), either 0.1 or 1. Along a line
    through a component's centre, the ball's edge is at the roots of a quadratic, and the probability between them is
    a polynomial. So only the lines' directions are sampled.
    """
    shape = (*mixture.shape[:2], _LINES_PER_COMPONENT)
    directions = _apply_transforms(_compute_transforms(mixture)[..., :3], _make_directions(_LINES_PER_COMPONENT))
    direction_projections = (centres[:, None] @ directions).reshape(shape)
    centre_cosines = mixture[:, :, CENTRE_COLUMNS] @ centres[..., None]
    squared_edge = _EDGE_COSINES[ball_percent] ** 2
    # The point at the radius r along a line is inside the ball if a r² + 2 b r + c > 0.
    a = direction_projections * direction_projections - squared_edge * _compute_squared_norms(directions).reshape(shape)
    b = centre_cosines * direction_projections
    c = centre_cosines * centre_cosines - squared_edge
    discriminant_root = np.sqrt(np.maximum(b * b - a * c, 0))

    def integrate_from_centre(scaled_radius: Floats) -> Floats:
        """Return the signed probability up to the radius ``scaled_radius / a``, for 6 degrees of freedom."""
        s = scaled_radius / np.sqrt(DEGREES_OF_FREEDOM * a * a + scaled_radius * scaled_radius + 1e-30)
        return np.asarray(s * s * s * (35 - s * s * (42 - 15 * s * s)) / 16)

    between_roots = integrate_from_centre(discriminant_root - b) - integrate_from_centre(-discriminant_root - b)
    component_probabilities = np.where(a < 0, between_roots, 1 - between_roots).mean(axis=2)
    return compute_dot_products(component_probabilities, np.exp(mixture[:, :, 0]))


def compute_tail_probability(mixture: Floats, quaternions: Floats) -> Floats:
    """Return each bond's p-value: the probability under ``mixture`` of a density at most that at its quaternion.

    ``quaternions`` has the shape (bonds, 4).
    """
    points, weights = sample_quaternions(mixture, _P_VALUE_POINTS_PER_COMPONENT, tail_exponent=3)
    point_log_densities = compute_log_density(mixture, points)
    observed_log_densities = compute_log_density(mixture, quaternions[..., None])
    # A smooth step for "the point is less likely" keeps the result continuous in the rotation.
    tail_memberships = 0.5 + 0.5 * np.tanh(4 * (observed_log_densities - point_log_densities))
    # Beyond the last point the sum is zero, so a small multiple of the density keeps such rotations ranked.
    tie_breaks = 1e-6 * np.exp(np.minimum(observed_log_densities[:, 0], 0))
    return np.asarray(np.minimum(compute_dot_products(tail_memberships, weights) + tie_breaks, 1))


@cache
def _make_standard_points(count: int, tail_exponent: int) -> tuple[Floats, Floats]:
    """Return ``count`` points of the standard t distribution, shape (count, 3), in opposite pairs, and their weights.

    A ``tail_exponent`` above 1 concentrates them, at lower weights, in the tail, which determines a small p-value.
    """
    pair_count = count // 2
    quantiles = (np.arange(pair_count) + 0.5) / pair_count
    tail_probabilities = quantiles**tail_exponent
    pair_weights = quantiles ** (tail_exponent - 1)
    # Invert the radial distribution numerically, with radius = √(degrees of freedom) × tan(angle).
    angles = np.linspace(0, np.pi / 2, 20_000)[::-1]
    tail_mass = np.cumsum(np.sin(angles) ** 2 * np.cos(angles) ** (DEGREES_OF_FREEDOM - 1))
    radii = np.sqrt(DEGREES_OF_FREEDOM) * np.tan(np.interp(tail_probabilities, tail_mass / tail_mass[-1], angles))
    heights, azimuths = (np.arange(pair_count) * _ROBERTS_INCREMENTS + 0.5) % 1
    half_points = radii[:, None] * _make_unit_vectors(heights, azimuths)
    points = np.vstack([half_points, -half_points])
    weights = np.tile(pair_weights, 2) / (2 * pair_weights.sum())
    return points.astype(np.float32), weights.astype(np.float32)


@cache
def _make_directions(count: int) -> Floats:
    """Return ``count`` unit vectors, shape (count, 3), spread evenly over a hemisphere on a golden spiral."""
    heights = (np.arange(count) + 0.5) / count
    azimuths = np.arange(count) * (np.sqrt(5) - 1) / 2
    return _make_unit_vectors(heights, azimuths).astype(np.float32)


def _make_unit_vectors(heights: Floats, azimuths: Floats) -> Floats:
    """Return unit vectors, shape (n, 3), with the z coordinates ``heights`` and ``azimuths`` in revolutions."""
    radii = np.sqrt(1 - heights * heights)
    angles = 2 * np.pi * azimuths
    return np.stack([radii * np.cos(angles), radii * np.sin(angles), heights], axis=1)


def _compute_transforms(mixture: Floats) -> Floats:
    """Return the linear map of each component of ``mixture``, shape (bonds, 4, components, 4).

    It takes a point (x, y, z, 1) of the standard t distribution to an unnormalised quaternion of that component.
    """
    log_m00, log_m11, log_m22, m10, m20, m21 = np.moveaxis(mixture[:, :, FIRST_WHITENING_COLUMN:], 2, 0)[..., None]
    x, y, z, w = np.eye(4, dtype=np.float32)
    x = x * np.exp(-log_m00)
    y = y * np.exp(-log_m11) - m10 * x
    z = z * np.exp(-log_m22) - m20 * x - m21 * y
    centres = split_quaternions(mixture[:, :, None, CENTRE_COLUMNS])
    return np.stack(multiply_quaternions(centres, (x, y, z, w)), axis=1)


def _apply_transforms(transforms: Floats, points: Floats) -> Floats:
    """Apply ``transforms``, shape (bonds, 4, components, d), to ``points``, shape (n, d).

    The result has the shape (bonds, 4, components × n).
    """
    bond_count = len(transforms)
    # One matrix product per bond is too small for BLAS to start threads.
    matrices = transforms.reshape(bond_count, -1, transforms.shape[3])
    return (matrices @ points.T.copy()).reshape(bond_count, 4, -1)


def _compute_squared_norms(quaternions: Floats) -> Floats:
    """Return the squared lengths, shape (bonds, n), of ``quaternions``, shape (bonds, 4, n)."""
    return np.asarray(np.einsum("bin,bin->bn", quaternions, quaternions))


def _compute_smooth_steps(cosines: Floats) -> list[Floats]:
    """Map ``cosines``, |p·q|, smoothly to 1 inside a ball and -1 outside: for the 1% ball, then for the 0.1% ball."""
    return [np.tanh((cosines - edge) * (1.5 / (1 - edge))) for edge in (_EDGE_COSINES[1.0], _EDGE_COSINES[0.1])]
