"""Casting results in DuckDB to the types that an output format supports, so that every type works in every format."""

import re
from typing import Literal

import duckdb
import pyarrow as pa

from hbindex.store import connection as db

type CastTarget = Literal["arrow", "text", "json", "parquet"]

_TEXT_SAFE_TYPE = re.compile(r"BOOLEAN|U?(TINY|SMALL|BIG)INT|U?INTEGER|HUGEINT|FLOAT|DOUBLE|DECIMAL\(\d+,\d+\)|VARCHAR")
# At any depth, Parquet has no type for these, or they would be written as DuckDB's internal bytes or lose information.
_PARQUET_UNSAFE_TYPE = re.compile(
    r"\b(INTERVAL|UNION|BIT|BIGNUM|UHUGEINT|VARIANT|GEOMETRY|TIME WITH TIME ZONE|STRUCT(?!\())(?!\w)"
)


def cast_relation(relation: duckdb.DuckDBPyRelation, target: CastTarget) -> duckdb.DuckDBPyRelation:
    """Make the column names of ``relation`` distinct, and cast its columns for ``target``.

    ``arrow`` casts nothing. ``text`` keeps numbers and booleans, and casts all else to VARCHAR. ``parquet`` casts only
    the types that Parquet lacks. ``json`` gives one column, ``row``, with each row as a JSON object.
    """
    if len({name.lower() for name in relation.columns}) < len(relation.columns):
        relation = relation.select("*")  # appends _1, _2, … to a repeated name
    names = [db.quote_identifier(name) for name in relation.columns]
    if target == "json":
        fields = ", ".join(f"{name} := {name}" for name in names)
        return relation.select(f"to_json(struct_pack({fields}))::VARCHAR AS row")
    needs_cast = [_needs_varchar_cast(str(sql_type), target) for sql_type in relation.types]
    if not any(needs_cast):
        return relation
    expressions = (
        f"{name}::VARCHAR AS {name}" if is_cast else name for name, is_cast in zip(names, needs_cast, strict=True)
    )
    return relation.select(", ".join(expressions))


def _needs_varchar_cast(sql_type: str, target: CastTarget) -> bool:
    """Return whether the output format ``target`` can hold ``sql_type`` only as text."""
    if target == "text":
        return not _TEXT_SAFE_TYPE.fullmatch(sql_type)
    return target == "parquet" and bool(_PARQUET_UNSAFE_TYPE.search(sql_type))


def cast_table(table: pa.Table, target: CastTarget) -> pa.Table:
    """Cast the Arrow ``table`` for ``target``, as ``cast_relation`` does."""
    with duckdb.connect(config=db.OFFLINE_CONFIG) as connection:
        db.register_tables(connection, uncast=table)
        return cast_relation(connection.table("uncast"), target).to_arrow_table()
