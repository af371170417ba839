"""The paper's exact-match method: look up a bond's patterns among the clustered ones, and take the best score.

This module builds the lookup's input tables. The lookup itself is ``sql/lookup/match.sql``.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from hbindex.patterns.settings import (
    CLASS_CODE_COUNT,
    RESIDUE_CLASSES,
    SHAPE_SETTINGS,
    SUFFIX_IDS,
    compute_class_codes,
    get_suffixes,
    list_shape_settings,
)
from hbindex.patterns.templates import WindowTemplates, build_templates, translate_to_shapes
from hbindex.patterns.topology import Topology
from hbindex.rotations.algebra import mirror_rotations
from hbindex.store.match_lookup import QueryTables, fetch_best_matches, fetch_coarsest_shapes
from hbindex.store.snapshot import Snapshot
from hbindex.support import arrow
from hbindex.support.arrays import Ints, compute_offsets, find_distinct_rows
from hbindex.support.parallel import batch_by_size, prefetch_items

_MAX_UNFILTERED_BONDS = 2000  # above this, it is faster to drop the templates that cannot match before the lookup
_SHAPES_PER_BATCH = 250_000  # pairs of a template and a setting in one statement; more would only need more memory
_SUFFIX_COUNT = len(RESIDUE_CLASSES) * CLASS_CODE_COUNT


@dataclass(frozen=True)
class MatchPredictor:
    """Predicts each bond's rotation as the centre of its best-scoring clustered pattern in ``snapshot``."""

    snapshot: Snapshot
    is_windowed: bool = True  # whether the paper's windowed score is used instead of its original one

    def __call__(self, topology: Topology) -> pa.Table:
        """Return a row per bond of ``topology``, which is NULL if none of the bond's patterns is clustered."""
        batches, bond_ids = build_query_tables(topology, self.snapshot)
        matches = fetch_best_matches(self.snapshot, batches, self.is_windowed)
        rows = arrow.take_rows_by_key(matches, "bond_id", bond_ids)
        rotations = mirror_rotations(arrow.read_vectors(rows, "predicted"), topology.is_mirrored)
        columns = {name: rows[name] for name in rows.column_names}
        return pa.table(columns | arrow.to_vector_columns("predicted", rotations))


class _WindowTemplates(NamedTuple):
    """The input's templates at one window size, and the bonds that have them."""

    window_size: int
    template_strings: pa.Array
    bond_ids: Ints
    template_indices: Ints  # of each of those bonds, into ``template_strings``


def build_query_tables(topology: Topology, snapshot: Snapshot) -> tuple[Iterator[QueryTables], Ints]:
    """Build the lookup's input tables for ``topology``, a batch of windows at a time.

    Also return each bond's ``bond_id`` in those tables. Bonds whose patterns are all equal share an id.
    """
    context_ids, templates_by_window = build_templates(snapshot.parameters.pattern_type.adapt_topology(topology))
    codes = compute_class_codes(topology.mask_placeholders().get_flanking_letters())
    distinct_bonds, bond_ids = find_distinct_rows(context_ids.astype(np.int64) * CLASS_CODE_COUNT + codes)
    clustered_shapes = fetch_coarsest_shapes(snapshot) if len(distinct_bonds) > _MAX_UNFILTERED_BONDS else None
    windows = (
        _select_templates(window_templates, context_ids[distinct_bonds], clustered_shapes)
        for window_templates in templates_by_window
    )
    window_batches = batch_by_size(windows, _count_shapes, _SHAPES_PER_BATCH)
    suffix_ids = SUFFIX_IDS[:, codes[distinct_bonds]]
    return prefetch_items(_build_batch_tables(batch, suffix_ids) for batch in window_batches), bond_ids


def _count_shapes(window: _WindowTemplates) -> int:
    """Count the pairs of template and shape setting in ``window``."""
    return len(window.template_strings) * len(list_shape_settings(window.window_size))


def _select_templates(
    source: WindowTemplates, context_ids: Ints, clustered_shapes: pa.Array | None
) -> _WindowTemplates:
    """Keep the templates of ``source`` whose coarsest shape is in ``clustered_shapes``, or all if that is None.

    ``context_ids`` has each bond's template at the widest window.
    """
    if clustered_shapes is None:
        can_match = np.ones(len(source.strings), bool)
    else:
        import pyarrow.compute as pc

        coarsest_shapes = translate_to_shapes(source.strings, list_shape_settings(source.window)[0])
        can_match = np.asarray(pc.is_in(coarsest_shapes, clustered_shapes.cast(coarsest_shapes.type)))
    template_indices = source.index_by_widest[context_ids]
    bond_ids = np.flatnonzero(can_match[template_indices])
    kept_indices = compute_offsets(can_match)[template_indices[bond_ids]]
    return _WindowTemplates(source.window, source.strings.filter(can_match), bond_ids, kept_indices)


