"""The public function ``build``, which indexes structures as a snapshot."""

from contextlib import ExitStack
from datetime import date
from pathlib import Path

import pyarrow as pa

from hbindex.api.arguments import ChainNames, parse_assembly_id, parse_chain_names, parse_date, parse_model_choice
from hbindex.indexing import build as snapshot_builder
from hbindex.indexing.ingest.culling import require_mmseqs
from hbindex.indexing.resource_limits import ResourceLimits
from hbindex.indexing.workspace import check_target
from hbindex.sources.id_lists import read_id_list
from hbindex.sources.inputs import Inputs, PathName, collect_inputs, expand_inputs, get_input_names
from hbindex.store.locations import SnapshotLocation, resolve_writable_path
from hbindex.store.parameters import BuildParameters, Preset
from hbindex.store.snapshot import Snapshot, open_snapshot
from hbindex.support.argument_validation import validate_arguments
from hbindex.support.errors import UsageError, log
from hbindex.support.progress import Progress, ignore_progress


@validate_arguments
def build(
    inputs: Inputs = (),
    *,
    index: PathName,
    as_of: date | str | None = None,
    source: SnapshotLocation | Snapshot = None,
    prune: bool = False,
    max_resolution: float | None = None,
    max_r_factor: float | None = None,
    xray_only: bool | None = None,
    max_identity: float | None = None,
    preset: Preset | None = None,
    chains: PathName | None = None,
    chain: ChainNames = (),
    model: int | str | None = None,
    assembly: int | str | None = None,
    single_chains: bool = False,
    tertiary: bool = False,
    force: bool = False,
    workers: int | None = None,
    memory_limit: str | None = None,
    scheduler: str | None = None,
    progress: Progress = ignore_progress,
) -> pa.Table:
    """Index structures as a new snapshot. A file that cannot be read is skipped, and recorded in the table ``skipped``.

    Args:
        inputs: Structure files, directories, archives, PDB or AlphaFold ids, or structures in memory: one, or any
            iterable.
        index: The new snapshot's name, or a path that ends in ``.duckdb``.
        as_of: Only entries first released up to this day, such as ``"2014-01-31"``.
        source: An older snapshot, open or not, to add the inputs to under its filters or, with no inputs, to cut down.
        prune: Keep neither those of ``source``'s chains that the inputs lack, nor its filters.
        max_resolution: In Å. An entry with none fails.
        max_r_factor: R-work, as a fraction. An entry with none fails.
        xray_only: Only X-ray structures. False overrides a preset or an older snapshot.
        max_identity: Cull by sequence identity, as a fraction or in percent. It needs MMseqs2.
        preset: The paper's selection: X-ray, 2.0 Å, R 0.2 and 60% identity. Other arguments override it.
        chains: The path of a PISCES list, or another list, of the entries or chains to take.
        chain: Index only these chains of ``inputs``, as ``"A"``, ``"A,B"`` or a list. By default all.
        model: A model's number, or ``"all"``. By default the first.
        assembly: The id of a biological assembly to build from each file first. A file without it is skipped.
        single_chains: Take each chain alone, as the paper does. By default bonds are computed in the whole model,
            unless ``source`` has single chains.
        tertiary: Put tertiary contacts in the patterns. They need side chains.
        force: Replace an existing snapshot.
        workers: How many cores to use. By default all.
        memory_limit: For all processes together, such as ``"6GB"``. By default three quarters of the memory.
        scheduler: The address of a Dask scheduler to run the work on.
        progress: Called with the name of the current stage, and the completed fraction of the job, from 0 to 1.

    Returns:
        One row, as ``snapshot.show`` gives. With ``source``, it also counts the chains that were ``kept``, ``added``,
        ``replaced`` and ``dropped``.

    >>> import hbindex
    >>> hbindex.build(hbindex.example("all"), index="to-2010.duckdb", as_of="2010-01-01")["chain_count"][0].as_py()
    4
    """
    inputs = collect_inputs(inputs)
    input_names = get_input_names(inputs)
    if not input_names and source is None:
        raise UsageError("give `inputs=` to index, or an older snapshot as `source=`")
    if prune and (not input_names or source is None):
        raise UsageError("`prune=True` needs both `inputs=` and `source=`")
    if max_identity and max_identity > 1:  # a percentage
        max_identity /= 100
    listed_chains = None if chains is None else _read_chain_list(Path(chains))
    parameters = BuildParameters(
        as_of=parse_date(as_of),
        max_resolution=max_resolution,
        max_r_factor=max_r_factor,
        xray_only=xray_only,
        max_identity=max_identity,
        chain_list=listed_chains,
        chain=parse_chain_names(chain),
        model=parse_model_choice(model),
        assembly=parse_assembly_id(assembly),
        single_chains=single_chains,
        tertiary=tertiary,
    ).apply_preset(preset)
    output_path = resolve_writable_path(index)
    resource_limits = ResourceLimits.from_options(workers, memory_limit)
    check_target(output_path, force)
    with ExitStack() as stack:
        source_snapshot = None if source is None else stack.enter_context(open_snapshot(source))
        if source_snapshot:
            source_snapshot.require_bonds()
            if input_names:
                parameters = _inherit_parameters(parameters, source_snapshot.parameters, prune)
            else:
                parameters = parameters.inherit_for_subset(source_snapshot.parameters)
        if parameters.max_identity is not None:
            require_mmseqs()
        config = snapshot_builder.BuildConfig(
            output_path,
            input_names,
            expand_inputs(inputs),
            parameters,
            source_snapshot,
            prune,
            force,
            resource_limits,
            scheduler,
            progress,
            inherits_as_of=as_of is None,
            close_source_snapshot=stack.close,
        )
        return pa.Table.from_pylist([snapshot_builder.run_build(config)])


def _read_chain_list(path: Path) -> tuple[tuple[str, str | None], ...]:
    """Read the list at ``path`` as sorted pairs of entry and chain. The chain is None if the whole entry is listed."""
    pairs = [(item.entry, item.chain) for item in read_id_list(path)]
    return tuple(sorted(pairs, key=str))


def _inherit_parameters(requested: BuildParameters, source: BuildParameters, prune: bool) -> BuildParameters:
    """Combine the ``requested`` parameters with those of the ``source`` snapshot that inputs are added to.

    With ``prune``, nothing is inherited. Any outcome that the user may not expect is logged.
    """
    if prune:
        if requested.format_options() != source.format_options():
            log.warning(
                "`prune=True` uses only the options given now; the old snapshot had %s",
                source.format_options() or "none",
            )
        return requested
    combined = requested.inherit_for_addition(source)
    if combined != requested:
        log.info("with the old snapshot's filters, this build has %s", combined.format_options())
    if relaxed_filters := combined.format_relaxed_filters(source):
        log.warning(
            "chains that the old snapshot's %s left out come back only if their files are given", relaxed_filters
        )
    return combined
