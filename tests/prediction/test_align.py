"""Prediction by alignment of length sequences."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import hbindex
from hbindex.patterns import length_sequences
from hbindex.patterns.topology_file import from_document
from hbindex.prediction.align import AlignPredictor
from hbindex.prediction.substitution import SCORE_SCALE, build_score_matrix, score_substitution
from hbindex.rotations.algebra import compute_rotation_distances
from hbindex.support import arrow
from tests.helpers import reference_implementation
from tests.helpers.samples import EXAMPLES, THIOREDOXIN


@pytest.mark.parametrize(
    ("matrix", "query_symbol", "target_symbol", "expected"),
    [
        ("M1", "U", "U", 1),
        ("M1", "U", "A", -1),
        ("M1", "-4-", "A", -1),
        ("M1", "-4-", "-4+", pytest.approx(-0.1)),
        ("M1", "L-", "-4+", pytest.approx(-0.85)),
        ("M1", "-4-", "+2-", pytest.approx(-0.3)),
        ("M2", "-6-", "+6-", pytest.approx(-0.6)),
        ("M3", "-6-", "+6-", pytest.approx(-0.6)),
        ("M4", "L-", "L+", -0.8),
        ("simple", "L-", "L+", -1),
    ],
)
def test_substitution_scores_match_the_paper(matrix, query_symbol, target_symbol, expected):
    assert score_substitution(matrix, query_symbol, target_symbol) == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    ("matrix", "gap"),
    [("M1", -1), ("M2", -1), ("M3", -1), ("M4", -1), ("simple", -5), ("simple", -1), ("simple", -0.3), ("simple", 0)],
)
def test_trie_search_equals_exhaustive_search(matrix, gap):
    with hbindex.Snapshot() as snapshot:
        predictor = AlignPredictor(snapshot, matrix, gap, clustered_only=True)
    score_matrix = build_score_matrix(matrix)
    real_topology = from_document(hbindex.topology(THIOREDOXIN)).topology
    for topology in (real_topology, real_topology.mask_twists(), reference_implementation.generate_topology(1, 20)):
        queries = length_sequences.encode_length_sequences(topology)[::5].copy()
        for query, actual_index, actual_score in zip(queries, *predictor.find_best_alignments(queries), strict=True):
            expected_scores = reference_implementation.compute_alignment_scores(
                query, predictor.sequences, score_matrix, round(gap * SCORE_SCALE)
            )
            # The sequences are sorted by descending bond count, so argmax breaks ties as the search should.
            assert (actual_index, actual_score) == (expected_scores.argmax(), expected_scores.max() / SCORE_SCALE)


@pytest.mark.slow
def test_predicted_rotation_is_the_mean_of_bonds_with_the_same_length_sequence(example_snapshot):
    rows = hbindex.query(EXAMPLES, index=example_snapshot, method="align")
    assert rows["length_sequence"] == rows["matched_sequence"]
    sequences = np.array(rows["length_sequence"].to_pylist())
    observed = arrow.read_vectors(rows, "observed")
    expected = [Rotation.from_rotvec(observed[sequences == sequence]).mean().as_rotvec() for sequence in sequences]
    assert compute_rotation_distances(arrow.read_vectors(rows, "predicted"), np.array(expected)).max() < 2e-3
