"""A run of residues whose backbone is split takes one conformer."""

import numpy as np
import pytest

from hbindex.structure.reader import read_structure
from hbindex.structure.structure import Selection
from tests.helpers.samples import (
    get_atom_lines,
    get_atom_name,
    get_coordinates,
    get_residue_number,
    replace_columns,
    translate_atom,
    write_lines,
)

LINES = get_atom_lines(40)
BACKBONE_NAMES = ("N", "CA", "C", "O")
SHIFTS = {"A": 0, "B": 0.3, "C": 0.6, "D": 0.9}  # Å along x, by altloc


def split_residues(occupancies, is_split=lambda line: True):
    """Repeat the atoms that satisfy ``is_split`` for each altloc. ``occupancies`` is by residue number and altloc."""
    lines = []
    for line in LINES:
        if get_residue_number(line) not in occupancies or not is_split(line):
            lines.append(line)
            continue
        for altloc, occupancy in occupancies[get_residue_number(line)].items():
            lines.append(
                replace_columns(
                    replace_columns(translate_atom(line, SHIFTS[altloc]), 17, altloc), 55, f"{occupancy:6.2f}"
                )
            )
    return lines


def read_selected_altlocs(lines, residue_numbers, atom_name="CA"):
    """Return the altloc that the reader keeps for ``atom_name`` of each of ``residue_numbers``, as one string."""
    (chain,) = read_structure(write_lines(lines), Selection(side_chains=True)).chains
    altlocs = {shift: altloc for altloc, shift in SHIFTS.items()}
    selected = ""
    for residue_number in residue_numbers:
        (original,) = (
            line for line in LINES if (get_residue_number(line), get_atom_name(line)) == (residue_number, atom_name)
        )
        (row,) = np.flatnonzero(
            (chain.atoms.residue_index == residue_number - 1) & (chain.atoms.name == atom_name.encode())
        )
        selected += altlocs[round(chain.atoms.xyz[row, 0] - get_coordinates(original)[0], 1)]
    return selected


FAVOURS_A = {"A": 0.52, "B": 0.48}
FAVOURS_B = {"A": 0.4, "B": 0.6}


@pytest.mark.parametrize(
    ("occupancies", "expected"),
    [
        ({20: FAVOURS_A, 21: FAVOURS_B}, "BB"),
        ({20: FAVOURS_B, 21: FAVOURS_A, 22: FAVOURS_A}, "BBB"),
        ({20: {"A": 0.48, "B": 0.52}, 21: FAVOURS_A}, "AA"),
        ({20: {"A": 0.5, "B": 0.5}, 21: {"B": 0.5, "A": 0.5}}, "AA"),
        ({20: FAVOURS_A, 21: {"A": 0.3, "B": 0.3, "C": 0.4}}, "AA"),
        ({20: FAVOURS_A, 21: {"C": 0.4, "D": 0.6}}, "AD"),
        ({20: FAVOURS_A, 22: FAVOURS_B}, "AB"),
    ],
)
def test_each_run_takes_one_conformer(occupancies, expected):
    assert read_selected_altlocs(split_residues(occupancies), occupancies) == expected


def test_run_is_found_by_distance_and_not_by_number():
    lines = split_residues({20: FAVOURS_A, 21: FAVOURS_B})
    lines = [
        replace_columns(line, 23, f"{get_residue_number(line) + 100:4}") if get_residue_number(line) > 20 else line
        for line in lines
    ]
    assert read_selected_altlocs(lines, [20, 21]) == "BB"


def test_side_chains_on_a_single_backbone_are_independent():
    lines = split_residues({20: FAVOURS_A, 21: FAVOURS_B}, lambda line: get_atom_name(line) not in BACKBONE_NAMES)
    assert read_selected_altlocs(lines, [20, 21], "CB") == "AB"
