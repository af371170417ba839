"""Training, calibrating and saving the network of the peptide check."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from hbindex.geometry.backbone import Backbone
from hbindex.geometry.peptide_units import PeptideUnits, classify_residues
from hbindex.models.calibration import Calibration
from hbindex.models.onnx_network import OnnxNetwork
from hbindex.structure.chain import Chain
from hbindex.structure.sequence_identity import TrainingChains
from hbindex.support.arrays import Floats, Ints
from hbindex.support.errors import InputError
from hbindex.support.parallel import split_into_slices
from hbindex.training import calibration, export
from hbindex.training.peptides.network import PeptideNetwork
from hbindex.training.peptides.task import PeptideTask
from hbindex.training.run import HOLD_OUT_MODULUS, TrainingRun
from hbindex.training.trainer import TrainingConfig
from hbindex.validation import peptide_check

type ModelChains = list[Chain]  # the chains of one structural model

# Tuned on the validation set.
_LEARNING_RATE = 4e-3
_WEIGHT_DECAY = 0.05

_MAX_SCALE_FACTOR_MODELS = 10_000  # training models on which the odds scale factors are fitted
_SCORING_BATCH_SIZE = 50  # models


class _ScoredPeptideUnits(NamedTuple):
    """A row per peptide unit."""

    odds: Floats
    types: Ints
    chain_indices: Ints


def fit_peptide_network(
    run: TrainingRun, epochs: float, training_models: list[ModelChains], validation_models: list[ModelChains] | None
) -> list[Path]:
    """Train the peptide check on ``training_models``, save it, and return the path of its checkpoint in a list.

    It is calibrated on those ``validation_models`` that share no sequence with a training model. If they are None, some
    of ``training_models`` are held out instead.
    """
    if validation_models is None:
        validation_models = [chains for chains in training_models if _is_held_out(chains)]
        training_models = [chains for chains in training_models if not _is_held_out(chains)]
    training_chains = [chain for chains in training_models for chain in chains]
    training_hashes = {chain.compute_sequence_hash() for chain in training_chains}
    validation_models = [
        chains
        for chains in validation_models
        if training_hashes.isdisjoint(chain.compute_sequence_hash() for chain in chains)
    ]
    if not training_models or _count_peptide_units(validation_models) < calibration.MIN_SAMPLE_COUNT:
        raise InputError(
            f"the peptide check needs {calibration.MIN_SAMPLE_COUNT:,} peptide units held out; give more with `valid=`"
        )

    task = PeptideTask(training_models, run.seed)
    residues, trace, contacts, _ = task.make_batch(0)
    torch.manual_seed(run.seed)
    network = PeptideNetwork(trace_feature_count=trace.shape[1])
    data_id = hashlib.sha256("".join(chain.compute_fingerprint() for chain in training_chains).encode()).hexdigest()
    config = TrainingConfig(epochs, run.seed, _LEARNING_RATE, _WEIGHT_DECAY, data_id)
    checkpoint_path = run.train_model(peptide_check.MODEL_NAME, network, task, config)

    example_inputs = {"residues": residues, "trace": trace, "contacts": contacts}
    model = export.convert_to_onnx(network, example_inputs, TrainingChains(training_hashes, ()))
    fitted_calibration = _fit_calibration(OnnxNetwork(model.SerializeToString()), training_models, validation_models)
    export.save_model(model, run.get_model_path(peptide_check.MODEL_NAME), fitted_calibration)
    return [checkpoint_path]


def _is_held_out(chains: ModelChains) -> bool:
    """Return whether the model with these ``chains`` is kept out of training, by its sequence hash."""
    return chains[0].compute_sequence_hash() % HOLD_OUT_MODULUS == 0


def _count_peptide_units(models: list[ModelChains]) -> int:
    return sum(int(np.count_nonzero(np.diff(chain.positions) == 1)) for chains in models for chain in chains)


def _fit_calibration(
    network: OnnxNetwork, training_models: list[ModelChains], validation_models: list[ModelChains]
) -> Calibration:
    """Fit the odds scale factors of ``network`` on ``training_models``, and its p-values on ``validation_models``.

    The factors use training data because the validation data has too few peptide units of the rarer types.
    """
    check = peptide_check.PeptideCheck(network, Calibration())
    stride = len(training_models) // _MAX_SCALE_FACTOR_MODELS + 1
    training_scores = _score_models(check, training_models[::stride])
    factors = calibration.fit_odds_scale_factors(training_scores.odds, training_scores.types)
    validation_scores = _score_models(check, validation_models)
    scaled_odds = validation_scores.odds * np.take(factors, validation_scores.types)
    return replace(
        calibration.fit_p_value_calibration(scaled_odds, validation_scores.chain_indices), odds_scale_factors=factors
    )


def _score_models(check: peptide_check.PeptideCheck, models: list[ModelChains]) -> _ScoredPeptideUnits:
    """Run ``check`` on every peptide unit of ``models``."""
    chunks = []
    chain_count = 0
    for batch in split_into_slices(len(models), _SCORING_BATCH_SIZE):
        batch_chains = [chain for chains in models[batch] for chain in chains]
        backbone = Backbone.from_chains(models[batch])
        letters, is_mirrored = classify_residues(batch_chains)
        peptide_units = PeptideUnits.from_backbone(backbone, letters, is_mirrored)
        odds, _ = check.score_peptide_units(
            backbone, letters, peptide_units, peptide_units.find_neighbours(backbone.model_index)
        )
        chunks.append((odds, peptide_units.assign_categories(), chain_count + backbone.chain_index[peptide_units.rows]))
        chain_count += len(batch_chains)
    return _ScoredPeptideUnits(*(np.concatenate(column) for column in zip(*chunks, strict=True)))
