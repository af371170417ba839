"""The corpus, augmentation and batches that the rotation network is trained on."""

import numpy as np
import pytest

import hbindex
from hbindex.patterns.topology import INTERCHAIN_OFFSET
from hbindex.prediction.graph import build_graph
from hbindex.rotations.algebra import to_quaternions
from hbindex.store import lookups
from hbindex.support import arrow
from tests.helpers.samples import DEHYDROGENASE, build_structure, split_into_chains

pytest.importorskip("torch")

from hbindex.training.corpus import Corpus
from hbindex.training.rotations import augmentation
from hbindex.training.rotations.task import RotationTask

pytestmark = pytest.mark.external

COMPLEX = build_structure(*split_into_chains(DEHYDROGENASE, [30, 70, 200]))


def load_corpus(snapshot_location, hold_out_modulus=None, is_held_out=False):
    with hbindex.Snapshot(snapshot_location) as snapshot:
        return Corpus.from_rows(*lookups.fetch_training_rows(snapshot, hold_out_modulus, is_held_out))


@pytest.fixture
def no_augmentation(monkeypatch):
    for name in ("_MASK_RATE_DISTRIBUTION", "_UNKNOWN_TWIST_RATE_DISTRIBUTION", "_SPLIT_RATE_DISTRIBUTION"):
        monkeypatch.setattr(augmentation, name, {0: 1})
    monkeypatch.setattr(augmentation, "_GAP_RATE", 0)


def list_bond_examples(features, bond_nodes, quaternions):
    """Return each bond's two feature rows and rounded quaternion as one tuple, sorted so that order is irrelevant."""
    return sorted(
        (*features[donor], *features[acceptor], *quaternion)
        for (donor, acceptor), quaternion in zip(bond_nodes, np.round(quaternions, 2), strict=True)
    )


@pytest.mark.slow
def test_complex_has_the_same_features_in_training_and_prediction(no_augmentation):
    hbindex.build([COMPLEX, hbindex.example("2yoi")], index="complex")
    corpus = load_corpus("complex")
    bonds = hbindex.sql("FROM bonds", index="complex")
    assert np.count_nonzero(corpus.topology.offsets == INTERCHAIN_OFFSET) == bonds["length"].null_count > 15
    inputs = build_graph(corpus.topology)
    observed = to_quaternions(arrow.read_vectors(bonds, "rotation")).astype(np.float32)
    expected = list_bond_examples(inputs.features, inputs.bond_nodes, observed)
    for epoch in range(3):
        features, _, _, _, bond_nodes, quaternions, _ = map(np.asarray, RotationTask(corpus, 0).make_batch(epoch))
        is_bond = quaternions.any(axis=1)
        assert list_bond_examples(features, bond_nodes[is_bond], quaternions[is_bond]) == expected


def test_long_run_uses_larger_batches_that_include_every_bond(example_snapshot, no_augmentation):
    corpus = load_corpus(example_snapshot)
    long_task = RotationTask(corpus, 0, epochs=1e6)
    assert long_task.batch_size == 8 * RotationTask(corpus, 0, epochs=1).batch_size
    *_, quaternions, _ = long_task.make_batch(0)
    assert quaternions.any(dim=1).sum() == len(corpus.quaternions)


@pytest.mark.slow
def test_held_out_chain_has_no_targets_in_a_training_complex():
    hbindex.build(COMPLEX, index="complex")
    hashes = np.array(hbindex.sql("SELECT sequence_hash FROM chains", index="complex")[0])
    modulus = next(divisor for divisor in range(2, 50) if 0 < np.count_nonzero(hashes % divisor == 0) < len(hashes))
    training = load_corpus("complex", modulus, is_held_out=False)
    held_out = load_corpus("complex", modulus, is_held_out=True)
    assert training.topology.sequence == held_out.topology.sequence
    assert (training.quaternions.any(axis=1) != held_out.quaternions.any(axis=1)).all()
    assert not (training.poses.any(axis=1) & held_out.poses.any(axis=1)).any()
    assert not ((training.labels >= 0) & (held_out.labels >= 0)).any()


def test_augmentation_masks_whole_chains_and_creates_interchain_bonds(example_snapshot):
    corpus = load_corpus(example_snapshot)
    original = corpus.topology
    sample_count = 30
    interchain_bond_count = 0
    masked_chain_count = 0
    for seed in range(sample_count):
        augmented, is_kept = augmentation.augment_topology(original, corpus.is_loop, np.random.default_rng(seed))
        assert (augmented.donors == original.donors[is_kept]).all()
        assert (build_graph(augmented).bond_nodes > 0).all()
        assert corpus.is_loop[np.setdiff1d(augmented.starts, original.starts)].all()
        interchain_bond_count += np.count_nonzero(augmented.offsets == INTERCHAIN_OFFSET)
        masked_chain_count += sum(set(augmented.sequence[start:][:40]) <= {"X", "-"} for start in original.starts)
    assert 0.002 < interchain_bond_count / (sample_count * len(original.donors)) < 0.1
    assert 0.02 < masked_chain_count / (sample_count * len(original.starts)) < 0.15
