"""Offline DuckDB connections, and helpers that quote SQL text, load Arrow tables and interrupt queries."""

import re
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any, Literal

import duckdb
import pyarrow as pa

type Connection = duckdb.DuckDBPyConnection
# The scope of a CREATE statement: "TEMP" for one connection, or "" for all connections to its current database.
type Scope = Literal["TEMP", ""]

STORAGE_VERSION = "v1.5.0"  # the oldest DuckDB release that opens a snapshot
OFFLINE_CONFIG: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "allow_community_extensions": False,
    "python_enable_replacements": False,
}
_POLL_SECONDS = 0.1


def connect(spill_directory: Path | None, **settings: Any) -> Connection:
    """Open an empty in-memory database with the DuckDB ``settings``, to attach snapshots to. It loads no extension.

    ``spill_directory`` is created only if a query exceeds the memory limit. None disables spilling.
    """
    connection = duckdb.connect(config=OFFLINE_CONFIG | {"temp_directory": str(spill_directory or "")} | settings)
    connection.execute("SET enable_progress_bar = false")
    return connection


def attach_database(connection: Connection, path: Path, name: str, writable: bool = False) -> None:
    """Attach the DuckDB file ``path`` as the database ``name``, read-only unless ``writable``."""
    options = f"STORAGE_VERSION '{STORAGE_VERSION}'" if writable else "READ_ONLY"
    connection.execute(f"ATTACH {quote_literal(path.absolute())} AS {quote_identifier(name)} (TYPE duckdb, {options})")


def get_current_database(connection: Connection) -> str:
    """Return the name of the database in which ``connection`` resolves unqualified names."""
    ((database,),) = connection.execute("SELECT current_database()").fetchall()
    return str(database)


def get_variables(connection: Connection) -> dict[str, str]:
    """Return the value of each SQL variable of ``connection``, by name."""
    return dict(connection.execute("SELECT name, value FROM system.main.duckdb_variables()").fetchall())


def open_cursor(connection: Connection) -> Connection:
    """Open another connection with the current database and SQL variables of ``connection``.

    A plain DuckDB cursor inherits neither, and a packed snapshot's views read their directory from a variable.
    """
    database = get_current_database(connection)
    assignments = "".join(
        f"SET VARIABLE {quote_identifier(name)} = {quote_literal(value)};"
        for name, value in get_variables(connection).items()
    )
    return connection.cursor().execute(f"{assignments} USE {quote_identifier(database)}")


def quote_literal(value: object) -> str:
    """Quote ``str(value)`` as a SQL string literal."""
    return "'" + str(value).replace("'", "''") + "'"


def quote_identifier(name: str) -> str:
    """Quote ``name`` as a SQL identifier."""
    return '"' + name.replace('"', '""') + '"'


def build_parquet_scan(paths: Iterable[Path]) -> str:
    """Build the ``read_parquet`` call that reads ``paths`` in order, taking none as a glob or a Hive partition."""
    quoted_paths = (quote_literal(escape_glob(path)) for path in paths)
    return f"read_parquet([{', '.join(quoted_paths)}], hive_partitioning = false)"


def escape_glob(path: Path) -> str:
    """Escape the glob characters in ``path``, so that DuckDB matches only that file."""
    return re.sub(r"([*?\[])", r"[\1]", str(path))


def apply_scope(sql: str, scope: Scope) -> str:
    """Give ``scope`` to each statement of ``sql`` that starts with ``CREATE [OR REPLACE] TEMP``."""
    return re.sub(r"(?m)^(CREATE(?: OR REPLACE)?) TEMP\b", rf"\1 {scope}", sql)


class _ArrowStream:
    """A table that exposes only the Arrow stream protocol. For a ``pa.Table``, DuckDB imports ``pyarrow.dataset``."""

    def __init__(self, table: pa.Table) -> None:
        self._table = table

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._table.__arrow_c_stream__(requested_schema)


def register_tables(connection: Connection, **tables: pa.Table) -> None:
    """Register each of the Arrow ``tables`` as a view of ``connection``, named by its keyword, without a copy."""
    for name, table in tables.items():
        connection.register(name, _ArrowStream(table))


def load_tables(connection: Connection, scope: Scope = "TEMP", /, **tables: pa.Table) -> None:
    """Copy each of the Arrow ``tables`` to a DuckDB table in ``scope``, named by its keyword.

    Unlike with ``register_tables``, the query planner then knows their sizes.
    """
    for name, table in tables.items():
        register_tables(connection, incoming=table)
        connection.execute(f"CREATE OR REPLACE {scope} TABLE {name} AS FROM incoming")
        connection.unregister("incoming")


def run_interruptibly[Result](
    connection: Connection, function: Callable[[], Result], on_poll: Callable[[], None] = lambda: None
) -> Result:
    """Call ``function``, which queries ``connection``, so that Ctrl-C interrupts it. Call ``on_poll`` while it runs.

    It runs on another thread, because a thread that is inside Arrow's reader does not handle signals.
    """
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(function)
        try:
            while wait([future], _POLL_SECONDS).not_done:
                on_poll()
        finally:
            while not future.done():
                connection.interrupt()
                wait([future], _POLL_SECONDS)
        return future.result()


def get_error_reason(error: BaseException) -> str:
    """Return the first line of the DuckDB ``error``, without its prefix, such as ``IO Error:``."""
    return re.sub(r"^[\w ]+ Error: ", "", str(error).partition("\n")[0])
