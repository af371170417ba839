import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from hbindex.support.arrays import label_components

NODE_COUNT = 200


@pytest.mark.parametrize("seed", range(20))
def test_component_labels_match_scipy(seed):
    generator = np.random.default_rng(seed)
    edge_count = seed * 12
    first, second = generator.integers(0, NODE_COUNT, (2, edge_count))
    graph = coo_array((np.ones(edge_count), (first, second)), shape=(NODE_COUNT, NODE_COUNT))
    _, scipy_labels = connected_components(graph, directed=False)
    _, lowest_nodes = np.unique(scipy_labels, return_index=True)
    expected = lowest_nodes[scipy_labels]
    assert label_components(NODE_COUNT, first, second).tolist() == expected.tolist()
