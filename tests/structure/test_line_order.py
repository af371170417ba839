"""Neither the order of the lines nor wrapping into a periodic box changes a bond."""

import numpy as np
import pytest

import hbindex
from hbindex.structure.reader import read_structure
from hbindex.support import arrow
from tests.helpers.samples import (
    convert_to_mmcif,
    get_atom_name,
    get_coordinates,
    get_residue_number,
    replace_columns,
    replace_coordinates,
    translate_atom,
    write_lines,
)
from tests.structure.sample_files import DIMER, GAPPED, LINES, format_unit_cell, wrap_into_box

ROUNDING_TOLERANCE = 0.005  # radians; wrapped coordinates are rounded to three decimals again


def assert_same_bonds(actual, expected, tolerance=0):
    """Compare two tables of bonds in any order of chains, and their rotations to within ``tolerance`` radians."""
    actual = actual.sort_by([("chain", "ascending")])
    expected = expected.sort_by([("chain", "ascending")])
    columns = ["chain", "donor", "acceptor", "length", "dssp"]
    assert actual.select(columns) == expected.select(columns)
    assert len(actual) > 50
    assert np.abs(arrow.read_vectors(actual, "observed") - arrow.read_vectors(expected, "observed")).max() <= tolerance


def compute_file_bonds(lines, **options):
    return hbindex.bonds(write_lines(lines), **options)


def shuffle_residues(lines, rng):
    ranks = dict(zip(range(1, 121), rng.permutation(120), strict=True))
    return sorted(lines, key=lambda line: ranks[get_residue_number(line)])


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("lines", [LINES, GAPPED, DIMER], ids=["unbroken", "gapped", "dimer"])
def test_shuffling_or_wrapping_changes_no_bond(lines, seed):
    rng = np.random.default_rng(seed)
    by_residue = seed % 2 == 1
    expected = compute_file_bonds(lines)
    assert_same_bonds(compute_file_bonds(shuffle_residues(lines, rng)), expected)
    assert_same_bonds(compute_file_bonds(wrap_into_box(lines, rng, by_residue)), expected, ROUNDING_TOLERANCE)
    shuffled_and_wrapped = wrap_into_box(shuffle_residues(lines, rng), rng, by_residue)
    assert_same_bonds(compute_file_bonds(shuffled_and_wrapped), expected, ROUNDING_TOLERANCE)


def read_chi2_angles(path):
    return hbindex.rotamers(path, top=1)["observed_chi2"].to_numpy()


@pytest.mark.slow
@pytest.mark.parametrize("by_residue", [False, True])
def test_wrapped_mmcif_frame_keeps_its_bonds_and_side_chains(by_residue):
    original_path = write_lines(DIMER, "original.pdb")
    convert_to_mmcif(write_lines(wrap_into_box(DIMER, np.random.default_rng(0), by_residue))).write_file("wrapped.cif")
    assert_same_bonds(hbindex.bonds("wrapped.cif"), hbindex.bonds(original_path), ROUNDING_TOLERANCE)
    assert np.allclose(read_chi2_angles("wrapped.cif"), read_chi2_angles(original_path), atol=0.5, equal_nan=True)


@pytest.mark.slow
def test_side_chain_is_unwrapped_if_the_backbone_is_unbroken():
    lines = [
        translate_atom(line, 100) if (get_residue_number(line), get_atom_name(line)) == (2, "NZ") else line
        for line in LINES
    ]
    actual = hbindex.rotamers(write_lines([format_unit_cell([100] * 3), *lines]))
    assert actual == hbindex.rotamers(write_lines(LINES))


def test_each_frame_uses_the_preceding_cryst1_record():
    first_frame = wrap_into_box(LINES, np.random.default_rng(0), by_residue=False)
    second_frame = wrap_into_box(LINES, np.random.default_rng(1), by_residue=False)
    expected = compute_file_bonds(LINES)
    for lines in ([*first_frame, "END", *second_frame], [*first_frame, *second_frame]):
        assert_same_bonds(compute_file_bonds(lines, model=2), expected, ROUNDING_TOLERANCE)


def test_crystal_unit_cell_changes_no_bond():
    """This holds even if a lattice translation happens to put one end of a gap next to the other."""
    points = {(get_residue_number(line), get_atom_name(line)): get_coordinates(line) for line in GAPPED}
    shift = points[39, "C"] - points[43, "N"] + [61.3, 0, 0]
    shifted = [
        replace_coordinates(line, get_coordinates(line) + shift) if get_residue_number(line) > 42 else line
        for line in GAPPED
    ]
    unit_cell = format_unit_cell([60, 25, 30], space_group="P 21 21 21")
    for lines in (GAPPED, shifted):
        assert compute_file_bonds([unit_cell, *lines]) == compute_file_bonds(lines)


def test_major_conformer_is_selected_if_listed_after_another_chain():
    lines = [
        replace_columns(replace_columns(translate_atom(line, 0.7), 17, "A"), 55, "  0.30")
        if get_residue_number(line) == 20
        else line
        for line in DIMER
    ]
    major_conformer = [
        replace_columns(replace_columns(line, 17, "B"), 55, "  0.70")
        for line in DIMER
        if get_residue_number(line) == 20
    ]
    assert compute_file_bonds([*lines, "TER", *major_conformer]) == compute_file_bonds(DIMER)


def test_fusion_protein_keeps_the_order_of_the_file():
    lines = [
        replace_columns(line, 23, f"{get_residue_number(line) + 1000:4}")
        if 42 < get_residue_number(line) < 85
        else line
        for line in GAPPED
    ]
    (chain,) = read_structure(write_lines(lines)).chains
    assert chain.sequence == read_structure(write_lines(GAPPED)).chains[0].sequence
