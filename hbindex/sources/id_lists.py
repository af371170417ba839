"""Parsing lists of entry and chain ids: free-form lists, PISCES lists, and tables with a header."""

import csv
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from hbindex.sources.mirror import parse_entry_id
from hbindex.structure.ids import parse_pdb_id
from hbindex.support.compression import COMPRESSION_SUFFIX_PATTERN
from hbindex.support.errors import InputError, format_truncated_list, log
from hbindex.support.files import read_text

_ENTRY_WITH_CHAIN = re.compile(
    r"(?P<entry>pdb_[0-9a-z]{8}|[1-9][0-9a-z]{3})(?:(?P<separator>[_.:-]?)(?P<chain>[0-9a-z]{1,4}))?",
    re.IGNORECASE | re.ASCII,
)
_FILE_EXTENSION = re.compile(rf"\.(?:pdb|ent|cif|bcif|mmcif){COMPRESSION_SUFFIX_PATTERN}?$", re.IGNORECASE)
_RCSB_ID_TYPES = {"_": "entity", "-": "assembly"}  # by separator, as in 4HHB_1 and 4HHB-1
_RCSB_NUMBER = re.compile(r"[1-9][0-9]*")
_PISCES_METHODS = {"XRAY", "X-RAY", "NMR", "EM", "NEUTRON", "FIBER", "OTHER", "EC", "NA"}
# An id that a spreadsheet has converted to a number or a date, such as 1E10 to 1.00E+10, or 1MAR to 01-Mar.
_SPREADSHEET_VALUE = re.compile(r"[0-9]([.,][0-9]+)?E\+[0-9]+|[0-9]{1,2}-[A-Z]{3}(-[0-9]+)?", re.IGNORECASE)
_DECIMAL_COMMA_NUMBER = re.compile(r"(?<![\w,])[0-9],[0-9]+E\+[0-9]+")
_DELIMITERS = "\t;,|"
_QUOTE_CHARACTERS = "\"'“”‘’= "
_MAX_EXCERPT_LENGTH = 40  # characters of the input that a message quotes

# One column title in a whitespace-delimited header. "PDB ID", "Auth Chain ID" and "# residues" are one title each.
_SPACED_TITLE = re.compile(r"(?i)(?:(?:auth|author|label|#) )?\S+(?: (?:ids?|codes?|names?|length|count)\b)*")
# These three match column titles that are reduced to lower-case letters and digits.
_ID_COLUMN_PATTERNS = [  # in order of preference
    r"pdb(ids?|codes?|entry|name|accession|chain(id)?)?",
    r"(entry|structure|rcsb)(ids?|code)|entry",
    r"ids?|identifier",
]
_CHAIN_COLUMN = re.compile(r"chain|asym|strand(id)?$")
_NOT_CHAIN_COLUMN = re.compile(r"len|count|num|total|size|type|seq|desc|weight|mass|^n(o|of|r)?chains|^pdbchain$")
_CHAIN_ID = re.compile(r"[A-Za-z0-9]{1,4}|[A-Za-z0-9]{1,4}-[0-9]+|_")
_NO_CHAIN_VALUES = {"", "-", "*", "?", "all", "ALL", "All", "NA", "N/A"}


@dataclass(frozen=True)
class IdListItem:
    """An entry, or one chain of an entry, that a list names."""

    entry: str  # a PDB id in upper case, or an AlphaFold id
    chain: str | None = None  # as written; None for the whole entry
    separator: str | None = field(default=None, compare=False)  # between the two, if they were written as one token
    line_number: int = field(default=0, compare=False)


@dataclass(frozen=True)
class _TableHeader:
    """The header row of a list that is a table."""

    titles: list[str]
    delimiter: str | None  # None for whitespace
    id_column: int
    chain_columns: list[int]
    label_title: str | None  # of a column of mmCIF's label ids, if no column has the author's chain ids


def read_id_list(path: Path) -> list[IdListItem]:
    """Return the distinct entries and chains that the list at ``path`` names. Raises ``InputError`` if invalid."""
    try:
        return parse_id_list(read_text(path))
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None


def read_listed_entries(path: Path) -> list[str]:
    """Return the entry ids that the list at ``path`` names. Its chains are not needed, so they may be ambiguous."""
    try:
        _, items = _parse_items(read_text(path))
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    return [item.entry for item in items]


