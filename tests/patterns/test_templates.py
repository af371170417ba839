"""The encoding of backbone pattern strings."""

import numpy as np
import pytest

import hbindex
from hbindex.patterns.settings import SHAPE_SETTINGS
from hbindex.patterns.topology import Topology
from tests.helpers import reference_implementation
from tests.helpers.pattern_strings import format_pattern_strings


def test_there_are_788_distinct_settings():
    actual = [(*setting, class_count) for setting in SHAPE_SETTINGS for class_count in (1, 2, 3, 4)]
    assert actual == reference_implementation.SETTINGS
    assert len(reference_implementation.SETTINGS) == 788


def test_encoder_reproduces_the_papers_one_run_example():
    topology = reference_implementation.build_linear_topology(20, [(10, 7, 0), (9, 6, 0)])
    assert format_pattern_strings(topology, 3, 0, -1, 1)[0] == "3bIXaIXIbXIaXII_-3_1XXXX"


def test_encoder_reproduces_the_papers_two_run_example():
    topology = reference_implementation.build_linear_topology(40, [(30, 7, 0), (31, 8, 0)])
    assert format_pattern_strings(topology, 3, 0, -1, 1)[0] == "3IIXaIXb:IXIaXIb_L_1XXXX"


def test_encoder_reproduces_the_papers_widest_example():
    inner_bonds = [(25, 20, 1), (21, 17, 0), (22, 18, 0), (23, 19, 0), (24, 21, 1)]
    remote_bonds = [(18, 50, 0), (19, 51, 0), (20, 52, 0), (26, 53, 0), (27, 54, 0), (28, 55, 0)]
    remote_bonds += [(60, 24, 0), (61, 25, 0), (62, 26, 0), (63, 27, 0)]
    expected = "10XbRXcRXdRXzbXvcXIdXIvXRzXRRXRRXRRX_-5_4LLLL"
    assert (
        format_pattern_strings(
            reference_implementation.build_linear_topology(70, inner_bonds + remote_bonds), 10, 10, 10, 4
        )[0]
        == expected
    )


@pytest.mark.parametrize(("twist", "letter"), [(0, "K"), (1, "Q")])
def test_fourteenth_bond_gets_an_upper_case_letter(twist, letter):
    forward_bonds = [(20 + step, 50 + step, twist) for step in (0, -3, -2, -1, 1, 2, 3)]
    reverse_bonds = [(48 + step, 16 + step, twist) for step in range(7)]
    topology = reference_implementation.build_linear_topology(70, forward_bonds + reverse_bonds)
    actual = format_pattern_strings(topology, 10, 10, 10, 1)[0]
    assert actual.count(letter) == 2
    assert actual == reference_implementation.format_pattern(topology, 0, 10, 10, 10, 1)


@pytest.mark.slow
def test_encoder_matches_the_reference_implementation_at_every_setting():
    topologies = [reference_implementation.generate_topology(seed, 24) for seed in range(10)]
    concatenated = Topology.concatenate(topologies)
    for setting in reference_implementation.SETTINGS:
        expected = [
            reference_implementation.format_pattern(topology, bond, *setting)
            for topology in topologies
            for bond in range(len(topology.donors))
        ]
        assert format_pattern_strings(concatenated, *setting) == expected, setting


@pytest.mark.parametrize("seed", range(12))
def test_rings_and_interchain_bonds_match_the_reference_implementation(seed):
    topology = reference_implementation.generate_model(seed)
    setting_indices = np.random.default_rng(seed).integers(0, 788, 8)
    linear_chains = [reference_implementation.linearise_model(topology, bond) for bond in range(len(topology.donors))]
    for setting in [(10, 10, 10, 4), *(reference_implementation.SETTINGS[index] for index in setting_indices)]:
        expected = [
            reference_implementation.format_pattern(chain, bond, *setting) for bond, chain in enumerate(linear_chains)
        ]
        assert format_pattern_strings(topology, *setting) == expected


@pytest.mark.slow
@pytest.mark.parametrize(("size", "forward", "length"), [(14, 6, 7), (14, 7, -7), (14, 11, -3), (5, 2, -3), (5, 1, 2)])
def test_signed_length_uses_the_shorter_direction_around_a_ring(size, forward, length):
    ring = {"sequence": "A" * size, "ring": True, "bonds": [{"donor": 1, "acceptor": 1 + forward}]}
    assert hbindex.query(ring)["length"].to_pylist() == [length]
