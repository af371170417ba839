"""Preparing one window for ``sql/build/count.sql``: its bond groups, and its shapes in partitions that fit in memory.

A pattern string is a *shape*, such as 3bIXaIXIbXIaXII_-3, and a *suffix* of residue classes, such as 4LAEP. A template
has one shape at each setting of its window. A *bond group* is the bonds with one template and one suffix, so the bonds
of any pattern are a union of bond groups.

A *pattern key* is an integer that sorts by the pattern's string and then by its setting. It is the sum of a shape key,
which includes the window and the setting, and a suffix key. ``count.sql`` lists the bit fields.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import batched, pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hbindex.indexing.work_files import load_array, load_table, save_arrays_and_tables
from hbindex.patterns.settings import (
    CLASS_CODE_COUNT,
    COARSER_CLASS_CODES,
    SUFFIX_IDS,
    WINDOWS,
    get_suffixes,
    list_shape_settings,
)
from hbindex.patterns.templates import translate_to_shapes
from hbindex.store import connection as db
from hbindex.support import arrow
from hbindex.support.arrays import Bools, Ints, mark_run_starts
from hbindex.support.resources import read_sql_file

# The lowest bit of each field of a pattern key. The setting's index starts at bit 0.
SUFFIX_SHIFT = 6
SHAPE_SHIFT = 18
_WINDOW_SHIFT = 50
SETTING_MASK = (1 << SUFFIX_SHIFT) - 1
SUFFIX_MASK = (1 << SHAPE_SHIFT) - (1 << SUFFIX_SHIFT)

WINDOWS_IN_STRING_ORDER = sorted(WINDOWS, key=lambda window: f"{window}X")  # 10X sorts before 1X
SORTED_SUFFIX_IDS = pc.sort_indices(get_suffixes()).to_numpy().astype(np.int64)  # in the order of their strings
# The rank of each class code, in an order that keeps together the codes that are equal with fewer classes.
_CLASS_CODE_RANKS = np.argsort(np.lexsort(COARSER_CLASS_CODES[::-1]))

_BOND_GROUP_COLUMNS = ("template_id", "suffix_key", "start", "bond_count", "first_bond")
_ROWS_PER_PARTITION = 3_000_000  # the approximate number of rows that one run of count.sql groups
_SETTINGS_PER_BATCH = 6  # the shapes of this many settings are in memory before duplicates are dropped
_CLUSTERED_BONDS_PER_ROW = 8  # clustering this many bonds takes about as long as counting one row


@dataclass(frozen=True)
class ShapePartition:
    """A range of one window's sorted shapes, with all their settings and suffixes. One job counts or clusters it."""

    window_directory: Path  # the output of ``partition_window``
    window: int
    index: int  # among the window's partitions
    key_range: range  # of its pattern keys

    def load_shapes(self) -> pa.Array:
        """Return the partition's distinct shape strings, sorted."""
        return load_table(self.window_directory, f"shapes-{self.index}")["shape"].combine_chunks()

    def find_key_slice(self, sorted_keys: Ints) -> slice:
        """Return the slice of ``sorted_keys``, an array of pattern keys, that belongs to this partition."""
        return slice(*sorted_keys.searchsorted([self.key_range.start, self.key_range.stop]))

    def load_bond_order(self) -> Ints:
        """Return the window's bond indices, ordered so that a bond group is ``[start : start + bond_count]``."""
        return load_array(self.window_directory, "bond_order")

    @contextmanager
    def open_connection(self) -> Iterator[db.Connection]:
        """Yield a connection with the window's ``bond_groups`` and this partition's ``template_shapes``."""
        with _open_cursor() as connection:
            bond_groups = pa.table({name: load_array(self.window_directory, name) for name in _BOND_GROUP_COLUMNS})
            template_shapes = load_table(self.window_directory, f"template-shapes-{self.index}")
            db.register_tables(connection, bond_groups=bond_groups, template_shapes=template_shapes)
            yield connection


