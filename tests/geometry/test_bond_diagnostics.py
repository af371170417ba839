"""The log messages about bonds that are absent from a result."""

import pytest

import hbindex
from tests.helpers.samples import get_atom_lines, get_residue_number, replace_columns, translate_atom, write_lines

LINES = get_atom_lines()
DIMER_LINES = [replace_columns(line, 22, "B" if get_residue_number(line) > 25 else "A") for line in LINES]
SUPERPOSED_LINES = LINES + [replace_columns(translate_atom(line, 0.3), 22, "B") for line in LINES]
MIRRORED_LINES = [translate_atom(line, -2 * float(line[30:38])) for line in LINES]


@pytest.mark.parametrize(
    ("lines", "options", "phrase", "expected_level"),
    [
        (DIMER_LINES, {"single_chains": True}, "between chains", "WARNING"),
        (SUPERPOSED_LINES, {}, "overlap", "WARNING"),
        (get_atom_lines(2), {}, "no bonds", "WARNING"),
        (MIRRORED_LINES, {}, "all D", "INFO"),
    ],
)
def test_log_level_is_warning_only_if_rows_are_missing(lines, options, phrase, expected_level, caplog):
    with caplog.at_level("INFO", "hbindex"):
        hbindex.bonds(write_lines(lines), **options)
    assert [record.levelname for record in caplog.records if phrase in record.message] == [expected_level]
