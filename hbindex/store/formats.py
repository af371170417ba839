"""The snapshot formats: what each version supports, and the errors for data that a snapshot does not store.

This is the only module that compares format versions. All other code tests a flag of ``FormatCapabilities``.
"""

import re
from dataclasses import dataclass
from pathlib import Path

from hbindex.support.errors import SnapshotError

FORMAT_VERSION = 2  # of the snapshots that this release writes


@dataclass(frozen=True)
class FormatCapabilities:
    """What the snapshots of one format version support."""

    has_templates: bool  # the table ``templates``, which links each bond to its patterns
    has_modes: bool  # the table ``modes``
    has_full_provenance: bool  # the columns ``single_chains``, ``has_bonds`` and ``limits`` of the table ``snapshot``
    has_guarded_macros: bool  # its pattern macros raise an error unless it is the current database
    sql_directory: str | None  # the subdirectory of ``sql/`` whose statements replace the default ones


_CAPABILITIES_BY_VERSION = {
    1: FormatCapabilities(
        has_templates=False,
        has_modes=False,
        has_full_provenance=False,
        has_guarded_macros=False,
        sql_directory="format_1",
    ),
    2: FormatCapabilities(
        has_templates=True, has_modes=True, has_full_provenance=True, has_guarded_macros=True, sql_directory=None
    ),
}

# An export replaces each table that it omits by a view that raises one of these messages.
NO_BONDS_MESSAGE = (
    "this snapshot is slim: it holds the clustered patterns and the list of chains, but no rarer patterns, bonds or "
    "residues. Make a full one with `hbindex.build`, and give it as `index=`"
)
NO_PATTERNS_MESSAGE = (
    "this snapshot has its bonds, but not the table of all their patterns; `hbindex.build` makes that from it"
)
NEEDS_FORMAT_2_MESSAGE = (
    "that needs a snapshot of format 2. `hbindex.build` makes one from a full snapshot of format 1, given as "
    "`source=`, and leaves that file as it is"
)
NEEDS_PARQUET_FILES_MESSAGE = (
    "a packed snapshot needs the Parquet files of its directory, and opens only in hbindex. For other clients, "
    "`hbindex snapshot export` writes it as one .duckdb file"
)

# Never edit these prefixes. They are stored in the views and macros of existing snapshots, and identify their errors.
# Each message above must keep its prefix, so that every release recognises the errors of a new export.
LEGACY_ERROR_PREFIXES = {
    "bonds": "this snapshot is slim: it holds the clus",
    "patterns": "this snapshot has its bonds, but not the",
    "format_2": "that needs a snapshot of format 2. `hbin",
    "tertiary": "a snapshot with tertiary contacts does n",  # raised by a tertiary snapshot of format 1
}

# DuckDB's error for a table, macro or column that format 2 introduced.
_FORMAT_2_NAME_NOT_FOUND = re.compile(
    r'(with name|column named|Referenced column|Column) "?'
    r"(?P<name>with_occurrences|modes|bond_patterns|bond_id|acceptor_chain(_id)?|donor|acceptor|indexed)"
    r'"? ?(does not exist|not found|$)'
)


def check_not_newer(version: object, path: Path) -> None:
    """Raise ``SnapshotError`` if the snapshot at ``path`` has a format ``version`` that is newer than this release."""
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise SnapshotError(f"{path} has format {version}, newer than this hbindex reads ({FORMAT_VERSION}); upgrade")


def get_capabilities(version: int) -> FormatCapabilities:
    """Return what format ``version`` supports. Raise ``KeyError`` if there is no such format."""
    return _CAPABILITIES_BY_VERSION[version]


def raise_if_table_missing(error: Exception, slim_location: str, versions: list[int]) -> None:
    """Raise a ``SnapshotError`` with the remedy if a statement's ``error`` is about data that a snapshot omits.

    ``slim_location`` is the name or path of the snapshot that may lack the table ``patterns``. ``versions`` has the
    format version of each open snapshot.
    """
    first_line = str(error).partition("\n")[0]
    if LEGACY_ERROR_PREFIXES["patterns"] in first_line:
        problem = NO_PATTERNS_MESSAGE.partition(";")[0]
        command = f'`hbindex.build(source="{slim_location}", index="full")`'
        raise SnapshotError(f"{problem}. Make that, in a few minutes and with no network: {command}") from None
    if LEGACY_ERROR_PREFIXES["bonds"] in first_line:
        raise SnapshotError(NO_BONDS_MESSAGE) from None
    not_found = _FORMAT_2_NAME_NOT_FOUND.search(first_line)
    if not_found and 1 in versions:
        raise SnapshotError(f"{not_found['name']}: {NEEDS_FORMAT_2_MESSAGE}") from None
    if LEGACY_ERROR_PREFIXES["format_2"] in first_line or LEGACY_ERROR_PREFIXES["tertiary"] in first_line:
        raise SnapshotError(NEEDS_FORMAT_2_MESSAGE) from None
