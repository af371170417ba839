"""Exporting a snapshot: as Parquet tables, as one DuckDB file, slim, or packed.

A *slim* snapshot has only what prediction needs. A *packed* one, such as the built-in snapshot, is a directory with a
small database whose views read compressed Parquet files; it also has rounded bonds and residues. Neither has the table
``patterns``, and the provenance of both has the kind ``slim``.
"""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import Any

import duckdb

from hbindex.indexing import writing
from hbindex.indexing.build import BuildConfig, run_build
from hbindex.indexing.resource_limits import ResourceLimits
from hbindex.indexing.work_files import PARTIAL_SUFFIX
from hbindex.indexing.workspace import get_access_paths, get_temp_directory, lock_work_directory, publish_snapshot
from hbindex.store import connection as db
from hbindex.store import formats
from hbindex.store.locations import PACKED_TABLE_NAMES, SNAPSHOT_SUFFIX, get_directory_variable_name
from hbindex.store.snapshot import Snapshot
from hbindex.support.errors import SnapshotError
from hbindex.support.permissions import get_directory_mode, restrict_access
from hbindex.support.progress import Progress
from hbindex.support.resources import read_sql_file

# Stored in the ``limits`` of packed snapshots and compared later, so it must not change.
_ROUNDING_NOTICE = (
    "Rotations are rounded to 0.01 rad, φ and ψ to 2° and CA to 0.1 Å. There are no energies, distances, angles, ω, χ "
    "or unit frames."
)
_REBUILD_TIME_FRACTION = 0.6  # of a packed export
_TABLES_REQUIRING_BONDS = ("stored_residues", "stored_bonds", "stored_contacts", "templates", "files")
# Parquet columns that increase in small steps, and those with few distinct values. Others compress best unencoded.
_DELTA_ENCODED_COLUMNS = re.compile("bond_id|chain_id|position|donor_position|ca_.|first_context|last_context")
_DICTIONARY_ENCODED_COLUMNS = re.compile("shape|suffix|names|dssp|phi|psi|mean_.|acceptor_chain|.*_code")


def export_parquet(snapshot: Snapshot, output_directory: Path) -> list[Path]:
    """Write each documented table of ``snapshot`` to a Parquet file in ``output_directory``, and return the paths.

    No file appears until all are written.
    """
    _require_empty_directory(output_directory)
    tables = ["snapshot", "chains", "clusters"]
    if snapshot.has_modes:
        tables.append("modes")
    if snapshot.is_full:
        tables.append("patterns")
    if snapshot.has_bonds:
        tables += ["residues", "bonds", "contacts", "files"]
    paths = {table: output_directory.absolute() / f"{table}.parquet" for table in tables}
    with _stage_files(output_directory.resolve(), get_access_paths(snapshot)) as staging_directory:
        for table, path in paths.items():
            with (staging_directory / path.name).open("wb") as stream:
                snapshot.write_parquet(f"FROM {table}", stream)
    return list(paths.values())


def export_slim(snapshot: Snapshot, target_path: Path, force: bool) -> None:
    """Write ``snapshot`` to ``target_path`` with all that prediction needs, but without residues or bonds."""
    queries = _get_prediction_queries(snapshot)
    queries["stored_chains"] = "FROM stored_chains WHERE status = 'indexed'"
    with _stage_snapshot_file(snapshot, target_path, force) as path:
        _write_slim_snapshot(snapshot, queries, path, keep_parquet_files=False, has_bonds=False)


def export_file(snapshot: Snapshot, target_path: Path, force: bool) -> None:
    """Write all of ``snapshot`` to ``target_path`` as one DuckDB file, which any client can open."""
    with _stage_snapshot_file(snapshot, target_path, force) as path:
        if snapshot.parquet_paths:
            queries = {table: f"FROM {table}" for table in PACKED_TABLE_NAMES}
            _write_slim_snapshot(snapshot, queries, path, keep_parquet_files=False)
        else:
            shutil.copyfile(snapshot.path, path)


