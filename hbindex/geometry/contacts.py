"""Tertiary contacts: residues of one chain, at least 6 positions apart, with heavy atoms within 4 Å."""

import numpy as np

from hbindex.structure.chain import Chain
from hbindex.support.arrays import Ints
from hbindex.support.errors import InputError
from hbindex.support.neighbour_search import find_close_pairs

MAX_DISTANCE_ANGSTROMS = 4.0
MIN_SEPARATION = 6  # positions
_BACKBONE_AND_CB_NAMES = [b"N", b"CA", b"C", b"O", b"OXT", b"CB"]


def find_contacts(chain: Chain, is_ring: bool = False) -> Ints:
    """Return the positions of each pair of residues in tertiary contact in ``chain``, shape (contacts, 2).

    Each pair and the rows are sorted. If ``is_ring``, the separation is the shorter way around the chain.
    """
    atoms = chain.atoms
    has_side_chains = atoms is not None and not np.isin(atoms.name, _BACKBONE_AND_CB_NAMES).all()
    if atoms is None or not (has_side_chains or set(chain.sequence) <= set("AGX")):
        raise InputError(f"chain {chain.name} has no side chains, which tertiary contacts need")
    model_indices = np.zeros(len(atoms.xyz), np.int64)
    atom_pairs = np.stack(find_close_pairs(atoms.xyz, model_indices, atoms.xyz, model_indices, MAX_DISTANCE_ANGSTROMS))
    first, second = chain.positions[atoms.residue_index[atom_pairs]]
    separations = second - first
    if is_ring:
        separations = np.minimum(separations, len(chain.sequence) - separations)
    pair_keys = np.unique((first << 32 | second)[separations >= MIN_SEPARATION])
    return np.stack([pair_keys >> 32, pair_keys & 0xFFFFFFFF], axis=1)
