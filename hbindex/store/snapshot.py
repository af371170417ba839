"""An open snapshot: its files, its provenance, and the queries that hbindex itself runs on it.

A snapshot is treated as data: neither its views and macros nor SQL run on it can reach files, extensions or the
network. ``hbindex.user_sql.session`` runs the user's SQL.
"""

import shutil
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, Self

import duckdb
import pyarrow as pa

from hbindex.sources.inputs import PathNames, get_input_names
from hbindex.store import connection as db
from hbindex.store import formats
from hbindex.store.locations import (
    BUILT_IN_NAME,
    SnapshotLocation,
    find_parquet_files,
    get_built_in_path,
    get_directory_variable_name,
    is_database,
    resolve_snapshot_path,
)
from hbindex.store.parameters import BuildParameters
from hbindex.store.provenance import Provenance, read_provenance
from hbindex.support import overwrite_guard
from hbindex.support.argument_validation import validate_arguments
from hbindex.support.errors import SnapshotError, UsageError
from hbindex.support.limits import parse_size
from hbindex.support.resources import get_sql_path, read_sql_file

_MAIN_DATABASE = "main_snapshot"
_RESERVED_DATABASE_NAMES = (_MAIN_DATABASE, "main", "temp", "system", "memory")
_UNLOCKED_SETTINGS = ["TimeZone", "python_enable_replacements"]  # ibis sets these; neither gives access to a file
_MIN_MEMORY_BYTES = 20_000_000  # that DuckDB needs to open a snapshot
_PARQUET_BATCH_ROWS = 500_000


