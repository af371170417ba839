"""The SQL aggregate ``cluster_rotations``."""

import pytest

import hbindex

CLUSTERING = "cluster_rotations(rotation_x, rotation_y, rotation_z)"
CENTRE_COLUMNS = "centre_x, centre_y, centre_z, m"


def assert_aggregate_equals_tables(snapshot, setting, pattern_filter="true"):
    """Compare the aggregate with the tables ``clusters`` and ``modes`` at ``setting``. Return the most clusters."""

    def fetch_rows(sql):
        return hbindex.sql(sql, index=snapshot).to_pylist()

    bonds = f"FROM bond_patterns{setting} JOIN bonds USING (bond_id) WHERE {pattern_filter} ORDER BY hash(bond_id)"
    groups = fetch_rows(f"SELECT pattern, {CLUSTERING} AS c FROM ({bonds}) GROUP BY 1 HAVING c IS NOT NULL ORDER BY 1")
    actual_modes = []
    actual_clusters = []
    for group in groups:
        key = {"pattern": group["pattern"]}
        actual_modes += [key | mode for mode in group["c"].pop("modes")]
        actual_clusters.append(key | group["c"])

    where = f"WHERE window_size = {setting[0]} AND (remote, twist, classes) = {setting[1:]} AND {pattern_filter}"
    expected_modes = fetch_rows(f"SELECT pattern, mode, occurrences, {CENTRE_COLUMNS} FROM modes {where} ORDER BY 1, 2")
    assert actual_modes == expected_modes
    assert actual_clusters == fetch_rows(f"SELECT pattern, clusters, {CENTRE_COLUMNS} FROM clusters {where} ORDER BY 1")
    return max(row["clusters"] for row in actual_clusters)


@pytest.mark.slow
def test_aggregate_equals_clusters_and_modes_at_random_settings(example_snapshot):
    with hbindex.Snapshot(example_snapshot) as snapshot:
        sql = "FROM (SELECT DISTINCT window_size, remote, twist, classes FROM clusters) s ORDER BY md5(s::VARCHAR)"
        for setting in hbindex.sql(f"{sql} LIMIT 12", index=snapshot).to_pylist():
            assert assert_aggregate_equals_tables(snapshot, tuple(setting.values())) >= 1


@pytest.mark.slow
def test_built_in_clusters_match_its_stored_bonds():
    with hbindex.Snapshot() as snapshot:
        assert assert_aggregate_equals_tables(snapshot, (2, 2, 0, 2), "pattern LIKE '%-3_2%'") > 1


@pytest.mark.parametrize(("rotation_count", "is_null"), [(0, True), (29, True), (30, False)])
def test_aggregate_needs_30_rotations_and_skips_non_finite_ones(rotation_count, is_null, example_snapshot):
    non_finite = "VALUES (NULL, 0, 0), (0, 'nan'::DOUBLE, 0), (1e300, 0, 0)"
    values = f"SELECT 0.5 x, 1 y, range / 100 z FROM range({rotation_count}) UNION ALL {non_finite}"
    (row,) = hbindex.sql(f"SELECT cluster_rotations(x, y, z) AS c FROM ({values})", index=example_snapshot).to_pylist()
    assert (row["c"] is None) == is_null
    assert is_null or row["c"]["modes"][0]["occurrences"] == 30


def test_aggregate_works_while_another_result_streams(packed_snapshot):
    with hbindex.Snapshot(packed_snapshot) as snapshot:
        sql = f"SELECT {CLUSTERING}.modes[1].occurrences AS n FROM bonds WHERE length = -4"
        expected = hbindex.sql(sql, index=snapshot)
        actual = [hbindex.sql(sql, index=snapshot) for _ in hbindex.sql_batches("FROM chains", index=snapshot)]
        assert actual == [expected, expected]


def test_failed_transaction_can_be_rolled_back(example_snapshot):
    with hbindex.Snapshot(example_snapshot) as snapshot:
        with pytest.raises(hbindex.InputError):
            hbindex.sql("BEGIN; SELECT entry::INTEGER FROM chains", index=snapshot)
        hbindex.sql("ROLLBACK; SELECT 1", index=snapshot)
        assert hbindex.sql(f"SELECT {CLUSTERING}.clusters AS n FROM bonds", index=snapshot)["n"][0].as_py() >= 1
