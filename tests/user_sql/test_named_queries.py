"""The named queries, compared with results that are computed in Python."""

import re
from collections import Counter, defaultdict
from statistics import median

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import hbindex
from hbindex.patterns.topology_file import from_document
from hbindex.user_sql import named_queries
from tests.helpers.pattern_strings import format_pattern_strings
from tests.helpers.samples import EXAMPLES

HELIX = "3bIXaIXc:bXIaXIc_-4_1XXXX"
SETTING_PARAMETERS = {"window": 3, "remote": 1, "twist": 0, "classes": 2}


@pytest.fixture(scope="module")
def example_bonds():
    return hbindex.bonds(EXAMPLES).to_pylist()


@pytest.fixture(scope="module")
def built_in_snapshot():
    with hbindex.Snapshot() as snapshot:
        yield snapshot


@pytest.fixture(scope="module")
def built_in_clusters(built_in_snapshot):
    """The built-in snapshot's rows of ``clusters`` at ``SETTING_PARAMETERS``."""
    sql = "FROM clusters WHERE window_size = $window AND remote = $remote AND twist = $twist AND classes = $classes"
    return hbindex.sql(sql, SETTING_PARAMETERS, index=built_in_snapshot).to_pylist()


def select_columns(row, column_names):
    return {name: row[name] for name in column_names}


@pytest.mark.parametrize("name", named_queries.list_query_names())
def test_query_declares_exactly_the_parameters_that_it_uses(name):
    query = named_queries.load_named_query(name)
    assert set(re.findall(r"\$([a-z_]+)", query.text)) == {*query.required, *query.defaults}


@pytest.mark.slow
def test_pattern_queries_agree_with_the_pattern_count(example_snapshot, example_bonds):
    def get_bond_keys(rows):
        return {(row["entry"], row["donor"], row["acceptor"], row["donor_name"]) for row in rows}

    with hbindex.Snapshot(example_snapshot) as snapshot:

        def run_query(name, **parameters):
            return hbindex.sql(name, {"pattern": HELIX} | parameters, index=snapshot).to_pylist()

        expected_count = hbindex.pattern(HELIX, index=snapshot)["occurrences"][0].as_py()
        occurrence_keys = get_bond_keys(run_query("occurrences", limit=10**6))
        assert len(occurrence_keys) == expected_count
        assert occurrence_keys <= get_bond_keys(example_bonds)
        assert sum(row["occurrences"] for row in run_query("by_year")) == expected_count
        assert sum(row["bonds"] for row in run_query("residues")) == 4 * expected_count
        assert {row["shared"] for row in run_query("relatives") if row["relation"] == "coarser"} == {expected_count}
        relatives = run_query("relatives", limit=999)
        assert sum(row["shared"] for row in relatives if row["window_size"] == 4) == expected_count


def test_tightest_starts_with_the_single_cluster_of_least_spread(built_in_snapshot, built_in_clusters):
    candidates = [row for row in built_in_clusters if row["clusters"] == 1 and row["occurrences"] >= 500]
    expected = sorted(candidates, key=lambda row: (row["m"], row["pattern"]))[:5]
    parameters = SETTING_PARAMETERS | {"min_occurrences": 500, "limit": 5}
    actual = hbindex.sql("tightest", parameters, index=built_in_snapshot).to_pylist()
    columns = ["pattern", "occurrences", "m", "centre_x", "centre_y", "centre_z"]
    assert actual == [select_columns(row, columns) for row in expected]
    assert len(actual) == 5


def test_ambiguous_starts_with_the_pattern_of_most_clusters(built_in_snapshot, built_in_clusters):
    expected = min(built_in_clusters, key=lambda row: (-row["clusters"], -row["occurrences"], row["pattern"]))
    assert expected["clusters"] > 1  # so its spread ``m`` is NULL, and breaks no tie
    actual = hbindex.sql("ambiguous", SETTING_PARAMETERS, index=built_in_snapshot).to_pylist()[0]
    assert actual == select_columns(expected, ["pattern", "occurrences", "clusters", "m"])


def test_near_starts_with_the_nearest_centre(built_in_snapshot, built_in_clusters):
    target = {"x": 0.4, "y": -1.3, "z": 2.0}
    centres = Rotation.from_rotvec([[row[f"centre_{axis}"] for axis in "xyz"] for row in built_in_clusters])
    distances = (Rotation.from_rotvec(list(target.values())).inv() * centres).magnitude()
    rows = [
        row | {"distance": distance} for row, distance in zip(built_in_clusters, np.round(distances, 3), strict=True)
    ]
    expected = min(rows, key=lambda row: (row["distance"], -row["occurrences"], row["pattern"]))
    actual = hbindex.sql("near", SETTING_PARAMETERS | target, index=built_in_snapshot).to_pylist()[0]
    assert actual == pytest.approx(select_columns(expected, ["pattern", "occurrences", "clusters", "m", "distance"]))


def test_years_counts_chains_and_bonds_by_release_year(example_snapshot, example_bonds):
    bond_counts = Counter((bond["entry"], bond["chain"]) for bond in example_bonds)
    chains_by_year = defaultdict(list)
    for chain in hbindex.sql("FROM chains", index=example_snapshot).to_pylist():
        chains_by_year[chain["released"] and chain["released"].year].append(chain)
    expected = []
    for year in sorted(chains_by_year, key=lambda year: (year is None, year)):
        chains = chains_by_year[year]
        resolutions = [chain["resolution"] for chain in chains if chain["resolution"] is not None]
        expected.append(
            {
                "year": year,
                "chains": len(chains),
                "bonds": sum(bond_counts[chain["entry"], chain["chain"]] for chain in chains),
                "resolution": pytest.approx(median(resolutions), abs=0.00501) if resolutions else None,
            }
        )
    assert hbindex.sql("years", index=example_snapshot).to_pylist() == expected


def test_dssp_classes_counts_the_bonds_of_a_pattern(example_snapshot):
    counts = Counter()
    for path in sorted(EXAMPLES.iterdir()):
        structure = hbindex.read(path, model=1)
        patterns = format_pattern_strings(from_document(hbindex.topology(structure)).topology, 3, 0, -1, 1)
        dssp_classes = hbindex.bonds(structure)["dssp"].to_pylist()
        counts.update(dssp for dssp, pattern in zip(dssp_classes, patterns, strict=True) if pattern == HELIX)
    expected = [
        {"dssp": dssp, "bonds": count, "percent": pytest.approx(100 * count / counts.total(), abs=0.0501)}
        for dssp, count in sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    ]
    assert hbindex.sql("dssp_classes", {"pattern": HELIX}, index=example_snapshot).to_pylist() == expected
    assert expected
