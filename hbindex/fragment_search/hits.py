"""A whole search: match the fragment in each block of a snapshot, rank the hits, and tabulate the best."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hbindex.fragment_search.fragment import Fragment
from hbindex.fragment_search.matching import FragmentMatcher, FragmentMatches
from hbindex.fragment_search.preferences import ResiduePreferences
from hbindex.fragment_search.ranking import compute_atypicality
from hbindex.fragment_search.residue_block import ResidueBlock, partition_chain_ids
from hbindex.fragment_search.shape import get_default_max_rmsd, match_torsions
from hbindex.geometry import superposition
from hbindex.rotations.algebra import to_quaternions
from hbindex.store import lookups
from hbindex.store.snapshot import Snapshot
from hbindex.structure.chain import format_residue_labels
from hbindex.support import arrow
from hbindex.support.arrays import Array, Floats, Ints, compute_offsets
from hbindex.support.errors import UsageError
from hbindex.support.parallel import map_in_threads, split_into_slices

_BATCH_RESIDUES = 200_000  # summed over the hits that are measured in one batch
# Only a fragment of several runs, with about as many mismatches as bonds, can have more than 1.
_MAX_CANDIDATES_PER_RESIDUE = 2
_RMSD_DECIMALS = 3


@dataclass(frozen=True)
class SearchHits:
    """The best hits of a search, and statistics over all of its hits."""

    rows: pa.Table  # the best hits, with the columns of ``hbindex.search``
    residues: dict[str, Array]  # (rows, residues) each: number, insertion_code, letter, dssp and optionally ca
    hit_count: int  # the number of hits
    chain_count: int  # the number of chains with a hit
    near_miss_count: int  # the number of hits that one more mismatch would add
    rmsd_cutoff: float | None  # Å; None for a topology
    within_cutoff_count: int  # the number of hits with at most that RMSD; all of them for a topology
    preferences: ResiduePreferences  # of the hits with the query's shape; of all hits for a topology


class _Measurements(NamedTuple):
    """The results for one batch of hits."""

    values: Floats  # each hit's RMSD or, for a topology, its bonds' quaternions
    letter_counts: Ints  # (residues, 256), over the hits that count towards the preferences
    counted_hit_count: int


class _ScanResult(NamedTuple):
    """Every hit in a snapshot, in storage order."""

    matches: FragmentMatches  # their starts are rows of each hit's block
    block_bounds: Ints  # the index of each block's first hit, followed by the number of hits
    chain_indices: Ints  # each hit's row in the table of chains
    measurements: Floats  # as ``_Measurements.values``
    near_miss_count: int  # the hits that one more mismatch would add
    preferences: ResiduePreferences


def find_hits(
    snapshot: Snapshot,
    fragment: Fragment,
    mismatches: int,
    limit: int | None,
    with_coordinates: bool,
    max_rmsd: float | None,
) -> SearchHits:
    """Find ``fragment`` in ``snapshot`` with at most ``mismatches`` missing or extra bonds, and keep the best hits.

    Hits are ranked by CA RMSD or, if ``fragment`` has no coordinates, by how typical their rotations are. At most
    ``limit`` become rows, and ``with_coordinates`` adds their CA atoms. ``max_rmsd``, in Å, filters the rows and
    replaces the preferences' default cut-off; it needs a fragment with coordinates.
    """
    has_coordinates = fragment.ca is not None
    rmsd_cutoff = max_rmsd or get_default_max_rmsd(len(fragment.sequence))
    chains = lookups.fetch_stored_chains(snapshot)
    id_ranges = partition_chain_ids(chains)

    @lru_cache(maxsize=1)
    def load_block(block_index: int) -> ResidueBlock:
        """Load the snapshot's residues and bonds for the range of chain ids at ``block_index``."""
        return ResidueBlock(snapshot, chains, id_ranges[block_index], with_rotations=not has_coordinates)

    scan = _scan_blocks(load_block, len(id_ranges), fragment, mismatches, rmsd_cutoff)
    scores = scan.measurements if has_coordinates else compute_atypicality(scan.measurements)
    within_cutoff_count = int((scores <= rmsd_cutoff).sum()) if has_coordinates else len(scores)
    best_hits = np.argsort(scores, kind="stable")
    if max_rmsd:
        best_hits = best_hits[:within_cutoff_count]
    best_hits = best_hits[:limit]

    residues = _load_hit_residues(load_block, scan, best_hits, fragment, with_coordinates)
    hit_chains = chains.take(scan.chain_indices[best_hits])
    columns = {
        "entry": hit_chains["entry"],
        "chain": hit_chains["chain"],
        "residues": _format_residue_ranges(residues, fragment.run_sizes),
        "sequence": arrow.to_string_column(residues["letter"]),
        "dssp": arrow.to_string_column(residues["dssp"]),
        "mismatches": pa.array(scan.matches.mismatches[best_hits], pa.int32()),
        "rmsd": pa.array(scores[best_hits]) if has_coordinates else pa.nulls(len(best_hits), pa.float64()),
        "resolution": hit_chains["resolution"],
    }
    return SearchHits(
        rows=pa.table(columns),
        residues=residues,
        hit_count=len(scores),
        chain_count=len(np.unique(scan.chain_indices)),
        near_miss_count=scan.near_miss_count,
        rmsd_cutoff=rmsd_cutoff if has_coordinates else None,
        within_cutoff_count=within_cutoff_count,
        preferences=scan.preferences,
    )


