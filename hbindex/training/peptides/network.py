"""The network of the peptide check."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from hbindex.geometry.peptide_features import ANGLE_COUNT, CONTACT_CHANNELS, RESIDUE_CODE_COUNT, WINDOW_SIZE

_WIDTH = 256
_BLOCK_COUNT = 3
_EMBEDDING_SIZE = 8


class PeptideNetwork(nn.Module):
    """A residual network that predicts a distribution over a peptide unit's rotation angle about its CA-CA axis."""

    def __init__(self, trace_feature_count: int) -> None:
        super().__init__()
        input_size = WINDOW_SIZE * _EMBEDDING_SIZE + trace_feature_count + CONTACT_CHANNELS * ANGLE_COUNT
        self.embedding = nn.Embedding(RESIDUE_CODE_COUNT, _EMBEDDING_SIZE)
        self.first = nn.Linear(input_size, _WIDTH)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(_WIDTH), nn.Linear(_WIDTH, _WIDTH), nn.ReLU(), nn.Linear(_WIDTH, _WIDTH))
            for _ in range(_BLOCK_COUNT)
        )
        self.norm = nn.LayerNorm(_WIDTH)
        self.head = nn.Linear(_WIDTH, ANGLE_COUNT + CONTACT_CHANNELS)

    def forward(self, residues: Tensor, trace: Tensor, contacts: Tensor) -> Tensor:
        """Return the log probability of each sampled angle, with shape (peptide units, angles).

        ``residues`` and ``trace`` describe the residues and CA atoms around each peptide unit. ``contacts`` has its
        bond energies and clashes, with shape (peptide units, channels, angles).
        """
        state = self.first(torch.cat([self.embedding(residues).flatten(1), trace, contacts.flatten(1)], 1))
        for block in self.blocks:
            state = state + block(state)
        output = self.head(self.norm(state)).float()
        # The output is a logit for each angle, followed by a weight for each contact channel.
        contact_logits = (output[:, None, ANGLE_COUNT:] @ contacts)[:, 0]
        return functional.log_softmax(output[:, :ANGLE_COUNT] + contact_logits, 1)
