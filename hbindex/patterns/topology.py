"""``Topology``: all that a predictor may know about some chains, namely their sequences, bonds and twists."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress

import numpy as np

from hbindex.geometry.bonds import Bonds
from hbindex.geometry.rings import compute_ring_offset, wrap_ring_index
from hbindex.structure.residues import mask_placeholders
from hbindex.support.arrays import Bools, Ints, compute_offsets, label_components

UNKNOWN_TWIST = -1
CHAIN_SPACER = "-" * 8  # between chains, to keep them out of each other's windows
INTERCHAIN_OFFSET = 1 << 24  # the separation of two positions in different chains


@dataclass(frozen=True)
class Topology:
    """The sequences and hydrogen bonds of some chains, without coordinates. No atom has two bonds.

    A *position* is an index into ``sequence``, in which ``-`` is an unmodelled residue. A *ring* is a chain that is
    closed head to tail.
    """

    sequence: str  # the chains, separated by CHAIN_SPACER
    donors: Ints  # each bond's N-H position
    acceptors: Ints  # each bond's C=O position
    twists: Ints  # int8 per bond: 1, 0 or UNKNOWN_TWIST
    contacts: Ints | None = field(default=None, repr=False)  # (n, 2) tertiary contacts, if patterns include them
    starts: Ints = field(default_factory=lambda: np.zeros(1, np.int64))  # each chain's first position
    rings: Bools = field(default_factory=lambda: np.zeros(1, bool))  # whether each chain is a ring
    all_d: Bools = field(default_factory=lambda: np.zeros(1, bool))  # whether each chain has only D residues

    @classmethod
    def concatenate(cls, topologies: Sequence[Topology]) -> Topology:
        """Concatenate ``topologies``, so that none affects another's patterns. Chains and bonds keep their order."""
        sequences = [topology.sequence for topology in topologies]
        shifts = compute_chain_starts(sequences)

        def concatenate_positions(arrays: list[Ints]) -> Ints:
            """Join one array of positions from each topology, shifted to the joined topology."""
            return np.concatenate([positions + shift for positions, shift in zip(arrays, shifts, strict=True)])

        contacts = [topology.contacts for topology in topologies if topology.contacts is not None]
        return cls(
            sequence=CHAIN_SPACER.join(sequences),
            donors=concatenate_positions([topology.donors for topology in topologies]),
            acceptors=concatenate_positions([topology.acceptors for topology in topologies]),
            twists=np.concatenate([topology.twists for topology in topologies]),
            contacts=concatenate_positions(contacts) if len(contacts) == len(topologies) else None,
            starts=concatenate_positions([topology.starts for topology in topologies]),
            rings=np.concatenate([topology.rings for topology in topologies]).astype(bool),
            all_d=np.concatenate([topology.all_d for topology in topologies]).astype(bool),
        )

    def select_chains(self, chain_mask: Bools) -> Topology:
        """Return only the chains where ``chain_mask`` is True. No bond may join them to the other chains."""
        sequences = list(compress(self.get_sequences(), chain_mask))
        starts = compute_chain_starts(sequences)
        shifts = np.zeros(len(chain_mask), np.int64)
        shifts[chain_mask] = starts - self.starts[chain_mask]

        def shift_positions(positions: Ints) -> Ints:
            """Convert ``positions`` to those in the topology of the selected chains."""
            return np.asarray(positions + shifts[self.chain_index[positions]])

        bond_mask = chain_mask[self.chain_index[self.donors]]
        contacts = self.contacts
        if contacts is not None:
            contacts = shift_positions(contacts[chain_mask[self.chain_index[contacts[:, 0]]]])
        return Topology(
            sequence=CHAIN_SPACER.join(sequences),
            donors=shift_positions(self.donors[bond_mask]),
            acceptors=shift_positions(self.acceptors[bond_mask]),
            twists=self.twists[bond_mask],
            contacts=contacts,
            starts=starts,
            rings=self.rings[chain_mask],
            all_d=self.all_d[chain_mask],
        )

    def remove_interchain_bonds(self) -> Topology:
        """Return the topology as the paper treats chains: isolated, linear and made of L residues.

        This removes inter-chain bonds, and the bonds of the peptide unit that closes a ring.
        """
        is_kept = self.offsets != INTERCHAIN_OFFSET
        is_kept &= self.to_chain_positions(self.donors) > 0
        is_kept &= self.to_chain_positions(self.acceptors) < self.chain_sizes[self.chain_index[self.acceptors]] - 1
        return replace(
            self,
            donors=self.donors[is_kept],
            acceptors=self.acceptors[is_kept],
            twists=self.twists[is_kept],
            rings=np.zeros_like(self.rings),
            all_d=np.zeros_like(self.all_d),
        )

    def find_connected_chains(self, chain_mask: Bools) -> Bools:
        """Return a mask of the chains in ``chain_mask`` and of all that a path of bonds connects to them."""
        labels = label_components(len(chain_mask), self.chain_index[self.donors], self.chain_index[self.acceptors])
        return np.isin(labels, labels[chain_mask])

    @cached_property
    def chain_sizes(self) -> Ints:
        """Each chain's number of positions."""
        return np.diff(self.starts, append=len(self.sequence) + len(CHAIN_SPACER)) - len(CHAIN_SPACER)

    @cached_property
    def chain_index(self) -> Ints:
        """The chain index of each position. A spacer belongs to the chain before it, and one follows the last."""
        ends = np.append(self.starts[1:], len(self.sequence) + len(CHAIN_SPACER))
        return np.repeat(np.arange(len(self.starts), dtype=np.int32), np.diff(ends, prepend=0))

    @cached_property
    def offsets(self) -> Ints:
        """Each bond's acceptor position minus its donor position, as ``compute_separations`` defines that."""
        return self.compute_separations(self.donors, self.acceptors)

    @cached_property
    def is_mirrored(self) -> Bools:
        """For each bond, whether both of its ends are in all-D chains."""
        return np.asarray(self.all_d[self.chain_index[self.donors]] & self.all_d[self.chain_index[self.acceptors]])

    def to_chain_positions(self, positions: Ints) -> Ints:
        """Convert ``positions`` to count from 0 at the start of their chains."""
        return np.asarray(positions - self.starts[self.chain_index[positions]])

    def get_ring_sizes(self, positions: Ints) -> Ints:
        """Return the length of the ring that contains each of ``positions``, or 0 in a linear chain."""
        return np.asarray((self.chain_sizes * self.rings)[self.chain_index[positions]])

    def offset_indices(self, positions: Ints, step: int | Ints) -> Ints:
        """Return the positions that are ``step`` residues after ``positions``, wrapping around cyclic chains."""
        if not self.rings.any():
            return positions + step
        return wrap_ring_index(positions, self.to_chain_positions(positions), self.get_ring_sizes(positions), step)

    def compute_separations(self, origins: Ints, targets: Ints) -> Ints:
        """Return ``targets - origins``: the shorter way around a ring, and ``INTERCHAIN_OFFSET`` between chains."""
        separations: Ints = targets - origins
        if self.rings.any():
            separations = compute_ring_offset(separations, self.get_ring_sizes(origins))
        return np.where(self.chain_index[origins] == self.chain_index[targets], separations, INTERCHAIN_OFFSET)

    def compute_ring_cuts(self, bond_indices: slice | Ints) -> Ints:
        """Compute where the pattern string of each bond at ``bond_indices`` cuts the rings at its two ends.

        The cut is halfway along the longer way around, or opposite the bond if that leaves the chain. The shape is
        (bonds, 2, 3): for the donor and then the acceptor, the ring's first position, its size, and the index within
        it of the first residue after the cut. The size is 0 for a linear chain, and for the acceptor if it is in the
        donor's ring.
        """
        ends = np.stack([self.donors[bond_indices], self.acceptors[bond_indices]], axis=1)
        separations = self.offsets[bond_indices, None]
        is_intrachain = separations != INTERCHAIN_OFFSET
        starts = self.starts[self.chain_index[ends]]
        sizes = self.get_ring_sizes(ends)
        intrachain_steps = np.maximum(-separations, 0) + (sizes - np.abs(separations)) // 2
        cut_positions = ends - np.where(is_intrachain, intrachain_steps, sizes // 2)
        cut_indices = (cut_positions - starts) % np.maximum(sizes, 1)
        is_repeated_ring = is_intrachain & [False, True]
        return np.stack([starts, np.where(is_repeated_ring, 0, sizes), cut_indices], axis=-1)

    def get_letters(self) -> Ints:
        """Return ``sequence`` as a read-only array of bytes."""
        return np.frombuffer(self.sequence.encode(), np.uint8)

    def get_flanking_letters(self) -> Ints:
        """Return the letters at d-1, d, a and a+1 for each bond with donor d and acceptor a, shape (bonds, 4)."""
        positions = [
            self.offset_indices(self.donors, -1),
            self.donors,
            self.acceptors,
            self.offset_indices(self.acceptors, 1),
        ]
        return np.asarray(self.get_letters()[np.stack(positions, axis=1)])

    def get_sequences(self) -> list[str]:
        """Return each chain's sequence."""
        return [
            self.sequence[start:stop] for start, stop in zip(self.starts, self.starts + self.chain_sizes, strict=True)
        ]

    def mask_placeholders(self) -> Topology:
        """Return a copy with X for placeholder residues, such as the poly-Gly of a designed backbone."""
        prefix = self.sequence[: self.starts[0]]
        return replace(self, sequence=prefix + CHAIN_SPACER.join(map(mask_placeholders, self.get_sequences())))

    def mask_twists(self) -> Topology:
        """Return a copy in which every bond's twist is unknown."""
        return replace(self, twists=np.full_like(self.twists, UNKNOWN_TWIST))


def compute_chain_starts(sequences: Sequence[str]) -> Ints:
    """Return the first position of each of ``sequences`` after they are joined with ``CHAIN_SPACER``."""
    return compute_offsets([len(sequence) + len(CHAIN_SPACER) for sequence in sequences])[:-1]


def build_topology(bonds: Bonds) -> Topology:
    """Build the topology of all chains of ``bonds``, omitting their coordinates and rotations."""
    sequences = [chain.get_gapped_sequence() for chain in bonds.chains]
    starts = compute_chain_starts(sequences)
    position_by_row = bonds.backbone.positions + starts[bonds.backbone.chain_index]
    contacts = None
    if bonds.contacts:
        contacts = np.concatenate([pairs + start for pairs, start in zip(bonds.contacts, starts, strict=True)])
    return Topology(
        sequence=CHAIN_SPACER.join(sequences),
        donors=position_by_row[bonds.pairs.donor],
        acceptors=position_by_row[bonds.pairs.acceptor],
        twists=bonds.twisted.view(np.int8),
        contacts=contacts,
        starts=starts,
        rings=bonds.is_ring,
        all_d=np.array([chain.all_d and not bonds.single_chains for chain in bonds.chains]),
    )
