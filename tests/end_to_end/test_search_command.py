"""The ``search`` command: its summary, output files and errors."""

import re
from pathlib import Path

import gemmi
import numpy as np
import pytest

import hbindex
from tests.helpers.samples import (
    DEHYDROGENASE,
    THIOREDOXIN,
    build_structure,
    get_atom_lines,
    get_coordinates,
    get_residue_number,
    replace_columns,
    replace_coordinates,
    rotate_peptide_units,
    split_into_chains,
    translate_atom,
    write_lines,
)

HAIRPIN = "78-87"  # in the thioredoxin
HELIX = "12-22"  # in the dehydrogenase


def parse_preferences(summary):
    """Return the percentage of each preferred letter in ``summary``, by residue number."""
    preferences = {}
    for label, entries in re.findall(r"^ +(\d+) \w  (.*)$", summary, re.MULTILINE):
        preferences[int(label)] = {letter: int(percent) for letter, percent in re.findall(r"(\w) (\d+)%", entries)}
    return preferences


@pytest.mark.slow
def test_search_writes_summary_logo_and_superposed_traces(run_cli):
    command = "search", THIOREDOXIN, "--residues", HAIRPIN, "--limit", 7, "--plot", "logo.svg", "--superposed", "h.cif"
    run_cli(*command)
    result = run_cli(*command)  # it may overwrite the traces that it wrote
    assert "1,394 hits in" in result.err
    assert "--mismatches 1 would find 2,260 more" in result.err
    assert "83 G  G 79%" in result.err
    expected_columns = ["entry", "chain", "residues", "sequence", "dssp", "mismatches", "rmsd", "resolution"]
    assert list(result.rows[0]) == expected_columns

    (query,) = hbindex.read(THIOREDOXIN).chains
    query_ca = query.backbone[(query.numbers >= 78) & (query.numbers <= 87), 1]
    for row, chain in zip(result.rows, gemmi.read_structure("h.cif")[0], strict=True):
        ca = np.array([residue[0].pos.tolist() for residue in chain])
        assert np.sqrt(((ca - query_ca) ** 2).sum(axis=1).mean()) == pytest.approx(float(row["rmsd"]), abs=0.002)
        assert row["entry"] in chain.name
        assert f"{chain[0].seqid}-{chain[-1].seqid}" == row["residues"]


def test_superposed_does_not_overwrite_another_structure(run_cli):
    path = write_lines(get_atom_lines(9), "existing.cif")
    assert "not overwritten" in run_cli("search", THIOREDOXIN, "--residues", HAIRPIN, "--superposed", path, code=1).err


@pytest.mark.parametrize(
    ("residues", "expected_message", "exit_code"),
    [
        ("73-82", "no backbone hydrogen bond has both ends in 73-82", 1),
        ("38-46,78-87", "no bond joins 78-87 to 38-46", 1),
        ("100-120", "no residue 120; there are 1-106", 1),
        ("87-78", "write 78-87", 1),
        ("78-87,85-90", "overlap", 2),
        ("B:78-87", "no protein chain B", 1),
        ("", "such as 30-38", 2),
    ],
)
def test_invalid_residues_are_reported_with_the_cause(residues, expected_message, exit_code, example_snapshot, run_cli):
    result = run_cli("search", THIOREDOXIN, "--residues", residues, "--index", example_snapshot, code=exit_code)
    assert expected_message in result.err


def test_range_across_a_chain_break_is_rejected(example_snapshot, run_cli):
    path = write_lines([line for line in get_atom_lines() if get_residue_number(line) != 17])
    assert "breaks after residue 16" in run_cli("search", path, "-r", HELIX, "-i", example_snapshot, code=1).err


def test_conflicting_chains_are_rejected(run_cli):
    result = run_cli("search", THIOREDOXIN, "-r", "A78-87", "--chain", "B", code=2)
    assert "names chain A, but --chain is B" in result.err
    assert "names chains A, B" in run_cli("search", THIOREDOXIN, "-r", "A21-28,B52-58", code=2).err


@pytest.mark.slow
def test_search_without_hits_reports_nothing_to_draw(run_cli):
    hbindex.build(THIOREDOXIN, index="one")
    result = run_cli("search", DEHYDROGENASE, "-r", "1-90", "-i", "one", "--plot", "logo.png", "--superposed", "h.cif")
    assert result.rows == []
    assert "0 hits in" in result.err
    assert "nothing to draw" in result.err


@pytest.mark.slow
def test_slim_snapshot_is_rejected(example_snapshot, run_cli):
    hbindex.snapshot.export(example_snapshot, "slim", slim=True)
    assert "slim" in run_cli("search", THIOREDOXIN, "-r", HAIRPIN, "-i", "slim", code=1).err


@pytest.mark.slow
def test_chain_option_is_required_only_if_the_candidate_chains_differ(example_snapshot, run_cli):
    lines = get_atom_lines(40)
    copied_lines = [translate_atom(replace_columns(line, 22, "B"), 99) for line in lines]
    mutated_lines = [
        replace_columns(line, 18, "ALA") if get_residue_number(line) == 16 else line for line in copied_lines
    ]
    options = "-r", HELIX, "-i", example_snapshot
    assert "used chain A" in run_cli("search", write_lines(lines + copied_lines), *options).err
    heterodimer_path = write_lines(lines + mutated_lines)
    assert "--chain" in run_cli("search", heterodimer_path, *options, code=1).err
    assert run_cli("search", heterodimer_path, *options, "--chain", "B").rows[0]["entry"] == "1emd_A"


@pytest.mark.slow
def test_peptide_flip_moves_the_preferred_glycine(run_cli):
    """Flipping the peptide 82-83 converts the type I' turn to type II', with the same bonds and CA atoms."""
    coordinates, *labels = split_into_chains(THIOREDOXIN, [])
    hbindex.rotamers(build_structure(rotate_peptide_units(coordinates, [81], 180), *labels), build="flipped.cif")
    result = run_cli("search", "flipped.cif", "-r", HAIRPIN)
    preferences = parse_preferences(result.err)
    assert "1,394 hits in" in result.err
    assert "1,317 hits within 1 Å" in result.err
    assert preferences[82]["G"] > 60
    assert "G" not in preferences[83]


def test_real_type_ii_prime_hairpin_prefers_glycine_first(reference_data_directory, run_cli):
    result = run_cli("search", reference_data_directory / "entries/1a8d.pdb.gz", "-r", "A131-138")
    preferences = parse_preferences(result.err)
    assert preferences[134]["G"] == 69
    assert "G" not in preferences[135]


def test_no_preference_is_reported_from_too_few_hits(example_snapshot, run_cli):
    summary = run_cli("search", DEHYDROGENASE, "-r", "2-32", "-i", example_snapshot).err
    assert "too few to name preferred residues: 1 hit of the query's shape" in summary
    assert parse_preferences(summary) == {}


def test_no_hit_within_max_rmsd_writes_no_file(example_snapshot, run_cli):
    options = "--max-rmsd", 0.01, "--plot", "logo.png", "--superposed", "hits.cif"
    stretched_path = write_lines(
        [replace_coordinates(line, get_coordinates(line) * 1.02) for line in get_atom_lines(40)]
    )
    result = run_cli("search", stretched_path, "-r", HELIX, "-i", example_snapshot, *options)
    assert result.rows == []
    assert "logo.png is not written" in result.err
    assert not Path("logo.png").exists()
    assert not Path("hits.cif").exists()
