"""Snapshots of every released format and form still open, and the text that they store is still understood."""

from datetime import date

import duckdb
import pytest

import hbindex
from hbindex.store import formats, lookups
from hbindex.store.parameters import BuildParameters
from hbindex.user_sql import named_queries
from tests.fixtures.snapshots import (
    copy_and_edit_snapshot,
    extract_full_snapshot,
    extract_packed_snapshot,
    extract_slim_snapshot,
)
from tests.helpers.samples import DEHYDROGENASE, EXAMPLES, THIOREDOXIN

HELIX = "0a:a_-4_1XXXX"
FIXTURE_INPUTS = [EXAMPLES / "2pr5_B.cif.gz", THIOREDOXIN]


@pytest.mark.slow
@pytest.mark.parametrize("version", [1, 2])
def test_full_fixture_opens_with_every_table(version):
    path = extract_full_snapshot(version)
    with hbindex.Snapshot(path) as snapshot:
        assert hbindex.snapshot.show(snapshot)["format_version"].to_pylist() == [version]
        assert hbindex.snapshot.verify(snapshot)["status"].to_pylist() == ["ok"]
        table_names = hbindex.sql("SHOW TABLES", index=snapshot)["name"].to_pylist()
        row_counts = {name: len(hbindex.sql(f"FROM {name}", index=snapshot)) for name in table_names}
        assert [name for name, count in row_counts.items() if not count] == ["contacts", "stored_contacts"]
        expected = [snapshot.info[f"{noun}_count"] for noun in ("chain", "bond", "pattern", "clustered")]
        assert [row_counts[name] for name in ("chains", "bonds", "patterns", "clusters")] == expected
        assert hbindex.query(DEHYDROGENASE, index=snapshot)["predicted_x"].null_count < 100
    assert hbindex.build(source=path, index="subset", as_of="2010-01-01")["chain_count"][0].as_py() == 1


@pytest.mark.slow
@pytest.mark.parametrize("version", [1, 2])
def test_slim_fixture_verifies_predicts_and_reports_missing_tables(version):
    with hbindex.Snapshot(extract_slim_snapshot(version)) as snapshot:
        assert hbindex.snapshot.verify(snapshot)["status"].to_pylist() == ["ok"]
        expected = hbindex.query(DEHYDROGENASE, index=extract_full_snapshot(version))
        assert hbindex.query(DEHYDROGENASE, index=snapshot) == expected
        for table_name in ("bonds", "residues", "patterns"):
            with pytest.raises(hbindex.SnapshotError) as raised:
                hbindex.sql(f"FROM {table_name}", index=snapshot)
            assert str(raised.value) == formats.NO_BONDS_MESSAGE
        assert snapshot.has_modes == (version == 2)


def test_slim_fixture_of_format_1_reports_missing_modes():
    with pytest.raises(hbindex.SnapshotError) as raised:
        hbindex.sql("FROM modes", index=extract_slim_snapshot(1))
    assert str(raised.value) == formats.NEEDS_FORMAT_2_MESSAGE


@pytest.mark.slow
def test_packed_fixture_verifies_predicts_and_reports_missing_patterns():
    path = extract_packed_snapshot()
    with hbindex.Snapshot(path) as snapshot:
        assert hbindex.snapshot.verify(snapshot)["status"].to_pylist() == ["ok"]
        assert len(hbindex.sql("FROM bonds", index=snapshot)) == 141
        expected = hbindex.query(DEHYDROGENASE, index=extract_full_snapshot(2))
        actual = hbindex.query(DEHYDROGENASE, index=snapshot)
        assert actual["pattern"] == expected["pattern"]
        assert actual["pattern"].null_count < len(actual)
        with pytest.raises(hbindex.SnapshotError, match=r'hbindex\.build\(source=".*packed\.duckdb", index="full"\)'):
            hbindex.sql("FROM patterns", index=snapshot)
    with duckdb.connect(path, read_only=True) as connection, pytest.raises(duckdb.Error, match="only in hbindex"):
        connection.execute("FROM clusters")


def test_stored_messages_keep_their_legacy_prefixes():
    messages = {
        "bonds": formats.NO_BONDS_MESSAGE,
        "patterns": formats.NO_PATTERNS_MESSAGE,
        "format_2": formats.NEEDS_FORMAT_2_MESSAGE,
    }
    for key, message in messages.items():
        assert message.startswith(formats.LEGACY_ERROR_PREFIXES[key])


def test_tertiary_error_of_format_1_is_recognised():
    error = duckdb.InvalidInputException("a snapshot with tertiary contacts does not link patterns to their bonds")
    with pytest.raises(hbindex.SnapshotError, match="format 2"):
        formats.raise_if_table_missing(error, "builtin", [1])


