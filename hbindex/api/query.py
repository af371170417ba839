"""The public functions ``query`` and ``query_batches``, which predict each bond's rotation."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import pyarrow as pa

from hbindex.api.arguments import ChainNames, build_input_options
from hbindex.evaluation.accuracy import RADII, AccuracyCounts, load_training_chains
from hbindex.models.registry import ModelDirectory
from hbindex.pipeline.batching import LARGE_BATCH_SIZE, SMALL_BATCH_SIZE, iter_prediction_batches
from hbindex.pipeline.options import InputOptions
from hbindex.prediction.methods import MethodName, PredictorOptions, ScoreName, reject_unused_options
from hbindex.prediction.substitution import MatrixName
from hbindex.sources.inputs import Inputs, OnError, raise_error
from hbindex.store.locations import SnapshotLocation
from hbindex.store.snapshot import Snapshot, open_snapshot
from hbindex.support.argument_validation import validate_arguments
from hbindex.support.errors import format_count, log

type AccuracyCallback = Callable[[dict[str, int]], None]


def query(
    inputs: Inputs | dict[str, Any],
    *,
    index: SnapshotLocation | Snapshot = None,
    method: MethodName = "match",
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
    on_accuracy: AccuracyCallback | None = None,
) -> pa.Table:
    """Predict each bond's rotation from the bonds around it.

    Args:
        inputs: Structure or topology files, directories, archives, PDB or AlphaFold ids, or structures in memory: one,
            or any iterable. Or one dict such as ``topology`` gives.
        index: A snapshot's name or path, or an open ``Snapshot``. By default ``$HBINDEX_INDEX``, or else the built-in
            one.
        method: ``match`` looks up exact patterns, ``align`` the most similar one, and ``learned`` is a network.
        score: For ``match``: which of the paper's two scores ranks the patterns.
        twist: Whether the predictor is told which bonds are twisted, which is one bit of the answer.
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
        on_accuracy: Called once, after the last row, with a dict of counts: ``bond_count``; ``excluded_chain_count``,
            the near-copies of chains that the predictor has seen; ``scored_bond_count``, the bonds of the other chains
            with coordinates; and how many of those are predicted within 15° and 33°, ``within_15_count`` and
            ``within_33_count``. It costs a look-up of each sequence.

    Returns:
        A row per bond: the columns of ``bonds``; the rotation vector ``predicted_x``, ``predicted_y`` and
        ``predicted_z``, and its ``error``, in radians, or NULL if nothing matches; and the method's columns. ``file``
        stays last. A chain that the snapshot holds is predicted partly from itself; ``evaluate`` leaves those out.

        - ``match``: the winning ``pattern``; its setting ``window_size``, ``remote``, ``twist`` and ``classes``; its
          ``occurrences``, their ``spread`` in radians, and its ``score``.
        - ``align``: ``length_sequence``, ``matched_sequence`` and their ``score``.
        - ``learned``: ``confidence``, the probability that the error is under 0.5766 radians.

    >>> import hbindex
    >>> helix = {"sequence": "AEELLKKA", "bonds": [{"donor": d, "acceptor": d - 4} for d in (5, 6, 7, 8)]}
    >>> hbindex.query(helix)["predicted_y"].to_numpy().round()
    array([1., 1., 1., 1.])
    """
    batches = query_batches(
        inputs,
        index=index,
        method=method,
        score=score,
        twist=twist,
        matrix=matrix,
        gap=gap,
        clustered_only=clustered_only,
        models=models,
        chain=chain,
        model=model,
        assembly=assembly,
        single_chains=single_chains,
        min_plddt=min_plddt,
        on_error=on_error,
        on_accuracy=on_accuracy,
    )
    return pa.concat_tables(batches)


@validate_arguments
def query_batches(
    inputs: Inputs | dict[str, Any],
    *,
    index: SnapshotLocation | Snapshot = None,
    method: MethodName = "match",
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
    on_accuracy: AccuracyCallback | None = None,
) -> Iterator[pa.Table]:
    """Yield the rows of ``query`` a table at a time, for more input than fits in memory.

    The arguments and columns are those of ``query``. There is at least one table.

    >>> import hbindex
    >>> [rows["error"].null_count for rows in hbindex.query_batches(hbindex.example("all"))]
    [0]
    """
    predictor_options = PredictorOptions(
        name=method, score=score, matrix=matrix, gap=gap, clustered_only=clustered_only, models=models
    )
    options = build_input_options(
        chain=chain, model=model, assembly=assembly, single_chains=single_chains, min_plddt=min_plddt, on_error=on_error
    )
    reject_unused_options([predictor_options])
    with open_snapshot(index) as snapshot:
        yield from _predict_batches(inputs, options, snapshot, predictor_options, twist, on_accuracy)


def _predict_batches(
    inputs: Inputs | dict[str, Any],
    options: InputOptions,
    snapshot: Snapshot,
    method: PredictorOptions,
    twist: bool,
    on_accuracy: AccuracyCallback | None,
) -> Iterator[pa.Table]:
    """Yield the predictions of ``method`` for each batch of ``inputs``. At the end, report unmatched bonds."""
    predict = method.create_predictor(snapshot)
    if method.name == "match":
        options = replace(options, selection=snapshot.parameters.pattern_type.adapt_selection(options.selection))
    training_chains = None if on_accuracy is None else load_training_chains(snapshot, [method])
    accuracy = AccuracyCounts()
    unmatched_count = 0
    batch_size = SMALL_BATCH_SIZE if method.name == "learned" else LARGE_BATCH_SIZE
    for batch in iter_prediction_batches(inputs, options, reads_sequence=method.reads_sequence, batch_size=batch_size):
        rows = batch.filter_output_rows(batch.append_predictions(predict(batch.get_predictor_topology(twist))))
        unmatched_count += rows["predicted_x"].null_count
        if training_chains is not None:
            accuracy.add_batch(batch, rows, training_chains)
        yield rows
    if unmatched_count:
        log.warning("no clustered pattern matches %s, whose prediction is empty", format_count(unmatched_count, "bond"))
    if on_accuracy is not None:
        on_accuracy(_summarise_accuracy(accuracy))


def _summarise_accuracy(accuracy: AccuracyCounts) -> dict[str, int]:
    """Convert ``accuracy`` to the dict that the ``on_accuracy`` argument of ``query`` receives."""
    inner_radius, outer_radius = RADII
    return {
        "bond_count": accuracy.bond_count,
        "excluded_chain_count": accuracy.excluded_chain_count,
        "scored_bond_count": accuracy.scored_bond_count,
        "within_15_count": accuracy.hit_counts[inner_radius],
        "within_33_count": accuracy.hit_counts[outer_radius],
    }
