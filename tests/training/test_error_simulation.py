"""The simulated errors that the peptide check is trained on."""

import numpy as np

import hbindex
from hbindex.geometry.backbone import Backbone
from hbindex.training.peptides.error_simulation import simulate_peptide_errors
from tests.helpers.samples import DEHYDROGENASE, rotate_peptide_units


def stack_atoms(backbone):
    """Return N, CA, C and O of each residue of ``backbone``, with shape (residues, 4, 3)."""
    return np.stack([backbone.n, backbone.ca, backbone.c, backbone.o], axis=1)


def simulate_errors():
    """Return the atoms of 20 copies of a chain before and after the simulation, and each residue's error angle."""
    backbone = Backbone.from_chains([[hbindex.read(DEHYDROGENASE).chains[0]]] * 20)
    perturbed, angles = simulate_peptide_errors(backbone, np.random.default_rng(0))
    return stack_atoms(backbone), stack_atoms(perturbed), angles


def test_most_errors_keep_their_covalent_geometry():
    original, perturbed, angles = simulate_errors()
    error_indices = np.flatnonzero(angles)
    assert len(error_indices) > 250
    for first, second in ((0, 1), (1, 2), (2, 3), (0, 2)):  # N-CA, CA-C, C-O and N-C
        expected = np.linalg.norm(original[error_indices, first] - original[error_indices, second], axis=1)
        actual = np.linalg.norm(perturbed[error_indices, first] - perturbed[error_indices, second], axis=1)
        assert np.median(np.abs(actual - expected)) < 0.05


def test_unrelaxed_errors_are_rotations_by_the_reported_angle():
    original, perturbed, angles = simulate_errors()
    is_ca_unmoved = (perturbed[:, 1] == original[:, 1]).all(axis=1)
    unrelaxed_indices = np.flatnonzero((angles != 0) & is_ca_unmoved)
    assert 10 < len(unrelaxed_indices) < 60
    for index in unrelaxed_indices:
        expected = rotate_peptide_units(original, [index], np.degrees(angles[index]))
        assert np.allclose(expected[index, 3], perturbed[index, 3], atol=1e-3)
