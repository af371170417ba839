"""The stages of a build, in order: read, merge, encode, partition, count, cluster and store.

A stage is a list of jobs that each write one directory in the work directory. A rerun skips the jobs whose directories
exist, so an interrupted build resumes.
"""

import gc
import json
import os
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa

from hbindex.indexing import writing
from hbindex.indexing.clustering import cluster_partition, find_distinct_bond_sets
from hbindex.indexing.counting import count_partition
from hbindex.indexing.encoding import encode_bonds
from hbindex.indexing.ingest.merge import MergeSummary, merge_chains
from hbindex.indexing.ingest.reading import create_read_jobs
from hbindex.indexing.ingest.source_snapshot import SourceSnapshotExport, export_source_snapshot
from hbindex.indexing.partitions import WINDOWS_IN_STRING_ORDER, ShapePartition, list_partitions, partition_window
from hbindex.indexing.resource_limits import ResourceLimits
from hbindex.indexing.runner import Job, Runner
from hbindex.indexing.work_files import create_directory_atomically, load_array, load_table, save_arrays_and_tables
from hbindex.indexing.workspace import get_access_paths, get_temp_directory, lock_work_directory, publish_snapshot
from hbindex.patterns.pattern_types import PatternType
from hbindex.patterns.settings import WINDOWS
from hbindex.sources import archives
from hbindex.sources.inputs import Source
from hbindex.store import connection as db
from hbindex.store.parameters import BuildParameters
from hbindex.store.snapshot import Snapshot
from hbindex.store.topology_loader import build_stored_topology
from hbindex.support import arrow
from hbindex.support.arrays import Bools, compute_offsets
from hbindex.support.errors import SnapshotError, log
from hbindex.support.files import replace_invalid_utf8
from hbindex.support.progress import Progress, make_stage_reporter
from hbindex.support.resources import read_sql_file

_MAX_SERIAL_BONDS = 20_000  # up to this many, starting worker processes takes longer than the work
_INHERITED_LIMITS_PREFIX = "As to the chains from "  # stored in snapshots and compared later, so it must not change
_BOND_SET_OVERHEAD = 300  # the fixed cost of clustering one bond set, in units of the cost per bond
_PARTITIONS_PER_INSERT = 16  # progress is reported between inserts
# The fractions of a large build's time at which each stage starts and ends, for the progress bar.
_STAGE_TIME_FRACTIONS = {
    "reading files": (0, 0.16),
    "selecting chains": (0.16, 0.17),
    "encoding bonds": (0.17, 0.23),
    "formatting patterns": (0.23, 0.3),
    "counting patterns": (0.3, 0.48),
    "finding equal sets": (0.48, 0.5),
    "clustering": (0.5, 0.66),
    "storing clusters": (0.66, 0.72),
    "storing patterns": (0.72, 0.92),
    "hashing": (0.92, 1),
}


@dataclass(frozen=True)
class BuildConfig:
    """The inputs and options of one build."""

    target_path: Path
    input_names: list[str]  # as the user named them, without those of ``source_snapshot``
    sources: Sequence[Source]  # the inputs, with directories and archives expanded
    parameters: BuildParameters
    source_snapshot: Snapshot | None  # the old snapshot that ``sources`` are added to, or that is filtered
    prune: bool  # whether to drop the chains of ``source_snapshot`` that are not in ``sources``
    force: bool  # whether to replace an existing snapshot at ``target_path``
    resource_limits: ResourceLimits
    scheduler_address: str | None  # of a Dask scheduler
    progress: Progress
    round_rotations: bool = False  # whether to round the rotations of ``source_snapshot`` as a packed snapshot does
    inherits_as_of: bool = False  # whether ``parameters.as_of`` is that of ``source_snapshot``, as the user gave none
    # Called before publishing, since Windows cannot replace an open file.
    close_source_snapshot: Callable[[], None] = lambda: None


def run_build(config: BuildConfig) -> dict[str, Any]:
    """Build the snapshot that ``config`` describes, and move it to ``config.target_path`` atomically.

    Return its provenance row. With a source snapshot, that also has the counts of ``count_changes``.
    """
    access_paths = get_access_paths(config.source_snapshot)
    with (
        lock_work_directory(config.target_path, config.force, access_paths) as work_directory,
        closing(Runner(config.scheduler_address)) as runner,
    ):
        snapshot_path = get_temp_directory(work_directory) / "snapshot.duckdb"
        try:
            provenance = _run_stages(config, work_directory, snapshot_path, runner)
        except (OSError, duckdb.Error, pa.ArrowException, MemoryError, SnapshotError) as error:
            cause = (
                os.strerror(error.errno) if isinstance(error, OSError) and error.errno else db.get_error_reason(error)
            )
            raise SnapshotError(
                f"the build stopped: {cause or 'out of memory'}. No snapshot was changed. The same command resumes "
                f"from {work_directory}; delete that directory to start from the beginning"
            ) from None
        config.close_source_snapshot()
        publish_snapshot(snapshot_path, config.target_path, config.force, access_paths)
    config.progress("done", 1.0)
    return provenance


