import pytest

from tests.helpers.samples import compute_bond_geometry, get_atom_lines, write_lines


@pytest.fixture
def clean_bonds():
    """The bond geometry of the unedited sample, which is saved as clean.pdb."""
    rows = compute_bond_geometry(write_lines(get_atom_lines(), "clean.pdb"))
    assert len(rows) > 50
    return rows
