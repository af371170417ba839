"""The public functions ``sql``, ``sql_batches`` and ``connect``, and the class ``SqlShell``."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pyarrow as pa

from hbindex.pipeline.options import InputOptions
from hbindex.sources.inputs import Inputs, PathNames
from hbindex.store.connection import Connection
from hbindex.store.locations import SnapshotLocation, get_data_directory
from hbindex.store.snapshot import Snapshot, open_snapshot
from hbindex.support.argument_validation import validate_arguments
from hbindex.support.errors import UsageError
from hbindex.support.progress import Progress, ignore_progress
from hbindex.user_sql import catalogue, named_queries, statements
from hbindex.user_sql.casting import CastTarget
from hbindex.user_sql.input_tables import InputTables
from hbindex.user_sql.session import SqlSession


def sql(
    statement: str,
    parameters: Mapping[str, Any] | None = None,
    *,
    index: SnapshotLocation | Snapshot = None,
    input: Inputs | dict[str, Any] | None = None,
    model: int | str | None = None,
    assembly: int | str | None = None,
    single_chains: bool = False,
    attach: Mapping[str, SnapshotLocation] | None = None,
    allow: PathNames = (),
    memory_limit: str | None = None,
    progress: Progress = ignore_progress,
) -> pa.Table:
    """Run SQL or a ready-made query on a snapshot, read-only.

    Args:
        statement: SQL, of which the last statement's rows are returned; or the name of a ready-made query.
        parameters: Values for each ``$name``. They are bound, never pasted into the SQL.
        index: A snapshot's name or path, or an open ``Snapshot``. By default ``$HBINDEX_INDEX``, or else the built-in
            one.
        input: Structures or topologies, as ``query`` takes them, for the tables ``input_bonds`` and ``input_patterns``.
        model: The number of the model of ``input`` to read, or ``"all"``. By default the first.
        assembly: The id of a biological assembly of ``input`` to build first.
        single_chains: Take each chain of ``input`` without the others, as the paper does.
        attach: Further snapshots, by their database name in SQL.
        allow: Files that the SQL may read.
        memory_limit: A size such as ``"2GB"``, above which SQL spills to disk.
        progress: Called with the name of the current stage, and the completed fraction of the job, from 0 to 1.

    Returns:
        The statement's rows. A repeated column name gets ``_1``.

    >>> import hbindex
    >>> hbindex.sql("SELECT twist FROM pattern_clusters($p)", {"p": "0a:a_-4_1XXXX"}).to_pylist()
    [{'twist': -1}, {'twist': 0}]
    """
    batches = sql_batches(
        statement,
        parameters,
        index=index,
        input=input,
        model=model,
        assembly=assembly,
        single_chains=single_chains,
        attach=attach,
        allow=allow,
        memory_limit=memory_limit,
        progress=progress,
    )
    return pa.concat_tables(batches)


@validate_arguments
def sql_batches(
    statement: str,
    parameters: Mapping[str, Any] | None = None,
    *,
    index: SnapshotLocation | Snapshot = None,
    input: Inputs | dict[str, Any] | None = None,
    model: int | str | None = None,
    assembly: int | str | None = None,
    single_chains: bool = False,
    attach: Mapping[str, SnapshotLocation] | None = None,
    allow: PathNames = (),
    memory_limit: str | None = None,
    progress: Progress = ignore_progress,
) -> Iterator[pa.Table]:
    """Yield the rows of ``sql`` one table at a time, for results that need not fit in memory.

    It takes the same arguments as ``hbindex.sql``, which documents them. There is always at least one table.

    >>> import hbindex
    >>> sum(len(rows) for rows in hbindex.sql_batches("FROM chains"))
    19505
    """
    _check_open_options(index, attach, allow, memory_limit)
    with (
        open_snapshot(index)
        if isinstance(index, Snapshot)
        else Snapshot(index, attach, allow, memory_limit) as snapshot
    ):
        input_tables = _read_input_tables(snapshot, input, model, assembly, single_chains)
        session = SqlSession.from_snapshot(snapshot)
        yield from session.iter_batches(statement, parameters or {}, input_tables, progress=progress)


@validate_arguments
def connect(
    index: SnapshotLocation | Snapshot = None,
    *,
    input: Inputs | dict[str, Any] | None = None,
    attach: Mapping[str, SnapshotLocation] | None = None,
    allow: PathNames = (),
    memory_limit: str | None = None,
) -> Connection:
    """Open a read-only DuckDB connection to a snapshot, with hbindex's macros and ``cluster_rotations``.

    Args:
        index: A snapshot's name or path, or an open ``Snapshot``, which stays open when the connection is closed. By
            default ``$HBINDEX_INDEX``, or else the built-in one.
        input: Structures or topologies, as ``query`` takes them, for the tables ``input_bonds`` and ``input_patterns``.
        attach: Further snapshots, by their database name in SQL.
        allow: Files that SQL may read.
        memory_limit: A size such as ``"2GB"``, above which SQL spills to disk.

    Returns:
        The connection, to close or to use in a ``with`` block. Its ``register`` adds a data frame or an Arrow table.
        Its cursors, which pandas and Polars use, see everything but what is registered or temporary.

    >>> import hbindex, pyarrow as pa
    >>> with hbindex.connect() as connection:
    ...     _ = connection.register("entries", pa.table({"entry": ["2VIM"]}))
    ...     connection.sql("SELECT chain, resolution FROM chains JOIN entries USING (entry)").fetchall()
    [('A', 1.38)]
    """
    _check_open_options(index, attach, allow, memory_limit)
    with ExitStack() as close_on_failure:
        snapshot = index.open_copy() if isinstance(index, Snapshot) else Snapshot(index, attach, allow, memory_limit)
        close_on_failure.enter_context(snapshot)
        connection = SqlSession.from_snapshot(snapshot).expose_connection(_read_input_tables(snapshot, input))
        close_on_failure.pop_all()
    return connection


class SqlShell:
    """What an interactive SQL client needs: many statements on inputs that are read once, and the names to complete.

    The command ``hbindex sql`` is built on it. It shares temporary tables with ``hbindex.sql`` on the same snapshot.

    Args:
        snapshot: An open ``Snapshot``, which the caller closes.
        input: Structures or topologies, as ``query`` takes them, for the tables ``input_bonds`` and ``input_patterns``.
        model: The number of the model of ``input`` to read, or ``"all"``. By default the first.
        assembly: The id of a biological assembly of ``input`` to build first.
        single_chains: Take each chain of ``input`` without the others, as the paper does.

    Attributes:
        SUM_NOTE: The warning for a statement that sums ``occurrences`` over several settings.

    >>> import hbindex
    >>> with hbindex.Snapshot() as snapshot:
    ...     shell = hbindex.SqlShell(snapshot, input=hbindex.example("2yoi"))
    ...     sum(len(rows) for rows in shell.iter_batches("FROM input_bonds"))
    62
    """

    SUM_NOTE = statements.SUM_OVER_SETTINGS_MESSAGE

    @validate_arguments
    def __init__(
        self,
        snapshot: Snapshot,
        *,
        input: Inputs | dict[str, Any] | None = None,
        model: int | str | None = None,
        assembly: int | str | None = None,
        single_chains: bool = False,
    ) -> None:
        self._snapshot = snapshot  # the session does not keep it alive
        self._session = SqlSession.from_snapshot(snapshot)
        self._input_tables = _read_input_tables(snapshot, input, model, assembly, single_chains)

    @validate_arguments
    def iter_batches(
        self,
        statement: str,
        parameters: Mapping[str, Any] | None = None,
        *,
        cast_for: CastTarget = "arrow",
        progress: Progress = ignore_progress,
    ) -> Iterator[pa.Table]:
        """Run ``statement`` with ``parameters`` and ``progress``, and yield its rows, as ``sql_batches`` does.

        ``cast_for`` is the output format: ``"arrow"`` casts nothing; ``"text"`` casts all but numbers and booleans to
        text; ``"parquet"`` casts only the types that Parquet lacks; ``"json"`` gives one JSON object for each row.
        """
        yield from self._session.iter_batches(statement, parameters or {}, self._input_tables, cast_for, progress)

    def list_names(self) -> pa.Table:
        """List each ``name`` that SQL can use, with its ``kind`` (table, column or macro) and ``comment``."""
        return catalogue.list_names(self._session, self._input_tables)

    def list_tables(self) -> pa.Table:
        """List the ``name`` and ``comment`` of each table and view, without the snapshot's storage tables."""
        return catalogue.list_tables(self._session, self._input_tables)

    def list_columns(self, table: str = "") -> pa.Table:
        """List the ``table``, ``column``, ``type`` and ``comment`` of each column of ``table``, or of all tables."""
        return catalogue.list_columns(self._session, self._input_tables, table)

    @staticmethod
    def list_queries() -> pa.Table:
        """List the ``name``, ``description`` and ``parameters``, with their defaults, of each ready-made query."""
        queries = map(named_queries.load_named_query, named_queries.list_query_names())
        return pa.Table.from_pylist(
            [
                {"name": query.name, "description": query.description, "parameters": query.format_usage()}
                for query in queries
            ]
        )

    @staticmethod
    def is_query_name(text: str) -> bool:
        """Return whether ``text`` names a ready-made query, in any case and with ``-`` or ``_``."""
        return named_queries.normalise_name(text) in named_queries.list_query_names()

    @staticmethod
    def is_complete_statement(text: str) -> bool:
        """Return whether the SQL ``text`` ends with a semicolon that is outside strings and comments."""
        return statements.ends_with_semicolon(text)

    @staticmethod
    def get_history_path() -> Path:
        """Return the path of the file in which the prompt of ``hbindex sql`` keeps its history."""
        return get_data_directory() / "sql_history"


