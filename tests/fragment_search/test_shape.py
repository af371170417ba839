"""The shape filter of a search, and searches for mirror images."""

from pathlib import Path

import gemmi
import numpy as np
import pytest

import hbindex
from hbindex.fragment_search.shape import match_torsions
from tests.helpers.samples import (
    DEHYDROGENASE,
    THIOREDOXIN,
    get_atom_lines,
    get_coordinates,
    get_residue_number,
    replace_coordinates,
    write_lines,
)

HELIX = "12-22"


def mirror_lines(lines):
    return [replace_coordinates(line, get_coordinates(line) * [-1, 1, 1]) for line in lines]


def read_traces(path):
    return np.array([[residue[0].pos.tolist() for residue in chain] for chain in gemmi.read_structure(path)[0]])


def test_torsions_are_compared_on_the_circle():
    hits = np.array([[[-60, -175]], [[60, 170]], [[np.nan, 120]]])
    assert match_torsions(hits, np.array([[-70.0, 175.0]])).tolist() == [True, False, True]


@pytest.mark.slow
def test_max_rmsd_filters_the_rows_and_sets_the_cutoff(example_snapshot):
    all_rows = hbindex.search(DEHYDROGENASE, "13-18", limit=0, index=example_snapshot)
    expected = [row for row in all_rows.to_pylist() if row["rmsd"] <= 0.15]
    rows = hbindex.search(DEHYDROGENASE, "13-18", max_rmsd=0.15, limit=0, index=example_snapshot, plot="logo.svg")
    assert 1 < len(expected) < len(all_rows)
    assert rows.to_pylist() == expected
    assert (all_rows.schema.metadata[b"max_rmsd"], rows.schema.metadata[b"max_rmsd"]) == (b"0.6", b"0.15")
    assert (len(rows), int(rows.schema.metadata[b"same_shape"])) == (64, 63)  # one has a torsion that differs
    assert "63 hits of the query's shape (within 0.15 Å)" in Path("logo.svg").read_text()


@pytest.mark.parametrize("max_rmsd", [0, -1, float("nan"), float("inf")])
def test_invalid_max_rmsd_raises_usage_error(max_rmsd):
    with pytest.raises(hbindex.UsageError, match="above 0"):
        hbindex.search(THIOREDOXIN, "78-87", max_rmsd=max_rmsd)


def test_max_rmsd_needs_coordinates(example_snapshot):
    with pytest.raises(hbindex.UsageError, match="needs coordinates"):
        hbindex.search(hbindex.topology(THIOREDOXIN), "78-87", max_rmsd=1, index=example_snapshot)


@pytest.mark.parametrize("with_l_segment", [False, True])
def test_d_residues_are_searched_as_their_mirror_image(with_l_segment, example_snapshot):
    lines = get_atom_lines(40)
    mirrored = mirror_lines(lines)
    if with_l_segment:
        mirrored += [
            replace_coordinates(line, get_coordinates(line) + 99)
            for line in get_atom_lines(60)
            if get_residue_number(line) > 50
        ]
    expected = hbindex.search(write_lines(lines, "l.pdb"), HELIX, index=example_snapshot, superposed="l.cif")
    rows = hbindex.search(write_lines(mirrored, "d.pdb"), HELIX, index=example_snapshot, superposed="d.cif")
    assert rows.equals(expected, check_metadata=True)
    assert np.allclose(read_traces("d.cif"), read_traces("l.cif") * [-1, 1, 1], atol=0.002)


def test_all_d_topology_gets_mirrored_traces(example_snapshot):
    topology = hbindex.topology(DEHYDROGENASE)
    hbindex.search(topology, HELIX, index=example_snapshot, superposed="l.cif")
    hbindex.search(topology | {"all_d": True}, HELIX, index=example_snapshot, superposed="d.cif")
    assert np.allclose(read_traces("d.cif"), -read_traces("l.cif"))
