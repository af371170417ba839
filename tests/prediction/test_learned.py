"""The learned predictor and its input graph."""

import numpy as np
import pytest

import hbindex
from hbindex.patterns.topology import Topology
from hbindex.prediction.graph import build_graph
from hbindex.rotations.algebra import BALL_RADII
from hbindex.support import arrow
from tests.helpers.samples import EXAMPLES, THIOREDOXIN


@pytest.mark.slow
def test_learned_prediction_is_independent_of_batch():
    batch_rows = hbindex.query(EXAMPLES, method="learned")
    is_thioredoxin = np.array(batch_rows["entry"].to_pylist()) == "2YOI"
    actual = arrow.read_vectors(batch_rows, "predicted")[is_thioredoxin]
    expected = arrow.read_vectors(hbindex.query(THIOREDOXIN, method="learned"), "predicted")
    assert np.allclose(actual, expected, atol=1e-3)


@pytest.mark.slow
def test_confidence_matches_hit_rate_without_a_sequence():
    chains = [hbindex.read(path).chains[0] for path in EXAMPLES.glob("*.cif.gz")]
    designs = [hbindex.Structure.from_backbone(chain.backbone, "G" * len(chain.sequence)) for chain in chains]
    rows = hbindex.query(designs, method="learned")
    hit_rate = np.mean(rows["error"].to_numpy() < BALL_RADII[1.0])
    assert hit_rate > 0.88
    assert abs(np.mean(rows["confidence"]) - hit_rate) < 0.04


def test_interchain_bond_has_no_length_feature():
    def compute_bond_features(donor, acceptor, chain_starts):
        twists = np.zeros(1, np.int8)
        topology = Topology("L" * 160, np.array([donor]), np.array([acceptor]), twists, starts=np.array(chain_starts))
        inputs = build_graph(topology)
        return inputs.features[inputs.bond_nodes[0]]

    intrachain = compute_bond_features(150, 2, chain_starts=[0])
    interchain = compute_bond_features(150, 2, chain_starts=[0, 80])
    reversed_interchain = compute_bond_features(2, 150, chain_starts=[0, 80])
    assert intrachain.tolist() != interchain.tolist()
    assert interchain[:, 4:].tolist() == reversed_interchain[:, 4:].tolist()  # the first four features are residues


@pytest.mark.slow
def test_learned_is_more_accurate_than_match():
    smallest_ball = hbindex.evaluate(EXAMPLES, method="match,learned").to_pylist()[0]
    assert smallest_ball["learned"] > smallest_ball["match"] + 3
