"""Link residues into chains by distance, so that neither the order of the lines nor a periodic box matters.

A link is a peptide bond from one residue's C to the next one's N. A run is consecutive residues of the file that are
linked. A segment is a maximal sequence of linked residues, and may join several runs; a chain with gaps has several.
"""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from hbindex.structure.atoms import C_COLUMN, CA_COLUMN, N_COLUMN
from hbindex.structure.chain_tracing.residue_table import ResidueTable
from hbindex.structure.chain_tracing.segment_order import sort_segments, split_into_chains
from hbindex.structure.periodic_box import compute_joining_shifts, find_periodic_pairs, round_to_lattice
from hbindex.support.arrays import Bools, Floats, Ints, compute_dot_products, mark_run_starts
from hbindex.support.errors import InputError
from hbindex.support.neighbour_search import find_close_pairs

MAX_LINK_ANGSTROMS = 2.5  # from C to N
# Only a C-N distance in this range, across the periodic box, shows that a frame is wrapped.
_MIN_PEPTIDE_BOND_ANGSTROMS = 1.1
_MAX_PEPTIDE_BOND_ANGSTROMS = 1.7
_MIN_RING_RESIDUES = 3
_MAX_SUCCESSOR_CANDIDATES = 100  # segments with the same first residue number that are tested for a periodic link
_MIN_RESIDUE_VOLUME = 100  # Å³ for each residue in a periodic box; packed protein takes about 135


@dataclass(frozen=True)
class _LinkedSegment:
    """A maximal sequence of linked residues."""

    rows: Ints  # of the residue table, from the N-terminus
    is_reordered: bool  # whether the file lists them in another order


def find_chains(table: ResidueTable) -> list[tuple[str, list[Ints]]]:
    """Return each chain's id and its segments in order, as rows of ``table``. Several chains may have one id.

    Molecules that the periodic box has split or separated are joined, which modifies ``table``.
    """
    rows = np.flatnonzero(table.is_complete)
    if not len(rows):
        return []
    chain_ids = table.first_atoms.chain_id[rows]
    id_starts = np.flatnonzero(mark_run_starts(chain_ids))
    listed_ids = chain_ids[id_starts].tolist()
    indices_by_id = {chain_id: index for index, chain_id in enumerate(dict.fromkeys(listed_ids))}
    residue_counts = np.diff(np.append(id_starts, len(rows)))
    chain_indices = np.repeat([indices_by_id[chain_id] for chain_id in listed_ids], residue_counts)
    order = np.argsort(chain_indices, kind="stable")
    rows = rows[order]
    chain_indices = chain_indices[order]

    segments = _find_segments(table, rows, chain_indices)
    if not table.is_unwrapped and len(segments) > len(indices_by_id) and _has_periodic_link(table, segments):
        table.unwrap_residues()
        segments = _find_segments(table, rows, chain_indices)
    may_be_periodic = table.atoms.is_simulated or table.atoms.may_be_simulated
    if table.is_unwrapped:
        _unwrap_segments(table, segments)
    elif len(segments) > 1 and may_be_periodic and table.periodic_box is not None:
        _join_molecules(table, segments, table.periodic_box)

    segments_by_id: dict[str, list[_LinkedSegment]] = {chain_id: [] for chain_id in indices_by_id}
    for segment in segments:
        is_ligand = len(segment.rows) == 1 and table.first_atoms.is_hetero[segment.rows[0]]  # a free amino acid
        if not is_ligand:
            segments_by_id[str(table.first_atoms.chain_id[segment.rows[0]])].append(segment)
    chains = []
    for chain_id, id_segments in segments_by_id.items():
        is_reordered = any(segment.is_reordered for segment in id_segments)
        sorted_segments = sort_segments(table, [segment.rows for segment in id_segments], is_reordered)
        chains += [(chain_id, chain_segments) for chain_segments in split_into_chains(table, sorted_segments)]
    return chains


