"""Backbone and side-chain torsion angles."""

import gemmi
import numpy as np
import pytest

from hbindex.geometry import torsions
from hbindex.geometry.backbone import Backbone
from hbindex.structure.reader import read_structure
from hbindex.structure.structure import Selection
from tests.helpers.samples import DEHYDROGENASE


@pytest.fixture(scope="module")
def chain():
    return read_structure(DEHYDROGENASE, Selection(side_chains=True)).chains[0]


def test_torsions_agree_with_gemmi(chain):
    residues = list(gemmi.read_structure(str(DEHYDROGENASE))[0][0])[: len(chain.sequence)]
    angles = torsions.compute_backbone_torsions(Backbone.from_chains([[chain]]))
    chi = torsions.compute_side_chain_torsions(chain)
    for index in range(1, len(residues) - 1):
        phi, psi = gemmi.calculate_phi_psi(*residues[index - 1 : index + 2])
        omega = gemmi.calculate_omega(*residues[index : index + 2])
        assert np.allclose(angles[index], np.degrees([phi, psi, omega]))
        if residues[index].name == "LYS":
            path = [residues[index][name][0].pos for name in ("N", "CA", "CB", "CG", "CD", "CE", "NZ")]
            expected_chi = [gemmi.calculate_dihedral(*path[start : start + 4]) for start in range(4)]
            assert np.allclose(chi[index], np.degrees(expected_chi))
    assert np.isnan(angles[0, 0])
    assert np.isnan(chi[chain.sequence.index("A")]).all()
