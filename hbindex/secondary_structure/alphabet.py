"""Integer codes for residues and states, with sequences concatenated so that a method handles all in one array.

A state is one of the three secondary structure classes: helix (H), strand (E) or coil (C).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hbindex.structure.residues import GAP_CODE, LETTER_CODES, UNKNOWN_CODE
from hbindex.support.arrays import Ints, compute_offsets, concatenate_ranges

STATES = "HEC"
DSSP_TO_STATE = bytes.maketrans(b"GIBTS-", b"HHECCC")  # reduces the eight DSSP classes to ``STATES``
UNKNOWN_RESIDUE = UNKNOWN_CODE  # X
NO_RESIDUE = GAP_CODE  # a position in a gap, or past the end of a chain
CODE_COUNT = 22  # the 20 amino acids, then those two codes
PADDING_LENGTH = 24  # ``NO_RESIDUE`` codes around each sequence: more than any window extends to either side

_STATE_CODES = np.full(256, -1, np.int8)  # by ASCII value
_STATE_CODES[list(STATES.encode())] = np.arange(len(STATES))


def encode_sequence(sequence: str) -> Ints:
    """Return the residue code of each one-letter name in ``sequence``; ``-`` becomes ``NO_RESIDUE``."""
    return np.asarray(LETTER_CODES[np.frombuffer(sequence.encode(), np.uint8)])


def encode_states(states: Sequence[str]) -> Ints:
    """Encode the strings ``states`` as 0, 1 and 2 for H, E and C, and -1 elsewhere.

    The result is concatenated and padded like ``ConcatenatedSequences.codes``.
    """
    return np.asarray(_STATE_CODES[np.frombuffer(_join_with_padding(states).encode(), np.uint8)])


def _join_with_padding(texts: Sequence[str]) -> str:
    """Join ``texts``, with ``PADDING_LENGTH`` gap characters before, between and after them."""
    return ("-" * PADDING_LENGTH).join(["", *texts, ""])


@dataclass(frozen=True)
class ConcatenatedSequences:
    """Several encoded sequences in one array, with padding before, between and after them."""

    codes: Ints
    starts: Ints  # each sequence's first index in ``codes``
    letter_indices: Ints  # the indices in ``codes`` that are not padding

    @classmethod
    def from_sequences(cls, sequences: Sequence[str]) -> ConcatenatedSequences:
        """Encode and concatenate ``sequences`` of one-letter names."""
        lengths = np.array([len(sequence) for sequence in sequences], np.int64)
        starts = compute_offsets(lengths + PADDING_LENGTH)[:-1] + PADDING_LENGTH
        return cls(encode_sequence(_join_with_padding(sequences)), starts, concatenate_ranges(starts, lengths))
