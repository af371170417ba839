"""Format text tables that fit the terminal's width."""

import math
import re
import textwrap
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import zip_longest
from typing import Any

from hbindex.cli.columns import Columns
from hbindex.cli.terminal import escape_control_characters

MAX_LINE_WIDTH = ContextVar("max_line_width", default=math.inf)  # in characters, for the view being formatted
_COLUMN_GAP = "  "
_WRAP_WIDTH = 24  # characters to which a text column may be wrapped
_MIN_WRAP_WIDTH = 10  # the same, if that avoids hiding columns
_UNWRAPPED_COLUMNS = ("pattern", "shape")  # these stay on one line, since users copy from them
_MAX_ROWS_FOR_BLOCKS = 40  # in a longer table, columns that do not fit are hidden instead of shown in a second block
_MAX_EXACT_DECIMALS = 4
_SMALL_VALUE = 0.1  # a column of values below this gets one more decimal
_MAX_FIXED_POINT_VALUE = 1e12


@dataclass
class _Column:
    """One column's formatted cells, and its current width in characters."""

    name: str
    cells: list[str]
    is_numeric: bool
    width: int

    def get_wrapped_width(self, wrap_width: int) -> int:
        """Return the column's width if its text is wrapped to ``wrap_width``. Numbers are never wrapped."""
        return self.width if self.is_numeric or self.name in _UNWRAPPED_COLUMNS else min(self.width, wrap_width)

    def get_content_width(self) -> int:
        """Return the width that the cells and the longest word of the name need."""
        word_widths = (len(word.rstrip()) for word in _split_heading(self.name))
        return max(1, *word_widths, *map(len, self.cells))

    def format_lines(self, text: str) -> list[str]:
        """Wrap and pad ``text`` to the column's width."""
        lines = [text] if len(text) <= self.width else textwrap.wrap(text, self.width)
        return [line.rjust(self.width) if self.is_numeric else line.ljust(self.width) for line in lines]

    def format_heading(self) -> list[str]:
        """Return the lines of the column's name, wrapped after an underscore or at a space."""
        lines = [""]
        for word in _split_heading(self.name):
            if lines[-1] and len((lines[-1] + word).rstrip()) > self.width:
                lines.append("")
            lines[-1] += word
        return [padded_line for line in lines for padded_line in self.format_lines(line.rstrip())]


class TableFormatter:
    """Formats columns under their names. Numbers are right-aligned, with the same decimals throughout a column.

    A table wider than ``MAX_LINE_WIDTH`` loses its ``optional_columns``, in that order. Then names and long text are
    wrapped. Columns that still do not fit follow in further blocks or, in a long table, are only named.
    """

    def __init__(self, optional_columns: Sequence[str] = ()) -> None:
        self._optional_columns = optional_columns
        self._column_names: list[str] = []  # of the previous page
        self._widths: dict[str, int] = {}  # of the columns that are shown
        self._decimals: dict[str, int] = {}

    def format_page(self, page: Columns) -> str:
        """Format the next ``page`` of rows. The heading is repeated only if the page has different columns."""
        if list(page) == self._column_names:
            return self._format_later_page(page)
        self._column_names = list(page)
        return self._format_first_page(page)

    def _format_first_page(self, page: Columns) -> str:
        """Choose the columns to show and their widths, and format ``page`` below its heading."""
        columns = [
            self._create_column(name, values, len(escape_control_characters(name))) for name, values in page.items()
        ]
        for name in self._optional_columns:
            if not _fits_line(columns):
                columns = [column for column in columns if column.name != name]
        # Wrap the headings, starting with the one that saves the most.
        for column in sorted(columns, key=lambda column: column.get_content_width() - column.width):
            if not _fits_line(columns):
                column.width = column.get_content_width()
        is_long = any(len(column.cells) > _MAX_ROWS_FOR_BLOCKS for column in columns)
        wrap_width = _MIN_WRAP_WIDTH if is_long and _fits_line(columns, _MIN_WRAP_WIDTH) else _WRAP_WIDTH
        blocks = _split_into_blocks(columns, wrap_width)
        self._widths = {column.name: column.width for column in blocks[0]}
        if is_long and len(blocks) > 1:
            hidden_names = ", ".join(
                escape_control_characters(column.name) for column in columns if column.name not in self._widths
            )
            warning = f"Too wide to show: {hidden_names}. Select fewer columns, or give --format tsv."
            return f"{warning}\n{_format_block(blocks[0])}"
        return "\n\n".join(map(_format_block, blocks))

    def _format_later_page(self, page: Columns) -> str:
        """Format ``page`` without a heading. A column is widened only if its cells require it."""
        columns = [self._create_column(name, page[name], width) for name, width in self._widths.items()]
        _shrink_text_columns(columns, _MIN_WRAP_WIDTH)
        self._widths = {column.name: column.width for column in columns}
        return "\n".join(_format_rows(columns))

    def _create_column(self, name: str, values: Sequence[Any], min_width: int) -> _Column:
        """Format ``values`` as cells, with at least as many decimals as column ``name`` had on earlier pages."""
        non_null_values = [value for value in values if value is not None]
        is_numeric = all(
            isinstance(value, int | float | Decimal) and not isinstance(value, bool) for value in non_null_values
        )
        decimals = max(self._decimals.get(name, 0), _choose_decimals(non_null_values))
        self._decimals[name] = decimals
        cells = [_format_cell(value, decimals) for value in values]
        return _Column(name, cells, is_numeric, width=max(1, min_width, *map(len, cells)))


