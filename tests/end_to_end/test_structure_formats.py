"""The command reads each structure format, and reports an invalid file with its cause."""

import json
import re
from compression import zstd
from pathlib import Path

import pytest

from hbindex.support import limits
from tests.helpers.samples import (
    CHEMOKINE,
    THIOREDOXIN,
    get_residue_number,
    read_example_text,
    replace_columns,
    write_lines,
)
from tests.structure.sample_files import (
    CHARGED_FILES,
    COMPRESSORS,
    FORMAT_LINES,
    LINES,
    format_crd,
    format_gro,
    write_mmcif_assembly,
    write_pdb_assembly,
    write_quiver_file,
)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"<!DOCTYPE html><html>404</html>", "HTML"),
        (THIOREDOXIN.read_bytes()[:3000], "cut off"),
        (read_example_text(THIOREDOXIN)[:9003].encode(), "cannot be parsed"),
        ("\n".join(LINES)[:8140].encode(), "cut off"),
        ("\n".join([replace_columns(LINES[0], 31, "     NaN"), *LINES[1:]]).encode(), "not numbers"),
        ("\n".join([replace_columns(LINES[0], 31, "********"), *LINES[1:]]).encode(), "not numbers"),
        (re.sub(r"A 1 1 \S+", "A 1 1 nan", read_example_text(THIOREDOXIN)).encode(), "NaN"),
        (b"\x83\xa7version\xa50.3.0\xa7encoder", "BinaryCIF"),
        ("\n".join(LINES).encode("utf-16"), "UTF-16"),
        (json.dumps({"pae": [1]}).encode(), "cannot be parsed"),
        (b">seq\nMKV\n", "no atoms"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.usefixtures("small_default_snapshot")
def test_invalid_file_gives_one_line_with_path_and_cause(content, cause, run_cli):
    Path("bad.pdb").write_bytes(content)
    (line,) = run_cli("query", "bad.pdb", code=1).err.splitlines()
    assert "bad.pdb" in line
    assert cause in line


def test_file_with_overlapping_atoms_is_rejected_and_other_files_are_read(run_cli):
    backbone_lines = [line for line in LINES if get_residue_number(line) == 3][:4]
    lines = []
    for residue_number in range(5000):
        lines += [replace_columns(line, 23, f"{residue_number:4}") for line in backbone_lines]
    result = run_cli("bonds", write_lines(lines), THIOREDOXIN, code=1)
    assert "edited.pdb: atoms are piled" in result.err
    assert {row["entry"] for row in result.rows} == {"2YOI"}


@pytest.mark.parametrize("name", CHARGED_FILES)
def test_pqr_and_pdbqt_columns_are_not_taken_for_plddt(name, run_cli):
    assert "not pLDDT" in run_cli("bonds", write_lines(CHARGED_FILES[name], name), "--min-plddt", 70).err


def test_truncated_last_gro_frame_is_read_with_a_warning(run_cli):
    frame = format_gro()
    result = run_cli("bonds", write_lines([*frame, *frame, *frame[:500]], "x.gro"), "--model", "all")
    assert {row["model"] for row in result.rows} == {"1", "2", "3"}
    assert "cut off" in result.err


def test_gro_file_with_wrong_atom_count_is_rejected(run_cli):
    frame = format_gro()
    for lines, message in (
        (frame[:500], "cut off"),
        (["title", "999999999", *frame[2:]], "past the limit"),
        (["title", "500", *frame[2:]], "count"),
    ):
        assert message in run_cli("bonds", write_lines(lines, "x.gro"), code=1).err


@pytest.mark.parametrize("is_extended", [False, True])
def test_truncated_charmm_file_is_rejected(is_extended, run_cli):
    cards = format_crd(is_extended)
    for invalid_cards in (cards[:-9], [*cards[:-1], cards[-1][:25]], [*cards[:-1], cards[-1].partition("PROA")[0]]):
        assert "CHARMM" in run_cli("bonds", write_lines(invalid_cards, "x.crd"), code=1).err


def test_quiver_file_in_a_directory_is_one_entry(run_cli):
    result = run_cli("bonds", write_quiver_file().parent)
    assert {row["entry"] for row in result.rows} == {"designs"}
    assert "first of 3 models" in result.err


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_damaged_compressed_file_is_rejected(suffix, run_cli):
    compressed = COMPRESSORS[suffix](write_lines(FORMAT_LINES).read_bytes())
    for damaged in (compressed[:-200], compressed[:300] + bytes(300) + compressed[600:]):
        Path("x").write_bytes(damaged)
        assert "cut off or damaged" in run_cli("bonds", "x", code=1).err


def test_output_is_compressed_with_zstandard(run_cli):
    path = write_lines(FORMAT_LINES)
    run_cli("bonds", path, "--output", "bonds.tsv.zst")
    assert zstd.decompress(Path("bonds.tsv.zst").read_bytes()).decode() == run_cli("bonds", path).out


def test_fasta_input_is_decompressed_from_zstandard(run_cli):
    Path("x.fa.zst").write_bytes(zstd.compress(write_lines(["MKVAVLGAAGGIGQALALLLK"], "x.fa").read_bytes()))
    assert run_cli("sequence", "predict", "x.fa.zst").out == run_cli("sequence", "predict", "x.fa").out


def test_first_model_is_the_default(run_cli):
    result = run_cli("bonds", CHEMOKINE)
    assert {row["model"] for row in result.rows} == {"1"}
    assert result.err.count("first of 30 models") == 1


def test_model_option_selects_models(run_cli):
    all_rows = run_cli("bonds", CHEMOKINE, "--model", "all").rows
    assert len({row["model"] for row in all_rows}) == 30
    assert run_cli("bonds", CHEMOKINE, "--model", 7).rows == [row for row in all_rows if row["model"] == "7"]
    assert "no model 31" in run_cli("bonds", CHEMOKINE, "--model", 31, code=1).err


@pytest.mark.slow
def test_larger_assembly_is_noted_unless_it_is_built(run_cli):
    path = write_pdb_assembly()
    assert "assembly 1 has 3 chains and the file lists 1 (--assembly" in run_cli("bonds", path).err
    result = run_cli("query", path, "--assembly", 1, "--chain", "A-2")
    assert result.err == ""
    assert {row["chain"] for row in result.rows} == {"A-2"}
    assert "assembly" not in run_cli("bonds", write_mmcif_assembly("2")).err


@pytest.mark.parametrize(
    ("expression", "assembly", "message"),
    [
        ("1", 2, "no assembly 2; it has 1"),
        ("1,9", 1, "operator of the assembly is missing"),
        ("1-999999999", 1, "operator of the assembly is missing"),
        ("(1-3)" * 40, 1, f"past the limit of {limits.MAX_MODEL_ATOMS:,}"),
    ],
)
def test_invalid_assembly_is_an_error_only_if_requested(expression, assembly, message, run_cli):
    path = write_mmcif_assembly(expression)
    assert message in run_cli("bonds", path, "--assembly", assembly, code=1).err
    assert run_cli("bonds", path).rows
