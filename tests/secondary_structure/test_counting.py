"""The count tables behind the sequence methods."""

import pytest

import hbindex
from hbindex import sequence
from hbindex.store.lookups import fetch_sequence_counts


def read_counts(snapshot_path, table_name):
    with hbindex.Snapshot(snapshot_path) as snapshot:
        return fetch_sequence_counts(snapshot, table_name).to_pylist()


@pytest.fixture(scope="module")
def chain_rows(example_snapshot):
    return read_counts(example_snapshot, "chains")


def test_glutamate_favours_helix_and_glycine_favours_neither_state():
    rows = {row["residue"]: row for row in sequence.propensities().to_pylist()}
    assert rows["E"]["helix"] > 1.2 > 0.8 > rows["E"]["strand"]
    assert max(rows["G"]["helix"], rows["G"]["strand"]) < 0.8


def test_turns_favour_proline_followed_by_glycine():
    turns = sequence.turns().to_pylist()
    assert max(turns, key=lambda row: row["turn_2"])["residue"] == "P"
    pairs = sequence.turns(pairs="Pro-X")["pair"].to_pylist()
    assert len(pairs) == 20
    assert pairs.index("PG") < pairs.index("PS") < pairs.index("PV")


def test_sql_propensity_matches_python(example_snapshot, chain_rows):
    letters = "".join(row["sequence"] for row in chain_rows)
    states = "".join(row["states"] for row in chain_rows)
    helical_glutamate_count = list(zip(letters, states, strict=True)).count(("E", "H"))
    expected = helical_glutamate_count / letters.count("E") / (states.count("H") / len(states))
    rows = {row["residue"]: row for row in sequence.propensities(index=example_snapshot).to_pylist()}
    assert rows["E"]["helix"] == pytest.approx(expected, abs=1e-3)


def test_sql_gor_count_matches_python(example_snapshot, chain_rows):
    expected = 0  # helical residues with a leucine three positions later
    for row in chain_rows:
        expected += list(zip(row["states"], row["sequence"][3:], strict=False)).count(("H", "L"))
    rows = read_counts(example_snapshot, "gor")
    actual = sum(row["occurrences"] for row in rows if (row["state"], row["step"], row["letter"]) == ("H", 3, "L"))
    assert actual == expected
