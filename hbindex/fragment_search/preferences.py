"""Amino-acid frequencies at each position of a fragment's hits, compared with their background frequencies."""

from dataclasses import dataclass

import numpy as np

from hbindex.structure.residues import AMINO_ACIDS
from hbindex.support.arrays import Floats, Ints

_AMINO_ACID_BYTES = list(AMINO_ACIDS.encode())
MIN_HIT_COUNT = 20  # with fewer hits, no preference is reported
# An amino acid is preferred at a position if it reaches all three minimums.
_MIN_ENRICHMENT = 1.5
_MIN_COUNT = 3
_MIN_Z_SCORE = 3  # standard deviations above the expected count
_MAX_PREFERRED_PER_POSITION = 3


@dataclass(frozen=True)
class ResiduePreferences:
    """Amino-acid counts at each position of a fragment. The last axis of every array follows ``AMINO_ACIDS``."""

    counts: Ints  # (positions, 20)
    background: Floats  # (20,): the frequencies over all indexed residues of the snapshot
    hit_count: int  # the hits that ``counts`` covers

    @classmethod
    def from_byte_counts(cls, counts: Ints, background_counts: Ints, hit_count: int) -> ResiduePreferences:
        """Build from ``counts`` (positions, 256) and ``background_counts`` (256,), both indexed by ASCII code."""
        amino_acid_counts = background_counts[_AMINO_ACID_BYTES]
        return cls(counts[:, _AMINO_ACID_BYTES], amino_acid_counts / max(int(amino_acid_counts.sum()), 1), hit_count)

    def has_enough_hits(self) -> bool:
        """Return whether there are enough hits to name a preferred residue."""
        return self.hit_count >= MIN_HIT_COUNT

    def compute_frequencies(self) -> Floats:
        """Return each amino acid's frequency at each position, shape (positions, 20)."""
        return np.asarray(self.counts / np.maximum(self.counts.sum(axis=1, keepdims=True), 1))

    def compute_enrichments(self) -> Floats:
        """Return the ratio of each frequency to its background frequency, shape (positions, 20)."""
        return self.compute_frequencies() / np.maximum(self.background, 1e-12)

    def compute_entropy_terms(self) -> Floats:
        """Return each amino acid's term of its position's relative entropy in bits, shape (positions, 20)."""
        return np.asarray(self.compute_frequencies() * np.log2(np.maximum(self.compute_enrichments(), 1e-12)))

    def find_preferred_residues(self) -> list[list[tuple[str, float, float]]]:
        """Return up to three significantly enriched amino acids for each position, the most informative first.

        Each is a tuple of its letter, its frequency and its enrichment.
        """
        frequencies = self.compute_frequencies()
        enrichments = self.compute_enrichments()
        expected_counts = self.counts.sum(axis=1, keepdims=True) * self.background
        standard_deviations = np.sqrt(expected_counts * (1 - self.background))
        is_preferred = (self.counts >= _MIN_COUNT) & (enrichments >= _MIN_ENRICHMENT)
        is_preferred &= self.counts - expected_counts >= _MIN_Z_SCORE * standard_deviations
        preferences = []
        for position, order in enumerate(np.argsort(-self.compute_entropy_terms(), kind="stable")):
            indices = order[is_preferred[position, order]][:_MAX_PREFERRED_PER_POSITION]
            preferences.append(
                [(AMINO_ACIDS[index], frequencies[position, index], enrichments[position, index]) for index in indices]
            )
        return preferences
