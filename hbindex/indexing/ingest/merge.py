"""The second stage of a build: merging the chains of the input files with those of the source snapshot."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
import pyarrow as pa

from hbindex.indexing.ingest.reading import FILE_SCHEMA
from hbindex.indexing.ingest.records import PARTNER
from hbindex.indexing.ingest.selection import Row, filter_chains, find_partners, get_origin, name_chains, rank_chains
from hbindex.indexing.ingest.source_snapshot import SourceSnapshotExport
from hbindex.indexing.ingest.versions import count_changes, find_retained_chains
from hbindex.indexing.work_files import load_table
from hbindex.indexing.writing import create_parquet_view
from hbindex.store import connection as db
from hbindex.store.parameters import BuildParameters
from hbindex.structure.notes import WARNING_PREFIXES, get_log_level
from hbindex.support.errors import InputError, format_count, log
from hbindex.support.resources import read_sql_file

_MAX_LOGGED_FILES = 20  # for each type of warning


@dataclass(frozen=True)
class MergeSummary:
    """What ``merge_chains`` excluded and changed."""

    excluded_counts: Counter[str]  # the chains that are not indexed, by reason
    change_counts: dict[str, int]  # the result of ``count_changes``; empty without a source snapshot


def merge_chains(
    connection: db.Connection,
    shard_directories: list[Path],
    source_export: SourceSnapshotExport | None,
    parameters: BuildParameters,
    temp_directory: Path,
    thread_count: int,
) -> MergeSummary:
    """Select the chains to store, from ``shard_directories``, the outputs of ``read_shard``, and ``source_export``.

    Fill ``files`` and ``stored_chains`` on ``connection``, and create the views of ``sql/build/renumber.sql``.
    ``temp_directory`` and ``thread_count`` are for culling by sequence identity.
    """
    files = _load_rows(shard_directories, "files")
    chain_directories = [directory for directory in shard_directories if (directory / "chains.parquet").exists()]
    old_directories = [source_export.directory] if source_export else []
    old_chains = _load_rows(old_directories, "chains")
    old_files = _load_rows(old_directories, "files")
    input_chains = _load_rows(chain_directories, "chains") + _get_reused_chains(old_chains, files)
    _copy_reused_notes(old_files, files)
    _log_file_notes(files)

    excluded_counts = Counter[str]()
    chains = filter_chains(input_chains if shard_directories else old_chains, parameters, excluded_counts)
    if source_export and source_export.keep_chains and shard_directories:
        if not input_chains:
            raise InputError("no chains to add: no file was usable")
        if source_export.inherited_as_of:
            _check_inherited_date(source_export.inherited_as_of, old_chains, input_chains, chains)
        retained = find_retained_chains(old_chains, input_chains, chains, has_all_models=parameters.model == "all")
        # A chain list applies to inputs only.
        chains += filter_chains(retained, parameters.drop_chain_list(), excluded_counts)
    chains += find_partners(chains, old_chains + input_chains)
    chains = rank_chains(name_chains(chains), parameters, excluded_counts, temp_directory, thread_count)

    excluded_counts = +excluded_counts  # drops the zero counts
    _report_exclusions(chains, excluded_counts)
    if parameters.single_chains:
        _log_interchain_bonds(input_chains, chains)
    if source_export and source_export.keep_chains:
        files += _get_retained_files(old_files, files, chains, source_export.is_reusable)
    _store_chains_and_files(connection, chains, files, chain_directories + old_directories)
    return MergeSummary(excluded_counts, count_changes(old_chains, chains) if source_export else {})


def _load_rows(directories: list[Path], table: str) -> list[Row]:
    """Return the rows of ``table`` from all ``directories``, in order."""
    return [row for directory in directories for row in load_table(directory, table).to_pylist()]


def _get_reused_chains(old_chains: list[Row], files: list[Row]) -> list[Row]:
    """Return the ``old_chains`` of the ``files`` that were not parsed again, because their hashes are unchanged.

    A chain whose entry is named after its file gets the file's current name.
    """
    chains_by_hash: dict[str, list[Row]] = defaultdict(list)
    for chain in old_chains:
        chains_by_hash[chain["file_hash"]].append(chain)
    reused_chains = []
    for file in files:
        if file["status"] == "reused":
            for chain in chains_by_hash[file["file_hash"]]:
                reused_chains.append(chain | {"stated_entry": file["stem"]} if chain["named_by_file"] else chain)
    return reused_chains


def _copy_reused_notes(old_files: list[Row], files: list[Row]) -> None:
    """Give each reused row of ``files`` the ``note`` that ``old_files`` has for its hash."""
    note_by_hash = {file["file_hash"]: file["note"] for file in old_files}
    for file in files:
        if file["status"] == "reused":
            file["note"] = note_by_hash.get(file["file_hash"])


def _get_retained_files(old_files: list[Row], files: list[Row], chains: list[Row], is_reusable: bool) -> list[Row]:
    """Return the ``old_files`` that the input ``files`` neither repeat nor replace.

    An input replaces an old file of the same name if none of the stored ``chains`` comes from the old one. Unless
    ``is_reusable``, an old file gets the status ``kept``, so that no later build skips parsing it.
    """
    input_versions = {(file["file"], file["file_hash"]) for file in files}
    input_names = {file["file"] for file in files}
    stored_hashes = {chain["file_hash"] for chain in chains}
    retained_files = []
    for file in old_files:
        is_repeated = (file["file"], file["file_hash"]) in input_versions
        is_replaced = file["file"] in input_names and file["file_hash"] not in stored_hashes
        if is_repeated or is_replaced:
            continue
        if file["status"] in ("read", "reused"):
            retained_files.append(file | {"status": "reused" if is_reusable else "kept"})
        else:
            retained_files.append(file)
    return retained_files


def _check_inherited_date(
    as_of: date, old_chains: list[Row], input_chains: list[Row], accepted_chains: list[Row]
) -> None:
    """Warn if the source snapshot's date ``as_of`` excludes any of ``input_chains``.

    Raise ``InputError`` instead if ``accepted_chains``, the inputs that pass the filters, adds none to ``old_chains``.
    """
    release_dates = [chain["released"] for chain in input_chains if chain["status"] != PARTNER]
    undated_count = release_dates.count(None)
    later_count = sum(released is not None and released > as_of for released in release_dates)
    exclusions = []
    if later_count:
        exclusions.append(f"{format_count(later_count, 'chain')} released later (give a later `as_of=`)")
    if undated_count:
        exclusions.append(
            f"{format_count(undated_count, 'chain')} with no release date "
            "(add those to a snapshot that has no `as_of=`)"
        )
    if not exclusions:
        return
    message = f'the old snapshot has `as_of="{as_of}"`, which excludes {" and ".join(exclusions)}'
    if set(map(get_origin, accepted_chains)) <= set(map(get_origin, old_chains)):
        raise InputError(f"no chains to add: {message}")
    log.warning("%s", message)


def _report_exclusions(chains: list[Row], excluded_counts: Counter[str]) -> None:
    """Log ``excluded_counts``, or raise them as an ``InputError`` if no ``chains`` remain."""
    summary = "; ".join(f"{count:,} {reason}" for reason, count in excluded_counts.items())
    if not chains:
        cause = f"left out {summary}" if summary else "no file was usable"
        raise InputError(f"no chains to index: {cause}")
    if summary:
        log.warning("left out %s: %s", format_count(excluded_counts.total(), "chain"), summary)


def _store_chains_and_files(
    connection: db.Connection, chains: list[Row], files: list[Row], directories: list[Path]
) -> None:
    """Insert ``chains``, numbered from 0, and ``files``. Create views of the chains' other rows in ``directories``."""
    chain_ids = pa.table(
        {"candidate_id": [chain["chain_id"] for chain in chains], "chain_id": np.arange(len(chains), dtype=np.int32)}
    )
    chain_schema = connection.sql("FROM stored_chains LIMIT 0").to_arrow_table().schema
    renumbered_chains = [chain | {"chain_id": index} for index, chain in enumerate(chains)]
    db.register_tables(
        connection,
        new_chains=pa.Table.from_pylist(renumbered_chains, chain_schema),
        new_files=pa.Table.from_pylist(files, FILE_SCHEMA).drop_columns("stem"),
        chain_ids=chain_ids,
    )
    connection.execute("INSERT INTO stored_chains FROM new_chains; INSERT INTO files BY NAME FROM new_files")
    for table in ("residues", "bonds", "contacts"):
        paths = [directory / f"{table}.parquet" for directory in directories]
        create_parquet_view(connection, f"candidate_{table}", paths)
    connection.execute(read_sql_file("build/renumber"))


