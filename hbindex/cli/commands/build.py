"""The command ``hbindex build``."""

import time
from typing import Annotated

from typer import Option

import hbindex
from hbindex.cli import options
from hbindex.cli.flag_groups import SelectionFlags, expand_flag_groups
from hbindex.cli.terminal import print_message, show_progress
from hbindex.support.errors import format_count


@expand_flag_groups
def build(
    index: Annotated[str, Option("--index", "-i", help="The new snapshot's name, or a path ending in .duckdb.")],
    inputs: options.OptionalInputs = None,
    as_of: options.AsOf = None,
    source: Annotated[
        str | None, Option("--from", metavar="OLD", help="Add INPUT to this snapshot's chains, or cut it down.")
    ] = None,
    prune: Annotated[
        bool, Option("--prune", help="With --from: keep neither chains that INPUT lacks, nor OLD's filters.")
    ] = False,
    max_resolution: options.MaxResolution = None,
    max_r_factor: options.MaxRFactor = None,
    xray_only: options.XrayOnly = None,
    max_identity: Annotated[
        float | None, Option(help="Cull by sequence identity, as 0.6 or 60. Needs MMseqs2.")
    ] = None,
    preset: options.Preset = None,
    chains: options.Chains = None,
    *,
    selection: SelectionFlags,
    tertiary: Annotated[bool, Option("--tertiary", help="Put tertiary contacts in the patterns.")] = False,
    force: options.Force = False,
    workers: Annotated[int | None, Option(help="How many cores to use. Default: all.")] = None,
    memory_limit: Annotated[str | None, Option(metavar="SIZE", help="For all processes together, as in 6GB.")] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run the shards on this Dask scheduler.")] = None,
) -> None:
    """Index structures as a new snapshot."""
    from hbindex.store.locations import resolve_snapshot_path

    start_time = time.monotonic()
    with show_progress() as progress:
        (provenance,) = hbindex.build(
            inputs or (),
            index=index,
            as_of=as_of,
            source=source,
            prune=prune,
            max_resolution=max_resolution,
            max_r_factor=max_r_factor,
            xray_only=xray_only,
            max_identity=max_identity,
            preset=preset,
            chains=chains,
            **selection.to_keywords(),
            tertiary=tertiary,
            force=force,
            workers=workers,
            memory_limit=memory_limit,
            scheduler=scheduler,
            progress=progress,
        ).to_pylist()
    counts = ", ".join(format_count(provenance[f"{noun}_count"], noun) for noun in ("chain", "bond", "pattern"))
    if source is not None:
        changes = ", ".join(f"{provenance[change]:,} {change}" for change in ("kept", "added", "replaced", "dropped"))
        print_message(f"chains, against {source}: {changes}")
    seconds = time.monotonic() - start_time
    path = resolve_snapshot_path(index)
    print_message(f"built {path} in {seconds:.0f} s: {counts}, {provenance['clustered_count']:,} clustered")
