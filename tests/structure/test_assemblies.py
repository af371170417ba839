"""Biological assemblies are built from PDB and mmCIF headers."""

import gemmi
import numpy as np
import pytest

import hbindex
from tests.structure.sample_files import OPERATORS, write_mmcif_assembly, write_pdb_assembly


@pytest.mark.parametrize(
    "create_input",
    [write_pdb_assembly, lambda: write_mmcif_assembly("1-3"), lambda: gemmi.read_structure(str(write_pdb_assembly()))],
    ids=["pdb", "mmcif", "gemmi"],
)
def test_copies_have_gemmi_coordinates_and_wwpdb_names(create_input):
    structure = gemmi.read_structure(str(write_pdb_assembly()))
    expected_chains = gemmi.make_assembly(structure.assemblies[0], structure[0], gemmi.HowToNameCopiedChain.AddNumber)
    actual_chains = hbindex.read(create_input(), assembly=1).chains
    assert [chain.name for chain in actual_chains] == ["A", "A-2", "A-3"]
    for actual, expected in zip(actual_chains, expected_chains, strict=True):
        assert np.allclose(actual.backbone[:, 1], [residue["CA"][0].pos.tolist() for residue in expected], atol=1e-3)


def apply_operator(operator, coordinates):
    return coordinates @ operator[:, :3].T + operator[:, 3]


def test_operator_product_applies_the_last_factor_first():
    path = write_mmcif_assembly("(X0)(1,2)")
    backbone = hbindex.read(path).chains[0].backbone
    _, second_copy = hbindex.read(path, assembly="1").chains
    assert np.allclose(second_copy.backbone, apply_operator(OPERATORS[3], apply_operator(OPERATORS[1], backbone)))


def test_assembly_of_a_structure_in_memory_is_built_once():
    path = write_pdb_assembly()
    expected = hbindex.bonds(path, assembly=1)
    assert hbindex.bonds(hbindex.read(path), assembly=1) == expected
    assert hbindex.bonds(hbindex.read(path, assembly=1), assembly=1) == expected
