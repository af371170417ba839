"""The length sequences of the ``align`` method."""

import pytest

from hbindex.patterns import length_sequences
from hbindex.support import arrow
from tests.helpers import reference_implementation


@pytest.mark.parametrize("seed", range(25))
def test_length_sequences_match_the_reference_implementation(seed):
    topology = reference_implementation.generate_topology(seed)
    symbols = length_sequences.encode_length_sequences(topology)
    expected = [reference_implementation.format_length_sequence(topology, bond) for bond in range(len(symbols))]
    assert arrow.to_string_column(length_sequences.format_length_sequences(symbols)).to_pylist() == expected
