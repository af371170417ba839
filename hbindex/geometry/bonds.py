"""``find_bonds``, which measures the backbone hydrogen bonds of structures for every command, and its result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from hbindex.geometry import dssp, hbonds
from hbindex.geometry.backbone import Backbone
from hbindex.geometry.contacts import find_contacts
from hbindex.geometry.frames import compute_bond_rotations
from hbindex.geometry.hbonds import DonorAcceptorPairs
from hbindex.geometry.overlaps import find_overlapping_chains
from hbindex.rotations.algebra import convert_matrices_to_vectors
from hbindex.structure.chain import Chain
from hbindex.structure.structure import Selection, Structure
from hbindex.support.arrays import Bools, Floats, Ints, compute_offsets
from hbindex.support.errors import InputError
from hbindex.support.parallel import map_in_threads

_CHUNK_RESIDUES = 10_000  # enough to amortise NumPy's call overhead, and few enough to stay in the CPU cache


@dataclass(frozen=True)
class Bonds:
    """The hydrogen bonds of some structures, sorted by donor. A bond belongs to its donor's chain."""

    structures: list[Structure]
    single_chains: bool  # whether each chain was measured in isolation, as in the paper
    backbone: Backbone
    dssp: Ints  # each residue's class letter, as a byte
    pairs: DonorAcceptorPairs  # one row per bond
    rotations: Floats  # (bonds, 3) rotation vectors
    twisted: Bools
    interchain_bonds: (
        Ints  # (2, n): donor and acceptor chain of each inter-chain bond, even if ``pairs`` omits the bond
    )
    overlapping_chains: Ints  # the indices of the chains that are superposed on another
    contacts: list[Ints] | None  # each chain's tertiary contacts, if they were requested

    @cached_property
    def chains(self) -> list[Chain]:
        """All chains of all structures, in the order of ``backbone``."""
        return [chain for structure in self.structures for chain in structure.all_chains]

    @cached_property
    def is_selected(self) -> Bools:
        """For each chain, whether the user selected it. The others are only context for the selected chains."""
        return np.array(
            [
                (chain.model, chain.name) not in structure.context_chain_keys
                for structure in self.structures
                for chain in structure.all_chains
            ]
        )

    @property
    def bond_bounds(self) -> Ints:
        """The index of each chain's first bond, followed by the number of bonds."""
        return np.searchsorted(self.pairs.donor, self.backbone.chain_bounds)

    @property
    def structure_bounds(self) -> Ints:
        """The index of each structure's first chain, followed by the number of chains."""
        return compute_offsets([len(structure.all_chains) for structure in self.structures])

    @property
    def is_ring(self) -> Bools:
        """For each chain, whether it is cyclic."""
        return np.asarray(self.backbone.ring_size[self.backbone.chain_bounds[:-1]] > 0)

    def get_flanking_rows(self) -> Ints:
        """Return the backbone rows d-1, d, a and a+1 of each bond with donor d and acceptor a, shape (bonds, 4)."""
        donors = self.pairs.donor
        acceptors = self.pairs.acceptor
        return np.stack(
            [self.backbone.offset_indices(donors, -1), donors, acceptors, self.backbone.offset_indices(acceptors, 1)],
            axis=1,
        )


def find_bonds(
    structures: Sequence[Structure],
    on_error: Callable[[Structure, InputError], None],
    selection: Selection,
    threads: int | None = None,
) -> Bonds | None:
    """Find the backbone hydrogen bonds of ``structures``, with ``selection``'s ``single_chains`` and ``contacts``.

    A structure that cannot be measured is passed to ``on_error`` and omitted. Return None if no structure remains.
    """
    if not structures:
        return None
    measure = partial(_measure_structures, selection=selection, threads=threads)
    try:
        return measure(list(structures))
    except InputError:
        # The error does not say which structure caused it, so measure them one at a time.
        valid_structures = []
        for structure in structures:
            try:
                measure([structure])
                valid_structures.append(structure)
            except InputError as error:
                on_error(structure, InputError(f"{structure.path}: {error}"))
        return measure(valid_structures) if valid_structures else None


class _BondChunk(NamedTuple):
    """The arrays of ``Bonds`` for a slice of the backbone."""

    pairs: DonorAcceptorPairs
    dssp: Ints
    rotations: Floats
    twisted: Bools
    interchain_bonds: Ints
    overlapping_chains: Ints


def _measure_structures(structures: list[Structure], selection: Selection, threads: int | None) -> Bonds:
    """Measure ``structures`` in chunks on ``threads`` threads. Raise ``InputError`` if any structure is invalid."""
    single_chains = selection.single_chains
    backbone = Backbone.from_chains([structure.all_chains for structure in structures], close_rings=not single_chains)
    chunks = map_in_threads(
        lambda rows: _measure_chunk(backbone[rows], rows.start, single_chains),
        backbone.split_by_model(_CHUNK_RESIDUES),
        threads,
    )
    pair_columns = zip(*(chunk.pairs for chunk in chunks), strict=True)
    bonds = Bonds(
        structures,
        single_chains,
        backbone,
        dssp=np.concatenate([chunk.dssp for chunk in chunks]),
        pairs=DonorAcceptorPairs(*map(np.concatenate, pair_columns)),
        rotations=np.concatenate([chunk.rotations for chunk in chunks]),
        twisted=np.concatenate([chunk.twisted for chunk in chunks]),
        interchain_bonds=np.hstack([chunk.interchain_bonds for chunk in chunks]),
        overlapping_chains=np.concatenate([chunk.overlapping_chains for chunk in chunks]),
        contacts=None,
    )
    if not selection.contacts:
        return bonds
    return replace(bonds, contacts=list(map(find_contacts, bonds.chains, bonds.is_ring, strict=True)))


def _measure_chunk(backbone: Backbone, first_row: int, single_chains: bool) -> _BondChunk:
    """Find the bonds and DSSP classes of ``backbone``, a slice that starts at ``first_row`` of the whole backbone."""
    candidates = hbonds.find_candidates(backbone)
    donor_chains = backbone.chain_index[candidates.donor]
    acceptor_chains = backbone.chain_index[candidates.acceptor]
    is_intrachain = donor_chains == acceptor_chains
    has_interchain_candidates = not is_intrachain.all()

    overlap_keys = find_overlapping_chains(backbone) if has_interchain_candidates else np.zeros(0, np.int64)
    allowed_candidates = candidates
    if len(overlap_keys):
        allowed_candidates = candidates.filter_rows(~np.isin(donor_chains << 32 | acceptor_chains, overlap_keys))
    pairs = hbonds.select_bonds(allowed_candidates)
    # Inter-chain bonds are recorded even under ``single_chains``, so that their omission can be reported.
    end_chains = backbone.chain_index[np.stack([pairs.donor, pairs.acceptor])]
    if single_chains and has_interchain_candidates:
        allowed_candidates = candidates.filter_rows(is_intrachain)
        pairs = hbonds.select_bonds(allowed_candidates)

    matrices = compute_bond_rotations(backbone, pairs.donor, pairs.acceptor)
    return _BondChunk(
        pairs=pairs._replace(donor=pairs.donor + first_row, acceptor=pairs.acceptor + first_row),
        dssp=dssp.assign_classes(backbone, allowed_candidates),
        rotations=convert_matrices_to_vectors(matrices),
        twisted=matrices[:, 2, 2] < 0,
        interchain_bonds=end_chains[:, end_chains[0] != end_chains[1]],
        overlapping_chains=np.unique(overlap_keys >> 32),
    )
