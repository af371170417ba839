"""The shared body of the graph networks: residual layers that mix each node with its four neighbours.

Node 0 is a padding node that stands for a missing neighbour. A *neighbourhood* is a row of five node indices: the node
itself, and then two pairs of neighbours in opposite directions.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

# If node j is in slot k of the neighbourhood of i, then i is in slot _OPPOSITE_SLOTS[k] of that of j.
_OPPOSITE_SLOTS = (0, 2, 1, 4, 3)
_NEIGHBOURHOOD_SIZE = len(_OPPOSITE_SLOTS)
_DROPOUT_RATE = 0.1  # of hidden values
_MEAN_LAYER_DROP_RATE = 0.1  # the rate rises linearly with depth, from 0


def _gather_neighbourhoods(states: Tensor, neighbourhoods: Tensor) -> Tensor:
    """Concatenate the rows of ``states`` in each of the ``neighbourhoods``, giving shape (nodes, 5 * width)."""
    return functional.embedding(neighbourhoods, states).flatten(1)


class _SymmetricGather(torch.autograd.Function):
    """``_gather_neighbourhoods`` with a faster gradient. Adjacency is symmetric, so that is a gather, not a scatter.

    The gradient of the padding node is wrong, which is harmless since nothing depends on its state.
    """

    @staticmethod
    def forward(ctx: Any, states: Tensor, neighbourhoods: Tensor) -> Tensor:
        """Return the ``states`` of each node's neighbours."""
        ctx.save_for_backward(neighbourhoods)
        # PyTorch copies the same bytes 8 times as fast when they are viewed as float32.
        return _gather_neighbourhoods(states.view(torch.float32), neighbourhoods).view(states.dtype)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        """Sum each node's gradients by a gather, since the neighbour relation is symmetric."""
        (neighbourhoods,) = ctx.saved_tensors
        opposite_slots = torch.tensor(_OPPOSITE_SLOTS).to(neighbourhoods.device, non_blocking=True)
        indices = neighbourhoods * _NEIGHBOURHOOD_SIZE + opposite_slots
        return functional.embedding_bag(indices, gradients[0].reshape(indices.numel(), -1), mode="sum"), None


class GraphLayer(nn.Module):
    """A gated feed-forward layer over each node's neighbourhood."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.mix = nn.Linear(_NEIGHBOURHOOD_SIZE * width, 2 * width, bias=False)
        self.out = nn.Linear(width, width, bias=False)
        nn.init.zeros_(self.out.weight)

    def forward(self, states: Tensor, neighbourhoods: Tensor, node_mask: Tensor, dropout_mask: Tensor | None) -> Tensor:
        """Return the residual update of ``states``. ``node_mask`` is 0 for the padding node and 1 for the others."""
        normalised = self.norm(states).to(node_mask.dtype) * node_mask
        gather = _SymmetricGather.apply if self.training else _gather_neighbourhoods
        gate, value = self.mix(gather(normalised, neighbourhoods)).chunk(2, dim=1)
        hidden = functional.silu(gate) * value
        update: Tensor = self.out(hidden if dropout_mask is None else hidden * dropout_mask)
        return update


class Trunk(nn.Module):
    """An embedding of categorical node features, followed by ``layer_count`` graph layers of ``width`` channels."""

    def __init__(self, vocabulary_size: int, width: int, layer_count: int) -> None:
        super().__init__()
        self.embedding = nn.Linear(vocabulary_size, width, bias=False)
        nn.init.normal_(self.embedding.weight, std=0.1)
        self.layers = nn.ModuleList(GraphLayer(width) for _ in range(layer_count))
        self.norm = nn.LayerNorm(width)

    def run_layers(self, features: Tensor, neighbours_by_layer: Sequence[Tensor], dropout_seed: int | None) -> Tensor:
        """Return the final state of each node, with shape (nodes, width).

        ``features`` has a row of vocabulary indices per node, and each of ``neighbours_by_layer`` has shape (nodes, 4).
        Given a ``dropout_seed``, hidden values and whole layers are dropped at random.
        """
        device = features.device
        node_indices = torch.arange(features.shape[0], device=device)[:, None]
        zeros = torch.zeros(node_indices.shape[0], self.embedding.in_features, device=device)
        states = self.embedding(zeros.scatter(1, features, 1.0))
        node_mask = (node_indices > 0).to(states.dtype)

        dropout_mask = None
        drop_rates = [0.0] * len(self.layers)
        is_dropped = [False] * len(self.layers)
        if dropout_seed is not None:
            # One mask serves every layer, since their hidden values are unrelated.
            draws = torch.rand(states.shape, generator=torch.Generator(device).manual_seed(dropout_seed), device=device)
            dropout_mask = ((draws >= _DROPOUT_RATE) / (1 - _DROPOUT_RATE)).to(states)
            drop_rates = np.linspace(0, 2 * _MEAN_LAYER_DROP_RATE, len(self.layers), endpoint=False).tolist()
            is_dropped = (np.random.default_rng(dropout_seed).random(len(drop_rates)) < drop_rates).tolist()

        states = states.float()
        for index, (layer, neighbours) in enumerate(zip(self.layers, neighbours_by_layer, strict=True)):
            if not is_dropped[index]:
                update = layer(states, torch.cat([node_indices, neighbours], dim=1), node_mask, dropout_mask)
                states = torch.add(states, update, alpha=1 / (1 - drop_rates[index]))
        normalised: Tensor = self.norm(states)
        return normalised
