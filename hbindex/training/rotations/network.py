"""The rotation network: residual layers that mix each peptide unit with its chain neighbours and bond partners."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from hbindex.prediction.graph import VOCABULARY_SIZE
from hbindex.rotations.density import MIXTURE_COMPONENT_COUNT, PARAMETERS_PER_COMPONENT
from hbindex.training.trunk import Trunk

# A mixture component's parameters: its log weight, its centre quaternion, and then the log diagonal and the lower
# triangle of the matrix that sets its precision.
PARAMETER_GROUP_SIZES = [1, 4, 3, 3]


class RotationNetwork(Trunk):
    """Maps a ``PeptideGraph`` to a mixture density per bond, with shape (bonds, components, parameters)."""

    def __init__(self, width: int, layer_count: int, auxiliary_output_count: int) -> None:
        super().__init__(VOCABULARY_SIZE, width, layer_count)
        self.pair = nn.Linear(2 * width, 2 * width)  # combines the states of a bond's two nodes
        self.mixture_head = nn.Linear(2 * width, MIXTURE_COMPONENT_COUNT * PARAMETERS_PER_COMPONENT)
        self.side_head = nn.Linear(width, auxiliary_output_count)  # predicts the auxiliary targets
        with torch.no_grad():
            self.mixture_head.weight *= 0.1
            biases = self.mixture_head.bias.zero_().view(MIXTURE_COMPONENT_COUNT, PARAMETERS_PER_COMPONENT)
            biases[:, 1:5].normal_(std=0.5)  # the components start at random centres

    def compute_node_states(self, features: Tensor, neighbours: Tensor, dropout_seed: int | None = None) -> Tensor:
        """Return the trunk's output for the graph with ``features`` and ``neighbours``, with shape (nodes, width)."""
        return self.run_layers(features, [neighbours] * len(self.layers), dropout_seed)

    def predict_mixtures(self, node_states: Tensor, bond_nodes: Tensor) -> Tensor:
        """Return the mixture of each bond, from the two rows of ``node_states`` that ``bond_nodes`` gives it."""
        hidden = functional.silu(self.pair(functional.embedding(bond_nodes, node_states).flatten(1)))
        with torch.autocast(node_states.device.type, enabled=False):  # bfloat16 is too coarse for a helix's rotation
            outputs = self.mixture_head(hidden.float()).reshape(-1, MIXTURE_COMPONENT_COUNT, PARAMETERS_PER_COMPONENT)
        logits, centres, log_diagonals, lower_triangles = outputs.split(PARAMETER_GROUP_SIZES, dim=2)
        log_weights = logits.log_softmax(1)
        centres = functional.normalize(centres, dim=2)
        log_diagonals = 2 + 3 * torch.tanh(log_diagonals / 3)  # bounded to (-1, 5)
        return torch.cat([log_weights, centres, log_diagonals, lower_triangles], dim=2)

    def forward(self, features: Tensor, neighbours: Tensor, bond_nodes: Tensor) -> Tensor:
        """Return the mixture parameters of each bond of ``bond_nodes``, from the nodes' ``features``."""
        return self.predict_mixtures(self.compute_node_states(features, neighbours), bond_nodes)


class RotationEnsemble(nn.Module):
    """Concatenates the mixtures of several rotation networks, giving each network an equal weight."""

    def __init__(self, members: Sequence[nn.Module]) -> None:
        super().__init__()
        self.members = nn.ModuleList(members)

    def forward(self, features: Tensor, neighbours: Tensor, ends: Tensor) -> Tensor:
        """Return each bond's mixture. ``ends`` is the ONNX input name of ``PeptideGraph.bond_nodes``."""
        components = torch.cat([member(features, neighbours, ends) for member in self.members], dim=1)
        return torch.cat([components[..., :1].log_softmax(1), components[..., 1:]], dim=2)
