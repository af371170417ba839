"""The public function ``train``. It validates its arguments, and ``training.pipeline`` runs the stages."""

from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

import pyarrow as pa

from hbindex.sources.inputs import Inputs, PathName, collect_inputs
from hbindex.store.locations import SnapshotLocation
from hbindex.store.output_paths import validate_output_path
from hbindex.store.snapshot import Snapshot
from hbindex.support.argument_validation import list_unique_choices, validate_arguments
from hbindex.support.errors import UsageError
from hbindex.support.overwrite_guard import track_files
from hbindex.support.progress import Progress, ignore_progress
from hbindex.training.pipeline import (
    StageName,
    TrainingRequest,
    list_default_stages,
    needs_pytorch,
    run_calibration,
    run_stages,
)

_TRAINING_PACKAGES = ("torch", "onnx", "onnxscript")  # the `train` extra
_MAX_EPOCHS = 1e6
_MAX_SEED = (1 << 32) - 1


@validate_arguments
@track_files()
def train(
    *,
    output: PathName,
    index: SnapshotLocation | Snapshot = None,
    only: StageName | Iterable[StageName] = (),
    epochs: float | Iterable[float] | None = None,
    structures: Inputs | None = None,
    valid: Inputs | None = None,
    profiles: PathName | None = None,
    seed: int = 0,
    device: str | None = None,
    force: bool = False,
    progress: Progress = ignore_progress,
) -> pa.Table:
    """Fit the models and tables on a snapshot with bonds. If interrupted, the same call resumes from checkpoints.

    Args:
        output: The directory to write, which other functions then take as ``models``.
        index: A snapshot's name or path, or an open ``Snapshot``. By default ``$HBINDEX_INDEX``, or else the built-in
            one.
        only: The stages to run. By default ``tables``, ``rotamers``, ``states``, ``rotations`` and ``precedents``, and
            also ``peptides`` if there are ``structures``. All but the first two need PyTorch. ``precedents`` needs the
            ``rotations`` model in ``output``. ``calibration`` refits the confidence and p-values of those two models,
            and cannot be combined with another stage.
        epochs: Passes over the data. Several values train an ensemble of rotation networks.
        structures: Error-free structures to train the peptide check on. It needs N, C and O, which a snapshot lacks.
        valid: Structures to calibrate the rotation model and the peptide check on. By default 2% are held out.
        profiles: A Parquet file of profiles, to train the network that takes alignments.
        seed: The same seed gives the same model on one machine.
        device: A PyTorch device. By default a GPU if there is one.
        force: Replace existing models.
        progress: Called with the name of the current task, and the fraction of it that is complete, from 0 to 1.

    Returns:
        A row per ``file`` in the directory, with its size in ``bytes``.

    >>> import hbindex
    >>> _ = hbindex.build(hbindex.example("2yoi"), index="mine.duckdb")
    >>> len(hbindex.train(output="models", index="mine.duckdb", only="tables"))
    5
    """
    requested_stages = list_unique_choices(only)
    request = TrainingRequest(
        output_directory=Path(output),
        snapshot_location=index,
        stage_names=requested_stages or list_default_stages(has_peptide_inputs=structures is not None),
        are_stages_explicit=bool(requested_stages),
        peptide_inputs=None if structures is None else collect_inputs(structures),
        validation_inputs=None if valid is None else collect_inputs(valid),
        epochs=[epochs] if isinstance(epochs, int | float) else list(epochs or ()),
        profiles_path=profiles,
        seed=seed,
        device=device,
        force=force,
    )
    _validate_request(request)
    if "calibration" in request.stage_names:
        run_calibration(request, _validate_model_path)
    else:
        run_stages(request, _validate_model_path, progress)
    return _list_model_files(request.output_directory)


def _validate_request(request: TrainingRequest) -> None:
    """Raise ``UsageError`` if the options in ``request`` are out of range, conflict, or need a missing package."""
    stage_names = request.stage_names
    if not all(0 < epochs < _MAX_EPOCHS for epochs in request.epochs) or not 0 <= request.seed <= _MAX_SEED:
        raise UsageError(f"`epochs=` must be above 0, and `seed=` from 0 to {_MAX_SEED}")
    if ("peptides" in stage_names) != (request.peptide_inputs is not None):
        raise UsageError('the peptide check is trained with both `only="peptides"` and `structures=`')
    if needs_pytorch(stage_names) and not all(map(find_spec, _TRAINING_PACKAGES)):
        raise UsageError("training a network needs PyTorch: pip install '.[train]', or pass `only=\"tables,rotamers\"`")
    if "calibration" in stage_names and (len(stage_names) > 1 or request.validation_inputs is None):
        raise UsageError('`only="calibration"` needs `valid=`, and cannot be combined with another stage')


def _validate_model_path(path: Path) -> None:
    """Raise if ``path`` must not be written. A previously trained model may be replaced."""
    validate_output_path(path, overwrite_model=True)


def _list_model_files(directory: Path) -> pa.Table:
    """Return the path and size of each network and table in ``directory``."""
    paths = sorted(path for path in directory.iterdir() if path.suffix in (".onnx", ".parquet"))
    return pa.table({"file": [str(path) for path in paths], "bytes": [path.stat().st_size for path in paths]})
