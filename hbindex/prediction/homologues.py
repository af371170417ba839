"""The search for homologous bonds: a snapshot's bonds whose surrounding residues and bonds resemble a query bond's.

The search is seeded, as BLAST's is. Shared k-mers select a few target chains for each query chain, and ungapped
alignments around those k-mers pair up their bonds. The constants were tuned on the validation set.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hbindex.patterns.topology import INTERCHAIN_OFFSET, UNKNOWN_TWIST, Topology
from hbindex.prediction.similarity import CHAIN_PADDING, MIN_LONG_OFFSET, EncodedTopology
from hbindex.rotations.algebra import to_quaternions
from hbindex.store import lookups
from hbindex.store.snapshot import Snapshot
from hbindex.store.topology_loader import build_stored_topology
from hbindex.structure.residues import NEAR_COPY_IDENTITY
from hbindex.support import arrow
from hbindex.support.arrays import Array, Bools, Floats, Ints, compute_offsets, concatenate_ranges, mark_run_starts
from hbindex.support.parallel import map_in_threads

MAX_HOMOLOGUES = 4  # homologous bonds per query bond
FEATURE_COUNT = 34  # per homologous bond

_MAX_TARGET_CHAINS = 12  # per query chain
# A k-mer is uninformative, and ignored, if its occurrences in the targets exceed both of these limits.
_MAX_KMER_COUNT = 150
_MAX_KMER_FRACTION = 4e-5
# Two successive hits on one diagonal are a seed if their spacing is in this half-open range.
_MIN_SEED_SPACING = 2
_MAX_SEED_SPACING = 48
_SEED_SCORE_THRESHOLD = 24  # a seed votes for its target chain with its score above this chance level
_EXTENSION_RADIUS = 40  # positions that are aligned on either side of a hit
# Positions on either side of a donor: for two similarity scores, and for the identity that detects a copy.
_NARROW_RADIUS = 4
_WIDE_RADIUS = 16
_IDENTITY_RADIUS = 20
# Weights in the ranking of candidate bonds, relative to the two scores around the donor.
_ACCEPTOR_SCORE_WEIGHT = 1.5
_CHAIN_SCORE_WEIGHT = 20
_POSITIONS_PER_TASK = 10_000  # approximate, since a task takes whole chains
_LOW_32_BITS = (1 << 32) - 1

# The most recent index, by its snapshot's content hash. Without it, a loop of queries would mostly rebuild the index.
_index_cache: dict[str, HomologueIndex] = {}


class HomologueFeatures(NamedTuple):
    """Each query bond's homologous bonds, the most similar first. An unused slot has all-zero features."""

    features: Floats  # (bonds, MAX_HOMOLOGUES, FEATURE_COUNT); feature 0 is 1 in a used slot
    quaternions: Floats  # (bonds, MAX_HOMOLOGUES, 4): the homologous bonds' rotations
    was_searched: Bools  # per bond: False in a ring, and where the donor's residue is unknown

    @property
    def has_homologue(self) -> Bools:
        """For each query bond, whether it has at least one homologous bond."""
        return self.features[:, 0, 0] > 0


@dataclass(frozen=True)
class _KmerHits:
    """Pairs of a query position and a target position that share a k-mer, sorted by diagonal and then along it."""

    query_positions: Ints
    diagonals: Ints  # the target position minus the query position
    chain_pairs: Ints  # the query chain in the high 32 bits, and the target chain in the low

    def __getitem__(self, rows: Ints | Bools) -> _KmerHits:
        return _KmerHits(self.query_positions[rows], self.diagonals[rows], self.chain_pairs[rows])

    def compute_spacings(self) -> Ints:
        """Return each hit's distance from the previous hit, or a huge value for the first on its diagonal."""
        return np.where(
            mark_run_starts(self.diagonals, self.chain_pairs),
            INTERCHAIN_OFFSET,
            np.diff(self.query_positions, prepend=0),
        )


class _BondMatches(NamedTuple):
    """A row for each pair of a query bond and one of its homologous bonds."""

    query_bonds: Ints
    ranks: Ints  # among the query bond's matches; 0 is the most similar
    target_bonds: Ints
    features: Floats  # (rows, FEATURE_COUNT)


