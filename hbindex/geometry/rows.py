"""Arrow columns that describe bonds and chains, for both result tables and snapshots."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from hbindex.geometry.bonds import Bonds
from hbindex.geometry.rings import compute_ring_offset
from hbindex.structure.chain import Chain, format_residue_labels
from hbindex.support import arrow
from hbindex.support.arrays import Floats, Ints

# The columns of ``hbindex.bonds`` that need no topology.
MEASURED_BOND_SCHEMA = pa.schema(
    {"entry": pa.string(), "model": pa.int32(), "chain": pa.string(), "acceptor_chain": pa.string()}
    | dict.fromkeys(("donor", "acceptor", "donor_name", "acceptor_name", "dssp"), pa.string())
    | {"length": pa.int32(), "twisted": pa.bool_(), "energy": pa.float64()}
    | dict.fromkeys(("observed_x", "observed_y", "observed_z"), pa.float64())
)


def compute_signed_length(separations: Ints) -> Ints:
    """Convert ``separations``, each an acceptor's position minus its donor's, to the paper's signed lengths.

    A positive separation gains 1. An α-helix has -4.
    """
    return np.asarray(separations + (separations > 0))


def build_chain_columns(chains: Sequence[Chain], chain_indices: Ints) -> dict[str, pa.Array]:
    """Build the columns ``entry``, ``model`` and ``chain`` for rows that belong to ``chains[chain_indices]``."""
    return {
        "entry": arrow.take_strings([chain.entry for chain in chains], chain_indices),
        "model": pa.array(np.array([chain.model for chain in chains], np.int32)[chain_indices]),
        "chain": arrow.take_strings([chain.name for chain in chains], chain_indices),
    }


def build_file_column(chains: Sequence[Chain], chain_indices: Ints) -> pa.Array:
    """Build ``file``, the last column of every result table, for rows that belong to ``chains[chain_indices]``."""
    return arrow.take_strings([chain.file for chain in chains], chain_indices)


def build_bond_table(bonds: Bonds, columns: Sequence[str] = MEASURED_BOND_SCHEMA.names) -> pa.Table:
    """Build a table with one row for each of ``bonds``. Only the requested ``columns`` are computed."""
    chains = bonds.chains
    pairs = bonds.pairs
    donors = pairs.donor
    acceptors = pairs.acceptor
    donor_chains = bonds.backbone.chain_index[donors]
    acceptor_chains = bonds.backbone.chain_index[acceptors]
    positions = bonds.backbone.positions.astype(np.int32) + 1
    separations = compute_ring_offset(positions[acceptors] - positions[donors], bonds.backbone.ring_size[donors])
    numbers = np.concatenate([chain.numbers for chain in chains])
    insertion_codes = np.concatenate([chain.insertion_codes for chain in chains])
    residue_names = np.concatenate([chain.residue_names for chain in chains])
    builders: dict[str, Callable[[], object]] = {
        "acceptor_chain": lambda: arrow.take_strings([chain.name for chain in chains], acceptor_chains),
        "chain_id": lambda: donor_chains,
        "donor": lambda: arrow.to_string_column(format_residue_labels(numbers[donors], insertion_codes[donors])),
        "acceptor": lambda: arrow.to_string_column(
            format_residue_labels(numbers[acceptors], insertion_codes[acceptors])
        ),
        "donor_name": lambda: arrow.to_string_column(residue_names[donors]),
        "acceptor_name": lambda: arrow.to_string_column(residue_names[acceptors]),
        "donor_position": lambda: positions[donors],
        "acceptor_position": lambda: positions[acceptors],
        "dssp": lambda: arrow.to_string_column(bonds.dssp[bonds.get_flanking_rows()]),
        "length": lambda: pa.array(
            compute_signed_length(separations).astype(np.int32), mask=donor_chains != acceptor_chains
        ),
        "twisted": lambda: bonds.twisted,
        "energy": lambda: arrow.to_rounded_column(pairs.energy, 3),
        "ho_distance": lambda: arrow.to_rounded_column(pairs.ho_distance, 3),
        "nho_angle": lambda: _build_angle_column(pairs.nho_cosine),
        "coh_angle": lambda: _build_angle_column(pairs.coh_cosine),
    }
    for axis, values in zip("xyz", bonds.rotations.T.round(6), strict=True):
        builders[f"rotation_{axis}"] = values.copy  # a snapshot keeps -0.0, which affects its content hash
        builders[f"observed_{axis}"] = partial(np.add, values, 0.0)  # adding 0.0 converts -0.0 to 0.0
    id_columns = build_chain_columns(chains, donor_chains) if "entry" in columns else {}
    return pa.table({name: id_columns[name] if name in id_columns else builders[name]() for name in columns})


def _build_angle_column(cosines: Floats) -> pa.Array:
    """Convert ``cosines`` to angles in degrees, rounded to two decimals."""
    return arrow.to_rounded_column(np.degrees(np.arccos(cosines.clip(-1, 1))), 2)
