"""The parser of pattern strings."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hbindex import InputError
from hbindex.patterns.parsing import parse_pattern
from hbindex.patterns.topology import Topology
from hbindex.report.diagram import draw_text_diagram
from tests.helpers import reference_implementation
from tests.helpers.pattern_strings import format_pattern_strings

VALID_STRING = "3bIXaIXIbXIaXII_-3_4LAEP"


@pytest.mark.parametrize("window", range(11))
def test_every_encoded_string_round_trips_through_the_parser(window):
    topology = Topology.concatenate([reference_implementation.generate_topology(seed) for seed in range(12)])
    for string in set(format_pattern_strings(topology, window, window, window, 4)):
        parsed = parse_pattern(string)
        assert parsed.string == string
        assert all((parsed.atoms[chord.donor], parsed.atoms[chord.acceptor]) == ("N", "O") for chord in parsed.chords)
        assert draw_text_diagram(parsed).count("╮") == len(parsed.chords) - 1


@pytest.mark.parametrize(
    ("string", "column", "problem"),
    [
        ("11a:a_L", 0, "window"),
        ("3bIXaIXIbXIaXI!_-3", 14, "letter"),
        ("3bIXaIXIbIIaXII_-3", 9, "every third atom"),
        ("3bIXaIXIIXIaXII_-3", 1, "two ends"),
        ("3cIXaIXIcXIaXII_-3", 8, "order of their donors"),
        ("3bIXaIXIbXIaXII_-4", 16, "length -3"),
        ("3IIXaIXb:IXIaXI_L", 15, "7 atoms"),
        ("3bIXaIXIbXIaXII_-3_2LALE", 21, "out of LEX"),
    ],
)
def test_error_caret_points_at_the_invalid_column(string, column, problem):
    with pytest.raises(InputError, match=problem) as exception_info:
        parse_pattern(string)
    assert str(exception_info.value).splitlines()[-1].index("^") == column + 2


@pytest.mark.slow
@given(st.integers(0, len(VALID_STRING)), st.integers(0, 3), st.text("0123abzyKIRX:_-LP ²", max_size=4))
def test_mutated_string_parses_or_raises_input_error(start, deleted_count, inserted_text):
    try:
        parsed = parse_pattern(VALID_STRING[:start] + inserted_text + VALID_STRING[start + deleted_count :])
    except InputError as error:
        assert str(error).endswith("^")
    else:
        assert parse_pattern(parsed.string) == parsed
