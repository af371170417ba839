"""The rotation network's training batches and loss.

Besides each bond's rotation, the network learns auxiliary targets that prediction does not use: φ and ψ, the DSSP
class, burial, and the poses of nearby peptide units. They give more supervision per residue, which delays overfitting.
"""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from hbindex.patterns.topology import Topology
from hbindex.prediction.graph import build_graph
from hbindex.rotations.algebra import compute_xy_axes, split_quaternions
from hbindex.rotations.density import compute_weighted_log_densities
from hbindex.support.arrays import Ints, concatenate_ranges, mark_run_starts
from hbindex.training.corpus import LABEL_CLASS_COUNTS, NO_LABEL, Corpus
from hbindex.training.rotations.augmentation import augment_topology
from hbindex.training.rotations.network import RotationNetwork

_BASE_BATCH_SIZE = 6144  # positions
# A run that would exceed this many steps multiplies its batch size by up to this factor, which keeps a GPU busy.
_TARGET_STEP_COUNT = 20_000
_MAX_BATCH_MULTIPLIER = 8
_BONDS_PER_POSITION = 5 / 8  # a batch's bonds are padded or truncated to this ratio, so that all have one shape

# The peptide units whose poses a node predicts. Each is a column of `neighbours` to follow (2 and 3 are the bond
# partners, and None is the node itself), and then a number of steps along the chain.
_POSE_TARGETS: list[tuple[int | None, int]] = [
    *((None, step) for step in (-2, -1, 1, 2, 3, 4)),
    *((column, step) for column in (2, 3) for step in (-2, -1, 0, 1, 2)),
]
_POSE_SIZE = 9  # two axes and a displacement
_DISPLACEMENT_SCALE_ANGSTROMS = 5
_POSE_ERROR_OFFSET = 0.02  # bounds the logarithm of a squared error from below
_AUXILIARY_OUTPUT_SIZES = [*LABEL_CLASS_COUNTS, _POSE_SIZE * len(_POSE_TARGETS)]
AUXILIARY_OUTPUT_COUNT = sum(_AUXILIARY_OUTPUT_SIZES)
# Tuned on the validation set.
_LABEL_LOSS_WEIGHT = 0.12
_POSE_LOSS_WEIGHT = 0.2


