"""Sort the segments that share a chain id, and decide which breaks between them are gaps and which end a chain.

A segment is a maximal sequence of linked residues, as rows of a ``ResidueTable``. It is unrelated to the PDB format's
segment id.
"""

import numpy as np

from hbindex.structure.chain_tracing.residue_table import ResidueTable
from hbindex.support.arrays import Ints

_MAX_RESIDUE_SPAN_ANGSTROMS = 3.9
_MAX_GAP_RESIDUES = 100  # a larger jump in numbering is not a gap, but a fusion protein or an overflow
_COMPARED_RESIDUE_COUNT = 20  # at the start of a segment, whose numbers show whether it starts another chain


def sort_segments(table: ResidueTable, segments: list[Ints], is_reordered: bool) -> list[Ints]:
    """Return the ``segments`` of one chain id from the N-terminus, grouped by the file's segment ids.

    No link shows the order across a gap. The file's order is kept, as a fusion protein's parts retain their original
    numbers, unless the file is out of order elsewhere (``is_reordered``) or the numbers fit the geometry.
    """
    if len(segments) < 2:
        return segments
    groups: dict[int, list[Ints]] = {}
    for rows in segments:
        groups.setdefault(table.first_atoms.segment_id[rows[0]], []).append(rows)
    sorted_segments = []
    for group in groups.values():
        sorted_segments += _sort_by_number_if_plausible(table, group, is_reordered)
    return sorted_segments


def _sort_by_number_if_plausible(table: ResidueTable, segments: list[Ints], is_reordered: bool) -> list[Ints]:
    """Return ``segments`` in the order of their residue numbers, or unchanged if that order is implausible."""
    numbers = table.first_atoms.residue_number
    insertion_codes = table.first_atoms.insertion_code
    by_number = sorted(segments, key=lambda rows: (numbers[rows[0]], insertion_codes[rows[0]]))
    if all(listed is numbered for listed, numbered in zip(segments, by_number, strict=True)):
        return segments
    last_rows = np.array([rows[-1] for rows in by_number[:-1]])
    next_rows = np.array([rows[0] for rows in by_number[1:]])
    number_jumps = numbers[next_rows].astype(np.int64) - numbers[last_rows]
    if (number_jumps < 0).any():
        return segments
    if is_reordered:
        return by_number
    distances = np.sqrt(table.compute_squared_links(last_rows, next_rows, periodic=False))
    is_gap = (number_jumps >= 2) & (number_jumps <= _MAX_GAP_RESIDUES)
    is_bridgeable = distances <= _MAX_RESIDUE_SPAN_ANGSTROMS * number_jumps
    if (is_gap & is_bridgeable).all() and not any(table.has_terminal_oxygen(row) for row in last_rows):
        return by_number
    return segments


def split_into_chains(table: ResidueTable, segments: list[Ints]) -> list[list[Ints]]:
    """Split the sorted ``segments`` of one chain id into separate molecules, and return the segments of each."""
    if len(segments) < 2:
        return [segments] if segments else []
    first_atoms = table.first_atoms
    chains: list[list[Ints]] = []
    chain_labels: set[int] = set()
    for rows in segments:
        labels = (first_atoms.residue_number[rows].astype(np.int64) * 256 + first_atoms.insertion_code[rows]).tolist()
        repeats_numbers = not chain_labels.isdisjoint(labels[:_COMPARED_RESIDUE_COUNT])
        if not chains or _is_chain_boundary(table, chains[-1][-1][-1], rows[0], repeats_numbers):
            chains.append([])
            chain_labels = set()
        chains[-1].append(rows)
        chain_labels.update(labels)
    return chains


def _is_chain_boundary(table: ResidueTable, previous_row: int, next_row: int, repeats_numbers: bool) -> bool:
    """Return whether the break between the residues ``previous_row`` and ``next_row`` ends a chain, or is a gap.

    ``repeats_numbers`` is whether the segment after the break reuses residue numbers of the chain before it.
    """
    first_atoms = table.first_atoms
    if first_atoms.segment_id[previous_row] != first_atoms.segment_id[next_row]:
        return True
    if int(first_atoms.residue_number[next_row]) - int(first_atoms.residue_number[previous_row]) >= 2:
        return False
    follows_ter = first_atoms.ter_count[previous_row] != first_atoms.ter_count[next_row]
    has_blank_id = not first_atoms.chain_id[next_row]
    return repeats_numbers or (has_blank_id and follows_ter) or table.has_terminal_oxygen(previous_row)
