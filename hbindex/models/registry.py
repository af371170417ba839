"""Locating and loading fitted networks and tables, from ``data/`` or from a directory that ``hbindex train`` wrote."""

import os
from functools import lru_cache
from pathlib import Path

import pyarrow as pa

from hbindex.models import onnx_network
from hbindex.support import overwrite_guard
from hbindex.support.errors import InputError, log
from hbindex.support.resources import get_data_path

type ModelDirectory = str | os.PathLike[str] | None  # None means $HBINDEX_MODELS, or else the built-in models


def has_model(file_name: str, models: ModelDirectory) -> bool:
    """Return whether the directory ``models`` contains ``file_name``. The built-in models are assumed complete."""
    directory = _resolve_directory(models)
    return not directory or Path(directory, file_name).exists()


def find_model_path(file_name: str, models: ModelDirectory, fallback_to_built_in: bool = False) -> Path:
    """Return the path of ``file_name`` in ``models``, or else in ``$HBINDEX_MODELS``, or else among the built-in files.

    A missing file raises ``InputError``, unless its directory exists and ``fallback_to_built_in`` is true.
    """
    directory = _resolve_directory(models)
    path = Path(directory) / file_name if directory else get_data_path(file_name)
    if fallback_to_built_in and directory and path.parent.is_dir() and not path.exists():
        log.info("%s has no %s, so the built-in one is used", directory, file_name)
        path = get_data_path(file_name)
    if not path.is_file():
        raise InputError(f"{path}: no such model; `hbindex.train` writes it")
    overwrite_guard.register_input(path)
    return path


def load_table(name: str, models: ModelDirectory) -> pa.Table:
    """Read the fitted table ``<name>.parquet`` from the directory ``models``."""
    import pyarrow.parquet as pq

    path = find_model_path(f"{name}.parquet", models)
    try:
        return pq.ParquetFile(path).read()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} is damaged: {error}") from None


def load_network(name: str, models: ModelDirectory, fallback_to_built_in: bool = False) -> onnx_network.OnnxNetwork:
    """Load the network ``<name>.onnx`` from the directory ``models``. It is cached until the file changes.

    With ``fallback_to_built_in``, the built-in network is used if the directory lacks the file.
    """
    path = find_model_path(f"{name}.onnx", models, fallback_to_built_in)
    return _load_cached_network(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=4)
def _load_cached_network(path: Path, modified_time_ns: int) -> onnx_network.OnnxNetwork:
    """Load the network at ``path``. ``modified_time_ns`` serves only as a cache key."""
    return onnx_network.OnnxNetwork(path.read_bytes(), path)


def _resolve_directory(models: ModelDirectory) -> ModelDirectory:
    """Return ``models``, else ``$HBINDEX_MODELS``, else None for the built-in models."""
    return models or os.environ.get("HBINDEX_MODELS")
