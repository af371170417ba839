"""The peptide check: a p-value for each peptide unit's orientation, and the rotation that would repair it.

A peptide unit is C and O of one residue with N and H of the next. Once the CA atoms are fixed, its only degree of
freedom is its angle about the CA→CA axis. A network predicts a distribution over that angle from the atoms around it.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from hbindex.geometry.backbone import Backbone
from hbindex.geometry.bonds import Bonds
from hbindex.geometry.gained_bonds import find_gained_bonds
from hbindex.geometry.peptide_features import ANGLE_COUNT, ROTATION_ANGLES, build_network_inputs
from hbindex.geometry.peptide_units import CATEGORY_COUNT, PeptideUnits, classify_residues
from hbindex.geometry.rows import build_chain_columns, build_file_column
from hbindex.models.calibration import Calibration
from hbindex.models.onnx_network import OnnxNetwork
from hbindex.models.registry import ModelDirectory, load_network
from hbindex.structure.chain import format_residue_labels
from hbindex.support import arrow
from hbindex.support.arrays import Array, Bools, Floats, Ints, compute_dot_products, compute_offsets
from hbindex.support.parallel import map_in_threads, split_into_slices

MODEL_NAME = "peptides"
# The columns of ``validate(by_peptide=True)``.
PEPTIDE_SCORE_SCHEMA = pa.schema(
    [
        ("entry", pa.string()),
        ("model", pa.int32()),
        ("chain", pa.string()),
        ("residue", pa.string()),
        ("residue_name", pa.string()),
        ("p_value", pa.float64()),
        ("turn", pa.float64()),
        ("gained_bonds", pa.int32()),
        ("gained_donor", pa.string()),
        ("gained_acceptor", pa.string()),
        ("file", pa.string()),
    ]
)
_MIN_ERROR_RADIANS = 1.0  # a peptide unit that is further than this from its true angle is misoriented
_ERROR_SIGMOID_WIDTH_RADIANS = 0.15  # softens that threshold
_PEAK_WIDTH_RADIANS = 0.35  # of the Gaussian kernel that locates the distribution's highest peak
_RESIDUES_PER_THREAD = 4000
_NETWORK_BATCH_SIZE = 400  # peptide units


def _wrap_angles(angles: Floats) -> Floats:
    """Wrap ``angles``, in radians, into [-π, π)."""
    return np.asarray((angles + np.pi) % (2 * np.pi) - np.pi)


# Each has a row and a column per sampled angle. The kernels weight the angles near to, and far from, the row's angle.
_ANGLE_DISTANCES = np.abs(_wrap_angles(ROTATION_ANGLES - ROTATION_ANGLES[:, None]))
_PEAK_KERNEL = np.exp(-((_ANGLE_DISTANCES / _PEAK_WIDTH_RADIANS) ** 2) / 2).astype(np.float32)
_ERROR_KERNEL = 1 / (1 + np.exp((_MIN_ERROR_RADIANS - _ANGLE_DISTANCES) / _ERROR_SIGMOID_WIDTH_RADIANS)).astype(
    np.float32
)


@dataclass(frozen=True)
class PeptideScores:
    """The scores of a batch of chains, one row per peptide unit. Residues are indices in the batch's backbone."""

    residues: Ints  # the residue with the C=O
    next_residues: Ints  # the residue with the N-H
    p_values: Floats
    rotation_angles: Floats  # to the most probable orientation, in degrees, right-handed about CA(i)→CA(i+1)
    gained_partners: Ints  # (2, rows): after that rotation, the new donor to the C=O and acceptor of the N-H, or -1


@dataclass(frozen=True)
class PeptideCheck:
    """Scores peptide units with the peptide network and its calibration."""

    network: OnnxNetwork
    calibration: Calibration

    @classmethod
    def load(cls, models: ModelDirectory = None) -> PeptideCheck:
        """Load the peptide network from the directory ``models``, or the built-in one if that has none."""
        network = load_network(MODEL_NAME, models, fallback_to_built_in=True)
        return cls(network, Calibration.from_network(network, MODEL_NAME))

    def __call__(self, bonds: Bonds) -> PeptideScores:
        """Score every peptide unit in the chains of ``bonds``."""
        letters, is_mirrored = classify_residues(bonds.chains)
        backbone = bonds.backbone
        # Only chains with the same model index interact, so an isolated chain gets a unique one.
        is_isolated = bonds.single_chains | np.isin(backbone.chain_index, bonds.overlapping_chains)
        model_indices = np.where(is_isolated, backbone.model_index[-1] + 1 + backbone.chain_index, backbone.model_index)

        def score_chunk(chunk: slice) -> list[Array]:
            """Return the fields of ``PeptideScores`` for the residues in ``chunk``, with odds instead of p-values."""
            chunk_backbone = backbone[chunk]
            peptide_units = PeptideUnits.from_backbone(chunk_backbone, letters[chunk], is_mirrored[chunk])
            neighbour_pairs = peptide_units.find_neighbours(model_indices[chunk] - model_indices[chunk].min())
            odds, angles = self.score_peptide_units(chunk_backbone, letters[chunk], peptide_units, neighbour_pairs)
            partners = find_gained_bonds(bonds, chunk.start, peptide_units, neighbour_pairs, angles)
            degrees = np.degrees(np.where(is_mirrored[chunk][peptide_units.rows], -angles, angles))
            return [peptide_units.rows + chunk.start, peptide_units.next_rows + chunk.start, odds, degrees, partners]

        chunk_results = map_in_threads(score_chunk, backbone.split_by_model(_RESIDUES_PER_THREAD))
        columns = [np.concatenate(column, axis=-1) for column in zip(*chunk_results, strict=True)]
        residues, next_residues, odds, rotation_angles, gained_partners = columns
        p_values = arrow.round_to_significant_digits(self.calibration.calibrate_p_values(odds)).to_numpy()
        return PeptideScores(residues, next_residues, p_values, rotation_angles, gained_partners)

    def score_peptide_units(
        self, backbone: Backbone, letters: Ints, peptide_units: PeptideUnits, neighbour_pairs: tuple[Ints, Ints]
    ) -> tuple[Floats, Floats]:
        """Compute the odds that each of ``peptide_units`` is correctly oriented, and its best rotation angle.

        Args:
            backbone: The residues that ``peptide_units`` refer to.
            letters: Each residue's one-letter code, as a byte.
            peptide_units: The peptide units to score.
            neighbour_pairs: Two arrays of indices in ``peptide_units``: the pairs that are close in space.

        Returns:
            Two arrays of shape (peptide units,): the uncalibrated odds, scaled for the peptide unit's type; and the
            rotation to the most probable angle, in radians, in the peptide unit's frame (mirrored in an all-D chain).
        """
        if not len(peptide_units):
            return np.zeros(0), np.zeros(0)
        inputs = build_network_inputs(backbone, letters, peptide_units, neighbour_pairs)
        observed_angles = peptide_units.compute_angles()
        odds_batches = []
        angle_batches = []
        for batch in split_into_slices(len(peptide_units), _NETWORK_BATCH_SIZE):
            log_probabilities = self.network(**{name: values[batch] for name, values in inputs.items()})
            probabilities = np.exp(log_probabilities)
            odds_batches.append(_compute_odds(log_probabilities, probabilities, observed_angles[batch]))
            angle_batches.append(_wrap_angles(_find_peak_angles(probabilities) - observed_angles[batch]))
        scale_factors = np.take(
            self.calibration.odds_scale_factors or [1] * CATEGORY_COUNT, peptide_units.assign_categories()
        )
        return np.concatenate(odds_batches) * scale_factors, np.concatenate(angle_batches)


