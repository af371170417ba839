"""Write a command's rows to a file, a pipe or the terminal, in the requested format."""

import errno
import itertools
import math
import os
import re
import shutil
import stat
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import typer

from hbindex.cli import formats
from hbindex.cli.columns import convert_to_degrees
from hbindex.cli.file_names import check_topology_name, get_row_format
from hbindex.cli.formats import Format
from hbindex.cli.signals import discard_stdout
from hbindex.cli.tables import MAX_LINE_WIDTH, TableFormatter, format_table
from hbindex.cli.terminal import escape_control_characters, print_message, recent_messages, wrap_lines
from hbindex.support.compression import CODECS
from hbindex.support.errors import InputError, UsageError
from hbindex.support.files import open_atomic_writer

if TYPE_CHECKING:
    import pyarrow as pa

    from hbindex.user_sql.casting import CastTarget

# A view formats rows for a person to read. It is used only for the format ``table``.
type View = Callable[[pa.Table], str]
type PagedView = Callable[[Iterator[pa.Table]], Iterator[str]]  # takes the rows a page at a time
_ROWS_PER_PAGE = 10_000
_MIN_TERMINAL_WIDTH = 40  # characters
_RADIAN_COLUMN_NAME = re.compile("(centre|rotation|observed|predicted)_[xyz]|m|error")
_CAST_TARGETS: dict[Format, CastTarget] = {
    Format.json: "json",
    Format.parquet: "parquet",
}  # the others are cast to text


def format_all_columns(table: pa.Table) -> str:
    """Format all columns of ``table`` as a text table."""
    return format_table(table.to_pydict())


def make_legend_view(legend: str, radian_columns: Sequence[str] = ()) -> View:
    """Return a view that shows a table below the line ``legend``, with its ``radian_columns`` in degrees."""

    def format_with_legend(table: pa.Table) -> str:
        """Format ``table`` under the legend, with the radian columns in degrees."""
        columns = table.to_pydict()
        columns |= {name: convert_to_degrees(columns[name]) for name in radian_columns if name in columns}
        return f"{legend}\n{format_table(columns)}"

    return format_with_legend


