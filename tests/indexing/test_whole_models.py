"""A build indexes the bonds that each selected chain donates, in the context of its whole model."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

import hbindex
from hbindex.patterns.topology_file import from_document
from tests.helpers.pattern_strings import format_pattern_strings
from tests.helpers.samples import (
    DEHYDROGENASE,
    THIOREDOXIN,
    build_hairpin_ring,
    build_structure,
    get_atom_lines,
    get_coordinates,
    replace_coordinates,
    split_into_chains,
    write_lines,
)
from tests.helpers.snapshots import build_snapshot, fetch_rows, fetch_tuples, ingest_snapshot

FOUR_CHAIN_ARRAYS = split_into_chains(THIOREDOXIN, [18, 48, 73])
FULLEST_SETTING = (10, 10, 10, 4)
PACKED_COLUMNS = ["entry", "model", "chain", "acceptor_chain", "donor", "acceptor", "dssp", "length", "twisted"]


def assert_snapshot_matches_structure(structure, chain_names, index="new"):
    """Assert that the snapshot has the bonds and patterns that ``chain_names`` donate in ``structure``.

    Return those bonds, as rows of ``hbindex.bonds``.
    """
    all_bonds = hbindex.bonds(structure).to_pylist()
    all_patterns = format_pattern_strings(from_document(hbindex.topology(structure)).topology, *FULLEST_SETTING)
    expected_bonds = [
        bond | {"pattern": pattern}
        for bond, pattern in zip(all_bonds, all_patterns, strict=True)
        if bond["chain"] in chain_names
    ]
    sql = f"""
        SELECT b.*, b.rotation_x AS observed_x, r.name AS acceptor_name, pattern
        FROM bonds b
        JOIN bond_patterns{FULLEST_SETTING} USING (bond_id)
        JOIN residues r ON r.chain_id = b.acceptor_chain_id AND r.position = b.acceptor_position
        ORDER BY bond_id
    """
    for actual, expected in zip(fetch_rows(sql, index), expected_bonds, strict=True):
        for column in (*PACKED_COLUMNS, "energy", "observed_x", "acceptor_name", "pattern"):
            assert actual[column] == expected[column]
    sql = f"SELECT pattern, occurrences FROM patterns WHERE (window_size, remote, twist, classes) = {FULLEST_SETTING}"
    assert dict(fetch_tuples(sql, index)) == Counter(bond["pattern"] for bond in expected_bonds)
    return expected_bonds


@pytest.fixture(scope="module")
def four_chain_structure():
    return build_structure(*FOUR_CHAIN_ARRAYS, name="1abc")


@pytest.mark.slow
def test_unselected_chains_are_stored_as_partners(four_chain_structure):
    assert not build_snapshot(four_chain_structure, "all")["single_chains"]
    all_bonds = assert_snapshot_matches_structure(four_chain_structure, "ABCD", "all")
    assert sum(bond["length"] is None for bond in all_bonds) > 12

    build_snapshot(four_chain_structure, chains=write_lines(["1abcC"], "list.txt"))
    acceptor_chains = {bond["acceptor_chain"] for bond in assert_snapshot_matches_structure(four_chain_structure, "C")}
    assert fetch_tuples("SELECT chain FROM chains") == [("C",)]
    expected = {(name, name == "C") for name in acceptor_chains}
    assert set(fetch_tuples("SELECT chain, indexed FROM residues")) == expected
    assert sum(hbindex.sequence.propensities(index="new")["occurrences"].to_pylist()) == 25


@pytest.mark.slow
def test_filtering_a_snapshot_keeps_partners(four_chain_structure):
    list_path = write_lines(["1abcC"], "list.txt")
    expected_hash = ingest_snapshot(four_chain_structure, chains=list_path)["content_hash"]
    ingest_snapshot(four_chain_structure, "all")
    assert ingest_snapshot(source="all", index="subset", chains=list_path)["content_hash"] == expected_hash
    assert ingest_snapshot(source="subset", index="again")["content_hash"] == expected_hash


@pytest.mark.slow
def test_packed_export_keeps_partners(four_chain_structure):
    ingest_snapshot(four_chain_structure, chains=write_lines(["1abcC"], "list.txt"))
    hbindex.snapshot.export("new", "packed", packed=True)
    columns = ", ".join([*PACKED_COLUMNS, "acceptor_chain_id", "pattern"])
    for sql in (
        f"SELECT {columns} FROM bonds JOIN bond_patterns{FULLEST_SETTING} USING (bond_id) ORDER BY ALL",
        "SELECT chain, number, indexed FROM residues ORDER BY ALL",
    ):
        assert fetch_rows(sql, "packed/packed.duckdb") == fetch_rows(sql)


@pytest.mark.slow
def test_new_version_of_one_chain_replaces_its_partners_too():
    def make_version(shift):
        coordinates, *other_arrays = FOUR_CHAIN_ARRAYS
        structure = build_structure(coordinates + shift, *other_arrays, name="1abc")
        return replace(structure, header=replace(structure.header, entry="1abc"))

    ingest_snapshot(make_version(0), "old")
    provenance = build_snapshot(make_version(1), source="old", chain="C")
    assert (provenance["kept"], provenance["replaced"], provenance["chain_count"]) == (0, 4, 4)
    assert_snapshot_matches_structure(make_version(1), "ABCD")


@pytest.mark.slow
def test_cyclic_chain_is_indexed_as_a_ring():
    ring = build_structure(*build_hairpin_ring(), np.roll(np.arange(17), 3))
    build_snapshot([ring])
    bonds = assert_snapshot_matches_structure(ring, "A")
    flanking_residue_count = 0
    for pattern in ("0a:a_L", "0a:a_-3"):
        flanking_residue_count += sum(hbindex.sql("residues", {"pattern": pattern}, index="new")["bonds"].to_pylist())
    bond_count = sum(abs(bond["length"]) > 6 or bond["length"] == -3 for bond in bonds)
    assert flanking_residue_count == 4 * bond_count > 0


@pytest.mark.slow
def test_all_d_chains_are_excluded_and_counted():
    mirrored_lines = [replace_coordinates(line, get_coordinates(line) * [-1, 1, 1]) for line in get_atom_lines()]
    provenance = ingest_snapshot([write_lines(mirrored_lines), THIOREDOXIN])
    assert (provenance["chain_count"], provenance["left_out"]) == (1, '{"of D amino acids": 1}')


@pytest.mark.slow
def test_single_chains_option_is_recorded_and_inherited():
    structure = build_structure(*FOUR_CHAIN_ARRAYS)
    ingest_snapshot(DEHYDROGENASE, "single", single_chains=True)
    provenance = ingest_snapshot(structure, source="single")
    assert provenance["single_chains"]
    assert provenance["bond_count"] == len(hbindex.bonds([DEHYDROGENASE, structure], single_chains=True))
    assert not ingest_snapshot(structure, source="single", prune=True)["single_chains"]
    for inputs in ((), THIOREDOXIN):
        with pytest.raises(hbindex.UsageError, match=r"single.chains"):
            ingest_snapshot(inputs, "other", source="new", single_chains=True)


def test_symmetry_copy_in_an_assembly_is_stored_as_a_partner(reference_data_directory):
    path = reference_data_directory / "entries/1y50.pdb.gz"
    assert build_snapshot(path, assembly=1)["bond_count"] == 55
    bonds = assert_snapshot_matches_structure(hbindex.read(path, assembly=1), ["A"])
    assert sum(bond["acceptor_chain"] == "A-2" for bond in bonds) == 17
    assert "A-2" in hbindex.sql("occurrences", {"pattern": "0a:a_L"}, index="new")["acceptor_chain"].to_pylist()
