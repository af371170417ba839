"""Running predictors on chains that they were not trained on, and collecting each bond's error."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from hbindex.evaluation.accuracy import load_training_chains
from hbindex.patterns.topology import Topology
from hbindex.pipeline.bond_batch import BondBatch
from hbindex.prediction.match import build_query_tables
from hbindex.prediction.methods import Predictor, PredictorOptions
from hbindex.store import match_lookup
from hbindex.store.snapshot import Snapshot
from hbindex.structure.notes import log_placeholder_sequences
from hbindex.support import arrow
from hbindex.support.arrays import Floats, Ints, Texts
from hbindex.support.errors import InputError, format_count, log

type Variant = tuple[PredictorOptions, bool]  # a method, and whether it is given the bonds' twists

_OUTCOME_COLUMNS = ("error", "window_size", "remote", "twist", "classes", "confidence")


@dataclass(frozen=True)
class BondOutcomes:
    """The results of an evaluation. Every array and table has a row per bond."""

    chain_ids: Ints  # a distinct number for each chain
    dssp: Texts  # the classes of the bond's four residues
    tables: Mapping[str, pa.Table]  # by variant name: those of _OUTCOME_COLUMNS that its method provides

    def get_errors(self) -> dict[str, Floats]:
        """Return each variant's prediction errors in radians, with NaN for a bond that has no prediction."""
        return {name: table["error"].to_numpy() for name, table in self.tables.items()}


def evaluate_methods(
    batches: Iterable[BondBatch], snapshot: Snapshot, variants: Mapping[str, Variant], best_cluster: bool = False
) -> BondOutcomes:
    """Predict the bonds of ``batches`` from ``snapshot`` with each of the named ``variants``, and collect the errors.

    Copies and near-copies of training chains are excluded. With ``best_cluster``, the result has one more variant of
    that name, from ``compute_best_cluster_errors``.
    """
    methods = {method for method, _ in variants.values()}
    predictors = {method: method.create_predictor(snapshot) for method in methods}
    training_chains = load_training_chains(snapshot, methods)
    reads_sequence = any(method.reads_sequence for method in methods)

    result_chunks: dict[str, list[pa.Table]] = defaultdict(list)
    label_chunks = []
    evaluated_chain_count = 0
    excluded_chain_count = 0
    next_chain_id = 0
    for full_batch in log_placeholder_sequences(
        batches, lambda batch: batch.topology.get_sequences() if reads_sequence else ()
    ):
        batch = full_batch.exclude_training_chains(training_chains)
        excluded_chain_count += int(full_batch.get_selection_mask().sum() - batch.get_selection_mask().sum())
        if not batch.output_mask.any():
            continue
        for name, rows in _predict_batch(batch, snapshot, variants, predictors, best_cluster).items():
            column_names = [column for column in _OUTCOME_COLUMNS if column in rows.column_names]
            result_chunks[name].append(batch.filter_output_rows(rows.select(column_names)))
        batch_labels = pa.table({"chain": batch.get_donor_chain_indices() + next_chain_id, "dssp": batch.rows["dssp"]})
        label_chunks.append(batch.filter_output_rows(batch_labels))
        evaluated_chain_count += int(batch.get_selection_mask().sum())
        next_chain_id += len(batch.input_chains)

    bond_count = sum(map(len, label_chunks))
    exclusion_message = f"left out {format_count(excluded_chain_count, 'chain')} {training_chains.describe_rule()}"
    if not bond_count:
        reason = f"; {exclusion_message}" if excluded_chain_count else ""
        raise InputError(f"no bonds to evaluate{reason}")
    log.log(
        logging.WARNING if excluded_chain_count else logging.INFO,
        "evaluated %s in %s; %s",
        format_count(bond_count, "bond"),
        format_count(evaluated_chain_count, "chain"),
        exclusion_message,
    )
    tables = {name: pa.concat_tables(chunks) for name, chunks in result_chunks.items()}
    for name, table in tables.items():
        if unmatched_count := table["error"].null_count:
            log.warning("%s: no match for %s, counted as misses", name, format_count(unmatched_count, "bond"))
    labels = pa.concat_tables(label_chunks)
    return BondOutcomes(labels["chain"].to_numpy(), labels["dssp"].to_numpy().astype("U4"), tables)


def _predict_batch(
    batch: BondBatch,
    snapshot: Snapshot,
    variants: Mapping[str, Variant],
    predictors: Mapping[PredictorOptions, Predictor],
    best_cluster: bool,
) -> dict[str, pa.Table]:
    """Run each of ``variants`` on ``batch``, and return its rows, with their ``error``, by variant name."""
    twist_options = {uses_twists for _, uses_twists in variants.values()}
    topologies = {uses_twists: batch.get_predictor_topology(uses_twists) for uses_twists in twist_options}
    results = {
        name: batch.append_predictions(predictors[method](topologies[uses_twists]))
        for name, (method, uses_twists) in variants.items()
    }
    if best_cluster:
        errors = compute_best_cluster_errors(snapshot, topologies[any(twist_options)], batch.get_l_form_rotations())
        results["best_cluster"] = pa.table({"error": arrow.to_float_column(errors)})
    return results


def compute_best_cluster_errors(snapshot: Snapshot, topology: Topology, observed: Floats) -> Floats:
    """Return the angle in radians from each ``observed`` rotation vector to the nearest estimate among its matches.

    A match is a clustered pattern in ``snapshot`` that the bond has in ``topology``. The choice uses the observed
    rotation, so the result is a lower bound on the error of any score function.
    """
    table_groups, bond_ids = build_query_tables(topology, snapshot)
    row_indices = np.arange(len(bond_ids))
    observed_table = pa.table({"row": row_indices, "bond_id": bond_ids} | arrow.to_vector_columns("observed", observed))
    group_errors = []
    for tables in table_groups:
        nearest = match_lookup.fetch_nearest_centre_errors(snapshot, tables, observed_table)
        group_errors.append(arrow.take_rows_by_key(nearest, "row", row_indices)["error"].to_numpy())
    return np.asarray(np.fmin.reduce(group_errors))
