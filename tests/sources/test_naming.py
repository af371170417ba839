"""Entry names, especially of inputs that share a header id or a file stem."""

import random
import shutil
from pathlib import Path

import pytest

import hbindex
from hbindex.structure.reader import read_structure
from tests.helpers.samples import (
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

HEADER = f"{'HEADER':62}1ABC"
MONOMER = get_atom_lines(60)
DIMER = [
    replace_columns(line, 22, "A" if get_residue_number(line) <= 25 else "B") for line in MONOMER
]  # a sheet joins the two chains
FIRST_CHAIN = [line for line in DIMER if line[21] == "A"]
SECOND_CHAIN = [line for line in DIMER if line[21] == "B"]


def move_atom(lines, residue_number, atom_name):
    return [
        translate_atom(line, 2)
        if (get_residue_number(line), get_atom_name(line)) == (residue_number, atom_name)
        else line
        for line in lines
    ]


def get_names_by_file(rows):
    return {row["file"]: row["entry"] for row in rows.to_pylist()}


@pytest.mark.parametrize(
    ("stated_id", "expected_entry"), [("pdb_00002yoi", "2YOI"), ("XXXX", "run.1"), ("model", "run.1")]
)
def test_entry_name_is_the_stated_pdb_id_or_the_file_stem(stated_id, expected_entry):
    path = write_lines([read_example_text(THIOREDOXIN).replace("2YOI", stated_id)], "run.1.cif")
    assert read_structure(path).chains[0].entry == expected_entry


@pytest.mark.parametrize(
    "edited_lines",
    [
        pytest.param(move_atom(MONOMER, 16, "O"), id="carbonyl moved"),
        pytest.param(move_atom(MONOMER, 16, "CB"), id="side chain moved"),
        pytest.param(
            [replace_columns(line, 23, f"{get_residue_number(line) + 100:4}") for line in MONOMER], id="renumbered"
        ),
        pytest.param([replace_columns(line, 61, " 90.00") for line in MONOMER], id="with pLDDT"),
        pytest.param(
            [*MONOMER, *(replace_columns(translate_atom(line, 80), 22, "B") for line in MONOMER)],
            id="with another chain",
        ),
    ],
)
def test_model_that_differs_in_any_way_is_not_a_duplicate(edited_lines):
    paths = [write_lines(MONOMER, "a/model.pdb"), write_lines(edited_lines, "b/model.pdb")]
    assert get_names_by_file(hbindex.bonds(paths, chain="A")) == {"a/model.pdb": "model", "b/model.pdb": "model#2"}


@pytest.mark.slow
def test_both_versions_are_validated_in_argument_order():
    paths = [
        write_lines([HEADER, *MONOMER], "before.pdb"),
        write_lines([HEADER, *move_atom(MONOMER, 16, "O")], "after.pdb"),
    ]
    rows = hbindex.validate(paths, by_chain=True)
    assert rows["file"].to_pylist() == ["before.pdb", "after.pdb"]
    expected = [hbindex.validate(path, by_chain=True)["suspect_units"][0] for path in paths]
    assert list(rows["suspect_units"]) == expected
    assert expected[0] != expected[1]


@pytest.mark.slow
@pytest.mark.usefixtures("small_default_snapshot")
def test_every_result_table_ends_with_the_file_column():
    path = write_lines(MONOMER)
    tables = [hbindex.bonds(path), hbindex.query(path), hbindex.rotamers(path), hbindex.validate(path)]
    tables += [hbindex.validate(path, by_chain=True), hbindex.validate(path, by_peptide=True)]
    tables += [hbindex.sql("FROM input_bonds", input=path)]
    for table in tables:
        assert table.column_names[-1] == "file"
        assert table["file"].unique().to_pylist() == [str(path)]


def test_different_chains_of_one_entry_share_its_name():
    paths = [write_lines([HEADER, *FIRST_CHAIN], "a.pdb"), write_lines([HEADER, *SECOND_CHAIN], "b.pdb")]
    assert get_names_by_file(hbindex.bonds(paths)) == {"a.pdb": "1ABC", "b.pdb": "1ABC"}


@pytest.mark.slow
def test_one_model_read_for_different_chains_gives_both_chains():
    path = write_lines(DIMER)
    rows = hbindex.validate([hbindex.read(path, chain="A"), hbindex.read(path, chain="B")], by_chain=True)
    assert rows == hbindex.validate(path, by_chain=True)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_rows_do_not_depend_on_the_order_of_inputs(seed):
    generator = random.Random(seed)
    contents = [MONOMER, move_atom(MONOMER, 16, "O"), DIMER, FIRST_CHAIN, SECOND_CHAIN]
    inputs = []
    for index in range(8):
        header = generator.choice([[], [HEADER]])
        path = write_lines(
            [*header, *generator.choice(contents)], f"run{index}/{generator.choice(['model', '1ABC'])}.pdb"
        )
        input_type = generator.choice(["file", "directory", "mmCIF", "archive", "structure"])
        if input_type == "mmCIF":
            convert_to_mmcif(path).write_file(str(path.with_suffix(".cif")))
            inputs.append(path.with_suffix(".cif"))
        elif input_type == "archive":
            inputs.append(Path(shutil.make_archive(path.parent, "zip", path.parent)).name)
        else:
            inputs.append({"file": path, "directory": path.parent, "structure": hbindex.read(path)}[input_type])
    chain = generator.choice([(), "A"])

    def get_sorted_rows():
        return sorted(map(str, hbindex.bonds(inputs, chain=chain, on_error=lambda error: None).to_pylist()))

    expected = get_sorted_rows()
    assert expected
    for _ in range(3):
        generator.shuffle(inputs)
        assert get_sorted_rows() == expected
