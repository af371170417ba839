"""Parse the keyword arguments that several public functions share."""

import re
from collections.abc import Iterable
from datetime import date, datetime

from hbindex.pipeline.options import InputOptions
from hbindex.sources.inputs import OnError
from hbindex.structure.atoms import ModelChoice
from hbindex.structure.residues import LETTERS_BY_NAME
from hbindex.structure.structure import Selection
from hbindex.support.errors import UsageError

type ChainNames = str | Iterable[str]  # as "A,B" or ["A", "B"]
PLOT_SUFFIXES = (".png", ".svg", ".pdf")


def parse_date(value: date | str | None) -> date | None:
    """Convert ``value``, a date, a datetime, or text such as ``2014-01-31`` or ``2014/01/31``, to a date."""
    if isinstance(value, datetime):
        return value.date()
    if not isinstance(value, str):
        return value
    try:
        return datetime.strptime(value.strip().replace("/", "-"), "%Y-%m-%d").date()
    except ValueError:
        raise UsageError(f"`as_of=` takes a date such as 2014-01-31; {value!r} is not a date") from None


def parse_model_choice(value: int | str | None) -> ModelChoice:
    """Convert ``value`` to a model number or ``"all"``. None, which means the first model, is returned as it is."""
    if not isinstance(value, str):
        return value
    if value.lower() == "all":
        return "all"
    if not re.fullmatch(r"[0-9]{1,9}", value):
        raise UsageError(f"`model=` takes a number or 'all', not {value!r}")
    return int(value)


def parse_chain_names(value: ChainNames) -> tuple[str, ...]:
    """Split ``value`` at commas, and return the distinct non-empty names in order."""
    items = [value] if isinstance(value, str) else value
    names = (name.strip() for name in ",".join(items).split(","))
    return tuple(dict.fromkeys(name for name in names if name))


def parse_assembly_id(value: int | str | None) -> str | None:
    """Return the assembly id ``value`` as the text that a structure file uses, or None."""
    return None if value is None else str(value).strip()


def parse_amino_acid(name: str, keyword: str) -> str:
    """Return the one-letter code for a ``name`` such as ``Leu`` or ``l``. An error names the argument ``keyword``."""
    letter = LETTERS_BY_NAME.get(name.upper(), name.upper())
    if letter not in LETTERS_BY_NAME.values():
        raise UsageError(f"`{keyword}=`: {name!r} is not one of the 20 amino acids; write it as L or Leu")
    return letter


def build_selection(
    chain: ChainNames,
    model: int | str | None,
    assembly: int | str | None = None,
    single_chains: bool = False,
    side_chains: bool = False,
) -> Selection:
    """Convert the public arguments of the same names to a ``Selection``: what to take from each structure."""
    return Selection(
        chains=parse_chain_names(chain),
        model=parse_model_choice(model),
        side_chains=side_chains,
        assembly=parse_assembly_id(assembly),
        single_chains=single_chains,
    )


def build_input_options(
    *,
    chain: ChainNames,
    model: int | str | None,
    assembly: int | str | None,
    single_chains: bool,
    on_error: OnError,
    min_plddt: float | None = None,
) -> InputOptions:
    """Convert the public arguments of the same names to ``InputOptions``."""
    selection = build_selection(chain, model, assembly, single_chains)
    return InputOptions(selection=selection, min_plddt=min_plddt, on_error=on_error)
