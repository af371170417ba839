"""The command reports what it omitted from a structure file or repaired in it, and any truncation."""

from pathlib import Path

import numpy as np
import pytest

import hbindex
from tests.helpers.samples import (
    CHEMOKINE,
    THIOREDOXIN,
    convert_to_mmcif,
    get_atom_lines,
    get_atom_name,
    get_residue_number,
    read_example_text,
    replace_columns,
    translate_atom,
    write_lines,
)
from tests.helpers.snapshots import skip_pattern_stages
from tests.structure.sample_files import (
    ATOM_TEXT,
    BETA_CARBON_45,
    DIMER,
    GAPPED,
    LINES,
    MISSING_ATOM_PREDICATES,
    PARTIAL_ATOM_TEXT,
    PLACEHOLDER_POINTS,
    TERMINAL_OXYGEN,
    TRUNCATED_TRAJECTORY,
    WATER,
    insert_placeholders,
    truncate_at,
    wrap_into_box,
    write_without_oxygens,
)


@pytest.mark.parametrize("point", PLACEHOLDER_POINTS)
@pytest.mark.parametrize("is_missing", MISSING_ATOM_PREDICATES)
def test_placeholder_coordinates_are_noted(is_missing, point, run_cli):
    assert "placeholder" in run_cli("bonds", write_lines(insert_placeholders(is_missing, point))).err


@pytest.mark.slow
@pytest.mark.parametrize("keep_tenth_oxygen", [True, False])
def test_placed_oxygens_are_noted_and_written_to_a_rebuilt_file(keep_tenth_oxygen, run_cli):
    path = write_without_oxygens(keep_tenth_oxygen)
    assert "O atoms in the peptide plane" in run_cli("bonds", path).err
    hbindex.rotamers(path, build="built.pdb")
    assert "placed" not in run_cli("bonds", "built.pdb").err


