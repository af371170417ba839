"""The options that say how inputs are read. A public function builds them once, from its keyword arguments."""

from dataclasses import dataclass, field

from hbindex.sources.inputs import OnError, raise_error
from hbindex.structure.structure import Selection
from hbindex.support.errors import UsageError


@dataclass(frozen=True, kw_only=True)
class InputOptions:
    """What to take from each input, and what to do with an input that cannot be used."""

    selection: Selection = field(default_factory=Selection)
    min_plddt: float | None = None  # bonds with a residue whose pLDDT is lower are left out of the output
    on_error: OnError = raise_error  # called with the ``InputError`` of each unusable input

    def __post_init__(self) -> None:
        if self.min_plddt is not None and not 0 <= self.min_plddt <= 100:
            raise UsageError(f"`min_plddt=` must be from 0 to 100, not {self.min_plddt:g}")
