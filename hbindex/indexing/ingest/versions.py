"""Which of an old snapshot's models the inputs of a build replace."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from hbindex.indexing.ingest.records import PARTNER
from hbindex.indexing.ingest.selection import Row, get_origin, is_experimental_row
from hbindex.structure.entry_identity import EntryModel
from hbindex.support.errors import format_count, format_truncated_list, log


class _ModelKey(NamedTuple):
    """Identifies one model of one version of an entry."""

    stated_entry: str
    file_hash: str
    model: int


def find_retained_chains(
    old_chains: list[Row], input_chains: list[Row], accepted_chains: list[Row], has_all_models: bool
) -> list[Row]:
    """Return the ``old_chains`` that a build keeps, besides ``accepted_chains``, the inputs that pass its filters.

    A model with an accepted chain replaces its old version as a whole. An old chain that the new version still has,
    but that this build did not select, is kept in its new version, from ``input_chains``. ``has_all_models`` says that
    the inputs were read with every model, so that an old model which a new version lacks is dropped too.
    """
    old_models = _group_models(old_chains)
    new_models = _group_models(input_chains)
    old_keys_by_entry = defaultdict(list)
    for key in old_models:
        old_keys_by_entry[key.stated_entry, key.model].append(key)

    successors: dict[_ModelKey, _ModelKey] = {}
    for new_key in _group_models(accepted_chains):
        candidates = {key: old_models[key] for key in old_keys_by_entry[new_key.stated_entry, new_key.model]}
        for old_key in _find_old_versions(new_key, new_models[new_key], candidates):
            successors[old_key] = new_key
    replaced_files = {(key.stated_entry, key.file_hash) for key in successors} if has_all_models else set()

    retained = []
    removed = []
    for key, rows in old_models.items():
        stored = [row for row in rows if row["status"] != PARTNER]
        if key in successors:
            new_chains = {row["chain"]: row for row in new_models[successors[key]]}
            retained += [_select_chain(new_chains[row["chain"]]) for row in stored if row["chain"] in new_chains]
            removed += [f"{row['entry']} {row['chain']}" for row in stored if row["chain"] not in new_chains]
        elif (key.stated_entry, key.file_hash) not in replaced_files:
            retained += stored
    if removed:
        log.warning(
            "dropped %s that the entry's new version lacks: %s",
            format_count(len(removed), "chain"),
            format_truncated_list(removed),
        )
    accepted_origins = {get_origin(row) for row in accepted_chains}
    return [row for row in retained if get_origin(row) not in accepted_origins]


def _select_chain(row: Row) -> Row:
    """Return ``row`` as a candidate for indexing, even if it was read only as a partner of a selected chain."""
    return row | {"status": None} if row["status"] == PARTNER else row


def _group_models(rows: Iterable[Row]) -> dict[_ModelKey, list[Row]]:
    """Group the chain ``rows`` by entry id, file and model number."""
    models = defaultdict(list)
    for row in rows:
        models[_ModelKey(row["stated_entry"], row["file_hash"], row["model"])].append(row)
    return models


def _find_old_versions(key: _ModelKey, rows: list[Row], candidates: dict[_ModelKey, list[Row]]) -> list[_ModelKey]:
    """Return the ``candidates``, old models with the entry and number of ``key``, that its chains ``rows`` replace."""
    if key in candidates:
        return [key]
    # A file name says nothing about a file's content, so only an id in the header identifies an entry.
    candidates = {old_key: old_rows for old_key, old_rows in candidates.items() if not old_rows[0]["named_by_file"]}
    if rows[0]["named_by_file"] or not candidates:
        return []
    new = _describe_model(rows)
    old_models = {old_key: _describe_model(old_rows) for old_key, old_rows in candidates.items()}
    versions = {old_key: model for old_key, model in old_models.items() if new.supersedes(model)}
    same_category = {
        old_key: model for old_key, model in versions.items() if model.is_experimental == new.is_experimental
    }
    versions = same_category or versions
    # Different structures with one id, such as models made from one entry, leave it open which one is revised.
    if len({candidates[old_key][0]["entry"] for old_key in versions}) > 1:
        return [old_key for old_key, model in versions.items() if model.fingerprint == new.fingerprint]
    return list(versions)


def _describe_model(rows: list[Row]) -> EntryModel:
    """Return what identifies the model whose chains are ``rows``, for comparison with another version."""
    fingerprint = frozenset((row["chain"], row["fingerprint"]) for row in rows)
    return EntryModel(fingerprint, Counter(row["sequence"] for row in rows), is_experimental_row(rows[0]))


def count_changes(old: list[Row], new: list[Row]) -> dict[str, int]:
    """Count the indexed chains that were kept, added, replaced and dropped between the ``old`` and ``new`` rows."""
    before = {get_origin(row): row for row in old if row["status"] == "indexed"}
    after = {get_origin(row): row for row in new if row["status"] == "indexed"}
    removed = Counter(_get_version_key(row) for key, row in before.items() if key not in after)
    inserted = Counter(_get_version_key(row) for key, row in after.items() if key not in before)
    return {
        "kept": len(before.keys() & after.keys()),
        "added": (inserted - removed).total(),
        "replaced": (inserted & removed).total(),
        "dropped": (removed - inserted).total(),
    }


def _get_version_key(row: Row) -> Hashable:
    """Return a key that is equal for two versions of one chain."""
    return row["stated_entry"], row["model"], row["chain"], row["fingerprint"] if row["named_by_file"] else None
