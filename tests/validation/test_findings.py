"""The grouping of outliers into findings."""

import numpy as np
import pytest

from tests.helpers.samples import (
    CHEMOKINE,
    THIOREDOXIN,
    build_structure,
    collect_findings,
    rotate_peptide_units,
    split_into_chains,
)

COORDINATES, *RESIDUE_COLUMNS = split_into_chains(THIOREDOXIN, [])


def test_adjacent_misoriented_peptide_units_form_one_finding():
    coordinates = rotate_peptide_units(rotate_peptide_units(COORDINATES, [23], 180), [24], 100)
    collector = collect_findings(build_structure(coordinates, *RESIDUE_COLUMNS))
    assert (collector.peptide_units["p_value"].to_numpy()[23:25] < 0.01).all()
    (finding,) = [
        candidate
        for candidate in collector.get_sorted_findings()
        if abs(candidate.first_residue.residue_index - 24) < 3
    ]
    assert finding.location_label in ("VAL 24 – ASP 25", "ASP 25 – PHE 26")
    assert "1 nearby unit" in finding.reason


def test_flipped_peptide_finding_has_its_residues_and_repair():
    finding = collect_findings(
        build_structure(rotate_peptide_units(COORDINATES, [23], 180), *RESIDUE_COLUMNS)
    ).get_sorted_findings()[0]
    assert finding.location_label == "VAL 24 – ASP 25"
    assert finding.reason.startswith("peptide looks flipped")
    assert "to bond to LYS 78 and ILE 55" in finding.reason
    expected_atoms = [COORDINATES[23, 2], COORDINATES[23, 3], COORDINATES[24, 0]]  # C, O and the next N
    assert np.allclose(finding.compute_repaired_atoms(), expected_atoms, atol=0.5)


@pytest.mark.slow
def test_every_outlier_is_in_exactly_one_finding():
    collector = collect_findings(CHEMOKINE, model="all")
    outliers = list(collector.findings)
    for finding in collector.findings:
        outliers += finding.related_findings
    for is_peptide_unit, table in ((True, collector.peptide_units), (False, collector.bonds)):
        actual_count = sum(outlier.is_peptide_unit == is_peptide_unit for outlier in outliers)
        expected_count = (table["p_value"].to_numpy() < 0.01).sum()
        assert actual_count == expected_count > 30
    assert len(collector.findings) < len(outliers)
    chains = collector.chains
    assert chains["outliers"].to_numpy().sum() + chains["suspect_units"].to_numpy().sum() == len(outliers)
