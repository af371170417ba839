"""Groups outlier peptide units and bonds into findings, so that each modelling error is reported once.

A peptide unit is C and O of one residue with N and H of the next. It is identified by the first residue's index.
"""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from hbindex.geometry.backbone import Backbone
from hbindex.geometry.bonds import Bonds
from hbindex.geometry.peptide_units import rotate_about_axes
from hbindex.rotations import mixture
from hbindex.rotations.algebra import compute_rotation_distances, to_rotation_vectors
from hbindex.structure.chain import Chain
from hbindex.support.arrays import Bools, Floats, Ints, normalise_vectors
from hbindex.support.errors import format_count
from hbindex.validation.bond_check import OUTLIER_P_VALUE, BondScores
from hbindex.validation.peptide_check import PeptideScores

N_INDEX, CA_INDEX, C_INDEX, O_INDEX = range(4)  # the order of a residue's atoms in ``Chain.backbone``
_MIN_FLIP_DEGREES = 135
_MAX_GROUPING_DISTANCE = 2  # peptide units along the chain: how far refinement spreads an error


class Residue(NamedTuple):
    """A reference to one residue of a chain."""

    chain: Chain
    residue_index: int  # from 0, in the chain's arrays

    @property
    def backbone_coordinates(self) -> Floats:
        """The coordinates of N, CA, C and O, shape (4, 3), in Å."""
        return np.asarray(self.chain.backbone[self.residue_index])

    def format_label(self, context_chain: Chain) -> str:
        """Return a label such as ``VAL 24``, or ``VAL 24 of B`` if the residue is not in ``context_chain``."""
        name = self.chain.residue_names[self.residue_index].decode("latin-1")
        insertion_code = self.chain.insertion_codes[self.residue_index].decode("latin-1")
        text = f"{name} {self.chain.numbers[self.residue_index]}{insertion_code}"
        return text if self.chain is context_chain else f"{text} of {self.chain.name}"


@dataclass
class Finding:
    """One probable modelling error: an outlier peptide unit or bond, with the other outliers that it would explain."""

    first_residue: Residue  # the residue with a peptide unit's C=O, or a bond's donor
    second_residue: Residue  # the residue with a peptide unit's N-H, or a bond's acceptor
    p_value: float  # the minimum over this outlier and ``related_findings``
    problem: str  # a description for the user
    rotation_angle: float | None = (
        None  # peptide units only: the rotation about the CA→CA axis that repairs it, in degrees
    )
    predicted_density: Floats | None = None  # bonds only: the predicted mixture
    observed_rotation: Floats | None = None  # bonds only: the observed rotation vector, with the mixture's handedness
    # The other outliers that the same error would explain.
    related_findings: list[Finding] = field(default_factory=list)

    @property
    def chain(self) -> Chain:
        """The chain of ``first_residue``."""
        return self.first_residue.chain

    @property
    def is_peptide_unit(self) -> bool:
        """True for a peptide unit, and False for a bond."""
        return self.rotation_angle is not None

    @property
    def location_label(self) -> str:
        """Both residues' labels: ``VAL 24 – ASP 25`` for a peptide unit, or ``VAL 24 → ILE 55`` for a bond."""
        separator = " – " if self.is_peptide_unit else " → "
        return f"{self.first_residue.format_label(self.chain)}{separator}{self.second_residue.format_label(self.chain)}"

    @property
    def reason(self) -> str:
        """``problem``, followed by the numbers of peptide units and bonds in ``related_findings``."""
        if not self.related_findings:
            return self.problem
        counts_by_noun = Counter(
            "nearby unit" if related.is_peptide_unit else "nearby bond" for related in self.related_findings
        )
        related_counts = " and ".join(format_count(count, noun) for noun, count in counts_by_noun.items())
        return f"{self.problem} ({related_counts} flagged too)"

    @property
    def endpoint_coordinates(self) -> Floats:
        """The coordinates of a peptide unit's two CA atoms, or of a bond's N and O: shape (2, 3), in Å."""
        if self.is_peptide_unit:
            return np.stack(
                [self.first_residue.backbone_coordinates[CA_INDEX], self.second_residue.backbone_coordinates[CA_INDEX]]
            )
        return np.stack(
            [self.first_residue.backbone_coordinates[N_INDEX], self.second_residue.backbone_coordinates[O_INDEX]]
        )

    def compute_repaired_atoms(self) -> Floats:
        """Compute a peptide unit's C, O and N coordinates after rotation by ``rotation_angle``: shape (3, 3), in Å."""
        first_ca, second_ca = self.endpoint_coordinates
        axis = normalise_vectors(second_ca - first_ca)
        atom_offsets = (
            np.vstack(
                [self.first_residue.backbone_coordinates[C_INDEX:], self.second_residue.backbone_coordinates[N_INDEX]]
            )
            - first_ca
        )
        angle = np.radians(np.array(self.rotation_angle or 0.0))
        return np.asarray(first_ca + rotate_about_axes(atom_offsets, axis, angle))


