"""Group atoms into residues, in whatever order the file lists them, and keep one conformer at each position."""

import numpy as np

from hbindex.structure.atoms import BACKBONE_NAMES, Atoms, encode_name
from hbindex.structure.chain_tracing.conformers import select_conformers
from hbindex.support.arrays import Bools, Ints, find_distinct_rows, is_one_of, mark_run_starts

_WATER_NAMES = [encode_name(name) for name in ("HOH", "SOL", "WAT", "TIP3")]
_ALPHA_NAME = encode_name("CA")
_MAX_COORDINATE = 1e5  # Å
_LABEL_SEPARATION = 1e6  # Å along a fourth axis, so that an atom's nearest neighbour has its residue label


def group_residues(atoms: Atoms) -> tuple[Atoms, Ints]:
    """Return one conformer of the heavy ``atoms`` except water, sorted by residue, and each atom's residue index."""
    atoms = _drop_hydrogens_and_water(atoms)
    block_indices: Ints = np.cumsum(_find_label_changes(atoms)) - 1
    if len(_find_merged_groups(atoms, block_indices)):
        # gemmi has merged residues that share a chain, number and name. In file order, each repeat of a residue's
        # first atom starts another.
        atoms = atoms.select_rows(np.argsort(atoms.serial, kind="stable"))
        is_start = _find_label_changes(atoms) | mark_run_starts(atoms.segment_id)
        first_rows = np.flatnonzero(is_start)[np.cumsum(is_start) - 1]
        is_start |= (atoms.name == atoms.name[first_rows]) & (atoms.altloc == atoms.altloc[first_rows])
        block_indices = np.cumsum(is_start) - 1
    atoms, residue_indices = _merge_blocks(atoms, block_indices)
    if not atoms.altloc.any():
        return atoms, residue_indices
    kept_rows = select_conformers(atoms, residue_indices)
    return atoms.select_rows(kept_rows), np.cumsum(mark_run_starts(residue_indices[kept_rows])) - 1


def _drop_hydrogens_and_water(atoms: Atoms) -> Atoms:
    """Return ``atoms`` without water, and without the atoms whose name starts with H or D after any digit (1HB)."""
    first_characters = atoms.name & 0xFF
    first_letters = np.where(first_characters <= ord("9"), atoms.name >> 8 & 0xFF, first_characters)
    is_dropped = (first_letters == ord("H")) | (first_letters == ord("D")) | is_one_of(atoms.residue_name, _WATER_NAMES)
    return atoms.select_rows(np.flatnonzero(~is_dropped)) if is_dropped.any() else atoms


def _find_label_changes(atoms: Atoms) -> Bools:
    """Flag each of ``atoms`` whose residue label (number, insertion code, name and chain id) differs from the last."""
    return mark_run_starts(atoms.residue_number, atoms.insertion_code, atoms.residue_name, atoms.chain_id)


def _find_merged_groups(atoms: Atoms, group_indices: Ints) -> Ints:
    """Return the ``group_indices`` that have a backbone atom twice in one conformer, and so are several residues."""
    rows = np.flatnonzero(is_one_of(atoms.name, BACKBONE_NAMES))
    keys = group_indices[rows] << 24 | atoms.name[rows].astype(np.int64) << 8 | atoms.altloc[rows].view(np.uint8)
    keys = np.sort(keys)
    repeated_keys = keys[1:][keys[1:] == keys[:-1]]
    return np.asarray(repeated_keys >> 24)


def _merge_blocks(atoms: Atoms, block_indices: Ints) -> tuple[Atoms, Ints]:
    """Merge the blocks that form one residue, as when a file lists the O atoms after all the chains.

    A block is a run of consecutive ``atoms`` of one residue, and ``block_indices`` has each atom's block. Returns the
    atoms sorted by residue, and each one's residue index.
    """
    block_starts = np.flatnonzero(mark_run_starts(block_indices))
    label_columns = (atoms.chain_id, atoms.residue_number, atoms.insertion_code, atoms.residue_name)
    blocks_by_label, block_labels = find_distinct_rows(*(column[block_starts] for column in label_columns))
    if len(blocks_by_label) == len(block_starts):
        return atoms, block_indices
    labels = block_labels.astype(np.int64)[block_indices]
    alpha_rows = np.flatnonzero(atoms.name == _ALPHA_NAME)
    blocks_by_label[labels[alpha_rows[::-1]]] = block_indices[alpha_rows[::-1]]  # the block of the first CA

    # If several residues have one label, only the atoms in a block without a CA move, each to the nearest CA.
    is_ambiguous = np.isin(labels, _find_merged_groups(atoms, labels))
    target_blocks = np.where(is_ambiguous, block_indices, blocks_by_label[labels])
    block_has_alpha = np.isin(block_indices, block_indices[alpha_rows])
    label_has_alpha = np.isin(labels, labels[alpha_rows])
    detached_rows = np.flatnonzero(is_ambiguous & ~block_has_alpha & label_has_alpha)
    if len(detached_rows):
        from scipy.spatial import KDTree

        coordinates = np.nan_to_num(atoms.xyz).clip(-_MAX_COORDINATE, _MAX_COORDINATE)
        points = np.column_stack([coordinates, labels * _LABEL_SEPARATION])
        _, nearest_alphas = KDTree(points[alpha_rows]).query(points[detached_rows])
        nearest_blocks = block_indices[alpha_rows[nearest_alphas]]
        _, name_indices = np.unique(atoms.name, return_inverse=True)
        is_new_name = ~np.isin(nearest_blocks << 32 | name_indices[detached_rows], block_indices << 32 | name_indices)
        target_blocks[detached_rows[is_new_name]] = nearest_blocks[is_new_name]

    order = np.argsort(target_blocks, kind="stable")
    atoms.segment_id = atoms.segment_id[block_starts[target_blocks]]
    atoms.ter_count = atoms.ter_count[block_starts[target_blocks]]
    return atoms.select_rows(order), np.cumsum(mark_run_starts(target_blocks[order])) - 1
