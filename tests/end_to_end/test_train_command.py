"""``hbindex train``, and the use of the models that it writes.

An export to ONNX takes seconds, so each network is trained in only one test, which makes all the checks that need it.
"""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import hbindex
from hbindex.support.resources import get_data_path
from tests.helpers.samples import (
    DEHYDROGENASE,
    EXAMPLES,
    THIOREDOXIN,
    build_homologue,
    get_atom_lines,
    get_residue_number,
    rotate_peptide_units,
    write_lines,
)

TRAIN_COMMAND = ["train", "--output", "models"]
BACKBONE_PATHS = list(EXAMPLES.glob("*.cif.gz"))


@pytest.fixture
def pytorch():
    return pytest.importorskip("torch")


def assert_predicts_states(run_cli, *options):
    """Predict thioredoxin's secondary structure with the trained models, and check that each residue has a row."""
    (chain,) = hbindex.read(THIOREDOXIN).chains
    Path("query.fasta").write_text(f">a\n{chain.sequence}\n")
    assert len(run_cli("sequence", "predict", "query.fasta", "--models", "models", *options).rows) == len(
        chain.sequence
    )


@pytest.mark.slow
def test_trained_tables_are_usable(example_snapshot, run_cli):
    run_cli(*TRAIN_COMMAND, "--index", example_snapshot, "--only", "tables,rotamers")
    for method in ("gor", "neighbours", "chou-fasman"):
        assert_predicts_states(run_cli, "--method", method)
    assert run_cli("rotamers", "--residue", "Val", "--models", "models").rows[0]["rotamer"] == "t"


@pytest.mark.slow
def test_finished_run_is_not_replaced_without_force(example_snapshot, run_cli):
    command = [*TRAIN_COMMAND, "--index", example_snapshot, "--only", "tables"]
    run_cli(*command)
    Path("models/other.checkpoint").touch()
    Path("models/windows.parquet").unlink()
    assert "--force" in run_cli(*command, code=1).err


@pytest.mark.slow
def test_tables_are_trained_on_a_packed_snapshot_without_pytorch(packed_snapshot):
    script = "import sys; sys.modules['torch'] = None; from hbindex.cli.main import main; main()"
    arguments = [*TRAIN_COMMAND, "--index", packed_snapshot, "--only", "tables"]
    result = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert len(result.stderr.splitlines()) >= 5
    assert len(list(Path("models").glob("*.parquet"))) == 5


@pytest.mark.slow
def test_slim_snapshot_is_rejected(packed_snapshot, run_cli):
    run_cli("snapshot", "export", packed_snapshot, "slim", "--slim")
    assert "hbindex build" in run_cli(*TRAIN_COMMAND, "--index", "slim", "--only", "tables", code=1).err


@pytest.mark.slow
@pytest.mark.external
def test_interrupted_secondary_structure_run_resumes_and_writes_usable_networks(
    pytorch, example_snapshot, run_cli, monkeypatch
):
    monkeypatch.setattr("hbindex.training.secondary_structure.deep_network._LAYER_DISTANCES", [(1, 2)])
    length = len(hbindex.topology(THIOREDOXIN)["sequence"])
    pq.write_table(pa.table({"entry": ["2YOI"], "chain": ["A"], "percent": [b"\5" * 20 * length]}), "profiles.parquet")
    command = [*TRAIN_COMMAND, "--index", example_snapshot, "--only", "tables,states", "--epochs", 1]
    command += ["--profiles", "profiles.parquet"]

    def interrupt_run(*_):
        raise hbindex.InputError("interrupted")

    with monkeypatch.context() as patch:
        patch.setattr("hbindex.training.export.convert_to_onnx", interrupt_run)
        assert "interrupted" in run_cli(*command, code=1).err
    assert Path("models/states_deep.checkpoint").exists()
    assert "--force" in run_cli(*command, "--seed", 1, code=1).err  # only the same run may resume
    run_cli(*command)
    assert not list(Path("models").glob("*.checkpoint"))

    for options in (["--method", "network"], [], ["--msa", "query.fasta"]):
        assert_predicts_states(run_cli, *options)
    near_copy = write_lines([line for line in get_atom_lines(999) if get_residue_number(line) > 1])
    result = run_cli("sequence", "evaluate", near_copy, "--models", "models", "-m", "network", code=1)
    assert "90% or more identity" in result.err


@pytest.mark.slow
@pytest.mark.external
def test_trained_rotation_ensemble_is_usable(pytorch, example_snapshot, run_cli, monkeypatch):
    monkeypatch.setattr("hbindex.training.rotations.fitting.NETWORK_WIDTH", 32)
    monkeypatch.setattr("hbindex.training.rotations.fitting.LAYER_COUNT", 2)
    # The examples fit in one batch of this size, and any more would be padding.
    monkeypatch.setattr("hbindex.training.rotations.task._BASE_BATCH_SIZE", 1536)
    run_cli(*TRAIN_COMMAND, "--index", example_snapshot, "--only", "rotations", "--epochs", "40,5")
    assert not list(Path("models").glob("*.checkpoint"))
    assert "--force" in run_cli(*TRAIN_COMMAND, "--index", example_snapshot, code=1).err

    rows = hbindex.query(EXAMPLES, method="learned", models="models")
    assert (rows["error"].to_numpy() < 1).mean() > 0.4  # a random rotation gives 0.05
    assert "trained on" in run_cli("evaluate", THIOREDOXIN, "--method", "learned", "--models", "models", code=1).err


