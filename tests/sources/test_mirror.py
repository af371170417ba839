import shutil
from pathlib import Path

import pytest

import hbindex
from hbindex.sources.inputs import expand_inputs
from hbindex.sources.mirror import Mirror
from tests.helpers.samples import THIOREDOXIN

ENTRY_DIRECTORY = "entries/yo/pdb_00002yoi"


@pytest.fixture(autouse=True)
def mirror_environment(monkeypatch):
    monkeypatch.setenv("PDB_DIR", "mirror")


def add_to_mirror(*relative_paths):
    """Copy the thioredoxin example to each of ``relative_paths`` in the mirror."""
    for relative_path in relative_paths:
        path = Path("mirror", relative_path)
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(THIOREDOXIN, path)


@pytest.mark.parametrize(
    "relative_path",
    [
        "structures/divided/mmCIF/yo/2yoi.cif.gz",
        f"{ENTRY_DIRECTORY}/structures/pdb_00002yoi.cif.gz",
        f"{ENTRY_DIRECTORY}/pdb_00002yoi_xyz_v1-1.cif.gz",
    ],
)
def test_wwpdb_layouts_are_found_without_scanning_the_mirror(relative_path, monkeypatch):
    add_to_mirror(relative_path)
    monkeypatch.delattr(Mirror, "_files_by_entry")
    actual = hbindex.bonds("2YOI")
    assert actual.drop_columns("file") == hbindex.bonds(THIOREDOXIN).drop_columns("file")
    assert actual["file"].unique().to_pylist() == [f"mirror/{relative_path}"]


@pytest.mark.parametrize("directory", [ENTRY_DIRECTORY, "anywhere/else"])
def test_newest_version_is_chosen_in_numeric_order(directory):
    add_to_mirror(*(f"{directory}/pdb_00002yoi_xyz_v{version}.cif.gz" for version in ("1-0", "2-9", "2-10", "1-11")))
    add_to_mirror(*(f"AF-P69905-F1-model_v{version}.cif" for version in (4, 10, 9)))
    Path("mirror/loop").symlink_to(".")
    assert Mirror().find_file("2YOI").name == "pdb_00002yoi_xyz_v2-10.cif.gz"
    assert Mirror().find_file("AF-P69905-F1").name == "AF-P69905-F1-model_v10.cif"


def test_user_assemblies_and_models_are_not_ignored_as_auxiliary_files():
    add_to_mirror("pdb_00002yoi-assembly1.cif.gz", "a/1abc.cif.gz", "a/1abc.pdb.gz", "a/1abc-assembly1.cif.gz")
    add_to_mirror("b/pdb_00003xyz.cif.gz", "b/pdb_00003xyz_refined.cif.gz", "c/pdb_00003xyz.cif.gz")
    assert len(expand_inputs("mirror")) == 7
