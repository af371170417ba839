"""The learned predictor: a network predicts a density over each bond's rotation, and a second network refines it.

A density is a mixture on SO(3), held as an array of shape (components, parameters). The refinement moves it towards the
rotations of homologous bonds in a snapshot.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa

from hbindex.models.calibration import Calibration, LogOddsLine
from hbindex.models.onnx_network import OnnxNetwork
from hbindex.models.registry import ModelDirectory, has_model, load_network
from hbindex.patterns.topology import Topology
from hbindex.prediction.graph import LAYER_COUNT, build_graph
from hbindex.prediction.homologues import HomologueFeatures, HomologueIndex
from hbindex.rotations import mixture
from hbindex.rotations.algebra import mirror_rotations, to_quaternions, to_rotation_vectors
from hbindex.rotations.density import PARAMETERS_PER_COMPONENT
from hbindex.store.snapshot import Snapshot
from hbindex.support import arrow
from hbindex.support.arrays import Floats, Ints
from hbindex.support.errors import log
from hbindex.support.parallel import map_in_threads, split_into_slices

# The stems of the two ONNX files' names.
ROTATION_MODEL_NAME = "rotations"
REFINER_MODEL_NAME = "precedents"

_TARGET_CHUNK_NODES = 1000  # per run of the network, where the graph can be split without cutting an edge
_MAX_CHUNK_NODES = 8000  # per run, where it cannot
# Bonds per vectorised call. Larger batches overflow the CPU cache, and with smaller ones threads wait for each other.
_ESTIMATE_BATCH_SIZE = 384
_P_VALUE_BATCH_SIZE = 64
_ESTIMATE_COLUMN_COUNT = 5  # a quaternion, and then a raw confidence
_MIN_PROBABILITY = 1e-5


@dataclass(frozen=True)
class HomologueRefiner:
    """The second network, which moves a bond's density towards the rotations of its homologous bonds in ``index``."""

    network: OnnxNetwork
    calibration: Calibration
    index: HomologueIndex

    @classmethod
    def load(cls, models: ModelDirectory, snapshot: Snapshot) -> HomologueRefiner | None:
        """Load the network from ``models`` and index ``snapshot``. Log and return None if either lacks the data."""
        if not snapshot.has_bond_patterns:
            log.info("%s is slim or of format 1, so the learned model uses no homologous bonds", snapshot.path.name)
            return None
        if not has_model(f"{REFINER_MODEL_NAME}.onnx", models):
            log.info(
                "the models directory has no %s.onnx, so the learned model uses no homologous bonds; "
                '`hbindex.train` writes it with `only="precedents"`',
                REFINER_MODEL_NAME,
            )
            return None
        network = load_network(REFINER_MODEL_NAME, models)
        return cls(
            network, Calibration.from_network(network, REFINER_MODEL_NAME), HomologueIndex.from_snapshot(snapshot)
        )

    def refine_mixtures(self, mixtures: Floats, homologues: HomologueFeatures, bond_indices: Ints) -> Floats:
        """Refine ``mixtures``, whose rows correspond to the rows ``bond_indices`` of ``homologues``."""
        return self.network(
            mixtures=mixture.select_top_components(mixtures),
            features=homologues.features[bond_indices],
            quaternions=homologues.quaternions[bond_indices],
        )


