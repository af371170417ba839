"""Checks on the text of the user's SQL, made before it runs."""

import re

import duckdb

from hbindex.store import connection as db
from hbindex.support.errors import InputError

# A snapshot's pattern macros store this message too. ``other`` stands for the name of the attached database.
USE_DATABASE_MESSAGE = (
    "a pattern macro reads the current snapshot; for one attached as other, write USE other; and then call it"
)
SUM_OVER_SETTINGS_MESSAGE = (
    "a bond counts once at each of 788 settings, so fix or group by window_size, remote, twist and classes before you "
    "sum occurrences"
)
_SUM_OF_OCCURRENCES = re.compile(r'\bsum\s*\(\s*(\w+\.)?"?occurrences\b', re.IGNORECASE)
_QUALIFIED_MACRO = re.compile(
    r'(?P<database>\w+)"?\s*(?:\.\s*"?main"?\s*)?\.\s*"?'
    r'(?:bond_patterns|pattern_counts|pattern_clusters|pattern_bonds)"?\s*\(',
    re.IGNORECASE,
)
# DuckDB lets SQL write a file that it may read. COPY can do so, also inside EXPLAIN or PREPARE.
_WRITING_STATEMENT_TYPES = {duckdb.StatementType.COPY, duckdb.StatementType.EXPLAIN, duckdb.StatementType.PREPARE}
_COPY_TO = re.compile(r"\bCOPY\b.*\bTO\b", re.IGNORECASE | re.DOTALL)
_READ_ONLY_OPTION = re.compile(r"\bREAD_ONLY\s*[,)]", re.IGNORECASE)


def is_sum_over_settings(sql: str) -> bool:
    """Return whether ``sql`` sums ``occurrences`` without naming all four columns of the setting.

    A pattern string determines ``window_size`` and ``classes``, so naming a pattern counts for those two.
    """
    words = set(re.findall(r"\w+", sql.lower()))
    names_pattern = any(word.startswith("pattern_") or word == "pattern" for word in words)
    names_setting = {"remote", "twist"} <= words and (names_pattern or {"window_size", "classes"} <= words)
    return bool(_SUM_OF_OCCURRENCES.search(sql)) and not names_setting and "bond_patterns" not in words


def ends_with_semicolon(sql: str) -> bool:
    """Return whether the last token of ``sql``, ignoring comments, is a semicolon."""
    # The appended sentinel is a token only if no string or comment is still open. Token offsets count bytes.
    encoded = f"{sql}\n;".encode()
    tokens = duckdb.tokenize(encoded.decode())
    offsets = [offset for offset, token_type in tokens if token_type != duckdb.token_type.comment]
    return len(offsets) > 1 and offsets[-1] == len(encoded) - 1 and encoded.startswith(b";", offsets[-2])


def check_macro_databases(connection: db.Connection, sql: str) -> None:
    """Raise ``InputError`` if ``sql`` calls a pattern macro of a database that is not current in ``connection``.

    Such a call reads the current database's tables. The macros of format 1 do not detect that themselves.
    """
    for call in _QUALIFIED_MACRO.finditer(sql):
        database = call["database"]
        if database.lower() == "main" or re.search(rf'(?i)\bUSE\s+"?{database}\b', sql):
            continue
        if database.lower() != db.get_current_database(connection).lower():
            raise InputError(USE_DATABASE_MESSAGE.replace("other", database))


def check_read_only(statement: duckdb.Statement) -> None:
    """Raise ``InputError`` if ``statement`` could modify one of the files that SQL is allowed to read."""
    if statement.type in _WRITING_STATEMENT_TYPES and _COPY_TO.search(statement.query):
        raise InputError(
            "COPY … TO could change a snapshot's file, or one named with `allow=`; save results from outside SQL"
        )
    if statement.type == duckdb.StatementType.ATTACH and not _READ_ONLY_OPTION.search(statement.query):
        raise InputError("SQL only reads databases, which are named with `allow=`; write ATTACH '…' (READ_ONLY)")