NMR_TEXT = read_example_text(CHEMOKINE)
MMCIF_TEXT = read_example_text(THIOREDOXIN)
TWO_MODEL_PREFIX = f"MODEL        1\n{ATOM_TEXT}ENDMDL\nMODEL        2\n"
# Each case has the file's content and the expected exit code.
TRUNCATED_FILES = {
    "in a line": (truncate_at(ATOM_TEXT, BETA_CARBON_45, 58), 1),
    "in a coordinate": (truncate_at(ATOM_TEXT, BETA_CARBON_45, 51), 1),
    "in a residue": (truncate_at(ATOM_TEXT, BETA_CARBON_45), 0),
    "an entry, between residues": (
        truncate_at(NMR_TEXT.replace("MODEL        1", "REMARK"), "  N   ASN A  45", -11),
        0,
    ),
    "in the last MODEL": (TWO_MODEL_PREFIX + PARTIAL_ATOM_TEXT, 0),
    "in a line of the last MODEL": (TWO_MODEL_PREFIX + PARTIAL_ATOM_TEXT[:-40], 0),
    "in the last frame": (TRUNCATED_TRAJECTORY, 0),
    "in the last frame, then closed": (f"{TRUNCATED_TRAJECTORY}END\n", 0),
    "mmCIF, in a line": (MMCIF_TEXT.rstrip()[:-300], 1),
    "mmCIF, after a line": (
        truncate_at(MMCIF_TEXT, "ATOM 301").replace("\nloop_", "\n#\n_entity_poly_seq.num 1\n#\nloop_"),
        0,
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", TRUNCATED_FILES)
def test_truncated_file_is_reported(case, run_cli):
    content, exit_code = TRUNCATED_FILES[case]
    Path("x").write_text(content)
    result = run_cli("bonds", "x", "--model", "all", code=exit_code)
    assert "cut off" in result.err
    assert {row["chain"] for row in result.rows} <= {"A"}
    with skip_pattern_stages():
        assert "cut off" in run_cli("build", "x", "--index", "x", "--model", "all", code=exit_code).err


def test_complete_file_is_not_reported_as_truncated(run_cli):
    two_frames = f"{ATOM_TEXT}{WATER}\nEND\n{ATOM_TEXT}END\n"
    for content in (ATOM_TEXT, ATOM_TEXT.rstrip(), NMR_TEXT, two_frames, MMCIF_TEXT):
        Path("x").write_text(content)
        assert "cut off" not in run_cli("bonds", "x", "--model", "all").err


@pytest.mark.slow
def test_obsolete_entry_is_noted_with_its_successors(run_cli):
    pdb_path = write_lines(["OBSLTE     12-JUL-89 1EMD      5CYT 6CYT", *get_atom_lines(20)])
    tags = [f"_pdbx_database_PDB_obs_spr.{item}" for item in ("id", "pdb_id", "replace_pdb_id")]
    mmcif_lines = [line for line in MMCIF_TEXT.splitlines() if not line.startswith(("_refine.", "_exptl."))]
    mmcif_path = write_lines([*mmcif_lines, "loop_", *tags, "OBSLTE 5CYT 2YOI"], "x.cif")
    for path in (pdb_path, mmcif_path):
        for arguments in (
            ["bonds"],
            ["build", "--index", "x", "--force"],
            ["build", "--from", "x", "-i", "y", "--force"],
        ):
            with skip_pattern_stages():
                assert "obsolete: replaced by 5CYT" in run_cli(*arguments, path).err


@pytest.mark.parametrize("by_residue", [False, True])
def test_wrapped_mmcif_frame_keeps_its_notes_and_gains_one(by_residue, run_cli):
    expected_notes = run_cli("bonds", write_lines(DIMER)).err.partition(": ")[2]
    convert_to_mmcif(write_lines(wrap_into_box(DIMER, np.random.default_rng(0), by_residue))).write_file("edited.cif")
    actual_notes = run_cli("bonds", "edited.cif").err
    assert expected_notes in actual_notes
    assert "periodic box" in actual_notes


def test_wrapped_frame_without_its_box_gets_a_note_on_breaks(run_cli):
    lines = wrap_into_box(LINES, np.random.default_rng(0), by_residue=True)[1:]
    assert "breaks between consecutively numbered residues" in run_cli("bonds", write_lines(lines)).err


def move_to_end(lines, is_moved):
    """Return ``lines`` with those that satisfy ``is_moved`` last, after a TER record."""
    return [*(line for line in lines if not is_moved(line)), "TER", *filter(is_moved, lines)]


def append_distant_copy(lines):
    return lines + [translate_atom(line, 80) for line in lines]


def is_oxygen(line):
    return get_atom_name(line) == "O"


def is_selenomethionine(line):
    return "MSE" in line


HYDROGENS = [replace_columns(translate_atom(line, 1), 13, " H  ") for line in DIMER if get_atom_name(line) == "N"]
WITH_MSE = [
    replace_columns(replace_columns(line, 1, "HETATM"), 18, "MSE") if line[17:20] == "MET" else line for line in LINES
]
# Each case has the lines in their usual order, and reordered.
REORDERED_FILES = {
    "MSE after the TER": (WITH_MSE, move_to_end(WITH_MSE, is_selenomethionine)),
    "halves swapped": (LINES, move_to_end([*LINES, TERMINAL_OXYGEN], lambda line: get_residue_number(line) <= 60)),
    "halves swapped at a gap": (GAPPED, move_to_end(GAPPED, lambda line: get_residue_number(line) < 40)),
    "reversed": (LINES, LINES[::-1]),
    "O atoms after both chains": (DIMER, move_to_end(DIMER, is_oxygen)),
    "H atoms after both chains": (DIMER, [*DIMER, "TER", *HYDROGENS]),
    "sorted by atom name": (DIMER, sorted(DIMER, key=get_atom_name)),
    "O atoms after two chains of one id": (
        append_distant_copy(LINES),
        move_to_end(append_distant_copy(LINES), is_oxygen),
    ),
    "MSE after two chains of one id": (
        append_distant_copy(WITH_MSE),
        move_to_end(append_distant_copy(WITH_MSE), is_selenomethionine),
    ),
}


@pytest.mark.parametrize("case", REORDERED_FILES)
def test_reordered_lines_give_the_same_bonds_and_notes(case, run_cli):
    ordered_lines, reordered_lines = REORDERED_FILES[case]
    expected = run_cli("bonds", write_lines(ordered_lines))
    actual = run_cli("bonds", write_lines(reordered_lines))
    assert sorted(actual.out.splitlines()) == sorted(expected.out.splitlines())
    assert actual.err == expected.err
