"""The output formats, and the writers for the machine-readable ones."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, BinaryIO

from hbindex.cli.terminal import escape_control_characters

if TYPE_CHECKING:
    import pyarrow as pa

# A spreadsheet evaluates a cell that starts like a formula, so such text gets a leading apostrophe. Text that cannot
# call a function is exempt: DSSP classes, negative residue numbers, length sequences, and negative times.
_FORMULA_START = r"^\s*[=+@-]"
_SAFE_TEXT = (
    r"^(-[-BEGHIST]*|-[0-9]+[A-Za-z]?|([-+][0-6][-+?])( ([UA]|([-+][0-6]|L)[-+?]))*"
    r"|-infinity|-[0-9:.]+( (years?|months?|days?|-?[0-9:.]+))*)$"
)
_CONTROL_CHARACTER = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]"
_NON_FINITE_NUMBER = re.compile(r'"(?:[^"\\]|\\.)*+"|(NaN|-?Infinity)')  # matches strings too, in order to skip them
_ROWS_PER_CHUNK = 20_000


class Format(StrEnum):
    """The values of --format."""

    table = "table"
    tsv = "tsv"
    csv = "csv"
    json = "json"
    parquet = "parquet"


def write_batches(format: Format, schema: pa.Schema, batches: Iterable[pa.Table], stream: BinaryIO) -> None:
    """Write ``batches`` to ``stream``. They must already be cast for ``format``, as ``user_sql.casting`` does."""
    if format == Format.parquet:
        _write_parquet(schema, batches, stream)
    elif format == Format.json:
        _write_json(_split_into_chunks(batches), stream)
    else:
        separator = "," if format == Format.csv else "\t"
        _write_delimited(schema.names, _split_into_chunks(batches), stream, separator)


def _split_into_chunks(batches: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Yield the rows of ``batches`` in tables of at most ``_ROWS_PER_CHUNK`` rows."""
    for batch in batches:
        for start in range(0, len(batch), _ROWS_PER_CHUNK):
            yield batch.slice(start, _ROWS_PER_CHUNK)


def _write_parquet(schema: pa.Schema, batches: Iterable[pa.Table], stream: BinaryIO) -> None:
    import pyarrow.parquet as pq

    with pq.ParquetWriter(stream, schema, compression="zstd") as writer:
        for batch in batches:
            writer.write_table(batch)


def _write_json(chunks: Iterable[pa.Table], stream: BinaryIO) -> None:
    """Write one JSON array. Each of ``chunks`` has a single column, with each row as the text of a JSON object."""
    has_rows = False
    for chunk in chunks:
        text = ",\n".join(chunk[0].to_pylist())
        if "NaN" in text or "Infinity" in text:  # DuckDB writes them, but JSON has no such numbers
            text = _NON_FINITE_NUMBER.sub(lambda match: "null" if match[1] else match[0], text)
        prefix = ",\n" if has_rows else "[\n"
        stream.write((prefix + text).encode())
        has_rows = True
    stream.write(b"\n]\n" if has_rows else b"[]\n")


def _write_delimited(column_names: Sequence[str], chunks: Iterable[pa.Table], stream: BinaryIO, separator: str) -> None:
    """Write a header line and the rows of ``chunks`` as TSV or CSV.

    NULL is an empty cell, and a cell is quoted only if necessary, so that ``cut`` and ``awk`` work.
    """
    import pyarrow as pa
    from pyarrow.csv import WriteOptions, write_csv

    def write_chunk(chunk: pa.Table) -> None:
        """Write the rows of ``chunk`` to the stream, quoting the values that need it."""
        columns, needs_quotes = zip(*(_escape_column(column, separator) for column in chunk.columns), strict=True)
        if any(needs_quotes):  # Arrow's writer is faster, but quotes all text or none
            for row in zip(*(column.cast(pa.string()).to_pylist() for column in columns), strict=True):
                line = io.StringIO()
                csv.writer(line, delimiter=separator).writerow(row)
                stream.write(line.getvalue().removesuffix("\r\n").encode() + b"\n")
        else:
            options = WriteOptions(include_header=False, delimiter=separator, quoting_style="none")
            write_csv(pa.table(columns, names=column_names), stream, options)

    if column_names:
        write_chunk(pa.table([[name] for name in column_names], column_names))
    for chunk in chunks:
        write_chunk(chunk)


def _escape_column(column: pa.ChunkedArray, separator: str) -> tuple[pa.ChunkedArray, bool]:
    """Escape the formulas and control characters in ``column``. Also return whether any cell needs quotes."""
    import pyarrow as pa
    import pyarrow.compute as pc

    def has_match(texts: pa.Array, regex: str) -> bool:
        """Return whether any of ``texts`` contains a match of ``regex``."""
        return bool(pc.any(pc.match_substring_regex(texts, regex)).as_py())

    if not pa.types.is_string(column.type):
        return column, False
    quoted_character = f'["\r\n{separator}]'
    distinct_texts = column.unique()
    if not has_match(distinct_texts, f"{_FORMULA_START}|{_CONTROL_CHARACTER}|{quoted_character}"):
        return column, False
    escaped = distinct_texts
    if has_match(distinct_texts, _CONTROL_CHARACTER):
        escaped = pa.array(
            [
                escape_control_characters(text) if text and re.search(_CONTROL_CHARACTER, text) else text
                for text in escaped.to_pylist()
            ]
        )
    starts_like_formula = pc.match_substring_regex(escaped, _FORMULA_START)
    is_formula = pc.and_not(starts_like_formula, pc.match_substring_regex(escaped, _SAFE_TEXT))
    escaped = pc.if_else(is_formula, pc.binary_join_element_wise("'", escaped, ""), escaped)
    return escaped.take(pc.index_in(column, distinct_texts)), has_match(escaped, quoted_character)
