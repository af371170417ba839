"""Each chain's verdict (sound, doubtful, poor or unfolded), from the p-values of its bonds and peptide units."""

import itertools
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from hbindex.geometry.bonds import Bonds
from hbindex.structure.chain import Chain
from hbindex.support import arrow
from hbindex.support.arrays import Bools, Floats, Ints
from hbindex.validation.bond_check import OUTLIER_P_VALUE

# The columns of ``validate(by_chain=True)``.
CHAIN_VERDICT_SCHEMA = pa.schema(
    [
        ("entry", pa.string()),
        ("model", pa.int32()),
        ("chain", pa.string()),
        ("bonds", pa.int64()),
        ("outliers", pa.int64()),
        ("outlier_share", pa.float64()),
        ("percentile", pa.float64()),
        ("units", pa.int64()),
        ("suspect_units", pa.int64()),
        ("suspect_share", pa.float64()),
        ("unit_percentile", pa.float64()),
        ("verdict", pa.string()),
        ("file", pa.string()),
    ]
)
UNFOLDED = "unfolded"
UNFOLDED_MEANING = "too few backbone hydrogen bonds for most of the chain to be folded"
# Thresholds on the probability that a sound chain has as many outliers or, for "doubtful", as low a minimum p-value.
_MAX_DOUBTFUL_PROBABILITY = 0.02
_MAX_POOR_PROBABILITY = 1e-4
_MIN_POOR_OUTLIER_SHARE = 3 * OUTLIER_P_VALUE  # also required, so that a slight excess does not make a long chain poor
_CERTAIN_ERROR_P_VALUE = 1e-5  # of a peptide unit; 2 of 400 good chains have a lower one
_MIN_BONDS_PER_RESIDUE = 0.2  # good chains have a median of 0.54, and the lowest of 400 has 0.26
_MIN_FOLDED_LENGTH = 30  # residues; a shorter peptide is often extended, or held by side chains and disulfides
_MIN_BOND_SEPARATION = 3  # residues; a γ-turn, at 2, also forms in a random coil


class ChainEvidence(NamedTuple):
    """The results of one check, of bonds or of peptide units, for a batch of chains."""

    chain_indices: Ints  # one per bond or peptide unit, as are ``p_values``
    p_values: Floats
    reference_shares: list[float] | None  # the sorted outlier shares of good chains, from the network's calibration


def find_unfolded_chains(bonds: Bonds, is_selected: Bools) -> Bools:
    """Return whether each chain has too few bonds for the number of its residues for which ``is_selected`` is true.

    A bond between chains counts for both, also where each chain is taken alone.
    """
    chain_count = len(bonds.chains)
    chain_indices = bonds.backbone.chain_index
    positions = bonds.backbone.positions
    donors = bonds.pairs.donor
    acceptors = bonds.pairs.acceptor
    is_counted = chain_indices[donors] == chain_indices[acceptors]
    is_counted &= np.abs(positions[donors] - positions[acceptors]) >= _MIN_BOND_SEPARATION
    is_counted &= is_selected[donors] | is_selected[acceptors]
    bond_counts = np.bincount(chain_indices[donors[is_counted]], minlength=chain_count)
    bond_counts += np.bincount(bonds.interchain_bonds.ravel(), minlength=chain_count)
    residue_counts = np.bincount(chain_indices[is_selected], minlength=chain_count)
    return np.asarray((residue_counts >= _MIN_FOLDED_LENGTH) & (bond_counts < _MIN_BONDS_PER_RESIDUE * residue_counts))