def is_cyclic(first_n: Floats, last_c: Floats, residue_count: Ints | int) -> Bools:
    """Return whether an unbroken chain of ``residue_count`` residues is a head-to-tail ring.

    ``first_n`` and ``last_c`` are the coordinates of its end atoms, of shape (3,), or (chains, 3) for several chains.
    """
    closing_vectors = first_n - last_c
    is_linked = compute_dot_products(closing_vectors, closing_vectors) <= MAX_LINK_ANGSTROMS**2
    return np.asarray(is_linked & (residue_count >= _MIN_RING_RESIDUES))


def _find_segments(table: ResidueTable, rows: Ints, chain_indices: Ints) -> list[_LinkedSegment]:
    """Split the residues ``rows`` into runs, and join two runs wherever one's last C is linked to the other's first N.

    ``chain_indices`` is sorted, and numbers each residue's chain id. No link joins different ids.
    """
    squared_links = table.compute_squared_links(rows[:-1], rows[1:], periodic=table.is_unwrapped)
    is_linked = (squared_links <= MAX_LINK_ANGSTROMS**2) & (chain_indices[1:] == chain_indices[:-1])
    starts = np.append(0, np.flatnonzero(~is_linked) + 1)
    runs = np.split(rows, starts[1:])
    if len(runs) == chain_indices[-1] + 1:
        return [_LinkedSegment(run, is_reordered=False) for run in runs]
    first_rows = rows[starts]
    last_rows = rows[np.append(starts[1:], len(rows)) - 1]
    successors = _find_successors(table, first_rows, last_rows, chain_indices[starts])

    # Paths start at the runs without a predecessor. Only rings remain, and each is opened before its lowest number.
    runs_with_predecessor = set(successors.values())
    first_numbers = table.first_atoms.residue_number[first_rows]
    start_order = sorted(range(len(runs)), key=lambda index: (index in runs_with_predecessor, first_numbers[index]))
    unvisited = set(range(len(runs)))
    paths = []
    for run_index in start_order:
        path = []
        while run_index in unvisited:
            unvisited.remove(run_index)
            path.append(run_index)
            run_index = successors.get(run_index, -1)
        if path:
            paths.append(path)
    segments = []
    for path in sorted(paths, key=min):
        segment_rows = np.concatenate([runs[run_index] for run_index in path])
        segments.append(_LinkedSegment(segment_rows, is_reordered=len(path) > 1))
    return segments


def _find_successors(table: ResidueTable, first_rows: Ints, last_rows: Ints, chain_indices: Ints) -> dict[int, int]:
    """Map each run's index to that of the run linked to its end, if any. The shortest links are assigned first.

    ``first_rows``, ``last_rows`` and ``chain_indices`` give each run's first residue, last residue and chain id.
    """
    carbons = table.get_coordinates(last_rows, C_COLUMN)
    nitrogens = table.get_coordinates(first_rows, N_COLUMN)
    if table.is_unwrapped and table.periodic_box is not None:
        previous_runs, next_runs, _ = find_periodic_pairs(carbons, nitrogens, MAX_LINK_ANGSTROMS, table.periodic_box)
    else:
        previous_runs, next_runs = find_close_pairs(
            carbons, chain_indices, nitrogens, chain_indices, MAX_LINK_ANGSTROMS
        )
    is_candidate = (previous_runs != next_runs) & (chain_indices[previous_runs] == chain_indices[next_runs])
    previous_runs = previous_runs[is_candidate]
    next_runs = next_runs[is_candidate]
    squared_links = table.compute_squared_links(
        last_rows[previous_runs], first_rows[next_runs], periodic=table.is_unwrapped
    )
    order = np.argsort(squared_links, kind="stable")

    successors: dict[int, int] = {}
    runs_with_predecessor: set[int] = set()
    for previous_run, next_run in zip(previous_runs[order].tolist(), next_runs[order].tolist(), strict=True):
        if previous_run not in successors and next_run not in runs_with_predecessor:
            successors[previous_run] = next_run
            runs_with_predecessor.add(next_run)
    return successors


