"""The count tables that the sequence methods use, computed from a snapshot by the statements in ``sql/sequence``."""

import numpy as np
import pyarrow as pa

from hbindex.store.lookups import fetch_sequence_counts
from hbindex.store.snapshot import Snapshot

_NEIGHBOUR_SAMPLE_RESIDUES = 1_500_000  # the size of the sample of chains that the neighbours method searches


def fit_tables(snapshot: Snapshot) -> dict[str, pa.Table]:
    """Compute the tables of the Chou-Fasman, GOR and neighbours methods from ``snapshot``, keyed by file stem."""
    chains = fetch_sequence_counts(snapshot, "chains")  # in a fixed shuffled order, so that any prefix is a sample
    cumulative_lengths = np.cumsum([len(sequence) for sequence in chains["sequence"].to_pylist()])
    sample_chain_count = np.searchsorted(cumulative_lengths, _NEIGHBOUR_SAMPLE_RESIDUES) + 1
    tables = {
        name: fetch_sequence_counts(snapshot, name) for name in ("propensities", "turn_pairs", "gor", "environments")
    }
    tables["windows"] = chains.slice(0, sample_chain_count).select(["sequence", "states"])
    return tables
