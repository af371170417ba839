"""``hbindex evaluate`` and ``hbindex paper``."""

from pathlib import Path

import pytest

import hbindex
from tests.helpers.samples import (
    CHEMOKINE,
    DEHYDROGENASE,
    EXAMPLES,
    THIOREDOXIN,
    get_atom_lines,
    get_residue_number,
    replace_columns,
    write_lines,
    write_mutant_copies,
)

HELD_OUT_PATHS = sorted(set(EXAMPLES.iterdir()) - {CHEMOKINE})  # the chemokine is a near-copy of a built-in chain


@pytest.mark.slow
def test_accuracy_table_agrees_with_query_errors(run_cli):
    options = ["--method", "match,align", "--intervals", "--best-cluster", "--plot", "curves.svg"]
    result = run_cli("evaluate", *HELD_OUT_PATHS, *options)
    assert "left out 0 chains" in result.err
    assert len(result.rows) == 10
    row = {column: float(value) for column, value in result.rows[2].items()}  # the 1% ball
    query_options = {"match": {}, "match_no_twist": {"twist": False}, "align": {"method": "align"}}
    for column, keywords in query_options.items():
        errors = hbindex.query(HELD_OUT_PATHS, **keywords)["error"].to_numpy()
        assert row[column] == round(100 * (errors < 0.5766).mean(), 2)
        assert row[f"{column}_low"] < row[column] < row[f"{column}_high"]
    assert row["best_cluster"] > row["match"]
    assert "match no twist" in Path("curves.svg").read_text()


@pytest.mark.slow
def test_evaluate_excludes_chains_of_the_snapshot(example_snapshot, run_cli):
    assert "left out 8 chains" in run_cli("evaluate", EXAMPLES, "--index", example_snapshot, code=1).err
    unrelated_path = write_lines(
        [replace_columns(line, 18, "ALA") if get_residue_number(line) % 3 else line for line in get_atom_lines()]
    )
    result = run_cli("evaluate", THIOREDOXIN, unrelated_path, "--index", example_snapshot)
    assert "in 1 chain; left out 1 chain " in result.err


@pytest.mark.slow
def test_paper_builds_a_snapshot_from_training_structures(run_cli):
    training_directory = write_mutant_copies(Path("train"), 12)
    assert "Table 5" in run_cli("paper", DEHYDROGENASE, "--train", training_directory, "--format", "table").out