class RotationTask:
    """In each epoch, the complexes of ``corpus`` are shuffled, concatenated and cut into batches of ``batch_size``."""

    def __init__(self, corpus: Corpus, seed: int, epochs: float = 1) -> None:
        """Prepare ``corpus`` for a run of ``epochs``, which determines the batch size."""
        self._corpus = corpus
        self._seed = seed
        position_count = len(corpus.letters)
        self._donated_bonds = np.full(position_count, -1, np.int32)
        self._donated_bonds[corpus.topology.donors] = np.arange(len(corpus.quaternions))
        multiplier = math.ceil(epochs * position_count / _BASE_BATCH_SIZE / _TARGET_STEP_COUNT)
        self.batch_size = _BASE_BATCH_SIZE * min(multiplier, _MAX_BATCH_MULTIPLIER)
        self.steps_per_epoch = math.ceil(position_count / self.batch_size)
        self._epoch = -1
        self._shuffled_positions: Ints = np.zeros(0, np.int64)  # the corpus's positions, in the order of that epoch
        self._shuffled_index = np.zeros(position_count, np.int64)  # the inverse permutation

    def make_batch(self, step: int) -> list[Tensor]:
        """Return the augmented batch for ``step``, padded with zeros to a fixed shape.

        It has four arrays with a row per node: features, neighbours, poses, and labels shifted so that 0 is no label.
        Two follow with a row per bond, its nodes and its quaternion, and then a dropout seed.
        """
        corpus = self._corpus
        epoch, batch_index = divmod(step, self.steps_per_epoch)
        if epoch != self._epoch:
            self._shuffle_complexes(epoch)
        batch_start = batch_index * self.batch_size
        positions = self._shuffled_positions[batch_start : batch_start + self.batch_size]
        donors = np.flatnonzero(self._donated_bonds[positions] >= 0)
        bond_indices = self._donated_bonds[positions[donors]]
        acceptors = self._shuffled_index[corpus.topology.acceptors[bond_indices]] - batch_start
        chain_starts = np.flatnonzero(mark_run_starts(np.searchsorted(corpus.chain_bounds, positions, "right")))
        sequence = corpus.letters[positions].tobytes().decode()
        topology = Topology(sequence, donors, acceptors, corpus.topology.twists[bond_indices], starts=chain_starts)

        rng = np.random.default_rng([self._seed, epoch, batch_index])
        topology, is_kept = augment_topology(topology, corpus.is_loop[positions], rng)
        inputs = build_graph(topology)

        node_positions = positions[inputs.positions]
        shifted_labels = corpus.labels[node_positions] - NO_LABEL
        node_arrays = [inputs.features[1:], inputs.neighbours[1:], corpus.poses[node_positions], shifted_labels]
        max_bond_count = int(self.batch_size * _BONDS_PER_POSITION)
        bond_arrays = [inputs.bond_nodes[:max_bond_count], corpus.quaternions[bond_indices[is_kept][:max_bond_count]]]
        padded = [np.pad(array, ((1, self.batch_size - len(array)), (0, 0))) for array in node_arrays]
        padded += [np.pad(array, ((0, max_bond_count - len(array)), (0, 0))) for array in bond_arrays]
        return [*map(torch.from_numpy, padded), torch.tensor(rng.integers(1 << 62))]

    def _shuffle_complexes(self, epoch: int) -> None:
        """Compute the order of the corpus's positions in ``epoch``. The chains of one complex stay adjacent."""
        corpus = self._corpus
        complex_ranks = np.random.default_rng([self._seed, epoch]).permutation(len(corpus.complex_ids))
        chain_order = np.argsort(complex_ranks[corpus.complex_ids], kind="stable")
        self._shuffled_positions = concatenate_ranges(
            corpus.chain_bounds[chain_order], np.diff(corpus.chain_bounds)[chain_order]
        )
        self._shuffled_index[self._shuffled_positions] = np.arange(len(self._shuffled_positions))
        self._epoch = epoch

    @staticmethod
    def compute_loss(network: RotationNetwork, batch: list[Tensor]) -> Tensor:
        """Return the mean negative log likelihood of the rotations in ``batch``, plus the weighted auxiliary losses."""
        features, neighbours, poses, shifted_labels, bond_nodes, quaternions, dropout_seed = batch
        node_states = network.compute_node_states(features, neighbours, int(dropout_seed))
        node_count = len(node_states)
        has_rotation = quaternions.any(1)
        mixtures = network.predict_mixtures(node_states, bond_nodes)
        with torch.autocast(node_states.device.type, enabled=False):
            log_densities = compute_weighted_log_densities(torch, mixtures, quaternions[..., None])[..., 0].logsumexp(1)
            target_poses, has_pose = _compute_relative_poses(neighbours, poses)
        loss = -(log_densities * has_rotation).sum() / has_rotation.sum().clamp(min=1)

        *label_logits, predicted_poses = network.side_head(node_states).float().split(_AUXILIARY_OUTPUT_SIZES, dim=1)
        for column, logits in enumerate(label_logits):
            labels = shifted_labels[:, column].long() + NO_LABEL
            label_loss = functional.cross_entropy(logits, labels, ignore_index=NO_LABEL, reduction="sum")
            loss = loss + _LABEL_LOSS_WEIGHT * label_loss / node_count
        squared_errors = (predicted_poses.reshape(target_poses.shape) - target_poses).square().sum(2)
        pose_loss = ((squared_errors + _POSE_ERROR_OFFSET).log() * has_pose).sum()
        return torch.add(loss, _POSE_LOSS_WEIGHT * pose_loss / node_count)


def _compute_relative_poses(neighbours: Tensor, poses: Tensor) -> tuple[Tensor, Tensor]:
    """Express the ``poses`` of each node's ``_POSE_TARGETS`` in that node's frame, with shape (nodes, targets, 9).

    Also return a mask, with shape (nodes, targets), of the pairs in which both poses are known.
    """
    target_columns = []
    for column, step in _POSE_TARGETS:
        nodes = torch.arange(len(poses), device=poses.device) if column is None else neighbours[:, column]
        for _ in range(abs(step)):
            nodes = neighbours[nodes, 1 if step > 0 else 0]
        target_columns.append(nodes)
    target_nodes = torch.stack(target_columns, dim=1)

    quaternions = poses[:, :4]
    midpoints = poses[:, 4:]
    x_axes, y_axes = (torch.stack(axis, dim=1) for axis in compute_xy_axes(split_quaternions(quaternions)))
    frames = torch.stack([x_axes, y_axes, torch.linalg.cross(x_axes, y_axes)], dim=1)
    displacements = (midpoints[target_nodes] - midpoints[:, None]) / _DISPLACEMENT_SCALE_ANGSTROMS
    vectors = torch.stack([x_axes[target_nodes], y_axes[target_nodes], displacements], dim=2)
    relative_poses = (vectors.flatten(1, 2) @ frames.mT).view(*target_nodes.shape, _POSE_SIZE)
    has_pose = quaternions.abs().sum(1) > 0
    return relative_poses, has_pose[:, None] & has_pose[target_nodes]
