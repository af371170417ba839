"""The command ``hbindex fetch``."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import hbindex
from hbindex.cli import options
from hbindex.cli.output import OutputWriter
from hbindex.cli.terminal import show_progress

if TYPE_CHECKING:
    import pyarrow as pa


def fetch(
    into: Annotated[Path, Option(metavar="DIRECTORY", help="Where to save the files.")],
    ids: Annotated[
        list[str] | None, Argument(metavar="[ID]...", help="PDB or AlphaFold ids, or files that list them.")
    ] = None,
    chains: options.Chains = None,
    search: Annotated[bool, Option("--search", help="Search RCSB, by default with the paper's criteria.")] = False,
    as_of: options.AsOf = None,
    max_resolution: options.MaxResolution = None,
    max_r_factor: options.MaxRFactor = None,
    xray_only: options.XrayOnly = None,
    preset: options.Preset = None,
    format: options.Format = None,
    output: options.OutputPath = None,
) -> None:
    """Download a training set. Run it again to resume."""
    writer = OutputWriter(format, output)
    with show_progress() as progress:
        rows = hbindex.fetch(
            ids or (),
            into=into,
            chains=chains,
            search=search,
            as_of=as_of,
            max_resolution=max_resolution,
            max_r_factor=max_r_factor,
            xray_only=xray_only,
            preset=preset,
            on_error=writer.report_error,
            progress=progress,
        )
    writer.write_table(rows, _format_status_counts)


def _format_status_counts(table: pa.Table) -> str:
    """Summarise the ``status`` column of ``table``, as in "2 downloaded, 1 present"."""
    counts = Counter(table["status"].to_pylist())
    return ", ".join(f"{count:,} {status}" for status, count in sorted(counts.items())) or "nothing to download"