def _run_stages(config: BuildConfig, work_directory: Path, snapshot_path: Path, runner: Runner) -> dict[str, Any]:
    """Write the snapshot to ``snapshot_path``, and return what ``run_build`` returns."""
    resource_limits = config.resource_limits
    pattern_type = config.parameters.pattern_type
    progress = config.progress
    source_export = _export_source(config, work_directory)
    shard_directories = _read_inputs(config, work_directory, source_export, runner)

    with writing.create_snapshot_file(snapshot_path, **resource_limits.get_duckdb_settings()) as connection:
        _start_stage(progress, "selecting chains")
        merge_summary = merge_chains(
            connection,
            shard_directories,
            source_export,
            config.parameters,
            temp_directory=get_temp_directory(work_directory),
            thread_count=resource_limits.core_count,
        )
        weighted_bond_count = _count_indexed_bonds(connection) * pattern_type.memory_factor
        resource_limits.check_memory(weighted_bond_count)

        _start_stage(progress, "encoding bonds")
        encoded_directory = _store_and_encode_chains(connection, work_directory, pattern_type)
        worker_count = 1
        if weighted_bond_count > _MAX_SERIAL_BONDS:
            context_count = len(load_array(encoded_directory, "context_bounds"))
            worker_count = resource_limits.get_worker_count(weighted_bond_count, context_count)
            _release_memory(connection)

        count_directories = _count_patterns(
            encoded_directory, pattern_type.min_occurrences, runner, worker_count, progress
        )
        clustering_files = _cluster_patterns(
            connection, encoded_directory, count_directories, runner, worker_count, progress
        )
        runner.stop_workers()
        _store_index(connection, encoded_directory, list(count_directories.values()), clustering_files, progress)

        _start_stage(progress, "hashing")
        provenance = _collect_provenance(connection, config, merge_summary)
        provenance = writing.finalise_snapshot(connection, resource_limits.core_count, provenance)
    return provenance | merge_summary.change_counts


def _start_stage(progress: Progress, stage: str) -> Callable[[float], None]:
    """Report to ``progress`` that ``stage`` has begun, and return a callback for the stage's completed fraction."""
    return make_stage_reporter(progress, stage, *_STAGE_TIME_FRACTIONS[stage])


def _export_source(config: BuildConfig, work_directory: Path) -> SourceSnapshotExport | None:
    """Copy the rows of the source snapshot, if ``config`` has one, to ``work_directory``."""
    if config.source_snapshot is None:
        return None
    return export_source_snapshot(
        work_directory,
        config.source_snapshot,
        config.parameters,
        keep_chains=not config.prune,
        round_rotations=config.round_rotations,
        inherits_as_of=config.inherits_as_of,
    )


def _read_inputs(
    config: BuildConfig, work_directory: Path, source_export: SourceSnapshotExport | None, runner: Runner
) -> list[Path]:
    """Parse ``config.sources`` and find their bonds. Return the output directory of each shard of files."""
    reusable_directory = None
    if source_export and source_export.is_reusable:
        reusable_directory = source_export.directory
    elif source_export and config.sources:
        log.info("the old snapshot was read by another version or with other options, so every input is parsed")
    jobs = create_read_jobs(work_directory / "read", config.sources, config.parameters, reusable_directory)
    worker_count = config.resource_limits.get_worker_count(bond_count=0)
    runner.run_jobs(jobs, worker_count, _start_stage(config.progress, "reading files"))
    runner.stop_workers()
    archives.close_cached_archive()
    return [job.output_directory for job in jobs]


def _count_indexed_bonds(connection: db.Connection) -> int:
    sql = "SELECT sum(bond_count) FROM stored_chains WHERE status = 'indexed'"
    ((bond_count,),) = connection.execute(sql).fetchall()
    return int(bond_count)


