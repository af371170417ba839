"""What the command reports about chains without bonds, B factors, and unusual models."""

from pathlib import Path

import pytest

import hbindex
from tests.helpers.samples import (
    DEHYDROGENASE,
    THIOREDOXIN,
    get_atom_lines,
    get_atom_name,
    get_residue_number,
    read_example_text,
    replace_columns,
    translate_atom,
    write_lines,
)

LINES = get_atom_lines()
TWO_STRAND_LINES = [
    replace_columns(line, 22, "B" if get_residue_number(line) > 10 else "A")
    for line in LINES
    if 2 <= get_residue_number(line) <= 6 or 28 <= get_residue_number(line) <= 33
]


def make_ligand_lines(residue_name, *atom_names):
    """Return HETATM records for residue 900 of chain A, far from the protein."""
    lines = []
    for line, atom_name in zip(LINES, atom_names, strict=False):
        record = replace_columns(translate_atom(line, 60), 1, "HETATM")
        record = replace_columns(record, 13, atom_name)
        lines.append(replace_columns(record, 18, f"{residue_name:>3} A 900"))
    return lines


@pytest.mark.parametrize(
    ("lines", "exit_code", "expected_message"),
    [
        ([line for line in LINES if get_atom_name(line) == "CA"], 1, "chain A: only CA atoms"),
        (make_ligand_lines("DA", " P  ", " C1'"), 1, "chain A: nucleic acid"),
        (get_atom_lines(2), 0, "chain A: only 2 residues"),
        (TWO_STRAND_LINES, 0, "chain A, B: only bonds between chains"),
    ],
)
def test_chain_without_bonds_is_reported_with_the_cause(lines, exit_code, expected_message, run_cli):
    result = run_cli("query", write_lines(lines), "--single-chains", code=exit_code)
    assert expected_message in result.err
    assert result.rows == []


@pytest.mark.slow
@pytest.mark.parametrize(
    "lines", [read_example_text(DEHYDROGENASE).splitlines(), LINES, [read_example_text(THIOREDOXIN)]], ids=len
)
@pytest.mark.usefixtures("small_default_snapshot")
def test_b_factors_are_not_treated_as_plddt(lines, run_cli):
    path = write_lines(lines)
    result = run_cli("query", path, "--min-plddt", 70)
    assert "not pLDDT" in result.err
    assert result.rows == run_cli("query", path).rows


@pytest.mark.slow
def test_all_d_chain_is_reported(run_cli):
    mirrored_lines = [translate_atom(line, -2 * float(line[30:38])) for line in LINES]
    assert "chain A is all D" in run_cli("query", write_lines(mirrored_lines)).err


def test_superposed_chains_are_not_bonded_to_each_other(run_cli):
    path = write_lines(LINES + [replace_columns(translate_atom(line, 0.4), 22, "B") for line in LINES])
    result = run_cli("bonds", path)
    assert "chains A, B overlap" in result.err
    assert result.rows == run_cli("bonds", path, "--single-chains").rows


@pytest.mark.slow
def test_validation_of_one_chain_includes_its_interchain_bonds(run_cli):
    lines = [replace_columns(line, 22, "B" if get_residue_number(line) > 20 else "A") for line in LINES]
    path = write_lines(
        [
            translate_atom(line, 0.9) if get_residue_number(line) == 31 and get_atom_name(line) == "CA" else line
            for line in lines
        ]
    )
    rows = run_cli("validate", path, "--chain", "A", "--report", "a.html", "--script", "a.pml").rows
    assert {(row["chain"], row["acceptor_chain"]) for row in rows} == {("A", "A"), ("A", "B"), ("B", "A")}
    assert " of B, p = " in Path("a.html").read_text()
    all_chains = hbindex.validate(path, by_chain=True)
    assert hbindex.validate(path, by_chain=True, chain="A") == all_chains.slice(0, 1)
