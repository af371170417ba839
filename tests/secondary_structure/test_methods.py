"""The five secondary structure methods."""

import numpy as np
import pyarrow as pa
import pytest

from hbindex import sequence
from hbindex.models.registry import load_table
from hbindex.secondary_structure import chou_fasman, neighbours, network
from hbindex.secondary_structure.alphabet import ConcatenatedSequences, encode_sequence, encode_states
from tests.helpers.samples import EXAMPLES

UBIQUITIN = "MQIFVKTLTGKTITLEVEPSDTIENVKAKIQDKEGIPPDQQRLIFAGKQLEDGRTLSDYNIQKESTLHLVLRLRGG"
MIN_Q3_BY_METHOD = {"chou-fasman": 45, "gor": 55, "neighbours": 55, "network": 62, "deep": 66}


@pytest.mark.slow
def test_every_method_reaches_its_minimum_q3_on_the_examples():
    rows = sequence.evaluate(EXAMPLES).to_pylist()
    assert {row["method"] for row in rows} == set(MIN_Q3_BY_METHOD)
    assert all(row["q3"] > MIN_Q3_BY_METHOD[row["method"]] for row in rows), rows


@pytest.mark.slow
@pytest.mark.parametrize("method", list(MIN_Q3_BY_METHOD))
def test_prediction_is_independent_of_batch(method):
    expected = sequence.predict({"u": UBIQUITIN}, method=method)
    actual = sequence.predict({"long": "ALEK" * 1010, "u": UBIQUITIN, "short": "M"}, method=method).slice(4040, 76)
    assert expected.column_names[:7] == ["id", "position", "residue", "state", "p_h", "p_e", "p_c"]
    assert actual.select(range(4)) == expected.select(range(4))
    assert np.allclose(expected["p_h"], actual["p_h"], atol=2e-4)
    assert np.allclose(sum(expected[name].to_numpy() for name in ("p_h", "p_e", "p_c")), 1, atol=1e-3)


def test_default_method_is_deep_and_independent_of_chunk_size(monkeypatch):
    sequences = {"long": UBIQUITIN * 8}
    expected = sequence.predict(sequences)
    monkeypatch.setattr(network, "_CHUNK_SIZE", 50)
    assert sequence.predict(sequences, method="deep") == expected
    assert sequence.predict(sequences, method="network") != expected


@pytest.mark.parametrize(
    ("letters", "expected"),
    [
        ("SSSSAAASSSS", "CCCCCCCCCCC"),  # three formers in six residues do not nucleate
        ("SSSSSAAAASSSSS", "CCCHHHHHHHHCCC"),
        ("SSSSSSAAAASASASASSSS", "CCCCHHHHHHHHHHHHHCCC"),  # a helix extends while four residues average 1 or more
        ("VVVVVV", "EEEEEE"),  # both states nucleate, and the strand propensity is higher
        ("SSGGGGSS", "CCTTTTCC"),  # 0.1⁴ is above the turn threshold, and 0.1³ × 0.01 is not
    ],
)
def test_chou_fasman_nucleation_extension_and_turn_rules(letters, expected):
    propensities = {
        "residue": ["A", "V", "S", "G"],
        "occurrences": [1, 1, 1, 1],
        "helix": [1.5, 1.1, 0.8, 0.1],
        "strand": [0.5, 1.8, 0.1, 0.1],
        "turn": [0.5, 0.5, 0.9, 1.6],
    }
    propensities |= {f"turn_{position}": [0.01, 0.01, 0.01, 0.1] for position in (1, 2, 3, 4)}
    sequences = ConcatenatedSequences.from_sequences([letters])
    probabilities, is_turn = chou_fasman.predict_states(sequences.codes, pa.table(propensities))
    actual = ["T" if is_turn[index] else "HEC"[probabilities[index].argmax()] for index in sequences.letter_indices]
    assert "".join(actual) == expected


@pytest.mark.slow
def test_neighbours_method_matches_a_naive_search_for_the_50_nearest_windows():
    training_chains = load_table("windows", None).slice(0, 2000)
    environments = load_table("environments", None)
    training_codes = ConcatenatedSequences.from_sequences(training_chains["sequence"].to_pylist()).codes
    training_states = encode_states(training_chains["states"].to_pylist())
    training_centres = np.flatnonzero(training_states >= 0)
    query = ConcatenatedSequences.from_sequences([UBIQUITIN])
    embeddings = neighbours.compute_embeddings(environments)
    squared_distances = ((embeddings[:, None] - embeddings) ** 2).sum(axis=2)
    window_offsets = np.arange(-7, 8)

    votes = np.zeros((len(query.codes), 3))
    for index in query.letter_indices:
        candidates = training_centres
        for offset, groups in neighbours._GROUPS_BY_OFFSET.items():
            for group_codes in map(encode_sequence, groups):
                is_in_group = np.isin(training_codes[candidates + offset], group_codes)
                candidates = candidates[is_in_group == (query.codes[index + offset] in group_codes)]
        query_window = query.codes[index + window_offsets]
        candidate_windows = training_codes[candidates[:, None] + window_offsets]
        distances = squared_distances[query_window, candidate_windows] @ neighbours._DISTANCE_WEIGHTS
        voters = candidates[distances <= np.sort(distances)[:50].max()]
        for offset in range(-4, 5):
            state_shares = (training_states[voters + offset, None] == range(3)).mean(axis=0)
            votes[index + offset] += (5 - abs(offset)) * state_shares
    votes = votes[query.letter_indices]

    actual = neighbours.predict_states(query.codes, training_chains, environments)[query.letter_indices]
    assert np.allclose(actual, votes / votes.sum(axis=1, keepdims=True), atol=1e-5)
