"""The tables of ``hbindex.evaluate``."""

import numpy as np
import pyarrow as pa
import pytest

import hbindex
from hbindex.evaluation import metrics
from hbindex.evaluation.outcomes import BondOutcomes
from tests.helpers.samples import CHEMOKINE, EXAMPLES

HELD_OUT_PATHS = sorted(set(EXAMPLES.iterdir()) - {CHEMOKINE})  # the chemokine is a near-copy of a built-in chain


@pytest.mark.slow
def test_dssp_table_starts_with_the_most_frequent_classes():
    expected_count = hbindex.bonds(HELD_OUT_PATHS)["dssp"].to_pylist().count("HHHH")
    first_row = hbindex.evaluate(HELD_OUT_PATHS, table="dssp").to_pylist()[0]
    assert (first_row["dssp"], first_row["bonds"]) == ("HHHH", expected_count)


@pytest.mark.slow
def test_settings_table_has_one_twist_row_if_twists_are_hidden():
    rows = hbindex.evaluate(HELD_OUT_PATHS, table="settings", twist=False).to_pylist()
    actual = [(row["value"], row["bonds"]) for row in rows if row["parameter"] == "twist"]
    assert actual == [("-1", len(hbindex.bonds(HELD_OUT_PATHS)))]


@pytest.mark.slow
def test_calibration_table_lists_all_bonds_and_then_deciles():
    assert hbindex.evaluate(EXAMPLES, method="learned", table="calibration")["tenth"].to_pylist()[:2] == ["all", "1"]


def test_bond_without_prediction_is_a_miss():
    outcomes = BondOutcomes(np.zeros(2), np.array(["HHHH"] * 2), {"method": pa.table({"error": [0.1, None]})})
    assert set(metrics.build_accuracy_table(outcomes, intervals=False)["method"].to_pylist()) == {50}