def resolve_entry_ids(text: str) -> list[str]:
    """Return the entry ids in the list whose path is ``text`` or, if there is no such file, in ``text`` itself."""
    if os.path.isfile(text):  # noqa: PTH113 (unlike Path's, this does not raise on an invalid name)
        return read_listed_entries(Path(text))
    try:
        return [item.entry for item in _parse_free_form_line(text, line_number=1)]
    except ValueError:
        raise InputError(f"{text}: no such list, and not a PDB or AlphaFold id") from None


def normalise_entry_name(name: str) -> str:
    """Return the id by which a list would refer to the entry ``name``, or ``name`` itself if it contains no id.

    For example, a file without a header may give its entry the name ``1abc_A``, and the id is ``1ABC``.
    """
    item = _parse_item(name)
    return item.entry if item else name


def parse_id_list(text: str) -> list[IdListItem]:
    """Return the distinct items of the list ``text``, in order. Raises a ``ValueError`` that names an invalid line."""
    header, items = _parse_items(text)
    if header and header.label_title:
        raise ValueError(f"line with {header.label_title!r}: those are mmCIF's label ids; give the author's chain ids")
    if not (header and _has_chains_in_id_column(header)):
        _reject_rcsb_ids(items)
    return list(dict.fromkeys(items))


def _has_chains_in_id_column(header: _TableHeader) -> bool:
    """Return whether the title of the id column of ``header`` says that its ids include chains, as ``PDBchain``."""
    return header.id_column < len(header.titles) and "chain" in header.titles[header.id_column].lower()


def _reject_rcsb_ids(items: list[IdListItem]) -> None:
    """Raise ``ValueError`` if ``items`` has an id such as ``4HHB_1``: RCSB's id of an entity, or else the chain ``1``.

    It names a chain if another item has the same separator before a chain id that is not such a number.
    """
    for separator, id_type in _RCSB_ID_TYPES.items():
        candidates = [item for item in items if item.separator == separator]
        if candidates and all(_RCSB_NUMBER.fullmatch(item.chain or "") for item in candidates):
            item = candidates[0]
            raise ValueError(
                f"line {item.line_number}: {item.entry}{separator}{item.chain} is ambiguous: RCSB's id of {id_type} "
                f"{item.chain}, or chain {item.chain}. For the {id_type}, list its chains, as in {item.entry}:A, or "
                f"{item.entry} for the whole entry; for the chain, write {item.entry}:{item.chain}"
            )


def _parse_items(text: str) -> tuple[_TableHeader | None, list[IdListItem]]:
    """Return the header of the list ``text``, if it has one, and its items in order.

    Under a header that names an id column, and perhaps chain columns, other columns are ignored. Without one, each
    line is free-form. Any other line above the first id is taken as a title, with a warning.
    """
    lines = text.splitlines()
    title_lines = []
    header = None
    first_data_index = len(lines)
    for index, line in enumerate(lines):
        tokens = _split_tokens(_strip_comment(line))
        if candidate_header := _parse_header(line):
            is_comment = line.lstrip(_QUOTE_CHARACTERS).startswith("#")
            if not is_comment or _matches_first_row(candidate_header, lines[index + 1 :]):
                header = candidate_header
        elif tokens and (header or _parse_item(tokens[0]) or tokens[0][0].isdigit()):
            first_data_index = index
            break
        elif tokens:
            title_lines.append(line.strip()[:_MAX_EXCERPT_LENGTH])

    data_lines = lines[first_data_index:]
    if header and len(header.titles) > 1:
        items = list(_parse_table(header, data_lines, line_offset=first_data_index))
    else:
        items = []
        for line_number, line in enumerate(data_lines, first_data_index + 1):
            items += _parse_free_form_line(line, line_number)
    if not items:
        raise ValueError("no PDB ids found")
    if title_lines:
        quoted_titles = [repr(line) for line in title_lines]
        log.warning("took %s above the ids as a title", format_truncated_list(quoted_titles, limit=2))
    return header, items


def _strip_comment(text: str) -> str:
    return text.partition("#")[0]


def _split_tokens(text: str) -> list[str]:
    """Split ``text`` at whitespace and delimiters, and return the non-empty tokens without their quotation marks."""
    tokens = (token.strip(_QUOTE_CHARACTERS) for token in re.split(r"[\s,;|]+", text))
    return [token for token in tokens if token]


def _is_single_letter(text: str) -> bool:
    return bool(re.fullmatch("[A-Za-z]", text))