class HomologueIndex:
    """A k-mer index of target chains, in which to search for homologous bonds."""

    def __init__(self, topology: Topology, rotations: Floats) -> None:
        """Index the chains of ``topology`` that donate a bond. ``rotations`` has a rotation vector per bond."""
        self._target = EncodedTopology(topology)
        self._rotations = rotations
        donates_bond = np.maximum.reduceat(self._target.donated_bonds, topology.starts) >= 0
        self._kmers = self._target.compute_kmers(donates_bond)

    @classmethod
    def from_snapshot(cls, snapshot: Snapshot) -> HomologueIndex:
        """Index the chains of ``snapshot``, or reuse the most recent index if it has the same content."""
        content_hash = snapshot.info["content_hash"]
        index = _index_cache.get(content_hash)
        if index is None:
            _index_cache.clear()
            residues, bonds = lookups.fetch_homologue_rows(snapshot)
            index = cls(build_stored_topology(residues, bonds).topology, arrow.read_vectors(bonds, "rotation"))
            _index_cache[content_hash] = index
        return index

    def find_homologues(self, topology: Topology) -> HomologueFeatures:
        """Find up to ``MAX_HOMOLOGUES`` homologous bonds for each bond of ``topology``.

        Rings are skipped, since their results would depend on where they are opened.
        """
        query = EncodedTopology(topology.mask_placeholders())
        bond_count = len(topology.donors)
        homologues = HomologueFeatures(
            features=np.zeros((bond_count, MAX_HOMOLOGUES, FEATURE_COUNT), np.float32),
            quaternions=np.zeros((bond_count, MAX_HOMOLOGUES, 4), np.float32),
            was_searched=query.has_known_residue(topology.donors)
            & ~topology.rings[topology.chain_index[topology.donors]],
        )
        homologues.quaternions[..., 3] = 1  # an unused slot holds the identity rotation
        kmers = query.compute_kmers(~topology.rings)

        def search_chunk(kmer_indices: Ints) -> None:
            """Find the homologous bonds of the query k-mers at ``kmer_indices``, and store them in the result."""
            hits, chain_scores = self._select_target_chains(query, self._find_kmer_hits(query, kmers[kmer_indices]))
            matches = self._match_bonds(query, hits, chain_scores)
            slots = matches.query_bonds, matches.ranks
            homologues.features[slots] = matches.features
            homologues.quaternions[slots] = to_quaternions(self._rotations[matches.target_bonds])

        task_ids = topology.starts[topology.chain_index[kmers & _LOW_32_BITS]] // _POSITIONS_PER_TASK
        order = np.argsort(task_ids, kind="stable")
        task_starts = np.flatnonzero(mark_run_starts(task_ids[order]))
        map_in_threads(search_chunk, np.split(order, task_starts[1:]))
        return homologues

    def _find_kmer_hits(self, query: EncodedTopology, kmers: Ints) -> _KmerHits:
        """Find the occurrences in the target chains of ``kmers``, which are k-mers of ``query``."""
        starts, stops = np.searchsorted(self._kmers, [kmers & ~_LOW_32_BITS, kmers | _LOW_32_BITS])
        counts = stops - starts
        counts[counts > max(_MAX_KMER_COUNT, _MAX_KMER_FRACTION * len(self._kmers))] = 0
        query_positions = np.repeat(kmers & _LOW_32_BITS, counts)
        diagonals = (self._kmers[concatenate_ranges(starts, counts)] & _LOW_32_BITS) - query_positions
        sorted_keys = np.sort(diagonals << 32 | query_positions)
        query_positions = sorted_keys & _LOW_32_BITS
        diagonals = sorted_keys >> 32
        query_chains = query.topology.chain_index[query_positions].astype(np.int64)
        target_chains = self._target.topology.chain_index[query_positions + diagonals]
        return _KmerHits(query_positions, diagonals, query_chains << 32 | target_chains)

    def _select_target_chains(self, query: EncodedTopology, hits: _KmerHits) -> tuple[_KmerHits, Floats]:
        """Keep the ``hits`` in the target chains whose seeds cast the most votes, for each chain of ``query``.

        Also return each kept hit's chain score, a logarithm of those votes. A seed that is a copy votes negatively.
        """
        spacings = hits.compute_spacings()
        is_seed = (spacings >= _MIN_SEED_SPACING) & (spacings < _MAX_SEED_SPACING)
        seeds = hits[is_seed]
        seed_centres = seeds.query_positions - spacings[is_seed] // 2 + 1
        query_positions = seed_centres[:, None] + np.arange(-CHAIN_PADDING, CHAIN_PADDING + 1)
        target_positions = query_positions + seeds.diagonals[:, None]

        seed_scores = query.score_positions(query_positions, self._target, target_positions).sum(axis=1)
        votes = (seed_scores - _SEED_SCORE_THRESHOLD).clip(0)
        is_compared, is_mismatch = query.compare_residues(query_positions, self._target, target_positions)
        votes[_is_copy(is_compared.sum(axis=1), is_mismatch.sum(axis=1))] *= -1

        chain_pairs, pair_indices = np.unique(seeds.chain_pairs, return_inverse=True)
        vote_totals = np.bincount(pair_indices, votes)
        top_pairs, _ = _select_top_per_group(chain_pairs >> 32, vote_totals, _MAX_TARGET_CHAINS)
        hits = hits[np.isin(hits.chain_pairs, chain_pairs[np.sort(top_pairs)])]
        return hits, np.log1p(vote_totals[np.searchsorted(chain_pairs, hits.chain_pairs)] / 100)

    def _extend_hits(self, query: EncodedTopology, hits: _KmerHits) -> tuple[Ints, Ints, Ints]:
        """Extend each run of nearby ``hits`` on one diagonal to an ungapped segment that lies within both chains.

        Return each segment's first hit, its start position in ``query``, and its length.
        """
        starts_run = hits.compute_spacings() > 2 * _EXTENSION_RADIUS
        first_hits = np.flatnonzero(starts_run)
        last_hits = np.flatnonzero(np.roll(starts_run, -1))
        starts = hits.query_positions[first_hits] - _EXTENSION_RADIUS
        stops = hits.query_positions[last_hits] + _EXTENSION_RADIUS
        chain_pairs = hits.chain_pairs[first_hits]
        for topology, chains, shifts in (
            (query.topology, chain_pairs >> 32, 0),
            (self._target.topology, chain_pairs & _LOW_32_BITS, hits.diagonals[first_hits]),
        ):
            chain_starts = topology.starts[chains] - shifts  # as query positions
            starts = np.maximum(starts, chain_starts)
            stops = np.minimum(stops, chain_starts + topology.chain_sizes[chains])
        return first_hits, starts, stops - starts

    def _match_bonds(self, query: EncodedTopology, hits: _KmerHits, chain_scores: Floats) -> _BondMatches:
        """Align ``query`` to the targets around ``hits``, and select each query bond's most similar target bonds.

        ``chain_scores`` has a value per hit, from ``_select_target_chains``.
        """
        # Concatenate the segments into one alignment, with a column per pair of positions.
        target = self._target
        first_hits, segment_starts, segment_lengths = self._extend_hits(query, hits)
        segment_offsets = compute_offsets(segment_lengths)
        segment_by_column = np.repeat(np.arange(len(segment_lengths)), segment_lengths)
        query_positions = concatenate_ranges(segment_starts, segment_lengths)
        target_positions = query_positions + hits.diagonals[first_hits][segment_by_column]

        # A candidate is a column in which both positions donate bonds of compatible lengths.
        both_donate = (query.donated_bonds[query_positions] >= 0) & (target.donated_bonds[target_positions] >= 0)
        columns = np.flatnonzero(both_donate)
        query_bonds = query.donated_bonds[query_positions[columns]]
        target_bonds = target.donated_bonds[target_positions[columns]]
        is_compatible = _are_compatible(query.topology.offsets[query_bonds], target.topology.offsets[target_bonds])
        columns = columns[is_compatible]
        query_bonds = query_bonds[is_compatible]
        target_bonds = target_bonds[is_compatible]
        segments = segment_by_column[columns]
        start_columns = segment_offsets[segments]
        stop_columns = segment_offsets[segments + 1]

        def sum_windows(prefix_sums: Ints, radius: int) -> Ints:
            """Sum over the columns of each candidate's segment within ``radius`` of it, given their ``prefix_sums``."""
            window_starts = np.maximum(columns - radius, start_columns)
            window_stops = np.minimum(columns + radius + 1, stop_columns)
            return np.asarray(prefix_sums[window_stops] - prefix_sums[window_starts])

        cumulative_scores = compute_offsets(query.score_positions(query_positions, target, target_positions))
        narrow_scores = sum_windows(cumulative_scores, _NARROW_RADIUS)
        wide_scores = sum_windows(cumulative_scores, _WIDE_RADIUS)
        is_compared, is_mismatch = query.compare_residues(query_positions, target, target_positions)
        compared_counts = sum_windows(compute_offsets(is_compared), _IDENTITY_RADIUS)
        mismatch_counts = sum_windows(compute_offsets(is_mismatch), _IDENTITY_RADIUS)
        acceptor_scores = self._score_acceptors(query, query_bonds, target_bonds)
        chain_scores = chain_scores[first_hits][segments]

        total_scores = (
            wide_scores + narrow_scores + _ACCEPTOR_SCORE_WEIGHT * acceptor_scores + _CHAIN_SCORE_WEIGHT * chain_scores
        )
        total_scores[_is_copy(compared_counts, mismatch_counts)] = 0
        top_rows, ranks = _select_top_per_group(query_bonds, total_scores, MAX_HOMOLOGUES)
        query_bonds = query_bonds[top_rows]
        target_bonds = target_bonds[top_rows]

        # The order and scaling of the features are fixed by the trained refinement networks.
        features = [
            np.ones(len(top_rows)),
            wide_scores[top_rows] / 100,
            narrow_scores[top_rows] / 40,
            acceptor_scores[top_rows] / 40,
            3 * mismatch_counts[top_rows] / compared_counts[top_rows].clip(1),
            chain_scores[top_rows],
            *self._compute_local_features(query, query_bonds, target_bonds),
        ]
        return _BondMatches(query_bonds, ranks, target_bonds, np.stack(features, axis=1, dtype=np.float32))

    def _score_acceptors(self, query: EncodedTopology, query_bonds: Ints, target_bonds: Ints) -> Ints:
        """Sum the similarity scores around the acceptors of each pair of ``query_bonds`` and ``target_bonds``."""
        steps = np.arange(-_NARROW_RADIUS, _NARROW_RADIUS + 2)[:, None]
        query_positions = query.topology.acceptors[query_bonds] + steps
        target_positions = self._target.topology.acceptors[target_bonds] + steps
        return np.asarray(query.score_positions(query_positions, self._target, target_positions).sum(axis=0))

    def _compute_local_features(self, query: EncodedTopology, query_bonds: Ints, target_bonds: Ints) -> list[Array]:
        """Return feature columns that compare each of ``query_bonds`` with its counterpart in ``target_bonds``.

        They are the agreement of the twists, the query bond's type, and the score terms at the eight flanking residues.
        """
        target_topology = self._target.topology
        blosum_scores, is_same_at_n, is_same_at_o = query.compute_score_terms(
            _get_flanking_positions(query.topology, query_bonds),
            self._target,
            _get_flanking_positions(target_topology, target_bonds),
        )
        bond_offsets = query.topology.offsets[query_bonds]
        twists = query.topology.twists[query_bonds]
        twist_agreement = np.where(twists == target_topology.twists[target_bonds], 1, -1)
        twist_agreement[twists == UNKNOWN_TWIST] = 0
        bond_type_flags = [np.abs(bond_offsets) >= MIN_LONG_OFFSET, bond_offsets == -4, bond_offsets == -3]
        return [twist_agreement, *bond_type_flags, *(blosum_scores / 4), *is_same_at_n, *is_same_at_o]


