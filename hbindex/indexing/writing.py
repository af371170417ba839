"""Writing a snapshot's DuckDB file: its schema from ``sql/schema``, its rows and its provenance."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from hbindex import __version__
from hbindex.patterns.settings import build_settings_table
from hbindex.store import connection as db
from hbindex.store.content_hash import compute_content_hash
from hbindex.store.formats import FORMAT_VERSION
from hbindex.support.resources import read_sql_file
from hbindex.user_sql.statements import USE_DATABASE_MESSAGE


@contextmanager
def create_snapshot_file(path: Path, **duckdb_settings: Any) -> Iterator[db.Connection]:
    """Create a snapshot at ``path`` with only ``settings`` filled, and yield a connection that uses it.

    The database is attached as ``new_snapshot``, and is checkpointed on success.
    """
    with db.connect(path.with_name("spill"), **duckdb_settings) as connection:
        db.attach_database(connection, path, "new_snapshot", writable=True)
        connection.execute("USE new_snapshot")
        _execute_in_transaction(connection, [read_sql_file("schema/tables")])
        db.register_tables(connection, new_settings=build_settings_table())
        connection.execute("INSERT INTO settings FROM new_settings")
        yield connection
        connection.execute("CHECKPOINT new_snapshot")


def insert_parquet_files(connection: db.Connection, table: str, paths: Sequence[Path]) -> None:
    """Append the rows of the Parquet files at ``paths`` to ``table``, in order, matching columns by name."""
    connection.execute(f"INSERT INTO {table} BY NAME FROM {db.build_parquet_scan(paths)}")


def create_parquet_view(connection: db.Connection, view: str, paths: Sequence[Path]) -> None:
    """Create or replace the temporary ``view``, with the rows of the Parquet files at ``paths`` in order."""
    connection.execute(f"CREATE OR REPLACE TEMP VIEW {view} AS FROM {db.build_parquet_scan(paths)}")


def replace_table_with_error_view(connection: db.Connection, table: str, message: str) -> None:
    """Replace ``table`` with a view that has the same columns, and raises ``message`` when it is read."""
    error_call = f"error({db.quote_literal(message)} || nothing)"
    description = connection.execute(f"DESCRIBE {table}").fetchall()
    columns = ", ".join(
        f"{error_call}::{sql_type} AS {db.quote_identifier(name)}" for name, sql_type, *_ in description
    )
    # A planner fence: `nothing` is always empty but is not a constant, so the optimiser cannot drop the error.
    # It uses CASE because DuckDB 1.5 cannot read a stored call of if().
    subquery = "(SELECT CASE WHEN random() < 2 THEN '' ELSE ' ' END AS nothing)"
    connection.execute(
        f"DROP TABLE {table}; CREATE VIEW {table} AS SELECT {columns} FROM {subquery} WHERE {error_call}::BOOLEAN"
    )


def finalise_snapshot(
    connection: db.Connection, thread_count: int | None, provenance: dict[str, Any]
) -> dict[str, Any]:
    """Hash the tables on ``thread_count`` threads, then add the views, macros, comments and provenance row.

    Return the stored row: ``provenance`` with the versions, the creation time and the content hash.
    """
    digest = compute_content_hash(connection, thread_count)
    macro_sql = read_sql_file("schema/macros")
    if provenance["kind"] == "slim":
        macro_sql += read_sql_file("packed/macros")
    macro_sql = macro_sql.format(content_hash=digest, use_first=USE_DATABASE_MESSAGE)
    _execute_in_transaction(connection, [read_sql_file("schema/functions"), read_sql_file("schema/views"), macro_sql])
    _add_comments(connection)

    row = provenance | {
        "format_version": FORMAT_VERSION,
        "product_version": __version__,
        "created": datetime.now(UTC).replace(tzinfo=None, microsecond=0),
        "content_hash": digest,
    }
    placeholders = ", ".join("?" for _ in row)
    connection.execute(f"INSERT INTO snapshot ({', '.join(row)}) VALUES ({placeholders})", list(row.values()))
    stored_row: dict[str, Any] = connection.sql("FROM snapshot").to_arrow_table().to_pylist()[0]
    return stored_row


def _add_comments(connection: db.Connection) -> None:
    """Give every table, view, macro and column its text from ``schema/comments.sql``, which must have one."""
    comments = dict(connection.execute(read_sql_file("schema/comments")).fetchall())
    statements = []
    for object_type, name in connection.execute(read_sql_file("build/schema_objects")).fetchall():
        statements.append(f"COMMENT ON {object_type} {name} IS {db.quote_literal(comments[f'{name}.'])}")
    for table, column in connection.execute(read_sql_file("build/schema_columns")).fetchall():
        comment = comments.get(f"{table}.{column}") or comments[column]
        statements.append(f"COMMENT ON COLUMN {table}.{db.quote_identifier(column)} IS {db.quote_literal(comment)}")
    _execute_in_transaction(connection, statements)


def _execute_in_transaction(connection: db.Connection, statements: Sequence[str]) -> None:
    """Execute ``statements`` with one commit, since each commit waits for the disk."""
    connection.execute(";\n".join(["BEGIN", *statements, "COMMIT"]))
