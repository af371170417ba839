"""Which residues of a chain are D amino acids."""

import numpy as np

from hbindex.structure.chain import Chain
from hbindex.structure.residues import get_chirality
from hbindex.support.arrays import Ints, compute_cross_products, compute_dot_products

L_FORM, ACHIRAL, D_FORM = 1, 0, -1
_MIN_CHIRAL_VOLUME = 1.0  # Å³, spanned by N, C and CB from CA; it is 2.5 in an L residue
_MAX_CB_DISTANCE = 2.2  # Å from CA


def find_chirality(chain: Chain) -> Ints:
    """Return ``L_FORM``, ``D_FORM`` or ``ACHIRAL`` for each residue: by its CB atom if it has one, else by its name."""
    forms = {"L": D_FORM if chain.all_d else L_FORM, "D": D_FORM, "": ACHIRAL}
    chirality = np.array([forms[get_chirality(name.decode("latin-1"))] for name in chain.residue_names.tolist()])
    atoms = chain.get_heavy_atoms()
    is_beta = atoms.name == b"CB"
    residue_indices = atoms.residue_index[is_beta]
    n, ca, c, _ = chain.backbone[residue_indices].transpose(1, 0, 2)
    to_beta = atoms.xyz[is_beta] - ca
    volumes = compute_dot_products(compute_cross_products(n - ca, c - ca), to_beta)
    is_measurable = (np.abs(volumes) > _MIN_CHIRAL_VOLUME) & (
        compute_dot_products(to_beta, to_beta) < _MAX_CB_DISTANCE**2
    )
    is_measurable &= chain.residue_names[residue_indices] != b"AIB"  # its two methyl groups are equivalent
    chirality[residue_indices[is_measurable]] = np.where(volumes[is_measurable] > 0, L_FORM, D_FORM)
    return chirality
