"""Index protein backbone hydrogen-bond patterns in DuckDB and predict each bond's rotation.

The functions mirror the commands, and return Arrow tables. Each is imported on first use, so that a query does not
load the libraries that only a build needs.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from hbindex.support.errors import HbindexError, InputError, SnapshotError, UsageError

if TYPE_CHECKING:
    from hbindex import sequence, snapshot
    from hbindex.api.build import build
    from hbindex.api.evaluate import evaluate, paper
    from hbindex.api.fetch import fetch
    from hbindex.api.pattern import pattern
    from hbindex.api.query import query, query_batches
    from hbindex.api.results import SearchResult, ValidationResult
    from hbindex.api.rotamers import rotamers
    from hbindex.api.search import search, search_fragment
    from hbindex.api.sql import SqlShell, connect, sql, sql_batches
    from hbindex.api.structures import bond_batches, bonds, example, read, topology
    from hbindex.api.train import train
    from hbindex.api.validate import validate, validate_structures
    from hbindex.store.snapshot import Snapshot
    from hbindex.structure.structure import Structure

# Stops ONNX Runtime from sending telemetry to Microsoft. It reads the variable once, on import, and the training
# libraries import it too.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__version__ = "0.8.0"
__all__ = [
    "HbindexError",
    "InputError",
    "SearchResult",
    "Snapshot",
    "SnapshotError",
    "SqlShell",
    "Structure",
    "UsageError",
    "ValidationResult",
    "bond_batches",
    "bonds",
    "build",
    "connect",
    "evaluate",
    "example",
    "fetch",
    "paper",
    "pattern",
    "query",
    "query_batches",
    "read",
    "rotamers",
    "search",
    "search_fragment",
    "sequence",
    "snapshot",
    "sql",
    "sql_batches",
    "topology",
    "train",
    "validate",
    "validate_structures",
]

_SUBMODULES = ("sequence", "snapshot")
# Any other public name is defined in the module of ``hbindex.api`` that has the same name.
_MODULES_BY_NAME = {
    "SearchResult": "api.results",
    "Snapshot": "store.snapshot",
    "SqlShell": "api.sql",
    "Structure": "structure.structure",
    "ValidationResult": "api.results",
    "bond_batches": "api.structures",
    "bonds": "api.structures",
    "connect": "api.sql",
    "example": "api.structures",
    "paper": "api.evaluate",
    "query_batches": "api.query",
    "read": "api.structures",
    "search_fragment": "api.search",
    "sql_batches": "api.sql",
    "topology": "api.structures",
    "validate_structures": "api.validate",
}


def __getattr__(name: str) -> Any:
    """Import the public ``name`` on first use."""
    if name not in __all__:
        raise AttributeError(f"module 'hbindex' has no attribute {name!r}")
    if name in _SUBMODULES:
        return import_module(f"hbindex.{name}")
    module_name = _MODULES_BY_NAME.get(name, f"api.{name}")
    return getattr(import_module(f"hbindex.{module_name}"), name)


def __dir__() -> list[str]:
    return __all__
