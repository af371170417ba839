"""The result type that the parsers of all formats share, and their conversion of numeric fields."""

import math
from dataclasses import dataclass

from hbindex.structure.atoms import Atoms
from hbindex.structure.chain import Header


@dataclass(frozen=True)
class ParsedFile:
    """A file's header, the atoms of its selected models, and any evidence that the file is damaged."""

    header: Header
    models: dict[int, Atoms]  # the selected ones, by model number
    atom_counts: dict[int, int]  # of every model, by model number
    suffix_pattern: str = ""  # a regular expression for the file extensions by which a viewer recognises the format
    ends_with_atom: bool = False  # whether no closing record follows the last atom
    is_truncated: bool = False  # whether the rest of the file shows that something should follow it
    is_collection: bool = False  # whether the models are separate structures, which may differ in size
    syntax_errors: tuple[str, ...] = ()  # the location of each one that was skipped


def parse_float_or_nan(field: bytes) -> float:
    """Return the number in ``field``, or NaN if it holds none."""
    try:
        return float(field)
    except ValueError:
        return math.nan
