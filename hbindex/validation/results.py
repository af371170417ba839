"""Runs the bond and peptide checks on one batch of structures at a time, and accumulates the results."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby

import numpy as np
import pyarrow as pa

from hbindex.geometry.bond_diagnostics import describe_missing_bonds
from hbindex.geometry.bonds import Bonds
from hbindex.geometry.plddt import get_confident_residue_mask
from hbindex.structure.chain import Chain
from hbindex.structure.file_labels import FileLabels, build_file_labels, format_entry
from hbindex.support.arrays import Floats, Ints
from hbindex.validation.bond_check import BOND_SCORE_SCHEMA, BondCheck, BondScores
from hbindex.validation.findings import Finding, group_findings
from hbindex.validation.peptide_check import PEPTIDE_SCORE_SCHEMA, PeptideCheck, build_peptide_table
from hbindex.validation.verdicts import CHAIN_VERDICT_SCHEMA, ChainEvidence, build_chain_table, find_unfolded_chains


@dataclass(frozen=True)
class ReportModel:
    """One model of a structure, with the bonds and findings that the HTML report and the viewer scripts display."""

    path: str | None  # of a file in which a viewer would show these coordinates, if there is one
    chains: list[Chain]
    omission_messages: list[str]  # messages on what was omitted from the input file
    bond_residues: (
        Ints  # (bonds, 2, 2): for the donor and the acceptor, the index in ``chains`` and the index in that chain
    )
    p_values: Floats  # one per bond
    findings: list[Finding]  # by ascending p-value

    @cached_property
    def bond_bounds(self) -> Ints:
        """Offsets into the bonds: those from ``bond_bounds[i]`` to ``bond_bounds[i + 1]`` have a donor in chain i."""
        donor_chain_indices = self.bond_residues[:, 0, 0]
        return np.searchsorted(donor_chain_indices, np.arange(len(self.chains) + 1))

    def format_name(self, file_labels: FileLabels) -> str:
        """Return the entry's name, with its label from ``file_labels`` if any, and a model number other than 1."""
        chain = self.chains[0]
        name = format_entry(chain.entry, chain.file, file_labels)
        return name if chain.model == 1 else f"{name}, model {chain.model}"


def label_model_files(models: Iterable[ReportModel]) -> FileLabels:
    """Build the labels that distinguish the files of those ``models`` that share an entry name."""
    return build_file_labels((model.chains[0].entry, model.chains[0].file) for model in models)


def rank_findings(models: Iterable[ReportModel]) -> list[tuple[int, int, Finding]]:
    """List ``(model index, index in that model, finding)`` for the findings of all ``models``, by ascending p-value."""
    indexed_findings = [
        (model_index, finding_index, finding)
        for model_index, model in enumerate(models)
        for finding_index, finding in enumerate(model.findings)
    ]
    return sorted(indexed_findings, key=lambda item: item[2].p_value)


