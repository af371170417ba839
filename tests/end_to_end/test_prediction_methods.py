"""The command's handling of prediction methods, their models, and placeholder sequences."""

import json
import shutil
from pathlib import Path

import pytest

import hbindex
from hbindex.pipeline.batching import read_single_model
from hbindex.prediction.learned import LearnedPredictor
from hbindex.structure.structure import Selection
from hbindex.support.resources import get_data_path
from tests.helpers.samples import (
    DEHYDROGENASE,
    THIOREDOXIN,
    get_atom_lines,
    get_atom_name,
    replace_columns,
    write_lines,
)

PLACEHOLDER_MESSAGE = "as unknown sequence in 1 chain"


def test_option_of_another_method_raises_usage_error(run_cli):
    assert "--gap applies only to --method align" in run_cli("query", THIOREDOXIN, "--gap", -1, code=2).err


def test_unknown_method_raises_usage_error(run_cli):
    assert "takes 'match'" in run_cli("query", THIOREDOXIN, "--method", "guess", code=2).err


@pytest.mark.slow
def test_model_file_of_the_wrong_type_is_rejected(run_cli):
    Path("models").mkdir()
    for file_name in ("rotations.onnx", "precedents.onnx"):
        shutil.copy(get_data_path("rotations.onnx"), Path("models", file_name))
    result = run_cli("query", THIOREDOXIN, "-m", "learned", "--models", "models", code=1)
    assert "precedents.onnx holds another" in result.err


@pytest.mark.slow
def test_directory_without_peptide_model_falls_back_to_built_in(run_cli):
    Path("models").mkdir()
    shutil.copy(get_data_path("rotations.onnx"), "models")
    result = run_cli("validate", THIOREDOXIN, "--models", "models", "--by-chain")
    assert result.out == run_cli("validate", THIOREDOXIN, "--by-chain").out
    assert "built-in" in result.err


def test_missing_models_directory_does_not_fall_back_to_built_in(run_cli):
    assert "no such model" in run_cli("validate", THIOREDOXIN, "--models", "missing", "--by-peptide", code=1).err


@pytest.mark.slow
def test_slim_snapshot_gives_unrefined_predictions(packed_snapshot, run_cli):
    run_cli("snapshot", "export", packed_snapshot, "slim", "--slim")
    result = run_cli("query", DEHYDROGENASE, "--method", "learned", "--index", "slim")
    assert "uses no homologous bonds" in result.err
    expected = LearnedPredictor.load()(read_single_model(DEHYDROGENASE, Selection()).topology)
    assert [float(row["confidence"]) for row in result.rows] == expected["confidence"].to_pylist()


@pytest.mark.slow
@pytest.mark.parametrize("residue_name", ["GLY", "UNK"])
def test_placeholder_sequence_is_logged_and_rows_keep_its_residue_names(residue_name, run_cli):
    design = write_lines(
        [
            replace_columns(line, 18, residue_name)
            for line in get_atom_lines()
            if get_atom_name(line) in ("N", "CA", "C", "O")
        ]
    )
    Path("topology.json").write_text(json.dumps(hbindex.topology(design)))
    for command in (["query", "topology.json"], ["query", design, "-m", "learned"], ["validate", design]):
        assert run_cli(*command).err.count(PLACEHOLDER_MESSAGE) == 1
    assert {row["donor_name"] for row in run_cli("query", design).rows} == {residue_name}
    assert PLACEHOLDER_MESSAGE in run_cli("evaluate", design).err
    # Neither alignment nor `bonds` reads the sequence.
    assert PLACEHOLDER_MESSAGE not in run_cli("evaluate", design, "-m", "align").err
    assert PLACEHOLDER_MESSAGE not in run_cli("query", design, "-m", "align").err
    assert "placeholder" not in run_cli("bonds", design).err


@pytest.mark.slow
def test_real_sequence_is_not_logged_as_a_placeholder(run_cli):
    assert "placeholder" not in run_cli("query", THIOREDOXIN).err
