"""Sequence identity: the identical residues of an alignment, over the length of the shorter sequence.

A near-copy of a chain has at least ``NEAR_COPY_IDENTITY`` to it. Alignment is slow, so the candidates are first
filtered by their shared k-mers, which are subsequences of k consecutive residues.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import batched, compress
from typing import Any

import numpy as np

from hbindex.structure.chain import Chain, hash_sequence
from hbindex.structure.residues import NEAR_COPY_IDENTITY, is_placeholder_sequence
from hbindex.support.arrays import Ints, compute_offsets, concatenate_ranges, mark_run_starts

_MIN_TARGET_LENGTH = 30  # residues: a chain must share about this many with a shorter one to be its near-copy
_KMER_LENGTH = 5  # residues
_MIN_SHARED_FRACTION = 0.2  # of the shorter sequence's k-mers; about half are shared at 90% identity
_LETTER_BITS = 5
_LETTER_MASK = (1 << _LETTER_BITS) - 1
_MAX_SCAN_COUNT = 10  # sequences that are looked up by a scan each. Indexing all k-mers costs about as much
_SCAN_KMER_LENGTH = 4  # residues; the look-up table of these k-mers fits in the CPU cache
_SCAN_CHUNK_SIZE = 300  # sequences, whose k-mers fit in it too
_MAX_ALIGNMENT_CELLS = 250_000_000  # of an alignment table: two chains of 16,000 residues


@cache
def _get_aligner() -> Any:
    """Return the global aligner with BLASTP's scores and free end gaps."""
    from Bio.Align import PairwiseAligner

    return PairwiseAligner(scoring="blastp", mode="global", end_gap_score=0)


def count_identical_residues(first: str, second: str) -> int:
    """Count the identical residues in the best alignment of ``first`` and ``second`` (BLOSUM62, free end gaps).

    If the alignment table would be too large, return an upper bound: the length of the longest common subsequence.
    """
    if first in second or second in first:
        return min(len(first), len(second))
    if len(first) * len(second) > _MAX_ALIGNMENT_CELLS:
        from rapidfuzz.distance import LCSseq

        return LCSseq.similarity(first, second)
    return int(_get_aligner().align(first, second)[0].counts().identities)


class KmerIndex:
    """An inverted index from k-mers to ``sequences``, which finds the few that are worth aligning with a query."""

    def __init__(self, sequences: Sequence[str]) -> None:
        self._kmers, self._sequence_indices = _list_distinct_kmers(sequences)
        self._kmer_counts = np.bincount(self._sequence_indices, minlength=len(sequences))

    def find_similar(self, query: str) -> Iterator[int]:
        """Yield the indices of the sequences that share many k-mers with ``query``, the most similar first."""
        query_kmers, _ = _list_distinct_kmers([query])
        starts = np.searchsorted(self._kmers, query_kmers)
        stops = np.searchsorted(self._kmers, query_kmers, "right")
        hits = self._sequence_indices[concatenate_ranges(starts, stops - starts)]
        sequence_indices, shared_counts = np.unique(hits, return_counts=True)
        shared_fractions = shared_counts / np.minimum(self._kmer_counts[sequence_indices], len(query_kmers))
        order = np.argsort(-shared_fractions, kind="stable")
        similar_count = np.count_nonzero(shared_fractions >= _MIN_SHARED_FRACTION)
        yield from sequence_indices[order[:similar_count]].tolist()


def _list_distinct_kmers(sequences: Sequence[str]) -> tuple[Ints, Ints]:
    """Return the distinct k-mers of each of ``sequences``, encoded and sorted, and the sequence index of each."""
    kmers = _encode_kmers("".join(sequences), _KMER_LENGTH)
    sequence_indices = np.repeat(np.arange(len(sequences)), [len(sequence) for sequence in sequences])
    keys = kmers.astype(np.int64) << 32 | sequence_indices[: len(kmers)]
    is_within_sequence = sequence_indices[: len(kmers)] == sequence_indices[_KMER_LENGTH - 1 :]
    keys = np.sort(keys[is_within_sequence])
    keys = keys[mark_run_starts(keys)]
    return keys >> 32, keys & 0xFFFFFFFF


