"""Matching of a fragment's bonds against a block of stored chains. A *mismatch* is a missing or an extra bond."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hbindex.fragment_search.fragment import Fragment
from hbindex.fragment_search.residue_block import ResidueBlock
from hbindex.support.arrays import Bools, Ints
from hbindex.support.errors import UsageError

_INVALID_START_MISMATCHES = 10_000  # for a row at which a run cannot start

# The partial matches of several runs multiply with the mismatches allowed, so the work on one block is bounded. It is
# counted in residues of partial matches examined, each of which takes about 25 ns.
_MAX_WORK = 400_000_000
_FOLLOW_WORK = 3  # per partial match, to follow a bond to another run
_CALL_WORK = 600  # the overhead of one vectorised step, however few partial matches it has
_SAMPLE_STRIDE = 16  # every 16th start is matched first, so that most searches over the bound fail early
_MAX_SAMPLE_WORK = 2 * _MAX_WORK // _SAMPLE_STRIDE


class _FragmentBond(NamedTuple):
    """A bond of the fragment. Each end is the index of a run, and the index of a residue within that run."""

    donor_run: int
    donor: int
    acceptor_run: int
    acceptor: int


class FragmentMatches(NamedTuple):
    """Complete or partial matches of a fragment in a block, with one row per match."""

    starts: Ints  # (matches, runs): the block's row at which each run starts
    mismatches: Ints

    @staticmethod
    def concatenate(batches: Sequence[FragmentMatches]) -> FragmentMatches:
        """Join the rows of ``batches``, in order."""
        return FragmentMatches(
            np.concatenate([batch.starts for batch in batches]), np.concatenate([batch.mismatches for batch in batches])
        )

    def filter_rows(self, mask: Bools) -> FragmentMatches:
        """Return the matches where ``mask`` is True."""
        return FragmentMatches(self.starts[mask], self.mismatches[mask])


class FragmentMatcher:
    """Iterates over the matches of ``fragment`` in ``block`` with at most ``max_mismatches``, in batches.

    It matches the first run at every row, and then locates each other run by following a bond to it.
    """

    def __init__(self, block: ResidueBlock, fragment: Fragment, max_mismatches: int) -> None:
        self._block = block
        self._run_sizes = fragment.run_sizes.tolist()
        self._max_mismatches = max_mismatches
        bond_columns = *fragment.locate_residues(fragment.donors), *fragment.locate_residues(fragment.acceptors)
        self._bonds = [_FragmentBond(*row) for row in np.column_stack(bond_columns).tolist()]
        self._work = 0
        self._max_work = _MAX_WORK
        self._internal_mismatches = [self._count_internal_mismatches(run) for run in range(len(self._run_sizes))]

    def __iter__(self) -> Iterator[FragmentMatches]:
        """Yield each match once. Raise ``UsageError`` if the work exceeds its bound."""
        first_run_mismatches = self._internal_mismatches[0]
        candidates = np.flatnonzero(first_run_mismatches <= self._max_mismatches)
        in_sample = candidates % _SAMPLE_STRIDE == 0
        self._work = 0
        for rows, max_work in ((candidates[in_sample], _MAX_SAMPLE_WORK), (candidates[~in_sample], _MAX_WORK)):
            self._max_work = max_work
            starts = np.zeros((len(rows), len(self._run_sizes)), np.int32)
            starts[:, 0] = rows
            matches = FragmentMatches(starts, first_run_mismatches[rows])
            yield from self._extend_matches(matches, matched_runs={0}, absent_bonds=frozenset())

    def _add_work(self, match_count: int, step_count: int) -> None:
        """Account for ``step_count`` vectorised steps over ``match_count`` partial matches, and enforce the bound."""
        self._work += (match_count + _CALL_WORK) * step_count
        if self._work > self._max_work:
            raise UsageError(
                f"these {len(self._run_sizes)} runs have too many partial matches in the snapshot; lower "
                "`mismatches=`, or give fewer runs in `residues=`, starting with the one that has the most internal "
                "bonds"
            )

    def _count_internal_mismatches(self, run: int) -> Ints:
        """Count the mismatches among the bonds within ``run``, if it starts at each row of the block."""
        block = self._block
        size = self._run_sizes[run]
        internal_bonds = [bond for bond in self._bonds if bond.donor_run == bond.acceptor_run == run]
        separations = block.acceptor_by_donor - np.arange(len(block), dtype=np.int32)
        separations = separations.clip(-size, size).astype(np.int16)
        donors = np.flatnonzero((separations != 0) & (np.abs(separations) < size))

        # A stored bond is inside the runs that start from size - 1 rows before its later end, up to its earlier end.
        count_changes = np.zeros(len(block) + size, np.int16)
        np.add.at(count_changes, donors + np.maximum(separations[donors], 0), np.int16(1))
        np.add.at(count_changes, donors + np.minimum(separations[donors], 0) + size, np.int16(-1))
        # Count every stored bond as extra and every fragment bond as missing, then subtract both for a shared bond.
        mismatches = np.cumsum(count_changes, dtype=np.int16)[size - 1 : -1] + np.int16(len(internal_bonds))
        for bond in internal_bonds:
            is_shared = separations[bond.donor :] == bond.acceptor - bond.donor
            mismatches[: len(is_shared)] -= 2 * is_shared.view(np.int8)

        # A run that wraps around a ring does not occupy consecutive rows, so rings need the general count.
        is_valid_start = block.get_run_start_mask(size)
        ring_starts = block.ring_rows[is_valid_start[block.ring_rows]]
        starts = np.repeat(ring_starts[:, None], len(self._run_sizes), axis=1)
        mismatches[ring_starts] = self._count_mismatches(starts, donor_run=run, acceptor_run=run)
        return np.where(is_valid_start, mismatches, np.int16(_INVALID_START_MISMATCHES))

    def _extend_matches(
        self, matches: FragmentMatches, matched_runs: set[int], absent_bonds: frozenset[_FragmentBond]
    ) -> Iterator[FragmentMatches]:
        """Yield the completions of ``matches``, which cover ``matched_runs``, that lack all ``absent_bonds``.

        Each bond to an unmatched run is a branch. Either it is present and so locates that run, or it is absent.
        """
        if len(matched_runs) == len(self._run_sizes):
            yield matches
            return
        frontier_bonds = [
            bond for bond in self._bonds if (bond.donor_run in matched_runs) != (bond.acceptor_run in matched_runs)
        ]
        for bond in frontier_bonds:
            if bond in absent_bonds:
                continue
            absent_frontier_bonds = absent_bonds.intersection(frontier_bonds)
            matches = matches.filter_rows(matches.mismatches + len(absent_frontier_bonds) <= self._max_mismatches)
            if not len(matches.starts):
                return
            new_run, extended = self._follow_bond(matches, matched_runs, bond)
            for absent_bond in absent_frontier_bonds:  # a match that has this bond was yielded by an earlier branch
                if new_run in (absent_bond.donor_run, absent_bond.acceptor_run):
                    extended = extended.filter_rows(~self._has_bond(extended.starts, absent_bond))
            yield from self._extend_matches(extended, matched_runs | {new_run}, absent_bonds)
            absent_bonds |= {bond}

    def _follow_bond(
        self, matches: FragmentMatches, matched_runs: set[int], bond: _FragmentBond
    ) -> tuple[int, FragmentMatches]:
        """Return the run at the end of ``bond`` outside ``matched_runs``, and the ``matches`` that it can extend."""
        self._add_work(len(matches.starts), _FOLLOW_WORK)
        block = self._block
        if bond.donor_run in matched_runs:
            matched_run, matched_residue, new_run, new_residue = bond
            partner_by_row: Ints = block.acceptor_by_donor
        else:
            new_run, new_residue, matched_run, matched_residue = bond
            partner_by_row = block.donor_by_acceptor

        rows = block.offset_indices(matches.starts[:, matched_run], matched_residue)
        partners = partner_by_row[rows]
        new_starts = block.offset_indices(partners, -new_residue).clip(min=0)
        mismatches = matches.mismatches + self._internal_mismatches[new_run][new_starts]
        is_valid = (partners != rows) & (mismatches <= self._max_mismatches)
        is_valid &= block.offset_indices(new_starts, new_residue) == partners
        matches = FragmentMatches(matches.starts, mismatches).filter_rows(is_valid)
        matches.starts[:, new_run] = new_starts[is_valid]

        for run in matched_runs:
            overlaps = self._is_in_run(matches.starts, new_run, matches.starts[:, run])
            overlaps |= self._is_in_run(matches.starts, run, matches.starts[:, new_run])
            matches = matches.filter_rows(~overlaps)
            matches.mismatches[:] += self._count_mismatches(matches.starts, donor_run=new_run, acceptor_run=run)
            matches.mismatches[:] += self._count_mismatches(matches.starts, donor_run=run, acceptor_run=new_run)
            matches = matches.filter_rows(matches.mismatches <= self._max_mismatches)
        return new_run, matches

    def _count_mismatches(self, starts: Ints, donor_run: int, acceptor_run: int) -> Ints:
        """Count the mismatches among the bonds from ``donor_run`` to ``acceptor_run``, for each row of ``starts``."""
        counts = np.zeros(len(starts), np.int16)
        if not len(starts):
            return counts
        self._add_work(len(starts), self._run_sizes[donor_run])
        for step in range(self._run_sizes[donor_run]):
            donors = self._block.offset_indices(starts[:, donor_run], step)
            acceptors = self._block.acceptor_by_donor[donors]
            counts += (acceptors != donors) & self._is_in_run(starts, acceptor_run, acceptors)
        # All stored bonds were counted as extra, so subtract 1 for a shared bond, and add 1 for a missing one.
        for bond in self._bonds:
            if (bond.donor_run, bond.acceptor_run) == (donor_run, acceptor_run):
                counts += 1 - 2 * self._has_bond(starts, bond).view(np.int8)
        return counts

    def _is_in_run(self, starts: Ints, run: int, rows: Ints) -> Bools:
        """Return whether each of the block's ``rows`` lies within ``run`` of the corresponding match in ``starts``."""
        steps = self._block.count_steps(starts[:, run], rows)
        return np.asarray((steps >= 0) & (steps < self._run_sizes[run]))

    def _has_bond(self, starts: Ints, bond: _FragmentBond) -> Bools:
        """Return whether each match in ``starts`` has the fragment's ``bond``."""
        donors = self._block.offset_indices(starts[:, bond.donor_run], bond.donor)
        acceptors = self._block.offset_indices(starts[:, bond.acceptor_run], bond.acceptor)
        return np.asarray(self._block.acceptor_by_donor[donors] == acceptors)
