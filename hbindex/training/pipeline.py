"""The stages of ``hbindex train``, and the order in which they run.

PyTorch is imported only when a network stage runs, so the table stages work without it.
"""

import json
import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import pyarrow as pa
import pyarrow.parquet as pq

from hbindex.modelling.rotamer_library import count_rotamers
from hbindex.pipeline.batching import iter_bond_batches
from hbindex.pipeline.bond_batch import BondBatch
from hbindex.pipeline.options import InputOptions
from hbindex.secondary_structure.counting import fit_tables
from hbindex.secondary_structure.profiles import read_profiles
from hbindex.sources import reading
from hbindex.sources.inputs import Inputs, PathName, expand_inputs, get_input_names, raise_error
from hbindex.store.locations import SnapshotLocation
from hbindex.store.snapshot import Snapshot, open_snapshot
from hbindex.structure.chain import Chain
from hbindex.structure.structure import Selection
from hbindex.support.arrays import Floats
from hbindex.support.errors import InputError, SnapshotError, log
from hbindex.support.files import open_atomic_writer, write_text
from hbindex.support.progress import Progress

if TYPE_CHECKING:
    from hbindex.training.run import TrainingRun

type StageName = Literal["tables", "rotamers", "states", "rotations", "precedents", "peptides", "calibration"]
type PathValidator = Callable[[Path], object]  # raises if the path must not be written

_RUN_FILE_NAME = "run.checkpoint"  # describes the unfinished run in an output directory


@dataclass(frozen=True)
class TrainingRequest:
    """The validated arguments of ``hbindex.train``."""

    output_directory: Path
    snapshot_location: SnapshotLocation | Snapshot
    stage_names: Collection[str]
    are_stages_explicit: bool  # whether the user named the stages, in which case none may be skipped
    epochs: Sequence[float]  # empty for each stage's default
    peptide_inputs: Inputs | None
    validation_inputs: Inputs | None
    profiles_path: PathName | None
    seed: int
    device: str | None
    force: bool


@dataclass(frozen=True)
class _StageInputs:
    """The data that the stages share."""

    request: TrainingRequest
    optional_snapshot: Snapshot | None  # None if no selected stage needs one
    profiles: dict[tuple[str, str], Floats] | None  # by entry and chain
    validation_batch: BondBatch | None

    @property
    def snapshot(self) -> Snapshot:
        """The snapshot, for a stage that requires one."""
        assert self.optional_snapshot is not None
        return self.optional_snapshot

    def get_epochs(self, default: float) -> float:
        """Return the first requested number of epochs, or else ``default``."""
        return self.request.epochs[0] if self.request.epochs else default


@dataclass(frozen=True)
class Stage[Function]:
    """One value of ``only=``: the files that it writes, and the function that fits them."""

    name: StageName
    file_names: tuple[str, ...]
    fit: Function
    is_skippable: bool = False  # if the snapshot lacks its data, and the user did not name it


def _fit_rotamer_table(snapshot: Snapshot) -> dict[str, pa.Table]:
    return {"rotamers": count_rotamers(snapshot)}


def _run_peptide_stage(run: TrainingRun, inputs: _StageInputs) -> list[Path]:
    """Train the peptide check's network, and return its checkpoint paths."""
    from hbindex.training.peptides.fitting import fit_peptide_network

    request = inputs.request
    assert request.peptide_inputs is not None
    training_models = _read_models(request.peptide_inputs)
    validation_models = None if request.validation_inputs is None else _read_models(request.validation_inputs)
    return fit_peptide_network(run, inputs.get_epochs(default=10.0), training_models, validation_models)


def _run_secondary_structure_stage(run: TrainingRun, inputs: _StageInputs) -> list[Path]:
    """Train the secondary structure networks, and return their checkpoint paths."""
    from hbindex.training.secondary_structure.fitting import fit_deep_network, fit_tandem_network

    checkpoint_paths = fit_deep_network(run, inputs.snapshot, inputs.get_epochs(default=10.0))
    tandem_epochs = inputs.get_epochs(default=12.0)
    checkpoint_paths += fit_tandem_network(run, inputs.snapshot, tandem_epochs, profiles=None)
    if inputs.profiles is not None:
        checkpoint_paths += fit_tandem_network(run, inputs.snapshot, tandem_epochs, inputs.profiles)
    return checkpoint_paths