def build_chain_table(
    chains: list[Chain], bond_evidence: ChainEvidence, peptide_evidence: ChainEvidence, is_unfolded: Bools
) -> pa.Table:
    """Build the rows of ``validate(by_chain=True)``: one for each of ``chains`` with a tested bond or peptide unit.

    ``is_unfolded`` has one value per chain.
    """
    chain_count = len(chains)
    columns: list[object] = [
        [chain.entry for chain in chains],
        [chain.model for chain in chains],
        [chain.name for chain in chains],
    ]
    total_tested_counts = np.zeros(chain_count, np.int64)
    total_outlier_counts = np.zeros(chain_count, np.int64)
    for evidence in (bond_evidence, peptide_evidence):
        tested_counts = np.bincount(evidence.chain_indices, minlength=chain_count)
        outlier_counts = np.bincount(evidence.chain_indices[evidence.p_values < OUTLIER_P_VALUE], minlength=chain_count)
        outlier_shares = np.where(tested_counts > 0, outlier_counts / np.maximum(tested_counts, 1), np.nan)
        percentiles = _compute_percentiles(outlier_shares, evidence.reference_shares)
        columns += [
            tested_counts,
            outlier_counts,
            arrow.to_rounded_column(outlier_shares, 4),
            arrow.to_rounded_column(percentiles, 1),
        ]
        total_tested_counts += tested_counts
        total_outlier_counts += outlier_counts

    min_peptide_p_values = _compute_min_p_values(peptide_evidence, chain_count)
    min_p_values = np.minimum(_compute_min_p_values(bond_evidence, chain_count), min_peptide_p_values)
    statistics = (total_tested_counts, total_outlier_counts, min_p_values, min_peptide_p_values, is_unfolded)
    columns.append(list(map(choose_verdict, *(values.tolist() for values in statistics), strict=True)))
    columns.append([chain.file for chain in chains])
    return pa.table(columns, schema=CHAIN_VERDICT_SCHEMA).filter(total_tested_counts > 0)


def _compute_min_p_values(evidence: ChainEvidence, chain_count: int) -> Floats:
    """Compute the minimum p-value in ``evidence`` for each of ``chain_count`` chains; 1 for a chain with none."""
    min_p_values = np.ones(chain_count)
    np.minimum.at(min_p_values, evidence.chain_indices, evidence.p_values)
    return min_p_values


def _compute_percentiles(shares: Floats, reference_shares: list[float] | None) -> Floats:
    """Compute the percentage of the sorted ``reference_shares`` below each of ``shares``. A tie counts as half.

    The result is NaN where the share is NaN, and everywhere if there are no ``reference_shares``.
    """
    if not reference_shares:
        return np.full(len(shares), np.nan)
    smaller_counts = np.searchsorted(reference_shares, shares, "left")
    smaller_or_equal_counts = np.searchsorted(reference_shares, shares, "right")
    percentiles = 50 * (smaller_counts + smaller_or_equal_counts) / len(reference_shares)
    return np.where(np.isnan(shares), np.nan, percentiles)


def choose_verdict(
    tested_count: int, outlier_count: int, min_p_value: float, min_peptide_p_value: float, is_unfolded: bool
) -> str:
    """Classify one chain as "sound", "doubtful", "poor" or "unfolded".

    ``tested_count``, ``outlier_count`` and ``min_p_value`` cover the chain's bonds and peptide units together, and
    ``min_peptide_p_value`` its peptide units only.
    """
    if is_unfolded:
        return UNFOLDED
    if min_peptide_p_value < _CERTAIN_ERROR_P_VALUE:
        return "poor"
    count_probability = calculate_poisson_tail(outlier_count, tested_count * OUTLIER_P_VALUE)
    if count_probability < _MAX_POOR_PROBABILITY and outlier_count > _MIN_POOR_OUTLIER_SHARE * tested_count:
        return "poor"
    bonferroni_p_value = min_p_value * tested_count
    return "doubtful" if min(count_probability, bonferroni_p_value) < _MAX_DOUBTFUL_PROBABILITY else "sound"


def calculate_poisson_tail(count: int, mean: float) -> float:
    """Return the probability of ``count`` or more events, given ``mean``, with a small relative error.

    Only the smaller tail is summed, from its largest term outwards, so nothing cancels or overflows.
    """
    if count == 0:
        return 1.0
    if count > mean:
        return _sum_poisson_terms(itertools.count(count), mean)
    return 1 - _sum_poisson_terms(reversed(range(count)), mean)


def _sum_poisson_terms(counts: Iterable[int], mean: float) -> float:
    """Sum the probabilities of ``counts``, ordered away from ``mean``, until a term no longer changes the sum."""
    total = 0.0
    for count in counts:
        term = math.exp(count * math.log(mean) - mean - math.lgamma(count + 1))
        if total + term == total:
            break
        total += term
    return total
