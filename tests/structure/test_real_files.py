"""Deposited and generated files from the reference data are read, or rejected with the cause."""

import pytest

import hbindex
from tests.helpers.samples import convert_to_mmcif

REJECTION_CAUSES = {
    "1lzh.pdb.gz": "only CA atoms",
    "1thi.pdb.gz": "only CA atoms",
    "4gxy.cif.gz": "nucleic acid",
    "5moo_header.pdb.gz": "no atoms",
    "pdb1gdr.ent.gz": "only CA atoms",
}


def test_each_file_gives_predictions_or_an_explanation(reference_data_directory, caplog):
    errors = []
    directories = [reference_data_directory / "entries", reference_data_directory / "files"]
    with caplog.at_level("INFO", "hbindex"):
        rows = hbindex.query(directories, on_error=errors.append)
    assert len(errors) == len(REJECTION_CAUSES)
    for name, cause in REJECTION_CAUSES.items():
        assert any(name in str(error) and cause in str(error) for error in errors)
    assert rows["predicted_x"].null_count == 0
    entries = {entry[:4].lower() for entry in rows["entry"].to_pylist()}
    for path in [*directories[0].iterdir(), *directories[1].iterdir()]:
        is_explained = any(path.name in note and "no bonds" in note for note in caplog.messages)
        assert path.name[:4].lower() in entries or path.name in REJECTION_CAUSES or is_explained, path.name


@pytest.mark.parametrize("entry", ["1A8O", "1aki"])
def test_deposited_pdb_and_mmcif_files_give_the_same_predictions(entry, reference_data_directory):
    expected = hbindex.query(reference_data_directory / f"files/{entry}.cif.gz").drop("file")
    assert hbindex.query(reference_data_directory / f"files/{entry}.pdb.gz").drop("file") == expected


def test_pdb_file_converted_to_mmcif_gives_the_same_bonds(reference_data_directory):
    for path in sorted((reference_data_directory / "entries").glob("*.pdb.gz"))[::4]:
        if path.name not in REJECTION_CAUSES:
            convert_to_mmcif(path).write_file("converted.cif")
            expected = hbindex.bonds(path).drop(["entry", "file"])
            assert hbindex.bonds("converted.cif").drop(["entry", "file"]) == expected, path.name


@pytest.mark.parametrize(
    ("name", "options", "bond_count"),
    [
        ("designs.qv.gz", {"model": "all"}, 302),
        ("flap-mixed.pdb.gz", {}, 103),
        ("motif-mask.pdb", {"min_plddt": 70}, 34),
        ("job", {}, 70),
        ("tag-twice.cif", {}, 34),
        ("bare-loop.cif", {}, 34),
        ("open-quote.cif", {}, 34),
        ("control.crd", {}, 34),
    ],
)
def test_generated_files_have_the_bond_counts_of_their_controls(name, options, bond_count, case_directory):
    assert len(hbindex.bonds(case_directory / name, **options)) == bond_count
