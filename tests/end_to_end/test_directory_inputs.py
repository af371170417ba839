"""Directories, wildcards and wwPDB mirror trees as the inputs of a command."""

import shutil
from pathlib import Path

import pytest

import hbindex
from tests.helpers.samples import EXAMPLES, THIOREDOXIN, convert_to_mmcif, get_atom_lines, translate_atom, write_lines

THIOREDOXIN_BOND_COUNT = 62


def test_other_files_hidden_files_and_link_cycles_are_ignored(run_cli):
    shutil.copytree(EXAMPLES, "in")
    for name, content in (("notes.txt", "hello"), ("scores.json", '{"pae": 1}'), ("._2yoi.pdb", "\0\5")):
        Path("in", name).write_text(content)
    Path("in/loop").symlink_to(Path("in").absolute())
    result = run_cli("bonds", "in")
    assert len(result.rows) == len(hbindex.bonds(EXAMPLES))
    assert "ignored 2 files" in result.err


@pytest.mark.slow
@pytest.mark.parametrize("archive_format", ["zip", "gztar"])
def test_damaged_archive_in_a_directory_is_an_unreadable_file(archive_format, run_cli):
    archive = Path(shutil.make_archive("in/more", archive_format, EXAMPLES))
    archive.write_bytes(archive.read_bytes()[:20_000])
    shutil.copy(THIOREDOXIN, "in")
    result = run_cli("bonds", "in", code=1)
    assert len(result.rows) == THIOREDOXIN_BOND_COUNT
    assert f"error: in/{archive.name}: the archive is cut off or damaged" in result.err
    with pytest.raises(hbindex.InputError, match=archive.name):
        hbindex.bonds("in")
    hbindex.build("in", index="new")
    expected = [{"file": f"in/{archive.name}", "reason": "the archive is cut off or damaged"}]
    assert hbindex.sql("FROM skipped", index="new").to_pylist() == expected


@pytest.mark.parametrize("pattern", ["*.cif", "broken.cif"])
def test_broken_link_is_reported_as_a_missing_file(pattern, run_cli):
    Path("broken.cif").symlink_to("nowhere")
    assert f"{pattern}: no such file" in run_cli("bonds", pattern, code=1).err


def test_different_structures_with_one_name_get_a_suffix_and_copies_are_dropped(run_cli):
    lines = get_atom_lines()
    write_lines(lines, "a/model.pdb")
    write_lines([translate_atom(line, 80) for line in lines], "b/model.pdb")
    convert_to_mmcif("a/model.pdb").write_file("a/model.cif")
    result = run_cli("bonds", "a", "b")
    entries = [row["entry"] for row in result.rows]
    assert entries.count("model") == entries.count("model#2") == len(entries) / 2
    assert "b/model.pdb: called model#2" in result.err


def test_only_the_coordinate_file_of_a_mirror_entry_is_read(run_cli):
    entry_directory = "entries/yo/pdb_00002yoi"
    coordinate_file = "structures/pdb_00002yoi.cif.gz"
    other_representations = [
        "structures/pdb_00002yoi.pdb.gz",
        "structures/pdb_00002yoi_xyz_v1-0.cif.gz",
        "assemblies/pdb_00002yoi-assembly1.cif.gz",
    ]
    for name in (coordinate_file, *other_representations):
        path = Path("mirror", entry_directory, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(THIOREDOXIN, path)
    for name in ("structures/pdb_00002yoi-sf.cif", "validation_reports/pdb_00002yoi_validation.cif"):
        write_lines(["data_2YOI", "_refln.index_h 1"], f"mirror/{entry_directory}/{name}")
    write_lines(["<xml/>"], f"mirror/{entry_directory}/validation_reports/pdb_00002yoi_validation.xml")
    shutil.make_archive("mirror", "zip", "mirror")

    for container in ("mirror", "mirror.zip"):
        result = run_cli("bonds", container)
        expected_file = f"{container}/{entry_directory}/{coordinate_file}"
        assert [row["file"] for row in result.rows] == [expected_file] * THIOREDOXIN_BOND_COUNT
        (message,) = result.err.splitlines()
        assert "ignored 5 wwPDB files other than an entry's coordinates" in message
