"""The record, in a network's ONNX metadata, of the chains that it was trained on. Evaluation excludes those chains."""

import base64
from collections.abc import Mapping

import numpy as np

from hbindex.store.locations import BUILT_IN_NAME
from hbindex.store.lookups import fetch_sequences_by_hash
from hbindex.store.snapshot import Snapshot
from hbindex.structure.sequence_identity import TrainingChains

# These keys and encodings are stored in users' model files.
_HASHES_KEY = "trained_on"  # sorted sequence hashes, in base64
_SEQUENCES_KEY = "trained_on_sequences"  # separated by spaces
_HASH_DTYPE = "<u8"


def encode_training_set(chains: TrainingChains) -> dict[str, str]:
    """Return the ONNX metadata that records ``chains``. Built-in sequences are stored as hashes only."""
    hashes = np.array(sorted(chains.hashes), _HASH_DTYPE)
    sequences = sorted(set(chains.sequences) - set(_load_built_in_sequences().values()))
    return {_HASHES_KEY: base64.b64encode(hashes.tobytes()).decode(), _SEQUENCES_KEY: " ".join(sequences)}


def decode_training_hashes(metadata: Mapping[str, str]) -> set[int]:
    """Return the sequence hashes of the training chains that a network's ``metadata`` records."""
    return set(np.frombuffer(base64.b64decode(metadata.get(_HASHES_KEY, "")), _HASH_DTYPE).tolist())


def decode_training_set(metadata: Mapping[str, str]) -> TrainingChains:
    """Return the training chains that ``metadata`` records, with the omitted sequences from the built-in snapshot."""
    hashes = decode_training_hashes(metadata)
    stored_sequences = metadata.get(_SEQUENCES_KEY, "").split()
    built_in_sequences = [sequence for key, sequence in _load_built_in_sequences().items() if key in hashes]
    return TrainingChains(hashes, stored_sequences + built_in_sequences)


def _load_built_in_sequences() -> dict[int, str]:
    """Load the sequences of the built-in snapshot, keyed by sequence hash."""
    with Snapshot(BUILT_IN_NAME) as snapshot:
        return fetch_sequences_by_hash(snapshot)