def test_parameters_keep_their_stored_json():
    stored = (
        '{"as_of": "2014-01-31", "max_resolution": 2.0, "max_r_factor": 0.2, "xray_only": true, "max_identity": 0.6, '
        '"listed": [["1ABC", "A"], ["2XYZ", null]], "chain": ["A"], "model": "all", "assembly": "1", '
        '"single_chains": true, "tertiary": true}'
    )
    chain_list = (("1ABC", "A"), ("2XYZ", None))
    parameters = BuildParameters(date(2014, 1, 31), 2.0, 0.2, True, 0.6, chain_list, ("A",), "all", "1", True, True)
    assert BuildParameters.from_json(stored) == parameters
    assert parameters.to_json() == stored
    assert stored.count('": ') == len(vars(parameters))
    assert BuildParameters(xray_only=False).to_json() == "{}"


@pytest.mark.slow
@pytest.mark.parametrize("assignment", ["""parameters = '{"unknown": 1}'""", "parameters = '[]'", "format_version = 0"])
def test_invalid_provenance_raises_snapshot_error(assignment):
    path = copy_and_edit_snapshot(extract_full_snapshot(2), f"UPDATE snapshot SET {assignment}")
    with pytest.raises(hbindex.SnapshotError, match="provenance is missing"):
        hbindex.Snapshot(path)


def get_query_options(name):
    """Return the keyword arguments with which the named query ``name`` gives rows on the fixtures."""
    parameters = {key: HELIX if key == "pattern" else 0.5 for key in named_queries.load_named_query(name).required}
    extra_parameters = {"relatives": {"limit": 999}, "explain": {"donor": 41}}
    inputs = {"novel": DEHYDROGENASE, "explain": THIOREDOXIN}
    return {"parameters": parameters | extra_parameters.get(name, {}), "input": inputs.get(name)}


@pytest.mark.slow
def test_format_1_upgrade_equals_fresh_build_of_single_chains():
    old_path = extract_full_snapshot(1)
    original_bytes = old_path.read_bytes()
    (upgraded,) = hbindex.build(source=old_path, index="new").to_pylist()
    assert (upgraded["format_version"], upgraded["single_chains"]) == (2, True)
    (fresh,) = hbindex.build(FIXTURE_INPUTS, index="fresh", single_chains=True).to_pylist()
    assert upgraded["content_hash"] == fresh["content_hash"]
    assert old_path.read_bytes() == original_bytes

    with hbindex.Snapshot(old_path) as old, hbindex.Snapshot("new") as new:
        for table_name in ("patterns", "clusters"):
            sql = f"FROM {table_name} ORDER BY ALL"
            assert hbindex.sql(sql, index=old) == hbindex.sql(sql, index=new)
        for name in sorted(set(named_queries.list_query_names()) - {"motifs"}):  # format 1 cannot count motifs
            actual = hbindex.sql(name, index=old, **get_query_options(name))
            expected = hbindex.sql(name, index=new, **get_query_options(name))
            assert actual.to_pylist() == expected.select(actual.column_names).to_pylist(), name
        assert len(hbindex.snapshot.diff(old, new)) == 0


@pytest.mark.slow
def test_format_1_gives_example_patterns_but_no_motif_counts():
    actual = hbindex.sql("motifs", index=extract_full_snapshot(1)).to_pylist()
    assert {row["occurrences"] for row in actual} == {None}
    expected_helix = hbindex.sql("motifs", index=extract_full_snapshot(2)).to_pylist()[0]
    assert actual[0] == expected_helix | {"occurrences": None}


@pytest.mark.slow
def test_format_1_gives_the_training_rows_of_format_2():
    with hbindex.Snapshot(extract_full_snapshot(1)) as old, hbindex.Snapshot(extract_full_snapshot(2)) as new:
        chains = hbindex.sql("SELECT chain_id, sequence_hash FROM chains ORDER BY sequence_hash", index=old)
        smaller_hash = chains["sequence_hash"][0].as_py()
        first_id, second_id = chains["chain_id"].to_pylist()
        cases = [(None, False, {first_id, second_id}), (smaller_hash, True, {first_id})]
        cases.append((smaller_hash, False, {second_id}))
        for holdout_modulus, is_held_out, expected_chain_ids in cases:
            residues, bonds = lookups.fetch_training_rows(old, holdout_modulus, is_held_out)
            expected_residues, expected_bonds = lookups.fetch_training_rows(new, holdout_modulus, is_held_out)
            assert set(bonds["chain_id"].to_pylist()) == expected_chain_ids
            assert bonds.to_pylist() == expected_bonds.to_pylist()
            columns = ["chain_id", "position", "letter", "dssp", "chosen"]
            assert residues.select(columns).to_pylist() == expected_residues.select(columns).to_pylist()


@pytest.mark.parametrize("macro", ["pattern_counts", "pattern_clusters", "pattern_bonds"])
def test_format_1_macro_of_attached_snapshot_needs_use(macro):
    old_path = extract_full_snapshot(1)
    new_path = extract_full_snapshot(2)
    call = f"FROM old.{macro}('{HELIX}')"
    with pytest.raises(hbindex.InputError, match="USE old"):
        hbindex.sql(call, index=new_path, attach={"old": old_path})
    with pytest.raises(hbindex.InputError, match="USE old"):
        hbindex.sql(f"ATTACH '{old_path}' AS old (READ_ONLY); {call}", index=new_path, allow=[old_path])
