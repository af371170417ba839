"""Culling short sequences, which MMseqs2 alone would miss."""

import shutil
from pathlib import Path

import pytest

from hbindex.indexing.ingest.culling import find_redundant_sequences
from hbindex.structure.reader import read_structure
from tests.helpers.samples import DEHYDROGENASE

pytestmark = [pytest.mark.external, pytest.mark.skipif(not shutil.which("mmseqs"), reason="needs MMseqs2")]

(CHAIN,) = read_structure(DEHYDROGENASE).chains


def substitute_residue(sequence, index):
    replacement = "C" if sequence[index] == "W" else "W"
    return sequence[:index] + replacement + sequence[index + 1 :]


@pytest.mark.parametrize("length", [6, 12, 16, 20, 25, 59])
def test_point_mutants_of_short_sequences_are_redundant(length):
    peptides = [CHAIN.sequence[start:][:length] for start in range(0, 300, 60)]
    mutants = [substitute_residue(peptide, index) for index, peptide in enumerate(peptides)]
    actual = find_redundant_sequences(peptides + mutants, max_identity=0.6, temp_directory=Path(), thread_count=1)
    assert actual == [5, 6, 7, 8, 9]


def test_unrelated_peptides_are_not_redundant_by_chance():
    peptides = [CHAIN.sequence[start:][:24] for start in range(0, 288, 24)]
    assert find_redundant_sequences(peptides, max_identity=0.2, temp_directory=Path(), thread_count=1) == []