def _has_periodic_link(table: ResidueTable, segments: list[_LinkedSegment]) -> bool:
    """Return whether a peptide bond across the periodic box joins two consecutively numbered ``segments``.

    That shows a wrapped frame, since a crystal's unit cell never closes such a break.
    """
    chain_ids = table.first_atoms.chain_id
    numbers = table.first_atoms.residue_number
    first_rows_by_label: dict[tuple[str, int], list[int]] = {}
    for segment in segments:
        first_row = segment.rows[0]
        first_rows_by_label.setdefault((chain_ids[first_row], numbers[first_row]), []).append(first_row)
    row_pairs = []
    for segment in segments:
        last_row = segment.rows[-1]
        for next_number in (numbers[last_row], numbers[last_row] + 1):
            candidates = first_rows_by_label.get((chain_ids[last_row], next_number), [])[:_MAX_SUCCESSOR_CANDIDATES]
            row_pairs += [(last_row, first_row) for first_row in candidates if first_row != last_row]
    if not row_pairs or table.periodic_box is None:
        return False
    previous_rows, next_rows = np.array(row_pairs).T
    squared_links = table.compute_squared_links(previous_rows, next_rows, periodic=True)
    is_bond = (squared_links > _MIN_PEPTIDE_BOND_ANGSTROMS**2) & (squared_links < _MAX_PEPTIDE_BOND_ANGSTROMS**2)
    return bool(is_bond.any())


def _concatenate_segments(segments: list[_LinkedSegment]) -> tuple[Ints, Ints]:
    """Return the residue rows of all ``segments``, and the index of each residue's segment."""
    rows = np.concatenate([segment.rows for segment in segments])
    segment_indices = np.repeat(np.arange(len(segments)), [len(segment.rows) for segment in segments])
    return rows, segment_indices


def _unwrap_segments(table: ResidueTable, segments: list[_LinkedSegment]) -> None:
    """Move residues of ``table`` by lattice vectors, so that each of ``segments`` is unbroken and beside the others."""
    assert table.periodic_box is not None
    rows, segment_indices = _concatenate_segments(segments)
    link_vectors = table.get_coordinates(rows[1:], N_COLUMN) - table.get_coordinates(rows[:-1], C_COLUMN)
    shifts = np.zeros((len(table.backbone_rows), 3))
    shifts[rows[1:]] = -np.cumsum(round_to_lattice(link_vectors, table.periodic_box), axis=0)
    alpha_carbons = table.get_coordinates(rows, CA_COLUMN) + shifts[rows]
    shifts[rows] += compute_joining_shifts(alpha_carbons, segment_indices, table.periodic_box)[segment_indices]
    table.atoms.xyz += shifts[table.residue_indices]


def _join_molecules(table: ResidueTable, segments: list[_LinkedSegment], periodic_box: Floats) -> None:
    """Move together the unbroken ``segments`` that touch only across ``periodic_box``.

    If the box may be a crystal's unit cell, nothing moves, and ``table.has_periodic_contacts`` is set instead.
    """
    rows, segment_indices = _concatenate_segments(segments)
    if abs(np.linalg.det(periodic_box)) < _MIN_RESIDUE_VOLUME * len(rows):  # such as an assembly with its unit cell
        return
    alpha_carbons = table.get_coordinates(rows, CA_COLUMN)
    shifts = np.zeros((len(table.backbone_rows), 3))
    with suppress(InputError):  # superposed chains, such as docking poses, are too dense and are no periodic system
        segment_shifts = compute_joining_shifts(alpha_carbons, segment_indices, periodic_box, keep_direct_contacts=True)
        shifts[rows] = segment_shifts[segment_indices]
    if table.atoms.is_simulated:
        table.atoms.xyz += shifts[table.residue_indices]
        table.is_unwrapped = bool(shifts.any())
    else:
        table.has_periodic_contacts = bool(shifts.any())
