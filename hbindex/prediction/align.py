"""The paper's first method: predict the mean rotation of the training length sequence that aligns best.

A bond's length sequence has one symbol for each residue around the bond, which gives the length and twist of the bond
that the residue donates.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hbindex.patterns import length_sequences
from hbindex.patterns.topology import Topology
from hbindex.prediction.substitution import DEFAULT_GAP_SCORES, SCORE_SCALE, MatrixName, build_score_matrix
from hbindex.prediction.trie import build_trie, search_trie
from hbindex.rotations.algebra import mirror_rotations
from hbindex.store import lookups
from hbindex.store.snapshot import Snapshot
from hbindex.support import arrow
from hbindex.support.arrays import Floats, Ints, find_distinct_rows
from hbindex.support.errors import SnapshotError
from hbindex.support.parallel import map_in_threads, split_into_slices

_QUERIES_PER_TASK = 64


class AlignPredictor:
    """Predicts rotations by global alignment against ``sequences``, a snapshot's length sequences."""

    def __init__(
        self, snapshot: Snapshot, matrix: MatrixName = "simple", gap: float | None = None, clustered_only: bool = False
    ) -> None:
        """Index the length sequences of ``snapshot``; with ``clustered_only``, those with 30 occurrences or more.

        ``matrix`` names the substitution matrix. ``gap`` is the gap score, by default that of the matrix.
        """
        table = lookups.fetch_length_sequences(snapshot, clustered_only)
        if not len(table):
            condition = "with 30 occurrences or more" if clustered_only else "at all"
            raise SnapshotError(f"{snapshot.path.name} has no length sequences {condition}")
        sequences = _decode_sequences(table, snapshot)
        order = np.argsort(-table["bonds"].to_numpy(), kind="stable")  # a tie goes to the sequence with more bonds
        self.sequences = sequences[order]
        self._mean_rotations = arrow.read_vectors(table, "mean")[order]
        self._trie = build_trie(self.sequences)
        self._score_matrix = build_score_matrix(matrix)
        self._gap_score = round(SCORE_SCALE * (DEFAULT_GAP_SCORES[matrix] if gap is None else gap))

    def __call__(self, topology: Topology) -> pa.Table:
        """Return a row per bond of ``topology``: the predicted rotation, the two aligned sequences and their score."""
        queries = length_sequences.encode_length_sequences(topology)
        distinct_indices, inverse = find_distinct_rows(*queries.view("<u8").T)
        distinct_matches, distinct_scores = self.find_best_alignments(queries[distinct_indices])
        match_indices = distinct_matches[inverse]
        rotations = mirror_rotations(self._mean_rotations[match_indices], topology.is_mirrored)
        alignment_columns = {
            "length_sequence": arrow.to_string_column(length_sequences.format_length_sequences(queries)),
            "matched_sequence": arrow.to_string_column(
                length_sequences.format_length_sequences(self.sequences[match_indices])
            ),
            "score": distinct_scores[inverse],
        }
        return pa.table(arrow.to_vector_columns("predicted", rotations) | alignment_columns)

    def find_best_alignments(self, queries: Ints) -> tuple[Ints, Floats]:
        """Return, for each row of ``queries``, the index of the best-aligning row of ``sequences``, and its score."""
        match_indices = np.zeros(len(queries), np.int64)
        scaled_scores = np.zeros(len(queries), np.int64)

        def search_chunk(chunk: slice) -> None:
            """Find the best training sequence and its score for the queries at the slice ``chunk``."""
            outputs = match_indices[chunk], scaled_scores[chunk]
            search_trie(self._trie, queries[chunk], self._score_matrix, self._gap_score, SCORE_SCALE, *outputs)

        map_in_threads(search_chunk, split_into_slices(len(queries), _QUERIES_PER_TASK))
        return match_indices, scaled_scores / SCORE_SCALE


def _decode_sequences(table: pa.Table, snapshot: Snapshot) -> Ints:
    """Decode the ``symbols`` column of ``table``, read from ``snapshot``, to zero-padded rows of symbol codes."""
    width = length_sequences.MAX_SEQUENCE_LENGTH
    characters = arrow.concatenate_string_bytes(
        pc.ascii_rpad(table["symbols"], width, chr(length_sequences.STORED_SYMBOL_OFFSET))
    )
    codes = characters - np.uint8(length_sequences.STORED_SYMBOL_OFFSET)
    if len(codes) != len(table) * width or codes.max() >= len(length_sequences.SYMBOLS) or not codes[::width].all():
        raise SnapshotError(f"{snapshot.path} is damaged: its length sequences are malformed")
    return codes.reshape(-1, width)
