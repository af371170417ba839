"""Tertiary contacts."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import hbindex
from hbindex.geometry.contacts import find_contacts
from hbindex.structure.reader import read_structure
from hbindex.structure.structure import Selection
from tests.helpers.samples import DEHYDROGENASE, THIOREDOXIN


@pytest.mark.slow
def test_contacts_equal_brute_force_search():
    chain = read_structure(DEHYDROGENASE, Selection(side_chains=True)).chains[0]
    atom_pairs = np.argwhere(cdist(chain.atoms.xyz, chain.atoms.xyz) <= 4)
    position_pairs = chain.positions[chain.atoms.residue_index[atom_pairs]].tolist()
    expected = {(first, second) for first, second in position_pairs if second - first >= 6}
    assert find_contacts(chain).tolist() == sorted(map(list, expected))


def test_chain_without_side_chains_raises_input_error():
    chain = read_structure(THIOREDOXIN, Selection(side_chains=True)).chains[0]
    with pytest.raises(hbindex.InputError, match="no side chains"):
        find_contacts(chain)