def export_packed(snapshot: Snapshot, output_directory: Path, limits: str | None, progress: Progress) -> list[Path]:
    """Write ``snapshot`` to ``output_directory`` as a packed snapshot, and return the paths of its files.

    The clusters are computed again from the rounded bonds, so that they agree with the stored rotations. ``limits``
    replaces the provenance text that says what the chains lack.
    """
    snapshot.require_bonds()
    _require_empty_directory(output_directory)
    output_directory = output_directory.resolve()
    access_paths = get_access_paths(snapshot)
    limits = (limits or snapshot.info["limits"] or "").removesuffix(_ROUNDING_NOTICE).strip()

    lock_target = output_directory.with_name(f"{output_directory.name}-packing")
    with lock_work_directory(lock_target, force=False, access_paths=access_paths) as work_directory:
        rounded_path = get_temp_directory(work_directory) / "rounded.duckdb"
        _rebuild_with_rounded_rotations(snapshot, rounded_path, progress)
        packed_directory = get_temp_directory(work_directory) / "packed"
        packed_directory.mkdir()
        with Snapshot(rounded_path) as rounded_snapshot:
            queries = {table: f"FROM {table}" for table in PACKED_TABLE_NAMES} | _get_prediction_queries(
                rounded_snapshot
            )
            queries["packed_bonds"] = read_sql_file("packed/bonds")
            queries["packed_residues"] = read_sql_file("packed/residues")
            _write_slim_snapshot(
                rounded_snapshot,
                queries,
                packed_directory / (output_directory.name + SNAPSHOT_SUFFIX),
                keep_parquet_files=True,
                limits=f"{limits} {_ROUNDING_NOTICE}".strip(),
                left_out=snapshot.info["left_out"],
            )
        with _stage_files(output_directory, access_paths) as staging_directory:
            for path in list(packed_directory.iterdir()):
                shutil.move(path, staging_directory)
    progress("done", 1.0)
    return sorted(output_directory.iterdir())


def _rebuild_with_rounded_rotations(snapshot: Snapshot, target_path: Path, progress: Progress) -> None:
    """Build a full snapshot at ``target_path`` from the chains of ``snapshot``, with their rotations rounded."""

    def report_progress(stage: str, fraction: float) -> None:
        """Report the progress of the rebuild as its share of the whole export."""
        progress(stage if fraction < 1 else "packing", _REBUILD_TIME_FRACTION * fraction)

    config = BuildConfig(
        target_path,
        input_names=[],
        sources=[],
        parameters=snapshot.parameters,
        source_snapshot=snapshot,
        prune=False,
        force=False,
        resource_limits=ResourceLimits.from_options(workers=None, memory_limit=None),
        scheduler_address=None,
        progress=report_progress,
        round_rotations=True,
    )
    run_build(config)


@contextmanager
def _stage_files(output_directory: Path, access_paths: list[Path]) -> Iterator[Path]:
    """Yield a temporary directory whose files move to ``output_directory`` on success.

    They are never more widely readable than ``access_paths``.
    """
    if not output_directory.exists():
        output_directory.mkdir(parents=True)
        restrict_access(output_directory, access_paths)
    staging_directory = output_directory / f".hbindex-{os.urandom(6).hex()}{PARTIAL_SUFFIX}"
    try:
        staging_directory.mkdir(get_directory_mode(access_paths))
        yield staging_directory
        # The database moves last, so that a packed snapshot opens only when complete.
        for path in sorted(staging_directory.iterdir(), key=lambda path: path.suffix == SNAPSHOT_SUFFIX):
            restrict_access(path, access_paths)
            path.rename(output_directory / path.name)
    finally:
        shutil.rmtree(staging_directory, ignore_errors=True)


@contextmanager
def _stage_snapshot_file(snapshot: Snapshot, target_path: Path, force: bool) -> Iterator[Path]:
    """Yield a temporary path for an export of ``snapshot``, which is renamed to ``target_path`` on success."""
    if target_path.resolve() == snapshot.path.resolve():
        raise SnapshotError("a snapshot cannot be replaced by its own slim form or copy; choose another name")
    access_paths = get_access_paths(snapshot)
    with lock_work_directory(target_path, force, access_paths) as work_directory:
        temp_path = get_temp_directory(work_directory) / target_path.name
        yield temp_path
        publish_snapshot(temp_path, target_path, force, access_paths)


