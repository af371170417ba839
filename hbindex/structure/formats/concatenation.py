"""Find the structures in PDB text that was concatenated without MODEL records.

Repeated chain ids and residue numbers are ambiguous, since the chains of one complex may repeat them too. Blocks of
atoms that also occupy the same space cannot belong to one model.
"""

import numpy as np

from hbindex.structure.formats.parsed_file import parse_float_or_nan
from hbindex.support.arrays import Bools, Floats, Ints, is_one_of
from hbindex.support.neighbour_search import find_close_pairs

_ALPHA_NAMES = [b" CA ", b"CA  "]
LABEL_COLUMNS = (12, 27)  # atom name to insertion code, counted from 0
_NAME_COLUMNS = slice(0, 5)  # of a label: atom name and altloc
_CHAIN_COLUMN = 9
_CLASH_DISTANCE = 2.5  # Å between CA atoms
_MIN_CLASH_FRACTION = 0.1  # of the smaller block's CA atoms
_MIN_CLASH_COUNT = 3
_MAX_COORDINATE = 9999  # Å; this value or more is a placeholder


def find_candidate_starts(labels: Ints, follows_end: Bools) -> Ints:
    """Return the rows that repeat the first atom's label, or its chain id after an END record. The first is row 0.

    ``labels`` holds the ``LABEL_COLUMNS`` of each atom record. Residue names are not compared.
    """
    residue_labels = labels[:, _CHAIN_COLUMN:].copy().view("S6")[:, 0]
    rows = np.flatnonzero(residue_labels == residue_labels[0])
    rows = rows[(labels[rows, _NAME_COLUMNS] == labels[0, _NAME_COLUMNS]).all(axis=1)]
    after_end = np.flatnonzero(follows_end)
    return np.union1d(rows, after_end[labels[after_end, _CHAIN_COLUMN] == labels[0, _CHAIN_COLUMN]])


def find_alpha_carbons(labels: Ints) -> Bools:
    """Flag the CA atoms among ``labels``, which holds the ``LABEL_COLUMNS`` of each atom record."""
    return is_one_of(labels[:, :4].copy().view("S4")[:, 0], _ALPHA_NAMES)


def select_structure_starts(candidates: Ints, follows_end: Bools, alpha_rows: Ints, alpha_columns: Ints) -> list[int]:
    """Return the ``candidates`` at which another structure starts.

    ``follows_end`` flags the rows that directly follow an END record. ``alpha_columns`` holds the 24 coordinate
    columns of the CA atoms, whose rows are ``alpha_rows``.
    """
    fields = alpha_columns.copy().view("S8").ravel().tolist()
    coordinates = np.array([parse_float_or_nan(field) for field in fields]).reshape(-1, 3)
    block_starts = np.searchsorted(alpha_rows, candidates[1:])
    blocks = [_drop_placeholders(block) for block in np.split(coordinates, block_starts)]
    starts = []
    first_block = blocks[0]  # of the current structure
    for start, block in zip(candidates[1:].tolist(), blocks[1:], strict=True):
        if _are_overlapping(first_block, block):
            starts.append(start)
            first_block = block
    if not starts:
        return []
    # In a file that is known to be a concatenation, END also separates structures that do not overlap.
    return sorted({*starts, *candidates[follows_end[candidates]].tolist()})


def _drop_placeholders(coordinates: Floats) -> Floats:
    """Return the rows of ``coordinates`` that are finite, in range and not at the origin."""
    is_finite = (np.abs(coordinates) < _MAX_COORDINATE).all(axis=1)
    return np.asarray(coordinates[is_finite & coordinates.any(axis=1)])


def _are_overlapping(first: Floats, second: Floats) -> bool:
    """Return whether so many CA coordinates of ``first`` and ``second`` clash that they cannot be one model."""
    smaller_count = min(len(first), len(second))
    if smaller_count < _MIN_CLASH_COUNT:
        return False
    clashes, _ = find_close_pairs(first, np.zeros(len(first), int), second, np.zeros(len(second), int), _CLASH_DISTANCE)
    return len(clashes) >= max(_MIN_CLASH_FRACTION * smaller_count, _MIN_CLASH_COUNT)