def _parse_header(line: str) -> _TableHeader | None:
    """Return the table header in ``line``, or None if the line contains an id or names no id column."""
    if any(map(_parse_item, _split_tokens(line))):
        return None
    unquoted_text = re.sub(r'"[^"]*"', "", line)
    delimiter = next((character for character in _DELIMITERS if character in unquoted_text), None)
    if delimiter:
        _, titles = next(_iter_rows([line], delimiter))
    else:
        titles = _SPACED_TITLE.findall(line.strip().removeprefix("#").strip())
    names = [re.sub(r"[^a-z0-9]", "", title.lower()) for title in titles]
    id_column = _find_id_column(names)
    if id_column is None:
        return None

    candidates = []
    for column, name in enumerate(names):
        is_count = column > 0 and titles[column].startswith("#")  # as in "# chains"
        if column != id_column and not is_count and _CHAIN_COLUMN.search(name) and not _NOT_CHAIN_COLUMN.search(name):
            candidates.append(column)
    author_columns = [column for column in candidates if "auth" in names[column]]
    label_columns = [column for column in candidates if re.search("label|asym", names[column])]
    chain_columns = author_columns or [column for column in candidates if column not in label_columns]
    label_title = titles[label_columns[0]] if label_columns and not chain_columns else None
    is_prose = not delimiter and not candidates and id_column > 0  # as in "My PDB entries"
    return _TableHeader(titles[:1] if is_prose else titles, delimiter, id_column, chain_columns, label_title)


def _find_id_column(names: list[str]) -> int | None:
    """Return the index of the normalised column title in ``names`` that best denotes entry ids, if any does."""
    for pattern in _ID_COLUMN_PATTERNS:
        for column, name in enumerate(names):
            if re.fullmatch(pattern, name):
                return column
    return None


def _matches_first_row(header: _TableHeader, lines: list[str]) -> bool:
    """Return whether the first non-empty row of ``lines`` has the columns of ``header``, with an id in the id column.

    This distinguishes a header that starts with ``#`` from a comment.
    """
    for _, cells in _iter_rows(lines, header.delimiter):
        if any(cells):
            return len(cells) == len(header.titles) > 1 and bool(_parse_item(cells[header.id_column]))
    return False


def _iter_rows(lines: list[str], delimiter: str | None, line_offset: int = 0) -> Iterator[tuple[int, list[str]]]:
    """Parse ``lines`` as CSV, and yield each row's line number, plus ``line_offset``, and its cells.

    If ``delimiter`` is None, cells are separated by whitespace and comments are removed.
    """
    cleaned_lines = (line if delimiter else " ".join(_strip_comment(line).split()) for line in lines)
    reader = csv.reader(
        (line + "\n" for line in cleaned_lines), delimiter=delimiter or " ", skipinitialspace=True, strict=False
    )
    try:
        for cells in reader:
            yield line_offset + reader.line_num, [cell.strip().strip(_QUOTE_CHARACTERS) for cell in cells]
    except csv.Error as error:
        raise ValueError(f"line {line_offset + reader.line_num}: {error}") from None


def _parse_table(header: _TableHeader, lines: list[str], line_offset: int) -> Iterator[IdListItem]:
    """Yield the items in ``lines``, the rows under ``header``. ``line_offset`` lines of the file precede them."""
    item = None
    single_letter_columns = set(range(len(header.titles))) - {header.id_column}
    for line_number, cells in _iter_rows(lines, header.delimiter, line_offset):
        if not any(cells) or cells[0].startswith("#") or cells == header.titles:
            continue
        if any(map(_contains_later_rows, cells)):
            raise ValueError(f"line {line_number}: an unclosed quotation mark above makes one cell of several rows")
        cells = _fit_row_to_header(header, cells, line_number)
        chains = []
        for column in header.chain_columns:
            chains += _parse_chain_cell(cells[column], line_number)
        single_letter_columns = {column for column in single_letter_columns if _is_single_letter(cells[column])}
        id_cell = cells[header.id_column]
        if not header.chain_columns and len(_split_tokens(id_cell)) > 1:
            yield from _parse_free_form_line(id_cell, line_number)
            continue
        if id_cell or item is None:  # otherwise the row continues the previous entry, as in RCSB's reports
            item = _require_item(_strip_comment(id_cell).strip(), line_number)
        if chains:
            yield from (IdListItem(item.entry, chain) for chain in chains)
        elif id_cell:
            yield item
    if single_letter_columns and item and not item.chain and not header.chain_columns and not header.label_title:
        title = header.titles[min(single_letter_columns)]
        log.warning("took whole entries; if the column %r holds chains, call it chain", title)