def list_partitions(window_directory: Path, window: int) -> list[ShapePartition]:
    """Return the partitions of ``window`` that ``partition_window`` saved in ``window_directory``, in key order."""
    shape_bounds = load_array(window_directory, "shape_bounds")
    key_bounds = (_get_first_key(window) + (shape_bounds << SHAPE_SHIFT)).tolist()
    return [
        ShapePartition(window_directory, window, index, range(start, stop))
        for index, (start, stop) in enumerate(pairwise(key_bounds))
    ]


def partition_window(output_directory: Path, encoded_directory: Path, window: int, min_occurrences: int) -> None:
    """Save the bond groups and the partitions of ``window``, from the bonds in ``encoded_directory``.

    The partitions omit any template that cannot be in a pattern with ``min_occurrences`` bonds.
    """
    template_table = load_table(encoded_directory, f"templates-{window}")
    template_strings = template_table["template"].combine_chunks()
    context_bounds = load_array(encoded_directory, "context_bounds")
    first_contexts = template_table["first_context"].to_numpy()
    last_contexts = template_table["last_context"].to_numpy()
    bond_counts = context_bounds[last_contexts + 1] - context_bounds[first_contexts]
    group_counts = _save_bond_groups(
        output_directory,
        template_ids=np.repeat(np.arange(len(template_strings), dtype=np.int32), bond_counts),
        bond_class_codes=load_array(encoded_directory, "sorted_class_codes"),
    )

    # None of a template's patterns has more bonds than its shape at the least detailed setting.
    *_, coarsest_shape_ids = arrow.find_distinct_strings(
        translate_to_shapes(template_strings, list_shape_settings(window)[0])
    )
    max_occurrences = np.bincount(coarsest_shape_ids, bond_counts)[coarsest_shape_ids]
    template_ids = np.flatnonzero(max_occurrences >= min_occurrences).astype(np.int32)
    shape_strings, shape_ids = _enumerate_shapes(template_strings.take(template_ids), window)

    template_costs = (group_counts + bond_counts // _CLUSTERED_BONDS_PER_ROW)[template_ids]
    shape_costs = sum(np.bincount(setting_ids, template_costs, len(shape_strings)) for setting_ids in shape_ids)
    is_partition_start = mark_run_starts((np.cumsum(shape_costs) - shape_costs) // _ROWS_PER_PARTITION)
    _save_partitions(output_directory, window, template_ids, shape_strings, shape_ids, is_partition_start)


def _save_bond_groups(output_directory: Path, template_ids: Ints, bond_class_codes: Ints) -> Ints:
    """Save ``bond_order`` and the columns of ``bond_groups.sql``. Return each template's number of bond groups.

    ``template_ids``, which is sorted, and ``bond_class_codes`` have a value per bond.
    """
    bond_order = np.argsort(
        template_ids.astype(np.int64) * CLASS_CODE_COUNT + _CLASS_CODE_RANKS[bond_class_codes], kind="stable"
    )
    bond_order = bond_order.astype(np.int32)
    bond_columns = {
        "template_id": template_ids,
        "class_code": bond_class_codes[bond_order],
        "bond_index": bond_order,
        "sort_order": np.arange(len(bond_order), dtype=np.int32),
    }
    suffix_ranks = np.argsort(SORTED_SUFFIX_IDS)[SUFFIX_IDS]  # shape (4 numbers of classes, class codes)
    suffix_columns = {
        "class_code": np.indices(suffix_ranks.shape, np.uint16)[1].ravel(),
        "suffix_key": suffix_ranks.ravel() << SUFFIX_SHIFT,
    }
    with _open_cursor() as connection:
        db.register_tables(connection, bonds=pa.table(bond_columns), suffixes=pa.table(suffix_columns))
        bond_groups = connection.sql(read_sql_file("build/bond_groups")).to_arrow_table()
    group_columns = {name: bond_groups[name].to_numpy() for name in _BOND_GROUP_COLUMNS}
    save_arrays_and_tables(output_directory, bond_order=bond_order, **group_columns)
    return np.bincount(group_columns["template_id"])


def _enumerate_shapes(template_strings: pa.Array, window: int) -> tuple[pa.Array, Ints]:
    """Translate ``template_strings`` to their shapes at every setting of ``window``.

    Return the distinct shape strings, sorted, and an index into them with dimensions (settings, templates).
    """
    distinct_shapes = pa.array([], template_strings.type)
    ids_by_setting = []
    for settings in batched(list_shape_settings(window), _SETTINGS_PER_BATCH, strict=False):
        new_shapes = (translate_to_shapes(template_strings, setting) for setting in settings)
        # The known shapes come first, and so keep their ids.
        encoded = pa.chunked_array([distinct_shapes, *new_shapes]).dictionary_encode()
        ids_by_setting += [chunk.indices.to_numpy() for chunk in encoded[len(distinct_shapes) :].chunks if len(chunk)]
        if len(template_strings):
            distinct_shapes = encoded.chunks[-1].dictionary
    sort_order = pc.sort_indices(distinct_shapes).to_numpy()
    shape_ranks = np.argsort(sort_order).astype(np.int32)
    return distinct_shapes.take(sort_order), shape_ranks[np.stack(ids_by_setting or [np.zeros(0, np.int32)])]


def _save_partitions(
    output_directory: Path,
    window: int,
    template_ids: Ints,
    shape_strings: pa.Array,
    shape_ids: Ints,
    is_partition_start: Bools,
) -> None:
    """Save each partition's shape strings and rows of ``template_shapes``, and the ``shape_bounds`` between them.

    ``shape_strings`` and ``shape_ids`` are the result of ``_enumerate_shapes`` for ``template_ids``.
    ``is_partition_start`` has a value per shape string.
    """
    shape_bounds = np.append(np.flatnonzero(is_partition_start), len(shape_strings))
    partition_indices = (np.cumsum(is_partition_start) - 1).astype(np.uint16)[shape_ids.ravel()]
    split_points = np.cumsum(np.bincount(partition_indices))[:-1]
    flat_indices_by_partition = np.split(np.argsort(partition_indices, kind="stable"), split_points)
    for index, (start, stop) in enumerate(pairwise(shape_bounds)):
        flat_indices = flat_indices_by_partition[index]  # into ``shape_ids``
        setting_indices, template_indices = np.divmod(flat_indices, len(template_ids))
        shape_keys = shape_ids.take(flat_indices).astype(np.int64) << SHAPE_SHIFT
        shape_keys += _get_first_key(window) + setting_indices
        template_shapes = pa.table({"template_id": template_ids[template_indices], "shape_key": shape_keys})
        tables = {
            f"template-shapes-{index}": template_shapes,
            f"shapes-{index}": pa.table({"shape": shape_strings[start:stop]}),
        }
        save_arrays_and_tables(output_directory, **tables)
    save_arrays_and_tables(output_directory, shape_bounds=shape_bounds)


def _get_first_key(window: int) -> int:
    """Return the lowest pattern key of ``window``."""
    return WINDOWS_IN_STRING_ORDER.index(window) << _WINDOW_SHIFT


def _open_cursor() -> db.Connection:
    """Return a new connection to this thread's in-memory database."""
    database = _get_thread_database(os.getpid(), threading.get_ident())
    return database.cursor().execute("SET enable_progress_bar = false")


@cache
def _get_thread_database(process_id: int, thread_id: int) -> db.Connection:
    """Return the database cached for ``process_id`` and ``thread_id``: opening one takes longer than a small job.

    It has no spill directory, since a partition fits in memory. The planner cannot see the size of an Arrow stream, so
    join reordering is disabled, and the statements put the larger side first.
    """
    return db.connect(None, threads=1, disabled_optimizers="join_order,build_side_probe_side")
