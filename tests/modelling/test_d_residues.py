"""D residues get the mirror image of the library."""

import gemmi
import numpy as np
import pytest

import hbindex
from tests.helpers.samples import (
    get_atom_lines,
    get_atom_name,
    get_coordinates,
    get_residue_number,
    replace_columns,
    replace_coordinates,
    write_lines,
)

IMPROPER_ATOMS = "CA", "N", "C", "CB"  # their dihedral is about 35° in an L residue
D_NAMES = {"ALA": "DAL", "LEU": "DLE", "ILE": "DIL", "THR": "DTH", "PRO": "DPR", "ASP": "DAS", "MET": "MED"}


@pytest.fixture
def enantiomers():
    """Paths of an L chain and its mirror image, in which only the residues in ``D_NAMES`` have the PDB's D names."""
    lines = get_atom_lines(80)
    mirrored = [replace_coordinates(line, get_coordinates(line) * [-1, 1, 1]) for line in lines]
    renamed = [replace_columns(line, 18, D_NAMES.get(line[17:20], line[17:20])) for line in mirrored]
    return write_lines(lines, "l.pdb"), write_lines(renamed, "d.pdb")


def read_atoms(path):
    """Read the first chain's coordinates, keyed by residue number, residue name and atom name."""
    structure = gemmi.read_structure(str(path))
    return {
        (residue.seqid.num, residue.name, residue_atom.name): residue_atom.pos.tolist()
        for residue in structure[0][0]
        for residue_atom in residue
    }


@pytest.mark.slow
def test_rotamer_listing_is_mirrored(enantiomers):
    l_rows, d_rows = (hbindex.rotamers(path) for path in enantiomers)
    assert d_rows["probability"] == l_rows["probability"]
    for column in ("phi", "psi", "chi1", "chi2", "observed_chi1", "observed_chi4"):
        np.testing.assert_allclose(d_rows[column].to_numpy(), -l_rows[column].to_numpy())
    for column in ("rotamer", "observed_rotamer"):
        mirrored_names = dict(zip(l_rows[column].to_pylist(), d_rows[column].to_pylist(), strict=True))
        assert [mirrored_names[name] for name in ("mt", "tp", "m(90)", "endo")] == ["pt", "tm", "p(90)", "endo"]


@pytest.mark.slow
def test_accuracy_equals_that_of_the_l_form(enantiomers):
    l_path, d_path = enantiomers
    assert hbindex.rotamers(d_path, evaluate=True) == hbindex.rotamers(l_path, evaluate=True)


@pytest.mark.slow
def test_built_side_chains_are_mirrored_and_keep_their_names(enantiomers):
    l_path, d_path = enantiomers
    hbindex.rotamers(l_path, build="l.cif")
    hbindex.rotamers(d_path, build="d.cif")
    l_atoms = read_atoms("l.cif")
    d_atoms = read_atoms("d.cif")
    assert set(d_atoms) == set(read_atoms(d_path))
    assert np.allclose(list(d_atoms.values()), np.array(list(l_atoms.values())) * [-1, 1, 1], atol=0.002)


@pytest.mark.slow
def test_one_d_residue_in_an_l_backbone_is_built_as_d():
    backbone = [line for line in get_atom_lines(30) if get_atom_name(line) in ("N", "CA", "C", "O")]
    hbindex.rotamers(
        write_lines(
            [replace_columns(line, 18, "DLE") if get_residue_number(line) == 10 else line for line in backbone]
        ),
        build="out.cif",
    )
    improper_angles = {
        residue.seqid.num: np.degrees(gemmi.calculate_dihedral(*(residue[name][0].pos for name in IMPROPER_ATOMS)))
        for residue in gemmi.read_structure("out.cif")[0][0]
        if residue.name != "GLY"
    }
    assert improper_angles.pop(10) < -25
    assert min(improper_angles.values()) > 25
    (row,) = [row for row in hbindex.rotamers("out.cif", top=1).to_pylist() if row["name"] == "DLE"]
    assert row["rotamer"] == row["observed_rotamer"] == "pt"
