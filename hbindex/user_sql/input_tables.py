"""The user's structures as the SQL views ``input_bonds``, ``input_patterns`` and ``input_model_patterns``."""

import re

import numpy as np
import pyarrow as pa

from hbindex.patterns.settings import (
    CLASS_CODE_COUNT,
    RESIDUE_CLASSES,
    SUFFIX_IDS,
    build_settings_table,
    compute_class_codes,
    get_suffixes,
)
from hbindex.patterns.templates import build_templates
from hbindex.patterns.topology import Topology
from hbindex.store import connection as db
from hbindex.store.snapshot import Snapshot
from hbindex.support.resources import read_sql_file

type InputTables = dict[str, pa.Table]  # the tables that ``sql/input/tables.sql`` reads, by name

MISSING_INPUT_MESSAGE = '`input_bonds` and `input_patterns` hold your own structure; give it with `input="FILE"`'
_INPUT_TABLE_NOT_FOUND = re.compile(r"with name \"?input_(bonds|patterns|model_patterns|rows)\b")


def build_input_tables(bonds: pa.Table, topology: Topology, isolated: Topology | None = None) -> InputTables:
    """Build the input tables for ``topology``. ``bonds`` has a row for each of its bonds.

    ``isolated`` has the same chains, with the bonds that each forms without the others. If it is not None,
    ``input_patterns`` shows its patterns, and a bond that it lacks has a NULL ``context_id``.
    """
    combined = topology if isolated is None else Topology.concatenate([topology, isolated])
    all_context_ids, templates_by_window = build_templates(combined)
    model_context_ids = all_context_ids[: len(bonds)]
    if isolated is None:
        context_ids = model_context_ids
    else:
        context_ids = pa.array(all_context_ids[len(bonds) :]).take(_find_bond_indices(topology, isolated))
    key_columns = {
        "context_id": context_ids,
        "model_context_id": model_context_ids,
        "class_code": compute_class_codes(topology.mask_placeholders().get_flanking_letters()),
        "mirrored": topology.is_mirrored,
    }
    template_tables = (
        pa.table(
            {
                "context_id": np.arange(len(window_templates.index_by_widest), dtype=np.int32),
                "window_size": np.full(len(window_templates.index_by_widest), window_templates.window, np.int8),
                "template": window_templates.strings.take(window_templates.index_by_widest),
            }
        )
        for window_templates in templates_by_window
    )
    return {
        "input_rows": pa.table(dict(zip(bonds.column_names, bonds.columns, strict=True)) | key_columns),
        "input_templates": pa.concat_tables(template_tables),
        "input_settings": build_settings_table(),
        "input_suffixes": _build_suffix_table(),
    }


def _build_suffix_table() -> pa.Table:
    """Build the table of the pattern suffix, such as ``4LAEP``, for each class code and number of classes."""
    class_count_indices, codes = np.indices((len(RESIDUE_CLASSES), CLASS_CODE_COUNT), np.int16).reshape(2, -1)
    return pa.table(
        {
            "class_code": codes,
            "classes": (class_count_indices + 1).astype(np.int8),
            "suffix": get_suffixes().take(SUFFIX_IDS.ravel()),
        }
    )


def _find_bond_indices(topology: Topology, isolated: Topology) -> pa.Array:
    """Find each bond of ``topology`` among those of ``isolated``. The index is NULL if it is not there."""
    index_by_donor = np.full(len(topology.sequence), -1)
    index_by_donor[isolated.donors] = np.arange(len(isolated.donors))
    acceptor_by_donor = np.full(len(topology.sequence), -1)
    acceptor_by_donor[isolated.donors] = isolated.acceptors
    return pa.array(index_by_donor[topology.donors], mask=acceptor_by_donor[topology.donors] != topology.acceptors)


def create_input_tables(
    connection: db.Connection, tables: InputTables, snapshot: Snapshot, scope: db.Scope = "TEMP"
) -> None:
    """Load ``tables`` into ``connection``, and define their views, all in ``scope``.

    The macro ``with_occurrences`` is defined too, if ``snapshot`` stores or can compute the count of every pattern.
    """
    db.load_tables(connection, scope, **tables)
    connection.execute(db.apply_scope(read_sql_file("input/tables"), scope))
    if snapshot.has_all_patterns:
        connection.execute(db.apply_scope(read_sql_file("input/with_occurrences"), scope))
    elif snapshot.capabilities.has_templates:
        connection.execute(db.apply_scope(read_sql_file("packed/input/with_occurrences"), scope))


def drop_input_tables(connection: db.Connection) -> None:
    """Drop the temporary input tables of ``connection``, and their views."""
    connection.execute(read_sql_file("input/drop"))


def is_missing_input_error(error: Exception) -> bool:
    """Return whether a statement's ``error`` says that an input table does not exist."""
    return bool(_INPUT_TABLE_NOT_FOUND.search(str(error)))