@dataclass
class ValidationCollector:
    """Accumulates the validation tables, findings and report models of successive batches of structures.

    If ``bond_check`` is None, only ``peptide_units`` is filled. Findings and models hold references to coordinates, so
    ``findings`` is filled only if ``keeps_findings`` or ``keeps_models`` is set, and ``models`` only for the latter.
    """

    bond_check: BondCheck | None
    peptide_check: PeptideCheck
    keeps_findings: bool
    keeps_models: bool
    findings: list[Finding] = field(default_factory=list)
    models: list[ReportModel] = field(default_factory=list)
    _bond_tables: list[pa.Table] = field(default_factory=list)
    _peptide_tables: list[pa.Table] = field(default_factory=list)
    _chain_tables: list[pa.Table] = field(default_factory=list)

    @property
    def bonds(self) -> pa.Table:
        """One row per bond, with the columns of ``BOND_SCORE_SCHEMA``."""
        return pa.concat_tables([BOND_SCORE_SCHEMA.empty_table(), *self._bond_tables])

    @property
    def peptide_units(self) -> pa.Table:
        """One row per peptide unit, with the columns of ``PEPTIDE_SCORE_SCHEMA``."""
        return pa.concat_tables([PEPTIDE_SCORE_SCHEMA.empty_table(), *self._peptide_tables])

    @property
    def chains(self) -> pa.Table:
        """One row per chain, with the columns of ``CHAIN_VERDICT_SCHEMA``."""
        return pa.concat_tables([CHAIN_VERDICT_SCHEMA.empty_table(), *self._chain_tables])

    def get_sorted_findings(self) -> list[Finding]:
        """Return the findings by ascending p-value."""
        return sorted(self.findings, key=lambda finding: finding.p_value)

    def add_batch(self, bonds: Bonds, min_plddt: float | None) -> None:
        """Validate the structures of ``bonds``, omitting what has a residue with a pLDDT below ``min_plddt``."""
        chain_indices = bonds.backbone.chain_index
        peptide_scores = self.peptide_check(bonds)
        is_confident = get_confident_residue_mask(bonds, min_plddt) if min_plddt else np.ones(len(chain_indices), bool)
        peptide_chain_indices = chain_indices[peptide_scores.residues]
        peptide_mask = bonds.is_selected[peptide_chain_indices]
        peptide_mask &= is_confident[peptide_scores.residues] & is_confident[peptide_scores.next_residues]
        self._peptide_tables.append(build_peptide_table(bonds, peptide_scores, peptide_mask))
        if self.bond_check is None:
            return

        bond_scores = self.bond_check(bonds, min_plddt)
        self._bond_tables.append(bond_scores.table.filter(bond_scores.output_mask))

        # A bond counts towards the verdict of its donor's chain only.
        donor_chain_indices = chain_indices[bond_scores.donors]
        bond_mask = bond_scores.output_mask & bonds.is_selected[donor_chain_indices]
        bond_evidence = ChainEvidence(
            chain_indices=donor_chain_indices[bond_mask],
            p_values=bond_scores.p_values[bond_mask],
            reference_shares=self.bond_check.predictor.calibration.outlier_fractions,
        )
        peptide_evidence = ChainEvidence(
            chain_indices=peptide_chain_indices[peptide_mask],
            p_values=peptide_scores.p_values[peptide_mask],
            reference_shares=self.peptide_check.calibration.outlier_fractions,
        )
        is_unfolded = find_unfolded_chains(bonds, is_confident)
        self._chain_tables.append(build_chain_table(bonds.chains, bond_evidence, peptide_evidence, is_unfolded))

        if self.keeps_findings or self.keeps_models:
            findings = group_findings(bonds, bond_scores, peptide_scores, peptide_mask)
            self.findings += findings
            if self.keeps_models:
                self.models += _iter_report_models(bonds, bond_scores, findings)


def _iter_report_models(bonds: Bonds, bond_scores: BondScores, findings: list[Finding]) -> Iterator[ReportModel]:
    """Yield each model of each structure in ``bonds``, with its share of ``bond_scores`` and ``findings``."""
    backbone = bonds.backbone
    # These have shape (bonds, 2): the donor, then the acceptor.
    backbone_indices = np.stack([bond_scores.donors, bond_scores.acceptors], axis=1)[bond_scores.output_mask]
    chain_indices = backbone.chain_index[backbone_indices]
    residue_indices = backbone_indices - backbone.chain_bounds[chain_indices]
    p_values = bond_scores.p_values[bond_scores.output_mask]
    bond_bounds = np.searchsorted(chain_indices[:, 0], np.arange(len(bonds.chains) + 1))

    model_index_by_chain = dict(
        zip(bonds.chains, backbone.model_index[backbone.chain_bounds[:-1]].tolist(), strict=True)
    )
    findings_by_model = defaultdict[int, list[Finding]](list)
    for finding in sorted(findings, key=lambda finding: finding.p_value):
        findings_by_model[model_index_by_chain[finding.chain]].append(finding)

    first_chain_index = 0
    for structure, missing_bond_messages in zip(bonds.structures, describe_missing_bonds(bonds), strict=True):
        for _, chain_group in groupby(structure.all_chains, lambda chain: chain.model):
            chains = list(chain_group)
            model_bonds = slice(bond_bounds[first_chain_index], bond_bounds[first_chain_index + len(chains)])
            yield ReportModel(
                path=structure.path if structure.matches_file else None,
                chains=chains,
                omission_messages=structure.notes + missing_bond_messages,
                bond_residues=np.stack(
                    [chain_indices[model_bonds] - first_chain_index, residue_indices[model_bonds]], axis=2
                ),
                p_values=p_values[model_bonds],
                findings=findings_by_model[model_index_by_chain[chains[0]]],
            )
            first_chain_index += len(chains)
