"""Several designs in one PDB file without MODEL records are separate models."""

import pytest

import hbindex
from tests.helpers.samples import (
    compute_bond_geometry,
    get_atom_lines,
    get_residue_number,
    replace_columns,
    translate_atom,
    write_lines,
)
from tests.structure.sample_files import DIMER, DISTANT_MUTANT, QUIVER_DESIGNS, SHORTER_MUTANT, write_quiver_file

RENUMBERED = [replace_columns(line, 23, f"{get_residue_number(line) + 5:4}") for line in SHORTER_MUTANT]
HOMODIMER = [
    replace_columns(line, 22, " ")
    for line in [*get_atom_lines(60), *(translate_atom(line, 80) for line in get_atom_lines(60))]
]


def assert_designs_are_models(path, designs):
    structure = hbindex.read(path)
    assert structure.models == list(range(1, len(designs) + 1))
    assert structure.notes == []
    for model, design in enumerate(designs, 1):
        assert compute_bond_geometry(path, model=model) == compute_bond_geometry(write_lines(design))


def test_quiver_designs_are_models():
    assert_designs_are_models(write_quiver_file(), QUIVER_DESIGNS)


@pytest.mark.parametrize(
    ("designs", "separator"),
    [
        ([DIMER, DIMER], []),
        ([DIMER, SHORTER_MUTANT], ["TER"]),
        ([DIMER, SHORTER_MUTANT], ["END"]),
        ([DIMER, RENUMBERED], ["END"]),
        ([DIMER, DISTANT_MUTANT, SHORTER_MUTANT], ["END"]),
        ([HOMODIMER, HOMODIMER], ["TER"]),
    ],
)
def test_overlapping_designs_are_models(designs, separator):
    lines = []
    for design in designs:
        lines += [*design, *separator]
    assert_designs_are_models(write_lines(lines, "all.pdb"), designs)


def test_docking_poses_stay_with_their_receptor():
    receptor = [line for line in DIMER if line[21] == "A"]
    pose = [line for line in DIMER if line[21] == "B"]
    structure = hbindex.read(write_lines([*receptor, "END", *pose, "END", *pose, "END"]))
    assert [(chain.model, chain.name) for chain in structure.chains] == [(1, "A"), (1, "B"), (1, "B#2")]
