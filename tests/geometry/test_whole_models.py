"""Inter-chain bonds, cyclic chains and mirror images, through the API functions."""

import json
from pathlib import Path

import numpy as np
import pytest

import hbindex
from hbindex.geometry import torsions
from hbindex.patterns.topology_file import from_document
from hbindex.prediction import learned
from hbindex.support import arrow
from tests.helpers.pattern_strings import format_pattern_strings
from tests.helpers.samples import (
    DEHYDROGENASE,
    THIOREDOXIN,
    build_hairpin_ring,
    build_structure,
    compute_bonds,
    get_atom_lines,
    get_coordinates,
    replace_coordinates,
    split_into_chains,
    write_lines,
)

METHODS = ["match", "align", "learned"]
SPLIT_BACKBONE = split_into_chains(THIOREDOXIN, [18, 48, 73])


def index_by_donor(table):
    """Return the rows of ``table``, without ``entry``, by their donor's chain and label."""
    return {(row["chain"], row["donor"]): row for row in table.drop_columns("entry").to_pylist()}


def test_splitting_a_chain_preserves_its_bonds_and_strands():
    original = index_by_donor(hbindex.bonds(THIOREDOXIN))
    split = index_by_donor(hbindex.bonds(build_structure(*SPLIT_BACKBONE)))
    interchain_rows = [row for row in split.values() if row["chain"] != row["acceptor_chain"]]
    assert len(interchain_rows) > 12
    assert len(split) >= len(original) - 6
    for row in interchain_rows:
        expected = original["A", row["donor"]]
        assert row["length"] is None
        assert (row["acceptor"], row["observed_x"]) == (expected["acceptor"], expected["observed_x"])
    assert sum(row["dssp"] == "EEEE" for row in interchain_rows) > 6


@pytest.mark.slow
def test_single_chains_equals_querying_each_chain_separately():
    tables = [hbindex.query(build_structure(*SPLIT_BACKBONE, SPLIT_BACKBONE[2] == name)) for name in "ABCD"]
    expected = [row for table in tables for row in table.to_pylist()]
    assert hbindex.query(build_structure(*SPLIT_BACKBONE), single_chains=True).to_pylist() == expected


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_selected_chain_is_predicted_with_its_context_chains(method):
    rows = hbindex.query(build_structure(*SPLIT_BACKBONE), method=method).to_pylist()
    expected = [row for row in rows if "C" in (row["chain"], row["acceptor_chain"])]
    assert hbindex.query(build_structure(*SPLIT_BACKBONE), method=method, chain="C").to_pylist() == expected
    assert {row["chain"] for row in expected} > {"C"}


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("seed", range(3))
def test_prediction_is_independent_of_chain_names_and_order(seed, method):
    rng = np.random.default_rng(seed)
    coordinates, letters, chain_ids, numbers = split_into_chains(
        DEHYDROGENASE, np.sort(rng.choice(range(5, 300, 9), 5, False))
    )
    names = dict(zip("ABCDEF", rng.permutation(list("UVWXYZ")), strict=True))
    renamed = np.array([names[name] for name in chain_ids])
    original_rows = hbindex.query(build_structure(coordinates, letters, chain_ids, numbers), method=method).to_pylist()
    actual = hbindex.query(
        build_structure(coordinates, letters, renamed, numbers, np.argsort(renamed, stable=True)), method=method
    )
    expected = [row | {end: names[row[end]] for end in ("chain", "acceptor_chain")} for row in original_rows]
    assert sorted(actual.to_pylist(), key=lambda row: int(row["donor"])) == expected


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("atom_count", [3, 4])
def test_prediction_is_independent_of_the_first_residue_of_a_ring(atom_count, method):
    backbone, *labels = build_hairpin_ring()
    rings = [
        build_structure(backbone[:, :atom_count], *labels, np.roll(np.arange(len(backbone)), shift))
        for shift in range(len(backbone))
    ]
    table = hbindex.query(rings, method=method)
    names = table["entry"].to_numpy()
    first, *others = (index_by_donor(table.filter(names == name)) for name in dict.fromkeys(names))
    assert len(others) == len(rings) - 1
    assert all(rows == first for rows in others)
    assert any("E" in row["dssp"] for row in first.values())
    assert len(first) > len(hbindex.bonds(rings[3], single_chains=True))
    assert not np.isnan(torsions.compute_backbone_torsions(compute_bonds(rings[5]).backbone)).any()


