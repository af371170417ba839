"""What ``hbindex build`` selects, and what it reports about inputs, filters and a source snapshot."""

from datetime import date
from pathlib import Path

import pytest

import hbindex
from tests.helpers.samples import (
    CHEMOKINE,
    EXAMPLES,
    THIOREDOXIN,
    get_atom_lines,
    get_atom_name,
    get_residue_number,
    read_example_text,
    replace_columns,
    write_lines,
)
from tests.helpers.snapshots import (
    build_snapshot,
    fetch_entries,
    fetch_rows,
    get_change_counts,
    ingest_snapshot,
    skip_pattern_stages,
)


@pytest.fixture
def run_ingest(run_cli):
    """Like ``run_cli``, for ``hbindex build`` under ``skip_pattern_stages``."""

    def run_build_command(*arguments, code=0):
        with skip_pattern_stages():
            return run_cli("build", *arguments, code=code)

    return run_build_command


@pytest.fixture(scope="module")
def dated_snapshot(tmp_path_factory):
    path = tmp_path_factory.mktemp("dated") / "old.duckdb"
    ingest_snapshot(EXAMPLES / "1v5i_B.cif.gz", path, as_of="2012-01-01")
    return path


@pytest.mark.slow
def test_adding_an_input_equals_a_fresh_build(example_snapshot, run_cli):
    first_path, *other_paths = sorted(EXAMPLES.iterdir())
    ingest_snapshot(other_paths, "updated")
    result = run_cli("build", first_path, "--from", "updated", "-i", "updated", "--force")
    assert "7 kept, 1 added, 0 replaced, 0 dropped" in result.err
    provenance = hbindex.snapshot.show("updated").to_pylist()[0]
    assert provenance["content_hash"] == hbindex.snapshot.show(example_snapshot)["content_hash"][0].as_py()
    assert len(provenance["inputs"]) == len(fetch_rows("FROM files", "updated")) == 8

    repeated = build_snapshot(EXAMPLES, source="updated")
    assert get_change_counts(repeated) == {"kept": 8}
    assert repeated["content_hash"] == provenance["content_hash"]


@pytest.mark.slow
def test_source_filters_apply_unless_overridden(run_ingest):
    ingest_snapshot(EXAMPLES, "old", max_resolution=2, xray_only=True)
    content = (
        read_example_text(THIOREDOXIN).replace("2YOI", "1AAA").replace("high 1.3", "high 2.5").replace(" ALA ", " SER ")
    )
    low_resolution_path = write_lines([content])
    arguments = [low_resolution_path, "--from", "old", "--index", "new"]

    result = run_ingest(*arguments)
    assert "--max-resolution 2.0 --xray-only" in result.err
    assert "6 kept, 0 added" in result.err

    result = run_ingest(*arguments, "--force", "--max-resolution", 3, "--no-xray-only")
    assert "6 kept, 1 added" in result.err
    assert "come back only if their files are given" in result.err

    provenance = ingest_snapshot(low_resolution_path, source="old", max_resolution=1.45)
    assert get_change_counts(provenance) == {"kept": 3, "dropped": 3}


@pytest.mark.slow
def test_prune_keeps_only_the_chains_of_the_inputs(example_snapshot, run_ingest):
    ingest_snapshot(source=example_snapshot, index="old", max_resolution=2)
    result = run_ingest(THIOREDOXIN, CHEMOKINE, "--from", "old", "--index", "new", "--prune")
    assert "1 kept, 1 added, 0 replaced, 5 dropped" in result.err
    assert "the old snapshot had --max-resolution 2" in result.err
    assert "--prune needs" in run_ingest("--from", "old", "--index", "x", "--prune", code=2).err


@pytest.mark.slow
def test_single_chains_reports_each_interchain_bond_once(run_ingest):
    lines = [replace_columns(line, 22, "B" if get_residue_number(line) > 25 else "A") for line in get_atom_lines()]
    path = write_lines([f"{'HEADER':62}1ABC", *lines])
    expected_count = hbindex.bonds(path)["length"].null_count
    for options in ([], ["--chains", write_lines(["1abcA"], "list.txt")]):
        result = run_ingest(path, "-i", "x", "--force", "--single-chains", *options)
        assert any(line.startswith(f"{expected_count} bonds to other chains") for line in result.err.splitlines())


