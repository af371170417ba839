"""Scores each bond's rotation against the density predicted from its topology, and against all bonds of a snapshot."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from hbindex.geometry.bonds import Bonds
from hbindex.pipeline.bond_batch import BOND_SCHEMA, BondBatch
from hbindex.prediction.learned import LearnedPredictor
from hbindex.rotations import grids
from hbindex.store import lookups
from hbindex.store.snapshot import Snapshot
from hbindex.support import arrow
from hbindex.support.arrays import Bools, Floats, Ints
from hbindex.support.errors import SnapshotError

OUTLIER_P_VALUE = 0.01  # a bond or peptide unit with a lower p-value is an outlier
BOND_SCORE_SCHEMA = pa.schema([*BOND_SCHEMA, ("p_value", pa.float64()), ("free_energy", pa.float64())])
_EMPTY_BIN_PSEUDOCOUNT = 0.5  # bonds


@dataclass(frozen=True)
class BondScores:
    """The scores of a batch of bonds, one row per bond.

    Bonds of chains that are not connected to a selected chain by any path of bonds have no row.
    """

    table: pa.Table  # with the columns of ``BOND_SCORE_SCHEMA``
    output_mask: Bools  # the rows that pass the chain and pLDDT filters
    donors: Ints  # residue indices in the batch's backbone, as are ``acceptors``
    acceptors: Ints
    p_values: Floats
    rotations: Floats  # (bonds, 3) observed rotation vectors in radians; those of all-D chains are mirrored
    outlier_densities: dict[int, Floats]  # each outlier's predicted mixture, by row index


class FreeEnergyCalculator:
    """Computes ``ln(highest density / density)`` over all bonds of a snapshot (Penner, J. Comput. Biol. 27:1495)."""

    def __init__(self, snapshot: Snapshot) -> None:
        histogram = lookups.fetch_bin_counts(snapshot, grids.GRID_BIN_COUNT)
        if not len(histogram):
            raise SnapshotError(f"{snapshot.path.name} has no bonds")
        grid_bins = histogram["box"].to_numpy()
        bond_counts = histogram["bonds"].to_numpy()
        self._bond_counts = np.full(grids.GRID_BIN_COUNT, _EMPTY_BIN_PSEUDOCOUNT)
        self._bond_counts[grid_bins] = bond_counts
        self._max_density = (bond_counts * grids.compute_bin_weights(grid_bins, grids.FINE_BINS_PER_AXIS)).max()

    def __call__(self, rotations: Floats) -> Floats:
        """Return the free energy, in kT, of each of the rotation vectors ``rotations`` (shape (bonds, 3), radians)."""
        grid_bins = grids.assign_bins(grids.to_grid_frame(rotations))[:, 0]
        bin_densities = self._bond_counts[grid_bins] * grids.compute_bin_weights(grid_bins, grids.FINE_BINS_PER_AXIS)
        return np.asarray(np.log(self._max_density / bin_densities))


@dataclass(frozen=True)
class BondCheck:
    """Gives each bond a p-value under the density that a network predicts for it, and a free energy."""

    predictor: LearnedPredictor
    free_energy: FreeEnergyCalculator

    def __call__(self, bonds: Bonds, min_plddt: float | None) -> BondScores:
        """Score ``bonds``. A bond with a residue whose pLDDT is below ``min_plddt`` is False in ``output_mask``."""
        batch = BondBatch.from_bonds(bonds, min_plddt)
        batch_chains = {input_chain.chain for input_chain in batch.input_chains}
        is_chain_in_batch = np.array([chain in batch_chains for chain in bonds.chains])
        is_bond_in_batch = is_chain_in_batch[bonds.backbone.chain_index[bonds.pairs.donor]]

        p_values, outlier_densities = self.predictor.compute_p_values_and_densities(
            batch.topology, batch.get_rotations(), OUTLIER_P_VALUE
        )
        rounded_p_values = arrow.round_to_significant_digits(p_values)
        rotations = batch.get_l_form_rotations()
        free_energies = self.free_energy(rotations).round(3)
        return BondScores(
            table=pa.table([*batch.rows.columns, rounded_p_values, free_energies], schema=BOND_SCORE_SCHEMA),
            output_mask=batch.output_mask,
            donors=bonds.pairs.donor[is_bond_in_batch],
            acceptors=bonds.pairs.acceptor[is_bond_in_batch],
            p_values=rounded_p_values.to_numpy(),
            rotations=rotations,
            outlier_densities=outlier_densities,
        )
