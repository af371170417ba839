"""Encoding the indexed bonds as the templates and arrays that the later stages of a build read.

A bond's *template* at a window is its most detailed pattern string there, without the residue classes. Its *context* is
its template at the widest window. Context ids are in order of the template at window 0, then at window 1 and so on. So
any template covers a range of context ids and, once the bonds are sorted by context, a range of bonds.
"""

from dataclasses import fields
from pathlib import Path

import numpy as np
import pyarrow as pa

from hbindex.indexing.work_files import (
    compute_cache_key,
    create_directory_atomically,
    load_table,
    save_arrays_and_tables,
)
from hbindex.patterns import length_sequences
from hbindex.patterns.settings import CLASS_CODE_COUNT, MIN_OCCURRENCES, WINDOWS, compute_class_codes
from hbindex.patterns.templates import build_templates
from hbindex.patterns.topology import Topology
from hbindex.rotations import clustering, grids
from hbindex.rotations.algebra import average_quaternions, to_quaternions, to_rotation_vectors
from hbindex.support import arrow
from hbindex.support.arrays import Bools, Floats, Ints, compute_offsets, find_distinct_rows, mark_run_starts
from hbindex.support.parallel import map_in_threads, split_into_slices

_BONDS_PER_CHUNK = 1 << 16


def encode_bonds(work_directory: Path, topology: Topology, indexed_mask: Bools, rotations: Floats) -> Path:
    """Save the encoded bonds under ``work_directory``, unless an earlier run has, and return their directory.

    ``indexed_mask`` has a value per bond of ``topology``, and is False for those that only appear in other bonds'
    patterns. ``rotations`` has the rotation vectors of the indexed bonds, shape (indexed bonds, 3). The directory's
    parent is named by a hash of these arguments, so whatever later stages save there is valid in any run that finds it.
    """
    topology_values = [getattr(topology, field.name) for field in fields(topology)]
    cache_key = compute_cache_key("encoded", *topology_values, indexed_mask, rotations)
    encoded_directory = work_directory / cache_key / "bonds"
    if not encoded_directory.is_dir():
        with create_directory_atomically(encoded_directory) as directory:
            context_ids = _save_templates(directory, topology, indexed_mask)
            _save_sorted_bonds(directory, topology, indexed_mask, context_ids, rotations)
            symbols = length_sequences.encode_length_sequences(topology)[indexed_mask]
            sequence_table = _summarise_length_sequences(symbols, context_ids, rotations)
            save_arrays_and_tables(directory, length_sequences=sequence_table)
    return encoded_directory


def _save_templates(directory: Path, topology: Topology, indexed_mask: Bools) -> Ints:
    """Save each window's rows of the table ``templates``, and return the context id of each indexed bond."""
    widest_ids, templates_by_window = build_templates(topology)
    used_widest_ids = np.flatnonzero(np.bincount(widest_ids[indexed_mask]))
    template_ids_by_window = {}  # from the widest window down, with a value per used widest template
    # With tertiary contacts, the strings of all windows may not fit in memory together, so they go to disk at once.
    for window_templates in templates_by_window:
        name = f"templates-{window_templates.window}"
        save_arrays_and_tables(directory, **{name: pa.table({"template": window_templates.strings})})
        template_ids_by_window[window_templates.window] = window_templates.index_by_widest[used_widest_ids]

    context_order = np.lexsort(list(template_ids_by_window.values()))  # the last key, window 0, is the primary one
    for window in WINDOWS:
        name = f"templates-{window}"
        template_ids = template_ids_by_window[window][context_order]
        first_contexts = np.flatnonzero(mark_run_starts(template_ids))
        columns = {
            "window_size": np.full(len(first_contexts), window, np.int8),
            "first_context": first_contexts,
            "last_context": np.append(first_contexts, len(context_order))[1:] - 1,
            "template": load_table(directory, name)["template"].take(template_ids[first_contexts]),
        }
        save_arrays_and_tables(directory, **{name: pa.table(columns)})

    context_by_widest_id = np.zeros(widest_ids.max(initial=0) + 1, np.int32)
    context_by_widest_id[used_widest_ids[context_order]] = np.arange(len(context_order))
    return context_by_widest_id[widest_ids[indexed_mask]]


