"""Runs a secondary structure method by name, and evaluates methods against the DSSP states of structures."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from hbindex.geometry.bonds import Bonds
from hbindex.models.registry import ModelDirectory, load_network, load_table
from hbindex.secondary_structure import chou_fasman, gor, neighbours, network, scores
from hbindex.secondary_structure.alphabet import DSSP_TO_STATE, STATES, ConcatenatedSequences, encode_states
from hbindex.secondary_structure.fasta import SequenceRecord
from hbindex.support import arrow
from hbindex.support.arrays import Bools, Floats
from hbindex.support.errors import InputError, format_count, log

type MethodName = Literal["deep", "network", "chou-fasman", "gor", "neighbours"]


def build_prediction_table(
    records: Sequence[SequenceRecord], method: MethodName, models: ModelDirectory, profiles: list[Floats] | None
) -> pa.Table:
    """Predict the states of ``records`` with ``method``, and return the rows of ``hbindex.sequence.predict``.

    ``models`` is the directory of trained models. ``profiles`` has one array of shape (residues, 20) per record, and
    is used by the method "network" only.
    """
    sequences = ConcatenatedSequences.from_sequences([record.sequence for record in records])
    letter_indices = sequences.letter_indices
    probabilities, is_turn = _predict_probabilities(sequences, method, models, profiles)
    probabilities = probabilities[letter_indices].astype(np.float64)
    record_indices = np.searchsorted(sequences.starts, letter_indices, "right") - 1
    columns = {
        "id": arrow.take_strings([record.id for record in records], record_indices),
        "position": letter_indices - sequences.starts[record_indices] + 1,
        "residue": arrow.to_string_column(np.frombuffer("".join(record.sequence for record in records).encode(), "S1")),
        "state": arrow.to_string_column(np.array(list(STATES), "S1")[probabilities.argmax(axis=1)]),
    }
    for state_code, state in enumerate(STATES.lower()):
        columns[f"p_{state}"] = probabilities[:, state_code].round(4)
    if is_turn is not None:
        columns["turn"] = is_turn[letter_indices]
    return pa.table(columns)


def _predict_probabilities(
    sequences: ConcatenatedSequences, method: MethodName, models: ModelDirectory, profiles: list[Floats] | None
) -> tuple[Floats, Bools | None]:
    """Return the state probabilities at each of ``sequences.codes`` and, for "chou-fasman" only, a mask of β-turns."""
    codes = sequences.codes
    if method == "chou-fasman":
        return chou_fasman.predict_states(codes, load_table("propensities", models))
    if method == "gor":
        return gor.predict_states(codes, load_table("gor", models)), None
    if method == "neighbours":
        return neighbours.predict_states(codes, load_table("windows", models), load_table("environments", models)), None
    if method == "deep":
        return network.run_deep_network(codes, load_network(network.DEEP_MODEL_NAME, models)), None
    if profiles is None:
        return network.run_tandem_network(codes, load_network(network.SINGLE_SEQUENCE_MODEL_NAME, models)), None
    frequencies = network.concatenate_profiles(sequences, profiles)
    return network.run_tandem_network(codes, load_network(network.PROFILE_MODEL_NAME, models), frequencies), None


@dataclass(frozen=True)
class _LabelledSequence:
    """A chain's sequence and observed states, with ``-`` in both strings for an unmodelled residue."""

    key: tuple[str, str]  # entry and chain
    sequence: str
    states: str


def evaluate_methods(
    bond_batches: Iterable[Bonds],
    methods: Sequence[MethodName],
    models: ModelDirectory,
    profiles: Mapping[tuple[str, str], Floats] | None,
) -> pa.Table:
    """Score each of ``methods`` against the DSSP states in ``bond_batches``: the rows of ``sequence.evaluate``.

    ``profiles``, keyed by entry and chain, adds a row for the profile network on the chains that have a profile of
    their length.
    """
    chains = _collect_test_chains(bond_batches, models)
    rows = [_evaluate_method(method, chains, models, profiles=None) for method in methods]
    if profiles is not None:
        profiled_chains = [
            chain for chain in chains if len(profiles.get(chain.key, ())) == len(chain.sequence.replace("-", ""))
        ]
        if not profiled_chains:
            raise InputError("nothing in `profiles=` fits any of these chains")
        chain_profiles = [profiles[chain.key] for chain in profiled_chains]
        rows.append(_evaluate_method("network", profiled_chains, models, chain_profiles))
    return pa.Table.from_pylist(rows)


def _evaluate_method(
    method: MethodName, chains: list[_LabelledSequence], models: ModelDirectory, profiles: list[Floats] | None
) -> dict[str, Any]:
    """Return the row of accuracy metrics for ``method`` on ``chains``, which may have one of ``profiles`` each."""
    sequences = ConcatenatedSequences.from_sequences([chain.sequence for chain in chains])
    probabilities, _ = _predict_probabilities(sequences, method, models, profiles)
    metrics = scores.compute_metrics(encode_states([chain.states for chain in chains]), probabilities.argmax(axis=1))
    return {"method": f"{method}+profile" if profiles else method, "chains": len(chains)} | metrics


def _collect_test_chains(bond_batches: Iterable[Bonds], models: ModelDirectory) -> list[_LabelledSequence]:
    """Collect the selected chains of ``bond_batches``, except those in the training set of ``models``."""
    training_chains = load_network(network.SINGLE_SEQUENCE_MODEL_NAME, models).load_training_chains()
    excluded_count = 0
    test_chains = []
    for bonds in bond_batches:
        dssp_by_chain = zip(bonds.chains, np.split(bonds.dssp, bonds.backbone.chain_bounds[1:-1]), strict=True)
        for chain, dssp_classes in compress(dssp_by_chain, bonds.is_selected):
            if chain in training_chains:
                excluded_count += 1
            else:
                states = chain.insert_gaps(dssp_classes.tobytes().translate(DSSP_TO_STATE))
                test_chains.append(_LabelledSequence((chain.entry, chain.name), chain.get_gapped_sequence(), states))
    exclusion_message = f"left out {format_count(excluded_count, 'chain')} {training_chains.describe_rule()}"
    if not test_chains:
        raise InputError(f"no chains to evaluate; {exclusion_message}")
    log.info("evaluated %s; %s", format_count(len(test_chains), "chain"), exclusion_message)
    return test_chains