def _run_rotation_stage(run: TrainingRun, inputs: _StageInputs) -> list[Path]:
    """Train the ensemble that predicts rotations, and return its checkpoint paths."""
    from hbindex.training.rotations.fitting import fit_rotation_ensemble

    member_epochs = inputs.request.epochs or (20.0, 20.0)
    return fit_rotation_ensemble(run, inputs.snapshot, member_epochs, inputs.validation_batch)


def _run_homologue_stage(run: TrainingRun, inputs: _StageInputs) -> list[Path]:
    """Train the network that refines predictions with homologous bonds, and return its checkpoint paths."""
    from hbindex.training.rotations.fitting import fit_homologue_network

    return fit_homologue_network(run, inputs.snapshot, inputs.get_epochs(default=4.0), inputs.validation_batch)


# The stages in running order. A table stage returns its tables by name. A network stage writes its files, and returns
# the paths of its checkpoints.
TABLE_STAGES: tuple[Stage[Callable[[Snapshot], dict[str, pa.Table]]], ...] = (
    Stage(
        "tables",
        ("propensities.parquet", "turn_pairs.parquet", "gor.parquet", "environments.parquet", "windows.parquet"),
        fit_tables,
    ),
    Stage("rotamers", ("rotamers.parquet",), _fit_rotamer_table, is_skippable=True),
)
NETWORK_STAGES: tuple[Stage[Callable[[TrainingRun, _StageInputs], list[Path]]], ...] = (
    Stage("peptides", ("peptides.onnx",), _run_peptide_stage),
    Stage("states", ("states_deep.onnx", "states.onnx"), _run_secondary_structure_stage),
    Stage("rotations", ("rotations.onnx",), _run_rotation_stage),
    Stage("precedents", ("precedents.onnx",), _run_homologue_stage, is_skippable=True),
)


def list_default_stages(has_peptide_inputs: bool) -> list[StageName]:
    """Return the stages that run without ``only=``: all of them, but ``peptides`` only if ``has_peptide_inputs``."""
    return [stage.name for stage in TABLE_STAGES + NETWORK_STAGES if has_peptide_inputs or stage.name != "peptides"]


def needs_pytorch(stage_names: Collection[str]) -> bool:
    """Return whether any of ``stage_names`` trains or calibrates a network."""
    return not set(stage_names) <= {stage.name for stage in TABLE_STAGES}


def run_stages(request: TrainingRequest, validate_output_path: PathValidator, progress: Progress) -> None:
    """Run the stages that ``request`` names, resuming from any checkpoints, and delete the checkpoints on success.

    ``validate_output_path`` is called on each output file before any stage starts.
    """
    needs_snapshot = set(request.stage_names) != {"peptides"}
    with open_snapshot(request.snapshot_location) if needs_snapshot else nullcontext() as snapshot:
        inputs = _load_stage_inputs(request, snapshot)
        run_file = _start_run(inputs, validate_output_path)
        _run_table_stages(inputs)
        checkpoint_paths = _run_network_stages(inputs, progress) if needs_pytorch(request.stage_names) else []
        for path in (run_file, *checkpoint_paths):
            path.unlink()


def run_calibration(request: TrainingRequest, validate_output_path: PathValidator) -> None:
    """Recalibrate the rotation networks in the output directory on the validation inputs of ``request``."""
    from hbindex.training.rotations.fitting import recalibrate_networks

    assert request.validation_inputs is not None
    path = request.output_directory / "rotations.onnx"
    validate_output_path(path)
    if path.exists() and not request.force:
        raise InputError(f"{path} exists; pass `force=True` to replace its calibration")
    validation_batch = _read_validation_batch(request.validation_inputs)
    recalibrate_networks(request.output_directory, request.snapshot_location, validation_batch)


def _load_stage_inputs(request: TrainingRequest, snapshot: Snapshot | None) -> _StageInputs:
    """Check that ``snapshot`` has bonds, and read the profiles and the validation structures of ``request``."""
    if snapshot:
        snapshot.require_bonds()
    profiles = None if request.profiles_path is None else read_profiles(Path(request.profiles_path))
    validation_batch = None
    if request.validation_inputs is not None and not {"rotations", "precedents"}.isdisjoint(request.stage_names):
        validation_batch = _read_validation_batch(request.validation_inputs)
    return _StageInputs(request, snapshot, profiles, validation_batch)


