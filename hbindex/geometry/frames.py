"""The coordinate frames of peptide units, and the rotations between them."""

import numpy as np

from hbindex.geometry.backbone import Backbone
from hbindex.support.arrays import Floats, Ints, compute_cross_products, compute_dot_products, normalise_vectors


def compute_peptide_frames(backbone: Backbone, rows: Ints) -> Floats:
    """Compute the frame of the peptide unit after each residue i in ``rows`` of ``backbone``, shape (rows, 3, 3).

    Its columns are u, along C(i)→N(i+1); v, the component of CA(i)→C(i) perpendicular to u; and u × v.
    """
    c = backbone.c.take(rows, axis=0)
    u = normalise_vectors(backbone.n.take(backbone.offset_indices(rows, 1), axis=0) - c)
    ca_to_c = c - backbone.ca.take(rows, axis=0)
    v = normalise_vectors(ca_to_c - compute_dot_products(u, ca_to_c)[:, None] * u)
    return np.stack([u, v, compute_cross_products(u, v)], axis=-1)


def compute_bond_rotations(backbone: Backbone, donors: Ints, acceptors: Ints) -> Floats:
    """Compute ``F_donorᵀ F_acceptor`` from the peptide frames F of each bond's N-H and C=O, shape (bonds, 3, 3).

    ``donors`` and ``acceptors`` are rows of ``backbone``. A bond is *twisted* if its last element is negative.
    """
    frames = compute_peptide_frames(backbone, np.concatenate([backbone.offset_indices(donors, -1), acceptors]))
    return np.asarray(frames[: len(donors)].transpose(0, 2, 1) @ frames[len(donors) :])
