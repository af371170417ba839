"""The rows and terminal output of ``hbindex validate``."""

import numpy as np
import pytest

import hbindex
from tests.helpers.samples import (
    CHEMOKINE,
    DEHYDROGENASE,
    EXAMPLES,
    get_atom_lines,
    get_atom_name,
    get_residue_number,
    replace_columns,
    translate_atom,
    write_lines,
)

FIRST_FINDING_LINE = 8  # in the table output for one chain


@pytest.mark.slow
def test_bond_rows_are_reproducible_and_agree_with_dssp_and_chain_rows(run_cli):
    result = run_cli("validate", EXAMPLES)
    rows = result.rows
    assert list(rows[0]) == [
        "entry",
        "model",
        "chain",
        "acceptor_chain",
        "donor",
        "acceptor",
        "p_value",
        "free_energy",
        "motif",
        "file",
    ]
    assert run_cli("validate", EXAMPLES).out == result.out

    is_helical = np.array(hbindex.bonds(EXAMPLES)["dssp"].to_pylist()) == "HHHH"
    free_energies = np.array([float(row["free_energy"]) for row in rows])
    assert free_energies.min() == 0
    assert np.median(free_energies[is_helical]) + 2 < np.median(free_energies[~is_helical])

    (chain_row,) = hbindex.validate(CHEMOKINE, by_chain=True).to_pylist()
    assert chain_row["outliers"] == sum(row["entry"] == "2SDF" and float(row["p_value"]) < 0.01 for row in rows)
    assert chain_row["percentile"] > 90  # an early NMR structure


def test_table_starts_with_verdict_and_sorts_findings_by_p_value(run_cli):
    lines = run_cli("validate", CHEMOKINE, "--format", "table").out.splitlines()
    assert lines[2].split()[:3] == ["2SDF", "A", "poor"]
    p_values = [float(line.split()[0]) for line in lines[FIRST_FINDING_LINE:]]
    assert p_values == sorted(p_values)


@pytest.mark.slow
def test_table_lists_both_peptide_units_and_bonds(run_cli):
    lines = run_cli("validate", DEHYDROGENASE, "--format", "table").out.splitlines()
    assert {"unit" if " – " in line else "bond" for line in lines[FIRST_FINDING_LINE:]} == {"unit", "bond"}


def test_table_says_when_there_are_no_findings(run_cli):
    assert "Nothing to look at" in run_cli("validate", hbindex.example("2wci"), "--format", "table").out


def test_table_explains_the_unfolded_verdict(run_cli):
    # 20 dipeptides, with few bonds left.
    path = write_lines([line for line in get_atom_lines() if get_residue_number(line) % 6 in (1, 2)])
    assert "unfolded: too few backbone hydrogen bonds" in run_cli("validate", path, "--format", "table").out


def test_every_peptide_unit_has_a_row_and_gaps_have_none(run_cli):
    lines = [
        line
        for line in get_atom_lines(30)
        if get_residue_number(line) != 17 and (get_residue_number(line), get_atom_name(line)) != (9, "O")
    ]
    for chain_name, residue_count in (("B", 1), ("C", 2)):
        lines += [
            translate_atom(replace_columns(line, 22, chain_name), 60 + 30 * residue_count)
            for line in get_atom_lines(residue_count)
        ]
    path = write_lines(lines)

    rows = run_cli("validate", path, "--by-peptide").rows
    expected = [("A", str(residue)) for residue in range(1, 30) if residue not in (16, 17)] + [("C", "1")]
    assert [(row["chain"], row["residue"]) for row in rows] == expected
    assert all(0 < float(row["p_value"]) <= 1 and abs(float(row["turn"])) <= 180 for row in rows)

    chain_rows = run_cli("validate", path, "--by-chain").rows
    actual = [(row["chain"], row["units"], row["outlier_share"] == "") for row in chain_rows]
    assert actual == [("A", "27", False), ("C", "1", True)]


@pytest.mark.parametrize("options", [[], ["--by-peptide"], ["--by-chain"], ["--report", "r.html", "--script", "s.cxc"]])
@pytest.mark.parametrize("residue_count", [1, 2])
def test_chain_of_one_or_two_residues_is_accepted(residue_count, options, run_cli):
    run_cli("validate", write_lines(get_atom_lines(residue_count)), "--format", "table", *options, code=0)


def test_by_peptide_and_by_chain_are_mutually_exclusive(run_cli):
    assert "not both" in run_cli("validate", DEHYDROGENASE, "--by-peptide", "--by-chain", code=2).err