class OutputWriter:
    """The destination and format of a command's rows. A ``path`` of None or ``-`` means standard output.

    It also receives the errors of single inputs. After one, the command writes the other rows and exits with 1.
    """

    def __init__(self, format: Format | None, path: Path | None, is_topology: bool = False) -> None:
        self._path = None if str(path) == "-" else path
        self._has_input_errors = False
        self._codec = None
        self.is_terminal = self._path is None and sys.stdout.isatty()
        self._truncates_sql_results = self.is_terminal and format is None
        if self._path:
            from hbindex.store.output_paths import validate_output_path

            validate_output_path(self._path)
            self._codec = CODECS.get(self._path.suffix.lower())
            if is_topology:
                check_topology_name(self._path)
            else:
                format = get_row_format(self._path, format)
        self.format = format or (Format.table if self.is_terminal else Format.tsv)
        self.cast_target: CastTarget = _CAST_TARGETS.get(self.format, "text")
        if self.is_terminal and self.format == Format.parquet:
            raise UsageError("Parquet is binary: give --output FILE")

    def report_error(self, error: InputError) -> None:
        """Print the ``error`` of one input, and let the command continue with the others."""
        self._has_input_errors = True
        print_message(f"error: {escape_control_characters(str(error))}")

    def write_table(self, rows: pa.Table, view: View = format_all_columns) -> None:
        """Write ``rows``. The format ``table`` shows them through ``view``."""
        self._write_batches([rows], lambda _: iter([view(rows)]), needs_cast=True)

    def stream_tables(self, batches: Iterable[pa.Table], view: PagedView) -> None:
        """Write one or more ``batches``, which need not fit in memory. The format ``table`` uses ``view``."""
        self._write_batches(batches, lambda tables: view(_split_into_pages(tables)), needs_cast=True)

    def stream_sql_results(self, batches: Iterable[pa.Table]) -> None:
        """Write the ``batches`` of a SQL result, which DuckDB has already cast for ``self.cast_target``."""
        self._write_batches(batches, self._format_sql_results, needs_cast=False)

    def write_lines(self, lines: Iterable[str]) -> None:
        """Write each of ``lines`` as UTF-8, followed by a newline."""
        with self._open_stream() as stream:
            for line in lines:
                stream.write(line.encode(errors="replace") + b"\n")

    def _write_batches(self, batches: Iterable[pa.Table], view: PagedView, needs_cast: bool) -> None:
        """Write ``batches`` in ``self.format``. If every input failed, write nothing, so an existing file survives."""
        remaining_batches = iter(batches)
        first_batch = next(remaining_batches)
        if not len(first_batch):
            first_batch = next(filter(len, remaining_batches), first_batch)
        if not len(first_batch) and self._has_input_errors:
            raise typer.Exit(1)
        if self.format == Format.table:
            self._display_view(view, itertools.chain([first_batch], remaining_batches))
        else:
            if needs_cast:
                first_batch = _cast_for_format(first_batch, self.cast_target)
                remaining_batches = (_cast_for_format(batch, self.cast_target) for batch in remaining_batches)
            with self._open_stream() as stream:
                all_batches = itertools.chain([first_batch], remaining_batches)
                formats.write_batches(self.format, first_batch.schema, all_batches, stream)
        if self._has_input_errors:
            raise typer.Exit(1)

    def _display_view(self, view: PagedView, batches: Iterator[pa.Table]) -> None:
        """Write ``view`` of ``batches``, wrapped to the terminal's width. Use the pager if it exceeds the height."""
        has_width_limit = self.is_terminal or (self._path is None and "COLUMNS" in os.environ)
        terminal_size = shutil.get_terminal_size()
        max_width = max(terminal_size.columns, _MIN_TERMINAL_WIDTH) if has_width_limit else math.inf
        token = MAX_LINE_WIDTH.set(max_width)
        try:
            blocks = ("\n".join(wrap_lines(block.split("\n"), max_width)) for block in view(batches))
            buffered_blocks = []
            line_count = len(recent_messages)
            if self.is_terminal:
                for block in blocks:
                    buffered_blocks.append(block)
                    line_count += block.count("\n") + 1
                    if line_count >= terminal_size.lines and os.isatty(0):
                        _show_in_pager(itertools.chain(list(recent_messages), buffered_blocks, blocks))
                        return
            self.write_lines(itertools.chain(buffered_blocks, blocks))
        finally:
            MAX_LINE_WIDTH.reset(token)
            recent_messages.clear()

    def _format_sql_results(self, batches: Iterator[pa.Table]) -> Iterator[str]:
        """Format the ``batches`` of a SQL result. On a terminal with no explicit format, stop after one page."""
        formatter = TableFormatter()
        for page_index, page in enumerate(_split_into_pages(batches)):
            if page_index > 0 and self._truncates_sql_results:
                yield f"… only the first {_ROWS_PER_PAGE:,} rows; use --output or a pipe for all"
                return
            if page_index == 0 and self.is_terminal and any(map(_RADIAN_COLUMN_NAME.fullmatch, page.column_names)):
                yield "Rotations in SQL are in radians, as stored; degrees(x) converts one"
            yield formatter.format_page(page.to_pydict())

    @contextmanager
    def _open_stream(self) -> Iterator[BinaryIO]:
        """Open the destination, compressed if its name implies that. A closed pipe is not an error."""
        try:
            with open_atomic_writer(self._path) if self._path else nullcontext(sys.stdout.buffer) as raw_stream:
                with self._codec(raw_stream, "wb") if self._codec else nullcontext(raw_stream) as stream:
                    yield stream
                raw_stream.flush()
        except OSError as error:
            if not self._is_closed_pipe(error):
                raise
            discard_stdout()  # the reader, such as head, needs no more rows

    def _is_closed_pipe(self, error: OSError) -> bool:
        """Return whether ``error`` is from a write to a closed pipe, which Windows reports as EINVAL."""
        if error.errno == errno.EINVAL and error.filename is None and self._path is None:
            return stat.S_ISFIFO(os.fstat(sys.stdout.fileno()).st_mode)
        return isinstance(error, BrokenPipeError)


def _cast_for_format(table: pa.Table, cast_target: CastTarget) -> pa.Table:
    """Cast ``table`` to what the writer for ``cast_target`` takes. Most tables need no cast, and so no DuckDB."""
    if cast_target == "parquet" or (cast_target == "text" and all(map(_is_plain_type, table.schema.types))):
        return table
    from hbindex.user_sql.casting import cast_table

    return cast_table(table, cast_target)


def _is_plain_type(data_type: pa.DataType) -> bool:
    """Return whether the TSV and CSV writers take ``data_type`` without a cast."""
    from pyarrow import types

    return any(
        is_type(data_type) for is_type in (types.is_integer, types.is_floating, types.is_boolean, types.is_string)
    )


def _show_in_pager(blocks: Iterator[str]) -> None:
    """Send one or more ``blocks`` of text to the user's pager as it reads them, with a newline between blocks."""
    from click import echo_via_pager

    def iter_text() -> Iterator[str]:
        """Yield the blocks of text, with a newline between each two."""
        yield next(blocks)
        for block in blocks:
            yield "\n" + block

    echo_via_pager(iter_text())


def _split_into_pages(batches: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """Regroup the rows of ``batches`` into pages of ``_ROWS_PER_PAGE``. The last page may be shorter, or empty."""
    import pyarrow as pa

    first_batch = next(batches)
    pending_rows = first_batch.slice(0, 0)
    for batch in itertools.chain([first_batch], batches):
        pending_rows = pa.concat_tables([pending_rows, batch])
        while len(pending_rows) > _ROWS_PER_PAGE:
            yield pending_rows.slice(0, _ROWS_PER_PAGE)
            pending_rows = pending_rows.slice(_ROWS_PER_PAGE)
    yield pending_rows
