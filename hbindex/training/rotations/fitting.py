"""Training, calibrating and saving the learned predictor's two networks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import onnx
import pyarrow as pa
import torch

from hbindex.models.calibration import Calibration
from hbindex.models.onnx_network import OnnxNetwork
from hbindex.patterns.topology import UNKNOWN_TWIST, Topology
from hbindex.pipeline.bond_batch import BondBatch
from hbindex.prediction.graph import LAYER_COUNT
from hbindex.prediction.homologues import HomologueIndex
from hbindex.prediction.learned import REFINER_MODEL_NAME, ROTATION_MODEL_NAME, HomologueRefiner, LearnedPredictor
from hbindex.rotations.algebra import to_quaternions
from hbindex.store import lookups
from hbindex.store.locations import SnapshotLocation
from hbindex.store.snapshot import Snapshot, open_snapshot
from hbindex.store.topology_loader import build_stored_topology
from hbindex.structure.sequence_identity import TrainingChains
from hbindex.support import arrow
from hbindex.support.arrays import Bools, Floats, Ints
from hbindex.support.errors import InputError, SnapshotError, format_count, log
from hbindex.training import calibration, export
from hbindex.training.corpus import Corpus
from hbindex.training.rotations.homologue_network import HomologueNetwork, HomologueTask
from hbindex.training.rotations.network import RotationEnsemble, RotationNetwork
from hbindex.training.rotations.task import AUXILIARY_OUTPUT_COUNT, RotationTask
from hbindex.training.run import HOLD_OUT_MODULUS, TrainingRun
from hbindex.training.trainer import TrainingConfig, TrainingJob, train_networks

NETWORK_WIDTH = 128
# Tuned on the validation set.
_ROTATION_LEARNING_RATE = 3e-3
_ROTATION_WEIGHT_DECAY = 0.15
_HOMOLOGUE_LEARNING_RATE = 1e-2
_HOMOLOGUE_WEIGHT_DECAY = 0.01

_MAX_HOMOLOGUE_TRAINING_CHAINS = 5000  # approximate, since whole complexes are sampled
_UNKNOWN_TWIST_MODULUS = 6  # one in this many of those chains has its twists hidden


@dataclass(frozen=True)
class _CalibrationSet:
    """Chains that a network was not trained on. The arrays have a row per bond of ``topology``."""

    topology: Topology
    rotations: Floats
    chain_indices: Ints
    bond_mask: Bools  # the bonds to calibrate on

    @classmethod
    def from_batch(cls, validation_batch: BondBatch, training_chains: TrainingChains) -> _CalibrationSet:
        """Select the chains of ``validation_batch`` that are not near-copies of ``training_chains``."""
        batch = validation_batch.exclude_training_chains(training_chains)
        if not batch.output_mask.any():
            raise InputError("`valid=` needs structures that are not near-copies of the training chains")
        return cls(batch.topology, batch.get_rotations(), batch.get_donor_chain_indices(), batch.output_mask)

    @classmethod
    def from_snapshot(cls, snapshot: Snapshot) -> _CalibrationSet:
        """Load the held-out chains of ``snapshot``."""
        residues, bonds = lookups.fetch_training_rows(snapshot, HOLD_OUT_MODULUS, is_held_out=True)
        return cls(
            topology=build_stored_topology(residues, bonds).topology,
            rotations=arrow.read_vectors(bonds, "rotation"),
            chain_indices=bonds["chain_id"].to_numpy(),
            bond_mask=bonds["chosen"].to_numpy(),
        )


def fit_rotation_ensemble(
    run: TrainingRun, snapshot: Snapshot, member_epochs: Sequence[float], validation_batch: BondBatch | None
) -> list[Path]:
    """Train a rotation network on ``snapshot`` for each of ``member_epochs``, and return their checkpoints' paths.

    They are saved as one quantised ensemble, which is calibrated on ``validation_batch``, or else on held-out chains.
    """
    hold_out_modulus = HOLD_OUT_MODULUS if validation_batch is None else None
    training_chains = lookups.fetch_training_chains(snapshot, hold_out_modulus)
    if validation_batch is None:
        calibration_set = _CalibrationSet.from_snapshot(snapshot)
    else:
        calibration_set = _CalibrationSet.from_batch(validation_batch, training_chains)
    residues, bonds = lookups.fetch_training_rows(snapshot, hold_out_modulus, is_held_out=False)
    if len(bonds) < 2:
        raise InputError("the snapshot has no bonds to train on")
    corpus = Corpus.from_rows(residues, bonds)

    data_id = f"{snapshot.info['content_hash']} {hold_out_modulus}"
    jobs = {}
    for member_index, epochs in enumerate(member_epochs):
        seed = run.seed + member_index
        torch.manual_seed(seed)
        checkpoint_path = run.get_checkpoint_path(f"{ROTATION_MODEL_NAME}_{member_index + 1}")
        jobs[checkpoint_path] = TrainingJob(
            RotationNetwork(NETWORK_WIDTH, LAYER_COUNT, AUXILIARY_OUTPUT_COUNT),
            RotationTask(corpus, seed, epochs),
            TrainingConfig(epochs, seed, _ROTATION_LEARNING_RATE, _ROTATION_WEIGHT_DECAY, data_id),
        )
    train_networks(jobs, run.device, lambda fraction: run.progress(ROTATION_MODEL_NAME, fraction))

    features, neighbours, _, _, bond_nodes, *_ = RotationTask(corpus, run.seed).make_batch(0)
    typical_inputs = {"features": features, "neighbours": neighbours, "ends": bond_nodes}
    ensemble = RotationEnsemble([job.network for job in jobs.values()])
    model = export.convert_to_onnx(ensemble, typical_inputs, training_chains)
    model = export.quantise_model(model, typical_inputs)
    _save_rotation_model(model, calibration_set, run.get_model_path(ROTATION_MODEL_NAME))
    return list(jobs)


def fit_homologue_network(
    run: TrainingRun, snapshot: Snapshot, epochs: float, validation_batch: BondBatch | None
) -> list[Path]:
    """Train the network that refines the output directory's rotation model with homologous bonds from ``snapshot``.

    It is calibrated on ``validation_batch``, or else on held-out chains. Return its checkpoint's path in a list.
    """
    snapshot.require_bonds(needs_templates=True)
    predictor = _load_uncalibrated_predictor(run.output_directory)
    if validation_batch is None:
        if any(key % HOLD_OUT_MODULUS == 0 for key in predictor.network.get_training_hashes()):
            raise InputError("the directory's rotation model held no chains out, so give `valid=` to calibrate on")
        calibration_set = _CalibrationSet.from_snapshot(snapshot)
    else:
        calibration_set = _CalibrationSet.from_batch(validation_batch, predictor.network.load_training_chains())
    hold_out_modulus = HOLD_OUT_MODULUS if validation_batch is None else None
    topology, rotations = _sample_complexes(*lookups.fetch_training_rows(snapshot, hold_out_modulus, is_held_out=False))
    homologues = HomologueIndex.from_snapshot(snapshot).find_homologues(topology)
    bond_count = homologues.has_homologue.sum()
    if bond_count < calibration.MIN_SAMPLE_COUNT:
        raise SnapshotError(
            f'{bond_count:,} bonds have homologous bonds in the snapshot, and `only="precedents"` '
            f"needs {calibration.MIN_SAMPLE_COUNT:,}"
        )

    task = HomologueTask(predictor.predict_mixtures(topology), homologues, to_quaternions(rotations), run.seed)
    torch.manual_seed(run.seed)
    network = HomologueNetwork()
    data_id = snapshot.info["content_hash"]
    config = TrainingConfig(epochs, run.seed, _HOMOLOGUE_LEARNING_RATE, _HOMOLOGUE_WEIGHT_DECAY, data_id)
    checkpoint_path = run.train_model(REFINER_MODEL_NAME, network, task, config)

    mixtures, features, quaternions, _ = task.make_batch(0)
    example_inputs = {"mixtures": mixtures, "features": features, "quaternions": quaternions}
    # No training chains are recorded, since the network is too small to memorise one.
    model = export.convert_to_onnx(network, example_inputs, TrainingChains((), ()))
    _save_refiner_model(model, predictor, snapshot, calibration_set, run.get_model_path(REFINER_MODEL_NAME))
    return [checkpoint_path]


def recalibrate_networks(
    directory: Path, snapshot_location: SnapshotLocation | Snapshot, validation_batch: BondBatch
) -> None:
    """Refit the calibrations of the two networks in ``directory`` to ``validation_batch``, keeping their weights.

    The snapshot at ``snapshot_location`` supplies homologous bonds, if ``directory`` has the network that uses them.
    """
    predictor = _load_uncalibrated_predictor(directory)
    calibration_set = _CalibrationSet.from_batch(validation_batch, predictor.network.load_training_chains())
    bond_count = calibration_set.bond_mask.sum()
    if bond_count < calibration.MIN_SAMPLE_COUNT:
        raise InputError(f"`valid=` has {bond_count:,} new bonds; calibration needs {calibration.MIN_SAMPLE_COUNT:,}")
    refiner_path = directory / f"{REFINER_MODEL_NAME}.onnx"
    if refiner_path.exists():
        with open_snapshot(snapshot_location) as snapshot:
            snapshot.require_bonds(needs_templates=True)
            _save_refiner_model(onnx.load(refiner_path), predictor, snapshot, calibration_set, refiner_path)
    rotation_path = directory / f"{ROTATION_MODEL_NAME}.onnx"
    _save_rotation_model(onnx.load(rotation_path), calibration_set, rotation_path)


def _load_uncalibrated_predictor(directory: Path) -> LearnedPredictor:
    """Load the rotation network in ``directory``, without its calibration or a refiner.

    This bypasses the registry, which would register the file as an input, though it may be one of the run's outputs.
    """
    path = directory / f"{ROTATION_MODEL_NAME}.onnx"
    if not path.is_file():
        raise InputError(f'{path}: no such model; train it first, with `only="rotations"`')
    return LearnedPredictor(OnnxNetwork(path.read_bytes(), path), Calibration())


def _sample_complexes(residues: pa.Table, bonds: pa.Table) -> tuple[Topology, Floats]:
    """Sample whole complexes from ``residues`` and ``bonds``, and hide the twists of some chains.

    Return their topology and their bonds' rotation vectors.
    """
    topology = build_stored_topology(residues, bonds).topology
    chain_count = len(topology.starts)
    stride = chain_count // _MAX_HOMOLOGUE_TRAINING_CHAINS + 1
    chain_mask = topology.find_connected_chains(np.arange(chain_count) % stride == 0)
    sample = topology.select_chains(chain_mask)
    twists = np.where(sample.chain_index[sample.donors] % _UNKNOWN_TWIST_MODULUS == 1, UNKNOWN_TWIST, sample.twists)
    rotations = arrow.read_vectors(bonds, "rotation")[chain_mask[topology.chain_index[topology.donors]]]
    return replace(sample, twists=twists), rotations


def _has_enough_bonds(bond_mask: Bools) -> bool:
    """Return whether ``bond_mask`` selects enough bonds to calibrate on, and log a warning if not."""
    bond_count = int(bond_mask.sum())
    if bond_count < calibration.MIN_SAMPLE_COUNT:
        log.warning(
            "%s held out are too few to calibrate on; give more with `valid=`", format_count(bond_count, "bond")
        )
        return False
    return True


def _save_rotation_model(model: onnx.ModelProto, calibration_set: _CalibrationSet, path: Path) -> None:
    """Write the rotation ``model`` to ``path``, calibrated on ``calibration_set`` if that has enough bonds."""
    fitted_calibration = Calibration()
    if _has_enough_bonds(calibration_set.bond_mask):
        fitted_calibration = calibration.fit_rotation_calibration(
            OnnxNetwork(model.SerializeToString()),
            calibration_set.topology,
            calibration_set.rotations,
            calibration_set.chain_indices,
            calibration_set.bond_mask,
        )
    export.save_model(model, path, fitted_calibration)


def _save_refiner_model(
    model: onnx.ModelProto,
    predictor: LearnedPredictor,
    snapshot: Snapshot,
    calibration_set: _CalibrationSet,
    path: Path,
) -> None:
    """Calibrate ``model`` as the refiner of ``predictor`` on ``calibration_set``, and write it to ``path``.

    Bonds with a homologous bond in ``snapshot`` get one confidence line, and bonds whose search finds none get another.
    If either group is too small, one line is fitted to both.
    """
    index = HomologueIndex.from_snapshot(snapshot)
    homologues = index.find_homologues(calibration_set.topology)
    has_homologue = calibration_set.bond_mask & homologues.has_homologue
    lacks_homologue = calibration_set.bond_mask & homologues.was_searched & ~homologues.has_homologue
    group_masks = [has_homologue, lacks_homologue]
    if min(map(np.count_nonzero, group_masks)) < calibration.MIN_SAMPLE_COUNT:
        group_masks = [has_homologue | lacks_homologue] * 2

    fitted_calibration = Calibration()
    if _has_enough_bonds(group_masks[0]):
        refiner = HomologueRefiner(OnnxNetwork(model.SerializeToString()), Calibration(), index)
        predictions = replace(predictor, refiner=refiner)(calibration_set.topology)
        line_with, line_without = (
            calibration.fit_confidence_line(predictions.filter(mask), calibration_set.rotations[mask])
            for mask in group_masks
        )
        fitted_calibration = Calibration(confidence=line_with, confidence_without_homologues=line_without)
    export.save_model(model, path, fitted_calibration)