def group_findings(
    bonds: Bonds, bond_scores: BondScores, peptide_scores: PeptideScores, peptide_mask: Bools
) -> list[Finding]:
    """Group the outliers of ``bond_scores`` and ``peptide_scores`` into findings, each outlier in exactly one.

    Peptide units are processed first and then bonds, each by ascending p-value. A peptide unit's finding covers the
    peptide units within two residues of it, and a bond's finding covers the two that it joins. An outlier in a covered
    peptide unit is added to that finding's ``related_findings``. Peptide units where ``peptide_mask`` is False are
    ignored.
    """
    backbone = bonds.backbone
    top_level_findings: list[Finding] = []
    finding_by_peptide_unit: dict[int, Finding] = {}

    def add_finding(finding: Finding, peptide_units: list[int], covered_peptide_units: list[int]) -> None:
        """Attach ``finding`` to the finding that covers one of its ``peptide_units``, or else start a new group."""
        for peptide_unit in peptide_units:
            if peptide_unit in finding_by_peptide_unit:
                parent = finding_by_peptide_unit[peptide_unit]
                parent.related_findings.append(finding)
                parent.p_value = min(parent.p_value, finding.p_value)
                return
        top_level_findings.append(finding)
        for peptide_unit in covered_peptide_units:
            finding_by_peptide_unit.setdefault(peptide_unit, finding)

    for row_index in _rank_outliers(peptide_scores.p_values, peptide_mask):
        peptide_unit = peptide_scores.residues[row_index]
        finding = _make_peptide_finding(bonds, peptide_scores, row_index)
        add_finding(finding, [peptide_unit], _find_nearby_peptide_units(backbone, peptide_unit))

    for row_index in _rank_outliers(bond_scores.p_values, bond_scores.output_mask):
        donor_peptide_unit = int(backbone.offset_indices(bond_scores.donors[row_index], -1))
        peptide_units = [donor_peptide_unit, bond_scores.acceptors[row_index]]
        add_finding(_make_bond_finding(bonds, bond_scores, row_index), peptide_units, peptide_units)
    return top_level_findings


def _rank_outliers(p_values: Floats, mask: Bools) -> list[int]:
    """Return the indices of the outliers where ``mask`` is True, by ascending ``p_values``."""
    outlier_indices: Ints = np.flatnonzero((p_values < OUTLIER_P_VALUE) & mask)
    return sorted(outlier_indices.tolist(), key=p_values.__getitem__)


def _find_nearby_peptide_units(backbone: Backbone, peptide_unit: int) -> list[int]:
    """Return ``peptide_unit`` and those within ``_MAX_GROUPING_DISTANCE`` of it, by chain position, in its chain."""
    steps = np.arange(-_MAX_GROUPING_DISTANCE, _MAX_GROUPING_DISTANCE + 1)
    candidates = backbone.offset_indices(np.full(len(steps), peptide_unit), steps).clip(
        0, len(backbone.chain_index) - 1
    )
    is_contiguous = backbone.positions[candidates] - backbone.positions[peptide_unit] == steps
    is_cyclic = backbone.ring_size[peptide_unit] > 0
    is_same_chain = backbone.chain_index[candidates] == backbone.chain_index[peptide_unit]
    return list(candidates[(is_contiguous | is_cyclic) & is_same_chain])


def _get_residue(bonds: Bonds, backbone_index: int) -> Residue:
    """Return the residue at ``backbone_index`` in the concatenated chains of ``bonds``."""
    chain_index = bonds.backbone.chain_index[backbone_index]
    return Residue(bonds.chains[chain_index], int(backbone_index - bonds.backbone.chain_bounds[chain_index]))


def _make_peptide_finding(bonds: Bonds, scores: PeptideScores, row_index: int) -> Finding:
    """Describe the peptide unit at ``row_index`` of ``scores``, with the rotation that would repair it."""
    first_residue = _get_residue(bonds, scores.residues[row_index])
    second_residue = _get_residue(bonds, scores.next_residues[row_index])
    rotation_angle = float(scores.rotation_angles[row_index])
    error_type = "flipped" if abs(rotation_angle) >= _MIN_FLIP_DEGREES else "misturned"
    problem = f"peptide looks {error_type}: turn it {rotation_angle:+.0f}°"
    partners = [_get_residue(bonds, index) for index in scores.gained_partners[:, row_index] if index >= 0]
    if partners:
        problem += " to bond to " + " and ".join(partner.format_label(first_residue.chain) for partner in partners)
    return Finding(first_residue, second_residue, float(scores.p_values[row_index]), problem, rotation_angle)


def _make_bond_finding(bonds: Bonds, scores: BondScores, row_index: int) -> Finding:
    """Describe the bond at ``row_index`` of ``scores``, with the angle from its predicted to its observed rotation."""
    predicted_density = scores.outlier_densities[row_index]
    observed_rotation = scores.rotations[row_index]
    predicted_quaternions, _ = mixture.estimate_rotation(predicted_density[None])
    error_degrees = np.degrees(
        compute_rotation_distances(to_rotation_vectors(predicted_quaternions[0]), observed_rotation)
    )
    motif = scores.table["motif"][row_index].as_py()
    bond_name = f"{motif} bond" if motif else "bond"
    return Finding(
        _get_residue(bonds, scores.donors[row_index]),
        _get_residue(bonds, scores.acceptors[row_index]),
        p_value=float(scores.p_values[row_index]),
        problem=f"{bond_name} is {error_degrees:.0f}° from its expected rotation",
        predicted_density=predicted_density,
        observed_rotation=observed_rotation,
    )