@dataclass(frozen=True)
class LearnedPredictor:
    """Predicts rotations with the rotation network, and computes the p-values of observed rotations.

    Only predictions use ``refiner``. P-values do not, since a homologue may share the error that they should detect.
    """

    network: OnnxNetwork
    calibration: Calibration
    refiner: HomologueRefiner | None = None

    @classmethod
    def load(cls, models: ModelDirectory = None, snapshot: Snapshot | None = None) -> LearnedPredictor:
        """Load the networks from the directory ``models``. Predictions use the homologous bonds of ``snapshot``."""
        network = load_network(ROTATION_MODEL_NAME, models)
        calibration = Calibration.from_network(network, ROTATION_MODEL_NAME)
        refiner = HomologueRefiner.load(models, snapshot) if snapshot else None
        return cls(network, calibration, refiner)

    def __call__(self, topology: Topology) -> pa.Table:
        """Return a row per bond of ``topology``, with the predicted rotation vector and its ``confidence``."""
        refiner = self.refiner
        homologues = refiner.index.find_homologues(topology) if refiner else None
        has_homologue = homologues.has_homologue if homologues else np.zeros(len(topology.donors), bool)

        def estimate_chunk(mixtures: Floats, bond_indices: Ints) -> Floats:
            """Estimate the rotations of ``bond_indices`` from their ``mixtures``, refined by any homologous bonds."""
            estimates = np.empty((len(bond_indices), _ESTIMATE_COLUMN_COUNT))
            is_refined = has_homologue[bond_indices]
            if not is_refined.all():
                estimates[~is_refined] = _estimate_rotations(mixtures[~is_refined])
            if refiner and homologues and is_refined.any():
                refined_mixtures = refiner.refine_mixtures(mixtures[is_refined], homologues, bond_indices[is_refined])
                estimates[is_refined] = _estimate_rotations(refined_mixtures)
            return estimates

        estimates = self._map_mixtures(topology, estimate_chunk, row_shape=(_ESTIMATE_COLUMN_COUNT,))
        raw_confidence = estimates[:, 4]
        confidence = _calibrate_confidence(raw_confidence, self.calibration.confidence)
        if refiner and homologues:
            for bond_mask, line in (
                (homologues.was_searched, refiner.calibration.confidence_without_homologues),
                (has_homologue, refiner.calibration.confidence),  # overrides the first where both apply
            ):
                confidence[bond_mask] = _calibrate_confidence(raw_confidence[bond_mask], line)
        # Adding 0.0 turns -0.0 into 0.0.
        rotations = mirror_rotations(to_rotation_vectors(estimates[:, :4]), topology.is_mirrored).round(6) + 0.0
        return pa.table(arrow.to_vector_columns("predicted", rotations) | {"confidence": confidence.round(4)})

    def predict_mixtures(self, topology: Topology) -> Floats:
        """Return the main components of the unrefined mixture of each bond of ``topology``: the refiner's input."""
        row_shape = mixture.TOP_COMPONENT_COUNT, PARAMETERS_PER_COMPONENT
        main_components = self._map_mixtures(
            topology, lambda mixtures, _: mixture.select_top_components(mixtures), row_shape
        )
        return main_components.astype(np.float32)

    def compute_p_values(self, topology: Topology, observed: Floats) -> Floats:
        """Return, for each bond of ``topology``, the probability of a rotation at least as unlikely as ``observed``.

        ``observed`` holds rotation vectors in radians, with shape (bonds, 3).
        """
        p_values, _ = self.compute_p_values_and_densities(topology, observed, 0)
        return p_values

    def compute_p_values_and_densities(
        self, topology: Topology, observed: Floats, p_value_threshold: float
    ) -> tuple[Floats, dict[int, Floats]]:
        """Return the p-values of the ``observed`` rotation vectors of the bonds of ``topology``.

        Also return the mixture of each bond whose p-value is below ``p_value_threshold``, keyed by bond index.
        """
        quaternions = to_quaternions(mirror_rotations(observed, topology.is_mirrored)).astype(np.float32)
        outlier_mixtures: dict[int, Floats] = {}

        def score_chunk(mixtures: Floats, bond_indices: Ints) -> Floats:
            """Compute the p-values of ``bond_indices`` from their ``mixtures``, and keep the outliers' densities."""
            tail_probabilities = [
                mixture.compute_tail_probability(mixtures[batch], quaternions[bond_indices[batch]])
                for batch in split_into_slices(len(bond_indices), _P_VALUE_BATCH_SIZE)
            ]
            p_values = self.calibration.calibrate_p_values(np.concatenate(tail_probabilities, dtype=np.float64))
            is_outlier = p_values < p_value_threshold
            outlier_mixtures.update(zip(bond_indices[is_outlier].tolist(), mixtures[is_outlier], strict=True))
            return p_values

        return self._map_mixtures(topology, score_chunk, row_shape=()), outlier_mixtures

    def _map_mixtures(
        self, topology: Topology, reduce_chunk: Callable[[Floats, Ints], Floats], row_shape: tuple[int, ...]
    ) -> Floats:
        """Run the network on chunks of ``topology`` in threads, and return a result of ``row_shape`` per bond.

        ``reduce_chunk`` takes a chunk's mixtures and bond indices, and returns those bonds' results.
        """
        inputs = build_graph(topology.mask_placeholders())
        results = np.zeros((len(inputs.bond_nodes), *row_shape))
        bond_order = np.argsort(inputs.bond_nodes[:, 0], kind="stable")
        sorted_donor_nodes = inputs.bond_nodes[bond_order, 0]

        def run_chunk(node_range: tuple[int, int]) -> None:
            """Run the network for the bonds whose donors are in ``node_range``, and pass on their mixtures."""
            start_node, stop_node = node_range
            bond_indices = bond_order[slice(*np.searchsorted(sorted_donor_nodes, node_range))]
            if not len(bond_indices):
                return
            acceptor_nodes = inputs.bond_nodes[bond_indices, 1]
            nodes = _find_receptive_field(inputs.neighbours, np.r_[0, start_node:stop_node, acceptor_nodes])
            # Renumber the subgraph. A neighbour outside it becomes the padding node.
            neighbours = np.searchsorted(nodes, inputs.neighbours[nodes]) % len(nodes)
            neighbours[nodes[neighbours] != inputs.neighbours[nodes]] = 0
            bond_nodes = np.searchsorted(nodes, inputs.bond_nodes[bond_indices])
            mixtures = self.network(features=inputs.features[nodes], neighbours=neighbours, ends=bond_nodes)
            results[bond_indices] = reduce_chunk(mixtures, bond_indices)

        map_in_threads(run_chunk, _split_nodes(inputs.neighbours))
        return results


