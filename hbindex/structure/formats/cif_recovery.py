"""Read an mmCIF file that has syntax errors outside its atoms.

The text is split into statements: tag-value pairs and loops. gemmi parses each by itself, so an error invalidates only
the statement that contains it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from gemmi import cif

_ATOM_CATEGORY = "_atom_site"
# Loops whose leading rows are correct without the others. Part of an assembly's definition, for example, is not.
_TRUNCATABLE_CATEGORIES = {
    "_database_pdb_rev",
    "_em_3d_reconstruction",
    "_exptl",
    "_pdbx_audit_revision_history",
    "_pdbx_struct_mod_residue",
    "_refine",
    "_reflns",
}
# A text field does not hide these, since an unterminated one would hide the rest of the file.
_STATEMENT_START = re.compile(
    rb"""^[ \t]*+(?:
        (?P<block>data_\S*+(?=[ \t\r]*$))
        | loop_(?:(?:\s|\#.*)++(?P<loop>_[^.\s]++)\S*+(?:(?:\s|\#.*)++(?P=loop)\.\S*+)*+)?
        | (?P<pair>_[^.\s]*+)
    )""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_ATOM_ROW = re.compile(rb"^[ \t]*(?:ATOM|HETATM)\s.*\d\.\d.*", re.MULTILINE)
_ATOM_TERMINATOR = re.compile(rb"\s*(?:#|END|\0|\x1a)")


@dataclass(frozen=True)
class _Statement:
    """The text of one tag-value pair, loop or block header."""

    line_number: int
    category: str  # in lower case; empty if the statement has no tag
    head: bytes  # a block's name, a pair's category, or ``loop_`` with its tags
    body: bytes  # the text from there to the next statement
    is_loop: bool = False
    starts_block: bool = False


def recover_document(data: bytes) -> tuple[cif.Document, list[str]] | None:
    """Return the valid statements of ``data``, and the location of each invalid one.

    Returns None if the atoms are absent or contain an error. Of a repeated tag, the first value is kept.
    """
    document = cif.Document()
    block = document.add_new_block("0")
    block_tags: set[str] = set()
    locations = []
    atom_column_count = 0  # nonzero directly after the atoms
    has_atoms = False
    for statement in _split_statements(data):
        if statement.starts_block:
            block = document.add_new_block(str(len(document)))
            block_tags = set()
            parsed = _parse_statements(statement.body)
        else:
            parsed = _parse_statements(statement.head + statement.body)
        is_valid = parsed is not None
        if parsed is None and statement.category == _ATOM_CATEGORY:
            parsed = _parse_terminated_atoms(statement)
        elif parsed is None:
            if _contains_atom_rows(statement, atom_column_count):
                return None
            parsed = _parse_valid_prefix(statement)

        tags = _get_tags(parsed)
        if not block_tags.isdisjoint(tags):
            parsed = None
            is_valid = False
        if statement.category == _ATOM_CATEGORY:
            if parsed is None:
                return None
            has_atoms = True
        elif not is_valid and _ATOM_ROW.search(statement.body):
            return None
        atom_column_count = len(tags) if statement.category == _ATOM_CATEGORY else 0

        if not is_valid:
            locations.append(_describe_location(statement))
        if parsed is not None:
            block_tags.update(tags)
            for item in parsed:
                block.add_item(item)
    return (document, locations) if has_atoms else None


def _split_statements(data: bytes) -> Iterator[_Statement]:
    """Yield the statements of ``data``. The first is any text before the first tag or block header."""
    matches = list(_STATEMENT_START.finditer(data))
    if not matches:
        return
    yield _Statement(line_number=1, category="", head=b"", body=data[: matches[0].start()])
    line_number = 1
    offset = 0
    for match, next_match in zip(matches, [*matches[1:], None], strict=True):
        line_number += data.count(b"\n", offset, match.start())
        offset = match.start()
        category = (match["loop"] or match["pair"] or b"").decode("ascii", "replace").lower()
        body = data[match.end() : next_match.start() if next_match else None]
        yield _Statement(
            line_number, category, match[0], body, is_loop=bool(match["loop"]), starts_block=bool(match["block"])
        )


def _parse_statements(text: bytes, allow_repeated_tags: bool = False) -> cif.Block | None:
    """Parse ``text`` as the content of one block. Returns None if it is invalid."""
    try:
        document = cif.read_string(b"data_0\n" + text + b"\n", check_level=0 if allow_repeated_tags else 1)
    except RuntimeError, ValueError:
        return None
    return document[0] if len(document) == 1 else None


def _parse_terminated_atoms(statement: _Statement) -> cif.Block | None:
    """Parse the atoms in ``statement`` without the stray text after their terminator, a comment or an END line."""
    end = max((row.end() for row in _ATOM_ROW.finditer(statement.body)), default=None)
    if end is None or not _ATOM_TERMINATOR.match(statement.body, end):
        return None
    return _parse_statements(statement.head + statement.body[:end])


def _contains_atom_rows(statement: _Statement, atom_column_count: int) -> bool:
    """Return whether the invalid ``statement`` interrupts the atoms, whose rows have ``atom_column_count`` values."""
    if not atom_column_count or statement.is_loop:
        return False
    return any(len(line.split()) == atom_column_count for line in statement.body.splitlines()[1:])


def _parse_valid_prefix(statement: _Statement) -> cif.Block | None:
    """Parse the valid start of ``statement``: the first line of a pair, or the rows before the error in a loop."""
    lines = statement.body.split(b"\n")
    if statement.starts_block:
        return None
    if not statement.is_loop:
        return _parse_statements(statement.head + lines[0])
    if statement.category not in _TRUNCATABLE_CATEGORIES:
        return None
    valid_lines = []
    for line in lines:
        if _parse_statements(statement.head + b"\n" + line, allow_repeated_tags=True) is None:
            break
        valid_lines.append(line)
    return _parse_statements(b"\n".join([statement.head, *valid_lines]), allow_repeated_tags=True)


def _get_tags(block: cif.Block | None) -> list[str]:
    """Return the tags of all pairs and loops in ``block``, in lower case."""
    tags: list[str] = []
    for item in block or ():
        if item.loop is not None:
            tags += item.loop.tags
        elif item.pair is not None:
            tags.append(item.pair[0])
    return [tag.lower() for tag in tags]


def _describe_location(statement: _Statement) -> str:
    """Return the category and line number of the invalid ``statement``, for a note."""
    if statement.category == _ATOM_CATEGORY:
        return "the text after the atoms"
    location = f"line {statement.line_number}"
    return f"{statement.category} at {location}" if statement.category else location
