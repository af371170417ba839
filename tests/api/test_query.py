"""The columns and accuracy of ``query``."""

import pytest

import hbindex
from hbindex.rotations.algebra import BALL_RADII
from tests.helpers.samples import CHEMOKINE, THIOREDOXIN

COMMON_COLUMNS = "entry model chain acceptor_chain donor acceptor donor_name acceptor_name dssp length twisted energy"
COMMON_COLUMNS += " observed_x observed_y observed_z motif predicted_x predicted_y predicted_z error"
METHOD_COLUMNS = {
    "match": "pattern window_size remote twist classes occurrences spread score",
    "align": "length_sequence matched_sequence score",
    "learned": "confidence",
}


@pytest.mark.slow
@pytest.mark.parametrize("method", METHOD_COLUMNS)
def test_columns_and_accuracy_on_an_example(method):
    rows = hbindex.query(THIOREDOXIN, method=method)
    assert rows.column_names == f"{COMMON_COLUMNS} {METHOD_COLUMNS[method]} file".split()
    assert (rows["error"].to_numpy() < BALL_RADII[1.0]).mean() > 0.8


@pytest.mark.slow
def test_on_accuracy_counts_only_chains_outside_the_snapshot():
    errors = hbindex.query(THIOREDOXIN)["error"].to_numpy()
    expected = {
        "bond_count": 84,
        "excluded_chain_count": 1,
        "scored_bond_count": 62,
        "within_15_count": (errors < BALL_RADII[0.1]).sum(),
        "within_33_count": (errors < BALL_RADII[1.0]).sum(),
    }
    actual = []
    hbindex.query([CHEMOKINE, THIOREDOXIN], on_accuracy=actual.append)
    assert actual == [expected]