def _save_sorted_bonds(
    directory: Path, topology: Topology, indexed_mask: Bools, context_ids: Ints, rotations: Floats
) -> None:
    """Sort the indexed bonds by context and class code, and save these arrays and tables in ``directory``.

    - ``bond_keys``: each bond's ``context_id`` and ``class_code``, in the order before sorting.
    - ``context_bounds``: the sorted bonds of context i are ``context_bounds[i]:context_bounds[i + 1]``.
    - ``sorted_class_codes`` and ``rotation_points``: a row per sorted bond.
    - ``box_counts``: the rows of the stored table of that name.
    """
    bond_class_codes = compute_class_codes(topology.get_flanking_letters()[indexed_mask]).astype(np.uint16)
    sort_order = np.argsort(context_ids.astype(np.int64) * CLASS_CODE_COUNT + bond_class_codes, kind="stable")
    rotation_points = np.empty((len(sort_order), 8), np.int32)

    def convert_chunk(chunk: slice) -> None:
        """Encode the rotations at the slice ``chunk`` of the sorted order, into ``rotation_points``."""
        rotation_points[chunk] = clustering.encode_rotations(rotations.take(sort_order[chunk], axis=0))

    map_in_threads(convert_chunk, split_into_slices(len(sort_order), _BONDS_PER_CHUNK))
    save_arrays_and_tables(
        directory,
        bond_keys=pa.table({"context_id": context_ids, "class_code": bond_class_codes}),
        context_bounds=compute_offsets(np.bincount(context_ids)),
        sorted_class_codes=bond_class_codes[sort_order],
        rotation_points=rotation_points,
        box_counts=_count_grid_bins(rotation_points),
    )


def _count_grid_bins(rotation_points: Ints) -> pa.Table:
    """Return the number of ``rotation_points`` in each occupied bin of the 81³ grid.

    Column 0 has a rotation's bin. Column 2 has the bin of its mirror image across the surface of the ball of rotation
    vectors, which counts too, or a negative value if there is none.
    """
    mirror_bins = rotation_points[:, 2]
    bond_counts = np.bincount(rotation_points[:, 0], minlength=grids.GRID_BIN_COUNT)
    bond_counts += np.bincount(mirror_bins[mirror_bins >= 0], minlength=grids.GRID_BIN_COUNT)
    occupied_bins = np.flatnonzero(bond_counts)
    return pa.table({"box": occupied_bins, "bonds": bond_counts[occupied_bins]})


def _summarise_length_sequences(symbols: Ints, context_ids: Ints, rotations: Floats) -> pa.Table:
    """Return the table ``length_sequences``: each distinct row of ``symbols``, with its bond count and mean rotation.

    All arguments have a row per indexed bond. A sequence is ``clustered`` if one of its bonds has a context with
    ``MIN_OCCURRENCES`` bonds or more.
    """
    # Read as big-endian integers, eight symbols compare at once and in their lexical order.
    first_indices, sequence_ids = find_distinct_rows(*symbols.view(">u8").T.astype(np.uint64))
    sequence_count = len(first_indices)
    quaternions = np.empty((4, len(context_ids)), np.float32)
    for chunk in split_into_slices(len(context_ids), _BONDS_PER_CHUNK):
        quaternions[:, chunk] = to_quaternions(rotations[chunk]).T
    # Adding 0.0 turns -0.0 into 0.0.
    mean_rotations = to_rotation_vectors(average_quaternions(quaternions, sequence_ids, sequence_count)).round(3) + 0.0

    has_frequent_context = np.bincount(context_ids)[context_ids] >= MIN_OCCURRENCES
    is_clustered = np.zeros(sequence_count, bool)
    is_clustered[sequence_ids[has_frequent_context]] = True
    distinct_symbols = symbols[first_indices]
    columns = {
        "symbols": arrow.to_string_column(
            np.where(distinct_symbols > 0, distinct_symbols + length_sequences.STORED_SYMBOL_OFFSET, 0)
        ),
        "bonds": np.bincount(sequence_ids, minlength=sequence_count),
        "clustered": is_clustered,
    }
    return pa.table(columns | arrow.to_vector_columns("mean", mean_rotations))
