"""Listing the tables, columns and macros that the user's SQL can name."""

import pyarrow as pa

from hbindex.support.resources import read_sql_file
from hbindex.user_sql.input_tables import InputTables
from hbindex.user_sql.session import SqlSession


def list_names(session: SqlSession, input_tables: InputTables | None) -> pa.Table:
    """List each ``name`` in ``session``, sorted, with its ``kind`` (table, column or macro) and ``comment``."""
    return pa.concat_tables(session.iter_batches(read_sql_file("lookup/names"), {}, input_tables))


def list_tables(session: SqlSession, input_tables: InputTables | None) -> pa.Table:
    """List the ``name`` and ``comment`` of each table and view in ``session``, sorted, without the storage tables."""
    names = list_names(session, input_tables)
    is_table = [name_type == "table" for name_type in names["kind"].to_pylist()]
    return names.filter(pa.array(is_table, pa.bool_())).select(["name", "comment"])


def list_columns(session: SqlSession, input_tables: InputTables | None, table_name: str) -> pa.Table:
    """List the columns of ``table_name`` or, if that is empty, of every table that ``list_tables`` gives."""
    default_tables = [] if table_name else list_tables(session, input_tables)["name"].to_pylist()
    parameters = {"table": table_name, "default_tables": default_tables}
    return pa.concat_tables(session.iter_batches(read_sql_file("lookup/columns"), parameters, input_tables))
