"""The SQL function ``find_modes``, which clusters the rotations of one group as the paper does.

A build calls it, and so does the macro ``cluster_rotations``. A mode is one cluster of rotations.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import duckdb
import numpy as np
import pyarrow as pa

from hbindex.patterns.settings import MIN_OCCURRENCES
from hbindex.store import connection as db
from hbindex.support import arrow
from hbindex.support.arrays import Ints, compute_offsets

if TYPE_CHECKING:
    from hbindex.rotations.clustering import RotationClusters

_CENTRE_FIELDS = "centre_x DOUBLE, centre_y DOUBLE, centre_z DOUBLE, m DOUBLE"
_MODE_TYPE = f"STRUCT(mode INTEGER, occurrences INTEGER, {_CENTRE_FIELDS})"
_CLUSTERING_TYPE = f"STRUCT(clusters UTINYINT, {_CENTRE_FIELDS}, modes {_MODE_TYPE}[])"
_MAX_CLUSTER_COUNT = 255  # the range of UTINYINT


def register_find_modes(
    connection: db.Connection, find_modes: Callable[[pa.ChunkedArray], pa.Array], argument_type: str
) -> None:
    """Register ``find_modes`` as a vectorised SQL function that takes one value of the SQL ``argument_type``."""
    options: dict[str, Any] = {"type": "arrow", "null_handling": "special"}
    connection.create_function(
        "find_modes", find_modes, [duckdb.sqltype(argument_type)], duckdb.sqltype(_CLUSTERING_TYPE), **options
    )


def register_rotation_clustering(connection: db.Connection) -> None:
    """Register the ``find_modes`` that takes a list of rotation vectors, for ``sql/cluster_rotations.sql``."""
    register_find_modes(connection, _cluster_rotation_lists, "STRUCT(x DOUBLE, y DOUBLE, z DOUBLE)[]")


def _cluster_rotation_lists(groups: pa.ChunkedArray) -> pa.Array:
    """Cluster each list of rotation vectors in ``groups``. One shorter than ``MIN_OCCURRENCES`` gives NULL."""
    from hbindex.rotations.clustering import cluster_rotation_sets, encode_rotations

    group_bounds, coordinates = flatten_groups(groups)
    group_sizes = np.diff(group_bounds)
    is_clustered = group_sizes >= MIN_OCCURRENCES
    row_indices = np.arange(group_bounds[-1])
    run_starts = group_bounds[:-1][is_clustered]
    run_bounds = np.arange(is_clustered.sum() + 1)  # each group is one run of rows
    modes = cluster_rotation_sets(
        encode_rotations(np.stack(coordinates, axis=1)), row_indices, run_starts, group_sizes[is_clustered], run_bounds
    )
    return build_clustering_array(modes).take(pa.array(np.cumsum(is_clustered) - 1, mask=~is_clustered))


def flatten_groups(groups: pa.ChunkedArray) -> tuple[Ints, list[Any]]:
    """Flatten ``groups``, a column of lists of structs.

    Return the bounds of the lists, of shape (groups + 1,), and a NumPy array for each field of the struct.
    """
    lists = groups.combine_chunks()
    sizes = lists.value_lengths().fill_null(0).to_numpy()
    return compute_offsets(sizes), [field.to_numpy() for field in lists.flatten().flatten()]


def build_clustering_array(modes: RotationClusters) -> pa.Array:
    """Convert ``modes`` to the result of ``find_modes``: a struct for each clustered group.

    A group's centre is that of its first mode. Its spread ``m`` is that mode's, or NULL if it has several modes.
    """
    from hbindex.rotations import grids

    mode_counts = np.diff(modes.bounds)
    first_modes = modes.bounds[:-1]
    # Adding 0.0 turns -0.0 into 0.0.
    centres = arrow.to_vector_columns("centre", grids.compute_bin_centres(modes.centre_bins).round(6) + 0.0)
    mode_numbers = np.arange(len(modes.centre_bins)) - np.repeat(first_modes, mode_counts) + 1
    mode_fields = {
        "mode": pa.array(mode_numbers, pa.int32()),
        "occurrences": pa.array(modes.occurrences, pa.int32()),
        **centres,
        "m": arrow.to_rounded_column(modes.mean_distances, 5),
    }
    group_fields = {
        "clusters": pa.array(mode_counts.clip(max=_MAX_CLUSTER_COUNT), pa.uint8()),
        **{name: column.take(first_modes) for name, column in centres.items()},
        "m": arrow.to_rounded_column(np.where(mode_counts == 1, modes.mean_distances[first_modes], np.nan), 5),
        "modes": pa.ListArray.from_arrays(modes.bounds, _build_struct_array(mode_fields)),
    }
    return _build_struct_array(group_fields)


def _build_struct_array(fields: dict[str, pa.Array]) -> pa.Array:
    return pa.StructArray.from_arrays(list(fields.values()), list(fields))
