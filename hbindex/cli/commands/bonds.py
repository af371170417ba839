"""The command ``hbindex bonds``."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

import hbindex
from hbindex.cli import options
from hbindex.cli.columns import format_bond_columns, format_rotations
from hbindex.cli.flag_groups import SelectionFlags, expand_flag_groups
from hbindex.cli.output import OutputWriter
from hbindex.cli.source_columns import buffer_pages
from hbindex.cli.tables import TableFormatter
from hbindex.support.errors import format_count

if TYPE_CHECKING:
    import pyarrow as pa


@expand_flag_groups
def bonds(
    inputs: options.Inputs,
    *,
    selection: SelectionFlags,
    min_plddt: options.MinPlddt = None,
    format: options.Format = None,
    output: options.OutputPath = None,
) -> None:
    """List the backbone hydrogen bonds, with their observed rotations."""
    writer = OutputWriter(format, output)
    batches = hbindex.bond_batches(
        inputs,
        **selection.to_keywords(),
        min_plddt=min_plddt,
        on_error=writer.report_error,
    )
    writer.stream_tables(batches, _format_pages)


def _format_pages(pages: Iterator[pa.Table]) -> Iterator[str]:
    """Format the bonds in ``pages``, below a count of each motif and a legend."""
    motif_counts = Counter[str | None]()

    def count_motifs(page: pa.Table) -> pa.Table:
        """Add the motifs of ``page`` to the running counts, and return ``page``."""
        motif_counts.update(page["motif"].to_pylist())
        return page

    with buffer_pages(map(count_motifs, pages)) as (sources, buffered_pages):
        total = format_count(motif_counts.total(), "bond")
        motifs = ", ".join(f"{count:,} {name or 'unnamed'}" for name, count in motif_counts.most_common())
        yield f"{total}: {motifs}" if motifs else total
        yield "donor: N-H   acceptor: C=O   rotation: vector in degrees   energy: kcal/mol"
        formatter = TableFormatter(["twisted", "dssp", "length", "energy", *sources.get_redundant_names()])
        for page in buffered_pages:
            rows = page.to_pydict()
            columns = format_bond_columns(rows, sources)
            columns["rotation"] = format_rotations(rows, "observed")
            columns["twisted"] = rows["twisted"]
            columns["energy"] = rows["energy"]
            yield formatter.format_page(columns)
