"""The deep secondary structure network and its training task. Like the rotation network, it has auxiliary targets."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from hbindex.secondary_structure import network as inference
from hbindex.secondary_structure.alphabet import (
    CODE_COUNT,
    DSSP_TO_STATE,
    NO_RESIDUE,
    STATES,
    UNKNOWN_RESIDUE,
    encode_sequence,
)
from hbindex.training.corpus import BURIAL_COLUMN, DSSP_CLASSES, DSSP_COLUMN, LABEL_CLASS_COUNTS, NO_LABEL, Corpus
from hbindex.training.trunk import Trunk

_WIDTH = 96
_LAYER_DISTANCES = (
    inference.DEEP_LAYER_OFFSETS
)  # for each layer, the two distances along the chain at which it has neighbours
_SEGMENT_LENGTH = 1024  # positions of the concatenated chains
_SEGMENTS_PER_BATCH = 6
_MASKED_RESIDUE_RATE = 0.03
_AUXILIARY_COLUMNS = (0, 1, DSSP_COLUMN, BURIAL_COLUMN)  # of the corpus's labels; the first two are φ and ψ
_AUXILIARY_CLASS_COUNTS = [LABEL_CLASS_COUNTS[column] for column in _AUXILIARY_COLUMNS]
_AUXILIARY_LOSS_WEIGHT = 0.25
# NO_LABEL is -1, so it selects the last entry.
_STATE_BY_DSSP_LABEL = [*map(STATES.index, DSSP_CLASSES.translate(DSSP_TO_STATE).decode()), NO_LABEL]


class DeepNetwork(Trunk):
    """Each layer mixes a residue with those at two distances on either side, unless a chain end lies between them."""

    def __init__(self) -> None:
        super().__init__(CODE_COUNT, _WIDTH, len(_LAYER_DISTANCES))
        self.head = nn.Linear(_WIDTH, len(STATES))
        self.side_head = nn.Linear(_WIDTH, sum(_AUXILIARY_CLASS_COUNTS))  # predicts the auxiliary targets

    def compute_node_states(self, codes: Tensor, dropout_seed: int | None = None) -> Tensor:
        """Return the trunk's output for each of the residue ``codes``, whose first and last must be padding."""
        positions = torch.arange(codes.shape[0], device=codes.device)[:, None]
        is_residue = codes != NO_RESIDUE
        segment_ids = (~is_residue).long().cumsum(0) * is_residue  # 0 for padding
        neighbours_by_layer = []
        for near, far in _LAYER_DISTANCES:
            neighbours = (positions + positions.new_tensor([-near, near, -far, far])).clamp(0, codes.shape[0] - 1)
            is_connected = (segment_ids[neighbours] == segment_ids[:, None]) & is_residue[:, None]
            neighbours_by_layer.append(neighbours * is_connected)
        return self.run_layers(codes[:, None], neighbours_by_layer, dropout_seed)

    def forward(self, codes: Tensor) -> Tensor:
        """Return the probabilities of the three states for each of the residue ``codes``."""
        logits: Tensor = self.head(self.compute_node_states(codes))
        return logits.softmax(1)


class DeepNetworkTask:
    """Each batch is a few random segments of the concatenated chains of ``corpus``, with some residues masked."""

    def __init__(self, corpus: Corpus, seed: int) -> None:
        self._codes = encode_sequence(corpus.topology.sequence)
        self._labels = corpus.labels
        self._seed = seed
        self.steps_per_epoch = math.ceil(len(self._codes) / (_SEGMENT_LENGTH * _SEGMENTS_PER_BATCH))

    def make_batch(self, step: int) -> list[Tensor]:
        """Return the residue codes for ``step``, their state and auxiliary targets, and a dropout seed."""
        rng = np.random.default_rng([self._seed, step])
        starts = rng.integers(0, len(self._codes), (_SEGMENTS_PER_BATCH, 1))
        positions = (starts + np.arange(_SEGMENT_LENGTH)) % len(self._codes)
        codes = self._codes[positions].astype(np.int64)
        codes[(rng.random(codes.shape) < _MASKED_RESIDUE_RATE) & (codes != NO_RESIDUE)] = UNKNOWN_RESIDUE
        codes[:, [0, -1]] = NO_RESIDUE

        labels = np.where(codes[..., None] == NO_RESIDUE, NO_LABEL, self._labels[positions][..., _AUXILIARY_COLUMNS])
        labels = labels.reshape(-1, len(_AUXILIARY_COLUMNS))
        states = np.take(_STATE_BY_DSSP_LABEL, labels[:, _AUXILIARY_COLUMNS.index(DSSP_COLUMN)])
        targets = np.column_stack([states, labels]).astype(np.int64)
        return [torch.from_numpy(codes.ravel()), torch.from_numpy(targets), torch.tensor(rng.integers(1 << 62))]

    @staticmethod
    def compute_loss(network: DeepNetwork, batch: list[Tensor]) -> Tensor:
        """Return the cross entropy per position of the states in ``batch``, plus the weighted auxiliary losses."""
        codes, targets, dropout_seed = batch
        node_states = network.compute_node_states(codes, int(dropout_seed))
        state_logits = network.head(node_states)
        auxiliary_logits = network.side_head(node_states).split(_AUXILIARY_CLASS_COUNTS, dim=1)
        state_loss, *auxiliary_losses = (
            functional.cross_entropy(logits.float(), targets[:, column], ignore_index=NO_LABEL, reduction="sum")
            for column, logits in enumerate([state_logits, *auxiliary_logits])
        )
        return (state_loss + _AUXILIARY_LOSS_WEIGHT * sum(auxiliary_losses)) / len(codes)
