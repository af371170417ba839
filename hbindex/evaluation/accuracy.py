"""The accuracy of predictions, on the chains that the predictor has not seen."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from hbindex.pipeline.bond_batch import BondBatch
from hbindex.prediction.methods import PredictorOptions
from hbindex.rotations.algebra import BALL_RADII
from hbindex.store import lookups
from hbindex.store.snapshot import Snapshot
from hbindex.structure.sequence_identity import TrainingChains

RADII = (BALL_RADII[0.1], BALL_RADII[1.0])  # radians


def load_training_chains(snapshot: Snapshot, methods: Iterable[PredictorOptions]) -> TrainingChains:
    """Load the chains that ``snapshot`` holds, with those that a network among ``methods`` was trained on."""
    training_chains = lookups.fetch_training_chains(snapshot)
    for method in methods:
        if method.name == "learned":
            from hbindex.prediction.learned import LearnedPredictor

            network = LearnedPredictor.load(method.models).network
            if not training_chains.has_sequences(network.get_training_hashes()):
                training_chains |= network.load_training_chains()
    return training_chains


@dataclass
class AccuracyCounts:
    """Running totals over the batches of a query. A bond counts with its donor's chain."""

    bond_count: int = 0
    scored_bond_count: int = 0
    hit_counts: dict[float, int] = field(default_factory=lambda: dict.fromkeys(RADII, 0))  # scored bonds, by radius
    excluded_chain_count: int = 0  # copies and near-copies of training chains

    def add_batch(self, batch: BondBatch, rows: pa.Table, training_chains: TrainingChains) -> None:
        """Count ``rows``, the predictions for the selected bonds of ``batch``. A topology file has nothing to score."""
        donor_chain_indices = batch.get_donor_chain_indices()[batch.output_mask]
        is_scored = np.zeros(len(batch.input_chains), bool)
        for index in np.flatnonzero(np.bincount(donor_chain_indices)).tolist():
            chain = batch.input_chains[index].chain
            if chain is None:
                continue
            if chain in training_chains:
                self.excluded_chain_count += 1
            else:
                is_scored[index] = True
        errors = rows["error"].to_numpy()[is_scored[donor_chain_indices]]
        self.bond_count += len(rows)
        self.scored_bond_count += len(errors)
        for radius in RADII:
            self.hit_counts[radius] += int(np.count_nonzero(errors < radius))
