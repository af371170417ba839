"""The tables of ``hbindex.paper``."""

import pytest

import hbindex
from tests.helpers.samples import THIOREDOXIN


@pytest.mark.slow
def test_paper_tables_pair_evaluated_and_published_values():
    rows = hbindex.paper(THIOREDOXIN).to_pylist()
    table_numbers = [row["table"] for row in rows]
    assert [table_numbers.count(table_number) for table_number in (1, 2, 3, 5)] == [40, 30, 20, 10]
    cell = next(row for row in rows if (row["column"], row["row"]) == ("windowed", "1%"))
    assert (cell["ours"], cell["paper"]) == (hbindex.evaluate(THIOREDOXIN)["match"][2].as_py(), 88.14)