class Snapshot:
    """An open snapshot, to pass as ``index=`` to many calls. Use it on one thread at a time.

    Args:
        index: A snapshot's name or path. By default ``$HBINDEX_INDEX``, or else the built-in one.
        attach: Further snapshots, by their database name in SQL.
        allow: Files that SQL may read.
        memory_limit: A size such as ``"2GB"``, above which SQL spills to disk.

    >>> import hbindex
    >>> with hbindex.Snapshot() as snapshot:
    ...     hbindex.sql("SELECT count(*) AS n FROM chains", index=snapshot)["n"][0].as_py()
    19505
    """

    @validate_arguments
    def __init__(
        self,
        index: SnapshotLocation = None,
        attach: Mapping[str, SnapshotLocation] | None = None,
        allow: PathNames = (),
        memory_limit: str | None = None,
    ) -> None:
        self.path = resolve_snapshot_path(index)
        self.allowed_paths = [Path(name) for name in get_input_names(allow)]
        _check_database_names(attach or ())
        self._attached_paths = {name: resolve_snapshot_path(location) for name, location in (attach or {}).items()}
        self._paths = {_MAIN_DATABASE: self.path} | self._attached_paths  # by database name
        for path in (*self._paths.values(), *self.allowed_paths):
            overwrite_guard.register_input(path)
        self._memory_limit = memory_limit
        memory_settings = _build_memory_settings(memory_limit)

        private_directory = tempfile.mkdtemp(prefix="hbindex-")  # DuckDB's spill files are readable by everyone
        # The root connection owns the database, and is reserved for a SqlSession. Internal queries use a cursor, so
        # that the user's open results and USE statements do not affect them.
        self.root_connection = db.connect(Path(private_directory, "spill"), **memory_settings)
        self._remove_private_directory = weakref.finalize(
            self.root_connection, shutil.rmtree, private_directory, ignore_errors=True
        )
        self.connection = self.root_connection.cursor()
        self.readable_paths = list(self.allowed_paths)  # and the Parquet files of each packed snapshot
        self._provenances: dict[str, Provenance] = {}  # by database name
        try:
            self._open_databases()
        except BaseException:
            self.close()
            raise

        self.info = self._provenances[_MAIN_DATABASE]
        self.capabilities = formats.get_capabilities(self.info["format_version"])
        stored_parameters = BuildParameters.from_json(self.info["parameters"])
        self.parameters = replace(stored_parameters, single_chains=self.info["single_chains"])

    def __repr__(self) -> str:
        return (
            f"<Snapshot {str(self.path)!r}: {self.info['kind']}, format {self.info['format_version']}, "
            f"{self.info.get('chain_count')} chains, {self.info.get('bond_count')} bonds>"
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the database, and delete its temporary files."""
        self.connection.close()
        self.root_connection.close()
        self._remove_private_directory()

    @property
    def is_full(self) -> bool:
        """Whether it is the result of a build, and not a slim or packed export."""
        return bool(self.info["kind"] == "full")

    @property
    def has_bonds(self) -> bool:
        """Whether it stores bonds and residues. A slim export does not."""
        return bool(self.info["has_bonds"])

    @property
    def has_all_patterns(self) -> bool:
        """Whether the table ``patterns`` has every pattern. With tertiary contacts it omits the rare ones."""
        return self.is_full and self.parameters.pattern_type.min_occurrences == 1

    @property
    def has_bond_patterns(self) -> bool:
        """Whether it stores bonds, and the templates that link each bond to its patterns."""
        return self.has_bonds and self.capabilities.has_templates

    @property
    def has_modes(self) -> bool:
        """Whether it stores ``modes``. In a slim export of format 1, that view only raises an error."""
        return self.capabilities.has_modes and not self._has_view(
            "packed_modes", containing=formats.LEGACY_ERROR_PREFIXES["format_2"]
        )

    @property
    def has_only_guarded_macros(self) -> bool:
        """Whether its pattern macros, and those of each attached snapshot, check the current database themselves."""
        return all(formats.get_capabilities(version).has_guarded_macros for version in self._get_format_versions())

    @property
    def parquet_paths(self) -> list[Path]:
        """The Parquet files that it reads. The list is empty unless it is packed."""
        return find_parquet_files(self.path) if self._has_view("packed_clusters") else []

    def require_bonds(self, needs_templates: bool = False) -> None:
        """Raise ``SnapshotError`` unless it stores bonds and, if ``needs_templates``, their templates."""
        if not self.has_bonds:
            raise SnapshotError(f"{self.path.name}: {formats.NO_BONDS_MESSAGE}")
        if needs_templates and not self.capabilities.has_templates:
            raise SnapshotError(f"{self.path.name}: {formats.NEEDS_FORMAT_2_MESSAGE}")

    def read_sql(self, name: str) -> str:
        """Read ``sql/{name}.sql``, or the variant of that file for this snapshot's format and contents."""
        format_directory = self.capabilities.sql_directory
        variant_directories = [format_directory] if format_directory else []
        if not self.has_bond_patterns:
            variant_directories.append("clusters_only")
        if not self.is_full and not format_directory:
            variant_directories.append("packed")
        for directory in variant_directories:
            if get_sql_path(f"{directory}/{name}.sql").is_file():
                return read_sql_file(f"{directory}/{name}")
        return read_sql_file(name)

    def fetch_table(self, sql: str, parameters: Any = None, **tables: pa.Table) -> pa.Table:
        """Run the internal query ``sql`` with ``parameters``, after loading ``tables`` as temporary tables.

        An internal query fails only if the snapshot is closed, damaged or slim, so it raises ``SnapshotError``.
        """
        with self.translate_errors(self.path):
            db.load_tables(self.connection, **tables)
            return db.run_interruptibly(
                self.connection, lambda: self.connection.sql(sql, params=parameters).to_arrow_table()
            )

    def execute(self, sql: str) -> None:
        """Run internal statements that return no rows, such as the definitions of temporary views and macros."""
        with self.translate_errors(self.path):
            self.connection.execute(sql)

    def compute_content_hash(self) -> str:
        """Compute the content hash from the stored tables, ignoring the one in the provenance."""
        from hbindex.store.content_hash import compute_content_hash

        with self.translate_errors(self.path):
            return compute_content_hash(self.connection)

    def write_parquet(self, sql: str, file: Path | BinaryIO, **writer_options: Any) -> None:
        """Write the rows of the internal query ``sql`` to ``file``, through Arrow, as DuckDB has no file access."""
        import pyarrow.parquet as pq

        with (
            self.translate_errors(self.path),
            self.connection.sql(sql).to_arrow_reader(_PARQUET_BATCH_ROWS) as reader,
            pq.ParquetWriter(file, reader.schema, compression="zstd", **writer_options) as writer,
        ):
            for batch in reader:
                writer.write_batch(batch)

    def open_copy(self) -> Snapshot:
        """Open the same files again with the same options, as a snapshot that is closed independently."""
        self.fetch_table("SELECT 1")  # raises if this one is closed
        copy = Snapshot(self.path, self._attached_paths, self.allowed_paths, self._memory_limit)
        for name, provenance in self._provenances.items():
            if copy._provenances[name]["content_hash"] != provenance["content_hash"]:
                copy.close()
                raise SnapshotError(f"{self._paths[name]} was replaced after it was opened; open it again")
        return copy

    def raise_if_table_missing(self, error: Exception) -> None:
        """Raise ``SnapshotError`` if a statement's ``error`` is about data that this or an attached snapshot omits."""
        slim_paths = [self._paths[name] for name, info in self._provenances.items() if info["kind"] == "slim"]
        is_built_in = not slim_paths or slim_paths[0] == get_built_in_path()
        slim_location = BUILT_IN_NAME if is_built_in else str(slim_paths[0])
        formats.raise_if_table_missing(error, slim_location, self._get_format_versions())

    @contextmanager
    def translate_errors(self, path: Path) -> Iterator[None]:
        """Convert the errors of internal statements in the block to ``SnapshotError`` about the file ``path``."""
        try:
            yield
        except duckdb.OutOfMemoryException:
            raise MemoryError from None
        except duckdb.ConnectionException:
            raise SnapshotError(f"{path} has been closed; use it inside its `with` block") from None
        except (duckdb.Error, pa.ArrowInvalid, OSError) as error:
            if isinstance(error, OSError) and error.errno:  # without an errno, it is a DuckDB error wrapped by Arrow
                raise
            self.raise_if_table_missing(error)
            is_locked = "lock" in str(error).split()
            problem = "is open for writing elsewhere" if is_locked else "is damaged or not a snapshot"
            raise SnapshotError(f"{path} {problem}: {db.get_error_reason(error)}") from None

    def _open_databases(self) -> None:
        """Attach each snapshot, disable file access, and only then read the provenances, which may be views."""
        parquet_paths_by_name = {name: find_parquet_files(path) for name, path in self._paths.items()}
        for name, path in self._paths.items():
            self._attach_database(name, path)

        parquet_paths = list(chain(*parquet_paths_by_name.values()))
        for path in parquet_paths:
            overwrite_guard.register_input(path)
        self.readable_paths += parquet_paths
        self._lock_configuration(parquet_paths)

        for name, path in self._paths.items():
            with self.translate_errors(path):
                provenance = read_provenance(self.connection, name, path)
            self._provenances[name] = provenance
            if parquet_paths_by_name[name] and provenance["kind"] == "slim":
                directory = db.quote_literal(db.escape_glob(parquet_paths_by_name[name][0].parent))
                for connection in (self.connection, self.root_connection):
                    connection.execute(f"SET VARIABLE {get_directory_variable_name(provenance)} = {directory}")

    def _attach_database(self, name: str, path: Path) -> None:
        """Attach the snapshot at ``path`` as ``name``. Raise ``SnapshotError`` if it is not one."""
        if not path.is_file():
            raise SnapshotError(f"no snapshot at {path}; `hbindex.snapshot.list` shows the named ones")
        if not is_database(path):
            raise SnapshotError(f"{path} is not a snapshot")
        with self.translate_errors(path):
            db.attach_database(self.connection, path, name)

    def _lock_configuration(self, parquet_paths: list[Path]) -> None:
        """Restrict file access to the allowed files and ``parquet_paths``, and forbid further changes of settings."""
        allowed_names: set[str] = set()
        for path in self.allowed_paths:
            allowed_names.update((str(path), str(path.absolute())))
        for path in parquet_paths:
            allowed_names.update((str(path), db.escape_glob(path)))
        self.connection.execute(f"USE {_MAIN_DATABASE}; SET enable_progress_bar = false")
        # DuckDB reports a query's progress only with the progress bar enabled, which the lock would prevent later.
        self.root_connection.execute(
            f"USE {_MAIN_DATABASE}; SET enable_progress_bar = true; SET enable_progress_bar_print = false;"
            f"SET allowed_paths = [{', '.join(map(db.quote_literal, allowed_names))}];"
            f"SET allowed_configs = [{', '.join(map(db.quote_literal, _UNLOCKED_SETTINGS))}];"
            "SET enable_external_access = false; SET lock_configuration = true"
        )

    def _get_format_versions(self) -> list[int]:
        return [provenance["format_version"] for provenance in self._provenances.values()]

    def _has_view(self, name: str, containing: str = "") -> bool:
        """Return whether it has a view called ``name`` whose SQL includes the text ``containing``."""
        sql = "FROM duckdb_views() WHERE database_name = current_database() AND view_name = ? AND contains(sql, ?)"
        return len(self.fetch_table(sql, [name, containing])) > 0


def _check_database_names(names: Iterable[str]) -> None:
    """Raise ``UsageError`` if one of ``names`` is empty, reserved or repeated, ignoring case."""
    used_names = set(_RESERVED_DATABASE_NAMES)
    for name in names:
        if not name or name.lower() in used_names:
            raise UsageError(f"the name {name!r} is taken; attach the snapshot under another, such as 'other'")
        used_names.add(name.lower())


def _build_memory_settings(memory_limit: str | None) -> dict[str, str]:
    """Convert ``memory_limit``, a size such as ``"2GB"`` or None for the default, to DuckDB settings."""
    if memory_limit is None:
        return {}
    byte_count = parse_size(memory_limit)
    if byte_count < _MIN_MEMORY_BYTES:
        raise UsageError(f"`memory_limit=` must be at least {_MIN_MEMORY_BYTES // 10**6}MB")
    return {"memory_limit": f"{byte_count}B"}


@contextmanager
def open_snapshot(location: SnapshotLocation | Snapshot) -> Iterator[Snapshot]:
    """Open the snapshot at ``location``, and close it after the block. An open ``Snapshot`` is used and left open."""
    if isinstance(location, Snapshot):
        overwrite_guard.register_input(location.path)
        yield location
    else:
        with Snapshot(location) as snapshot:
            yield snapshot
