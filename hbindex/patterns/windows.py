"""The backbone atoms within ``MAX_WINDOW`` of each bond's two ends, and which of them are bonded to each other.

The bond that a window surrounds is its *central bond*. A window is a row with one column per atom, in the order of the
pattern string. Column 10 is the central bond's earlier end, and its later end is at most 22 columns after that. At
that distance there are two runs of consecutive atoms, and column 21 is empty.

Atoms are numbered ``3 * position + atom_type``.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hbindex.patterns.settings import MAX_WINDOW
from hbindex.patterns.topology import Topology
from hbindex.support.arrays import Bools, Ints
from hbindex.support.parallel import map_in_threads, split_into_slices

N, CA, O = range(3)  # noqa: E741
_RUN_LENGTH = 2 * MAX_WINDOW + 1  # the columns around one end of the central bond
COLUMNS = np.arange(2 * _RUN_LENGTH + 1, dtype=np.int32)
# Element [later end's column, column] is that column's distance in atoms from the nearer end of the central bond.
COLUMN_DISTANCES = np.minimum(np.abs(COLUMNS - MAX_WINDOW), np.abs(COLUMNS - COLUMNS[:, None])).astype(np.uint8)
_PADDING = 12  # unbonded atoms before and after the whole topology
_NO_ATOM = -_PADDING - _RUN_LENGTH  # an atom number outside every window
_BATCH_SIZE = 4096  # bonds: few enough for their arrays to stay in the CPU cache


@dataclass(frozen=True)
class AtomWindows:
    """The widest windows of some consecutive bonds, with one row per bond."""

    central_bonds: slice  # of the topology's bonds
    later_end_columns: Ints  # (bonds,): the column of the central bond's later end
    atom_types: Ints  # (bonds, columns): N, CA or O
    bond_indices: Ints  # (bonds, columns): the atom's bond in the topology, or -1
    partner_columns: Ints  # (bonds, columns): the column of that bond's other end, or -1 if none is in the window

    @property
    def is_occupied(self) -> Bools:
        """Whether each column holds an atom, shape (bonds, columns)."""
        return np.asarray(COLUMN_DISTANCES[self.later_end_columns] <= MAX_WINDOW)


def map_windows[Result](topology: Topology, function: Callable[[AtomWindows], Result]) -> list[Result]:
    """Call ``function`` on the windows of each batch of bonds of ``topology``, in threads. Results are in order."""
    donor_atoms = (3 * topology.donors + N).astype(np.int32)
    acceptor_atoms = (3 * topology.acceptors + O).astype(np.int32)
    bond_by_atom, partner_by_atom = np.full((2, 3 * len(topology.sequence) + 2 * _PADDING), _NO_ATOM, np.int32)
    bond_by_atom[donor_atoms + _PADDING] = np.arange(len(donor_atoms))
    bond_by_atom[acceptor_atoms + _PADDING] = np.arange(len(donor_atoms))
    partner_by_atom[donor_atoms + _PADDING] = acceptor_atoms
    partner_by_atom[acceptor_atoms + _PADDING] = donor_atoms
    # In atoms from N to O. Between chains it is positive, so the donor comes first.
    atom_separations = 3 * topology.offsets + 2

    def build_windows(bonds: slice) -> AtomWindows:
        """Encode the atoms around both ends of each of ``bonds``, at the widest window."""
        ring_cuts = topology.compute_ring_cuts(bonds) if topology.rings.any() else None
        ends = _rotate_rings(np.stack([donor_atoms[bonds], acceptor_atoms[bonds]], axis=1), ring_cuts, direction=-1)
        earlier_ends, later_ends = np.where(atom_separations[bonds, None] > 0, ends, ends[:, ::-1]).T[:, :, None]
        later_end_columns = MAX_WINDOW + np.minimum(np.abs(atom_separations[bonds]), _RUN_LENGTH + 1).astype(np.int32)

        atoms = np.where(COLUMNS < _RUN_LENGTH, earlier_ends - MAX_WINDOW, later_ends - later_end_columns[:, None])
        atoms = _rotate_rings(atoms + COLUMNS, ring_cuts, direction=1)
        atoms = np.where(COLUMN_DISTANCES[later_end_columns] <= MAX_WINDOW, atoms + _PADDING, 0)

        partners = _rotate_rings(partner_by_atom.take(atoms), ring_cuts, direction=-1)
        from_earlier = partners - earlier_ends
        from_later = partners - later_ends
        partner_columns = np.where(np.abs(from_later) <= MAX_WINDOW, from_later + later_end_columns[:, None], -1)
        partner_columns = np.where(np.abs(from_earlier) <= MAX_WINDOW, from_earlier + MAX_WINDOW, partner_columns)
        return AtomWindows(
            central_bonds=bonds,
            later_end_columns=later_end_columns,
            atom_types=atoms % 3,
            bond_indices=np.maximum(bond_by_atom.take(atoms), -1),
            partner_columns=partner_columns,
        )

    return map_in_threads(
        lambda bonds: function(build_windows(bonds)), split_into_slices(len(donor_atoms), _BATCH_SIZE)
    )


def _rotate_rings(atoms: Ints, ring_cuts: Ints | None, direction: int) -> Ints:
    """Renumber each row of ``atoms`` so that its rings start at their cuts (``direction`` -1), or undo that (1).

    ``ring_cuts`` is from ``Topology.compute_ring_cuts``, or None if there are no rings.
    """
    if ring_cuts is None:
        return atoms
    for start, size, cut in 3 * ring_cuts.transpose(1, 2, 0)[..., None]:
        is_in_ring = (atoms >= start) & (atoms < start + size)
        atoms = np.where(is_in_ring, start + (atoms - start + direction * cut) % np.maximum(size, 1), atoms)
    return atoms
