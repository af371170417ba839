"""The accuracy that ``query`` reports on a terminal."""

import pytest

import hbindex
from hbindex.api import query
from hbindex.rotations.algebra import BALL_RADII
from tests.helpers.samples import (
    CHEMOKINE,
    DEHYDROGENASE,
    THIOREDOXIN,
    get_atom_lines,
    get_residue_number,
    replace_columns,
    write_lines,
)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["match", "align", "learned"])
def test_accuracy_leaves_out_chains_that_the_snapshot_holds(method, run_cli):
    errors = hbindex.query(THIOREDOXIN, method=method)["error"].to_numpy()
    inner_share, outer_share = ((errors < BALL_RADII[volume]).mean() for volume in (0.1, 1.0))
    summary, note, *_ = run_cli("query", CHEMOKINE, THIOREDOXIN, "-m", method, "-f", "table").out.splitlines()
    assert summary == f"84 bonds: {inner_share:.1%} predicted within 15°, and {outer_share:.1%} within 33°"
    assert note.startswith("The accuracy is of 62 bonds: it leaves out 1 chain that the snapshot")


def test_renamed_and_truncated_copy_gets_no_accuracy(example_snapshot, run_cli):
    path = write_lines(
        [replace_columns(line, 22, "Q") for line in get_atom_lines(200) if get_residue_number(line) > 5], "renamed.pdb"
    )
    summary, _, header, *_ = run_cli(
        "query", path, "-m", "align", "-i", example_snapshot, "-f", "table"
    ).out.splitlines()
    assert summary.endswith("bonds: no accuracy, as the snapshot holds every chain (90% identity or more)")
    assert "error" in header


@pytest.mark.slow
def test_learned_leaves_out_its_training_chains_with_another_snapshot(run_cli):
    hbindex.build(hbindex.example("2wci"), index="other")
    assert "predicted within" in run_cli("query", CHEMOKINE, "-i", "other", "-m", "align", "-f", "table").out
    assert "no accuracy" in run_cli("query", CHEMOKINE, "-i", "other", "-m", "learned", "-f", "table").out


@pytest.mark.slow
def test_topology_file_gets_no_accuracy_and_no_note(run_cli):
    run_cli("topology", CHEMOKINE, "-o", "x.topology.json")
    assert run_cli("query", "x.topology.json", "-f", "table").out.splitlines()[0] == "22 bonds"


@pytest.mark.slow
def test_machine_readable_formats_load_no_sequences(run_cli, monkeypatch):
    monkeypatch.setattr(query, "load_training_chains", lambda *_: pytest.fail("loaded the training chains"))
    assert len(run_cli("query", THIOREDOXIN).rows) == 62


@pytest.mark.slow
@pytest.mark.parametrize("inputs", [[THIOREDOXIN], [THIOREDOXIN, DEHYDROGENASE], [CHEMOKINE, "--model", "all"]])
def test_occurrences_are_shown_at_80_columns(inputs, run_cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    lines = run_cli("query", *inputs, "-f", "table").out.splitlines()
    assert next(line for line in lines if " donor " in line).endswith("  occurrences")
