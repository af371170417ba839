"""The statistics of a mixture, compared with Monte Carlo integration over uniform rotations."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from hbindex.rotations.algebra import BALL_RADII
from hbindex.rotations.density import CENTRE_COLUMNS, compute_weighted_log_densities
from hbindex.rotations.mixture import (
    compute_ball_probability,
    compute_log_density,
    compute_tail_probability,
    estimate_rotation,
)


@pytest.fixture(scope="module")
def mixture():
    """One bond's mixture of two broad, skewed components."""
    log_weights = np.log([[0.7], [0.3]])
    centres = Rotation.from_rotvec([[0.3, 1, 0], [2, -1, 1]]).as_quat()
    whitening = [[1.9, 1.5, 1.7, 0.4, -0.3, 0.2], [1.2, 1.6, 1.0, 0, 0.5, -0.6]]
    return np.hstack([log_weights, centres, whitening]).astype(np.float32)[None]


@pytest.fixture(scope="module")
def uniform_quaternions():
    return Rotation.random(600_000, rng=0).as_quat()


@pytest.fixture(scope="module")
def probabilities(mixture, uniform_quaternions):
    """The probability that each of the uniform quaternions represents under the mixture."""
    return np.exp(compute_log_density(mixture, uniform_quaternions.T[None])[0]) / len(uniform_quaternions)


@pytest.mark.slow
def test_density_is_normalised(probabilities):
    assert probabilities.sum() == pytest.approx(1, abs=0.03)


def test_prediction_and_training_use_the_same_density(mixture, uniform_quaternions, probabilities):
    log_densities = compute_weighted_log_densities(np, mixture, uniform_quaternions[:1000].T[None])[0]
    expected = np.exp(log_densities).sum(axis=0)
    actual = probabilities[:1000] * len(uniform_quaternions)
    assert actual == pytest.approx(expected, rel=2e-4, abs=2e-4)


def test_estimate_is_the_main_mode_with_its_ball_probability(mixture, uniform_quaternions, probabilities):
    (estimate,), (confidence,) = estimate_rotation(mixture)
    is_inside = np.abs(uniform_quaternions @ estimate) > np.cos(0.5766 / 2)
    assert confidence == pytest.approx(probabilities[is_inside].sum(), abs=0.03)
    assert abs(estimate @ mixture[0, 0, CENTRE_COLUMNS]) > 0.999


@pytest.mark.parametrize("ball_percent", [1.0, 0.1])
def test_ball_probability_matches_monte_carlo(ball_percent, mixture, uniform_quaternions, probabilities):
    for centre in Rotation.from_rotvec([[0.3, 1, 0], [0.5, 1.3, 0.2], [0, 0.4, 0], [2, -1, 1], [-1, -1, 0]]).as_quat():
        is_inside = np.abs(uniform_quaternions @ centre) > np.cos(BALL_RADII[ball_percent] / 2)
        (actual,) = compute_ball_probability(mixture, centre[None], ball_percent)
        assert actual == pytest.approx(probabilities[is_inside].sum(), abs=0.03)


@pytest.mark.parametrize("expected", [0.3, 0.05, 0.01])
def test_p_value_is_the_probability_of_less_likely_rotations(expected, mixture, uniform_quaternions, probabilities):
    sort_order = np.argsort(probabilities)
    rank = np.searchsorted(np.cumsum(probabilities[sort_order]), expected)
    quaternion = uniform_quaternions[sort_order[rank]]
    (actual,) = compute_tail_probability(mixture, quaternion[None])
    assert actual == pytest.approx(expected, rel=0.3)
