"""Every file in sql/ can be read and run by itself."""

import duckdb
import pytest

from hbindex.support.resources import get_sql_path

SQL_DIRECTORY = get_sql_path("")
SQL_FILES = sorted(path.relative_to(SQL_DIRECTORY).as_posix() for path in SQL_DIRECTORY.rglob("*.sql"))


def test_sql_files_are_found():
    assert {"lookup/match.sql", "build/count.sql"} <= set(SQL_FILES)


@pytest.mark.parametrize("name", SQL_FILES)
def test_sql_file_parses_alone(name):
    assert duckdb.extract_statements((SQL_DIRECTORY / name).read_text(encoding="utf-8"))
