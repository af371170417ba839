"""Which hits have the query's shape: a low CA RMSD, and no peptide plane flipped.

Hits with the same bonds can differ in conformation, and each conformation prefers its own residues. The RMSD alone
does not separate them: a type I and a type II turn differ by a peptide flip, which hardly moves the CA atoms.
"""

import numpy as np

from hbindex.support.arrays import Bools, Floats

MAX_TORSION_DIFFERENCE = 90  # degrees; a peptide flip changes one ψ and the next φ by about 180
_RMSD_PER_RESIDUE = 0.1  # Å
_MIN_DEFAULT_RMSD = 0.5
_MAX_DEFAULT_RMSD = 1.5


def get_default_max_rmsd(residue_count: int) -> float:
    """Return the RMSD cut-off in Å. It grows with ``residue_count``, as the RMSD between similar fragments does."""
    return round(min(max(_RMSD_PER_RESIDUE * residue_count, _MIN_DEFAULT_RMSD), _MAX_DEFAULT_RMSD), 1)


def match_torsions(phi_psi: Floats, reference: Floats) -> Bools:
    """Return whether all of each hit's ``phi_psi`` are within 90° of ``reference``, ignoring angles that are NaN.

    The shapes are (hits, residues, 2) and (residues, 2), in degrees from -180 to 180.
    """
    differences = np.abs(phi_psi - reference.astype(phi_psi.dtype))
    is_different = (differences > MAX_TORSION_DIFFERENCE) & (differences < 360 - MAX_TORSION_DIFFERENCE)
    return np.asarray(~is_different.any(axis=(1, 2)))
