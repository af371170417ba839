"""Converting the user's structures to input tables whose patterns are comparable with a snapshot's.

A snapshot of single chains took each chain without its neighbours, so the chains of an input complex are isolated too.
"""

from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa

from hbindex.patterns.topology import INTERCHAIN_OFFSET, Topology
from hbindex.pipeline.batching import compute_isolated_chain_bonds
from hbindex.pipeline.bond_batch import BondBatch
from hbindex.store.parameters import BuildParameters
from hbindex.support.errors import format_count, log
from hbindex.user_sql.input_tables import InputTables, build_input_tables


def convert_batch(batch: BondBatch, parameters: BuildParameters, has_single_chains: bool) -> InputTables:
    """Convert the bonds of ``batch`` to input tables for a snapshot that was built with ``parameters``.

    ``has_single_chains`` says whether the chains of ``batch`` were already read in isolation.
    """
    bond_ids = np.cumsum(batch.output_mask, dtype=np.int32) - 1
    bonds = batch.rows.add_column(0, "bond_id", pa.array(bond_ids))
    topology = parameters.pattern_type.adapt_topology(batch.topology)
    isolated = None
    if parameters.single_chains and not has_single_chains and len(batch.input_chains) > 1:
        isolated = parameters.pattern_type.adapt_topology(_isolate_chains(batch))
    tables = build_input_tables(bonds, topology, isolated)
    input_rows = batch.filter_output_rows(tables["input_rows"])
    if unmatched_count := input_rows["context_id"].null_count:
        log.warning(
            "this snapshot has single chains, so input_patterns takes each chain alone, without the %s between chains",
            format_count(unmatched_count, "bond"),
        )
    return tables | {"input_rows": input_rows}


def _isolate_chains(batch: BondBatch) -> Topology:
    """Return the topology of ``batch`` with the bonds that each chain forms without the other chains.

    A cyclic chain stays closed, as in ``search``.
    """
    topology = batch.topology
    model_keys = [
        input_chain.chain and (input_chain.path, input_chain.chain.entry, input_chain.chain.model)
        for input_chain in batch.input_chains
    ]
    chain_counts = Counter(model_keys)

    # Without its neighbours a chain can form further bonds, so those of a chain with coordinates are recomputed.
    is_recomputed = np.zeros(len(batch.input_chains), bool)
    donors = []
    acceptors = []
    twists = []
    for index, input_chain in enumerate(batch.input_chains):
        if input_chain.chain and chain_counts[model_keys[index]] > 1:
            chain_topology = compute_isolated_chain_bonds(input_chain.chain).topology
            donors.append(chain_topology.donors + topology.starts[index])
            acceptors.append(chain_topology.acceptors + topology.starts[index])
            twists.append(chain_topology.twists)
            is_recomputed[index] = True

    is_intrachain = topology.offsets != INTERCHAIN_OFFSET
    is_kept = is_intrachain & ~is_recomputed[batch.get_donor_chain_indices()]
    return replace(
        topology,
        donors=np.concatenate([topology.donors[is_kept], *donors]),
        acceptors=np.concatenate([topology.acceptors[is_kept], *acceptors]),
        twists=np.concatenate([topology.twists[is_kept], *twists]),
    )
