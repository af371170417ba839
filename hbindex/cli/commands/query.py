"""The command ``hbindex query``."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import hbindex
from hbindex.cli import options
from hbindex.cli.columns import convert_to_degrees, format_bond_columns, format_rotations
from hbindex.cli.flag_groups import PredictorFlags, SelectionFlags, expand_flag_groups
from hbindex.cli.formats import Format
from hbindex.cli.output import OutputWriter
from hbindex.cli.source_columns import buffer_pages
from hbindex.cli.tables import TableFormatter
from hbindex.support.errors import format_count

if TYPE_CHECKING:
    import pyarrow as pa

_OPTIONAL_COLUMNS = ("pattern", "matched_sequence", "dssp", "length", "score")  # dropped first, in this order


@expand_flag_groups
def query(
    inputs: Annotated[
        list[str], Argument(metavar="INPUT...", help="Structure or topology files, directories, archives or ids.")
    ],
    method: Annotated[
        options.Choice, Option("--method", "-m", parser=str, metavar="match|align|learned", help="How to predict.")
    ] = "match",
    index: options.Index = None,
    *,
    predictor: PredictorFlags,
    selection: SelectionFlags,
    min_plddt: options.MinPlddt = None,
    format: options.Format = None,
    output: options.OutputPath = None,
) -> None:
    """Predict each bond's rotation from the bonds around it."""
    writer = OutputWriter(format, output)
    accuracy: dict[str, int] = {}
    batches = hbindex.query_batches(
        inputs,
        index=index,
        method=method,
        min_plddt=min_plddt,
        on_error=writer.report_error,
        on_accuracy=accuracy.update if writer.format == Format.table else None,
        **predictor.to_keywords(),
        **selection.to_keywords(),
    )
    is_learned = method.strip().lower() == "learned"
    writer.stream_tables(batches, lambda pages: _format_pages(pages, accuracy, is_learned))


def _format_pages(pages: Iterator[pa.Table], accuracy: dict[str, int], is_learned: bool) -> Iterator[str]:
    """Format the predictions in ``pages`` below a summary of ``accuracy``, which is filled once they are consumed."""
    with buffer_pages(pages) as (sources, buffered_pages):
        yield from _format_summary(accuracy, is_learned)
        has_errors = bool(accuracy["scored_bond_count"] or accuracy["excluded_chain_count"])
        legend = ["predicted: vector, in degrees"]
        if has_errors:
            legend.append("error: degrees")
        if is_learned:
            legend.append("sure: of being within 33°")
        yield "   ".join(legend)
        formatter = TableFormatter([*_OPTIONAL_COLUMNS, *sources.get_redundant_names(), "motif"])
        for page in buffered_pages:
            rows = page.to_pydict()
            columns = format_bond_columns(rows, sources)
            columns["predicted"] = format_rotations(rows, "predicted", missing_text="no match")
            if has_errors:
                columns["error"] = convert_to_degrees(rows["error"])
            if is_learned:
                columns["sure"] = [f"{probability:4.0%}" for probability in rows["confidence"]]
            else:
                names = ("occurrences", "pattern") if "pattern" in rows else ("score", "matched_sequence")
                columns |= {name: rows[name] for name in names}
            yield formatter.format_page(columns)


def _format_summary(accuracy: dict[str, int], is_learned: bool) -> Iterator[str]:
    """Yield the lines that state ``accuracy``, and how many chains it excludes because the predictor has seen them."""
    from hbindex.structure.residues import NEAR_COPY_IDENTITY

    total = format_count(accuracy["bond_count"], "bond")
    scored_count = accuracy["scored_bond_count"]
    excluded_count = accuracy["excluded_chain_count"]
    training_set = "the snapshot or the network's training set" if is_learned else "the snapshot"
    identity = f"({NEAR_COPY_IDENTITY:.0%} identity or more)"
    if scored_count:
        inner_share = accuracy["within_15_count"] / scored_count
        outer_share = accuracy["within_33_count"] / scored_count
        yield f"{total}: {inner_share:.1%} predicted within 15°, and {outer_share:.1%} within 33°"
        if excluded_count:
            scored = format_count(scored_count, "bond")
            excluded = format_count(excluded_count, "chain")
            yield f"The accuracy is of {scored}: it leaves out {excluded} that {training_set} holds {identity}"
    elif excluded_count:
        yield f"{total}: no accuracy, as {training_set} holds every chain {identity}"
    else:
        yield total