def _log_interchain_bonds(input_chains: list[Row], chains: list[Row]) -> None:
    """Warn of the bonds between chains, which a build of single chains does not index.

    Each is counted in both of its chains, of which the filters may have kept only one. So this sums over all the
    ``input_chains`` of each model that has an indexed chain among ``chains``.
    """
    indexed_models = {(chain["file_hash"], chain["model"]) for chain in chains if chain["status"] == "indexed"}
    bond_end_counts = {
        (chain["file_hash"], chain["model"], chain["chain"]): chain["bonds_to_other_chains"]
        for chain in input_chains
        if (chain["file_hash"], chain["model"]) in indexed_models
    }
    bond_count = sum(bond_end_counts.values()) // 2
    if bond_count:
        log.warning("%s to other chains: counted in `chains`, but not indexed", format_count(bond_count, "bond"))


def _log_file_notes(files: list[Row]) -> None:
    """Log which ``files`` were skipped or may be unsound, and how many have notes or were reused."""
    skipped_files = [file for file in files if file["status"] == "skipped"]
    for file in skipped_files[:_MAX_LOGGED_FILES]:
        log.warning("skipped %s: %s", file["file"], file["note"])
    if skipped_files:
        message = "skipped %s in all; the table `skipped` has each with its reason"
        log.warning(message, format_count(len(skipped_files), "file"))

    files_with_notes = [file for file in files if file["status"] != "skipped" and file["note"]]
    files_with_warnings = [file for file in files_with_notes if file["note"].startswith(WARNING_PREFIXES)]
    for file in files_with_warnings[:_MAX_LOGGED_FILES]:
        log.warning("%s: %s", file["file"], file["note"])
    if len(files_with_warnings) > _MAX_LOGGED_FILES:
        log.warning("%s in all are obsolete or perhaps cut off", format_count(len(files_with_warnings), "file"))
    if files_with_notes:
        message = "the table `files` has notes on %s, such as what was left out or repaired"
        level = get_log_level(note for file in files_with_notes for note in file["note"].split("; "))
        log.log(level, message, format_count(len(files_with_notes), "file"))

    reused_count = sum(file["status"] == "reused" for file in files)
    if reused_count:
        log.info(
            "reused %s and parsed %s", format_count(reused_count, "unchanged file"), f"{len(files) - reused_count:,}"
        )