def format_table(columns: Columns, optional_columns: Sequence[str] = ()) -> str:
    """Format ``columns`` as one text table. If it is too wide, ``optional_columns`` are dropped in that order."""
    return TableFormatter(optional_columns).format_page(columns)


def _split_heading(name: str) -> list[str]:
    """Split a column's ``name`` after each underscore or space."""
    return re.split(r"(?<=[_ ])", escape_control_characters(name))


def _fits_line(columns: Sequence[_Column], wrap_width: int | None = None) -> bool:
    """Return whether ``columns`` fit ``MAX_LINE_WIDTH``, as they are or with text wrapped to ``wrap_width``."""
    widths = (column.get_wrapped_width(wrap_width) if wrap_width else column.width for column in columns)
    return sum(widths) + len(_COLUMN_GAP) * (len(columns) - 1) <= MAX_LINE_WIDTH.get()


def _shrink_text_columns(columns: Sequence[_Column], wrap_width: int) -> None:
    """Narrow the widest of the text ``columns`` in place, until all fit or each is down to ``wrap_width``."""
    for column in columns:
        column.width = int(min(column.width, MAX_LINE_WIDTH.get()))
    while not _fits_line(columns):
        shrinkable = [column for column in columns if column.get_wrapped_width(wrap_width) < column.width]
        if not shrinkable:
            return
        max(shrinkable, key=lambda column: column.width).width -= 1


def _split_into_blocks(columns: list[_Column], wrap_width: int) -> list[list[_Column]]:
    """Split ``columns`` into blocks that each fit a line. A later block repeats the first column if there is room."""
    blocks: list[list[_Column]] = [[]]
    for column in columns:
        if blocks[-1] and not _fits_line([*blocks[-1], column], wrap_width):
            has_room = _fits_line([columns[0], column], wrap_width)
            blocks.append([replace(columns[0])] if has_room else [])
        blocks[-1].append(column)
    for block in blocks:
        _shrink_text_columns(block, wrap_width)
    return blocks


def _format_block(columns: Sequence[_Column]) -> str:
    """Format the headings, a rule, and the rows of ``columns``."""
    if not columns:
        return ""
    # Joined in reverse, so that headings with different numbers of lines are aligned at the bottom.
    reversed_headings = [column.format_heading()[::-1] for column in columns]
    heading_lines = list(_join_cells(columns, reversed_headings))[::-1]
    rule = _COLUMN_GAP.join("─" * column.width for column in columns)
    return "\n".join([*heading_lines, rule, *_format_rows(columns)])


def _format_rows(columns: Sequence[_Column]) -> Iterator[str]:
    """Yield the text lines of the table's body. A row with a wrapped cell has several."""
    for row in zip(*(column.cells for column in columns), strict=True):
        cell_lines = [column.format_lines(cell) for column, cell in zip(columns, row, strict=True)]
        yield from _join_cells(columns, cell_lines)


def _join_cells(columns: Sequence[_Column], cell_lines: list[list[str]]) -> Iterator[str]:
    """Yield the lines of one row, given the padded ``cell_lines`` of each of ``columns``."""
    for line in zip_longest(*cell_lines):
        padded_cells = [text or " " * column.width for column, text in zip(columns, line, strict=True)]
        yield _COLUMN_GAP.join(padded_cells).rstrip()


def _choose_decimals(values: list[Any]) -> int:
    """Return the fewest decimals, up to 4, that show all floats in ``values`` exactly. Otherwise return 3 or 4."""
    floats = [value for value in values if isinstance(value, float) and math.isfinite(value)]
    for decimals in range(_MAX_EXACT_DECIMALS + 1):
        if all(round(value, decimals) == value for value in floats):
            return decimals
    return 4 if max(map(abs, floats)) < _SMALL_VALUE else 3


def _format_cell(value: Any, decimals: int) -> str:
    """Format ``value`` as text. A float has ``decimals`` digits, or an exponent if it is very small or large."""
    if isinstance(value, float):
        needs_exponent = 0 < abs(value) < 10**-decimals or abs(value) > _MAX_FIXED_POINT_VALUE
        return f"{value:.1e}" if needs_exponent else f"{value:.{decimals}f}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else escape_control_characters(str(value))
