"""Counting the patterns of one partition by their integer keys, and decoding the keys to settings and strings."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from hbindex.indexing.partitions import (
    SETTING_MASK,
    SHAPE_SHIFT,
    SORTED_SUFFIX_IDS,
    SUFFIX_MASK,
    SUFFIX_SHIFT,
    ShapePartition,
)
from hbindex.indexing.work_files import save_arrays_and_tables
from hbindex.patterns.settings import CLASS_CODE_COUNT, MIN_OCCURRENCES, get_suffixes, list_shape_settings
from hbindex.support.arrays import Ints
from hbindex.support.resources import read_sql_file

_UNLIMITED = 1 << 30  # more rows or bytes than any partition has


def count_partition(output_directory: Path, partition: ShapePartition, min_occurrences: int) -> None:
    """Count the patterns of ``partition``, and save two tables in ``output_directory``.

    ``patterns`` has those with ``min_occurrences`` or more. ``frequent_patterns`` has those that are to be clustered,
    each with its ``pattern_key`` and the index of its ``first_bond``.
    """
    with partition.open_connection() as connection:
        query = connection.sql(read_sql_file("build/count"), params={"min_occurrences": min_occurrences})
        count_table = query.to_arrow_table(_UNLIMITED)
    pattern_keys, occurrences, first_bonds = (column.to_numpy() for column in count_table.columns)
    patterns = _decode_pattern_keys(partition, pattern_keys).append_column("occurrences", [occurrences])
    # One row group with one dictionary, so that each string is written once.
    pq.write_table(
        patterns,
        output_directory / "patterns.parquet",
        compression="lz4",
        row_group_size=len(pattern_keys) + 1,
        dictionary_pagesize_limit=_UNLIMITED,
        write_statistics=False,
    )

    frequent_indices = np.flatnonzero(occurrences >= MIN_OCCURRENCES)
    frequent_patterns = patterns.take(frequent_indices)
    columns = {name: frequent_patterns[name] for name in frequent_patterns.column_names}
    for name in ("shape", "suffix"):
        columns[name] = columns[name].cast(pa.string())
    columns["pattern_key"] = pattern_keys[frequent_indices]
    columns["first_bond"] = first_bonds[frequent_indices]
    save_arrays_and_tables(output_directory, frequent_patterns=pa.table(columns))


def _decode_pattern_keys(partition: ShapePartition, pattern_keys: Ints) -> pa.Table:
    """Return the setting, shape and suffix of each of ``pattern_keys``, with the strings dictionary-encoded."""
    window_sizes, remotes, twists = np.array(list_shape_settings(partition.window), np.int8).T
    setting_indices = pattern_keys & SETTING_MASK
    suffix_ids = SORTED_SUFFIX_IDS.astype(np.int16)[(pattern_keys & SUFFIX_MASK) >> SUFFIX_SHIFT]
    shape_indices = ((pattern_keys - partition.key_range.start) >> SHAPE_SHIFT).astype(np.int32)
    return pa.table(
        {
            "window_size": window_sizes.take(setting_indices),
            "remote": remotes.take(setting_indices),
            "twist": twists.take(setting_indices),
            "classes": (suffix_ids // CLASS_CODE_COUNT + 1).astype(np.int8),
            "shape": pa.DictionaryArray.from_arrays(shape_indices, partition.load_shapes()),
            "suffix": pa.DictionaryArray.from_arrays(suffix_ids, get_suffixes()),
        }
    )
