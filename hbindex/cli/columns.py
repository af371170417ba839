"""Formatters for the columns that several commands show in a text table."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hbindex.cli.source_columns import SourceColumns

type Columns = Mapping[str, Sequence[Any]]  # the values of each column, by its name


def convert_to_degrees(radians: Sequence[float | None]) -> list[int | None]:
    """Convert each angle in ``radians`` to whole degrees. None stays None."""
    return [None if angle is None else round(math.degrees(angle)) for angle in radians]


def round_values(values: Sequence[float | None], decimals: int | None = None) -> list[float | None]:
    """Round each of ``values`` to ``decimals`` digits, by default to an integer. None stays None."""
    return [None if value is None else round(value, decimals) for value in values]


def format_rotations(rows: Columns, prefix: str, missing_text: str = "") -> list[str]:
    """Format the rotation vectors in the columns ``{prefix}_x``, ``_y`` and ``_z`` of ``rows``, in degrees."""
    vectors = zip(*(convert_to_degrees(rows[f"{prefix}_{axis}"]) for axis in "xyz"), strict=True)
    return [missing_text if x is None else f"{x:4} {y:4} {z:4}" for x, y, z in vectors]


def format_residues(names: Sequence[str], numbers: Sequence[object]) -> list[str]:
    """Join residue ``names`` and ``numbers``, as in ``LYS 12``."""
    return [f"{name} {number}" for name, number in zip(names, numbers, strict=True)]


def format_bond_ends(rows: Columns) -> dict[str, Sequence[Any]]:
    """Return the columns ``donor`` and ``acceptor`` for bond ``rows``. An acceptor in another chain names its chain."""
    acceptors = format_residues(rows["acceptor_name"], rows["acceptor"])
    return {
        "donor": format_residues(rows["donor_name"], rows["donor"]),
        "acceptor": [
            acceptor if acceptor_chain == donor_chain else f"{acceptor} of {acceptor_chain}"
            for acceptor, donor_chain, acceptor_chain in zip(
                acceptors, rows["chain"], rows["acceptor_chain"], strict=True
            )
        ],
    }


def format_bond_columns(rows: Columns, sources: SourceColumns) -> dict[str, Sequence[Any]]:
    """Return the columns that identify each bond in ``rows``: its source, its two residues and its classification."""
    classification = {name: rows[name] for name in ("motif", "dssp", "length")}
    return sources.format_rows(rows) | format_bond_ends(rows) | classification
