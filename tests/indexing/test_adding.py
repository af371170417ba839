"""Adding inputs to a source snapshot, and filtering one."""

import shutil
from pathlib import Path

import pytest

import hbindex
from tests.helpers.samples import (
    DEHYDROGENASE,
    EXAMPLES,
    THIOREDOXIN,
    get_atom_lines,
    read_example_text,
    replace_columns,
    translate_atom,
    write_lines,
)
from tests.helpers.snapshots import (
    extract_fixture_snapshot,
    fetch_rows,
    fetch_tuples,
    get_change_counts,
    ingest_snapshot,
)

HEADER = f"{'HEADER':62}1ABC"


def fetch_chain_lengths():
    return fetch_tuples("SELECT entry, chain, residue_count FROM chains")


def make_two_chain_entry():
    """Return the lines of an entry with a chain A of 40 residues and, far from it, a chain B of 50."""
    return [
        HEADER,
        *get_atom_lines(40),
        *(replace_columns(translate_atom(line, 80), 22, "B") for line in get_atom_lines(50)),
    ]


@pytest.mark.slow
def test_new_version_replaces_the_whole_model(caplog):
    ingest_snapshot(write_lines(make_two_chain_entry(), "1abc.pdb"), "old")
    provenance = ingest_snapshot(write_lines([HEADER, *get_atom_lines(30)], "revised.pdb"), source="old")
    assert get_change_counts(provenance) == {"replaced": 1, "dropped": 1}
    assert fetch_chain_lengths() == [("1ABC", "A", 30)]
    assert "dropped 1 chain that the entry's new version lacks: 1ABC B" in caplog.text


@pytest.mark.slow
def test_different_structure_with_the_same_file_name_is_added():
    ingest_snapshot(write_lines(get_atom_lines(40), "model.pdb"), "old")
    provenance = ingest_snapshot(write_lines(get_atom_lines(50), "model.pdb"), source="old")
    assert get_change_counts(provenance) == {"kept": 1, "added": 1}
    assert {entry for entry, _, _ in fetch_chain_lengths()} == {"model", "model#2"}
    assert len(fetch_rows("FROM files")) == 2


@pytest.mark.slow
def test_structures_that_share_an_entry_id_are_not_replaced_by_another():
    ingest_snapshot([write_lines([HEADER, *get_atom_lines(length)], f"{length}.pdb") for length in (30, 40)], "old")
    provenance = ingest_snapshot(write_lines([HEADER, *get_atom_lines(50)]), source="old")
    assert get_change_counts(provenance) == {"kept": 2, "added": 1}


@pytest.mark.slow
def test_version_that_fails_the_filters_replaces_nothing():
    ingest_snapshot(THIOREDOXIN, "old", max_resolution=2)
    without_resolution = write_lines([read_example_text(THIOREDOXIN).replace("high 1.3", "high ?")])
    assert get_change_counts(ingest_snapshot(without_resolution, source="old")) == {"kept": 1}


@pytest.mark.slow
def test_chain_list_applies_only_to_the_inputs_of_its_build():
    ingest_snapshot(EXAMPLES, "old", chains=write_lines(["2yoi"], "list.txt"))
    assert get_change_counts(ingest_snapshot(DEHYDROGENASE, source="old")) == {"kept": 1, "added": 1}
    provenance = ingest_snapshot(EXAMPLES, source="old", chains=write_lines(["1v5i"], "list.txt"))
    assert get_change_counts(provenance) == {"kept": 1, "added": 1}
    assert ingest_snapshot(source="new", index="subset", chains=write_lines(["2yoiA"], "list.txt"))["chain_count"] == 1


@pytest.mark.slow
@pytest.mark.parametrize("old_list", ["1ABC", "1abcA 1abcB"])
def test_source_is_filtered_by_a_narrower_chain_list(old_list):
    ingest_snapshot(write_lines(make_two_chain_entry()), "old", chains=write_lines([old_list], "old.txt"))
    ingest_snapshot(source="old", chains=write_lines(["1ABCa"], "new.txt"))
    assert fetch_chain_lengths() == [("1ABC", "A", 40)]


@pytest.mark.slow
def test_file_read_with_other_options_is_not_reused():
    path = write_lines(make_two_chain_entry())
    ingest_snapshot(path, "first", chain="A")
    other_path = write_lines([replace_columns(line, 22, "B") for line in get_atom_lines(20)], "b.pdb")
    provenance = ingest_snapshot(other_path, "second", source="first", chain="B")
    assert get_change_counts(provenance) == {"kept": 1, "added": 1}
    assert get_change_counts(ingest_snapshot(path, source="second", chain="B")) == {"kept": 2, "added": 1}
    with pytest.raises(hbindex.UsageError, match="prune=True"):
        ingest_snapshot(path, source="second", tertiary=True)


@pytest.mark.slow
def test_file_is_not_reused_if_the_source_lacks_one_of_its_chains():
    path = write_lines(make_two_chain_entry()[1:], "1abc.pdb")
    ingest_snapshot(path, "old", chains=write_lines(["1abcA"], "list.txt"))
    assert ingest_snapshot(path, source="old")["chain_count"] == 2


@pytest.mark.slow
def test_update_parses_only_changed_files_and_equals_a_fresh_build():
    shutil.copytree(EXAMPLES, "in", ignore=shutil.ignore_patterns("2sdf*", "6ekg*"))
    write_lines(get_atom_lines(40), "in/model.pdb")
    ingest_snapshot("in", "old")
    shutil.copy(EXAMPLES / "6ekg_A.cif.gz", "in")
    Path("in/2wci_B.cif.gz").unlink()
    Path("in/1emd_A.pdb.gz").rename("in/renamed.pdb.gz")
    write_lines(get_atom_lines(50), "in/model.pdb")
    provenance = ingest_snapshot("in", source="old", prune=True)
    parsed_files = fetch_tuples("SELECT file FROM files WHERE status = 'read'")
    assert parsed_files == [("in/6ekg_A.cif.gz",), ("in/model.pdb",)]
    assert get_change_counts(provenance) == {"kept": 4, "added": 3, "dropped": 3}
    assert provenance["content_hash"] == ingest_snapshot("in")["content_hash"]


@pytest.mark.slow
def test_inputs_are_added_to_a_format_1_snapshot():
    provenance = ingest_snapshot([THIOREDOXIN, DEHYDROGENASE], source=extract_fixture_snapshot(1))
    assert get_change_counts(provenance) == {"kept": 2, "added": 1}
    assert len(fetch_rows("FROM skipped")) == 1
