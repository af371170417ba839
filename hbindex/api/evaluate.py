"""The public functions ``evaluate`` and ``paper``, which score predictions against observed rotations."""

import tempfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Literal

import pyarrow as pa

from hbindex.api.arguments import PLOT_SUFFIXES, ChainNames, build_input_options
from hbindex.evaluation import metrics
from hbindex.evaluation.outcomes import evaluate_methods
from hbindex.evaluation.paper import build_paper_tables
from hbindex.models.registry import ModelDirectory
from hbindex.pipeline.batching import iter_bond_batches
from hbindex.pipeline.options import InputOptions
from hbindex.prediction.methods import MethodName, PredictorOptions, ScoreName, reject_unused_options
from hbindex.prediction.substitution import MatrixName
from hbindex.sources.inputs import Inputs, OnError, PathName, raise_error
from hbindex.store.locations import SnapshotLocation
from hbindex.store.output_paths import validate_output_path
from hbindex.store.snapshot import Snapshot, open_snapshot
from hbindex.structure.structure import Selection
from hbindex.support.argument_validation import list_unique_choices, validate_arguments
from hbindex.support.errors import UsageError
from hbindex.support.overwrite_guard import track_files
from hbindex.support.progress import Progress, ignore_progress

_REQUIRED_METHODS = {"settings": "match", "calibration": "learned"}  # by table
_TABLE_BUILDERS = {
    "dssp": metrics.build_dssp_table,
    "settings": metrics.build_settings_table,
    "calibration": metrics.build_calibration_table,
}


@validate_arguments
@track_files()
def evaluate(
    inputs: Inputs,
    *,
    index: SnapshotLocation | Snapshot = None,
    method: MethodName | Iterable[MethodName] = "match",
    table: Literal["accuracy", "dssp", "settings", "calibration"] = "accuracy",
    intervals: bool = False,
    best_cluster: bool = False,
    plot: PathName | None = None,
    score: ScoreName = "windowed",
    twist: bool = True,
    matrix: MatrixName = "simple",
    gap: float | None = None,
    clustered_only: bool = False,
    models: ModelDirectory = None,
    chain: ChainNames = (),
    model: int | str | None = None,
    assembly: int | str | None = None,
    single_chains: bool = False,
    min_plddt: float | None = None,
    on_error: OnError = raise_error,
) -> pa.Table:
    """Score predictions against the observed rotations. Near-copies of training chains are left out.

    Args:
        inputs: Structure files, directories, archives, PDB or AlphaFold ids, or structures in memory: one, or any
            iterable.
        index: A snapshot's name or path, or an open ``Snapshot``. By default ``$HBINDEX_INDEX``, or else the built-in
            one.
        method: One or several of the methods of ``query``.
        table: Which table to return.
        intervals: Add 95% intervals to ``accuracy``, from resampling chains.
        best_cluster: Add the bound from always choosing the nearest matching cluster, knowing the answer.
        plot: A PNG, SVG or PDF file for the cumulative error curves.
        score: For ``match``: which of the paper's two scores ranks the patterns.
        twist: Each method is run with twists and, as ``METHOD_no_twist``, without. If False, only without.
        matrix: For ``align``: the substitution matrix.
        gap: For ``align``: the gap score. By default -5 for ``simple``, and -1 for the others.
        clustered_only: For ``align``: search only the patterns that were seen 30 times or more.
        models: A directory that ``train`` wrote. By default ``$HBINDEX_MODELS``, or else the built-in models.
        chain: Only the bonds with an end in these chains, as ``"A"``, ``"A,B"`` or a list. By default all.
        model: A model's number, or ``"all"``. By default the first.
        assembly: The id of a biological assembly to build first. Its copies of chain A are A, A-2, A-3 and so on.
        single_chains: Take each chain alone, as the paper does.
        min_plddt: Leave out the bonds with a residue whose pLDDT, from 0 to 100, is lower.
        on_error: Called with the ``InputError`` of each input that cannot be used. By default the error is raised.

    Returns:
        Percentages of bonds.

        - ``accuracy``: a row per error threshold, with its ``radius`` in radians and the ``volume`` of that ball in
          percent of all rotations, and a column per method.
        - ``dssp``: the commonest ``dssp`` classes, their ``bonds``, and a column per method for the 1% ball.
        - ``settings``: ``method``, ``parameter``, ``value``, ``bonds``, ``share``, ``within_0_1`` and ``within_1``.
        - ``calibration``: ``method``, ``tenth``, ``bonds``, the mean ``confidence`` and ``within_1``.

    >>> import hbindex
    >>> hbindex.evaluate(hbindex.example("2yoi")).to_pylist()[2]["volume"]
    1.0
    """
    method_names = list_unique_choices(method) or list_unique_choices("match")
    methods = [
        PredictorOptions(name=name, score=score, matrix=matrix, gap=gap, clustered_only=clustered_only, models=models)
        for name in method_names
    ]
    options = build_input_options(
        chain=chain, model=model, assembly=assembly, single_chains=single_chains, min_plddt=min_plddt, on_error=on_error
    )
    reject_unused_options(methods)
    required_method = _REQUIRED_METHODS.get(table)
    if required_method and required_method not in method_names:
        raise UsageError(f'`table="{table}"` needs `method="{required_method}"`')
    plot_path = None if plot is None else validate_output_path(plot, PLOT_SUFFIXES)
    with open_snapshot(index) as snapshot:
        options = replace(options, selection=snapshot.parameters.pattern_type.adapt_selection(options.selection))
        outcomes = evaluate_methods(
            iter_bond_batches(inputs, options), snapshot, _list_variants(methods, twist), best_cluster
        )
    if plot_path:
        from hbindex.report import plots

        plots.save_figure(plots.draw_error_curves(outcomes.get_errors()), plot_path)
    if table == "accuracy":
        return metrics.build_accuracy_table(outcomes, intervals)
    return _TABLE_BUILDERS[table](outcomes)


