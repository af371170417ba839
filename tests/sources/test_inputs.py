import shutil

import pytest

import hbindex
from tests.helpers.samples import CHEMOKINE, EXAMPLES, THIOREDOXIN, write_lines


def test_wildcards_are_expanded_without_a_shell():
    assert hbindex.bonds(str(EXAMPLES / "*.cif.gz")) == hbindex.bonds(sorted(EXAMPLES.glob("*.cif.gz")))


@pytest.mark.parametrize(
    ("inputs", "options", "expected_text"),
    [
        (CHEMOKINE, {}, "used the first of 30 models"),
        (THIOREDOXIN, {"chain": "A,Z"}, "no protein chain Z"),
        ("in", {}, "ignored 1 file without a structure"),
        ([THIOREDOXIN, "in/copy.cif.gz"], {}, "left out 1 model: identical to"),
    ],
)
def test_condition_that_changes_rows_is_a_warning(inputs, options, expected_text, caplog):
    write_lines(["hello"], "in/notes.txt")
    shutil.copy(THIOREDOXIN, "in/copy.cif.gz")
    hbindex.bonds(inputs, **options)
    assert [record.levelname for record in caplog.records if expected_text in record.getMessage()] == ["WARNING"]
