"""The command ``hbindex snapshot`` and its subcommands."""

from collections import defaultdict
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

import hbindex
from hbindex.cli import options
from hbindex.cli.columns import convert_to_degrees
from hbindex.cli.output import OutputWriter, format_all_columns
from hbindex.cli.tables import format_table
from hbindex.cli.terminal import escape_control_characters, print_message, show_progress

if TYPE_CHECKING:
    import pyarrow as pa

app = Typer(no_args_is_help=True, help="Look after snapshots.")
SnapshotArgument = Annotated[str, Argument(help="A snapshot's name or path.")]
OptionalSnapshotArgument = Annotated[str | None, Argument(help="A snapshot's name or path. Default: as for --index.")]
_MAX_ROWS_PER_CHANGE = 10
_MAX_VALUE_LENGTH = 600  # characters
_DIFF_LEGEND = "difference: in points of all bonds' share; for a centre, in degrees"


@app.command("list")
def list_snapshots(format: options.Format = None, output: options.OutputPath = None) -> None:
    """List the built-in and the named snapshots."""
    OutputWriter(format, output).write_table(hbindex.snapshot.list(), _format_snapshot_list)


@app.command()
def show(
    snapshot: OptionalSnapshotArgument = None,
    index: options.Index = None,
    format: options.Format = None,
    output: options.OutputPath = None,
) -> None:
    """Show a snapshot's inputs, parameters, counts and content hash."""

    OutputWriter(format, output).write_table(hbindex.snapshot.show(snapshot or index), _format_provenance)


@app.command()
def verify(
    snapshot: OptionalSnapshotArgument = None,
    index: options.Index = None,
    format: options.Format = None,
    output: options.OutputPath = None,
) -> None:
    """Read all of a snapshot and check its content hash."""
    OutputWriter(format, output).write_table(hbindex.snapshot.verify(snapshot or index))


@app.command()
def diff(
    old: SnapshotArgument,
    new: SnapshotArgument,
    setting: Annotated[str, Option(metavar="W,R,T,C", help="Where to compare the patterns.")] = "5,5,5,1",
    limit: Annotated[int, Option(min=0, help="How many changes of frequency, and of centre.")] = 20,
    format: options.Format = None,
    output: options.OutputPath = None,
) -> None:
    """Compare two snapshots: chains, new patterns, frequencies and centres."""

    OutputWriter(format, output).write_table(
        hbindex.snapshot.diff(old, new, setting=setting, limit=limit), _format_diff
    )


@app.command()
def export(
    snapshot: SnapshotArgument,
    destination: Annotated[
        str, Argument(help="A new directory, or FILE.duckdb; with --slim, a snapshot's name or path.")
    ],
    slim: Annotated[bool, Option("--slim", help="Only what prediction needs: no bonds or residues.")] = False,
    packed: Annotated[bool, Option("--packed", help="A directory like the built-in snapshot's, rounded.")] = False,
    limits: Annotated[str | None, Option(metavar="TEXT", help="With --packed: what its chains lack.")] = None,
    force: options.Force = False,
) -> None:
    """Write a snapshot as Parquet files, as one DuckDB file, or in a smaller form."""
    with show_progress() as progress:
        written_files = hbindex.snapshot.export(
            snapshot, destination, slim=slim, packed=packed, limits=limits, force=force, progress=progress
        )
    for row in written_files.to_pylist():
        print_message(f"wrote {row['file']} ({row['bytes'] / 1e6:,.1f} MB)")


@app.command()
def remove(snapshot: SnapshotArgument) -> None:
    """Delete a snapshot. Any other file is refused."""
    hbindex.snapshot.remove(snapshot)
    print_message(f"removed {snapshot}")


def _format_snapshot_list(snapshots: pa.Table) -> str:
    """Format ``snapshots`` for a terminal, without the two widest columns."""
    return format_all_columns(snapshots.drop_columns(["content_hash", "path"]))


def _format_provenance(table: pa.Table) -> str:
    """Format the one row of ``table`` with a line for each field that is set. Long values are truncated."""
    (provenance,) = table.to_pylist()
    inputs = zip(provenance["inputs"], provenance.pop("input_as_of"), strict=True)
    provenance["inputs"] = ", ".join(f"{name} (as of {as_of})" if as_of else name for name, as_of in inputs)
    lines = []
    for name, value in provenance.items():
        if value is None:
            continue
        text = escape_control_characters(str(value))
        if len(text) > _MAX_VALUE_LENGTH:
            text = f"{text[:_MAX_VALUE_LENGTH]}…"
        lines.append(f"{escape_control_characters(name):16} {text}")
    return "\n".join(lines)


def _format_diff(table: pa.Table) -> str:
    """Format the result ``table`` of ``snapshot.diff`` with a section for each type of change."""
    rows_by_change = defaultdict(list)
    for row in table.to_pylist():
        rows_by_change[row.pop("change")].append(row)
    if not rows_by_change:
        return "no differences"
    sections = [_format_diff_section(change, rows) for change, rows in rows_by_change.items()]
    return "\n\n".join([_DIFF_LEGEND, *sections])


def _format_diff_section(change: str, rows: list[dict[str, Any]]) -> str:
    """Format the first ``rows`` of one type of ``change``, without the columns that are NULL in the first row."""
    shown_rows = rows[:_MAX_ROWS_PER_CHANGE]
    column_names = [name for name, value in rows[0].items() if value is not None]
    columns = {name: [row[name] for row in shown_rows] for name in column_names}
    if change == "centre moved":
        columns["difference"] = convert_to_degrees(columns["difference"])
    heading = f"{change}: {len(rows):,}"
    if len(rows) > _MAX_ROWS_PER_CHANGE:
        heading += f", the first {_MAX_ROWS_PER_CHANGE} shown"
    return f"{heading}\n{format_table(columns)}"