def _scan_blocks(
    load_block: Callable[[int], ResidueBlock], block_count: int, fragment: Fragment, mismatches: int, rmsd_cutoff: float
) -> _ScanResult:
    """Match ``fragment`` in each of ``block_count`` blocks, measure the hits, and count their amino acids."""
    residue_count = len(fragment.sequence)
    matches_by_block = []
    chain_indices = []
    measurements = []
    letter_counts = np.zeros((residue_count, 256), np.int64)
    background_counts = np.zeros(256, np.int64)
    counted_hit_count = 0
    near_miss_count = 0
    for block in map(load_block, range(block_count)):
        matches, block_near_miss_count = _match_block(block, fragment, mismatches)
        near_miss_count += block_near_miss_count
        matches_by_block.append(matches)
        chain_indices.append(block.chain_indices[matches.starts[:, 0]])

        letters = block.get_column("letter")
        background_counts += np.bincount(letters[block.is_indexed], minlength=256)
        if fragment.ca is None:
            measure_batch = partial(_measure_rotations, block, fragment, letters, block.rotations)
        else:
            measure_batch = partial(_measure_shapes, block, fragment, letters, block.ca, block.phi_psi, rmsd_cutoff)
        batches = [
            matches.starts[rows] for rows in split_into_slices(len(matches.starts), _BATCH_RESIDUES // residue_count)
        ]
        for result in map_in_threads(measure_batch, batches):
            measurements.append(result.values)
            letter_counts += result.letter_counts
            counted_hit_count += result.counted_hit_count

    return _ScanResult(
        matches=FragmentMatches.concatenate(matches_by_block),
        block_bounds=compute_offsets([len(matches.starts) for matches in matches_by_block]),
        chain_indices=np.concatenate(chain_indices),
        measurements=np.concatenate(measurements),
        near_miss_count=near_miss_count,
        preferences=ResiduePreferences.from_byte_counts(letter_counts, background_counts, counted_hit_count),
    )


def _match_block(block: ResidueBlock, fragment: Fragment, mismatches: int) -> tuple[FragmentMatches, int]:
    """Return the hits in ``block`` with at most ``mismatches``, in storage order, and the number with one more."""
    max_candidates = _MAX_CANDIDATES_PER_RESIDUE * max(len(block), _BATCH_RESIDUES)
    candidate_count = 0
    batches = [FragmentMatches(np.zeros((0, len(fragment.run_sizes)), np.int32), np.zeros(0, np.int16))]
    for candidates in FragmentMatcher(block, fragment, max_mismatches=mismatches + 1):
        batches.append(candidates.filter_rows(candidates.mismatches <= mismatches))
        candidate_count += len(candidates.starts)
        if candidate_count > max_candidates:
            raise UsageError(
                f"`mismatches={mismatches}` gives more than {max_candidates:,} candidate hits; use a lower value"
            )
    matches = FragmentMatches.concatenate(batches)
    order = np.lexsort(matches.starts.T[::-1])
    return FragmentMatches(matches.starts[order], matches.mismatches[order]), candidate_count - len(order)


def _load_hit_residues(
    load_block: Callable[[int], ResidueBlock],
    scan: _ScanResult,
    hit_indices: Ints,
    fragment: Fragment,
    with_coordinates: bool,
) -> dict[str, Array]:
    """Load ``SearchHits.residues`` for the hits of ``scan`` at ``hit_indices``."""
    block_indices = np.searchsorted(scan.block_bounds, hit_indices, "right") - 1
    # Start with the last block, which is still cached. It also supplies the dtypes if there are no hits.
    last_block_index = len(scan.block_bounds) - 2
    residues: dict[str, Array] = {}
    for block_index in sorted({*block_indices.tolist(), last_block_index}, reverse=True):
        block = load_block(block_index)
        is_in_block = block_indices == block_index
        rows = block.expand_runs(scan.matches.starts[hit_indices[is_in_block]], fragment.run_sizes)
        columns = {name: block.get_column(name) for name in ("number", "insertion_code", "letter", "dssp")}
        if with_coordinates:
            columns["ca"] = block.ca
        for name, values in columns.items():
            if name not in residues:
                residues[name] = np.empty((len(hit_indices), len(fragment.sequence), *values.shape[1:]), values.dtype)
            residues[name][is_in_block] = values[rows]
    return residues


def _measure_shapes(
    block: ResidueBlock,
    fragment: Fragment,
    letters: Ints,
    ca: Floats,
    phi_psi: Floats,
    rmsd_cutoff: float,
    starts: Ints,
) -> _Measurements:
    """Compute the RMSD of each hit at ``starts``, and count the ``letters`` of the hits with the query's shape."""
    assert fragment.ca is not None and fragment.phi_psi is not None
    rows = block.expand_runs(starts, fragment.run_sizes)
    rmsds = superposition.compute_rmsd(ca.take(rows, axis=0), fragment.ca).round(_RMSD_DECIMALS)
    rows = rows[rmsds <= rmsd_cutoff]
    rows = rows[match_torsions(phi_psi.take(rows, axis=0), fragment.phi_psi)]
    return _Measurements(rmsds, _count_letters(letters[rows]), len(rows))


def _measure_rotations(
    block: ResidueBlock, fragment: Fragment, letters: Ints, rotations: Floats, starts: Ints
) -> _Measurements:
    """Compute the bonds' quaternions for each hit at ``starts``, zero if a bond is missing, and count ``letters``."""
    rows = block.expand_runs(starts, fragment.run_sizes)
    donors = rows[:, fragment.donors]
    is_present = block.acceptor_by_donor[donors] == rows[:, fragment.acceptors]
    quaternions = to_quaternions(rotations.take(donors, axis=0)) * is_present[..., None]
    return _Measurements(quaternions, _count_letters(letters[rows]), len(rows))


def _count_letters(sequences: Ints) -> Ints:
    """Count each byte value at each position of ``sequences``, whose shape is (hits, residues)."""
    residue_count = sequences.shape[1]
    keys = sequences + 256 * np.arange(residue_count)
    return np.bincount(keys.ravel(), minlength=256 * residue_count).reshape(residue_count, 256)


def _format_residue_ranges(residues: dict[str, Array], run_sizes: Ints) -> pa.Array:
    """Format the runs of each hit in ``residues`` by their end labels, as in ``30-38`` or ``40-45,10-15``."""

    def format_labels(column: int) -> pa.Array:
        """Format the number and insertion code of each hit's residue at ``column``."""
        insertion_codes = np.ascontiguousarray(residues["insertion_code"][:, column]).view("S1")
        return arrow.to_string_column(format_residue_labels(residues["number"][:, column], insertion_codes))

    run_labels = [
        pc.binary_join_element_wise(format_labels(start), format_labels(stop - 1), "-")
        for start, stop in pairwise(compute_offsets(run_sizes))
    ]
    return pc.binary_join_element_wise(*run_labels, ",")
