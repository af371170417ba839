"""Checks on the text of the user's SQL."""

import pytest

from hbindex.user_sql.statements import ends_with_semicolon


@pytest.mark.parametrize("sql", ["select 1;", "select 1; -- done", "select 'é'; /* done */", "select 1 -- a\n; -- b"])
def test_final_semicolon_is_found_despite_comments(sql):
    assert ends_with_semicolon(sql)


@pytest.mark.parametrize("sql", ["", "select 1 -- done;", "select ';", "select 1; /* open", "select 1; select 2"])
def test_semicolon_that_is_not_the_last_token_is_ignored(sql):
    assert not ends_with_semicolon(sql)
