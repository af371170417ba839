"""Each chain's verdict."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy.stats import poisson

import hbindex
from hbindex.structure.formats.writer import format_structure
from hbindex.validation.verdicts import calculate_poisson_tail, choose_verdict
from tests.helpers.samples import DEHYDROGENASE, THIOREDOXIN, rotate_peptide_units, write_lines

(CHAIN,) = hbindex.read(DEHYDROGENASE).chains
STRAND_TORSIONS = (-120, 135)
COIL_TORSIONS = np.array([STRAND_TORSIONS, (-70, 145), (-65, -35), (-85, 70)])


def build_backbone(torsions):
    """Build N, CA and C with ideal geometry from each residue's φ and ψ, in degrees."""
    atoms = [np.array([-0.52, 1.36, 0]), np.zeros(3), np.array([1.525, 0, 0])]
    for (_, psi), (phi, _) in pairwise(torsions):
        for length, *degrees in ((1.33, 116.5, psi), (1.46, 121.7, 180), (1.525, 111, phi)):
            angle, torsion = np.radians(degrees)
            axis = (atoms[-1] - atoms[-2]) / np.linalg.norm(atoms[-1] - atoms[-2])
            normal = np.cross(atoms[-2] - atoms[-3], axis)
            normal /= np.linalg.norm(normal)
            radial = np.cos(torsion) * np.cross(normal, axis) + np.sin(torsion) * normal
            atoms.append(atoms[-1] + length * (np.sin(angle) * radial - np.cos(angle) * axis))
    return np.reshape(atoms, (-1, 3, 3))


def build_structure(torsions):
    return hbindex.Structure.from_backbone(build_backbone(torsions), (CHAIN.sequence * 3)[: len(torsions)])


def get_verdicts(structure, **options):
    return hbindex.validate(structure, by_chain=True, **options)["verdict"].to_pylist()


@pytest.mark.parametrize(
    ("count", "mean"),
    [(0, 3), (1, 0.01), (3, 3), (4, 3), (60, 1), (230, 200), (201, 200), (250, 5000), (5000, 5000), (11_000, 10_000)],
)
def test_poisson_tail_matches_scipy(count, mean):
    assert calculate_poisson_tail(count, mean) == pytest.approx(poisson.sf(count - 1, mean), rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("tested_count", "outlier_count", "min_p_value", "min_peptide_p_value", "expected"),
    [
        (300, 4, 0.001, 0.001, "sound"),
        (300, 1, 2e-5, 2e-5, "doubtful"),
        (300, 1, 1e-7, 0.5, "doubtful"),
        (300, 1, 9e-6, 9e-6, "poor"),
        (10_000, 100, 9e-6, 9e-6, "poor"),
        (300, 9, 0.001, 0.001, "doubtful"),
        (300, 15, 0.001, 0.001, "poor"),
        (10**5, 1300, 1e-5, 1e-5, "doubtful"),
        (20_000, 230, 1e-4, 1e-4, "sound"),
        (20_000, 231, 1e-4, 1e-4, "doubtful"),
    ],
)
def test_verdict_thresholds(tested_count, outlier_count, min_p_value, min_peptide_p_value, expected):
    assert choose_verdict(tested_count, outlier_count, min_p_value, min_peptide_p_value, is_unfolded=False) == expected


@pytest.mark.slow
def test_one_certain_flip_makes_a_chain_poor():
    assert get_verdicts(DEHYDROGENASE) == ["sound"]
    assert get_verdicts(
        hbindex.Structure.from_backbone(rotate_peptide_units(CHAIN.backbone, [20], 180), CHAIN.sequence)
    ) == ["poor"]


def test_extended_chain_and_random_coils_are_unfolded():
    rng = np.random.default_rng(0)
    coils = [build_structure(rng.choice(COIL_TORSIONS, length)) for length in (30, 60, 150)]
    extended = build_structure([STRAND_TORSIONS] * 60)
    assert get_verdicts([extended, *coils]) == ["unfolded"] * 4


def test_short_peptide_is_not_unfolded():
    assert get_verdicts(build_structure([STRAND_TORSIONS] * 15)) == ["sound"]


@pytest.mark.parametrize("options", [{}, {"single_chains": True}, {"chain": "A"}])
def test_strands_that_bond_only_to_other_chains_are_not_unfolded(options):
    strand = build_structure([(-120, 118)] * 40).chains[0].backbone
    carbonyl = strand[20, 3] - strand[20, 2]
    fibril = np.concatenate([strand + 4.8 * layer * carbonyl / np.linalg.norm(carbonyl) for layer in range(3)])
    structure = hbindex.Structure.from_backbone(fibril, "VT" * 60, chains=np.repeat(list("ABC"), 40))
    assert get_verdicts(hbindex.Structure.from_backbone(strand, "VT" * 20)) == ["unfolded"]
    assert "unfolded" not in get_verdicts(structure, **options)


@pytest.mark.slow
def test_min_plddt_excludes_a_disordered_region_from_the_verdict():
    (domain,) = hbindex.read(THIOREDOXIN).chains
    tail = build_structure([STRAND_TORSIONS] * 300).chains[0]
    backbone = np.concatenate([domain.backbone, tail.backbone + 1000])
    (chain,) = hbindex.Structure.from_backbone(backbone, domain.sequence + tail.sequence).chains
    plddt = np.repeat([92.0, 35.0], [len(domain.sequence), len(tail.sequence)])
    path = write_lines([format_structure([replace(chain, b_factors=plddt)], ".pdb")])
    assert get_verdicts(path) == ["unfolded"]
    assert get_verdicts(path, min_plddt=70) == ["sound"]


def test_real_predicted_model_with_disordered_linkers_is_not_unfolded(reference_data_directory):
    path = reference_data_directory / "files/AF-P36508-F1-model_v6.pdb.gz"
    assert "unfolded" not in get_verdicts(path) + get_verdicts(path, min_plddt=70)
