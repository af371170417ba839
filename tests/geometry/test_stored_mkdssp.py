"""Comparisons with mkdssp's stored output for the examples, which need neither mkdssp nor the reference data."""

import csv
from pathlib import Path

import pytest

import hbindex
from hbindex.geometry import hbonds
from tests.helpers.samples import EXAMPLES, compute_bonds

ENERGY_TOLERANCE = 0.051  # kcal/mol; mkdssp prints one decimal
with (Path(__file__).parents[1] / "fixtures/mkdssp.tsv").open() as stream:
    MKDSSP_ROWS = list(csv.DictReader(stream, delimiter="\t"))


@pytest.fixture(params=sorted(path.name[:4] for path in EXAMPLES.iterdir()))
def example(request):
    """An example structure, and mkdssp's row for each of its residues."""
    structure = hbindex.read(hbindex.example(request.param), model=1)
    return structure, [row for row in MKDSSP_ROWS if row["entry"] == request.param]


def test_dssp_classes_match_mkdssp(example):
    structure, mkdssp_rows = example
    expected = "".join(row["class"] for row in mkdssp_rows).replace("P", "-")
    assert compute_bonds(structure).dssp.tobytes().decode() == expected


def test_bond_partners_and_energies_match_mkdssp(example):
    structure, mkdssp_rows = example
    expected = {
        (row["residue"], row[f"acceptor_{rank}"]): float(row[f"energy_{rank}"])
        for row in mkdssp_rows
        for rank in (1, 2)
    }
    last_residue = mkdssp_rows[-1]["residue"]  # it has no peptide unit, so hbindex does not let it accept
    strong_bonds = {pair: energy for pair, energy in expected.items() if energy <= -0.6 and pair[1] != last_residue}

    labels = structure.chains[0].format_labels().astype(str)
    candidates = hbonds.find_candidates(compute_bonds(structure).backbone)
    label_pairs = zip(labels[candidates.donor], labels[candidates.acceptor], strict=True)
    actual = dict(zip(label_pairs, candidates.energy, strict=True))
    assert {pair: actual[pair] for pair in strong_bonds} == pytest.approx(strong_bonds, abs=ENERGY_TOLERANCE)

    selected_bonds = {(row["donor"], row["acceptor"]): row["energy"] for row in hbindex.bonds(structure).to_pylist()}
    assert selected_bonds == pytest.approx({pair: expected[pair] for pair in selected_bonds}, abs=ENERGY_TOLERANCE)
    assert len(selected_bonds) > 0.7 * len(strong_bonds)
