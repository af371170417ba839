"""Blocks: consecutive chains of a snapshot, loaded as arrays with one row per residue."""

from functools import cached_property

import numpy as np
import pyarrow as pa

from hbindex.geometry.rings import wrap_ring_index
from hbindex.store import lookups
from hbindex.store.snapshot import Snapshot
from hbindex.store.topology_loader import ResidueLocator
from hbindex.support import arrow
from hbindex.support.arrays import Array, Bools, Floats, Ints, mark_run_starts

_BLOCK_RESIDUES = 5_000_000  # bounds the memory of a search


def partition_chain_ids(chains: pa.Table) -> list[tuple[int, int]]:
    """Split the table ``chains`` into blocks of bounded size, and return each block's first and last ``chain_id``."""
    block_indices = np.cumsum(chains["residue_count"].to_numpy(), dtype=np.int64) // _BLOCK_RESIDUES
    ids_by_block = np.split(chains["chain_id"].to_numpy(), np.flatnonzero(mark_run_starts(block_indices))[1:])
    return [(int(chain_ids[0]), int(chain_ids[-1])) for chain_ids in ids_by_block if len(chain_ids)]


class ResidueBlock:
    """The residues and bonds of the stored chains in the inclusive ``id_range``. ``chains`` has a row for every chain.

    Only intra-chain bonds are loaded, because a hit lies within one chain. ``rotations`` needs ``with_rotations``.
    """

    def __init__(self, snapshot: Snapshot, chains: pa.Table, id_range: tuple[int, int], with_rotations: bool) -> None:
        self._residues, self._bonds = lookups.fetch_chain_block(snapshot, *id_range, with_rotations)
        residue_rows = ResidueLocator(self._residues)
        self._positions = residue_rows.positions  # from 1
        self._residue_keys = residue_rows.sort_keys  # consecutive for linked residues

        chain_ids = residue_rows.chain_ids
        chain_sizes = np.diff(residue_rows.chain_first_rows, append=len(chain_ids))
        chain_indices = np.searchsorted(chains["chain_id"].to_numpy(), chain_ids[residue_rows.chain_first_rows])
        self.chain_indices: Ints = np.repeat(chain_indices.astype(np.int32), chain_sizes)  # rows of ``chains``
        self.is_indexed: Bools = np.repeat(chains["indexed"].to_numpy()[chain_indices], chain_sizes)
        ring_sizes = np.where(chains["ring"].to_numpy()[chain_indices], chain_sizes, 0)
        self._ring_sizes = np.repeat(ring_sizes.astype(np.int32), chain_sizes)
        self.ring_rows = np.flatnonzero(self._ring_sizes)  # the residues of cyclic chains

        bond_chain_ids = self._bonds["chain_id"].to_numpy()
        self._donors = residue_rows.find_rows(bond_chain_ids, self._bonds["donor_position"].to_numpy()).astype(np.int32)
        self._acceptors = residue_rows.find_rows(bond_chain_ids, self._bonds["acceptor_position"].to_numpy()).astype(
            np.int32
        )
        # For each row, the row that its N-H bonds to, or the row itself if there is no bond.
        self.acceptor_by_donor = np.arange(len(chain_ids), dtype=np.int32)
        self.acceptor_by_donor[self._donors] = self._acceptors

    def __len__(self) -> int:
        return len(self.chain_indices)

    def get_column(self, name: str) -> Array:
        """Return the column ``name`` of ``sql/search/residues.sql`` as an array."""
        return np.asarray(self._residues[name].to_numpy())

    @cached_property
    def donor_by_acceptor(self) -> Ints:
        """For each row, the row that its C=O bonds to, or the row itself if there is no bond."""
        donors = np.arange(len(self), dtype=np.int32)
        donors[self._acceptors] = self._donors
        return donors

    @cached_property
    def ca(self) -> Floats:
        """CA coordinates, shape (residues, 3), in Å."""
        return arrow.read_vectors(self._residues, "ca")

    @cached_property
    def phi_psi(self) -> Floats:
        """φ and ψ, shape (residues, 2), in degrees. NaN where an angle is undefined."""
        return np.stack([self.get_column("phi"), self.get_column("psi")], axis=1)

    @cached_property
    def rotations(self) -> Floats:
        """The rotation vector of the bond that each residue donates, shape (residues, 3). Zero if there is none."""
        rotation_vectors = np.zeros((len(self), 3), np.float32)
        rotation_vectors[self._donors] = arrow.read_vectors(self._bonds, "rotation")
        return rotation_vectors

    def get_run_start_mask(self, run_size: int) -> Bools:
        """Return whether each row is the first of ``run_size`` linked residues of an indexed chain."""
        last_keys = self._residue_keys[run_size - 1 :]
        is_start = np.zeros(len(self), bool)
        is_start[: len(last_keys)] = last_keys - self._residue_keys[: len(last_keys)] == run_size - 1
        is_start[self.ring_rows] = self._ring_sizes[self.ring_rows] >= run_size
        return is_start & self.is_indexed

    def offset_indices(self, rows: Ints, step: int) -> Ints:
        """Return the rows that are ``step`` residues after ``rows``, wrapping around cyclic chains."""
        target_rows = rows + np.int32(step)
        if len(self.ring_rows):
            indices = np.flatnonzero(self._ring_sizes[rows])
            cyclic_rows = rows[indices]
            positions = self._positions[cyclic_rows] - 1
            target_rows[indices] = wrap_ring_index(cyclic_rows, positions, self._ring_sizes[cyclic_rows], step)
        return target_rows

    def count_steps(self, origins: Ints, targets: Ints) -> Ints:
        """Return ``targets - origins`` for rows of the same chain. In a ring, always count forwards."""
        steps = targets - origins
        if len(self.ring_rows):
            steps += self._ring_sizes[origins] * (steps < 0)
        return steps

    def expand_runs(self, starts: Ints, run_sizes: Ints) -> Ints:
        """Return each hit's rows, shape (hits, residues), from its runs' ``starts`` (hits, runs) and ``run_sizes``."""
        columns = []
        for run, size in enumerate(run_sizes):
            columns += [self.offset_indices(starts[:, run], step) for step in range(size)]
        return np.stack(columns, axis=1)
