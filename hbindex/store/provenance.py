"""Reading a snapshot's provenance: the one row of its table ``snapshot``, which says how it was built."""

from pathlib import Path
from typing import Any

from hbindex.store import connection as db
from hbindex.store import formats
from hbindex.store.parameters import BuildParameters
from hbindex.support.errors import SnapshotError

type Provenance = dict[str, Any]  # by column name; ``hbindex.snapshot.show`` lists the columns

_REQUIRED_COLUMNS = {"kind", "content_hash", "source_hash", "product_version", "single_chains", "has_bonds", "limits"}


def read_provenance(connection: db.Connection, database_name: str, path: Path) -> Provenance:
    """Read the provenance of the snapshot file ``path``, which is attached to ``connection`` as ``database_name``.

    Columns that its format lacks get their implied values. Raise ``SnapshotError`` if the provenance is invalid, or
    the format is newer than this release.
    """
    rows = connection.sql(f"FROM {db.quote_identifier(database_name)}.snapshot LIMIT 2").to_arrow_table().to_pylist()
    provenance: Provenance = rows[0] if len(rows) == 1 else {}
    formats.check_not_newer(provenance.get("format_version"), path)
    try:
        BuildParameters.from_json(provenance["parameters"])  # raises if they are invalid
        _add_implied_columns(provenance)
        is_valid = provenance.keys() >= _REQUIRED_COLUMNS
    except KeyError, TypeError, ValueError, AttributeError:
        is_valid = False
    if not is_valid:
        raise SnapshotError(f"{path} is damaged or not a snapshot: its provenance is missing")
    return provenance


def _add_implied_columns(provenance: Provenance) -> None:
    """Add to ``provenance`` the columns that older snapshots do not store."""
    provenance.setdefault("input_as_of", [provenance["as_of"]] * len(provenance["inputs"]))
    if not formats.get_capabilities(provenance["format_version"]).has_full_provenance:
        provenance.update(single_chains=True, has_bonds=provenance["kind"] == "full", limits=None)
