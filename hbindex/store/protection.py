"""Recognising the data files that no output may replace: those of packed snapshots and of models."""

from collections.abc import Iterator
from pathlib import Path

from hbindex.store.locations import PACKED_TABLE_NAMES, is_database
from hbindex.support.resources import get_data_path

MODEL_TABLES = ["propensities", "turn_pairs", "gor", "environments", "windows", "rotamers"]


def is_packed_snapshot_file(path: Path) -> bool:
    """Return whether the existing file ``path`` is one of the Parquet files of a packed snapshot."""
    for link_path in _follow_links(path):
        tables = _find_tables(link_path.parent, PACKED_TABLE_NAMES)
        # A result can have the name of one table, such as templates.parquet, and be stored next to a full snapshot.
        has_most_tables = len(tables) > len(PACKED_TABLE_NAMES) / 2
        if has_most_tables and any(map(path.samefile, tables)) and _has_database(link_path.parent):
            return True
    return False


def is_shipped_model(path: Path) -> bool:
    """Return whether the existing file ``path`` is one of the networks or tables in ``data/``."""
    return any(link_path.parent.samefile(get_data_path("")) for link_path in _follow_links(path)) and is_model(path)


def is_model(path: Path) -> bool:
    """Return whether the existing file ``path`` is a network or a table that ``train`` writes."""
    for link_path in _follow_links(path):
        if link_path.suffix.lower() == ".onnx":
            return True
        tables = _find_tables(link_path.parent, MODEL_TABLES)
        for table in filter(path.samefile, tables):
            # A result of ``sequence.turns`` has the columns of turn_pairs, which ``train`` never writes alone.
            if _has_model_columns(table) and (table.stem != "turn_pairs" or sum(map(_has_model_columns, tables)) > 1):
                return True
    return False


def _has_model_columns(path: Path) -> bool:
    """Return whether the Parquet file ``path`` has the columns of the built-in model table with its name.

    A result can have such a name, for example rotamers.parquet, but it has other columns.
    """
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        return bool(pq.read_schema(path).names == pq.read_schema(get_data_path(path.name)).names)
    except pa.ArrowInvalid:
        return False


def _follow_links(path: Path) -> Iterator[Path]:
    """Yield ``path`` and the target of each symbolic link from it, with their directories resolved."""
    while True:
        path = path.parent.resolve() / path.name
        yield path
        if not path.is_symlink():
            return
        path = path.parent / path.readlink()


def _find_tables(directory: Path, table_names: list[str]) -> list[Path]:
    """Find the Parquet files in ``directory`` that are named after one of ``table_names``."""
    paths = (directory / f"{name}.parquet" for name in table_names)
    return [path for path in paths if path.is_file()]


def _has_database(directory: Path) -> bool:
    """Return whether ``directory`` directly contains a DuckDB file."""
    return any(file.is_file() and is_database(file) for file in directory.iterdir())
