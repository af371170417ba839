"""The search for homologous bonds, and its effect on the learned predictor."""

from dataclasses import replace

import numpy as np
import pytest
from Bio.Align import substitution_matrices

import hbindex
from hbindex.patterns.topology import Topology
from hbindex.pipeline.batching import read_single_model
from hbindex.prediction.homologues import HomologueIndex
from hbindex.prediction.learned import LearnedPredictor
from hbindex.prediction.similarity import EncodedTopology
from hbindex.rotations.algebra import compute_rotation_distances, to_rotation_vectors
from hbindex.structure.structure import Selection
from hbindex.support import arrow
from tests.helpers import reference_implementation
from tests.helpers.samples import DEHYDROGENASE, EXAMPLES, THIOREDOXIN, build_homologue, mutate_sequence

BACKBONE_PATHS = sorted(EXAMPLES.glob("*.cif.gz"))
# The chain to search: its topology, and its bonds' rotation vectors.
TARGET_BATCH = read_single_model(DEHYDROGENASE, Selection())
TARGET = TARGET_BATCH.topology
TARGET_ROTATIONS = TARGET_BATCH.get_rotations()


def compute_recovery_rate(query):
    """Return the fraction of the bonds of ``query`` whose best homologous bond has the same index in ``TARGET``."""
    homologues = HomologueIndex(TARGET, TARGET_ROTATIONS).find_homologues(query)
    return np.mean(
        compute_rotation_distances(to_rotation_vectors(homologues.quaternions[:, 0]), TARGET_ROTATIONS) < 0.002
    )


def compute_mean_error(snapshot_location):
    return np.mean(hbindex.query(BACKBONE_PATHS, method="learned", index=snapshot_location)["error"])


def test_homologous_bonds_are_paired_across_an_insertion():
    loop_position = 77
    sequence = mutate_sequence(TARGET.sequence, 0.45, 0)
    sequence = sequence[: loop_position + 1] + "GSGSG" + sequence[loop_position + 1 :]
    donors = np.where(TARGET.donors > loop_position, TARGET.donors + 5, TARGET.donors)
    acceptors = np.where(TARGET.acceptors > loop_position, TARGET.acceptors + 5, TARGET.acceptors)
    assert compute_recovery_rate(Topology(sequence, donors, acceptors, TARGET.twists)) > 0.9


@pytest.mark.parametrize(
    "sequence",
    [
        TARGET.sequence,
        mutate_sequence(TARGET.sequence, 0.03, 0),
        "".join("X" if index % 3 == 0 else letter for index, letter in enumerate(TARGET.sequence)),
        "G" * len(TARGET.sequence),
    ],
    ids=["identical", "near_copy", "partly_unknown", "placeholder"],
)
def test_copy_of_the_query_supplies_no_rotation(sequence):
    assert compute_recovery_rate(replace(TARGET, sequence=sequence)) == 0


@pytest.mark.slow
def test_snapshot_improves_prediction_through_homologues_but_not_through_a_copy():
    hbindex.build(THIOREDOXIN, index="copy")
    hbindex.build([build_homologue(path, 0) for path in BACKBONE_PATHS], index="homologues")
    topology = read_single_model(THIOREDOXIN, Selection()).topology
    unrefined = arrow.read_vectors(LearnedPredictor.load()(topology), "predicted")
    with_copy = arrow.read_vectors(hbindex.query(THIOREDOXIN, method="learned", index="copy"), "predicted")
    assert (with_copy == unrefined).all()
    assert compute_mean_error("homologues") < 0.8 * compute_mean_error("copy")


@pytest.mark.slow
def test_built_in_homologues_reduce_the_error_on_real_chains():
    predictor = LearnedPredictor.load()
    unrefined_errors = []
    for path in BACKBONE_PATHS:
        batch = read_single_model(path, Selection())
        unrefined_errors.append(batch.append_predictions(predictor(batch.topology))["error"])
    assert compute_mean_error(None) < 0.95 * np.concatenate(unrefined_errors).mean()


@pytest.mark.parametrize("seed", range(5))
def test_homologue_search_is_independent_of_batch(seed):
    index = HomologueIndex(TARGET, TARGET_ROTATIONS)
    query = replace(TARGET, sequence=mutate_sequence(TARGET.sequence, 0.5, seed))
    first_topology = reference_implementation.generate_model(seed)
    batch = Topology.concatenate([first_topology, query, reference_implementation.generate_topology(seed, 300), query])
    query_rows = len(first_topology.donors) + np.arange(len(query.donors))
    single_result = index.find_homologues(query)
    assert single_result.has_homologue.mean() > 0.5
    for actual, expected in zip(index.find_homologues(batch), single_result, strict=True):
        assert (actual[query_rows] == expected).all()


def test_interchain_bond_has_homologous_bonds_in_a_complex():
    split = 55
    is_kept = (np.abs(TARGET.donors - split) > 9) & (np.abs(TARGET.acceptors - split) > 9)

    def split_into_two_chains(sequence):
        return Topology(
            sequence[: split - 8] + "-" * 8 + sequence[split:],
            TARGET.donors[is_kept],
            TARGET.acceptors[is_kept],
            TARGET.twists[is_kept],
            starts=np.array([0, split]),
            rings=np.zeros(2, bool),
            all_d=np.zeros(2, bool),
        )

    index = HomologueIndex(split_into_two_chains(TARGET.sequence), TARGET_ROTATIONS[is_kept])
    query = split_into_two_chains(mutate_sequence(TARGET.sequence, 0.4, 0))
    is_interchain = query.chain_index[query.donors] != query.chain_index[query.acceptors]
    actual = to_rotation_vectors(index.find_homologues(query).quaternions[is_interchain, 0])
    assert is_interchain.any()
    assert np.allclose(actual, TARGET_ROTATIONS[is_kept][is_interchain], atol=1e-4)


def test_similarity_is_twice_blosum62_plus_bond_type_scores():
    blosum = substitution_matrices.load("BLOSUM62")
    query = EncodedTopology(reference_implementation.build_linear_topology(6, [(4, 0, False)], "AWCDEF"))
    target = EncodedTopology(reference_implementation.build_linear_topology(6, [(4, 1, False)], "SYCKQF"))
    expected = [
        2 * blosum[query_letter][target_letter] + bond_score
        for query_letter, target_letter, bond_score in zip("AWCDEF", "SYCKQF", [0, 0, 2, 2, 0, 2], strict=True)
    ]
    assert query.score_positions(np.arange(6), target, np.arange(6)).tolist() == expected


def test_input_without_bonds_gives_no_rows():
    (chain,) = hbindex.read(THIOREDOXIN).chains
    strand = hbindex.Structure.from_backbone(chain.backbone[1:6], chain.sequence[1:6])
    assert len(hbindex.query(strand, method="learned")) == 0
    assert len(hbindex.query({"sequence": "A", "bonds": []}, method="learned")) == 0


@pytest.mark.slow
def test_snapshot_without_searchable_bonds_still_gives_predictions():
    (chain,) = hbindex.read(THIOREDOXIN).chains
    without_bonds = hbindex.Structure.from_backbone(chain.backbone[1:6], chain.sequence[1:6])
    without_sequence = hbindex.Structure.from_backbone(chain.backbone[6:13], "X" * 7)
    hbindex.build([without_bonds, without_sequence], index="fragments")
    assert hbindex.query(THIOREDOXIN, method="learned", index="fragments")["confidence"].null_count == 0
