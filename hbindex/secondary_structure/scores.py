"""Accuracy metrics for predicted secondary structure states."""

from typing import Any

import numpy as np

from hbindex.secondary_structure.alphabet import STATES
from hbindex.support.arrays import Ints, mark_run_starts


def compute_metrics(observed: Ints, predicted: Ints) -> dict[str, Any]:
    """Compare the ``predicted`` state codes with the ``observed`` ones, which are -1 where there is no residue.

    Returns the residue count and, in percent: Q3 (the share of correct states), SOV (the segment overlap), and each
    state's recall and precision. A metric with a denominator of 0 is None.
    """
    is_residue = observed >= 0
    predicted = np.where(is_residue, predicted, -1)
    is_correct = is_residue & (observed == predicted)
    residue_count = int(is_residue.sum())
    metrics = {
        "residues": residue_count,
        "q3": _compute_percentage(int(is_correct.sum()), residue_count),
        "sov": _compute_percentage(*_compute_segment_overlap(observed, predicted)),
    }
    for state_code, state in enumerate(STATES.lower()):
        correct_count = (is_correct & (observed == state_code)).sum()
        metrics[f"recall_{state}"] = _compute_percentage(correct_count, (observed == state_code).sum())
        metrics[f"precision_{state}"] = _compute_percentage(correct_count, (predicted == state_code).sum())
    return metrics


def _compute_percentage(numerator: float, denominator: float) -> float | None:
    """Return the ratio in percent, to two decimals, or None if ``denominator`` is 0."""
    return round(100 * float(numerator / denominator), 2) if denominator else None


def _compute_segment_overlap(observed: Ints, predicted: Ints) -> tuple[float, float]:
    """Compute the numerator and denominator of SOV (Zemla and others, Proteins 34:220) for two arrays of state codes.

    A segment is a maximal run of one state. The sum is over overlapping pairs of an ``observed`` and a ``predicted``
    segment with the same state.
    """
    observed_segments = np.cumsum(mark_run_starts(observed)) - 1  # each residue's segment index
    predicted_segments = np.cumsum(mark_run_starts(predicted)) - 1
    # Each run in which neither state changes is the intersection of one pair of segments.
    starts = np.flatnonzero(mark_run_starts(observed, predicted))
    is_match = (observed[starts] == predicted[starts]) & (observed[starts] >= 0)
    overlap_lengths = np.diff(starts, append=len(observed))[is_match]
    overlap_starts = starts[is_match]

    observed_lengths = np.bincount(observed_segments)[observed_segments[overlap_starts]]
    predicted_lengths = np.bincount(predicted_segments)[predicted_segments[overlap_starts]]
    union_lengths = observed_lengths + predicted_lengths - overlap_lengths
    allowances = np.minimum.reduce(  # δ in the paper
        [union_lengths - overlap_lengths, overlap_lengths, observed_lengths // 2, predicted_lengths // 2]
    )
    is_unmatched = (observed >= 0) & ~np.isin(observed_segments, observed_segments[overlap_starts])
    numerator = ((overlap_lengths + allowances) / union_lengths * observed_lengths).sum()
    return float(numerator), float(observed_lengths.sum() + is_unmatched.sum())
