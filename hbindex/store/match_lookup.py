"""The exact-match prediction: a ranked SQL lookup of a structure's patterns in ``clusters``."""

from collections.abc import Iterable, Mapping

import pyarrow as pa

from hbindex.patterns.settings import MAX_WINDOW
from hbindex.store.snapshot import Snapshot
from hbindex.support.resources import read_sql_file

type QueryTables = Mapping[str, pa.Table]  # by name, the input tables that sql/lookup/match_macros.sql describes

_MAX_SMALL_INPUT_GROUPS = 40_000  # rows of query_bond_groups; about 1,200 bonds


def fetch_best_matches(snapshot: Snapshot, batches: Iterable[QueryTables], is_windowed: bool) -> pa.Table:
    """Return the best-scoring clustered pattern, over all ``batches`` of windows, of each ``bond_id`` that has one.

    ``is_windowed`` selects the paper's windowed score instead of its original one.
    """
    matches = [_run_lookup(snapshot, "match", tables, is_windowed=is_windowed) for tables in batches]
    if len(matches) == 1:
        return matches[0].drop_columns("rank")
    best_matches = snapshot.fetch_table(read_sql_file("lookup/best_match"), matches=pa.concat_tables(matches))
    return best_matches.drop_columns("rank")


def fetch_nearest_centre_errors(snapshot: Snapshot, tables: QueryTables, observed_rotations: pa.Table) -> pa.Table:
    """Return, for each ``row`` of ``observed_rotations``, the ``error`` in radians of its nearest matching centre."""
    return _run_lookup(snapshot, "best_cluster", {**tables, "query_truth": observed_rotations})


def fetch_coarsest_shapes(snapshot: Snapshot) -> pa.Array:
    """Return the shapes that are clustered at the least detailed setting of their window."""
    return snapshot.fetch_table(read_sql_file("lookup/coarsest_shapes"))["shape"].combine_chunks()


def _run_lookup(snapshot: Snapshot, statement_name: str, tables: QueryTables, **parameters: int) -> pa.Table:
    """Define the lookup's macros, and run ``sql/lookup/STATEMENT_NAME.sql`` on the input ``tables``."""
    windows = tables["query_shapes"]["window_size"].to_numpy()
    parameters["min_window"] = int(windows.min(initial=MAX_WINDOW))
    parameters["max_window"] = int(windows.max(initial=0))
    parameters["is_small_input"] = len(tables["query_bond_groups"]) < _MAX_SMALL_INPUT_GROUPS
    file_names = ("match_macros", "clustered_patterns", statement_name)
    script = "\n".join(snapshot.read_sql(f"lookup/{name}") for name in file_names)
    return snapshot.fetch_table(script, parameters, **tables)