def _store_and_encode_chains(connection: db.Connection, work_directory: Path, pattern_type: PatternType) -> Path:
    """Fill the tables of residues, contacts and bonds, and return the directory that ``encode_bonds`` writes."""
    connection.execute(read_sql_file("build/store_residues"))
    connection.execute(read_sql_file("build/ordered_bonds"))
    chains = connection.sql(read_sql_file("build/visible_chains")).to_arrow_table()
    is_indexed, bond_counts, is_ring, is_visible = (column.to_numpy() for column in chains.columns)

    def fetch_rows(columns: str, table: str, chain_mask: Bools = is_visible) -> pa.Table:
        """Fetch ``chain_id`` and ``columns`` from ``table``, for the chains where ``chain_mask`` is True."""
        rows = connection.sql(f"SELECT chain_id, {columns} FROM {table}").to_arrow_table()
        return rows if chain_mask.all() else rows.filter(chain_mask[rows["chain_id"].to_numpy()])

    topology = build_stored_topology(
        fetch_rows("position, letter", "stored_residues"),
        fetch_rows("acceptor_chain_id, donor_position, acceptor_position, twisted", "ordered_bonds"),
        fetch_rows("first_position, second_position", "stored_contacts") if pattern_type.shows_contacts else None,
        is_ring[is_visible],
    ).topology
    rotations = arrow.read_vectors(fetch_rows("COLUMNS('^rotation_')", "ordered_bonds", is_indexed), "rotation")
    indexed_bond_mask = np.repeat(is_indexed[is_visible], bond_counts[is_visible])
    encoded_directory = encode_bonds(work_directory, topology, indexed_bond_mask, rotations)

    # Only indexed bonds have a bond_id, context_id and class_code. For the others, these are NULL.
    has_bond_id = np.repeat(is_indexed, bond_counts)
    bond_ids = pa.array(np.cumsum(has_bond_id, dtype=np.int32) - 1, mask=~has_bond_id)
    bond_keys = load_table(encoded_directory, "bond_keys").take(bond_ids).append_column("bond_id", bond_ids)
    db.register_tables(connection, bond_keys=bond_keys)
    connection.execute("INSERT INTO stored_bonds BY NAME FROM ordered_bonds POSITIONAL JOIN bond_keys")
    connection.execute("DROP TABLE ordered_bonds")
    connection.unregister("bond_keys")
    return encoded_directory


def _release_memory(connection: db.Connection) -> None:
    """Free cached memory for the worker processes. DuckDB drops its cache only when its limit is lowered."""
    ((limit,),) = connection.execute("SELECT current_setting('memory_limit')").fetchall()
    connection.execute(
        f"CHECKPOINT new_snapshot; SET memory_limit = '64MB'; SET memory_limit = {db.quote_literal(limit)}"
    )
    gc.collect()
    pa.default_memory_pool().release_unused()


def _count_patterns(
    encoded_directory: Path, min_occurrences: int, runner: Runner, worker_count: int, progress: Progress
) -> dict[ShapePartition, Path]:
    """Partition each window, and count the patterns with ``min_occurrences`` or more.

    Return the output directory of ``count_partition`` for each partition, in the order of their pattern strings.
    """
    window_jobs = {}
    for window in WINDOWS:
        output_directory = encoded_directory.with_name(f"window-{window}")
        arguments = (encoded_directory, window, min_occurrences)
        window_jobs[window] = Job(output_directory, partition_window, arguments, cost=window + 1)
    runner.run_jobs(list(window_jobs.values()), worker_count, _start_stage(progress, "formatting patterns"))

    count_jobs = {}
    for window in WINDOWS_IN_STRING_ORDER:
        for partition in list_partitions(window_jobs[window].output_directory, window):
            output_directory = encoded_directory.with_name(f"count-{window}-{partition.index}")
            count_jobs[partition] = Job(output_directory, count_partition, (partition, min_occurrences))
    runner.run_jobs(list(count_jobs.values()), worker_count, _start_stage(progress, "counting patterns"))
    return {partition: job.output_directory for partition, job in count_jobs.items()}