def _get_flanking_positions(topology: Topology, bonds: Ints) -> Ints:
    """Return the four positions around each of the two peptide units of ``bonds``, with shape (8, bonds)."""
    steps = np.arange(-1, 3)[:, None]
    return np.vstack([topology.donors[bonds] - 1 + steps, topology.acceptors[bonds] + steps])


def _is_copy(compared_counts: Ints, mismatch_counts: Ints) -> Bools:
    """Return whether windows with ``mismatch_counts`` among ``compared_counts`` residues are nearly identical.

    Copies are excluded, since a structure in the snapshot would otherwise be predicted from its observed rotations.
    """
    return np.asarray(compared_counts - mismatch_counts >= NEAR_COPY_IDENTITY * compared_counts)


def _are_compatible(query_offsets: Ints, target_offsets: Ints) -> Bools:
    """Return whether bonds with the donor-to-acceptor ``query_offsets`` and ``target_offsets`` can be homologous.

    Short offsets must be equal. Long ones may differ by half the query's. An interchain bond matches any long one.
    """
    are_long = np.minimum(np.abs(query_offsets), np.abs(target_offsets)) >= MIN_LONG_OFFSET
    are_close = 2 * np.abs(query_offsets - target_offsets) <= np.abs(query_offsets)
    is_interchain = np.maximum(query_offsets, target_offsets) == INTERCHAIN_OFFSET
    return np.asarray((query_offsets == target_offsets) | (are_long & (are_close | is_interchain)))


def _select_top_per_group(group_ids: Ints, scores: Floats, max_count: int) -> tuple[Ints, Ints]:
    """Return the indices of up to ``max_count`` highest positive ``scores`` per group id, and their ranks from 0."""
    order = np.lexsort((-scores, group_ids))
    sorted_ids = group_ids[order]
    ranks = np.arange(len(order)) - np.searchsorted(sorted_ids, sorted_ids)
    is_kept = (ranks < max_count) & (scores[order] > 0)
    return order[is_kept], ranks[is_kept]
