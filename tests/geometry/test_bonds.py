"""Hydrogen bonds and their rotations."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

import hbindex
from hbindex.geometry import bonds, hbonds
from hbindex.geometry.backbone import Backbone
from hbindex.structure.reader import read_structure
from hbindex.structure.structure import Selection
from hbindex.support import arrow
from tests.helpers.samples import DEHYDROGENASE, EXAMPLES, compute_bonds


@pytest.fixture(scope="module")
def chain():
    return read_structure(DEHYDROGENASE, Selection(side_chains=True)).chains[0]


@pytest.mark.parametrize("seed", range(5))
def test_bonds_are_invariant_under_rigid_motion(seed, chain):
    translation = np.random.default_rng(seed).normal(0, 300, 3)
    transformed = Rotation.random(rng=seed).apply(chain.backbone.reshape(-1, 3)) + translation
    expected = compute_bonds(hbindex.Structure.from_backbone(chain.backbone, chain.sequence))
    actual = compute_bonds(hbindex.Structure.from_backbone(transformed.reshape(-1, 4, 3), chain.sequence))
    assert np.array_equal(expected.get_flanking_rows(), actual.get_flanking_rows())
    assert np.array_equal(expected.dssp, actual.dssp)
    assert np.array_equal(expected.twisted, actual.twisted)
    assert np.allclose(expected.rotations, actual.rotations, atol=1e-9)


def test_batch_of_files_equals_files_measured_separately(monkeypatch):
    monkeypatch.setattr(bonds, "_CHUNK_RESIDUES", 200)
    paths = sorted(EXAMPLES.iterdir())
    assert hbindex.bonds(paths).to_pylist() == [row for path in paths for row in hbindex.bonds(path).to_pylist()]


def test_helix_bonds_have_the_known_median_rotation():
    rows = hbindex.bonds(DEHYDROGENASE)
    helix_rotations = arrow.read_vectors(rows, "observed")[np.array(rows["dssp"].to_pylist()) == "HHHH"]
    assert np.allclose(np.median(helix_rotations, axis=0), (-0.34, 1.02, -0.18), atol=0.06)


@pytest.mark.slow
def test_candidates_equal_brute_force_pairs_below_the_energy_limit(chain):
    n, ca, c, o = chain.backbone.transpose(1, 0, 2)
    h = n[1:] + (c - o)[:-1] / np.linalg.norm(c - o, axis=1)[:-1, None]
    energies = 27.888 * (1 / cdist(n[1:], o) + 1 / cdist(h, c) - 1 / cdist(h, o) - 1 / cdist(n[1:], c))
    donor_predecessors, acceptors = np.nonzero((energies < -0.5) & (cdist(ca[1:], ca) < 9))
    expected = {
        (donor, acceptor)
        for donor, acceptor in zip(donor_predecessors + 1, acceptors, strict=True)
        if acceptor not in (donor - 1, donor, len(n) - 1) and chain.sequence[donor] != "P"
    }
    actual = hbonds.find_candidates(Backbone.from_chains([[chain]]))
    assert set(zip(actual.donor, actual.acceptor, strict=True)) == expected
