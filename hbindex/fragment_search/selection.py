"""The syntax of ``search``'s ``residues`` argument."""

import re
from typing import NamedTuple

from hbindex.support.errors import UsageError, format_truncated_list

MAX_RESIDUES = 2000
_LABEL = r"-?[0-9]{1,9}[A-Za-z]?"
_CHAIN_PREFIX = r"[A-Za-z]+|/?\w+[:/]"  # A44, A:44, A/44 and /A:44
# The prefix is matched lazily, so 10:15 is a range and not residue 15 of chain 10.
_RANGE = re.compile(
    rf"(?P<first_chain>{_CHAIN_PREFIX})??(?P<first>{_LABEL})"
    rf"(?:(?:-|:|\.\.)(?P<last_chain>{_CHAIN_PREFIX})??(?P<last>{_LABEL}))?"
)


class ResidueRange(NamedTuple):
    """Residue labels, each a number with any insertion code. ``last`` is None for a residue listed by itself."""

    first: str
    last: str | None

    def get_ends(self) -> tuple[str, str]:
        """Return the first and last residue, which are the same for a single residue."""
        return self.first, self.last or self.first


class ResidueSelection(NamedTuple):
    """A parsed ``residues`` argument. ``chain`` is None if no range has a chain prefix."""

    chain: str | None
    ranges: list[ResidueRange]


def parse_selection(text: str) -> ResidueSelection:
    """Parse the ranges and residues in ``text``, as ``10-15,40-45`` or ``A44,A45``. Chain prefixes are optional."""
    normalised_text = re.sub(r"(?<=\w)\s*(-|:|\.\.)\s*", r"\1", re.sub("[‐‑–—−]", "-", text))
    items = [item for item in re.split(r"[\s,;+]+", normalised_text) if item]
    matches = [match for match in map(_RANGE.fullmatch, items) if match]
    if not items or len(matches) < len(items):
        raise UsageError(f"`residues=` takes runs such as 30-38, A30-38, 30,31,32 or 10-15,40-45; not {text!r}")
    if len(matches) > MAX_RESIDUES:
        raise UsageError(f"`residues=` takes at most {MAX_RESIDUES:,} residues")
    prefixes = [prefix for match in matches for prefix in match.group("first_chain", "last_chain") if prefix]
    chains = list(dict.fromkeys(prefix.strip(":/") for prefix in prefixes))
    if len(chains) > 1:
        raise UsageError(f"`residues=` names chains {format_truncated_list(chains)}, but a search covers one chain")
    ranges = [
        ResidueRange(_normalise_label(match["first"]), match["last"] and _normalise_label(match["last"]))
        for match in matches
    ]
    return ResidueSelection(chains[0] if chains else None, ranges)


def _normalise_label(label: str) -> str:
    """Remove leading zeros from the number in ``label``."""
    return re.sub(r"-?[0-9]+", lambda number: str(int(number[0])), label)
