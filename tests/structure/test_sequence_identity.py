"""``TrainingChains`` recognises near-copies of its sequences."""

from dataclasses import replace

import numpy as np
import pytest

from hbindex.structure.reader import read_structure
from hbindex.structure.sequence_identity import TrainingChains
from tests.helpers.samples import DEHYDROGENASE

(CHAIN,) = read_structure(DEHYDROGENASE).chains
SEQUENCE = CHAIN.sequence


def substitute_residues(sequence, indices):
    """Return ``sequence`` with a different letter at each of ``indices``."""
    letters = list(sequence)
    for index in indices:
        letters[index] = "C" if sequence[index] == "W" else "W"
    return "".join(letters)


@pytest.mark.parametrize(
    ("sequence", "is_near_copy"),
    [
        (SEQUENCE[1:], True),
        ("MHHHHHHSSGLVPRGS" + SEQUENCE + "LEHHHHHH", True),
        (SEQUENCE[:80] + SEQUENCE[130:200] + SEQUENCE[215:], True),
        (SEQUENCE[100:160], True),
        (SEQUENCE[100:112], True),
        (substitute_residues(SEQUENCE, range(5, 312, 11)), True),
        (substitute_residues(SEQUENCE, range(5, 312, 8)), False),
        (SEQUENCE[:150] + SEQUENCE[:150:-1], False),
        (SEQUENCE[::-1], False),
        ("GAS", False),
    ],
    ids=lambda value: str(value)[:12],
)
def test_near_copy_needs_90_percent_identity_over_the_shorter_sequence(sequence, is_near_copy):
    assert (replace(CHAIN, sequence=sequence) in TrainingChains([], ["MKV", SEQUENCE, None])) == is_near_copy


def test_protein_is_not_a_near_copy_of_a_peptide_that_it_contains():
    assert CHAIN not in TrainingChains([], [SEQUENCE[40:52]])


@pytest.mark.slow
def test_kmer_filter_misses_no_near_copy():
    rng = np.random.default_rng(0)
    indexed = TrainingChains([], [SEQUENCE])
    for length in rng.integers(10, 300, 200):
        subsequence = SEQUENCE[rng.integers(len(SEQUENCE) - length) :][:length]
        chain = replace(CHAIN, sequence=substitute_residues(subsequence, rng.integers(0, length, length // 10)))
        assert chain in indexed
        assert chain in TrainingChains([], [SEQUENCE])  # a first look-up scans the sequences instead


def test_rule_mentions_training_chains_without_a_sequence():
    assert "only their exact copies" in TrainingChains([1], []).describe_rule()
