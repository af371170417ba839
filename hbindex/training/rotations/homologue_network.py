"""The network that moves a bond's predicted density towards its homologous bonds' rotations, and its training task."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from hbindex.prediction.homologues import FEATURE_COUNT, HomologueFeatures
from hbindex.rotations.density import compute_weighted_log_densities
from hbindex.support.arrays import Floats
from hbindex.training.rotations.network import PARAMETER_GROUP_SIZES

_HOMOLOGUE_WIDTH = 32  # channels per homologous bond
_PAIR_WIDTH = 12  # channels per pair of a mixture component and a homologous bond
_MIN_LOG_VALUE = -10  # log densities and log weights are clamped to this
_MAX_LOG_ATTRACTION = 3
_AGREEMENT_SHARPNESS = 100  # two rotations 16° apart have an agreement of 1/e
_BATCH_SIZE = 512  # bonds


def _create_perceptron(input_size: int, output_size: int) -> nn.Module:
    return nn.Sequential(nn.Linear(input_size, _HOMOLOGUE_WIDTH), nn.SiLU(), nn.Linear(_HOMOLOGUE_WIDTH, output_size))


class HomologueNetwork(nn.Module):
    """Maps a bond's mixture and its homologous bonds to a refined mixture of the same shape.

    For each pair of a component and a homologous bond, it predicts an attraction and an increment to the component's
    log weight. A centre moves to the mean of itself and the homologous rotations, weighted by their attractions. The
    component narrows with their sum, as a posterior would.
    """

    def __init__(self) -> None:
        super().__init__()
        self.alone = _create_perceptron(FEATURE_COUNT + 2, _HOMOLOGUE_WIDTH)  # encodes each homologous bond
        self.among_others = _create_perceptron(2 * _HOMOLOGUE_WIDTH, _PAIR_WIDTH)  # combines that with the slots' mean
        self.pair = nn.Linear(4, _PAIR_WIDTH)
        self.head = nn.Linear(_PAIR_WIDTH, 2)
        self.narrowing = nn.Parameter(torch.tensor(0.5))
        with torch.no_grad():
            self.head.weight *= 0.1
            self.head.bias.copy_(torch.tensor([-2.0, 0.0]))

    def forward(self, mixtures: Tensor, features: Tensor, quaternions: Tensor) -> Tensor:
        """Refine ``mixtures``, given the ``features`` and ``quaternions`` of a ``HomologueFeatures``."""
        log_weights, centres, log_diagonals, lower_triangles = torch.split(mixtures, PARAMETER_GROUP_SIZES, dim=2)
        is_used = features[..., :1]  # 1 for a slot that holds a homologous bond, and otherwise 0
        log_densities = compute_weighted_log_densities(torch, mixtures, quaternions.mT).clamp(min=_MIN_LOG_VALUE)
        agreements = torch.exp(_AGREEMENT_SHARPNESS * ((quaternions @ quaternions.mT).abs() - 1)) @ is_used
        inputs = torch.cat([features, log_densities.amax(1)[..., None] / 4, (agreements - 1) / 2], dim=2)
        encodings = self.alone(inputs) * is_used
        mean_encodings = encodings.mean(1, keepdim=True).expand_as(encodings)
        encodings = self.among_others(torch.cat([encodings, mean_encodings], dim=2))

        # The pair arrays have shape (bonds, components, homologous bonds).
        cosines = centres @ quaternions.mT
        log_distances = torch.log(1.001 - cosines * cosines) / 2 + 2
        sharpness = log_diagonals.mean(2, keepdim=True) - 2.5
        pair_features = log_densities / 4, log_distances, sharpness, log_weights.clamp(min=_MIN_LOG_VALUE) / 4
        pair_inputs = torch.stack([feature.expand_as(log_densities) for feature in pair_features], dim=3)
        pair_states = functional.silu(self.pair(pair_inputs) + encodings[:, None])
        log_attractions, weight_increments = self.head(pair_states).unbind(3)
        attractions = log_attractions.clamp(max=_MAX_LOG_ATTRACTION).exp() * is_used.mT

        centres = functional.normalize(centres + (attractions * cosines.sign()) @ quaternions, dim=2)
        log_diagonals = log_diagonals + self.narrowing * torch.log(1 + attractions.sum(2, keepdim=True))
        log_weights = (log_weights + weight_increments @ is_used).log_softmax(1)
        return torch.cat([log_weights, centres, log_diagonals, lower_triangles], dim=2)


class HomologueTask:
    """Each batch is a random sample of the bonds that have a homologous bond."""

    def __init__(self, mixtures: Floats, homologues: HomologueFeatures, observed: Floats, seed: int) -> None:
        """Store a row per bond: its unrefined ``mixtures``, its ``homologues``, and its ``observed`` quaternion."""
        self._arrays = mixtures, homologues.features, homologues.quaternions, observed.astype(np.float32)
        self._seed = seed
        self._bond_indices = np.flatnonzero(homologues.has_homologue)
        self.steps_per_epoch = math.ceil(len(self._bond_indices) / _BATCH_SIZE)

    def make_batch(self, step: int) -> list[Tensor]:
        """Return the network's three inputs for ``step``, and the observed quaternions."""
        bond_indices = np.random.default_rng([self._seed, step]).choice(self._bond_indices, _BATCH_SIZE)
        return [torch.from_numpy(array[bond_indices]) for array in self._arrays]

    @staticmethod
    def compute_loss(network: HomologueNetwork, batch: list[Tensor]) -> Tensor:
        """Return the mean negative log likelihood of the observed rotations in ``batch``."""
        *inputs, observed = batch
        with torch.autocast(observed.device.type, enabled=False):  # bfloat16 is too coarse for a rotation
            log_densities: Tensor = compute_weighted_log_densities(torch, network(*inputs), observed[..., None])
        return -log_densities[..., 0].logsumexp(1).mean()
