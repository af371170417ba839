"""Making a snapshot visible to the cursors of the connection that ``hbindex.connect`` returns.

A DuckDB cursor is a new connection. It inherits no ``USE``, variable or temporary object, and starts in the in-memory
database. So that database gets the snapshot's views and macros, and a view of each of its tables.
"""

from hbindex.store import connection as db

_DEFAULT_DATABASE = "memory"


def open_default_cursor(connection: db.Connection) -> db.Connection:
    """Mirror the current database of ``connection`` in the in-memory one, and return a cursor on that."""
    database = db.quote_identifier(db.get_current_database(connection))
    table_rows = connection.execute(
        "SELECT table_name FROM system.main.duckdb_tables() WHERE database_name = current_database()"
    ).fetchall()
    cursor = connection.cursor()
    _share_variables(connection, cursor)
    cursor.execute(f"COPY FROM DATABASE {database} TO {_DEFAULT_DATABASE} (SCHEMA)")
    for (table_name,) in table_rows:
        table = db.quote_identifier(table_name)
        cursor.execute(f"DROP TABLE {table}; CREATE VIEW {table} AS FROM {database}.{table}")
    return cursor


def _share_variables(connection: db.Connection, cursor: db.Connection) -> None:
    """Override ``getvariable`` in the database of ``cursor``, so that it returns the variables of ``connection``.

    A packed snapshot's views read their directory from a variable.
    """
    variables = db.get_variables(connection)
    if not variables:
        return
    fields = ", ".join(f"{db.quote_literal(name)}: {db.quote_literal(value)}" for name, value in variables.items())
    names = ", ".join(map(db.quote_literal, variables))
    # Unlike CASE, a struct keeps the type of a variable that the user sets.
    cursor.execute(
        f"CREATE MACRO getvariable(name) AS struct_extract({{{fields}, 'other': system.main.getvariable(name)}}, "
        f"CASE WHEN name IN ({names}) THEN name ELSE 'other' END)"
    )