def _start_run(inputs: _StageInputs, validate_output_path: PathValidator) -> Path:
    """Check the output files, record the run in its output directory, and return the path of that record.

    Without ``force``, existing files may be replaced only by the same run, resumed after an interruption.
    """
    request = inputs.request
    file_names = _list_output_files(inputs)
    description = _describe_run(inputs, file_names)
    request.output_directory.mkdir(parents=True, exist_ok=True)
    run_file = request.output_directory / _RUN_FILE_NAME
    is_resumed = run_file.is_file() and run_file.read_bytes() == description.encode()
    for file_name in file_names:
        path = request.output_directory / file_name
        validate_output_path(path)
        if path.exists() and not request.force and not is_resumed:
            raise InputError(f"{path} exists; pass `force=True` to replace it")
    write_text(run_file, description)
    return run_file


def _list_output_files(inputs: _StageInputs) -> list[str]:
    """Return the names of the files that the selected stages write, in the order that run files store them."""
    stages = [stage for stage in TABLE_STAGES + NETWORK_STAGES if stage.name in inputs.request.stage_names]
    stages.sort(key=lambda stage: stage.name == "peptides")  # runs first among the networks, but is stored last
    file_names = [file_name for stage in stages for file_name in stage.file_names]
    if "states" in inputs.request.stage_names and inputs.profiles is not None:
        file_names.append("states_profile.onnx")
    return file_names


def _describe_run(inputs: _StageInputs, file_names: list[str]) -> str:
    """Return the JSON that identifies a run by its data, options and output ``file_names``. It is compared as text."""
    request = inputs.request
    content_hash = inputs.optional_snapshot and inputs.optional_snapshot.info["content_hash"]
    input_names = [get_input_names(group) for group in (request.peptide_inputs, request.validation_inputs) if group]
    profiles_path = request.profiles_path and os.fspath(request.profiles_path)
    return json.dumps([content_hash, file_names, request.epochs, request.seed, input_names, profiles_path])


def _run_table_stages(inputs: _StageInputs) -> None:
    """Fit all the selected tables and only then write them, so that a failed stage leaves none behind."""
    request = inputs.request
    tables: dict[str, pa.Table] = {}
    for stage in TABLE_STAGES:
        if stage.name in request.stage_names:
            with _skip_if_data_missing(stage.is_skippable and not request.are_stages_explicit):
                tables |= stage.fit(inputs.snapshot)
    for name, table in tables.items():
        with open_atomic_writer(request.output_directory / f"{name}.parquet") as stream:
            pq.write_table(table, stream, compression="zstd", compression_level=19)


def _run_network_stages(inputs: _StageInputs, progress: Progress) -> list[Path]:
    """Train and save the selected networks, and return the paths of their checkpoints."""
    from hbindex.training.run import TrainingRun
    from hbindex.training.trainer import select_device

    request = inputs.request
    run = TrainingRun(request.output_directory, request.seed, select_device(request.device), progress)
    checkpoint_paths = []
    for stage in NETWORK_STAGES:
        if stage.name in request.stage_names:
            with _skip_if_data_missing(stage.is_skippable and not request.are_stages_explicit):
                checkpoint_paths += stage.fit(run, inputs)
    return checkpoint_paths


@contextmanager
def _skip_if_data_missing(may_skip: bool) -> Iterator[None]:
    """If ``may_skip``, turn a ``SnapshotError`` in the block into a warning."""
    try:
        yield
    except SnapshotError as error:
        if not may_skip:
            raise
        log.warning("%s; this stage is skipped", error)


def _read_models(inputs: Inputs) -> list[list[Chain]]:
    """Read ``inputs``, and return the chains of each structural model."""
    return [
        structure.all_chains for structure in reading.iter_structures(expand_inputs(inputs), Selection(), raise_error)
    ]


def _read_validation_batch(inputs: Inputs) -> BondBatch:
    """Read ``inputs`` into a single batch of bonds."""
    batches = list(iter_bond_batches(inputs, InputOptions()))
    if not batches:
        raise InputError("`valid=` has no structures")
    return BondBatch.from_batches(batches)
