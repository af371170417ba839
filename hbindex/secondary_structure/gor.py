"""The GOR method (Garnier, Osguthorpe and Robson, J. Mol. Biol. 120:97): information summed over 17 positions."""

import numpy as np
import pyarrow as pa

from hbindex.secondary_structure.alphabet import CODE_COUNT, NO_RESIDUE, STATES, UNKNOWN_RESIDUE, encode_sequence
from hbindex.support.arrays import Floats, Ints

_WINDOW_RADIUS = 8  # residues; also the index of the window's centre
_WINDOW_LENGTH = 2 * _WINDOW_RADIUS + 1
_MAX_GAP_OFFSET = 2  # a missing residue implies that those beyond it are missing too, so only the nearest ones count
_PSEUDOCOUNT = 50  # residues, distributed as the next simpler estimate is


def predict_states(codes: Ints, counts: pa.Table) -> Floats:
    """Compute state probabilities, shape (len(codes), 3), from the padded residue ``codes``.

    ``counts`` is the result of ``sql/sequence/gor.sql``.
    """
    information = _compute_information(counts)
    information_by_pair = information.reshape(_WINDOW_LENGTH, -1, len(STATES)).astype(np.float32)
    first_pair_indices = codes.astype(np.int32) * CODE_COUNT
    terms = (
        values.take(first_pair_indices + np.roll(codes, _WINDOW_RADIUS - window_index), axis=0)
        for window_index, values in enumerate(information_by_pair)
    )
    odds = np.exp(sum(terms))
    probabilities = odds / odds.sum(axis=1, keepdims=True)
    # States come in runs, so each residue's probabilities are averaged with its two neighbours'.
    masked = probabilities * (codes != NO_RESIDUE)[:, None]
    probabilities = 2 * probabilities + np.roll(masked, 1, axis=0) + np.roll(masked, -1, axis=0)
    return np.asarray(probabilities / probabilities.sum(axis=1, keepdims=True))


def _compute_information(counts: pa.Table) -> Floats:
    """Compute log-odds terms from ``counts``, indexed by window position, central code, neighbour's code and state."""
    centre_codes = _encode_column(counts, "centre")
    neighbour_codes = _encode_column(counts, "letter")
    state_codes = [STATES.index(state) for state in counts["state"].to_pylist()]
    window_indices = counts["step"].to_numpy() + _WINDOW_RADIUS
    pair_counts = np.zeros((_WINDOW_LENGTH, CODE_COUNT, CODE_COUNT, len(STATES)))
    pair_counts[window_indices, centre_codes, neighbour_codes, state_codes] = counts["occurrences"].to_numpy()

    # The state's probabilities: overall, and conditional on the central residue, on one neighbour, and on both.
    prior = _smooth_counts(pair_counts[_WINDOW_RADIUS].sum(axis=(0, 1)), np.ones(len(STATES)))
    centre_posterior = _smooth_counts(pair_counts[_WINDOW_RADIUS].sum(axis=1), prior)[:, None]
    neighbour_posterior = _smooth_counts(pair_counts.sum(axis=1, keepdims=True), prior)
    pair_posterior = _smooth_counts(pair_counts, centre_posterior * neighbour_posterior / prior)

    # The information that a neighbour adds to that of the central residue, as in GOR III.
    information = np.log(pair_posterior / centre_posterior)
    information[:, :, UNKNOWN_RESIDUE] = 0
    window_offsets = np.arange(-_WINDOW_RADIUS, _WINDOW_RADIUS + 1)
    information[np.abs(window_offsets) > _MAX_GAP_OFFSET, :, NO_RESIDUE] = 0
    information[_WINDOW_RADIUS] = np.log(centre_posterior)
    return np.asarray(information)


def _encode_column(table: pa.Table, name: str) -> Ints:
    """Encode the one-letter names in column ``name`` of ``table``; a null becomes ``NO_RESIDUE``."""
    return encode_sequence("".join(letter or "-" for letter in table[name].to_pylist()))


def _smooth_counts(counts: Floats, prior: Floats) -> Floats:
    """Normalise ``counts`` along the last axis, after adding ``_PSEUDOCOUNT`` in proportion to ``prior``."""
    smoothed = counts + _PSEUDOCOUNT * prior / prior.sum(axis=-1, keepdims=True)
    return np.asarray(smoothed / smoothed.sum(axis=-1, keepdims=True))
