"""A snapshot whose patterns include tertiary contacts."""

import numpy as np
import pytest

import hbindex
from tests.helpers.samples import DEHYDROGENASE, THIOREDOXIN
from tests.helpers.snapshots import build_snapshot, fetch_rows, fetch_tuples, skip_pattern_stages


@pytest.fixture(scope="module")
def tertiary_snapshot(tmp_path_factory):
    """Only the dehydrogenase is indexed, since the thioredoxin has no side chains."""
    path = tmp_path_factory.mktemp("tertiary") / "tertiary.duckdb"
    build_snapshot([DEHYDROGENASE, THIOREDOXIN], path, tertiary=True)
    return path


@pytest.mark.slow
def test_build_skips_a_file_without_side_chains(run_cli):
    with skip_pattern_stages():
        assert "no side chains" in run_cli("build", DEHYDROGENASE, THIOREDOXIN, "--tertiary", "--index", "new").err


@pytest.mark.slow
def test_query_rejects_a_file_without_side_chains(tertiary_snapshot, run_cli):
    assert "no side chains" in run_cli("query", THIOREDOXIN, "--index", tertiary_snapshot, code=1).err


@pytest.mark.slow
def test_query_predicts_helical_bonds_from_stored_patterns(tertiary_snapshot):
    predictions = hbindex.query(DEHYDROGENASE, index=tertiary_snapshot)
    helical_rows = [row for row in predictions.to_pylist() if row["dssp"] == "HHHH" and row["pattern"]]
    assert np.median([row["error"] for row in helical_rows]) < 0.25
    stored_pattern = hbindex.pattern(helical_rows[0]["pattern"], index=tertiary_snapshot)
    assert helical_rows[0]["occurrences"] in stored_pattern["occurrences"].to_pylist()


@pytest.mark.slow
def test_topology_matches_the_same_patterns_as_its_structure(tertiary_snapshot):
    actual = hbindex.query(hbindex.topology(DEHYDROGENASE, tertiary=True), index=tertiary_snapshot)
    assert actual["pattern"] == hbindex.query(DEHYDROGENASE, index=tertiary_snapshot)["pattern"]


@pytest.mark.slow
def test_indexed_structure_has_no_novel_pattern(tertiary_snapshot):
    novel_patterns = hbindex.sql("novel", input=DEHYDROGENASE, index=tertiary_snapshot)["pattern"]
    assert novel_patterns.null_count == len(hbindex.bonds(DEHYDROGENASE))


@pytest.mark.slow
@pytest.mark.parametrize("setting", [(2, 1, 0, 1), (3, 0, -1, 1)], ids=str)
def test_only_frequent_patterns_are_stored(setting, tertiary_snapshot):
    grouped_sql = f"SELECT pattern, count(*) FROM bond_patterns{setting} GROUP BY 1 ORDER BY 1"
    stored_sql = f"SELECT pattern, occurrences FROM patterns WHERE (window_size, remote, twist, classes) = {setting}"
    all_counts = fetch_tuples(grouped_sql, tertiary_snapshot)
    expected = [(pattern, count) for pattern, count in all_counts if count >= 30]
    assert fetch_tuples(stored_sql, tertiary_snapshot) == expected
    assert sum(count for _, count in all_counts) == len(hbindex.bonds(DEHYDROGENASE))


@pytest.mark.slow
def test_occurrences_query_finds_every_bond_of_the_longest_patterns(tertiary_snapshot):
    for row in fetch_rows("FROM patterns ORDER BY length(pattern) DESC LIMIT 3", tertiary_snapshot):
        parameters = {name: row[name] for name in ("pattern", "remote", "twist")} | {"limit": 999}
        assert len(hbindex.sql("occurrences", parameters, index=tertiary_snapshot)) == row["occurrences"]
