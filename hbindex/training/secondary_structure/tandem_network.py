"""The tandem secondary structure network, which is two sliding-window networks in series, and its training task."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from hbindex.secondary_structure import network as inference
from hbindex.secondary_structure.alphabet import CODE_COUNT, STATES, UNKNOWN_RESIDUE
from hbindex.structure.residues import AMINO_ACIDS
from hbindex.support.arrays import Floats, Ints

_STATE_COUNT = len(STATES)
_PROFILE_SIZE = len(AMINO_ACIDS)
_INTERMEDIATE_SIZE = 24  # the first network's outputs per residue, which start with its state logits
_SEGMENT_LENGTH = 256  # positions of the concatenated chains
_SEGMENTS_PER_BATCH = 32
_SEGMENT_MARGIN = 8  # positions at either end of a segment that are excluded from the loss
_SINGLE_SEQUENCE_RATE = 0.06  # of segments
_MASKED_RESIDUE_RATE = 0.04
_FIRST_NETWORK_LOSS_WEIGHT = 0.2


class WindowNetwork(nn.Module):
    """One hidden layer over a sliding window of ``window_length`` positions."""

    def __init__(self, input_size: int, window_length: int, hidden_size: int, output_size: int) -> None:
        super().__init__()
        self._kernel_shape = hidden_size, input_size, window_length
        self._padding = window_length // 2
        self.hidden = nn.Linear(input_size * window_length, hidden_size)
        self.head = nn.Linear(hidden_size, output_size)

    def forward(self, values: Tensor) -> Tensor:
        """Map ``values`` of shape (segments, positions, input_size) to shape (segments, positions, output_size)."""
        channels = values.mT
        kernel = self.hidden.weight.view(self._kernel_shape)
        hidden = functional.conv1d(channels, kernel, self.hidden.bias, padding=self._padding)
        output: Tensor = self.head(functional.silu(hidden.mT))
        return output


class TandemNetwork(nn.Module):
    """A window network over the residues, and a second one that corrects the first one's logits from its outputs."""

    def __init__(self, uses_profiles: bool) -> None:
        super().__init__()
        input_size = CODE_COUNT + _PROFILE_SIZE if uses_profiles else CODE_COUNT
        self.first = WindowNetwork(input_size, window_length=15, hidden_size=300, output_size=_INTERMEDIATE_SIZE)
        self.second = WindowNetwork(_INTERMEDIATE_SIZE, window_length=31, hidden_size=150, output_size=_STATE_COUNT)

    def compute_logits(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Return the first network's logits and the final ones, for ``features`` of shape (segments, positions, n)."""
        intermediate = self.first(features)
        return intermediate[..., :_STATE_COUNT], intermediate[..., :_STATE_COUNT] + self.second(intermediate)

    def forward(self, features: Tensor) -> Tensor:
        """Return the probabilities of the three states for each row of ``features``."""
        _, final_logits = self.compute_logits(features[None])
        return final_logits[0].softmax(1)


class TandemNetworkTask:
    """Each batch is some random segments of the concatenated chains, with some residues masked."""

    def __init__(self, codes: Ints, states: Ints, frequencies: Floats | None, seed: int) -> None:
        """Store a row per position: residue ``codes``, target ``states`` (-1 for none) and profile ``frequencies``."""
        self._codes = codes
        self._states = states
        self._frequencies = frequencies
        self._seed = seed
        self.steps_per_epoch = math.ceil(len(codes) / (_SEGMENT_LENGTH * _SEGMENTS_PER_BATCH))

    def make_batch(self, step: int) -> list[Tensor]:
        """Return the features for ``step``, with shape (segments, positions, n), and their target states."""
        rng = np.random.default_rng([self._seed, step])
        starts = rng.integers(0, len(self._codes), (_SEGMENTS_PER_BATCH, 1))
        positions = (starts + np.arange(_SEGMENT_LENGTH)) % len(self._codes)
        codes = self._codes[positions]
        states = self._states[positions].astype(np.int64)
        frequencies = None
        if self._frequencies is not None:
            # Some segments get the one-hot profile of a single sequence, as a shallow alignment gives.
            one_hot = np.eye(CODE_COUNT, dtype=np.float32)[codes, :_PROFILE_SIZE]
            is_single_sequence = rng.random((_SEGMENTS_PER_BATCH, 1, 1)) < _SINGLE_SEQUENCE_RATE
            frequencies = np.where(is_single_sequence, one_hot, self._frequencies[positions]).reshape(-1, _PROFILE_SIZE)
        is_masked = (rng.random(codes.shape) < _MASKED_RESIDUE_RATE) & (states >= 0)
        if frequencies is not None:
            frequencies[is_masked.ravel()] = 0
        inputs = inference.build_tandem_features(np.where(is_masked, UNKNOWN_RESIDUE, codes).ravel(), frequencies)
        return [torch.from_numpy(inputs.reshape(_SEGMENTS_PER_BATCH, _SEGMENT_LENGTH, -1)), torch.from_numpy(states)]

    @staticmethod
    def compute_loss(network: TandemNetwork, batch: list[Tensor]) -> Tensor:
        """Return the cross entropy of the final logits on ``batch``, plus a fraction of the first network's."""
        inputs, states = batch
        interior = slice(_SEGMENT_MARGIN, -_SEGMENT_MARGIN)
        targets = states[:, interior].flatten()
        first_loss, final_loss = (
            functional.cross_entropy(logits[:, interior].float().flatten(0, 1), targets, ignore_index=-1)
            for logits in network.compute_logits(inputs)
        )
        return final_loss + _FIRST_NETWORK_LOSS_WEIGHT * first_loss
