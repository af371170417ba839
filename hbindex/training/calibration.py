"""Fitting the networks' confidence and p-values to chains that they were not trained on."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
from scipy.optimize import minimize

from hbindex.geometry.peptide_units import CATEGORY_COUNT
from hbindex.models.calibration import Calibration, LogOddsLine
from hbindex.models.onnx_network import OnnxNetwork
from hbindex.patterns.topology import Topology
from hbindex.prediction.learned import LearnedPredictor, compute_log_odds
from hbindex.rotations.algebra import BALL_RADII, compute_rotation_distances
from hbindex.support import arrow
from hbindex.support.arrays import Bools, Floats, Ints
from hbindex.validation.bond_check import OUTLIER_P_VALUE

MIN_SAMPLE_COUNT = 2000  # bonds or peptide units

_P_VALUE_KNOTS = np.array([0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 0.6])
_MIN_SAMPLES_BELOW_KNOT = 20
_ODDS_KNOT = 0.9  # an extra knot for scores that are odds, which rise steeply in their highest quantiles
_EXTRAPOLATION_FACTOR = 1e-30


def fit_rotation_calibration(
    network: OnnxNetwork, topology: Topology, rotations: Floats, chain_indices: Ints, bond_mask: Bools
) -> Calibration:
    """Fit the confidence and p-value calibration of the rotation ``network``.

    ``rotations``, ``chain_indices`` and ``bond_mask`` have one row per bond of ``topology``; rows where ``bond_mask``
    is False are ignored.
    """
    uncalibrated = LearnedPredictor(network, Calibration())
    raw_p_values = uncalibrated.compute_p_values(topology, rotations)[bond_mask]
    calibration = fit_p_value_calibration(raw_p_values, chain_indices[bond_mask])
    predictions = uncalibrated(topology).filter(bond_mask)
    return replace(calibration, confidence=fit_confidence_line(predictions, rotations[bond_mask]))


def fit_confidence_line(predictions: pa.Table, rotations: Floats) -> LogOddsLine:
    """Fit a logistic regression from the log odds of the ``confidence`` in ``predictions`` to being a hit.

    A hit is a prediction whose 1% ball contains the observed rotation vector in ``rotations``.
    """
    is_hit = compute_rotation_distances(arrow.read_vectors(predictions, "predicted"), rotations) < BALL_RADII[1.0]
    signs = np.where(is_hit, -1, 1)
    log_odds = compute_log_odds(predictions["confidence"].to_numpy())

    def compute_log_loss(line: Floats) -> float:
        """Return the mean log loss of the confidences under ``line``, a slope and an intercept."""
        return float(np.logaddexp(0, (line[0] * log_odds + line[1]) * signs).mean())

    slope, intercept = minimize(compute_log_loss, [1.0, 0.0]).x
    return slope, intercept


def fit_odds_scale_factors(odds: Floats, peptide_unit_types: Ints) -> list[float]:
    """Return a factor on ``odds`` for each of the ``peptide_unit_types``, so that none has more outliers than type 0.

    The other types are cis peptide units and those near the end of a linked segment. Their context determines them
    less, so their odds are lower even when they are correct.
    """
    reference_threshold = np.quantile(odds[peptide_unit_types == 0], OUTLIER_P_VALUE)
    factors = [1.0]
    for peptide_unit_type in range(1, CATEGORY_COUNT):
        type_odds = odds[peptide_unit_types == peptide_unit_type]
        if len(type_odds) * OUTLIER_P_VALUE >= 1:
            factors.append(max(1.0, float(reference_threshold / np.quantile(type_odds, OUTLIER_P_VALUE))))
        else:  # too few to estimate the quantile
            factors.append(1.0)
    return factors


def fit_p_value_calibration(raw_scores: Floats, chain_indices: Ints) -> Calibration:
    """Fit a curve that maps a score to its quantile among ``raw_scores``, which are positive, and low for outliers.

    Also record the fraction of outliers in each chain. ``chain_indices`` has the chain of each score.
    """
    knots = _P_VALUE_KNOTS[len(raw_scores) * _P_VALUE_KNOTS >= _MIN_SAMPLES_BELOW_KNOT]
    if raw_scores.max() > 1:
        knots = np.append(knots, _ODDS_KNOT)
    quantiles = np.quantile(raw_scores, knots)
    # Below the lowest knot there is too little data to fit, so there the p-value is proportional to the score.
    curve = (
        [_EXTRAPOLATION_FACTOR * quantiles[0], *quantiles, float(raw_scores.max(initial=1))],
        [_EXTRAPOLATION_FACTOR * knots[0], *knots, 1.0],
    )
    is_outlier = Calibration(p_value_curve=curve).calibrate_p_values(raw_scores) < OUTLIER_P_VALUE
    _, dense_chain_indices = np.unique(chain_indices, return_inverse=True)
    fractions = np.bincount(dense_chain_indices, is_outlier) / np.bincount(dense_chain_indices)
    return Calibration(p_value_curve=curve, outlier_fractions=np.sort(fractions).tolist())
