"""The command ``hbindex paper``."""

from itertools import groupby
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import hbindex
from hbindex.cli import options
from hbindex.cli.output import OutputWriter
from hbindex.cli.tables import format_table
from hbindex.cli.terminal import show_progress

if TYPE_CHECKING:
    import pyarrow as pa

_DSSP_TABLE_NUMBER = 5


def paper(
    test: Annotated[list[str], Argument(metavar="TEST...", help="The test structures.")],
    train: Annotated[list[str] | None, Option(metavar="INPUT", help="Build a temporary snapshot from these.")] = None,
    index: options.Index = None,
    format: options.Format = None,
    output: options.OutputPath = None,
) -> None:
    """Make the paper's Tables 1, 2, 3 and 5, beside its own figures."""
    writer = OutputWriter(format, output)
    with show_progress() as progress:
        rows = hbindex.paper(test, train=train or None, index=index, on_error=writer.report_error, progress=progress)
    writer.write_table(rows, _format_tables)


def _format_tables(cells: pa.Table) -> str:
    """Format ``cells``, which has one row per table cell, as the paper's tables with its figures in brackets."""
    blocks = []
    for table_number, group in groupby(cells.to_pylist(), lambda cell: cell["table"]):
        table_cells = list(group)
        row_heading = "DSSP" if table_number == _DSSP_TABLE_NUMBER else "ball"
        columns = {row_heading: list(dict.fromkeys(cell["row"] for cell in table_cells))}
        for cell in table_cells:
            percentage = "     -" if cell["ours"] is None else f"{cell['ours']:6.2f}"
            columns.setdefault(cell["column"], []).append(f"{percentage} ({cell['paper']:.2f})")
        blocks.append(f"Table {table_number}: percent of bonds, with the paper's in brackets\n{format_table(columns)}")
    return "\n\n".join(blocks)
