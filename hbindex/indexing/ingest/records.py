"""Converting parsed structures and their bonds to the rows of a snapshot's ``stored_`` tables.

``sql/schema/comments.sql`` describes each column. Each function numbers the chains from its ``first_chain_id``.
"""

import hashlib
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from hbindex.geometry import torsions
from hbindex.geometry.bonds import Bonds
from hbindex.geometry.frames import compute_peptide_frames
from hbindex.geometry.rows import build_bond_table
from hbindex.rotations.algebra import convert_matrices_to_vectors
from hbindex.support import arrow
from hbindex.support.arrays import Ints, label_components

# The statuses of chains that are never indexed.
PARTNER = "partner"  # not selected, but stored if bonds join it to a selected chain, whose patterns then show it
ALL_D = "all-D"  # made of D amino acids

_BOND_COLUMNS = ["chain_id", "acceptor_chain", "donor", "acceptor", "donor_position", "acceptor_position", "length"]
_BOND_COLUMNS += ["twisted", "dssp", "energy", "ho_distance", "nho_angle", "coh_angle"]
_BOND_COLUMNS += ["rotation_x", "rotation_y", "rotation_z"]
_TORSION_COLUMNS = ("phi", "psi", "omega", "chi1", "chi2", "chi3", "chi4")


def make_chain_records(bonds: Bonds, first_chain_id: int) -> pa.Table:
    """Return a row of ``stored_chains`` for each chain of ``bonds``, without the column ``entry``.

    ``status`` is NULL for a chain that may be indexed. ``merge_chains`` decides both.
    """
    chains = bonds.chains
    parent_structures = [structure for structure in bonds.structures for _ in structure.all_chains]
    headers = [structure.header for structure in parent_structures]
    statuses: list[str | None] = []
    for chain, is_selected in zip(chains, bonds.is_selected, strict=True):
        if not is_selected:
            statuses.append(PARTNER)
        else:
            statuses.append(ALL_D if chain.all_d else None)
    return pa.table(
        {
            "chain_id": np.arange(len(chains)) + first_chain_id,
            "stated_entry": pa.array([chain.entry for chain in chains], pa.string()),
            "named_by_file": pa.array([header.entry is None for header in headers], pa.bool_()),
            "model": pa.array([chain.model for chain in chains], pa.int32()),
            "chain": pa.array([chain.name for chain in chains], pa.string()),
            "released": pa.array([header.released for header in headers], pa.date32()),
            "method": pa.array([header.method for header in headers], pa.string()),
            "resolution": pa.array([header.resolution for header in headers], pa.float64()),
            "r_factor": pa.array([header.r_factor for header in headers], pa.float64()),
            "residue_count": np.diff(bonds.backbone.chain_bounds).astype(np.int32),
            "bond_count": np.diff(bonds.bond_bounds).astype(np.int32),
            "bonds_to_other_chains": np.bincount(bonds.interchain_bonds.ravel(), minlength=len(chains)).astype(
                np.int32
            ),
            "sequence": pa.array([chain.sequence for chain in chains], pa.string()),
            "sequence_hash": pa.array([chain.compute_sequence_hash() for chain in chains], pa.uint64()),
            "fingerprint": pa.array([chain.hash_trace() for chain in chains], pa.string()),
            "file_hash": pa.array([structure.file_hash for structure in parent_structures], pa.string()),
            "chains_in_file": pa.array([len(structure.chains) for structure in parent_structures], pa.int32()),
            "status": pa.array(statuses, pa.string()),
            "ring": bonds.is_ring,
            "complex": pa.array(_hash_complexes(bonds), pa.string()),
        }
    )


def _hash_complexes(bonds: Bonds) -> list[str | None]:
    """Return, for each chain of ``bonds``, a hash of its complex: all the chains that bonds connect it to.

    The value is None for a chain with no bond to another.
    """
    chains = bonds.chains
    complex_hashes: list[str | None] = [None] * len(chains)
    if bonds.single_chains or not bonds.interchain_bonds.size:
        return complex_hashes
    complex_labels = label_components(len(chains), *bonds.interchain_bonds)
    split_points = np.cumsum(np.bincount(complex_labels))[:-1]
    for chain_indices in np.split(np.argsort(complex_labels), split_points):
        if len(chain_indices) > 1:
            fingerprints = sorted((chains[index].name, chains[index].hash_trace()) for index in chain_indices)
            digest = hashlib.sha256(ascii(fingerprints).encode()).hexdigest()[:16]
            for index in chain_indices:
                complex_hashes[index] = digest
    return complex_hashes


def make_residue_records(bonds: Bonds, first_chain_id: int) -> pa.Table:
    """Return a row of ``stored_residues`` for each residue of the chains of ``bonds``."""
    chains = bonds.chains
    backbone = bonds.backbone
    chi_degrees = np.concatenate([torsions.compute_side_chain_torsions(chain) for chain in chains])
    torsion_degrees = np.hstack([torsions.compute_backbone_torsions(backbone), chi_degrees])
    # The rotation vector of the peptide unit after each residue, or NaN where no residue is linked to it.
    frame_vectors = np.full((len(backbone.ca), 3), np.nan)
    linked_indices = np.flatnonzero(backbone.linked)
    frame_vectors[linked_indices] = convert_matrices_to_vectors(compute_peptide_frames(backbone, linked_indices))
    letter_codes = np.frombuffer("".join(chain.sequence for chain in chains).encode(), np.uint8)
    return pa.table(
        {
            "chain_id": backbone.chain_index + first_chain_id,
            "position": backbone.positions.astype(np.int32) + 1,
            "number": np.concatenate([chain.numbers for chain in chains]),
            "insertion_code": arrow.to_string_column(np.concatenate([chain.insertion_codes for chain in chains])),
            "name": arrow.to_string_column(np.concatenate([chain.residue_names for chain in chains])),
            "letter": arrow.to_string_column(letter_codes[:, None]),
            "dssp": arrow.to_string_column(bonds.dssp[:, None]),
            **{
                name: arrow.to_rounded_column(degrees, 2)
                for name, degrees in zip(_TORSION_COLUMNS, torsion_degrees.T, strict=True)
            },
            **arrow.to_vector_columns("ca", backbone.ca.round(3)),
            **arrow.to_vector_columns("unit", frame_vectors.round(4)),
        }
    )


def make_bond_records(bonds: Bonds, first_chain_id: int) -> pa.Table:
    """Return a row of ``stored_bonds`` for each of ``bonds``, without the ids that depend on other files."""
    rows = build_bond_table(bonds, _BOND_COLUMNS)
    return rows.set_column(0, "chain_id", pa.array(rows["chain_id"].to_numpy() + first_chain_id))


def make_contact_records(contacts_by_chain: Sequence[Ints], first_chain_id: int) -> pa.Table:
    """Return the rows of ``stored_contacts``. Each of ``contacts_by_chain`` has 0-based positions, shape (n, 2)."""
    positions = np.concatenate([np.zeros((0, 2), np.int64), *contacts_by_chain]).astype(np.int32) + 1
    contact_counts = [len(chain_contacts) for chain_contacts in contacts_by_chain]
    chain_ids = np.repeat(np.arange(len(contacts_by_chain)) + first_chain_id, contact_counts)
    return pa.table({"chain_id": chain_ids, "first_position": positions[:, 0], "second_position": positions[:, 1]})
