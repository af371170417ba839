import numpy as np
import pytest
from scipy.spatial.distance import cdist

from hbindex.support.neighbour_search import find_close_pairs


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_close_pairs_match_brute_force(seed):
    generator = np.random.default_rng(seed)
    a, b = generator.normal(0, 8, (2, 300, 3))
    a_groups, b_groups = generator.integers(0, 2, (2, 300))
    expected = np.nonzero((cdist(a, b) <= 4) & (a_groups[:, None] == b_groups))
    assert np.array_equal(find_close_pairs(a, a_groups, b, b_groups, radius=4), expected)