def compute_log_odds(probabilities: Floats) -> Floats:
    """Return the log odds of ``probabilities``, which are first clipped away from 0 and 1."""
    clipped = probabilities.astype(np.float64).clip(_MIN_PROBABILITY, 1 - _MIN_PROBABILITY)
    return np.asarray(np.log(clipped / (1 - clipped)))


def _calibrate_confidence(raw_confidence: Floats, line: LogOddsLine) -> Floats:
    """Apply the linear map ``line`` to the log odds of ``raw_confidence``, and return probabilities."""
    slope, intercept = line
    return np.asarray(1 / (1 + np.exp(-slope * compute_log_odds(raw_confidence) - intercept)))


def _estimate_rotations(mixtures: Floats) -> Floats:
    """Return a row for each of ``mixtures``: the quaternion of its point estimate, and then its raw confidence."""
    batches = split_into_slices(len(mixtures), _ESTIMATE_BATCH_SIZE)
    return np.vstack([np.column_stack(mixture.estimate_rotation(mixtures[batch])) for batch in batches])


def _split_nodes(neighbours: Ints) -> list[tuple[int, int]]:
    """Split the graph with the adjacency array ``neighbours`` into (start, stop) ranges of nodes, one per network run.

    Where possible, a range ends at a point that no edge crosses.
    """
    node_count = len(neighbours)
    free_boundaries = np.flatnonzero(np.maximum.accumulate(neighbours.max(axis=1)) <= np.arange(node_count)) + 1
    boundaries = [1]
    while boundaries[-1] < node_count:
        start = boundaries[-1]
        next_index = int(np.searchsorted(free_boundaries, start + _TARGET_CHUNK_NODES))
        next_boundary = int(free_boundaries[min(next_index, len(free_boundaries) - 1)])
        boundaries.append(min(next_boundary, start + _MAX_CHUNK_NODES))
    return list(pairwise(boundaries))


def _find_receptive_field(neighbours: Ints, nodes: Ints) -> Ints:
    """Return, sorted, ``nodes`` and all nodes within ``LAYER_COUNT`` edges of them in the adjacency ``neighbours``."""
    visited = np.unique(nodes)
    frontier = visited
    for _ in range(LAYER_COUNT):
        frontier = np.setdiff1d(neighbours[frontier], visited)
        if not len(frontier):
            break
        visited = np.union1d(visited, frontier)
    return visited
