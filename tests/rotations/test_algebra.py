import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from hbindex.rotations.algebra import (
    BALL_RADII,
    average_quaternions,
    compute_rotation_distances,
    compute_xy_axes,
    convert_matrices_to_vectors,
    invert_quaternions,
    multiply_quaternions,
    split_quaternions,
    to_rotation_vectors,
)

FIRST = Rotation.random(500, rng=1)
SECOND = Rotation.random(500, rng=2)


def test_matrix_conversion_matches_scipy():
    assert np.allclose(convert_matrices_to_vectors(FIRST.as_matrix()), FIRST.as_rotvec())


def test_distances_match_scipy():
    actual = compute_rotation_distances(FIRST.as_rotvec(), SECOND.as_rotvec())
    assert np.allclose(actual, (FIRST.inv() * SECOND).magnitude())


def test_xy_axes_match_scipy():
    actual = np.transpose(compute_xy_axes(split_quaternions(FIRST.as_quat())))
    assert np.allclose(actual, FIRST.as_matrix()[:, :, :2])


def test_group_mean_matches_scipy():
    group_means = average_quaternions(FIRST.as_quat().T, group_indices=np.arange(500) % 100, group_count=100)
    assert np.allclose(to_rotation_vectors(group_means[7]), FIRST[7::100].mean().as_rotvec())


def test_inverse_and_product_match_scipy():
    first_inverse = invert_quaternions(split_quaternions(FIRST.as_quat()))
    actual = np.stack(multiply_quaternions(first_inverse, split_quaternions(SECOND.as_quat())), axis=1)
    assert np.allclose(to_rotation_vectors(actual), (FIRST.inv() * SECOND).as_rotvec())


def test_ball_radii_enclose_their_percentage_of_rotations():
    for percent, radius in BALL_RADII.items():
        assert 100 * (radius - np.sin(radius)) / np.pi == pytest.approx(percent, rel=2e-3)
