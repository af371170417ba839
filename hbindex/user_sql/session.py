"""The connection on which the user's SQL runs: streamed, interruptible by Ctrl-C, and with progress reports."""

import re
import time
import weakref
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import duckdb
import pyarrow as pa

from hbindex.store import aggregate
from hbindex.store import connection as db
from hbindex.store.snapshot import Snapshot
from hbindex.support.errors import InputError, UsageError, log
from hbindex.support.progress import Progress, ignore_progress
from hbindex.support.resources import read_sql_file
from hbindex.user_sql import cursors, named_queries, statements
from hbindex.user_sql.casting import CastTarget, cast_relation
from hbindex.user_sql.input_tables import (
    MISSING_INPUT_MESSAGE,
    InputTables,
    create_input_tables,
    drop_input_tables,
    is_missing_input_error,
)

_NO_FILE_ACCESS_MESSAGE = (
    "SQL on a snapshot cannot open files; name a file to read with `allow=`, and save results from outside SQL"
)
_SQL_ERRORS = (duckdb.Error, OSError, pa.ArrowException)  # Arrow wraps the errors that occur while rows are read
_BATCH_ROWS = 100_000
_PROGRESS_DELAY_SECONDS = 0.5  # before any progress is reported

_sessions: weakref.WeakKeyDictionary[Snapshot, SqlSession] = weakref.WeakKeyDictionary()


