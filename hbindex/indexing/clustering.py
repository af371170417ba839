"""Clustering the rotations of the frequent patterns, which are those with ``MIN_OCCURRENCES`` or more.

A pattern's *bond set* is the bonds that have it. Many patterns have the same bond set, which is clustered only once.
"""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from hbindex.indexing.partitions import SUFFIX_MASK, ShapePartition
from hbindex.indexing.work_files import load_array, save_arrays_and_tables
from hbindex.indexing.writing import create_parquet_view
from hbindex.rotations.clustering import cluster_rotation_sets
from hbindex.store import aggregate
from hbindex.store import connection as db
from hbindex.support.resources import read_sql_file


def find_distinct_bond_sets(connection: db.Connection, frequent_files: Sequence[Path]) -> pa.Table:
    """Return the ``set_key`` and ``occurrences`` of each distinct bond set of the patterns in ``frequent_files``.

    A set key is the key of the pattern that represents the set, and the rows are sorted by it. This also creates the
    temporary view ``frequent_patterns`` and table ``pattern_bond_sets`` on ``connection``.
    """
    create_parquet_view(connection, "frequent_patterns", frequent_files)
    connection.execute(read_sql_file("build/bond_sets"))
    while connection.execute("FROM unassigned_patterns LIMIT 1").fetchall():
        connection.execute(read_sql_file("build/equal_bond_sets"))
    sql = "SELECT set_key, occurrences FROM pattern_bond_sets WHERE pattern_key = set_key ORDER BY set_key"
    return connection.sql(sql).to_arrow_table()


def cluster_partition(
    output_directory: Path, partition: ShapePartition, encoded_directory: Path, bond_sets_directory: Path
) -> None:
    """Cluster the bond sets that patterns of ``partition`` represent, and save the table ``clusterings``.

    ``encoded_directory`` has the rotations, and ``bond_sets_directory`` the sorted set keys of all partitions.
    """
    rotation_points = load_array(encoded_directory, "rotation_points")
    bond_order = partition.load_bond_order()
    all_set_keys = load_array(bond_sets_directory, "set_keys")
    set_keys = all_set_keys[partition.find_key_slice(all_set_keys)]

    def find_modes(bond_group_lists: pa.ChunkedArray) -> pa.Array:
        """Cluster the rotations of each list of bond groups. This is the SQL function ``find_modes``."""
        # SQL passes only ranges of ``bond_order``, so the rotations are never copied through DuckDB.
        set_bounds, (group_starts, group_sizes) = aggregate.flatten_groups(bond_group_lists)
        return aggregate.build_clustering_array(
            cluster_rotation_sets(rotation_points, bond_order, group_starts, group_sizes, set_bounds)
        )

    with partition.open_connection() as connection:
        db.register_tables(connection, bond_sets=pa.table({"set_key": set_keys, "shape_key": set_keys & ~SUFFIX_MASK}))
        aggregate.register_find_modes(connection, find_modes, "STRUCT(start INTEGER, bond_count INTEGER)[]")
        try:
            clustering_table = connection.sql(read_sql_file("build/cluster")).to_arrow_table()
            save_arrays_and_tables(output_directory, clusterings=clustering_table)
        finally:
            connection.remove_function("find_modes")  # the next partition shares this database, and defines it again
