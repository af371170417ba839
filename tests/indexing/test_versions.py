"""Which chains a build keeps when it adds inputs to an old snapshot, and what it records about them."""

from pathlib import Path

import psutil
import pytest

import hbindex
from tests.helpers.samples import (
    CHEMOKINE,
    EXAMPLES,
    THIOREDOXIN,
    get_atom_lines,
    get_residue_number,
    read_example_text,
    replace_columns,
    translate_atom,
    write_lines,
)
from tests.helpers.snapshots import extract_fixture_snapshot, fetch_tuples, ingest_snapshot

HEADER = f"{'HEADER':62}1ABC"
XRAY_HEADER = [HEADER, "EXPDTA    X-RAY DIFFRACTION", "REMARK   2 RESOLUTION.    2.07 ANGSTROMS."]
NMR_HEADER = [HEADER, "EXPDTA    SOLUTION NMR"]


def make_dimer(chain_names="AB", shift=0):
    """Return the PDB lines of two chains that a sheet joins, translated by ``shift`` Å along x."""
    first_name, second_name = chain_names
    return [
        replace_columns(translate_atom(line, shift), 22, second_name if get_residue_number(line) > 25 else first_name)
        for line in get_atom_lines(60)
    ]


def fetch_chains(columns="entry, chain", index="new"):
    return fetch_tuples(f"SELECT {columns} FROM chains ORDER BY ALL", index)


@pytest.fixture(scope="module")
def dimer_snapshot(tmp_path_factory):
    directory = tmp_path_factory.mktemp("dimer")
    ingest_snapshot(write_lines([*XRAY_HEADER, *make_dimer()], directory / "1abc.pdb"), directory / "old.duckdb")
    return directory / "old.duckdb"


@pytest.fixture(scope="module")
def dated_snapshot(tmp_path_factory):
    path = tmp_path_factory.mktemp("dated") / "old.duckdb"
    ingest_snapshot(EXAMPLES / "1v5i_B.cif.gz", path, as_of="2012-01-01")
    return path


@pytest.mark.slow
@pytest.mark.parametrize(("chain_names", "shift"), [("AC", 0), ("BA", 0), ("CD", 0), ("CD", 5)])
def test_revised_entry_leaves_no_old_chains(chain_names, shift, dimer_snapshot):
    revised = write_lines([*XRAY_HEADER, *make_dimer(chain_names, shift)])
    provenance = ingest_snapshot(revised, source=dimer_snapshot)
    assert fetch_chains() == [("1ABC", name) for name in sorted(chain_names)]
    assert provenance["content_hash"] == ingest_snapshot(revised, "fresh")["content_hash"]


@pytest.mark.slow
def test_revision_with_one_chain_selected_updates_the_other_too(dimer_snapshot):
    revised = write_lines([*XRAY_HEADER, *make_dimer(shift=5)])
    ingest_snapshot(revised, source=dimer_snapshot, chain="B")
    ingest_snapshot(revised, "fresh")
    for table in ("chains", "residues", "bonds"):
        assert hbindex.sql(f"FROM {table}", index="new") == hbindex.sql(f"FROM {table}", index="fresh")


@pytest.mark.slow
def test_file_with_another_chain_of_the_entry_replaces_nothing(dimer_snapshot):
    ingest_snapshot(
        write_lines(
            [*XRAY_HEADER, *(replace_columns(translate_atom(line, 80), 22, "C") for line in get_atom_lines(40))]
        ),
        source=dimer_snapshot,
    )
    assert fetch_chains() == [("1ABC", "A"), ("1ABC", "B"), ("1ABC", "C")]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("experiment", "prediction"), [(XRAY_HEADER, [HEADER]), (NMR_HEADER, [HEADER, "EXPDTA    THEORETICAL MODEL"])]
)
def test_prediction_does_not_replace_an_experimental_structure(experiment, prediction):
    ingest_snapshot(write_lines([*experiment, *get_atom_lines(40)], "experiment.pdb"), "old")
    ingest_snapshot(write_lines([*prediction, *(translate_atom(line, 9) for line in get_atom_lines(40))]), source="old")
    columns = "entry, method, resolution, file_hash"
    assert fetch_chains(columns) == fetch_chains(columns, "old")
    revised = ingest_snapshot(write_lines([*experiment, *get_atom_lines(39)], "experiment.pdb"), "newer", source="new")
    assert revised["replaced"] == 1


@pytest.mark.slow
def test_alphafold_job_named_for_an_entry_does_not_replace_it(case_directory):
    ingest_snapshot(case_directory / "crystals", "old")
    ingest_snapshot(case_directory / "1pga_model.cif", source="old")
    assert fetch_chains("entry, resolution") == [("1PGA", 2.07), ("1R69", 2.0)]


@pytest.mark.slow
def test_chain_and_model_options_apply_only_to_the_inputs_of_their_build():
    ingest_snapshot(write_lines([*XRAY_HEADER, *make_dimer()]), "first", chain="B")
    ingest_snapshot(CHEMOKINE, "second", source="first", model=2)
    ingest_snapshot(THIOREDOXIN, source="second")
    assert fetch_chains("entry, model, chain") == [("1ABC", 1, "B"), ("2SDF", 2, "A"), ("2YOI", 1, "A")]


@pytest.mark.slow
def test_inherited_date_that_excludes_some_entries_is_a_warning(dated_snapshot, caplog):
    assert ingest_snapshot([CHEMOKINE, THIOREDOXIN], source=dated_snapshot)["added"] == 1
    assert "excludes 1 chain released later (give a later `as_of=`)" in caplog.text


def test_adding_only_unreadable_files_is_an_error(dated_snapshot):
    with pytest.raises(hbindex.InputError, match="no file was usable"):
        ingest_snapshot(write_lines(["<html>"]), source=dated_snapshot)


@pytest.mark.slow
def test_source_may_be_an_open_snapshot(dimer_snapshot):
    with hbindex.Snapshot(dimer_snapshot) as snapshot:
        assert ingest_snapshot(THIOREDOXIN, source=snapshot)["chain_count"] == 3
        assert len(hbindex.sql("FROM chains", index=snapshot)) == 2


@pytest.mark.slow
def test_source_is_closed_before_it_is_replaced(monkeypatch):
    """Windows cannot replace an open file."""
    target = Path("target.duckdb").absolute()
    ingest_snapshot(write_lines(get_atom_lines(30)), target)
    open_files = []
    original_replace = Path.replace

    def record_open_files(path, destination):
        open_files.append([file.path for file in psutil.Process().open_files()])
        return original_replace(path, destination)

    monkeypatch.setattr(Path, "replace", record_open_files)
    ingest_snapshot(THIOREDOXIN, target, source=target)
    assert len(open_files) == 1
    assert str(target) not in open_files[0]


@pytest.mark.slow
def test_entry_of_a_format_2_snapshot_is_replaced_by_its_new_version():
    revised = write_lines([read_example_text(THIOREDOXIN).replace("high 1.3", "high 1.4")], "2yoi.cif")
    provenance = ingest_snapshot(revised, source=extract_fixture_snapshot(2))
    assert (provenance["added"], provenance["replaced"], provenance["dropped"]) == (0, 1, 0)
