"""The two types of pattern, backbone and tertiary, and everything that differs between them. A snapshot has one."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from hbindex.patterns.settings import MIN_OCCURRENCES
from hbindex.patterns.topology import Topology
from hbindex.structure.structure import Selection
from hbindex.support.errors import InputError

if TYPE_CHECKING:
    from hbindex.patterns.parsing import Pattern


@dataclass(frozen=True)
class PatternType:
    """Whether a snapshot's patterns include tertiary contacts, and what follows from that."""

    shows_contacts: bool
    min_occurrences: int  # the occurrences that a pattern needs to be stored
    memory_factor: int  # the memory per bond in a build, relative to backbone patterns

    def adapt_selection(self, selection: Selection) -> Selection:
        """Return ``selection`` with tertiary contacts requested if and only if these patterns include them."""
        return replace(selection, contacts=self.shows_contacts)

    def adapt_topology(self, topology: Topology) -> Topology:
        """Return ``topology`` without contacts if these patterns omit them. Raise ``InputError`` if it lacks them."""
        if not self.shows_contacts:
            return replace(topology, contacts=None)
        if topology.contacts is None:
            raise InputError("this snapshot has tertiary contacts, so the topology needs its contacts too")
        return topology

    def parse_string(self, string: str) -> Pattern | None:
        """Parse the pattern ``string``. Return None for tertiary patterns, which are looked up without parsing."""
        from hbindex.patterns.parsing import parse_pattern

        return None if self.shows_contacts else parse_pattern(string)


BACKBONE = PatternType(shows_contacts=False, min_occurrences=1, memory_factor=1)
TERTIARY = PatternType(
    shows_contacts=True, min_occurrences=MIN_OCCURRENCES, memory_factor=10
)  # nearly all of its patterns are unique
