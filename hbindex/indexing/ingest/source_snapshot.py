"""Exporting the rows of a build's source snapshot: the old snapshot that it adds inputs to, or filters.

A snapshot is opened in a sandbox that cannot write files, so its rows reach the new database through Parquet files.
"""

from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np

from hbindex import __version__
from hbindex.indexing.work_files import compute_cache_key, create_directory_atomically, save_arrays_and_tables
from hbindex.store.parameters import BuildParameters
from hbindex.store.snapshot import Snapshot
from hbindex.support.resources import read_sql_file

_CHAIN_ID_OFFSET = 1 << 60  # keeps the old chain ids distinct from those of the inputs


@dataclass(frozen=True)
class SourceSnapshotExport:
    """The exported rows of a source snapshot, and how the build treats them.

    ``directory`` has the same tables as the output of ``read_shard``. Its array ``hashes`` has the sorted hashes of the
    files of which the snapshot has every chain.
    """

    directory: Path
    is_reusable: bool  # whether this build would read a file as the snapshot did, and so need not parse it again
    keep_chains: bool  # whether its chains are kept even if no input has them
    inherited_as_of: date | None  # its cut-off date, if that applies to the inputs only because the user gave none


def export_source_snapshot(
    work_directory: Path,
    snapshot: Snapshot,
    parameters: BuildParameters,
    keep_chains: bool,
    round_rotations: bool,
    inherits_as_of: bool,
) -> SourceSnapshotExport:
    """Copy the rows of ``snapshot`` to ``work_directory``, unless an earlier run has.

    ``parameters``, ``round_rotations`` and ``inherits_as_of`` are those of the ``BuildConfig``.
    """
    cache_key = compute_cache_key("old", snapshot.info["content_hash"], snapshot.info["created"], round_rotations)
    export_directory = work_directory / cache_key
    if not export_directory.is_dir():
        with create_directory_atomically(export_directory) as directory:
            _write_tables(directory, snapshot, round_rotations)
    is_reusable = (
        parameters.has_same_read_options(snapshot.parameters) and snapshot.info["product_version"] == __version__
    )
    inherited_as_of = parameters.as_of if inherits_as_of else None
    return SourceSnapshotExport(export_directory, is_reusable, keep_chains, inherited_as_of)


def _write_tables(directory: Path, snapshot: Snapshot, round_rotations: bool) -> None:
    """Write the files that ``SourceSnapshotExport`` describes to ``directory``."""
    file_hashes = snapshot.fetch_table(read_sql_file("build/reusable_files"))["file_hash"].to_pylist()
    save_arrays_and_tables(directory, hashes=np.array(file_hashes, "S64"), files=snapshot.fetch_table("FROM files"))
    bonds_sql = snapshot.read_sql("build/old_bonds")
    if round_rotations:
        bonds_sql = f"WITH old_bonds AS ({bonds_sql}) {read_sql_file('packed/rounded_bonds')}"
    queries = {
        "chains": snapshot.read_sql("build/old_chains"),
        "residues": "FROM stored_residues",
        "bonds": bonds_sql,
        "contacts": "FROM stored_contacts",
    }
    for table, sql in queries.items():
        renumbered_sql = f"SELECT * REPLACE (chain_id::BIGINT + {_CHAIN_ID_OFFSET} AS chain_id) FROM ({sql})"
        snapshot.write_parquet(renumbered_sql, directory / f"{table}.parquet")
