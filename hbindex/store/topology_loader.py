"""Converting a snapshot's stored residues and bonds to a ``Topology``."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from hbindex.patterns.topology import CHAIN_SPACER, Topology
from hbindex.support import arrow
from hbindex.support.arrays import Bools, Ints, mark_run_starts

_MAX_GAP_POSITIONS = 100  # no method distinguishes longer gaps


class ResidueLocator:
    """Finds the row of a residue in a table of stored residues that is sorted by ``chain_id`` and ``position``."""

    def __init__(self, residues: pa.Table) -> None:
        self.chain_ids = np.asarray(residues["chain_id"].to_numpy())
        self.positions = np.asarray(residues["position"].to_numpy())
        self.chain_first_rows = np.flatnonzero(mark_run_starts(self.chain_ids))  # the first row of each chain
        max_chain_id = self.chain_ids[-1:].sum()  # 0 for an empty table
        self._row_offsets = np.zeros(max_chain_id + 1, np.int64)  # by chain id: the row before its first
        self._row_offsets[self.chain_ids[self.chain_first_rows]] = self.chain_first_rows - 1

    @cached_property
    def sort_keys(self) -> Ints:
        """Each row's sort key: its chain id in the high 32 bits, and its position in the low 32."""
        return np.asarray(self.chain_ids.astype(np.int64) << 32 | self.positions)

    def find_rows(self, chain_ids: Ints, positions: Ints) -> Ints:
        """Find the row of each residue that ``chain_ids`` and ``positions`` name.

        Positions count from 1, so a row is the chain's offset plus the position. Only those after a gap need a search.
        """
        rows = self._row_offsets[chain_ids]
        rows += positions
        is_mismatch = self.positions.take(rows, mode="clip") != positions
        is_mismatch |= self.chain_ids.take(rows, mode="clip") != chain_ids
        is_mismatch |= rows >= len(self.chain_ids)
        mismatches = np.flatnonzero(is_mismatch)
        if len(mismatches):
            search_keys = chain_ids[mismatches].astype(np.int64) << 32 | positions[mismatches]
            rows[mismatches] = np.searchsorted(self.sort_keys, search_keys)
        return np.asarray(rows)


@dataclass(frozen=True)
class StoredTopology:
    """Stored chains, concatenated into one topology."""

    topology: Topology
    residue_indices: Ints  # shape (stored residues,): each one's index in the topology's sequence


def build_stored_topology(
    residues: pa.Table, bonds: pa.Table, contacts: pa.Table | None = None, is_cyclic: Bools | None = None
) -> StoredTopology:
    """Build one topology from the stored ``residues``, ``bonds`` and tertiary ``contacts`` of many chains.

    ``residues`` must be sorted by chain and position. ``is_cyclic`` has a flag for each chain, in the same order. Gaps
    are shortened to ``_MAX_GAP_POSITIONS``.
    """
    locator = ResidueLocator(residues)
    # Each residue's distance from the one before it, and then their running sum.
    residue_indices = np.zeros(len(residues), np.int64)
    residue_indices[1:] = np.diff(locator.positions).clip(max=_MAX_GAP_POSITIONS)
    residue_indices[locator.chain_first_rows] = len(CHAIN_SPACER) + 1
    np.cumsum(residue_indices, out=residue_indices)
    sequence_bytes = np.full(residue_indices[-1:].sum() + 1, ord("-"), np.uint8)
    sequence_bytes[residue_indices] = arrow.concatenate_string_bytes(residues["letter"])

    def find_indices(table: pa.Table, chain_column: str, position_column: str) -> Ints:
        """Return the topology index of the residue that each row of ``table`` names in the two columns."""
        return residue_indices.take(
            locator.find_rows(table[chain_column].to_numpy(), table[position_column].to_numpy())
        )

    donors = find_indices(bonds, "chain_id", "donor_position")
    acceptors = find_indices(bonds, "acceptor_chain_id", "acceptor_position")
    twists = bonds["twisted"].to_numpy().astype(np.int8)
    contact_pairs = None
    if contacts is not None:
        columns = [find_indices(contacts, "chain_id", name) for name in ("first_position", "second_position")]
        contact_pairs = np.stack(columns, axis=1)
    chain_starts = residue_indices[locator.chain_first_rows]
    all_false = np.zeros(len(chain_starts), bool)
    cyclic_flags = all_false if is_cyclic is None else is_cyclic
    sequence = sequence_bytes.tobytes().decode()
    topology = Topology(sequence, donors, acceptors, twists, contact_pairs, chain_starts, cyclic_flags, all_false)
    return StoredTopology(topology, residue_indices)
