import numpy as np
import pytest

import hbindex
from hbindex.evaluation.outcomes import compute_best_cluster_errors
from hbindex.patterns.topology_file import from_document
from hbindex.prediction import match
from hbindex.rotations.algebra import compute_rotation_distances
from hbindex.store import match_lookup
from hbindex.support import arrow
from hbindex.support.resources import read_sql_file
from tests.helpers import reference_implementation
from tests.helpers.pattern_strings import format_pattern_strings
from tests.helpers.samples import DEHYDROGENASE, EXAMPLES, THIOREDOXIN, build_structure, split_into_chains

KEY_COLUMNS = ["window_size", "remote", "twist", "classes", "pattern"]


def compute_score(cluster_row, score_name):
    if cluster_row["clusters"] != 1:
        return -1
    penalty = np.exp(3 - max(3, cluster_row["window_size"])) if score_name == "windowed" else 0
    return np.pi - cluster_row["m"] - penalty


def find_clustered_patterns(topology, index, has_twists):
    """Return each bond's rows of `clusters`, from the least detailed setting to the most."""
    rows = hbindex.sql("FROM clusters", index=index).to_pylist()
    rows_by_key = {tuple(row[name] for name in KEY_COLUMNS): row for row in rows}
    rows_by_bond = [[] for _ in topology.donors]
    for setting in reference_implementation.SETTINGS:
        if has_twists or setting[2] < 0:
            for bond_index, string in enumerate(format_pattern_strings(topology, *setting)):
                if row := rows_by_key.get((*setting, string)):
                    rows_by_bond[bond_index].append(row)
    return rows_by_bond


@pytest.mark.slow
@pytest.mark.parametrize(("score", "twist"), [("windowed", True), ("original", True), ("windowed", False)])
def test_lookup_equals_trying_every_setting(score, twist, example_snapshot):
    topology = from_document(hbindex.topology(DEHYDROGENASE)).topology
    observed = arrow.read_vectors(hbindex.bonds(DEHYDROGENASE), "observed")
    candidates_by_bond = find_clustered_patterns(topology, example_snapshot, twist)
    actual_rows = hbindex.query(DEHYDROGENASE, index=example_snapshot, score=score, twist=twist).to_pylist()
    with hbindex.Snapshot(example_snapshot) as snapshot:
        bounds = compute_best_cluster_errors(snapshot, topology if twist else topology.mask_twists(), observed)

    for actual, candidates, rotation, bound in zip(actual_rows, candidates_by_bond, observed, bounds, strict=True):
        if not candidates:
            assert actual["pattern"] is None
            assert np.isnan(bound)
            continue
        expected = max(reversed(candidates), key=lambda row: compute_score(row, score))
        assert all(actual[name] == expected[name] for name in [*KEY_COLUMNS, "occurrences"])
        assert (actual["predicted_x"], actual["spread"]) == (expected["centre_x"], expected["m"])
        assert actual["score"] == pytest.approx(compute_score(expected, score), abs=2e-6)
        centres = np.array([[row[f"centre_{axis}"] for axis in "xyz"] for row in candidates])
        assert np.isclose(bound, compute_rotation_distances(centres, rotation).min())


@pytest.mark.slow
@pytest.mark.parametrize("snapshot_name", ["builtin", "example_snapshot", "packed_snapshot"])
def test_query_equals_the_sql_definition(snapshot_name, request):
    index = snapshot_name if snapshot_name == "builtin" else request.getfixturevalue(snapshot_name)
    inputs = [DEHYDROGENASE, build_structure(*split_into_chains(THIOREDOXIN, [18, 48, 73]))]
    expected = hbindex.sql(read_sql_file("lookup/match_definition"), input=inputs, index=index).drop_columns("bond_id")
    actual = hbindex.query(inputs, index=index).select(expected.column_names).drop_null()
    assert len(expected) > 200
    assert actual.to_pylist() == expected.to_pylist()


@pytest.mark.slow
def test_unknown_twist_excludes_only_the_settings_that_show_it():
    document = hbindex.topology(DEHYDROGENASE)
    for bond in document["bonds"][::2]:
        del bond["twisted"]
    twists = hbindex.query(document)["twist"].to_pylist()
    assert set(twists[::2]) == {-1}
    assert 0 in twists[1::2]


@pytest.mark.slow
def test_filtering_templates_does_not_change_the_result(monkeypatch, example_snapshot):
    expected = hbindex.query(EXAMPLES, index=example_snapshot)
    monkeypatch.setattr(match, "_MAX_UNFILTERED_BONDS", 0)
    assert hbindex.query(EXAMPLES, index=example_snapshot) == expected


@pytest.mark.slow
@pytest.mark.parametrize("snapshot_name", ["example_snapshot", "packed_snapshot"])
def test_lookup_for_large_inputs_gives_the_same_result(snapshot_name, monkeypatch, request):
    index = request.getfixturevalue(snapshot_name)
    (chain,) = hbindex.read(DEHYDROGENASE).chains
    mutant = hbindex.Structure.from_backbone(chain.backbone, chain.sequence.translate(str.maketrans("LEA", "MDS")))

    def compute_results():
        return hbindex.query(EXAMPLES, index=index), hbindex.evaluate(mutant, best_cluster=True, index=index)

    expected = compute_results()
    monkeypatch.setattr(match, "_SHAPES_PER_BATCH", 1000)
    monkeypatch.setattr(match_lookup, "_MAX_SMALL_INPUT_GROUPS", 0)
    assert compute_results() == expected
