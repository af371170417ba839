"""A backbone with a placeholder sequence, such as poly-Gly, is predicted as one whose sequence is unknown."""

from functools import cache

import pytest

import hbindex
from hbindex.structure.residues import mask_placeholders
from tests.helpers.samples import THIOREDOXIN

(CHAIN,) = hbindex.read(THIOREDOXIN).chains
REAL_SEQUENCE = CHAIN.sequence.replace("P", "S")  # Pro donates no bond, whereas a placeholder in its position would
LENGTH = len(CHAIN.sequence)


@cache
def compute_results(sequence, chains=None):
    """Return one column from each function that reads the sequence, for the backbone of ``CHAIN`` with ``sequence``."""
    design = hbindex.Structure.from_backbone(CHAIN.backbone, sequence, chains=chains and list(chains))
    statement = "SELECT pattern FROM input_patterns WHERE window_size = 0 ORDER BY ALL"
    return [
        hbindex.query(design)["pattern"],
        hbindex.query(design, method="learned")["confidence"],
        hbindex.validate(design)["p_value"],
        hbindex.validate(design, by_peptide=True)["p_value"],
        hbindex.sql(statement, input=design)["pattern"],
    ]


@pytest.mark.parametrize(
    ("sequence", "expected"),
    [
        ("GGG--GG", "XXX--XX"),
        ("AAAA", "XXXX"),
        ("GAGAGAGAGAGA", "GAGAGAGAGAGA"),
        ("K" + "A" * 9 + "GG", "K" + "A" * 9 + "GG"),
        ("G" * 10 + "WGGK" + "A" * 12, "X" * 10 + "WGGK" + "X" * 12),
    ],
)
def test_placeholder_residues_are_masked(sequence, expected):
    assert mask_placeholders(sequence) == expected


@pytest.mark.slow
def test_every_method_treats_a_placeholder_sequence_as_unknown():
    unknown_results = compute_results("X" * LENGTH)
    assert compute_results("G" * LENGTH) == compute_results("A" * LENGTH) == unknown_results
    assert all(real != unknown for real, unknown in zip(compute_results(REAL_SEQUENCE), unknown_results, strict=True))


@pytest.mark.slow
def test_motif_between_placeholders_keeps_its_sequence():
    motif = REAL_SEQUENCE[20:45]
    actual = compute_results("G" * 20 + motif + "G" * (LENGTH - 45))
    assert actual == compute_results("X" * 20 + motif + "X" * (LENGTH - 45))
    assert actual != compute_results("X" * LENGTH)


@pytest.mark.slow
def test_placeholder_chain_is_masked_next_to_a_real_chain():
    chains = "A" * 6 + "B" * (LENGTH - 6)
    assert compute_results("A" * 6 + REAL_SEQUENCE[6:], chains) == compute_results("X" * 6 + REAL_SEQUENCE[6:], chains)
