"""Select among alternative locations (altlocs): one conformer for each run of residues whose backbone is split."""

import numpy as np

from hbindex.structure.atoms import BACKBONE_NAMES, Atoms, encode_name
from hbindex.support.arrays import Ints, find_distinct_rows, is_one_of, label_components, mark_run_starts
from hbindex.support.neighbour_search import find_close_pairs

_MAX_PEPTIDE_BOND_ANGSTROMS = 2.0  # between C and N of any two conformers
_MAX_COORDINATE = 1e5  # Å
_OCCUPANCY_DECIMALS = 4


def select_conformers(atoms: Atoms, residue_indices: Ints) -> Ints:
    """Return the rows of ``atoms`` to keep. ``residue_indices`` has each atom's residue.

    In each run the altloc of highest total occupancy wins, and the first in the file on a tie. A residue whose backbone
    is not split is a run by itself.
    """
    rows = np.flatnonzero(atoms.altloc)
    alternatives = atoms.select_rows(rows)
    residues = residue_indices[rows]
    conformer_rows, conformers = find_distinct_rows(residues, alternatives.altloc)
    positions = _assign_positions(alternatives, residues, conformer_rows)
    runs = _assign_runs(atoms, residue_indices, rows, positions)

    mean_occupancies = np.bincount(conformers, alternatives.occupancy) / np.bincount(conformers)
    first_rows, candidates = find_distinct_rows(runs, alternatives.altloc)
    total_occupancies = np.bincount(candidates[conformer_rows], mean_occupancies).round(_OCCUPANCY_DECIMALS)
    order = np.lexsort((first_rows[candidates], -total_occupancies[candidates], positions))

    # Of several residue types at one position, only the best conformer's is kept.
    is_best = mark_run_starts(positions[order])
    best_residues = residues[order[is_best]][np.cumsum(is_best) - 1]
    order = order[residues[order] == best_residues]
    # An atom that the best conformer lacks comes from the next best.
    order = order[find_distinct_rows(positions[order], alternatives.name[order])[0]]
    is_kept = atoms.altloc == 0
    is_kept[rows[order]] = True
    return np.flatnonzero(is_kept)


def _assign_positions(alternatives: Atoms, residues: Ints, conformer_rows: Ints) -> Ints:
    """Return the sequence position of each of ``alternatives``, the atoms that have an altloc.

    ``residues`` has each atom's residue index, and ``conformer_rows`` each conformer's first atom. Residues of
    different types share a position if they have the same number and different altlocs.
    """
    _, positions = find_distinct_rows(
        alternatives.chain_id,
        alternatives.segment_id,
        alternatives.ter_count,
        alternatives.residue_number,
        alternatives.insertion_code,
    )
    unique_rows, _ = find_distinct_rows(positions[conformer_rows], alternatives.altloc[conformer_rows])
    if len(unique_rows) < len(conformer_rows):  # residue numbers repeat along the chain
        starts_position = mark_run_starts(residues) & (alternatives.altloc == alternatives.altloc[0])
        _, positions = find_distinct_rows(positions, np.cumsum(starts_position))
    return positions


def _assign_runs(atoms: Atoms, residue_indices: Ints, rows: Ints, positions: Ints) -> Ints:
    """Return the run of each of ``rows``. Peptide bonds join the positions that have a backbone atom with an altloc."""
    is_backbone = is_one_of(atoms.name[rows], BACKBONE_NAMES)
    if len(np.unique(positions[is_backbone])) < 2:
        return positions
    residue_positions = np.full(residue_indices[-1] + 1, -1)
    residue_positions[residue_indices[rows[is_backbone]]] = positions[is_backbone]
    atom_positions = residue_positions[residue_indices]

    split_rows = np.flatnonzero(atom_positions >= 0)
    coordinates = atoms.xyz[split_rows]
    split_rows = split_rows[(np.abs(coordinates) < _MAX_COORDINATE).all(axis=1) & (np.ptp(coordinates, axis=1) > 0)]
    _, chain_indices = find_distinct_rows(atoms.chain_id[split_rows], atoms.segment_id[split_rows])
    is_carbon = atoms.name[split_rows] == encode_name("C")
    is_nitrogen = atoms.name[split_rows] == encode_name("N")
    carbons = split_rows[is_carbon]
    nitrogens = split_rows[is_nitrogen]
    carbon_indices, nitrogen_indices = find_close_pairs(
        atoms.xyz[carbons],
        chain_indices[is_carbon],
        atoms.xyz[nitrogens],
        chain_indices[is_nitrogen],
        _MAX_PEPTIDE_BOND_ANGSTROMS,
    )
    run_labels = label_components(
        positions.max() + 1, atom_positions[carbons[carbon_indices]], atom_positions[nitrogens[nitrogen_indices]]
    )
    return run_labels[positions]
