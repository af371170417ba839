"""Chains that occupy the same volume, as superposed models or alternative poses do, and so cannot be bonded."""

import numpy as np

from hbindex.geometry.backbone import Backbone
from hbindex.support.arrays import Ints
from hbindex.support.neighbour_search import find_close_pairs

_CLASH_DISTANCE_ANGSTROMS = 2.5  # between CA atoms
_MIN_CLASH_FRACTION = 0.1  # of the shorter chain's residues; a predicted complex may have a few clashes
_MIN_CLASH_COUNT = 2


def find_overlapping_chains(backbone: Backbone) -> Ints:
    """Find the pairs of chains of ``backbone`` whose CA atoms clash too often to coexist.

    Return each pair of chain indices in both orders, packed as ``first << 32 | second``.
    """
    clashes = find_close_pairs(
        backbone.ca, backbone.model_index, backbone.ca, backbone.model_index, _CLASH_DISTANCE_ANGSTROMS
    )
    first, second = backbone.chain_index[np.stack(clashes)]
    pair_keys, clash_counts = np.unique((first << 32 | second)[first != second], return_counts=True)
    chain_pairs = np.stack([pair_keys >> 32, pair_keys & 0xFFFFFFFF]) - backbone.chain_index[0]
    shorter_sizes = np.diff(backbone.chain_bounds)[chain_pairs].min(axis=0)
    return np.asarray(pair_keys[clash_counts >= np.maximum(_MIN_CLASH_FRACTION * shorter_sizes, _MIN_CLASH_COUNT)])