def _contains_later_rows(cell: str) -> bool:
    """Return whether a line of ``cell`` after its first starts with an id, the sign of an unclosed quotation mark."""
    for line in cell.splitlines()[1:]:
        tokens = _split_tokens(line)
        if tokens and _parse_item(tokens[0]):
            return True
    return False


def _fit_row_to_header(header: _TableHeader, cells: list[str], line_number: int) -> list[str]:
    """Return ``cells`` with at least one for each column of ``header``.

    If the table has only id and chain columns, chains that overflow the last, as in ``1abc,A,B``, are joined into it.
    Other surplus cells raise ``ValueError`` if they may have displaced a chain.
    """
    column_count = len(header.titles)
    last_column = column_count - 1
    surplus = _strip_comment(" ".join(cells[column_count:])).strip()
    if surplus:
        id_and_chain_count = len(header.chain_columns) + 1
        if last_column in header.chain_columns and column_count == id_and_chain_count:
            return [*cells[:last_column], f"{cells[last_column]} {surplus}"]
        column_after_chains = max(header.chain_columns, default=column_count) + 1
        chains_overflow = column_after_chains < len(cells) and _is_single_letter(cells[column_after_chains])
        chains_follow_other_columns = any(column >= id_and_chain_count for column in header.chain_columns)
        if chains_overflow or chains_follow_other_columns:
            raise ValueError(
                f"line {line_number}: more cells than the header has; put a cell with several parts in quotes"
            )
    return cells + [""] * (column_count - len(cells))


def _parse_chain_cell(cell: str, line_number: int) -> list[str]:
    """Return the chain ids in ``cell``: ``A``, ``A, B``, ``A/B``, or RCSB's ``C [auth H]``, which is the chain H."""
    text = re.sub(r"\w+\s*\[auth (\w+)\]", r"\1", _strip_comment(cell)).strip()
    if text in _NO_CHAIN_VALUES:
        return []
    chains = _split_tokens(re.sub(r"[][/+&]|\band\b", " ", text))
    if not all(map(_CHAIN_ID.fullmatch, chains)):
        excerpt = text[:_MAX_EXCERPT_LENGTH]
        raise ValueError(f"line {line_number}: {excerpt!r} is not a chain id, or several such as A,B")
    return chains


def _parse_free_form_line(line: str, line_number: int) -> list[IdListItem]:
    """Return the items in ``line``: a PISCES row, or any number of ids, each followed by any number of chains."""
    if match := _DECIMAL_COMMA_NUMBER.search(line):  # reported here, before its comma is taken as a delimiter
        _require_item(match[0], line_number)
    tokens = _split_tokens(_strip_comment(line))
    is_pisces_row = len(tokens) > 2 and tokens[1].isdigit() and tokens[2].upper() in _PISCES_METHODS
    if is_pisces_row:
        return [_require_item(tokens[0], line_number)]
    chain_pattern = r"[A-Za-z][A-Za-z0-9]?" if len(tokens) > 2 else r"[A-Za-z0-9]{1,2}"
    items: list[IdListItem] = []
    for token in tokens:
        if items and re.fullmatch(chain_pattern, token):
            chain_item = IdListItem(items[-1].entry, token)
            if not items[-1].chain:
                items.pop()  # an entry's first chain replaces the whole entry
            items.append(chain_item)
        else:
            items.append(_require_item(token, line_number))
    return items


def _parse_item(token: str) -> IdListItem | None:
    """Return the entry, and perhaps chain, in ``token``, such as ``1abcA`` or ``1abc_A.pdb``; None if it has no id."""
    name = _FILE_EXTENSION.sub("", token)  # in a directory listing, 1abc.pdb is not the chain "pdb"
    if entry := parse_entry_id(name):
        return IdListItem(entry)
    match = _ENTRY_WITH_CHAIN.fullmatch(name)
    if not match or _SPREADSHEET_VALUE.fullmatch(name):
        return None
    return IdListItem(parse_pdb_id(match["entry"]) or "", match["chain"], match["separator"])


def _require_item(token: str, line_number: int) -> IdListItem:
    """Return the item in ``token``, or raise a ``ValueError`` that names ``line_number``."""
    if item := _parse_item(token):
        return replace(item, line_number=line_number)
    if _SPREADSHEET_VALUE.fullmatch(token):
        raise ValueError(f"line {line_number}: a spreadsheet has turned an id into {token}; format the column as text")
    excerpt = token[:_MAX_EXCERPT_LENGTH]
    raise ValueError(f"line {line_number}: {excerpt!r} is not a PDB id such as 1ABC, 1ABCA or pdb_00001abc")
