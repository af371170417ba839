"""The encoding of pattern strings with tertiary contacts."""

import re
from dataclasses import replace

import numpy as np
import pytest

from hbindex.patterns import templates, tertiary
from hbindex.patterns.settings import ShapeSetting
from tests.helpers import reference_implementation


def encode_shapes(topology, contacts, window, remote, twist):
    """Return the shape of each bond of ``topology`` with the tertiary ``contacts``, at one setting."""
    with_contacts = replace(topology, contacts=np.array(contacts, np.int64).reshape(-1, 2))
    strings = tertiary.TertiaryEncoder(with_contacts).encode_bonds(np.arange(len(topology.donors)), window)
    return templates.translate_to_shapes(strings, ShapeSetting(window, remote, twist)).to_pylist()


@pytest.mark.slow
def test_encoder_reproduces_the_documented_example():
    topology = reference_implementation.build_linear_topology(60, [(20, 16, 0), (40, 50, 0)])
    assert encode_shapes(topology, [(16, 40)], 3, 3, -1)[0] == "3IIX(1)aIXI:IXIaXII:RX(1)I_-4"


def test_string_is_independent_of_the_positions_of_contacted_runs():
    topology = reference_implementation.build_linear_topology(90, [(50, 46, 0)])
    expected = encode_shapes(topology, [(10, 46), (50, 80)], 4, 4, 4)
    assert encode_shapes(topology, [(46, 70), (20, 50)], 4, 4, 4) == expected


def test_path_crosses_at_most_one_contact():
    topology = reference_implementation.build_linear_topology(90, [(20, 16, 0)])
    assert encode_shapes(topology, [(16, 40), (40, 70)], 6, 6, 6) == encode_shapes(topology, [(16, 40)], 6, 6, 6)


@pytest.mark.parametrize("window", [0, 1, 3, 6, 10])
def test_patterns_without_contacts_group_bonds_like_backbone_patterns(window):
    topology = reference_implementation.generate_topology(5, 300)
    actual = encode_shapes(topology, [], window, window // 2, window)
    expected = [
        reference_implementation.format_pattern(topology, bond, window, window // 2, window, 1)
        for bond in range(len(actual))
    ]
    assert len(set(actual)) == len(set(expected)) == len(set(zip(actual, expected, strict=True)))


@pytest.mark.parametrize("window", [2, 5, 10])
def test_pattern_has_one_letter_per_atom_within_the_window(window):
    topology = reference_implementation.generate_topology(3, 60)
    random_pairs = np.sort(np.random.default_rng(0).integers(0, 60, (50, 2))).tolist()
    contacts = sorted({(first, second) for first, second in random_pairs if second - first >= 6})
    for bond, string in enumerate(encode_shapes(topology, contacts, window, 0, -1)):
        ends = 3 * topology.donors[bond], 3 * topology.acceptors[bond] + 2
        atoms = set(reference_implementation.list_window_atoms(topology.donors[bond], topology.acceptors[bond], window))
        for source, target in [*contacts, *(pair[::-1] for pair in contacts)]:
            radius = window - 1 - min(abs(3 * source + 1 - end) for end in ends)
            atoms.update(range(3 * target + 1 - radius, 3 * target + 2 + radius))
        assert len(re.findall("[IRXab]", string)) == len(atoms)
