"""Placeholder coordinates, unreadable numbers, backbones without O, and truncated files."""

from pathlib import Path

import numpy as np
import pytest

import hbindex
from hbindex.structure.reader import read_structure
from tests.helpers.samples import (
    get_atom_name,
    get_coordinates,
    get_residue_number,
    replace_columns,
    replace_coordinates,
    write_lines,
)
from tests.structure.sample_files import (
    BETA_CARBON_45,
    LINES,
    MISSING_ATOM_PREDICATES,
    PLACEHOLDER_POINTS,
    TRUNCATED_TRAJECTORY,
    WATER,
    insert_placeholders,
    write_without_oxygens,
)


def compute_file_bonds(lines):
    return hbindex.bonds(write_lines(lines))


@pytest.mark.parametrize("is_missing", MISSING_ATOM_PREDICATES)
def test_placeholder_is_equivalent_to_a_missing_atom(is_missing):
    expected = compute_file_bonds([line for line in LINES if not is_missing(line)])
    assert expected != compute_file_bonds(LINES)
    for point in PLACEHOLDER_POINTS:
        assert compute_file_bonds(insert_placeholders(is_missing, point)) == expected, point


@pytest.mark.slow
def test_side_chain_placeholders_give_no_torsion_angles():
    def is_missing(line):
        return get_residue_number(line) == 2 and get_atom_name(line) in ("CE", "NZ")

    expected = hbindex.rotamers(write_lines([line for line in LINES if not is_missing(line)]))
    assert hbindex.rotamers(write_lines(insert_placeholders(is_missing, (0, 0, 0)))) == expected


@pytest.mark.parametrize("line_index", [0, 1, 140])
def test_real_atom_at_the_origin_is_kept(line_index):
    actual = compute_file_bonds(
        [replace_coordinates(line, get_coordinates(line) - get_coordinates(LINES[line_index])) for line in LINES]
    )
    assert actual.select(range(10)) == compute_file_bonds(LINES).select(range(10))


@pytest.mark.parametrize(
    "line",
    [
        replace_columns(WATER, 31, "********"),
        WATER[:30] + "-1234.567" + WATER[38:],
        replace_columns(WATER, 31, " " * 24),
        replace_coordinates(replace_columns(LINES[-1], 13, " OXT"), [np.nan] * 3),
        replace_columns(replace_columns(LINES[-1], 13, " HA "), 47, "     inf"),
        replace_columns(replace_columns(WATER, 18, " NA"), 39, "********"),
    ],
)
def test_invalid_coordinates_outside_the_backbone_change_no_bond(line):
    assert compute_file_bonds([*LINES, line]) == compute_file_bonds(LINES)


def test_coordinates_that_overflow_their_columns_are_read():
    actual = compute_file_bonds([replace_coordinates(line, get_coordinates(line) - [1030, 0, 2000]) for line in LINES])
    assert actual.select(range(10)) == compute_file_bonds(LINES).select(range(10))


def read_bond_pairs(path):
    return {(row["donor"], row["acceptor"]) for row in hbindex.bonds(path).to_pylist()}


@pytest.mark.parametrize("keep_tenth_oxygen", [True, False])
def test_oxygens_are_placed_if_most_are_missing(keep_tenth_oxygen):
    path = write_without_oxygens(keep_tenth_oxygen)
    complete_path = write_lines(LINES)
    (actual,) = read_structure(path).chains
    (expected,) = read_structure(complete_path).chains
    oxygen_errors = np.linalg.norm(actual.backbone - expected.backbone, axis=2)[:-1, 3]
    assert np.median(oxygen_errors) < 0.08
    expected_pairs = read_bond_pairs(complete_path)
    assert len(read_bond_pairs(path) ^ expected_pairs) <= 0.05 * len(expected_pairs)


@pytest.mark.parametrize("last_atom", [" CB ", " OXT"])
def test_trimmed_last_side_chain_is_not_a_truncation(last_atom):
    lines = [*LINES[: LINES.index(BETA_CARBON_45)], replace_columns(BETA_CARBON_45, 13, last_atom)]
    assert hbindex.read(write_lines(lines)).notes == []


def test_experimental_entry_may_lack_its_last_side_chain_but_not_backbone():
    lines = ["EXPDTA    X-RAY DIFFRACTION", *LINES[: LINES.index(BETA_CARBON_45)]]
    assert hbindex.read(write_lines(lines)).notes == []
    assert "cut off" in hbindex.read(write_lines(lines[:-1])).notes[0]


def test_truncated_last_frame_does_not_affect_the_first():
    Path("edited.pdb").write_text(TRUNCATED_TRAJECTORY[:-40])
    assert hbindex.bonds("edited.pdb") == compute_file_bonds(LINES)
