"""The backbones of many chains in one set of arrays, so that NumPy's call overhead is paid once for all of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from hbindex.geometry.rings import wrap_ring_index
from hbindex.structure.chain import Chain
from hbindex.structure.chain_tracing.linking import is_cyclic
from hbindex.support.arrays import Bools, Floats, Ints, compute_offsets, mark_run_starts


@dataclass(frozen=True)
class Backbone:
    """Backbone atoms and connectivity, with one row per residue. A *ring* is a chain that is closed head to tail."""

    n: Floats  # (residues, 3) Å, as are ca, c and o
    ca: Floats
    c: Floats
    o: Floats  # NaN where missing
    has_hydrogen: Bools  # whether the residue has an amide H
    positions: Ints  # from 0 within the chain, counting unmodelled residues
    linked: Bools  # whether a peptide bond joins the residue to the next
    ring_size: Ints  # the length of the residue's chain if that is a ring, else 0
    chain_index: Ints  # the index of the residue's chain
    model_index: Ints  # the index of its model, counted over all structures; only chains of one model can interact
    chain_bounds: Ints  # chain i has the rows from element i up to element i + 1

    @classmethod
    def from_chains(cls, structures: Sequence[Sequence[Chain]], close_rings: bool = True) -> Backbone:
        """Concatenate the chains of ``structures``. If ``close_rings`` is False, treat every chain as linear."""
        chains = [chain for structure in structures for chain in structure]
        chain_sizes = np.array([len(chain.sequence) for chain in chains])
        structure_indices = np.repeat(np.arange(len(structures)), [len(structure) for structure in structures])
        model_numbers = np.array([chain.model for chain in chains])
        model_indices = np.cumsum(mark_run_starts(structure_indices, model_numbers)) - 1
        positions = np.concatenate([chain.positions for chain in chains])
        n, ca, c, o = np.concatenate([chain.backbone for chain in chains]).transpose(1, 0, 2).copy()

        chain_bounds = compute_offsets(chain_sizes)
        first_rows = chain_bounds[:-1]
        last_rows = chain_bounds[1:] - 1
        has_no_gap = positions[last_rows] == chain_sizes - 1
        is_ring = is_cyclic(n[first_rows], c[last_rows], chain_sizes) & has_no_gap & close_rings
        ring_sizes = np.repeat(np.where(is_ring, chain_sizes, 0), chain_sizes)
        return cls(
            n,
            ca,
            c,
            o,
            has_hydrogen=np.concatenate([chain.has_hydrogen for chain in chains]),
            positions=positions,
            linked=np.append(np.diff(positions) == 1, False) | (ring_sizes > 0),
            ring_size=ring_sizes,
            chain_index=np.repeat(np.arange(len(chains)), chain_sizes),
            model_index=np.repeat(model_indices, chain_sizes),
            chain_bounds=chain_bounds,
        )

    @cached_property
    def has_rings(self) -> bool:
        return bool(self.ring_size.any())

    def offset_indices(self, rows: Ints, step: int | Ints) -> Ints:
        """Return the rows that are ``step`` residues after ``rows``, wrapping around cyclic chains."""
        if not self.has_rings:
            return rows + step
        return wrap_ring_index(rows, self.positions[rows], self.ring_size[rows], step)

    def split_by_model(self, target_size: int) -> list[slice]:
        """Split the rows into slices of about ``target_size`` residues, without splitting a model."""
        model_starts = np.flatnonzero(mark_run_starts(self.model_index))
        slice_starts = model_starts[mark_run_starts(model_starts // target_size)].tolist()
        return [slice(start, stop) for start, stop in pairwise([*slice_starts, len(self.model_index)])]

    def __getitem__(self, rows: slice) -> Backbone:
        """Return a view of ``rows``, a slice from ``split_by_model``. Chain and model indices are not renumbered."""
        first_chain = self.chain_index[rows.start]
        last_chain = self.chain_index[rows.stop - 1]
        return Backbone(
            self.n[rows],
            self.ca[rows],
            self.c[rows],
            self.o[rows],
            has_hydrogen=self.has_hydrogen[rows],
            positions=self.positions[rows],
            linked=self.linked[rows],
            ring_size=self.ring_size[rows],
            chain_index=self.chain_index[rows],
            model_index=self.model_index[rows],
            chain_bounds=self.chain_bounds[first_chain : last_chain + 2] - rows.start,
        )
