"""The syntax of `residues=`."""

import numpy as np
import pytest

import hbindex
from hbindex.fragment_search.selection import parse_selection
from tests.helpers.samples import (
    DEHYDROGENASE,
    build_hairpin_ring,
    build_structure,
    get_atom_lines,
    get_residue_number,
    replace_columns,
    translate_atom,
    write_lines,
)


def join_numbers(numbers, prefix=""):
    return ",".join(f"{prefix}{value}" for value in numbers)


@pytest.mark.parametrize("text", ["10-15,40-45", " 10 – 15, 40—45 ", "10:15 40..45", "010-15;40-45,", "10-15+40-45"])
def test_all_range_separators_are_accepted(text):
    assert parse_selection(text) == (None, [("10", "15"), ("40", "45")])


def test_negative_numbers_and_insertion_codes_are_parsed():
    assert parse_selection("-5--1,52a-60,7") == (None, [("-5", "-1"), ("52a", "60"), ("7", None)])
    assert parse_selection("H-5--1,H52A-H60B") == ("H", [("-5", "-1"), ("52A", "60B")])


@pytest.mark.parametrize("text", ["{}44-53", "{}:44-53", "{}/44-53", "/{}:44-53", "{0}44-{0}53", "{0}:44-{0}:53"])
@pytest.mark.parametrize("chain", ["A", "AB"])
def test_all_chain_prefix_forms_are_accepted(text, chain):
    assert parse_selection(text.format(chain)) == (chain, [("44", "53")])


def test_chain_ids_with_digits_need_a_separator():
    assert parse_selection("1:44-53") == ("1", [("44", "53")])
    assert parse_selection("A2/44-53") == ("A2", [("44", "53")])


@pytest.mark.parametrize(
    ("residue_list", "ranges"),
    [
        (join_numbers(range(12, 27)), "12-26"),  # more residues than the limit on runs
        (join_numbers(range(26, 11, -1), prefix="A"), "12-26"),
        ("12,13-18,19,20-26", "12-26"),
        (join_numbers([*range(28, 33), *range(2, 7)]), "28-32,2-6"),
    ],
)
def test_listed_residues_are_merged_into_runs(residue_list, ranges, example_snapshot):
    expected = hbindex.search(DEHYDROGENASE, ranges, index=example_snapshot)
    assert len(expected)
    assert hbindex.search(DEHYDROGENASE, residue_list, index=example_snapshot) == expected


def test_adjacent_ranges_stay_separate_runs(example_snapshot, caplog):
    assert hbindex.search(DEHYDROGENASE, "12-17,18-22", index=example_snapshot)["residues"][0].as_py() == "12-17,18-22"
    assert "write 12-22" in caplog.text


@pytest.mark.slow
def test_merging_follows_the_chain_and_not_the_numbers(example_snapshot):
    renumbered = write_lines(
        [replace_columns(line, 23, "  15A") if get_residue_number(line) == 16 else line for line in get_atom_lines(40)]
    )
    rows = hbindex.search(renumbered, "12,13,14,15,15A,17,18,19", index=example_snapshot)
    assert rows["residues"][0].as_py() == "12-19"
    ring = build_structure(*[np.roll(array, 5, axis=0) for array in build_hairpin_ring()[:3]], np.arange(1, 18))
    hbindex.build(ring, index="ring")
    whole_ring = join_numbers([*range(6, 18), *range(1, 6)])
    assert hbindex.search(ring, whole_ring, index="ring")["residues"].to_pylist() == ["6-5"]


@pytest.mark.slow
def test_chain_prefix_selects_the_chain(example_snapshot):
    lines = get_atom_lines(40)
    stretched = [translate_atom(replace_columns(line, 22, "B"), 99 + 0.05 * get_residue_number(line)) for line in lines]
    path = write_lines(lines + stretched)
    expected = hbindex.search(path, "12-22", chain="B", index=example_snapshot)
    assert expected != hbindex.search(path, "12-22", chain="A", index=example_snapshot)
    assert hbindex.search(path, "B12-22", index=example_snapshot) == expected
    assert hbindex.search(path, "B12-22", chain="B", index=example_snapshot) == expected


@pytest.mark.slow
def test_loop_listed_by_residue_finds_the_hits_of_its_range(case_directory):
    rows = hbindex.search(case_directory / "control.pdb", join_numbers(range(44, 54), prefix="A"), limit=0)
    assert len(rows) == 863