def _require_empty_directory(path: Path) -> None:
    """Raise ``SnapshotError`` if ``path`` exists and is not an empty directory."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise SnapshotError(f"{path} exists; export to a new or empty directory")


@contextmanager
def _translate_duckdb_errors() -> Iterator[None]:
    """Within the block, convert a DuckDB error to ``SnapshotError``."""
    try:
        yield
    except duckdb.Error as error:
        raise SnapshotError(f"the export stopped: {db.get_error_reason(error)}. No snapshot was changed") from None


def _get_prediction_queries(snapshot: Snapshot) -> dict[str, str]:
    """Map each table that prediction needs to the query on ``snapshot`` that gives its rows."""
    centres_sql = read_sql_file("packed/centres")
    queries = {
        "length_sequences": "FROM length_sequences",
        "box_counts": "FROM box_counts",
        "packed_centres": centres_sql,
        "packed_clusters": f"WITH centres AS ({centres_sql}) {read_sql_file('packed/clusters')}",
    }
    if snapshot.has_modes:
        queries["packed_modes"] = read_sql_file("packed/modes")
    return queries


def _write_slim_snapshot(
    snapshot: Snapshot, queries: dict[str, str], path: Path, keep_parquet_files: bool, **provenance_changes: Any
) -> None:
    """Write a snapshot of the kind ``slim`` at ``path``. ``queries`` maps its tables to queries on ``snapshot``.

    Each result passes through a Parquet file next to ``path``. With ``keep_parquet_files``, the snapshot has a view of
    that file in place of the table. ``provenance_changes`` override the provenance of ``snapshot``.
    """
    provenance: dict[str, Any] = snapshot.info | {
        "name": path.stem,
        "kind": "slim",
        "source_hash": snapshot.info["content_hash"],
        "inputs": [PurePath(name).name for name in snapshot.info["inputs"]],  # no local paths: it is for sharing
        "parameters": snapshot.parameters.to_json(),
        **provenance_changes,
    }
    directory_variable = get_directory_variable_name(provenance)
    # One thread fills the storage blocks most tightly.
    with _translate_duckdb_errors(), writing.create_snapshot_file(path, threads=1) as connection:
        connection.execute(f"SET VARIABLE {directory_variable} = {db.quote_literal(db.escape_glob(path.parent))}")
        for table, sql in queries.items():
            parquet_path = path.with_name(f"{table}.parquet")
            if keep_parquet_files:
                snapshot.write_parquet(sql, parquet_path, **_get_compression_options(snapshot, sql))
                _replace_table_with_parquet_view(connection, table, directory_variable)
            else:
                snapshot.write_parquet(sql, parquet_path)
                connection.execute(
                    f"CREATE TABLE IF NOT EXISTS {table} AS FROM {db.build_parquet_scan([parquet_path])} LIMIT 0"
                )
                writing.insert_parquet_files(connection, table, [parquet_path])
        _create_slim_views(connection, has_modes="packed_modes" in queries, has_bonds=provenance["has_bonds"])
        columns = [row[0] for row in connection.execute("DESCRIBE snapshot").fetchall()]
        stored_provenance = {name: provenance[name] for name in columns}
        writing.finalise_snapshot(connection, thread_count=None, provenance=stored_provenance)


def _replace_table_with_parquet_view(connection: db.Connection, table: str, directory_variable: str) -> None:
    """Define ``table`` as a view of the file ``{table}.parquet``, in the directory that an SQL variable names.

    ``Snapshot`` sets ``directory_variable`` when it opens the file. In another client, the view raises an explanation.
    """
    message_sql = db.quote_literal(formats.NEEDS_PARQUET_FILES_MESSAGE)
    directory_sql = f"coalesce(getvariable('{directory_variable}')::VARCHAR, error({message_sql}))"
    scan_sql = f"read_parquet({directory_sql} || '/{table}.parquet', hive_partitioning = false)"
    connection.execute(f"DROP TABLE IF EXISTS {table}; CREATE VIEW {table} AS FROM {scan_sql}")


def _create_slim_views(connection: db.Connection, has_modes: bool, has_bonds: bool) -> None:
    """Replace a full snapshot's tables with views that decode the ``packed_`` tables, or explain their absence."""
    if not has_modes:
        connection.execute("CREATE TABLE packed_modes AS FROM modes")  # empty; it gives the view its columns
        writing.replace_table_with_error_view(connection, "packed_modes", formats.NEEDS_FORMAT_2_MESSAGE)
    connection.execute("DROP TABLE clusters; DROP TABLE modes")
    connection.execute(read_sql_file("packed/views"))
    if has_bonds:
        connection.execute("DROP TABLE stored_bonds; DROP TABLE stored_residues; DROP TABLE files")
        connection.execute(read_sql_file("packed/chain_views"))
        writing.replace_table_with_error_view(connection, "patterns", formats.NO_PATTERNS_MESSAGE)
    else:
        for table in (*_TABLES_REQUIRING_BONDS, "patterns"):
            writing.replace_table_with_error_view(connection, table, formats.NO_BONDS_MESSAGE)


def _get_compression_options(snapshot: Snapshot, sql: str) -> dict[str, Any]:
    """Return the ``ParquetWriter`` options that minimise the file size for the result of ``sql`` on ``snapshot``."""
    columns = snapshot.fetch_table(f"FROM ({sql}) LIMIT 0").column_names
    return {
        "compression_level": 19,
        "data_page_size": 8 << 20,
        "max_rows_per_page": 1 << 20,
        "column_encoding": {name: "DELTA_BINARY_PACKED" for name in columns if _DELTA_ENCODED_COLUMNS.fullmatch(name)},
        "use_dictionary": [name for name in columns if _DICTIONARY_ENCODED_COLUMNS.fullmatch(name)],
        "dictionary_pagesize_limit": 64 << 20,
    }