@pytest.mark.slow
def test_as_of_is_inclusive_and_reports_undated_chains(run_ingest):
    result = run_ingest(EXAMPLES, "--index", "new", "--as-of", "2009-06-23")
    assert fetch_entries() == ["1V5I", "2PR5", "2SDF", "2WCI"]
    assert "1 with no release date; 3 released after 2009-06-23" in result.err
    assert hbindex.snapshot.show("new")["as_of"][0].as_py() == date(2009, 6, 23)


@pytest.mark.slow
def test_later_as_of_without_inputs_is_a_usage_error(dated_snapshot, run_ingest):
    assert "give INPUT" in run_ingest("--from", dated_snapshot, "--index", "later", "--as-of", "2020-01-01", code=2).err


def test_invalid_as_of_is_a_usage_error(run_ingest):
    assert "not a date" in run_ingest(EXAMPLES, "--index", "x", "--as-of", "01/02/2010", code=2).err


@pytest.mark.slow
def test_each_input_records_its_cutoff_date(dated_snapshot, run_cli):
    provenance = ingest_snapshot(THIOREDOXIN, source=dated_snapshot, as_of="2026-12-31")
    assert provenance["input_as_of"] == [date(2012, 1, 1), date(2026, 12, 31)]
    assert "1v5i_B.cif.gz (as of 2012-01-01)" in run_cli("snapshot", "show", "new", "--format", "table").out
    ingest_snapshot(source="new", index="earlier", as_of="2020-01-01")
    hbindex.snapshot.export("earlier", "slim", slim=True)
    assert hbindex.snapshot.show("slim")["input_as_of"].to_pylist() == [[date(2012, 1, 1), date(2020, 1, 1)]]


@pytest.mark.parametrize(
    "file_names",
    [["2yoi_A.cif.gz"], ["1emd_A.pdb.gz"], ["1v5i_B.cif.gz", "2yoi_A.cif.gz"]],
    ids=["later", "undated", "mixed"],
)
def test_inherited_date_that_excludes_every_new_entry_is_an_error(file_names, dated_snapshot, run_ingest):
    paths = [EXAMPLES / name for name in file_names]
    result = run_ingest(*paths, "--from", dated_snapshot, "--index", "new", code=1)
    assert "no chains to add: the old snapshot has --as-of 2012-01-01" in result.err
    assert list(Path("home").iterdir()) == []


@pytest.mark.slow
def test_pisces_list_selects_chains_and_reports_missing_ids(example_snapshot, run_ingest):
    lines = [
        "PDBchain len method resol rfac freerfac",
        "2YOIA 106 XRAY 1.3 0.16 NA",
        "1v5ib 76 XRAY 1.5 .2 .2",
        "2PR5Z 9 XRAY 1 1 1",
    ]
    result = run_ingest("--from", example_snapshot, "--chains", write_lines(lines, "list"), "--index", "new")
    assert "not among the inputs: 2PR5Z" in result.err
    assert fetch_entries() == ["1V5I", "2YOI"]


def test_max_identity_without_mmseqs_is_an_error(run_ingest, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "apt install mmseqs2" in run_ingest(EXAMPLES, "--index", "x", "--max-identity", 60, code=1).err


@pytest.mark.slow
def test_evaluate_excludes_indexed_designs_but_not_others_with_their_sequence(run_cli):
    backbone_lines = [
        replace_columns(line, 18, "GLY") for line in get_atom_lines(999) if get_atom_name(line) in ("N", "CA", "C", "O")
    ]
    for index, start in enumerate((0, 0, 400, 800)):
        write_lines(backbone_lines[start:][:224], f"designs/design_{index}.pdb")
    build_snapshot("designs")
    other_design = write_lines(backbone_lines[600:][:224], "other.pdb")
    assert "in 1 chain; left out 4 chains" in run_cli("evaluate", "designs", other_design, "--index", "new").err
