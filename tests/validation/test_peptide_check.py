"""The peptide check. The example structures are not among its training chains."""

import importlib.util
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import hbindex
from hbindex.geometry.backbone import Backbone
from hbindex.geometry.peptide_features import build_network_inputs
from hbindex.geometry.peptide_units import PeptideUnits, classify_residues
from tests.helpers.samples import (
    EXAMPLES,
    THIOREDOXIN,
    build_hairpin_ring,
    build_structure,
    get_atom_lines,
    get_residue_number,
    replace_columns,
    rotate_peptide_units,
    split_into_chains,
    write_lines,
)

EXAMPLE_CHAINS = [hbindex.read(path).chains[0] for path in sorted(EXAMPLES.glob("*.cif.gz"))]
COORDINATES, *RESIDUE_COLUMNS = split_into_chains(THIOREDOXIN, [])


def validate_peptides(structure, **options):
    return hbindex.validate(structure, by_peptide=True, **options)


def compute_scores(structure, **options):
    """Return each peptide unit's log p-value and repair angle in radians, shape (peptide units, 2)."""
    table = validate_peptides(structure, **options)
    return np.stack([np.log(table["p_value"]), np.radians(table["turn"])], axis=1)


def compute_outlier_share(structures):
    return np.mean(validate_peptides(structures)["p_value"].to_numpy() < 0.01)


def wrap_degrees(degrees):
    return (degrees + 180) % 360 - 180


@pytest.mark.parametrize("error_degrees", [180, 90, -90])
def test_misoriented_peptide_unit_is_an_outlier_with_the_inverse_rotation(error_degrees):
    p_values = []
    repair_angles = []
    for chain in EXAMPLE_CHAINS:
        error_indices = np.arange(4, len(chain.sequence) - 5, 9)
        coordinates = rotate_peptide_units(chain.backbone, error_indices, error_degrees)
        table = validate_peptides(hbindex.Structure.from_backbone(coordinates, chain.sequence))
        assert len(table) == len(chain.sequence) - 1
        p_values += table["p_value"].take(error_indices).to_pylist()
        repair_angles += table["turn"].take(error_indices).to_pylist()
    is_detected = np.array(p_values) < 0.01
    assert is_detected.mean() > 0.9
    residual_degrees = np.abs(wrap_degrees(np.array(repair_angles) + error_degrees))
    assert (residual_degrees[is_detected] < 30).mean() > 0.9


def test_correct_chains_have_few_outliers():
    assert compute_outlier_share(EXAMPLES.glob("*.cif.gz")) < 0.015


def test_flips_are_detected_after_relaxation(reference_data_directory):
    spec = importlib.util.spec_from_file_location("planting", reference_data_directory / "planting.py")
    planting = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(planting)
    p_values = []
    for seed, chain in enumerate(EXAMPLE_CHAINS * 3):
        coordinates, error_indices = planting.plant(chain.backbone, chain.sequence, 180, seed)
        table = validate_peptides(hbindex.Structure.from_backbone(coordinates, chain.sequence))
        p_values += table["p_value"].take(list(error_indices)).to_pylist()
    assert np.mean(np.array(p_values) < 0.01) > 0.85


def test_network_inputs_do_not_depend_on_the_angle_of_the_peptide_unit_or_adjacent_ones():
    original_chain = EXAMPLE_CHAINS[3]

    def compute_inputs(coordinates):
        chain = replace(original_chain, backbone=coordinates)
        backbone = Backbone.from_chains([[chain]])
        letters, is_mirrored = classify_residues([chain])
        peptide_units = PeptideUnits.from_backbone(backbone, letters, is_mirrored)
        return build_network_inputs(
            backbone, letters, peptide_units, peptide_units.find_neighbours(backbone.model_index)
        )

    before = compute_inputs(original_chain.backbone)
    after = compute_inputs(rotate_peptide_units(original_chain.backbone, [24], 130))
    assert all(np.allclose(before[name][24], after[name][24], atol=1e-3) for name in before)
    # All contact features except the clashes with CB, and the bonds to partners that have no other bond.
    adjacent_features = np.ix_([23, 25], [0, 1, 3, 4, 5, 7, 8, 9, 11, 12])
    assert np.allclose(before["contacts"][adjacent_features], after["contacts"][adjacent_features], atol=1e-3)
    assert not np.allclose(before["contacts"], after["contacts"], atol=0.5)


