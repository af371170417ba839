"""The command ``hbindex pattern``."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

import hbindex
from hbindex.cli import options
from hbindex.cli.columns import convert_to_degrees, format_bond_ends, format_rotations
from hbindex.cli.formats import Format
from hbindex.cli.output import OutputWriter
from hbindex.cli.tables import MAX_LINE_WIDTH, format_table
from hbindex.cli.terminal import print_message
from hbindex.support.errors import format_count

if TYPE_CHECKING:
    import pyarrow as pa

_EXAMPLE_COUNT = 5
_MODES_LEGEND = """A bond counts once at each setting, so do not add these up.
centre: rotation vector, in degrees   spread: mean angle from it, in degrees"""


def pattern(
    string: Annotated[str, Argument(help="Such as 3bIXaIXIbXIaXII_-3_4LAEP. Without the last part, one class.")],
    index: options.Index = None,
    plot: options.Plot = None,
    format: options.Format = None,
    output: options.OutputPath = None,
) -> None:
    """Show one pattern: its meaning, counts, modes and examples."""
    from hbindex.patterns.descriptions import describe_pattern
    from hbindex.report.diagram import LEGEND, draw_text_diagram

    writer = OutputWriter(format, output)

    def format_description(rows: pa.Table) -> str:
        """Format the pattern's diagram and description, and its ``rows`` of the snapshot, for a terminal."""
        blocks = []
        if parsed_pattern:
            diagram = draw_text_diagram(parsed_pattern, MAX_LINE_WIDTH.get())
            blocks += [parsed_pattern.string, diagram, LEGEND, "\n".join(describe_pattern(parsed_pattern))]
        if len(rows):
            blocks += [_MODES_LEGEND, *_format_settings(rows.to_pylist())]
        if len(rows) and snapshot.has_bonds and (parsed_pattern or snapshot.has_modes):
            examples = hbindex.sql("occurrences", {"pattern": string, "limit": _EXAMPLE_COUNT}, index=snapshot)
            blocks += ["Examples at the first setting, best resolution first:", _format_examples(examples)]
        return "\n\n".join(blocks)

    with hbindex.Snapshot(index) as snapshot:
        parsed_pattern = snapshot.parameters.pattern_type.parse_string(string)
        rows = hbindex.pattern(string, index=snapshot, plot=plot)
        if parsed_pattern and writer.format != Format.table:
            print_message("\n".join(describe_pattern(parsed_pattern)))
        writer.write_table(rows, format_description)


def _format_settings(rows: list[dict[str, Any]]) -> Iterator[str]:
    """Yield a pattern's count and modes, once for each group of ``rows`` that differ only in remote and twist."""
    groups: dict[str, list[dict[str, Any]]] = {}
    for row in rows:
        key = str([value for name, value in row.items() if name not in ("remote", "twist")])
        groups.setdefault(key, []).append(row)
    for group in groups.values():
        settings = " ".join(f"({row['remote']}, {row['twist']})" for row in group)
        first_row = group[0]
        heading = f"{first_row['occurrences']:,} bonds at (remote, twist) = {settings}"
        if first_row["clusters"]:
            yield f"{heading}: {format_count(first_row['clusters'], 'mode')}\n{_format_modes(first_row)}"
        else:
            yield f"{heading}: too few to cluster"


def _format_modes(row: dict[str, Any]) -> str:
    """Format the modes, or clusters of rotations, in one ``row`` of ``hbindex.pattern`` as a table."""
    # A snapshot of format 1 stores only the first mode, in the row itself.
    modes = row["modes"] or [row | {"mode": 1, "occurrences": None, "share": None}]
    values = {name: [mode[name] for mode in modes] for name in modes[0]}
    return format_table(
        {
            "mode": values["mode"],
            "bonds": values["occurrences"],
            "share": [None if share is None else f"{share:6.1%}" for share in values["share"]],
            "centre": format_rotations(values, "centre"),
            "spread": convert_to_degrees(values["m"]),
        }
    )


def _format_examples(examples: pa.Table) -> str:
    """Format the rows of the named query ``occurrences`` as a table."""
    rows = examples.to_pydict()
    rows.setdefault("acceptor_chain", rows["chain"])  # absent from a snapshot of format 1
    return format_table(
        {
            "entry": rows["entry"],
            "chain": rows["chain"],
            **format_bond_ends(rows),
            "dssp": rows["dssp"],
            "resolution": rows["resolution"],
            "rotation": format_rotations(rows, "rotation"),
        }
    )
