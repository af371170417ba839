"""Accuracy metrics for secondary structure."""

import pytest

from hbindex.secondary_structure import scores
from hbindex.secondary_structure.alphabet import encode_states


@pytest.mark.parametrize(
    ("predicted", "expected_q3", "expected_sov"),
    [
        ("CHCHCHCHCHCC", 58.3, 12.5),
        ("CCCHHHHHCCCC", 58.3, 63.2),
        ("CHHHCHHHCHHC", 83.3, 40.6),
        ("CCCHHHHHHCCC", 66.7, 80.6),
    ],
)
def test_q3_and_sov_match_the_examples_of_zemla_et_al(predicted, expected_q3, expected_sov):
    actual = scores.compute_metrics(encode_states(["CHHHHHHHHHHC"]), encode_states([predicted]))
    assert (actual["q3"], actual["sov"]) == pytest.approx((expected_q3, expected_sov), abs=0.06)