class SqlSession:
    """The state of the user's SQL on one open snapshot. Get it with ``from_snapshot``.

    It lasts as long as the snapshot, so temporary tables and ``USE`` statements persist from one call to the next.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot: Snapshot = weakref.proxy(snapshot)  # a strong reference would keep it in ``_sessions``
        self._connection = snapshot.root_connection
        self._is_streaming = False  # whether a result of ``_connection`` is still being read
        self._has_functions = False
        self._loaded_input_tables: InputTables | None = None  # those that ``_connection`` has

    @staticmethod
    def from_snapshot(snapshot: Snapshot) -> SqlSession:
        """Return the session of ``snapshot``, creating it on first use. The caller must keep ``snapshot`` alive."""
        if snapshot not in _sessions:
            _sessions[snapshot] = SqlSession(snapshot)
        return _sessions[snapshot]

    def iter_batches(
        self,
        statement: str,
        parameters: Mapping[str, Any],
        input_tables: InputTables | None,
        cast_target: CastTarget = "arrow",
        progress: Progress = ignore_progress,
    ) -> Iterator[pa.Table]:
        """Run ``statement``, which is SQL or the name of a named query, and yield its rows cast for ``cast_target``.

        The first batch is always empty, so there is at least one. ``input_tables`` replace those of earlier calls.
        """
        sql, bound_parameters = self._resolve_statement(statement, parameters)
        with self._translate_errors(has_input=input_tables is not None), self._acquire_connection() as connection:
            self._check_sql(connection, sql)
            self._prepare_connection(connection, input_tables)
            try:
                yield from _stream_rows(connection, sql, bound_parameters or None, cast_target, progress)
            except _SQL_ERRORS:
                # A macro of another snapshot can fail on a table that the current one lacks, before its guard runs.
                statements.check_macro_databases(connection, sql)
                raise

    def expose_connection(self, input_tables: InputTables | None) -> db.Connection:
        """Return the DuckDB connection, prepared so that its cursors also see the snapshot and ``input_tables``.

        Closing it closes the snapshot.
        """
        self._prepare_connection(self._connection, input_tables)
        snapshot = self._snapshot
        with snapshot.translate_errors(snapshot.path), cursors.open_default_cursor(self._connection) as cursor:
            cursor.execute(db.apply_scope(read_sql_file("cluster_rotations"), ""))
            if input_tables is not None:
                create_input_tables(cursor, input_tables, snapshot, scope="")
        return self._connection

    def _resolve_statement(self, statement: str, parameters: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
        """Return the SQL and the parameter values of ``statement``, which may be the name of a named query."""
        name = named_queries.normalise_name(statement)
        if name in named_queries.list_query_names():
            return self._resolve_named_query(name, parameters)
        if re.fullmatch(r"\w+", name):
            raise InputError(f"no ready-made query {name}; there are {', '.join(named_queries.list_query_names())}")
        if statements.is_sum_over_settings(statement):
            log.warning("note: %s", statements.SUM_OVER_SETTINGS_MESSAGE)
        return statement, dict(parameters)

    def _resolve_named_query(self, name: str, parameters: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
        """Return the snapshot's variant of the query ``name``, and ``parameters`` with defaults and a full pattern."""
        values = named_queries.load_named_query(name).bind_parameters(parameters)
        if "pattern" in values:
            pattern = self._snapshot.parameters.pattern_type.parse_string(str(values["pattern"]))
            if pattern:
                values["pattern"] = pattern.string
        if name == "motifs" and not self._snapshot.has_bond_patterns:
            log.warning("counting motifs needs a snapshot of format 2 with bonds, so `occurrences` is empty")
        return self._snapshot.read_sql(f"queries/{name}"), values

    @contextmanager
    def _acquire_connection(self) -> Iterator[db.Connection]:
        """Yield the session's connection or, while an earlier result is being read from that, a temporary one."""
        if self._is_streaming:
            with db.open_cursor(self._snapshot.connection) as cursor:
                yield cursor
            return
        self._is_streaming = True
        try:
            yield self._connection
        finally:
            self._is_streaming = False

    def _check_sql(self, connection: db.Connection, sql: str) -> None:
        """Raise ``InputError`` if ``sql`` is empty, would read the wrong snapshot, or could modify a file."""
        parsed_statements = connection.extract_statements(sql)
        if not parsed_statements:
            raise InputError("there is no SQL statement to run")
        # An allowed file can be a snapshot of format 1, which the SQL itself attaches.
        if not self._snapshot.has_only_guarded_macros or self._snapshot.allowed_paths:
            statements.check_macro_databases(connection, sql)
        if any(path.exists() for path in self._snapshot.readable_paths):
            for statement in parsed_statements:
                statements.check_read_only(statement)

    def _prepare_connection(self, connection: db.Connection, input_tables: InputTables | None) -> None:
        """Give ``connection`` the macro ``cluster_rotations`` and ``input_tables``, unless it already has them."""
        if connection is not self._connection:
            connection.execute(read_sql_file("cluster_rotations"))
            if input_tables is not None:
                create_input_tables(connection, input_tables, self._snapshot)
            return

        if not self._has_functions:
            self._has_functions = True
            aggregate.register_rotation_clustering(connection)  # visible to every connection of the database
            connection.execute(read_sql_file("cluster_rotations"))
        if input_tables is not self._loaded_input_tables:
            if input_tables is None:
                drop_input_tables(connection)
            else:
                create_input_tables(connection, input_tables, self._snapshot)
            self._loaded_input_tables = input_tables

    @contextmanager
    def _translate_errors(self, has_input: bool) -> Iterator[None]:
        """Convert the errors of the user's SQL in the block to hbindex's, with a remedy where one is known."""
        try:
            yield
        except duckdb.PermissionException as error:
            raise InputError(f"{db.get_error_reason(error)}. {_NO_FILE_ACCESS_MESSAGE}") from None
        except _SQL_ERRORS as error:
            self._snapshot.raise_if_table_missing(error)
            if not has_input and is_missing_input_error(error):
                raise UsageError(MISSING_INPUT_MESSAGE) from None
            message = str(error)
            if "Out of Memory" in message:
                raise InputError(
                    f"out of memory: {db.get_error_reason(error)}. Raise `memory_limit=`, or ask for less"
                ) from None
            if '"memory_limit" - the configuration' in message:  # SET fails, because the configuration is locked
                message += "; give `memory_limit=` instead"
            raise InputError(message.removeprefix("Invalid Input Error: ")) from None


def _stream_rows(
    connection: db.Connection, sql: str, parameters: dict[str, Any] | None, cast_target: CastTarget, progress: Progress
) -> Iterator[pa.Table]:
    """Run ``sql``, and yield an empty table with its last statement's schema, and then that statement's rows."""
    start_time = time.monotonic()

    def report_progress() -> None:
        """Report DuckDB's progress, once the statement has run for ``_PROGRESS_DELAY_SECONDS``."""
        if time.monotonic() - start_time > _PROGRESS_DELAY_SECONDS:
            percent = min(max(connection.query_progress(), 0), 99)  # DuckDB gives -1 if it has no estimate
            progress("running", percent / 100)

    def open_reader() -> pa.RecordBatchReader:
        """Start the statement, and return a reader of its rows, which is empty if it has no result."""
        relation = connection.sql(sql, params=parameters)
        if relation is None:  # a statement without rows
            return pa.RecordBatchReader.from_batches(pa.schema([]), [])
        return cast_relation(relation, cast_target).to_arrow_reader(_BATCH_ROWS)

    with db.run_interruptibly(connection, open_reader, report_progress) as reader:
        yield reader.schema.empty_table()
        while (batch := db.run_interruptibly(connection, lambda: next(reader, None), report_progress)) is not None:
            report_progress()
            yield pa.Table.from_batches([batch])
