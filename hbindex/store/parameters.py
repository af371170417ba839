"""The build parameters that, together with its input files, determine a snapshot's content."""

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date
from typing import Any, Literal

from hbindex.patterns.pattern_types import BACKBONE, TERTIARY, PatternType
from hbindex.structure.atoms import ModelChoice
from hbindex.structure.structure import Selection
from hbindex.support.errors import UsageError

type Preset = Literal["hq60"]
type ChainList = tuple[tuple[str, str | None], ...]  # pairs of an entry id and a chain id, or None for all its chains

PRESETS: dict[Preset, dict[str, Any]] = {
    "hq60": {"max_resolution": 2.0, "max_r_factor": 0.2, "xray_only": True, "max_identity": 0.6},  # the paper's
}
# The filters that are upper bounds, each with its effective value when it is not set.
_UNSET_UPPER_BOUNDS: dict[str, Any] = {"as_of": date.max, "max_resolution": math.inf, "max_r_factor": math.inf}
_READ_OPTIONS = ("chain", "model", "assembly", "single_chains", "tertiary")  # these change what is read from a file
_KEYWORD_OPTIONS = (*_UNSET_UPPER_BOUNDS, "xray_only", "max_identity", *_READ_OPTIONS)  # as in ``hbindex.build``


@dataclass(frozen=True)
class BuildParameters:
    """The filters and read options of a build. ``hbindex.build`` documents them, and the provenance stores them."""

    as_of: date | None = None
    max_resolution: float | None = None  # Å
    max_r_factor: float | None = None
    xray_only: bool | None = None
    max_identity: float | None = None  # a fraction
    chain_list: ChainList | None = None  # only these chains are indexed
    chain: tuple[str, ...] = ()
    model: ModelChoice = None
    assembly: str | None = None
    single_chains: bool = False
    tertiary: bool = False

    def __post_init__(self) -> None:
        if self.max_resolution is not None and not 0 < self.max_resolution < math.inf:
            raise UsageError("`max_resolution=` must be above 0")
        if self.max_r_factor is not None and not 0 < self.max_r_factor < 1:
            raise UsageError("`max_r_factor=` must be a fraction between 0 and 1, such as 0.2")
        if self.max_identity is not None and not 0 < self.max_identity <= 1:
            raise UsageError("`max_identity=` must be a fraction up to 1 or a percentage up to 100")

    @property
    def pattern_type(self) -> PatternType:
        """The type of the snapshot's patterns: backbone only, or with tertiary contacts."""
        return TERTIARY if self.tertiary else BACKBONE

    def apply_preset(self, name: Preset | None) -> BuildParameters:
        """Return a copy whose unset fields have the values of the preset ``name``, if there is one."""
        return self._fill_unset(PRESETS[name] if name else {})

    def inherit_for_subset(self, source: BuildParameters) -> BuildParameters:
        """Return the parameters for building a subset of a snapshot that was built with ``source``.

        Unset fields are inherited. Raise ``UsageError`` if the result needs data that the source snapshot omitted.
        """
        merged = self._fill_unset(vars(source))
        if relaxed_filters := merged.format_relaxed_filters(source):
            raise UsageError(f"the old snapshot was built with {relaxed_filters}; to go further, give `inputs=`")
        if source.chain_list is not None and not _is_chain_subset(merged.chain_list or (), source.chain_list):
            raise UsageError("the old snapshot was built from a list that lacks some of these chains; give `inputs=`")
        if not merged.has_same_read_options(source):
            changed = merged.format_options(
                name for name in _READ_OPTIONS if getattr(merged, name) != getattr(source, name)
            )
            raise UsageError(f"{changed} would change what is read from the files; give `inputs=`")
        return merged

    def inherit_for_addition(self, source: BuildParameters) -> BuildParameters:
        """Return the parameters for adding inputs to a snapshot that was built with ``source``.

        Unset fields are inherited, except ``chain_list``, ``chain`` and ``model``, which applied to its own inputs.
        """
        inherited = replace(source.drop_chain_list(), chain=(), model=None)
        merged = self._fill_unset(vars(inherited))
        if merged.tertiary and not source.tertiary:
            raise UsageError("the old snapshot has no tertiary contacts to keep; give all its files, with `prune=True`")
        if merged.single_chains and not source.single_chains:
            raise UsageError(
                "the old snapshot has whole models, not single chains; give all its files, with `prune=True`"
            )
        return merged

    def drop_chain_list(self) -> BuildParameters:
        """Return a copy without ``chain_list``."""
        return replace(self, chain_list=None)

    def format_relaxed_filters(self, source: BuildParameters) -> str:
        """Format the filters of ``source`` that are stricter than these, as keywords. Return "" if there are none."""
        names = [
            name
            for name, unset_value in _UNSET_UPPER_BOUNDS.items()
            if (getattr(self, name) or unset_value) > (getattr(source, name) or unset_value)
        ]
        if source.xray_only and not self.xray_only:
            names.append("xray_only")
        return source.format_options(names)

    def format_options(self, names: Iterable[str] = _KEYWORD_OPTIONS) -> str:
        """Format those of the fields ``names`` that are set as keyword arguments, for a message."""
        keywords = []
        for name in names:
            value = getattr(self, name)
            if isinstance(value, tuple):
                value = ",".join(value)
            if value:
                keywords.append(f"`{name}={value}`" if isinstance(value, int | float) else f'`{name}="{value}"`')
        return " ".join(keywords)

    def has_same_read_options(self, other: BuildParameters) -> bool:
        """Return whether these and ``other`` read the same chains and bonds from a file."""
        return all(getattr(self, name) == getattr(other, name) for name in _READ_OPTIONS)

    def build_selection(self) -> Selection:
        """Build the ``Selection`` with which a build reads each input file, side chains included."""
        return self.pattern_type.adapt_selection(
            Selection(self.chain, self.model, True, self.assembly, self.single_chains)
        )

    def to_json(self) -> str:
        """Serialise the fields that are set and not False, for the provenance."""
        defaults = BuildParameters()._get_values_by_json_key()
        values = self._get_values_by_json_key()
        stored = {key: value for key, value in values.items() if value != defaults[key] and value is not False}
        return json.dumps(stored, default=str)

    @staticmethod
    def from_json(text: str) -> BuildParameters:
        """Parse the result of ``to_json``. Raise ``ValueError`` if ``text`` has an unknown key."""
        defaults = BuildParameters()._get_values_by_json_key()
        values = defaults | json.loads(text)
        if unknown_keys := values.keys() - defaults.keys():
            raise ValueError(f"unknown build parameters: {sorted(unknown_keys)}")
        return BuildParameters(
            as_of=values["as_of"] and date.fromisoformat(values["as_of"]),
            max_resolution=values["max_resolution"],
            max_r_factor=values["max_r_factor"],
            xray_only=values["xray_only"],
            max_identity=values["max_identity"],
            chain_list=values["listed"] and tuple(map(tuple, values["listed"])),
            chain=tuple(values["chain"]),
            model=values["model"],
            assembly=values["assembly"],
            single_chains=values["single_chains"],
            tertiary=values["tertiary"],
        )

    def _get_values_by_json_key(self) -> dict[str, Any]:
        """Return every field by its JSON key. Never edit these keys: existing snapshots store them."""
        return {
            "as_of": self.as_of,
            "max_resolution": self.max_resolution,
            "max_r_factor": self.max_r_factor,
            "xray_only": self.xray_only,
            "max_identity": self.max_identity,
            "listed": self.chain_list,
            "chain": self.chain,
            "model": self.model,
            "assembly": self.assembly,
            "single_chains": self.single_chains,
            "tertiary": self.tertiary,
        }

    def _fill_unset(self, values: dict[str, Any]) -> BuildParameters:
        """Return a copy that takes from ``values`` each field that has its default here."""
        updates = {
            name: value for name, value in values.items() if getattr(self, name) == getattr(BuildParameters, name)
        }
        return replace(self, **updates)


def _is_chain_subset(requested: ChainList, available: ChainList) -> bool:
    """Return whether ``available`` has each ``requested`` chain or its whole entry. Chain ids ignore case."""
    available_keys = {(entry, chain and chain.lower()) for entry, chain in available}
    return all(
        (entry, None) in available_keys or (entry, chain and chain.lower()) in available_keys
        for entry, chain in requested
    )
