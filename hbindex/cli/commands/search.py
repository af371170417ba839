"""The command ``hbindex search``."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import hbindex
from hbindex.cli import options
from hbindex.cli.columns import round_values
from hbindex.cli.output import OutputWriter
from hbindex.cli.tables import TableFormatter

if TYPE_CHECKING:
    import pyarrow as pa


def search(
    input: Annotated[str, Argument(metavar="INPUT", help="A structure or topology file, or a PDB or AlphaFold id.")],
    residues: Annotated[
        list[str],
        Option(
            "--residues", "-r", metavar="RUNS", help="As 30-38, A30-38 or 30,31,32; or 10-15,40-45 if bonds join them."
        ),
    ],
    mismatches: Annotated[int, Option(metavar="N", help="Bonds that may be missing or extra.")] = 0,
    max_rmsd: Annotated[
        float | None, Option(metavar="Å", help="List only hits within this CA RMSD, and take preferences from them.")
    ] = None,
    limit: Annotated[int, Option(metavar="N", help="The most rows; 0 for all.")] = 100,
    plot: Annotated[Path | None, Option(help="Also draw a sequence logo in this PNG or SVG file.")] = None,
    superposed: Annotated[
        Path | None, Option(metavar="FILE.cif", help="Also write the rows' CA traces on top of the query.")
    ] = None,
    index: options.Index = None,
    chain: Annotated[str | None, Option(help="The chain, if different ones have those residues.")] = None,
    model: Annotated[int | None, Option(metavar="N", help="Which model. Default: the first.")] = None,
    format: options.Format = None,
    output: options.OutputPath = None,
) -> None:
    """Find where else some residues' bonds occur."""
    writer = OutputWriter(format, output)
    rows = hbindex.search(
        input,
        ",".join(residues),
        mismatches=mismatches,
        max_rmsd=max_rmsd,
        limit=limit,
        plot=plot,
        superposed=superposed,
        index=index,
        chain=chain,
        model=model,
    )
    writer.stream_tables([rows], _format_pages)


def _format_pages(pages: Iterator[pa.Table]) -> Iterator[str]:
    """Format the hits in ``pages`` below a legend. With no hits, yield nothing."""
    formatter = TableFormatter(["dssp", "resolution"])
    for page_index, page in enumerate(filter(len, pages)):
        if page_index == 0:
            yield "mismatches: bonds missing or extra   rmsd: of CA atoms, in Å   resolution: Å"
        columns = page.to_pydict()
        if columns["rmsd"][0] is None:  # the query is a topology
            del columns["rmsd"]
        else:
            columns["rmsd"] = round_values(columns["rmsd"], decimals=2)
        yield formatter.format_page(columns)
