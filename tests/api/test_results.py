"""The result objects of ``validate_structures`` and ``search_fragment``."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import hbindex
from tests.helpers.samples import CHEMOKINE, THIOREDOXIN, rotate_peptide_units


@pytest.fixture(scope="module")
def validation():
    return hbindex.validate_structures(CHEMOKINE)


@pytest.mark.slow
def test_validation_tables_equal_those_of_validate(validation):
    assert validation.bonds == hbindex.validate(CHEMOKINE)
    assert validation.peptide_units == hbindex.validate(CHEMOKINE, by_peptide=True)
    assert validation.chains == hbindex.validate(CHEMOKINE, by_chain=True)


def test_findings_are_sorted_and_refer_to_suspect_rows(validation):
    suspects = {"peptide_unit": set(), "bond": set()}
    for finding_type, table, column in (
        ("peptide_unit", validation.peptide_units, "residue"),
        ("bond", validation.bonds, "donor"),
    ):
        suspects[finding_type] = {row[column] for row in table.to_pylist() if row["p_value"] < 0.01}
    p_values = validation.findings["p_value"].to_pylist()
    assert len(p_values) > 1
    assert p_values == sorted(p_values)
    for finding in validation.findings.to_pylist():
        assert finding["residue"] in suspects[finding["type"]]
        assert (finding["turn"] is None) == (finding["type"] == "bond")
        assert finding["file"] == str(CHEMOKINE)


def test_flipped_peptide_unit_is_the_first_finding():
    (chain,) = hbindex.read(THIOREDOXIN).chains
    flipped = hbindex.Structure.from_backbone(rotate_peptide_units(chain.backbone, [23], 180), chain.sequence)
    finding = hbindex.validate_structures(flipped).findings.to_pylist()[0]
    actual = [finding[name] for name in ("type", "chain", "residue", "second_chain", "second_residue", "label")]
    assert actual == ["peptide_unit", "A", "24", "A", "25", "VAL 24 – ASP 25"]
    assert abs(finding["turn"]) > 135
    assert "flipped" in finding["reason"]


def test_skipping_the_bond_check_needs_no_snapshot(validation):
    actual = hbindex.validate_structures(CHEMOKINE, check_bonds=False, index="missing.duckdb")
    assert actual.peptide_units == validation.peptide_units
    for name in ("bonds", "chains", "findings"):
        assert getattr(actual, name) == getattr(validation, name).slice(0, 0)
    assert hbindex.validate(CHEMOKINE, by_peptide=True, index="missing.duckdb") == validation.peptide_units


@pytest.mark.slow
def test_script_is_written_without_bond_check_or_findings(validation):
    actual = hbindex.validate_structures(CHEMOKINE, check_bonds=False, list_findings=False, script="view.pml")
    assert actual.chains == validation.chains
    assert len(actual.findings) == 0
    assert "distance" in Path("view.pml").read_text()


@pytest.mark.slow
def test_search_result_agrees_with_search_and_the_log(caplog):
    expected = hbindex.search(THIOREDOXIN, "78-87", limit=0)
    caplog.clear()
    with caplog.at_level("INFO", "hbindex"):
        actual = hbindex.search_fragment(THIOREDOXIN, "78-87", limit=0)
    assert actual.hits == expected
    assert actual.hit_count == len(expected)
    assert actual.chain_count == len(expected.group_by(["entry", "chain"]).aggregate([]))
    totals = [actual.hit_count, actual.further_hit_count, actual.max_rmsd, actual.same_shape_count]
    assert totals == [
        float(expected.schema.metadata[key]) for key in (b"total", b"further", b"max_rmsd", b"same_shape")
    ]
    assert caplog.messages[-len(actual.summary) :] == actual.summary


@pytest.mark.slow
def test_preferences_of_a_topology_count_every_hit():
    result = hbindex.search_fragment(hbindex.topology(THIOREDOXIN), "78-87", limit=0)
    assert (result.max_rmsd, result.same_shape_count) == (None, None)
    sequences = result.hits["sequence"].to_pylist()
    expected_counts = Counter(pair for sequence in sequences for pair in enumerate(sequence, 78))
    rows = result.preferences.to_pylist()
    assert len(rows) == 10 * 20
    assert [row["count"] for row in rows] == [expected_counts[int(row["residue"]), row["amino_acid"]] for row in rows]
    assert np.allclose(result.preferences["share"].to_numpy().reshape(10, 20).sum(axis=1), 1)
    preferred = [f"{row['amino_acid']} {row['share']:.0%} ({row['ratio']:.1f}×)" for row in rows if row["preferred"]]
    summary = "\n".join(result.summary)
    assert len(preferred) == summary.count("×)") > 0
    assert all(text in summary for text in preferred)
