"""Training and saving the secondary structure networks."""

from collections.abc import Mapping
from pathlib import Path

import torch

from hbindex.secondary_structure.alphabet import ConcatenatedSequences, encode_states
from hbindex.secondary_structure.network import (
    DEEP_MODEL_NAME,
    PROFILE_MODEL_NAME,
    SINGLE_SEQUENCE_MODEL_NAME,
    concatenate_profiles,
)
from hbindex.store import lookups
from hbindex.store.snapshot import Snapshot
from hbindex.support.arrays import Floats
from hbindex.support.errors import InputError
from hbindex.training import export
from hbindex.training.corpus import Corpus
from hbindex.training.run import TrainingRun
from hbindex.training.secondary_structure.deep_network import DeepNetwork, DeepNetworkTask
from hbindex.training.secondary_structure.tandem_network import TandemNetwork, TandemNetworkTask
from hbindex.training.trainer import TrainingConfig

# The tandem network's values were tuned on the validation set. The deep network's were not tuned.
_TANDEM_LEARNING_RATE = 5e-3
_TANDEM_WEIGHT_DECAY = 0.2
_DEEP_LEARNING_RATE = 4e-3
_DEEP_WEIGHT_DECAY = 0.15


def fit_deep_network(run: TrainingRun, snapshot: Snapshot, epochs: float) -> list[Path]:
    """Train the deep network on all of ``snapshot``, save it quantised, and return its checkpoint's path in a list."""
    task = DeepNetworkTask(Corpus.from_rows(*lookups.fetch_training_rows(snapshot, None, is_held_out=False)), run.seed)
    torch.manual_seed(run.seed)
    network = DeepNetwork()
    config = TrainingConfig(epochs, run.seed, _DEEP_LEARNING_RATE, _DEEP_WEIGHT_DECAY, snapshot.info["content_hash"])
    checkpoint_path = run.train_model(DEEP_MODEL_NAME, network, task, config)

    typical_inputs = {"codes": task.make_batch(0)[0]}
    model = export.convert_to_onnx(network, typical_inputs, lookups.fetch_training_chains(snapshot))
    export.save_model(export.quantise_model(model, typical_inputs), run.get_model_path(DEEP_MODEL_NAME))
    return [checkpoint_path]


def fit_tandem_network(
    run: TrainingRun, snapshot: Snapshot, epochs: float, profiles: Mapping[tuple[str, str], Floats] | None
) -> list[Path]:
    """Train a tandem network on ``snapshot``, save it, and return its checkpoint's path in a list.

    Without ``profiles`` it takes single sequences. Given ``profiles``, keyed by entry and chain, it takes profiles too,
    and is trained only on the chains that have one of the right length.
    """
    rows = lookups.fetch_sequence_counts(snapshot, "chains").to_pylist()
    if profiles is not None:
        rows = [
            row
            for row in rows
            if len(profiles.get((row["entry"], row["chain"]), ())) == len(row["sequence"].replace("-", ""))
        ]
        if not rows:
            raise InputError("no profile fits a chain of the snapshot")
    sequences = ConcatenatedSequences.from_sequences([row["sequence"] for row in rows])
    frequencies = None
    if profiles is not None:
        frequencies = concatenate_profiles(sequences, [profiles[row["entry"], row["chain"]] for row in rows])
    task = TandemNetworkTask(sequences.codes, encode_states([row["states"] for row in rows]), frequencies, run.seed)

    model_name = SINGLE_SEQUENCE_MODEL_NAME if profiles is None else PROFILE_MODEL_NAME
    torch.manual_seed(run.seed)
    network = TandemNetwork(uses_profiles=profiles is not None)
    data_id = f"{snapshot.info['content_hash']} {len(rows)}"
    config = TrainingConfig(epochs, run.seed, _TANDEM_LEARNING_RATE, _TANDEM_WEIGHT_DECAY, data_id)
    checkpoint_path = run.train_model(model_name, network, task, config)

    segment_features, _ = task.make_batch(0)
    model = export.convert_to_onnx(network, {"features": segment_features[0]}, lookups.fetch_training_chains(snapshot))
    export.save_model(model, run.get_model_path(model_name))
    return [checkpoint_path]