def test_reported_gained_bonds_match_the_bonds_after_repair():
    def find_residue_pairs(coordinates):
        rows = hbindex.bonds(build_structure(coordinates, *RESIDUE_COLUMNS)).to_pylist()
        return {(row["donor"], row["acceptor"]) for row in rows}

    error_indices = np.arange(3, 103, 7)
    coordinates = rotate_peptide_units(COORDINATES, error_indices, 170)
    pairs_before_repair = find_residue_pairs(coordinates)
    rows = validate_peptides(build_structure(coordinates, *RESIDUE_COLUMNS)).take(error_indices).to_pylist()
    gained_count = 0
    for index, row in zip(error_indices, rows, strict=True):
        residue = row["residue"]
        next_residue = str(int(residue) + 1)
        new_pairs = find_residue_pairs(rotate_peptide_units(coordinates, [index], row["turn"])) - pairs_before_repair
        expected = {(donor, acceptor) for donor, acceptor in new_pairs if donor == next_residue or acceptor == residue}
        reported_pairs = [(row["gained_donor"], f"A:{residue}"), (f"A:{next_residue}", row["gained_acceptor"])]
        actual = {(donor[2:], acceptor[2:]) for donor, acceptor in reported_pairs if donor and acceptor}
        assert actual == expected
        assert row["gained_bonds"] == len(expected)
        gained_count += len(expected)
    assert gained_count > 12


def test_scores_are_invariant_under_rigid_motion():
    coordinates = Rotation.random(random_state=0).apply(COORDINATES.reshape(-1, 3)).reshape(-1, 4, 3) + 40
    actual = compute_scores(build_structure(coordinates, *RESIDUE_COLUMNS))
    expected = compute_scores(build_structure(COORDINATES, *RESIDUE_COLUMNS))
    assert np.allclose(actual, expected, atol=0.01)


def test_scores_depend_on_other_chains_but_not_on_chain_order_or_selection():
    columns = split_into_chains(THIOREDOXIN, [50])
    structure = build_structure(*columns)
    expected = compute_scores(structure)
    swapped_scores = compute_scores(build_structure(*columns, np.r_[50:106, :50]))
    assert np.allclose(swapped_scores[np.r_[55:104, :55]], expected, atol=0.01)
    assert np.array_equal(compute_scores(structure, chain="B"), expected[49:])
    assert not np.allclose(compute_scores(structure, single_chains=True), expected, atol=0.5)


def test_scores_do_not_depend_on_the_first_residue_of_a_cyclic_chain():
    columns = build_hairpin_ring()
    actual = compute_scores(build_structure(*(np.roll(column, 5, axis=0) for column in columns)))
    expected = np.roll(compute_scores(build_structure(*columns)), 5, axis=0)
    assert np.allclose(actual, expected, atol=0.01)


def test_mirror_image_has_opposite_repair_angles():
    mirrored_lines = [replace_columns(line, 31, f"{-float(line[30:38]):8.3f}") for line in get_atom_lines()]
    assert np.allclose(
        compute_scores(write_lines(mirrored_lines)) * [1, -1], compute_scores(write_lines(get_atom_lines())), atol=0.01
    )


@pytest.mark.parametrize("letter", list("AGX"))
def test_backbone_with_placeholder_sequence_has_few_outliers(letter):
    structures = [
        hbindex.Structure.from_backbone(chain.backbone, letter * len(chain.sequence), name=chain.entry)
        for chain in EXAMPLE_CHAINS
    ]
    assert compute_outlier_share(structures) < 0.04


def test_min_plddt_omits_both_peptide_units_of_a_low_confidence_residue():
    lines = [
        replace_columns(line, 61, f"{40 if get_residue_number(line) == 10 else 90:6.2f}") for line in get_atom_lines(30)
    ]
    residues = validate_peptides(write_lines(lines), min_plddt=70)["residue"].to_pylist()
    assert {str(residue) for residue in range(1, 30)} - set(residues) == {"9", "10"}
