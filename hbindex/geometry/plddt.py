"""The ``min_plddt`` filter. pLDDT is a structure predictor's confidence in a residue, stored as its B factor."""

import numpy as np

from hbindex.geometry.bonds import Bonds
from hbindex.structure.structure import Structure
from hbindex.support.arrays import Bools, Floats
from hbindex.support.errors import format_count, log


def get_confident_residue_mask(bonds: Bonds, min_plddt: float) -> Bools:
    """Return whether each residue of ``bonds.backbone`` has a pLDDT of at least ``min_plddt``.

    All residues pass in a structure whose B factors are not pLDDT, because there a lower value is the better one.
    """
    masks = []
    for structure in bonds.structures:
        if _has_plddt(structure):
            threshold = _to_percent(np.array(min_plddt))
            masks += [_to_percent(chain.b_factors) >= threshold for chain in structure.all_chains]
        else:
            masks += [np.full(len(chain.sequence), True) for chain in structure.all_chains]
    return np.concatenate(masks)


def get_confident_bond_mask(bonds: Bonds, min_plddt: float) -> Bools:
    """Return whether both the donor and the acceptor of each of ``bonds`` pass the ``min_plddt`` filter."""
    is_confident = get_confident_residue_mask(bonds, min_plddt)
    return np.asarray(is_confident[bonds.pairs.donor] & is_confident[bonds.pairs.acceptor])


def log_low_plddt_bonds(bonds: Bonds, min_plddt: float) -> None:
    """Log a warning for each structure that loses bonds to ``min_plddt``, or that has no pLDDT to filter by."""
    threshold = _to_percent(np.array(min_plddt))
    masks = np.split(get_confident_bond_mask(bonds, min_plddt), bonds.bond_bounds[bonds.structure_bounds[1:-1]])
    for structure, is_confident in zip(bonds.structures, masks, strict=True):
        if not _has_plddt(structure):
            log.warning("%s: its B factors are not pLDDT, so `min_plddt=` leaves out nothing", structure.path)
        elif not is_confident.all():
            omitted_bonds = format_count((~is_confident).sum(), "bond")
            log.warning("%s: left out %s with a pLDDT under %g", structure.path, omitted_bonds, threshold)


def _has_plddt(structure: Structure) -> bool:
    return all(chain.has_plddt for chain in structure.all_chains)


def _to_percent(values: Floats) -> Floats:
    """Scale ``values`` by 100 if none exceeds 1, because some predictors and some users give pLDDT as a fraction."""
    scale = 100 if values.max() <= 1 else 1
    return np.asarray((values * scale).round(3))
