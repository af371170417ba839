"""The training batches and the loss of the peptide check."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from hbindex.geometry.backbone import Backbone
from hbindex.geometry.peptide_features import ANGLE_COUNT, build_network_inputs
from hbindex.geometry.peptide_units import PeptideUnits, classify_residues
from hbindex.structure.chain import Chain
from hbindex.support.arrays import Ints
from hbindex.support.parallel import batch_by_size
from hbindex.training.peptides.error_simulation import simulate_peptide_errors
from hbindex.training.peptides.network import PeptideNetwork

_BATCH_RESIDUE_COUNT = 4000
_NOISY_CHAIN_RATE = 0.25
_MAX_NOISE_ANGSTROMS = 0.25  # the standard deviation of each coordinate
_MASKED_CHAIN_RATE = 0.06
_MASKED_RESIDUE_RATE = 0.01
_CHAIN_BREAK_RATE = 0.003  # per peptide bond
_LABEL_SMOOTHING = 1e-4  # keeps the far tail of a log density from falling without bound


class PeptideTask:
    """Each batch is a random sample of ``models`` with simulated errors. The target is the angle before the error."""

    def __init__(self, models: Sequence[Sequence[Chain]], seed: int) -> None:
        self._models = models
        self._seed = seed
        self._residue_counts = [sum(len(chain.sequence) for chain in chains) for chains in models]
        self.steps_per_epoch = math.ceil(sum(self._residue_counts) / _BATCH_RESIDUE_COUNT)

    def make_batch(self, step: int) -> list[Tensor]:
        """Return the network's three inputs for ``step``, and each target angle as a fractional index of the angles."""
        rng = np.random.default_rng([self._seed, step])
        random_indices = (int(rng.integers(len(self._models))) for _ in range(_BATCH_RESIDUE_COUNT))
        model_indices = next(batch_by_size(random_indices, self._residue_counts.__getitem__, _BATCH_RESIDUE_COUNT))
        models = [self._models[index] for index in model_indices]
        letters, is_mirrored = classify_residues([chain for chains in models for chain in chains])
        backbone, error_angles = simulate_peptide_errors(Backbone.from_chains(models), rng)
        backbone = _add_noise_and_breaks(backbone, rng)
        letters = _mask_residues(letters, backbone, rng)

        peptide_units = PeptideUnits.from_backbone(backbone, letters, is_mirrored)
        inputs = build_network_inputs(
            backbone, letters, peptide_units, peptide_units.find_neighbours(backbone.model_index)
        )
        target_angles = (
            peptide_units.compute_angles() - np.where(is_mirrored, -error_angles, error_angles)[peptide_units.rows]
        )
        target_indices = torch.from_numpy(target_angles * ANGLE_COUNT / (2 * np.pi)).float()
        return [*map(torch.from_numpy, inputs.values()), target_indices]

    @staticmethod
    def compute_loss(network: PeptideNetwork, batch: list[Tensor]) -> Tensor:
        """Return the negative log likelihood of ``batch``, interpolated linearly between the two nearest angles."""
        *inputs, target_indices = batch
        log_probabilities = network(*inputs)
        lower_indices = target_indices.floor()
        nearest_indices = (lower_indices.long()[:, None] + torch.arange(2, device=target_indices.device)) % ANGLE_COUNT
        nearest = log_probabilities.gather(1, nearest_indices)
        log_likelihood = torch.lerp(nearest[:, 0], nearest[:, 1], target_indices - lower_indices).mean()
        loss: Tensor = -log_likelihood - _LABEL_SMOOTHING * log_probabilities.mean()
        return loss


def _add_noise_and_breaks(backbone: Backbone, rng: np.random.Generator) -> Backbone:
    """Return ``backbone`` with Gaussian noise on the atoms of some chains, and with a few peptide bonds removed."""
    residue_count = len(backbone.ca)
    chain_count = len(backbone.chain_bounds) - 1
    chain_noise = rng.uniform(0, _MAX_NOISE_ANGSTROMS, chain_count)
    chain_noise[rng.random(chain_count) >= _NOISY_CHAIN_RATE] = 0
    residue_noise = chain_noise[backbone.chain_index, None]
    n, ca, c, o = (
        atoms + residue_noise * rng.normal(size=(residue_count, 3))
        for atoms in (backbone.n, backbone.ca, backbone.c, backbone.o)
    )
    is_linked = backbone.linked & (rng.random(residue_count) > _CHAIN_BREAK_RATE)
    return replace(backbone, n=n, ca=ca, c=c, o=o, linked=is_linked)


def _mask_residues(letters: Ints, backbone: Backbone, rng: np.random.Generator) -> Ints:
    """Return ``letters`` with ``X`` for some whole chains of ``backbone``, and for some single residues."""
    is_masked_chain = rng.random(len(backbone.chain_bounds) - 1) < _MASKED_CHAIN_RATE
    is_masked_residue = rng.random(len(letters)) < _MASKED_RESIDUE_RATE
    return np.where(is_masked_chain[backbone.chain_index] | is_masked_residue, ord("X"), letters)
