"""The hydrogen bonds that a peptide unit would gain if it were rotated while all others stay fixed."""

import numpy as np

from hbindex.geometry import hbonds
from hbindex.geometry.bonds import Bonds
from hbindex.geometry.peptide_units import C, H, N, O, PeptideUnits
from hbindex.support.arrays import Floats, Ints, compute_dot_products, mark_run_starts


def find_gained_bonds(
    bonds: Bonds, first_row: int, peptide_units: PeptideUnits, neighbours: tuple[Ints, Ints], rotation_angles: Floats
) -> Ints:
    """Find the new bond partners of each of ``peptide_units`` if it alone is rotated by its ``rotation_angles``.

    Angles are in radians, and ``neighbours`` is from ``PeptideUnits.find_neighbours``. The peptide units belong to
    the slice of ``bonds.backbone`` that starts at ``first_row``. A bond counts if it would be the lowest in energy at
    both of its ends, even if the partner must lose a weaker one.

    Return rows of ``bonds.backbone``, shape (2, peptide units): the new donor to each C=O, and the new acceptor of
    each N-H, or -1 for none.
    """
    rotated_atoms = peptide_units.compute_rotated_atoms(rotation_angles)
    # Each tuple has the C=O end first and the N-H end second.
    bonding_atoms = O, H
    can_bond = peptide_units.can_accept, peptide_units.can_donate
    rows = peptide_units.rows + first_row, peptide_units.next_rows + first_row
    current_bond_rows = bonds.pairs.acceptor, bonds.pairs.donor

    new_partners = np.full((2, len(peptide_units)), -1)
    for end, partner_end in ((0, 1), (1, 0)):
        rotated, fixed = neighbours
        displacements = rotated_atoms[:, bonding_atoms[end]].take(rotated, axis=0)
        displacements -= peptide_units.atoms[:, bonding_atoms[partner_end]].take(fixed, axis=0)
        close_indices = np.flatnonzero(compute_dot_products(displacements, displacements) < hbonds.MAX_HO_DISTANCE**2)
        rotated = rotated[close_indices]
        fixed = fixed[close_indices]
        if bonding_atoms[end] == O:
            donor_atoms = peptide_units.atoms[fixed]
            acceptor_atoms = rotated_atoms[rotated]
        else:
            donor_atoms = rotated_atoms[rotated]
            acceptor_atoms = peptide_units.atoms[fixed]
        # At either end, the rotated peptide unit goes in the ``donor`` column, so that its pairs are sorted by energy.
        pairs = hbonds.measure_pairs(
            donors=rotated,
            acceptors=rows[partner_end][fixed],
            n=donor_atoms[:, N],
            h=donor_atoms[:, H],
            c=acceptor_atoms[:, C],
            o=acceptor_atoms[:, O],
            is_allowed=can_bond[end][rotated] & can_bond[partner_end][fixed],
        )
        pairs = hbonds.filter_by_geometry(pairs)
        pairs = pairs.filter_rows(mark_run_starts(pairs.donor))

        current_energies = np.zeros(len(bonds.dssp))
        current_energies[current_bond_rows[partner_end]] = bonds.pairs.energy
        current_partners = np.full(len(bonds.dssp), -1)
        current_partners[current_bond_rows[partner_end]] = current_bond_rows[end]
        is_stronger = pairs.energy < current_energies[pairs.acceptor]
        is_gained = is_stronger & (current_partners[pairs.acceptor] != rows[end][pairs.donor])
        new_partners[end, pairs.donor[is_gained]] = pairs.acceptor[is_gained]
    return new_partners