@pytest.mark.parametrize("seed", range(4))
def test_tertiary_patterns_are_independent_of_chain_order_and_ring_start(seed):
    def encode_model(shift, order):
        def rotate(position):
            return (position - 1 + shift) % 20 + 1

        ring = {
            "name": "R",
            "sequence": "A" * 20,
            "ring": True,
            "contacts": [[rotate(1), rotate(11)], [rotate(1), rotate(9)], [rotate(4), rotate(16)]],
        }
        chains = [ring, {"name": "P", "sequence": "A" * 12, "contacts": [[2, 9]]}][::order]
        ring_bonds = (2, 18), (10, 1), (20, 10)
        bonds = [{"chain": "R", "donor": rotate(donor), "acceptor": rotate(acceptor)} for donor, acceptor in ring_bonds]
        bonds += [{"chain": "R", "donor": rotate(4), "acceptor_chain": "P", "acceptor": 2}]
        bonds += [{"chain": "P", "donor": 4, "acceptor_chain": "R", "acceptor": rotate(2)}]
        return sorted(format_pattern_strings(from_document({"chains": chains, "bonds": bonds}).topology, 9, 9, -1, 1))

    assert encode_model(shift=5 * seed + 3, order=-1) == encode_model(shift=0, order=1)


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("chain", [(), "B"])
def test_topology_file_gives_the_same_prediction_as_its_model(chain, method):
    backbone, letters, chain_ids, numbers = build_hairpin_ring()
    array_pairs = zip(SPLIT_BACKBONE, (backbone + 100, letters, np.full(len(chain_ids), "R"), numbers), strict=True)
    model = build_structure(*map(np.concatenate, array_pairs))
    Path("x.json").write_text(json.dumps(hbindex.topology(model, chain=chain)))
    columns = [
        "chain",
        "acceptor_chain",
        "donor_name",
        "length",
        "twisted",
        "predicted_x",
        "predicted_y",
        "predicted_z",
    ]
    expected = hbindex.query(model, method=method, chain=chain)
    assert hbindex.query("x.json", method=method).select(columns) == expected.select(columns)


@pytest.mark.slow
def test_learned_prediction_is_independent_of_node_batch_size(monkeypatch):
    expected = hbindex.query(DEHYDROGENASE, method="learned")
    monkeypatch.setattr(learned, "_MAX_CHUNK_NODES", 37)
    assert hbindex.query(DEHYDROGENASE, method="learned") == expected


MIRRORED_LINES = [replace_coordinates(line, get_coordinates(line) * [-1, 1, 1]) for line in get_atom_lines()]


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_mirror_image_gets_the_mirrored_prediction(method):
    original = hbindex.query(write_lines(get_atom_lines()), method=method)
    mirrored = hbindex.query(write_lines(MIRRORED_LINES), method=method)
    assert np.array_equal(
        arrow.read_vectors(mirrored, "predicted"), arrow.read_vectors(original, "predicted") * [-1, -1, 1]
    )
    assert mirrored["error"] == original["error"]
    assert hbindex.query(hbindex.topology("edited.pdb"), method=method)["predicted_x"] == mirrored["predicted_x"]


@pytest.mark.slow
def test_mirror_image_has_the_same_validation_and_best_cluster_bound():
    def assess_structure(lines):
        return hbindex.validate(write_lines(lines)), hbindex.evaluate(write_lines(lines), best_cluster=True)

    mirrored, mirrored_bound = assess_structure(MIRRORED_LINES)
    original, original_bound = assess_structure(get_atom_lines())
    assert mirrored.drop_columns("motif") == original.drop_columns("motif")
    assert mirrored_bound == original_bound
    mirrored_motifs = {"beta turn I": "beta turn I'", "beta turn II": "beta turn II'"}  # its φ and ψ are negated
    assert mirrored["motif"].to_pylist() == [mirrored_motifs.get(name, name) for name in original["motif"].to_pylist()]


@pytest.mark.parametrize(("names", "all_d"), [("DAL GLY", True), ("DAL AIB", True), ("DAL ALA", False), ("GLY", False)])
def test_residue_names_determine_chirality_without_side_chains(names, all_d):
    backbone = SPLIT_BACKBONE[0][:20]
    assert hbindex.Structure.from_backbone(backbone, (names.split() * 20)[:20]).chains[0].all_d == all_d


@pytest.mark.slow
def test_bond_between_d_and_l_chains_is_not_mirrored():
    chains = [{"name": "A", "sequence": "KLVFFA"}, {"name": "B", "sequence": "KLVFFA"}]
    bonds = [{"chain": "A", "donor": 3, "acceptor_chain": "B", "acceptor": 3}]
    mixed = [chains[0] | {"all_d": True}, chains[1]]
    assert hbindex.query({"chains": mixed, "bonds": bonds}) == hbindex.query({"chains": chains, "bonds": bonds})


def test_chains_separated_by_a_periodic_box_are_unwrapped():
    coordinates, *labels = split_into_chains(THIOREDOXIN, [48])
    wrapped = coordinates + (labels[1] == "B")[:, None, None] * [0, 80, 0]
    frames = hbindex.Structure.from_backbone(
        np.stack([coordinates, wrapped]), labels[0], chains=labels[1], box=[70, 80, 90]
    )
    assert hbindex.bonds(frames, model=2).drop("model") == hbindex.bonds(frames, model=1).drop("model")


def test_bonds_of_real_fibrils_dimers_and_rings(reference_data_directory):
    def count_bonds(path, **options):
        """Return the number of bonds, and the number of those that join two chains."""
        rows = hbindex.bonds(reference_data_directory / path, **options)
        return len(rows), rows["length"].null_count

    # In isolation, two chains of the fibril have a γ-turn each, whose N or O has a stronger bond to the next chain.
    assert count_bonds("files/2BEG.pdb.gz") == (88, 88)
    assert count_bonds("files/2BEG.pdb.gz", single_chains=True) == (2, 0)
    assert count_bonds("files/5e5z.pdb.gz", assembly=1)[0] == 24
    assert count_bonds("entries/1y50.pdb.gz", assembly=1) == (110, 34)
    ring = hbindex.bonds(reference_data_directory / "cases/1jbl.pdb.gz").to_pylist()
    assert [(row["donor"], row["acceptor"]) for row in ring] == [("1", "12"), ("4", "10"), ("12", "2")]
