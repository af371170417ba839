"""The ``min_plddt`` filter."""

import pytest

import hbindex
from tests.helpers.samples import get_atom_lines, get_residue_number, replace_columns, write_lines

LAST_CONFIDENT_RESIDUE = 40


def write_structure(confident_b_factor, other_b_factor):
    """Write a PDB file with one B factor up to ``LAST_CONFIDENT_RESIDUE`` and another after it. Return its path."""
    lines = []
    for line in get_atom_lines():
        b_factor = confident_b_factor if get_residue_number(line) <= LAST_CONFIDENT_RESIDUE else other_b_factor
        lines.append(replace_columns(line, 61, f"{b_factor:6.2f}"))
    return write_lines(lines)


@pytest.mark.slow
@pytest.mark.usefixtures("small_default_snapshot")
def test_min_plddt_keeps_only_bonds_between_confident_residues():
    path = write_structure(90, 30)
    rows = hbindex.query(path).to_pylist()
    expected = [row for row in rows if max(int(row["donor"]), int(row["acceptor"])) <= LAST_CONFIDENT_RESIDUE]
    assert hbindex.query(path, min_plddt=70).to_pylist() == expected
    assert 0 < len(expected) < len(rows)


@pytest.mark.parametrize("b_factors", [(1, 0), (1, 1), (100, 0)])
def test_binary_mask_is_not_treated_as_plddt(b_factors, caplog):
    path = write_structure(*b_factors)
    assert hbindex.bonds(path, min_plddt=70) == hbindex.bonds(path)
    assert "not pLDDT" in caplog.text


@pytest.mark.parametrize("b_factors", [(0.9, 0.3), (1, 0.3), (0.9, 0)])
def test_plddt_on_a_scale_of_0_to_1_filters_with_a_warning(b_factors, caplog):
    expected = hbindex.bonds(write_structure(90, 30), min_plddt=70)
    caplog.clear()
    assert hbindex.bonds(write_structure(*b_factors), min_plddt=70) == expected
    assert [record.levelname for record in caplog.records if "pLDDT under 70" in record.message] == ["WARNING"]
