"""The arrays and tables that the stages of a build exchange through the work directory."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from hbindex import __version__
from hbindex.support.arrays import Array, Ints

PARTIAL_SUFFIX = ".partial"  # of a directory that is still being written
_ROW_GROUP_SIZE = 122_880  # the same as DuckDB's


def compute_cache_key(*values: object) -> str:
    """Return a hash of ``values`` and the hbindex version, to name a directory of results that depend only on those."""
    digest = hashlib.sha256(__version__.encode())
    for value in values:
        if isinstance(value, np.ndarray):
            digest.update(np.ascontiguousarray(value).data)
        else:
            digest.update(ascii(value).encode())
    return digest.hexdigest()[:20]


@contextmanager
def create_directory_atomically(directory: Path) -> Iterator[Path]:
    """Yield a temporary directory, which is renamed to ``directory`` on success and deleted on failure."""
    partial_directory = directory.with_name(f"{directory.name}.{os.urandom(4).hex()}{PARTIAL_SUFFIX}")
    partial_directory.mkdir(parents=True)
    try:
        yield partial_directory
        try:
            partial_directory.rename(directory)
        except OSError:
            if not directory.is_dir():  # otherwise another worker ran the same job and finished first
                raise
    finally:
        shutil.rmtree(partial_directory, ignore_errors=True)


def save_arrays_and_tables(directory: Path, **values: Array | pa.Table) -> None:
    """Save each of ``values`` in ``directory`` under its keyword: an array as ``.npy``, a table as ``.parquet``."""
    for name, value in values.items():
        if isinstance(value, np.ndarray):
            np.save(directory / f"{name}.npy", value)
        else:
            pq.write_table(
                value,
                directory / f"{name}.parquet",
                row_group_size=_ROW_GROUP_SIZE,
                use_dictionary=False,
                write_statistics=False,
                compression="lz4",
            )


def load_array(directory: Path, name: str) -> Ints:
    """Return the array saved as ``name`` in ``directory``, memory-mapped and read-only."""
    return np.asarray(np.load(directory / f"{name}.npy", mmap_mode="r"))


def load_table(directory: Path, name: str) -> pa.Table:
    """Return the table saved as ``name`` in ``directory``."""
    with pq.ParquetFile(directory / f"{name}.parquet") as file:
        return file.read(use_threads=False)
