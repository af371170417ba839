"""Coordinates of atoms that a structure lacks, from ideal bond lengths and angles. All lengths are in Å."""

import numpy as np

from hbindex.support.arrays import Floats, Ints, compute_cross_products, normalise_vectors

# The carbonyl group of Engh and Huber (Acta Cryst. A47:392).
_CARBONYL_LENGTH = 1.231
_CA_C_O_ANGLE = np.radians(120.8)
_O_C_N_ANGLE = np.radians(123.0)
# The peptide network was trained with these approximations, so they cannot change without retraining it.
_APPROXIMATE_CARBONYL_LENGTH = 1.23
_BETA_CARBON_WEIGHTS = (-0.583, 0.568, -0.541)  # of (CA-N) × (C-CA), CA-N and C-CA, for an L residue


def place_oxygens(backbone: Floats, residue_indices: Ints) -> None:
    """Set the O atoms at ``residue_indices`` in the peptide plane. ``backbone`` has the shape (..., residues, 4, 3)."""
    ca = backbone[..., residue_indices, 1, :]
    c = backbone[..., residue_indices, 2, :]
    next_n = backbone[..., (residue_indices + 1) % backbone.shape[-3], 0, :]
    direction = normalise_vectors(
        np.sin(_O_C_N_ANGLE) * normalise_vectors(c - ca) + np.sin(_CA_C_O_ANGLE) * normalise_vectors(c - next_n)
    )
    backbone[..., residue_indices, 3, :] = c + _CARBONYL_LENGTH * direction


def approximate_oxygens(ca: Floats, c: Floats, next_n: Floats) -> Floats:
    """Return O atoms on the bisector of each angle CA-C-N, for the peptide network's input."""
    return c + _APPROXIMATE_CARBONYL_LENGTH * normalise_vectors(
        normalise_vectors(c - ca) + normalise_vectors(c - next_n)
    )


def approximate_beta_offsets(n: Floats, ca: Floats, c: Floats, handedness: Ints) -> Floats:
    """Return the vectors from CA to CB, for the peptide network's input. ``handedness`` is 1 for L and -1 for D."""
    normal_weight, n_weight, c_weight = _BETA_CARBON_WEIGHTS
    return np.asarray(
        normal_weight * handedness * compute_cross_products(ca - n, c - ca) + n_weight * (ca - n) + c_weight * (c - ca)
    )


def place_from_internal_coordinates(
    first: Floats, second: Floats, third: Floats, bond_length: float, bond_angle: float, torsions: Floats
) -> Floats:
    """Return the atoms bonded to ``third``, given the three preceding atoms, each of shape (n, 3).

    ``bond_angle``, at ``third``, and ``torsions``, about the bond from ``second`` to ``third``, are in degrees.
    """
    torsion_radians = np.radians(torsions)[:, None]
    angle_radians = np.radians(bond_angle)
    axis = normalise_vectors(third - second)
    normal = normalise_vectors(compute_cross_products(second - first, axis))
    radial = np.cos(torsion_radians) * compute_cross_products(normal, axis) + np.sin(torsion_radians) * normal
    return np.asarray(third + bond_length * (np.sin(angle_radians) * radial - np.cos(angle_radians) * axis))
