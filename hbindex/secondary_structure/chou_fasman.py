"""Chou and Fasman's rules (Biochemistry 13:222), on propensities refitted from a snapshot.

A propensity is an amino acid's frequency in a state over its overall frequency, so 1 is average.
"""

import numpy as np
import pyarrow as pa

from hbindex.secondary_structure.alphabet import CODE_COUNT, NO_RESIDUE, STATES, encode_sequence
from hbindex.support.arrays import Array, Bools, Floats, Ints, mark_run_starts

_HELIX, _STRAND, _COIL = range(len(STATES))
# The thresholds are Chou and Fasman's.
_MIN_TURN_PRODUCT = 7.5e-5  # of a tetrapeptide's four positional turn frequencies
_TURN_LENGTH = 4
_EXTENSION_WINDOW = 4  # residues


def predict_states(codes: Ints, propensities: pa.Table) -> tuple[Floats, Bools]:
    """Predict the state at each of the padded residue ``codes``, from the table ``propensities``.

    Returns one-hot states, shape (len(codes), 3), and whether each residue is in a predicted β-turn.
    """
    row_codes = encode_sequence("".join(propensities["residue"].to_pylist()))

    def look_up_column(name: str) -> Floats:
        """Return column ``name``'s value at each of ``codes``: the mean for an unlisted residue, and 0 for none."""
        row_values = np.nan_to_num(propensities[name].to_numpy())
        value_by_code = np.full(CODE_COUNT, np.average(row_values, weights=propensities["occurrences"].to_numpy()))
        value_by_code[row_codes] = row_values
        value_by_code[NO_RESIDUE] = 0
        return value_by_code[codes]

    is_residue = codes != NO_RESIDUE
    helix_propensities = look_up_column("helix")
    strand_propensities = look_up_column("strand")
    is_helix = _find_regions(helix_propensities, is_residue, min_formers=4, nucleus_length=6)
    is_strand = _find_regions(strand_propensities, is_residue, min_formers=3, nucleus_length=5)
    # Where both are predicted, the higher mean propensity over the overlap wins.
    overlap_indices = np.cumsum(mark_run_starts(is_helix & is_strand)) - 1
    prefers_helix = np.bincount(overlap_indices, helix_propensities - strand_propensities)[overlap_indices] >= 0
    states = np.where(is_helix & (~is_strand | prefers_helix), _HELIX, np.where(is_strand, _STRAND, _COIL))

    # A tetrapeptide's mean turn propensity must also exceed 1, and its mean helix and strand propensities.
    turn_frequencies = [np.roll(look_up_column(f"turn_{offset + 1}"), -offset) for offset in range(_TURN_LENGTH)]
    is_turn_start = np.prod(turn_frequencies, axis=0) > _MIN_TURN_PRODUCT
    competing_sums = np.maximum(
        _sum_windows(helix_propensities, _TURN_LENGTH), _sum_windows(strand_propensities, _TURN_LENGTH)
    )
    is_turn_start &= _sum_windows(look_up_column("turn"), _TURN_LENGTH) > np.maximum(_TURN_LENGTH, competing_sums)
    is_turn = _expand_windows(is_turn_start, _TURN_LENGTH)
    states[is_turn] = _COIL
    return np.eye(len(STATES), dtype=np.float32)[states], is_turn


def _sum_windows(values: Array, length: int) -> Floats:
    """Sum ``values`` over the window of ``length`` elements that starts at each index."""
    return np.convolve(values, np.ones(length))[length - 1 :].round(9)


def _expand_windows(is_start: Bools, length: int) -> Bools:
    """Return whether each index lies in a window of ``length`` elements that starts where ``is_start`` is True."""
    return np.convolve(is_start, np.ones(length))[: len(is_start)] > 0


def _find_regions(propensities: Floats, is_residue: Bools, min_formers: int, nucleus_length: int) -> Bools:
    """Return whether each residue is in a region of the state for which it has ``propensities``.

    A nucleus is ``nucleus_length`` consecutive residues of which ``min_formers`` or more have a propensity above 1.
    It extends in both directions until four residues have a mean propensity below 1, or ``is_residue`` is False.
    """
    has_enough_formers = _sum_windows(propensities > 1, nucleus_length) >= min_formers
    is_complete = _sum_windows(is_residue, nucleus_length) == nucleus_length
    is_nucleus = _expand_windows(has_enough_formers & is_complete, nucleus_length)
    forwards = _extend_nuclei(is_nucleus, propensities, is_residue)
    backwards = _extend_nuclei(is_nucleus[::-1], propensities[::-1], is_residue[::-1])[::-1]
    return np.asarray(forwards | backwards)


def _extend_nuclei(is_nucleus: Bools, propensities: Floats, is_residue: Bools) -> Bools:
    """Extend each run of ``is_nucleus`` towards higher indices, while the last four ``propensities`` average 1 or more.

    A run also ends where ``is_residue`` is False.
    """
    trailing_sums = np.roll(_sum_windows(propensities, _EXTENSION_WINDOW), _EXTENSION_WINDOW - 1)
    is_breaker = (trailing_sums < _EXTENSION_WINDOW) | ~is_residue
    indices = np.arange(len(propensities))
    last_nucleus_indices = np.maximum.accumulate(np.where(is_nucleus, indices, -1))
    last_breaker_indices = np.maximum.accumulate(np.where(is_breaker, indices, -1))
    return np.asarray(last_nucleus_indices >= np.maximum(last_breaker_indices, 0))