@pytest.mark.slow
@pytest.mark.external
def test_recalibration_fits_confidence_and_keeps_the_weights(pytorch, run_cli, monkeypatch):
    monkeypatch.setattr("hbindex.training.calibration.MIN_SAMPLE_COUNT", 500)
    Path("models").mkdir()
    for file_name in ("rotations.onnx", "precedents.onnx"):
        shutil.copy(get_data_path(file_name), "models")
    command = [*TRAIN_COMMAND, "--only", "calibration", "--valid", EXAMPLES]
    assert "--force" in run_cli(*command, code=1).err
    run_cli(*command, "--force")

    rows = hbindex.query(EXAMPLES, method="learned", models="models")
    assert rows["predicted_x"] == hbindex.query(EXAMPLES, method="learned")["predicted_x"]
    rows = rows.filter(np.array(rows["entry"]) != "2SDF")  # a near-copy of a training chain is not calibrated on
    hit_rate = (rows["error"].to_numpy() < 0.5766).mean()
    assert np.mean(rows["confidence"]) == pytest.approx(hit_rate, abs=0.001)


@pytest.mark.slow
@pytest.mark.external
def test_homologue_stage_reports_each_missing_prerequisite(pytorch, example_snapshot, run_cli, monkeypatch):
    monkeypatch.setattr("hbindex.training.calibration.MIN_SAMPLE_COUNT", 500)
    command = [*TRAIN_COMMAND, "--index", example_snapshot, "--only", "precedents"]
    assert "--only rotations" in run_cli(*command, code=1).err
    shutil.copy(get_data_path("rotations.onnx"), "models")
    assert "--valid" in run_cli(*command, code=1).err
    assert "have homologous bonds" in run_cli(*command, "--valid", THIOREDOXIN, code=1).err


@pytest.mark.slow
@pytest.mark.external
def test_homologue_network_trained_on_families_reduces_the_error(pytorch, run_cli, monkeypatch):
    monkeypatch.setattr("hbindex.training.calibration.MIN_SAMPLE_COUNT", 500)
    Path("models").mkdir()
    shutil.copy(get_data_path("rotations.onnx"), "models")
    hbindex.build([build_homologue(path, seed) for path in BACKBONE_PATHS for seed in range(3)], index="families")
    hbindex.build(build_homologue(DEHYDROGENASE, 0), index="other_family")
    query_command = ["query", DEHYDROGENASE, "--method", "learned", "--models", "models", "--index", "other_family"]

    unrefined = run_cli(*query_command)
    assert "--only precedents" in unrefined.err
    run_cli(*TRAIN_COMMAND, "--index", "families", "--only", "precedents", "--epochs", 40, "--valid", THIOREDOXIN)
    refined = run_cli(*query_command)
    unrefined_error = np.mean([float(row["error"]) for row in unrefined.rows])
    refined_error = np.mean([float(row["error"]) for row in refined.rows])
    assert refined_error < 0.8 * unrefined_error


@pytest.mark.slow
@pytest.mark.external
def test_peptide_check_trained_from_structures_detects_flips(pytorch, run_cli, monkeypatch):
    monkeypatch.setattr("hbindex.training.calibration.MIN_SAMPLE_COUNT", 200)
    monkeypatch.setattr("hbindex.training.peptides.task._BATCH_RESIDUE_COUNT", 300)
    command = [*TRAIN_COMMAND, "--only", "peptides", "--epochs", 25]
    assert "--structures" in run_cli(*command, code=2).err
    for path in BACKBONE_PATHS:
        command += ["--structures", path]
    assert "--valid" in run_cli(*command, code=1).err
    run_cli(*command, "--valid", DEHYDROGENASE)
    assert [path.name for path in Path("models").iterdir()] == ["peptides.onnx"]

    (chain,) = hbindex.read(DEHYDROGENASE).chains
    flipped_indices = np.arange(4, 300, 9)
    flipped = hbindex.Structure.from_backbone(
        rotate_peptide_units(chain.backbone, flipped_indices, 180), chain.sequence
    )
    original_p_values = hbindex.validate(DEHYDROGENASE, by_peptide=True, models="models")["p_value"].to_numpy()
    flipped_p_values = hbindex.validate(flipped, by_peptide=True, models="models")["p_value"].to_numpy()
    assert (original_p_values < 0.1).mean() == pytest.approx(0.1, abs=0.01)
    assert (flipped_p_values[flipped_indices] < 0.1).mean() > 0.7
