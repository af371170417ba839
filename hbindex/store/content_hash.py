"""A snapshot's content hash: SHA-256 over its tables' values, independent of their compression and batching.

Snapshots store this hash, so the names of the hash streams and the order of the digests are part of the format.
"""

import hashlib
from collections import defaultdict
from threading import Lock
from typing import Any

import numpy as np
import pyarrow as pa

from hbindex.store import connection as db
from hbindex.support.parallel import map_in_threads, split_into_slices
from hbindex.support.resources import read_sql_file

_PROVENANCE_TABLES = ("snapshot", "files")  # these record the time and paths of the build, which are not content
_PATTERN_CHUNK_ROWS = 1 << 23  # part of the format
_BATCH_ROWS = 100_000


def compute_content_hash(connection: db.Connection, threads: int | None = None) -> str:
    """Compute the content hash of the current database of ``connection``, on up to ``threads`` threads.

    This reads every value, so it also detects a storage block with a wrong checksum.
    """
    cursor_lock = Lock()  # ``connection`` is not thread-safe

    def hash_chunk(chunk: tuple[str, str]) -> bytes:
        """Hash each column of the rows that one table's query ``chunk`` selects."""
        table_name, sql = chunk
        streams: dict[str, Any] = defaultdict(hashlib.sha256)
        with cursor_lock:
            cursor = db.open_cursor(connection)
        with cursor:
            for batch in cursor.sql(sql).to_arrow_reader(_BATCH_ROWS):
                for column_name, column in zip(batch.schema.names, batch.columns, strict=True):
                    _update_streams(streams, f"{table_name}.{column_name}", column)
        return b"".join(name.encode() + stream.digest() for name, stream in sorted(streams.items()))

    digests = map_in_threads(hash_chunk, _list_chunks(connection), threads)
    return hashlib.sha256(b"".join(digests)).hexdigest()


def _list_chunks(connection: db.Connection) -> list[tuple[str, str]]:
    """List the table name and query of each chunk to hash. Only ``patterns`` is split, so that threads share it."""
    chunks = []
    for (table_name,) in connection.execute(read_sql_file("lookup/stored_tables")).fetchall():
        if table_name == "patterns":
            ((row_count,),) = connection.execute("SELECT coalesce(max(rowid), 0) + 1 FROM patterns").fetchall()
            for rows in split_into_slices(row_count, _PATTERN_CHUNK_ROWS):
                sql = f"SELECT * EXCLUDE (shape) FROM patterns WHERE rowid >= {rows.start} AND rowid < {rows.stop}"
                chunks.append((table_name, sql))
        elif table_name not in _PROVENANCE_TABLES:
            chunks.append((table_name, f"FROM {db.quote_identifier(table_name)}"))
    return chunks


def _update_streams(streams: dict[str, Any], name: str, column: pa.Array) -> None:
    """Add ``column`` to the hash ``streams`` whose keys start with ``name``.

    Null flags, lengths and values go to separate streams, so that batch boundaries do not affect the result.
    """
    is_nested = name.endswith("]")
    if not is_nested:  # the items of a snapshot's lists are never NULL
        streams[f"{name} null"].update(column.is_null().to_numpy(zero_copy_only=False))
    if column.null_count:
        column = column.drop_null()
    if pa.types.is_list(column.type):
        streams[f"{name} size"].update(np.diff(column.offsets.to_numpy()))
        _update_streams(streams, f"{name}[]", column.flatten())
    elif pa.types.is_struct(column.type):
        for field, child in zip(column.type, column.flatten(), strict=True):
            _update_streams(streams, f"{name}[{field.name}]", child)
    elif pa.types.is_string(column.type):
        _, offset_buffer, data_buffer = column.buffers()
        bounds = np.frombuffer(offset_buffer, np.int32)[column.offset :][: len(column) + 1]
        streams[f"{name} size"].update(np.diff(bounds))
        streams[name].update(data_buffer[bounds[0] : bounds[-1]] if len(column) else b"")
    else:
        streams[name].update(column.to_numpy(zero_copy_only=False).view(np.uint8))
