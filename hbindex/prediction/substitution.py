"""The paper's substitution matrices for length sequences.

A donor's symbol is its bond's signed length, or ``L`` for a long one, followed by its twist: ``-`` for untwisted, ``+``
for twisted and ``?`` for unknown. Any other residue is ``A`` (acceptor) or ``U`` (unbonded).
"""

import math
from typing import Literal

import numpy as np

from hbindex.patterns.length_sequences import SYMBOLS
from hbindex.support.arrays import Ints

type MatrixName = Literal["simple", "M1", "M2", "M3", "M4"]
DEFAULT_GAP_SCORES: dict[MatrixName, float] = {"simple": -5.0, "M1": -1.0, "M2": -1.0, "M3": -1.0, "M4": -1.0}
SCORE_SCALE = 10**9  # scores are multiplied by this and rounded to integers, so that equal scores tie exactly

# The paper's penalties, for M1 to M4.
_SHORT_AGAINST_LONG_PENALTY = 0.75
_MAX_LENGTH_PENALTY = 0.6  # between two short lengths that differ by _MAX_LENGTH_DIFFERENCE
_MAX_LENGTH_DIFFERENCE = 12
_TWIST_PENALTY = 0.1
_M4_TWIST_PENALTY = 0.8


def score_substitution(matrix: MatrixName, query_symbol: str, target_symbol: str) -> float:
    """Return the score in ``matrix`` for aligning ``query_symbol`` with ``target_symbol``.

    An unknown twist in ``query_symbol`` scores as the better of the two possible twists.
    """
    if query_symbol.endswith("?"):
        return max(score_substitution(matrix, query_symbol[:-1] + twist, target_symbol) for twist in "-+")
    if query_symbol == target_symbol:
        return 1
    are_donors = len(query_symbol) > 1 and len(target_symbol) > 1
    if matrix == "simple" or not are_donors:
        return -1
    length_score = _score_lengths(matrix, query_symbol[:-1], target_symbol[:-1])
    if query_symbol[-1] == target_symbol[-1]:
        return length_score
    return length_score - (_M4_TWIST_PENALTY if matrix == "M4" else _TWIST_PENALTY)


def _score_lengths(matrix: MatrixName, query_length: str, target_length: str) -> float:
    """Return the score, at most 0, in ``matrix`` for two signed lengths such as ``-4`` or ``L``."""
    if query_length == target_length:
        return 0.0
    if "L" in query_length + target_length:
        return -_SHORT_AGAINST_LONG_PENALTY
    difference = abs(int(query_length) - int(target_length))
    transform = {"M2": math.expm1, "M3": math.log1p}.get(matrix, float)
    return -_MAX_LENGTH_PENALTY * transform(difference) / transform(_MAX_LENGTH_DIFFERENCE)


def build_score_matrix(matrix: MatrixName) -> Ints:
    """Build ``matrix`` as integers scaled by ``SCORE_SCALE``, indexed by query symbol and then by target symbol."""
    scaled_scores = [
        [round(SCORE_SCALE * score_substitution(matrix, query_symbol, target_symbol)) for target_symbol in SYMBOLS]
        for query_symbol in SYMBOLS
    ]
    return np.array(scaled_scores, np.int64)