def _list_variants(methods: Iterable[PredictorOptions], twist: bool) -> dict[str, tuple[PredictorOptions, bool]]:
    """Map each result column to its method, and to whether that method is told which bonds are twisted."""
    variants: dict[str, tuple[PredictorOptions, bool]] = {}
    for method in methods:
        if twist:
            variants[method.name] = (method, True)
        variants[f"{method.name}_no_twist"] = (method, False)
    return variants


@validate_arguments
def paper(
    test: Inputs,
    *,
    train: Inputs | None = None,
    index: SnapshotLocation | Snapshot = None,
    on_error: OnError = raise_error,
    progress: Progress = ignore_progress,
) -> pa.Table:
    """Make the paper's Tables 1, 2, 3 and 5 from these structures, beside its own figures. Each chain is taken alone.

    Args:
        test: The structures to test on, as for ``evaluate``.
        train: Structures to build a temporary snapshot from.
        index: The snapshot to use instead. One with tertiary contacts gives only its column of Table 3.
        on_error: Called with the ``InputError`` of each input that cannot be used. By default the error is raised.
        progress: Called with the name of the current stage, and the completed fraction of the job, from 0 to 1.

    Returns:
        A row per cell: ``table``, ``column`` and ``row``, and ``ours`` and the ``paper``'s figure, in percent of bonds.

    >>> import hbindex
    >>> hbindex.paper(hbindex.example("2yoi")).to_pylist()[0]["paper"]
    49.56
    """
    if train is not None and index is not None:
        raise UsageError("give either `train=` or `index=`")
    if train is not None:
        from hbindex.api.build import build

        with tempfile.TemporaryDirectory() as temp_directory:
            snapshot_path = Path(temp_directory, "train.duckdb")
            build(train, index=snapshot_path, single_chains=True, progress=progress)
            return paper(test, index=snapshot_path, on_error=on_error)
    with open_snapshot(index) as snapshot:
        selection = snapshot.parameters.pattern_type.adapt_selection(Selection(single_chains=True))
        batches = iter_bond_batches(test, InputOptions(selection=selection, on_error=on_error))
        return build_paper_tables(batches, snapshot)
