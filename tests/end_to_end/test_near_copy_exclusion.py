"""``hbindex evaluate`` excludes the chains that are near-copies of training chains."""

import pytest

import hbindex
from tests.helpers.samples import CHEMOKINE, get_atom_lines, get_residue_number, write_lines


@pytest.mark.slow
def test_evaluate_excludes_and_counts_a_near_copy_of_a_snapshot_chain(example_snapshot, run_cli):
    near_copy = write_lines([line for line in get_atom_lines(999) if get_residue_number(line) > 1])
    hbindex.snapshot.export(example_snapshot, "slim", slim=True)
    for snapshot in (example_snapshot, "slim"):
        result = run_cli("evaluate", near_copy, "-m", "align", "-i", snapshot, code=1)
        assert "left out 1 chain with 90% or more identity" in result.err
    result = run_cli("evaluate", near_copy, "-m", "learned", "-i", example_snapshot, code=1)
    assert "only their exact copies" not in result.err


def test_evaluate_excludes_a_chain_of_the_built_in_snapshot(run_cli):
    assert "left out 1 chain with 90%" in run_cli("evaluate", CHEMOKINE, code=1).err
