"""The named queries in ``sql/queries``, which the user documentation calls ready-made queries.

A file's opening comment describes it, and then declares each parameter as ``-- $name = default: meaning``. A parameter
without ``= default`` is required, and an empty default is NULL.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from hbindex.support.errors import UsageError
from hbindex.support.resources import get_sql_path, read_sql_file

_PARAMETER_DECLARATION = re.compile(r"^-- \$(?P<name>\w+)(?: =(?P<default>[^:]*))?:", re.MULTILINE)


@dataclass(frozen=True)
class NamedQuery:
    """One file of ``sql/queries``, with the parameters that its opening comment declares."""

    name: str
    description: str
    required: list[str]  # the parameters without a default
    defaults: dict[str, str | None]
    text: str

    def bind_parameters(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Return ``values`` with the defaults added. Raise ``UsageError`` for an unknown or missing parameter."""
        for name in values:
            if name not in self.required and name not in self.defaults:
                raise UsageError(f"{self.name} has no parameter {name}; it takes {self.format_usage() or 'none'}")
        for name in self.required:
            if name not in values:
                raise UsageError(f"{self.name} needs a value for {name} in `parameters=`")
        return {**self.defaults, **values}

    def format_usage(self) -> str:
        """Format the parameters and their defaults, as in ``pattern remote= limit=100``."""
        optional = [f"{name}={default or ''}" for name, default in self.defaults.items()]
        return " ".join([*self.required, *optional])


def list_query_names() -> list[str]:
    """List the names of the named queries, sorted."""
    return sorted(path.stem for path in get_sql_path("queries").glob("*.sql"))


def normalise_name(text: str) -> str:
    """Convert a query name as the user typed it, such as ``By-Year``, to the stem of its file."""
    return text.strip().lower().replace("-", "_")


def load_named_query(name: str) -> NamedQuery:
    """Read and parse ``sql/queries/{name}.sql``."""
    text = read_sql_file(f"queries/{name}")
    required = []
    defaults = {}
    for declaration in _PARAMETER_DECLARATION.finditer(text):
        if declaration["default"] is None:
            required.append(declaration["name"])
        else:
            defaults[declaration["name"]] = declaration["default"].strip() or None
    description = text.partition("\n")[0].removeprefix("-- ")
    return NamedQuery(name, description, required, defaults, text)