def _encode_kmers(text: str, kmer_length: int) -> Ints:
    """Encode the ``kmer_length`` letters from each position of ``text`` as an integer, at ``_LETTER_BITS`` a letter."""
    letters = np.frombuffer(text.encode(), np.uint8) & _LETTER_MASK
    kmer_count = max(len(letters) - kmer_length + 1, 0)
    kmers = np.zeros(kmer_count, np.int32)
    for offset in range(kmer_length):
        kmers <<= _LETTER_BITS
        kmers |= letters[offset:][:kmer_count]
    return kmers


def _scan_for_candidates(sequences: Sequence[str], query: str) -> list[str]:
    """Return the ``sequences`` in which k-mers of ``query`` occur often enough for a near-copy, without an index."""
    is_query_kmer = np.zeros(1 << _LETTER_BITS * _SCAN_KMER_LENGTH, bool)
    is_query_kmer[_encode_kmers(query, _SCAN_KMER_LENGTH)] = True
    query_kmer_count = len(_list_distinct_kmers([query])[0])
    candidates: list[str] = []
    for chunk in batched(sequences, _SCAN_CHUNK_SIZE, strict=False):
        lengths = np.array([len(sequence) for sequence in chunk])
        hit_offsets = np.flatnonzero(is_query_kmer.take(_encode_kmers("".join(chunk), _SCAN_KMER_LENGTH)))
        hit_counts = np.diff(np.searchsorted(hit_offsets, compute_offsets(lengths)))
        kmer_counts = (lengths - _KMER_LENGTH + 1).clip(1, query_kmer_count)
        candidates += compress(chunk, (hit_counts >= _MIN_SHARED_FRACTION * kmer_counts).tolist())
    return candidates


class TrainingChains:
    """The chains that a predictor was fitted on. ``chain in training_chains`` is true for a copy or a near-copy.

    ``hashes`` come from ``Chain.compute_sequence_hash``. Without ``sequences``, only exact copies are recognised.
    """

    def __init__(self, hashes: Iterable[int], sequences: Iterable[str | None]) -> None:
        self.hashes = set(hashes)
        self.sequences = sorted(set(filter(None, sequences)))
        self._hashes_without_sequence = set() if self.sequences else self.hashes
        self._near_copy_cache: dict[str, bool] = {}  # by sequence, which the models and copies of a chain share

    def __or__(self, other: TrainingChains) -> TrainingChains:
        union = TrainingChains(self.hashes | other.hashes, self.sequences + other.sequences)
        missing_in_either = self._hashes_without_sequence | other._hashes_without_sequence
        union._hashes_without_sequence = missing_in_either - set(map(hash_sequence, union.sequences))
        return union

    def has_sequences(self, hashes: set[int]) -> bool:
        """Return whether the chains with ``hashes`` are all training chains whose sequences are stored."""
        return hashes <= self.hashes - self._hashes_without_sequence

    @cached_property
    def _kmer_index(self) -> KmerIndex:
        return KmerIndex(self.sequences)

    def __contains__(self, chain: Chain) -> bool:
        if chain.compute_sequence_hash() in self.hashes:
            return True
        if chain.sequence not in self._near_copy_cache:
            self._near_copy_cache[chain.sequence] = self._has_near_copy(chain.sequence)
        return self._near_copy_cache[chain.sequence]

    def _has_near_copy(self, query: str) -> bool:
        """Return whether the sequence ``query`` is a near-copy of a training sequence. A placeholder never is."""
        if is_placeholder_sequence(query):
            return False
        for target in self._find_similar_sequences(query):
            compared_length = min(len(query), max(len(target), _MIN_TARGET_LENGTH))
            if (
                not is_placeholder_sequence(target)
                and count_identical_residues(query, target) >= NEAR_COPY_IDENTITY * compared_length
            ):
                return True
        return False

    def _find_similar_sequences(self, query: str) -> list[str]:
        """Return the training sequences that share many k-mers with ``query``: by a scan at first, then by index."""
        if len(self._near_copy_cache) >= _MAX_SCAN_COUNT:
            return [self.sequences[index] for index in self._kmer_index.find_similar(query)]
        candidates = _scan_for_candidates(self.sequences, query)
        return [candidates[index] for index in KmerIndex(candidates).find_similar(query)]

    def describe_rule(self) -> str:
        """Describe which chains count as training chains, as a phrase that follows "left out 3 chains"."""
        description = f"with {NEAR_COPY_IDENTITY:.0%} or more identity to a chain that was trained on"
        missing_count = len(self._hashes_without_sequence)
        if missing_count:
            description += (
                f" ({missing_count:,} training chains are stored without a sequence, so only their exact copies count)"
            )
        return description