def _build_batch_tables(windows: list[_WindowTemplates], suffix_ids: Ints) -> QueryTables:
    """Build the five input tables for ``windows``. ``suffix_ids`` has the shape (numbers of classes, bonds)."""
    first_template_ids = compute_offsets([len(window.template_strings) for window in windows])[:-1]
    query_shapes, query_templates = _build_shape_tables(windows, first_template_ids)
    query_bond_groups, query_bonds = _build_bond_tables(windows, first_template_ids, suffix_ids)
    return {
        "query_shapes": query_shapes,
        "query_suffixes": _build_suffix_table(suffix_ids),
        "query_templates": query_templates,
        "query_bond_groups": query_bond_groups,
        "query_bonds": query_bonds,
    }


def _build_shape_tables(windows: list[_WindowTemplates], first_template_ids: Ints) -> tuple[pa.Table, pa.Table]:
    """Build ``query_shapes`` and ``query_templates``. A ``shape_id`` leaves room for a ``suffix_id`` to be added."""
    settings = []
    shape_strings = []
    template_ids = []
    shape_indices = []
    shape_count = 0
    for window, first_template_id in zip(windows, first_template_ids, strict=True):
        for setting in list_shape_settings(window.window_size):
            distinct_shapes, _, indices = arrow.find_distinct_strings(
                translate_to_shapes(window.template_strings, setting)
            )
            settings.append((*setting, len(RESIDUE_CLASSES) * SHAPE_SETTINGS.index(setting)))
            shape_strings.append(distinct_shapes)
            template_ids.append(first_template_id + np.arange(len(window.template_strings)))
            shape_indices.append(indices.astype(np.int64) + shape_count)
            shape_count += len(distinct_shapes)

    counts = [len(strings) for strings in shape_strings]
    window_size, remote, twist, shape_order = np.repeat(np.array(settings, np.int16), counts, axis=0).T
    query_shapes = {
        "shape_id": np.arange(shape_count) * _SUFFIX_COUNT,
        "shape_order": shape_order,
        "window_size": window_size.astype(np.int8),
        "remote": remote.astype(np.int8),
        "twist": twist.astype(np.int8),
        "shape": pa.concat_arrays(shape_strings),
    }
    query_templates = {
        "template_id": np.concatenate(template_ids, dtype=np.int32),
        "shape_id": np.concatenate(shape_indices) * _SUFFIX_COUNT,
    }
    return pa.table(query_shapes), pa.table(query_templates)


def _build_suffix_table(suffix_ids: Ints) -> pa.Table:
    """Build ``query_suffixes``, with a row for each distinct value of ``suffix_ids``."""
    used_ids = np.flatnonzero(np.bincount(suffix_ids.ravel()))
    columns = {
        "suffix_id": used_ids.astype(np.int32),
        "suffix": get_suffixes().take(used_ids),
        "classes": (used_ids // CLASS_CODE_COUNT + 1).astype(np.int8),
    }
    return pa.table(columns)


def _build_bond_tables(
    windows: list[_WindowTemplates], first_template_ids: Ints, suffix_ids: Ints
) -> tuple[pa.Table, pa.Table]:
    """Build ``query_bond_groups`` and ``query_bonds``. A group is the bonds with one template and one suffix."""
    keys = []
    bond_ids = []
    for window, first_template_id in zip(windows, first_template_ids, strict=True):
        template_ids = first_template_id + window.template_indices
        keys.append((template_ids * _SUFFIX_COUNT + suffix_ids[:, window.bond_ids]).ravel())
        bond_ids.append(np.tile(window.bond_ids, len(RESIDUE_CLASSES)))
    group_keys, group_ids = np.unique(np.concatenate(keys), return_inverse=True)
    query_bond_groups = {
        "bond_group_id": np.arange(len(group_keys), dtype=np.int32),
        "template_id": (group_keys // _SUFFIX_COUNT).astype(np.int32),
        "suffix_id": (group_keys % _SUFFIX_COUNT).astype(np.int32),
    }
    query_bonds = {"bond_id": np.concatenate(bond_ids, dtype=np.int32), "bond_group_id": group_ids.astype(np.int32)}
    return pa.table(query_bond_groups), pa.table(query_bonds)