def _check_open_options(index: SnapshotLocation | Snapshot, *options: object) -> None:
    """Raise ``UsageError`` if ``index`` is already open and any of the ``options`` for opening it is set."""
    if isinstance(index, Snapshot) and any(options):
        raise UsageError("give `attach=`, `allow=` and `memory_limit=` to Snapshot() when you open it")


def _read_input_tables(
    snapshot: Snapshot,
    inputs: Inputs | dict[str, Any] | None,
    model: int | str | None = None,
    assembly: int | str | None = None,
    single_chains: bool = False,
) -> InputTables | None:
    """Read ``inputs`` into the tables behind ``input_bonds`` and ``input_patterns``. Return None if there are none."""
    if inputs is None:
        if model is not None or assembly is not None or single_chains:
            raise UsageError('`model=`, `assembly=` and `single_chains=` apply only to `input="FILE"`')
        return None
    from hbindex.api.arguments import build_selection
    from hbindex.pipeline.batching import iter_prediction_batches
    from hbindex.pipeline.bond_batch import BondBatch
    from hbindex.user_sql.input_structures import convert_batch

    selection = snapshot.parameters.pattern_type.adapt_selection(build_selection((), model, assembly, single_chains))
    batch = BondBatch.from_batches(list(iter_prediction_batches(inputs, InputOptions(selection=selection))))
    return convert_batch(batch, snapshot.parameters, has_single_chains=single_chains)
