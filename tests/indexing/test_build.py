"""A build's counts and clusters, compared with their definitions."""

from collections import Counter, defaultdict
from itertools import pairwise

import duckdb
import numpy as np
import pytest

import hbindex
from hbindex.indexing import build as build_module
from hbindex.indexing import clustering, partitions
from hbindex.indexing.ingest import reading
from hbindex.patterns.topology import Topology
from hbindex.patterns.topology_file import from_document
from hbindex.rotations import grids
from hbindex.rotations.clustering import cluster_rotation_sets, encode_rotations
from hbindex.support import arrow
from hbindex.support.arrays import compute_offsets
from tests.helpers import reference_implementation
from tests.helpers.pattern_strings import format_pattern_strings
from tests.helpers.samples import EXAMPLES, get_atom_lines, get_residue_number, write_lines
from tests.helpers.snapshots import build_snapshot, compute_content_hash, fetch_tuples

MIN_CLUSTERED_BONDS = 30


@pytest.fixture(scope="module")
def bonds_by_pattern():
    """The indices of the examples' bonds for each (window_size, remote, twist, classes, pattern)."""
    paths = sorted(EXAMPLES.iterdir())
    topology = Topology.concatenate([from_document(hbindex.topology(path)).topology for path in paths])
    bond_indices = defaultdict(list)
    for setting in reference_implementation.SETTINGS:
        for index, pattern in enumerate(format_pattern_strings(topology, *setting)):
            bond_indices[(*setting, pattern)].append(index)
    return dict(bond_indices)


@pytest.mark.slow
def test_patterns_with_the_same_bonds_are_clustered_once(bonds_by_pattern, monkeypatch):
    clustered_sets = []

    def record_and_cluster(rotation_points, bond_order, group_starts, group_sizes, set_bounds):
        groups = [bond_order[start:][:size].tolist() for start, size in zip(group_starts, group_sizes, strict=True)]
        clustered_sets.extend(frozenset().union(*groups[start:stop]) for start, stop in pairwise(set_bounds))
        return cluster_rotation_sets(rotation_points, bond_order, group_starts, group_sizes, set_bounds)

    monkeypatch.setattr(clustering, cluster_rotation_sets.__name__, record_and_cluster)
    build_snapshot(EXAMPLES)
    frequent_sets = [frozenset(bonds) for bonds in bonds_by_pattern.values() if len(bonds) >= MIN_CLUSTERED_BONDS]
    assert sorted(map(len, clustered_sets)) == sorted(map(len, set(frequent_sets)))
    assert len(set(clustered_sets)) == len(clustered_sets) < len(frequent_sets)


@pytest.mark.slow
def test_counts_equal_direct_grouping_of_pattern_strings(example_snapshot, bonds_by_pattern):
    stored = hbindex.sql("SELECT * EXCLUDE (shape) FROM patterns", index=example_snapshot)
    actual = Counter(zip(*stored.to_pydict().values(), strict=True))
    assert actual == Counter((*key, len(bonds)) for key, bonds in bonds_by_pattern.items())
    assert hbindex.snapshot.show(example_snapshot)["pattern_count"][0].as_py() == len(bonds_by_pattern)


@pytest.mark.slow
def test_clusters_equal_direct_clustering_of_each_pattern(example_snapshot, bonds_by_pattern):
    cluster_table = hbindex.sql("FROM clusters", index=example_snapshot)
    keys = list(zip(*(column.to_pylist() for column in cluster_table.columns[:5]), strict=True))
    assert sorted(keys) == sorted(key for key, bonds in bonds_by_pattern.items() if len(bonds) >= MIN_CLUSTERED_BONDS)

    rotation_points = encode_rotations(arrow.read_vectors(hbindex.bonds(EXAMPLES), "observed"))
    bond_sets = [bonds_by_pattern[key] for key in keys]
    set_sizes = np.array([len(bonds) for bonds in bond_sets])
    set_starts = compute_offsets(set_sizes)[:-1]
    expected = cluster_rotation_sets(
        rotation_points, np.concatenate(bond_sets), set_starts, set_sizes, np.arange(len(keys) + 1)
    )
    assert cluster_table["clusters"].to_pylist() == np.diff(expected.bounds).tolist()

    mode_table = hbindex.sql("FROM modes", index=example_snapshot)
    mode_centres = arrow.read_vectors(mode_table, "centre")
    assert mode_table["occurrences"].to_pylist() == expected.occurrences.tolist()
    assert np.allclose(mode_centres, grids.compute_bin_centres(expected.centre_bins), atol=1e-6)
    assert np.allclose(mode_table["m"].to_numpy(), expected.mean_distances, atol=1e-5)
    assert np.array_equal(arrow.read_vectors(cluster_table, "centre"), mode_centres[expected.bounds[:-1]])


@pytest.mark.slow
def test_index_is_stored_as_tables_sorted_by_pattern(example_snapshot):
    with duckdb.connect(example_snapshot, read_only=True) as connection:
        table_names = set(connection.sql("FROM duckdb_tables()").fetchnumpy()["table_name"])
        assert {"patterns", "clusters", "modes"} <= table_names
        for table in ("patterns", "clusters", "modes"):
            keys = connection.execute(f"SELECT pattern, remote, twist FROM {table}").fetchall()
            assert keys == sorted(keys)
        setting_count_sql = "SELECT count(DISTINCT (window_size, remote, twist, classes)) FROM patterns"
        assert connection.execute(setting_count_sql).fetchone() == (788,)
        for table in ("patterns", "clusters"):
            assert connection.execute(f"SELECT bool_and(shape = pattern[:-7]) FROM {table}").fetchone() == (True,)


@pytest.mark.slow
def test_content_hash_is_independent_of_input_order_shards_and_workers(example_snapshot, monkeypatch):
    monkeypatch.setattr(reading, "SHARD_FILES", 3)
    monkeypatch.setattr(build_module, "_MAX_SERIAL_BONDS", 0)
    provenance = build_snapshot(sorted(EXAMPLES.iterdir(), reverse=True), workers=2)
    assert provenance["content_hash"] == compute_content_hash(example_snapshot)


@pytest.mark.slow
def test_content_hash_is_independent_of_partition_size(example_snapshot, monkeypatch):
    monkeypatch.setattr(reading, "SHARD_FILES", 3)
    monkeypatch.setattr(build_module, "_MAX_SERIAL_BONDS", 0)
    monkeypatch.setattr(partitions, "_ROWS_PER_PARTITION", 30_000)
    assert build_snapshot(EXAMPLES, workers=1)["content_hash"] == compute_content_hash(example_snapshot)


@pytest.mark.slow
def test_content_hash_depends_on_the_chains(example_snapshot):
    provenance = build_snapshot(sorted(EXAMPLES.glob("*.cif.gz")))
    assert provenance["content_hash"] != compute_content_hash(example_snapshot)


@pytest.mark.slow
def test_chain_without_bonds_is_indexed():
    assert build_snapshot(write_lines(get_atom_lines(2)))["bond_count"] == 0


@pytest.mark.slow
def test_patterns_of_a_chain_with_gaps_match_its_topology():
    path = write_lines([line for line in get_atom_lines() if get_residue_number(line) not in (17, 60, 61)])
    build_snapshot(path)
    sql = "SELECT pattern, occurrences FROM patterns WHERE (window_size, remote, twist, classes) = (10, 10, 10, 4)"
    expected = Counter(format_pattern_strings(from_document(hbindex.topology(path)).topology, 10, 10, 10, 4))
    assert dict(fetch_tuples(sql)) == expected
