"""The command ``hbindex sql``."""

import sys
from collections.abc import Generator, Mapping
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import hbindex
from hbindex.cli import options
from hbindex.cli.output import OutputWriter
from hbindex.cli.terminal import show_progress
from hbindex.support import overwrite_guard
from hbindex.support.errors import UsageError
from hbindex.support.files import read_text
from hbindex.support.progress import Progress, ignore_progress

if TYPE_CHECKING:
    import pyarrow as pa


def sql(
    statement: Annotated[
        str | None, Argument(help="SQL, or a ready-made query's name. Default: a prompt, or standard input.")
    ] = None,
    index: options.Index = None,
    file: Annotated[Path | None, Option(help="Read the SQL from this file.")] = None,
    param: Annotated[list[str] | None, Option("--param", "-p", metavar="NAME=VALUE", help="A value for $NAME.")] = None,
    input: Annotated[
        list[str] | None, Option(metavar="FILE", help="Add this structure to input_bonds and input_patterns.")
    ] = None,
    model: options.Model = None,
    assembly: options.Assembly = None,
    single_chains: options.SingleChains = False,
    attach: Annotated[
        list[str] | None, Option(metavar="[NAME=]SNAPSHOT", help="Open another snapshot as NAME, by default `other`.")
    ] = None,
    allow: Annotated[list[Path] | None, Option(metavar="FILE", help="Let the SQL open this file.")] = None,
    memory_limit: Annotated[
        str | None, Option(metavar="SIZE", help="As in 2GB; the rest spills to disk. Default: 80% of the memory.")
    ] = None,
    show_list: Annotated[bool, Option("--list", help="List the ready-made queries.")] = False,
    format: options.Format = None,
    output: options.OutputPath = None,
) -> None:
    """Run SQL or a ready-made query on a snapshot, read-only.

    A bond counts once at each setting, so fix window_size, remote, twist and classes before you sum occurrences.
    """
    writer = OutputWriter(format, output)
    if show_list:
        writer.write_table(hbindex.SqlShell.list_queries())
        return
    statement = _read_statement(statement, file)
    if statement is None and (param or not writer.is_terminal):
        raise UsageError("give SQL, --file or a ready-made query's name; the prompt takes no --param, --output or pipe")
    attachments = _parse_attachments(attach or [])
    parameter_values = options.parse_parameters(param or ())

    with hbindex.Snapshot(index, attachments, allow or (), memory_limit) as snapshot:
        shell = hbindex.SqlShell(snapshot, input=input, model=model, assembly=assembly, single_chains=single_chains)
        run_statement = partial(_run_statement, shell, writer)
        if statement is None:
            from hbindex.cli.prompt import run_repl

            run_repl(shell, run_statement, writer)
        else:
            run_statement(statement, parameter_values)


def _read_statement(argument: str | None, file: Path | None) -> str | None:
    """Return the SQL from ``file``, ``argument`` or standard input. Return None if the prompt is to be opened."""
    if file and argument:
        raise UsageError("give SQL or --file, not both")
    if file:
        return read_text(file)
    if argument == "-" or (argument is None and not sys.stdin.isatty()):
        overwrite_guard.register_input(sys.stdin.fileno())
        return sys.stdin.buffer.read().decode("utf-8-sig", "replace")
    return argument


def _parse_attachments(arguments: list[str]) -> dict[str, str]:
    """Parse the ``[NAME=]SNAPSHOT`` ``arguments`` of ``--attach`` to each snapshot's location, by database name."""
    attachments = {}
    for argument in arguments:
        name, _, location = argument.partition("=")
        if location and name.isidentifier():
            attachments[name] = location
        else:
            attachments["other"] = argument
    if len(attachments) < len(arguments):
        raise UsageError("give each attached snapshot a name of its own, as --attach NAME=SNAPSHOT")
    return attachments


def _run_statement(
    shell: hbindex.SqlShell, writer: OutputWriter, statement: str, parameter_values: Mapping[str, str]
) -> None:
    """Run ``statement`` on ``shell``, with a progress bar, and stream its rows to ``writer``."""

    def iter_results(progress: Progress) -> Generator[pa.Table]:
        """Run the statement and yield its batches. Show ``progress`` only on a terminal."""
        sql_progress = progress if sys.stderr.isatty() else ignore_progress
        for batch in shell.iter_batches(
            statement, parameter_values, cast_for=writer.cast_target, progress=sql_progress
        ):
            if writer.is_terminal and len(batch):
                progress("", 1)  # removes the bar before rows are printed
            yield batch

    with show_progress() as progress, closing(iter_results(progress)) as batches:
        writer.stream_sql_results(batches)