def _compute_odds(log_probabilities: Floats, probabilities: Floats, observed_angles: Floats) -> Floats:
    """Compute the probability at each of ``observed_angles`` (radians) over the probability far from that angle.

    ``probabilities`` and ``log_probabilities`` have shape (peptide units, sampled angles). The log odds are
    interpolated linearly between the two nearest sampled angles.
    """
    log_odds = log_probabilities - np.log(probabilities @ _ERROR_KERNEL + 1e-12)
    fractional_indices = observed_angles * ANGLE_COUNT / (2 * np.pi)
    lower_indices = np.floor(fractional_indices).astype(np.int64)
    upper_weights = fractional_indices - lower_indices
    row_indices = np.arange(len(observed_angles))
    lower_log_odds = log_odds[row_indices, lower_indices % ANGLE_COUNT]
    upper_log_odds = log_odds[row_indices, (lower_indices + 1) % ANGLE_COUNT]
    return np.asarray(np.exp(lower_log_odds * (1 - upper_weights) + upper_log_odds * upper_weights))


def _find_peak_angles(probabilities: Floats) -> Floats:
    """Return the circular mean, in radians, of the highest peak in each row of ``probabilities`` over the angles."""
    peak_indices = np.argmax(probabilities @ _PEAK_KERNEL, axis=1)
    peak_weights = probabilities * _PEAK_KERNEL[peak_indices]
    return np.asarray(
        np.arctan2(
            compute_dot_products(peak_weights, np.sin(ROTATION_ANGLES)),
            compute_dot_products(peak_weights, np.cos(ROTATION_ANGLES)),
        )
    )


def build_peptide_table(bonds: Bonds, scores: PeptideScores, output_mask: Bools) -> pa.Table:
    """Build the rows of ``validate(by_peptide=True)`` for the ``scores`` where ``output_mask`` is True."""
    chains = bonds.chains
    chain_indices = bonds.backbone.chain_index
    numbers = np.concatenate([chain.numbers for chain in chains])
    insertion_codes = np.concatenate([chain.insertion_codes for chain in chains])
    residue_names = np.concatenate([chain.residue_names for chain in chains])

    def format_partners(partners: Ints) -> pa.Array:
        """Return a label such as ``A:52`` for each residue index in ``partners``, or null where it is -1."""
        has_partner = partners >= 0
        partner_residues = partners[has_partner]
        chain_names = [chains[index].name for index in chain_indices[partner_residues].tolist()]
        labels = format_residue_labels(numbers[partner_residues], insertion_codes[partner_residues]).tolist()
        texts = [f"{name}:{label.decode('latin-1')}" for name, label in zip(chain_names, labels, strict=True)]
        text_indices = pa.array(compute_offsets(has_partner)[:-1], mask=~has_partner)
        return pa.array(texts, pa.string()).take(text_indices)

    residues = scores.residues[output_mask]
    gained_partners = scores.gained_partners[:, output_mask]
    gained_donors, gained_acceptors = gained_partners
    columns = [
        *build_chain_columns(chains, chain_indices[residues]).values(),
        arrow.to_string_column(format_residue_labels(numbers[residues], insertion_codes[residues])),
        arrow.to_string_column(residue_names[residues]),
        scores.p_values[output_mask],
        arrow.to_rounded_column(scores.rotation_angles[output_mask], 1),
        (gained_partners >= 0).sum(axis=0, dtype=np.int32),
        format_partners(gained_donors),
        format_partners(gained_acceptors),
        build_file_column(chains, chain_indices[residues]),
    ]
    return pa.table(columns, schema=PEPTIDE_SCORE_SCHEMA)
