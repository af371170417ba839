"""Inference with the secondary structure networks.

The deep network is the method "deep". The tandem network, the method "network", is two sliding-window networks in
series, and has one version for single sequences and one for profiles.
"""

from collections.abc import Callable, Sequence

import numpy as np

from hbindex.models.onnx_network import OnnxNetwork
from hbindex.secondary_structure.alphabet import CODE_COUNT, NO_RESIDUE, PADDING_LENGTH, ConcatenatedSequences
from hbindex.structure.residues import AMINO_ACIDS
from hbindex.support.arrays import Floats, Ints
from hbindex.support.parallel import map_in_threads, split_into_slices

# The stems of the ONNX files.
SINGLE_SEQUENCE_MODEL_NAME = "states"
PROFILE_MODEL_NAME = "states_profile"
DEEP_MODEL_NAME = "states_deep"
# Each layer of the deep network mixes a residue with those at two offsets to either side.
DEEP_LAYER_OFFSETS = ((1, 2), (3, 4), (1, 7), (2, 11), (5, 22), (15, 44), (3, 4), (1, 2))
_CHUNK_SIZE = 4096  # residue codes


def build_tandem_features(codes: Ints, frequencies: Floats | None) -> Floats:
    """Build the tandem network's input: the one-hot residue ``codes``, shape (len(codes), 22).

    Profile ``frequencies``, shape (len(codes), 20), add 20 columns: twice their square roots.
    """
    one_hot = np.eye(CODE_COUNT, dtype=np.float32)[codes]
    if frequencies is None:
        return one_hot
    return np.hstack([one_hot, 2 * np.sqrt(frequencies, dtype=np.float32)])


def concatenate_profiles(sequences: ConcatenatedSequences, profiles: Sequence[Floats]) -> Floats:
    """Concatenate ``profiles`` into frequencies of shape (len(sequences.codes), 20), with zeros for no residue.

    Each profile has a row of frequencies or percentages for each residue of one of ``sequences``.
    """
    rows = np.concatenate(profiles).astype(np.float32)
    frequencies = np.zeros((len(sequences.codes), len(AMINO_ACIDS)), np.float32)
    frequencies[sequences.codes != NO_RESIDUE] = rows / np.maximum(rows.sum(axis=1, keepdims=True), 1e-9)
    return frequencies


def run_tandem_network(codes: Ints, network: OnnxNetwork, frequencies: Floats | None = None) -> Floats:
    """Compute state probabilities, shape (len(codes), 3), from padded residue ``codes`` and any ``frequencies``."""

    def predict_chunk(chunk: slice) -> Floats:
        """Return the state probabilities of the residues at the slice ``chunk``."""
        inputs = build_tandem_features(codes[chunk], None if frequencies is None else frequencies[chunk])
        return network(features=inputs)

    return _predict_in_chunks(predict_chunk, len(codes), context_length=PADDING_LENGTH)


def run_deep_network(codes: Ints, network: OnnxNetwork) -> Floats:
    """Compute state probabilities, shape (len(codes), 3), from the padded residue ``codes``."""

    def predict_chunk(chunk: slice) -> Floats:
        """Return the state probabilities of the residues at the slice ``chunk``."""
        # The network requires its first and last codes to be ``NO_RESIDUE``.
        padded_codes = np.pad(codes[chunk].astype(np.int64), 1, constant_values=NO_RESIDUE)
        return network(codes=padded_codes)[1:-1]

    return _predict_in_chunks(predict_chunk, len(codes), context_length=sum(map(max, DEEP_LAYER_OFFSETS)))


def _predict_in_chunks(predict_chunk: Callable[[slice], Floats], row_count: int, context_length: int) -> Floats:
    """Call ``predict_chunk`` in threads on slices that cover ``row_count`` rows, and concatenate the results.

    A row's result depends on ``context_length`` rows to either side, so each slice is extended by that many.
    """

    def predict_with_context(chunk: slice) -> Floats:
        """Predict ``chunk`` with ``context_length`` more residues on each side, and drop those again."""
        start = max(chunk.start - context_length, 0)
        probabilities = predict_chunk(slice(start, chunk.stop + context_length))
        return probabilities[chunk.start - start :][:_CHUNK_SIZE]

    return np.concatenate(map_in_threads(predict_with_context, split_into_slices(row_count, _CHUNK_SIZE)))
