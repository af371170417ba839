"""The ``topology`` command."""

import json
from pathlib import Path

import pytest

import hbindex
from tests.helpers.samples import get_atom_lines, get_residue_number, replace_columns, translate_atom, write_lines


@pytest.mark.slow
@pytest.mark.parametrize("method", ["match", "align", "learned"])
@pytest.mark.usefixtures("small_default_snapshot")
def test_topology_file_gives_the_same_prediction_as_its_structure(method, run_cli):
    structure_path = write_lines([line for line in get_atom_lines() if get_residue_number(line) not in (60, 61, 62)])
    run_cli("topology", structure_path, "--output", "x.topology.json")
    assert "---" in json.loads(Path("x.topology.json").read_text())["sequence"]
    expected = hbindex.query(structure_path, method=method)
    actual = hbindex.query("x.topology.json", method=method)
    columns = ["donor", "acceptor", "donor_name", "length", "twisted", "predicted_x", "predicted_y", "predicted_z"]
    assert actual.select(columns) == expected.select(columns)
    assert actual["error"].null_count == len(actual)


def test_selected_chain_without_interchain_bonds_is_written_without_context(run_cli):
    path = write_lines(
        get_atom_lines() + [replace_columns(translate_atom(line, 80), 22, "B") for line in get_atom_lines(40)]
    )
    assert [chain["name"] for chain in json.loads(run_cli("topology", path).out)["chains"]] == ["A", "B"]
    assert len(json.loads(run_cli("topology", path, "--chain", "B").out)["sequence"]) == 40