def _cluster_patterns(
    connection: db.Connection,
    encoded_directory: Path,
    count_directories: dict[ShapePartition, Path],
    runner: Runner,
    worker_count: int,
    progress: Progress,
) -> list[Path]:
    """Cluster each distinct bond set of the frequent patterns once, and return the Parquet files of the results.

    ``connection`` keeps the temporary objects of ``find_distinct_bond_sets``, which ``_store_index`` reads.
    """
    if not count_directories:
        return []
    _start_stage(progress, "finding equal sets")
    frequent_files = [directory / "frequent_patterns.parquet" for directory in count_directories.values()]
    bond_sets = find_distinct_bond_sets(connection, frequent_files)
    set_keys = bond_sets["set_key"].to_numpy()
    cumulative_costs = compute_offsets(bond_sets["occurrences"].to_numpy() + _BOND_SET_OVERHEAD)
    bond_sets_directory = encoded_directory.with_name("bond-sets")
    with create_directory_atomically(bond_sets_directory) as directory:
        save_arrays_and_tables(directory, set_keys=set_keys)
    if worker_count > 1:
        _release_memory(connection)

    jobs = []
    for partition in count_directories:
        key_slice = partition.find_key_slice(set_keys)
        if key_slice.stop > key_slice.start:
            output_directory = encoded_directory.with_name(f"cluster-{partition.window}-{partition.index}")
            arguments = (partition, encoded_directory, bond_sets_directory)
            cost = cumulative_costs[key_slice.stop] - cumulative_costs[key_slice.start]
            jobs.append(Job(output_directory, cluster_partition, arguments, cost))
    runner.run_jobs(jobs, worker_count, _start_stage(progress, "clustering"))
    return [job.output_directory / "clusterings.parquet" for job in jobs]


def _store_index(
    connection: db.Connection,
    encoded_directory: Path,
    count_directories: list[Path],
    clustering_files: list[Path],
    progress: Progress,
) -> None:
    """Insert the results of encoding, counting and clustering into the snapshot's tables."""
    _start_stage(progress, "storing clusters")
    for table in ("box_counts", "length_sequences"):
        writing.insert_parquet_files(connection, table, [encoded_directory / f"{table}.parquet"])
    template_files = [encoded_directory / f"templates-{window}.parquet" for window in WINDOWS]
    writing.insert_parquet_files(connection, "templates", template_files)
    if clustering_files:
        writing.create_parquet_view(connection, "clusterings", clustering_files)
        connection.execute(read_sql_file("build/store_clusters"))

    pattern_files = [directory / "patterns.parquet" for directory in count_directories]
    for start in range(0, len(pattern_files), _PARTITIONS_PER_INSERT):
        report_progress = _start_stage(progress, "storing patterns")
        report_progress(start / len(pattern_files))
        file_batch = pattern_files[start : start + _PARTITIONS_PER_INSERT]
        writing.create_parquet_view(connection, "counted_patterns", file_batch)
        connection.execute(read_sql_file("build/store_patterns"))


def _collect_provenance(connection: db.Connection, config: BuildConfig, merge_summary: MergeSummary) -> dict[str, Any]:
    """Return the columns of the table ``snapshot`` that ``finalise_snapshot`` does not compute."""
    source_snapshot = config.source_snapshot
    parameters = config.parameters
    if source_snapshot and not config.prune and config.sources:
        parameters = parameters.drop_chain_list()  # a chain list applied to the inputs only, not to the whole snapshot
    cutoff_dates = _get_cutoff_dates(config)
    row_counts = connection.sql(read_sql_file("build/summary")).to_arrow_table().to_pylist()[0]
    return {
        "name": replace_invalid_utf8(config.target_path.stem),
        "kind": "full",
        "as_of": parameters.as_of,
        "parameters": parameters.to_json(),
        "inputs": list(cutoff_dates),
        "input_as_of": list(cutoff_dates.values()),
        "source_hash": source_snapshot.info["content_hash"] if source_snapshot else None,
        "left_out": json.dumps(merge_summary.excluded_counts),
        "single_chains": parameters.single_chains,
        "has_bonds": True,
        "limits": _get_inherited_limits(config),
        **row_counts,
    }


def _get_cutoff_dates(config: BuildConfig) -> dict[str, date | None]:
    """Map each input's name, the source snapshot's first, to the last release date that was taken from it, if any."""
    as_of = config.parameters.as_of
    cutoff_dates = {}
    if config.source_snapshot and not config.prune:
        old_provenance = config.source_snapshot.info
        for name, old_as_of in zip(old_provenance["inputs"], old_provenance["input_as_of"], strict=True):
            cutoff_dates[name] = min(filter(None, [old_as_of, as_of]), default=None)
    return cutoff_dates | dict.fromkeys(map(replace_invalid_utf8, config.input_names), as_of)


def _get_inherited_limits(config: BuildConfig) -> str | None:
    """Return the source snapshot's ``limits`` text, which says what data its chains lack, if those chains are kept.

    When inputs are added, the text gets a prefix that restricts it to the old chains.
    """
    if not config.source_snapshot or config.prune:
        return None
    old_provenance = config.source_snapshot.info
    limits: str | None = old_provenance["limits"]
    if not limits:
        return None
    if not config.sources or limits.startswith(_INHERITED_LIMITS_PREFIX):
        return limits
    return f"{_INHERITED_LIMITS_PREFIX}{old_provenance['name']}: {limits}"
