"""A file's format is detected from its content, and common deviations from the format are accepted."""

import gzip
from pathlib import Path

import pytest

import hbindex
from tests.helpers.samples import (
    THIOREDOXIN,
    compute_bond_geometry,
    convert_to_mmcif,
    get_atom_lines,
    read_example_text,
)

LINES = get_atom_lines()


@pytest.mark.parametrize(
    ("prefix", "line_ending", "suffix"), [("", "\r\n", "\r\n"), ("", "\n", ""), ("\ufeff", "\r", "")]
)
def test_any_line_ending_is_accepted(prefix, line_ending, suffix, clean_bonds):
    Path("x.pdb").write_bytes((prefix + line_ending.join(line[:54] for line in LINES) + suffix).encode())
    assert compute_bond_geometry("x.pdb") == clean_bonds


@pytest.mark.parametrize("name", ["x.ent", "x.pdb1", "x.PDB", "x", "x.pdb.gz", "x.cif", "é 'a' \"b\" [c].pdb"])
def test_format_is_detected_from_content_and_not_name(name, clean_bonds):
    content = "\n".join(LINES).encode()
    Path("in").mkdir()
    Path("in", name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    assert compute_bond_geometry(Path("in", name)) == clean_bonds
    assert compute_bond_geometry("in") == clean_bonds


def test_mmjson_is_read(clean_bonds):
    Path("x.json").write_text(convert_to_mmcif("clean.pdb").as_json(mmjson=True))
    assert compute_bond_geometry("x.json") == clean_bonds


@pytest.mark.parametrize(
    "missing_column",
    ["occupancy", "B_iso_or_equiv", "label_alt_id", "type_symbol", "id", "label_asym_id", "auth_seq_id", "group_PDB"],
)
def test_mmcif_without_an_optional_column_is_read(missing_column, clean_bonds):
    document = convert_to_mmcif("clean.pdb")
    block = document[0]
    if missing_column == "auth_seq_id":
        for row in block.find("_atom_site.", ["label_seq_id", "auth_seq_id"]):
            row[0] = row[1]
    if block.find_values(f"_atom_site.{missing_column}"):
        block.find_values(f"_atom_site.{missing_column}").erase()
    for category in ("_entity.", "_entity_poly.", "_struct_asym."):
        block.find_mmcif_category(category).erase()
    document.write_file("x.mmcif")
    assert compute_bond_geometry("x.mmcif") == clean_bonds


def test_mmcif_with_a_latin_1_title_is_read():
    Path("x.cif").write_bytes((read_example_text(THIOREDOXIN) + "_struct.title 'at 1.3 Å'\n").encode("latin-1"))
    assert hbindex.bonds("x.cif").drop("file") == hbindex.bonds(THIOREDOXIN).drop("file")
