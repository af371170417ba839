"""Which of the parsed chains a snapshot stores, under which entry names, and which of those it indexes.

The reasons in ``excluded_counts`` are stored as the keys of a snapshot's ``left_out``, so their text must not change.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from hbindex.indexing.ingest.culling import find_redundant_sequences
from hbindex.indexing.ingest.records import ALL_D, PARTNER
from hbindex.sources.id_lists import normalise_entry_name
from hbindex.store.parameters import BuildParameters
from hbindex.structure.chain import Header
from hbindex.structure.entry_identity import EntryNameAllocator
from hbindex.structure.formats.header import is_experimental
from hbindex.structure.residues import is_placeholder_sequence
from hbindex.support.errors import format_count, format_truncated_list, log

type Row = dict[str, Any]  # a row of ``stored_chains``, or of ``files`` where so named
type _Predicate = Callable[[Row], bool]

get_origin = itemgetter("stated_entry", "file_hash", "model", "chain")  # identifies a chain in any build
_get_complex_key = itemgetter("stated_entry", "file_hash", "model", "complex")


def filter_chains(candidates: list[Row], parameters: BuildParameters, excluded_counts: Counter[str]) -> list[Row]:
    """Return the ``candidates`` that pass the filters of ``parameters``, without repeats or partner chains.

    Add each chain that fails to ``excluded_counts``, under the reason of the first filter that it fails.
    """
    rows_by_origin = {get_origin(row): row for row in candidates if row["status"] != PARTNER}
    rows = list(rows_by_origin.values())
    for reason, is_accepted in _make_filters(parameters, rows):
        accepted = [row for row in rows if is_accepted(row)]
        excluded_counts[reason] += len(rows) - len(accepted)
        rows = accepted
    return rows


def name_chains(rows: list[Row]) -> list[Row]:
    """Return ``rows`` with their ``entry``, which depends on the files' content and names but not on their order.

    If different structures state the same name, an experimental one keeps it and the others get a suffix such as #2.
    """
    allocator = EntryNameAllocator()
    named_rows = []
    for stated_entry, entry_rows in groupby(sorted(rows, key=get_origin), itemgetter("stated_entry")):
        rows_by_file = [list(file_rows) for _, file_rows in groupby(entry_rows, itemgetter("file_hash"))]
        rows_by_file.sort(key=lambda file_rows: not is_experimental_row(file_rows[0]))
        for file_rows in rows_by_file:
            fingerprints = {(row["model"], row["chain"]): row["fingerprint"] for row in file_rows}
            name = allocator.allocate(stated_entry, fingerprints, (), file_rows[0]["file_hash"]).name
            named_rows += [row | {"entry": name} for row in file_rows]
    return named_rows


def is_experimental_row(row: Row) -> bool:
    """Return whether the chain in ``row`` comes from an experiment, and not from a prediction."""
    return is_experimental(Header(method=row["method"], resolution=row["resolution"], r_factor=row["r_factor"]))


def rank_chains(
    rows: list[Row], parameters: BuildParameters, excluded_counts: Counter[str], temp_directory: Path, thread_count: int
) -> list[Row]:
    """Set the ``status`` of the named ``rows``, and return them in stored order, with the partner chains last.

    The best chain of each sequence is ``indexed``, or ``similar`` if it exceeds ``parameters.max_identity`` to a better
    one. The others are ``duplicate``. Both are added to ``excluded_counts``, but are stored, since a build with an
    earlier cut-off date may index them. ``temp_directory`` and ``thread_count`` are for MMseqs2.
    """
    candidates = [row for row in rows if row["status"] != PARTNER]
    candidates.sort(key=itemgetter("entry", "chain", "model", "file_hash"))
    best_by_sequence: dict[str | int, Row] = {}
    for row in sorted(candidates, key=_get_quality_key):
        # Designs with a placeholder sequence, such as all Gly, differ by their hash, which covers their coordinates.
        sequence_key = row["sequence_hash"] if is_placeholder_sequence(row["sequence"]) else row["sequence"]
        if sequence_key in best_by_sequence:
            row["status"] = "duplicate"
        else:
            row["status"] = "indexed"
            best_by_sequence[sequence_key] = row
    if parameters.max_identity is not None:
        sequences = [
            row["sequence"] for row in best_by_sequence.values() if not is_placeholder_sequence(row["sequence"])
        ]
        for index in find_redundant_sequences(sequences, parameters.max_identity, temp_directory, thread_count):
            best_by_sequence[sequences[index]]["status"] = "similar"
    status_counts = Counter(row["status"] for row in candidates)
    excluded_counts["with the sequence of an indexed chain"] = status_counts["duplicate"]
    excluded_counts["too like an indexed chain"] = status_counts["similar"]
    partners = [row for row in rows if row["status"] == PARTNER]
    return candidates + sorted(partners, key=lambda row: (_get_complex_key(row), row["chain"]))


def _get_quality_key(row: Row) -> tuple[float, bool]:
    """Sort by resolution, with unknown last. Among those, an experiment such as NMR comes before a prediction."""
    if row["resolution"] is not None:
        return row["resolution"], False
    return math.inf, not is_experimental_row(row)


def find_partners(rows: list[Row], candidates: list[Row]) -> list[Row]:
    """Return the other ``candidates`` that bonds connect to ``rows``, with the status ``PARTNER``.

    They must be stored, because the patterns of the bonds of ``rows`` show them.
    """
    complex_keys = {_get_complex_key(row) for row in rows if row["complex"]}
    selected_origins = {get_origin(row) for row in rows}
    partners_by_origin = {
        get_origin(row): row
        for row in candidates
        if _get_complex_key(row) in complex_keys and get_origin(row) not in selected_origins
    }
    return [row | {"status": PARTNER} for row in partners_by_origin.values()]


def _make_filters(parameters: BuildParameters, rows: list[Row]) -> list[tuple[str, _Predicate]]:
    """Return the filters of ``parameters`` for ``rows``, in order, each as a reason to exclude and a test to accept."""
    filters: list[tuple[str, _Predicate]] = []

    def add_upper_limit(column: str, limit: Any, missing_reason: str, exceeded_reason: str) -> None:
        """If there is a ``limit``, add two filters: ``column`` must be known, and at most ``limit``."""
        if limit is not None:
            filters.append((missing_reason, lambda row: row[column] is not None))
            filters.append((f"{exceeded_reason} {limit}", lambda row: row[column] <= limit))

    if parameters.chain_list is not None:
        filters.append(("not in the list", _make_id_list_filter(parameters.chain_list, rows)))
    add_upper_limit("released", parameters.as_of, "with no release date", "released after")
    if parameters.xray_only:
        filters.append(("not known to be X-ray", lambda row: "X-RAY" in (row["method"] or "")))
    add_upper_limit("resolution", parameters.max_resolution, "with no resolution", "with a resolution worse than")
    add_upper_limit("r_factor", parameters.max_r_factor, "with no R factor", "with an R factor over")
    filters.append(("of D amino acids", lambda row: row["status"] != ALL_D))
    return filters


def _make_id_list_filter(listed_ids: tuple[tuple[str, str | None], ...], rows: list[Row]) -> _Predicate:
    """Return a test for whether a chain is in ``listed_ids``, and warn of the ids that match none of ``rows``.

    An id is an entry with a chain name, or with None for all its chains. The name's case is ignored only if the entry
    has no exact match.
    """
    chain_names_by_entry: dict[str, set[str]] = defaultdict(set)
    for row in rows:
        chain_names_by_entry[normalise_entry_name(row["stated_entry"])].add(row["chain"])
    requested_chains: set[tuple[str, str]] = set()
    missing_ids = []
    for entry, listed_name in listed_ids:
        chain_names = chain_names_by_entry[entry]
        if listed_name is None:
            matching_names = chain_names
        elif listed_name in chain_names:
            matching_names = {listed_name}
        else:
            matching_names = {name for name in chain_names if name.lower() == listed_name.lower()}
        requested_chains.update((entry, name) for name in matching_names)
        if not matching_names:
            missing_ids.append(entry + (listed_name or ""))
    if missing_ids:
        log.warning(
            "%s not among the inputs: %s",
            format_count(len(missing_ids), "listed id"),
            format_truncated_list(missing_ids),
        )
    return lambda row: (normalise_entry_name(row["stated_entry"]), row["chain"]) in requested_chains
