"""Topology files: the sequences and bonds of some chains as JSON, for a protein that need not have coordinates.

A *document* is the parsed JSON. Its positions count from 1 within each chain.
"""

import json
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import compress
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hbindex.geometry.contacts import MIN_SEPARATION
from hbindex.patterns.topology import CHAIN_SPACER, UNKNOWN_TWIST, Topology, compute_chain_starts
from hbindex.structure.residues import normalise_sequence
from hbindex.support import limits
from hbindex.support.arrays import Ints
from hbindex.support.errors import InputError, format_truncated_list, prefix_errors
from hbindex.support.files import read_text

_FLAG_VALUES = {"true": 1, "false": 0, "1": 1, "0": 0, "none": UNKNOWN_TWIST, "": UNKNOWN_TWIST}
_UNNAMED_CHAIN = "_"
_MAX_QUOTED_CHARACTERS = 40
# Unknown keys are ignored, so likely misspellings of these optional keys are rejected.
_MISSPELLED_KEYS = {
    "twisted": "tw.*",
    "chain": "donor.*chain.*",
    "acceptor_chain": "acc.*chain.*",
    "ring": "rings|cyclic|circular",
    "all_d": "all.?d",
    "surroundings": "surround.*",
}


@dataclass(frozen=True)
class LabelledTopology:
    """A topology, with each chain's name and whether it is selected."""

    topology: Topology
    names: list[str]
    is_selected: list[bool]  # False for a chain that is only context for the others

    def select_chains(self, names: Collection[str]) -> LabelledTopology:
        """Narrow the selection to the chains in ``names``, if any. A single unnamed chain matches every name."""
        if not names or self.names == [_UNNAMED_CHAIN]:
            return self
        mask = [was_selected and name in names for name, was_selected in zip(self.names, self.is_selected, strict=True)]
        if not any(mask):
            available_names = list(compress(self.names, self.is_selected))
            raise InputError(f"no chain {' or '.join(names)}; the file has {format_truncated_list(available_names)}")
        return LabelledTopology(self.topology, self.names, mask)


class _ChainRecord(NamedTuple):
    """One validated chain of a document."""

    sequence: str
    is_ring: bool
    is_all_d: bool
    is_context: bool
    contacts: Ints | None  # (n, 2) positions from 0


class _BondRecord(NamedTuple):
    """One validated bond of a document. Positions count from 0 within their chains."""

    donor_chain: str
    donor: int
    acceptor_chain: str
    acceptor: int
    twist: int


def to_document(labelled_topology: LabelledTopology) -> dict[str, Any]:
    """Convert ``labelled_topology`` to the content of a topology file. A single chain is written without its name."""
    chains = _format_chains(labelled_topology)
    bonds = _format_bonds(labelled_topology)
    if len(chains) > 1:
        named_chains = [{"name": name} | chain for name, chain in zip(labelled_topology.names, chains, strict=True)]
        return {"chains": named_chains, "bonds": bonds}
    return {"sequence": chains[0]["sequence"], "bonds": bonds} | chains[0]


def _format_chains(labelled_topology: LabelledTopology) -> list[dict[str, Any]]:
    """Return a JSON object for each chain, with its sequence, the flags that are true, and any contacts."""
    topology = labelled_topology.topology
    chains: list[dict[str, Any]] = []
    for index, sequence in enumerate(topology.get_sequences()):
        flags = {
            "ring": topology.rings[index],
            "all_d": topology.all_d[index],
            "surroundings": not labelled_topology.is_selected[index],
        }
        chains.append({"sequence": sequence} | {name: True for name, is_set in flags.items() if is_set})
    if topology.contacts is not None:
        split_indices = np.searchsorted(topology.chain_index[topology.contacts[:, 0]], range(1, len(chains)))
        for chain, contacts in zip(chains, np.split(topology.contacts, split_indices), strict=True):
            chain["contacts"] = (topology.to_chain_positions(contacts) + 1).tolist()
    return chains


def _format_bonds(labelled_topology: LabelledTopology) -> list[dict[str, Any]]:
    """Return a JSON object for each bond, omitting chain names that are implied and twists that are unknown."""
    topology = labelled_topology.topology
    names = labelled_topology.names
    ends = np.stack([topology.donors, topology.acceptors], axis=1)
    rows = zip(
        topology.chain_index[ends].tolist(),
        (topology.to_chain_positions(ends) + 1).tolist(),
        topology.twists.tolist(),
        strict=True,
    )
    bonds = []
    for (donor_chain, acceptor_chain), (donor, acceptor), twist in rows:
        bond: dict[str, Any] = {}
        if len(names) > 1:
            bond["chain"] = names[donor_chain]
        bond["donor"] = donor
        if acceptor_chain != donor_chain:
            bond["acceptor_chain"] = names[acceptor_chain]
        bond["acceptor"] = acceptor
        if twist != UNKNOWN_TWIST:
            bond["twisted"] = bool(twist)
        bonds.append(bond)
    return bonds


def read_topology(path: Path, content: bytes | None = None) -> LabelledTopology:
    """Read the topology file at ``path``, or its raw ``content`` if that is given. Errors name ``path``."""
    text = read_text(path, content)
    with prefix_errors(path):
        return parse_topology(text)


def parse_topology(text: str) -> LabelledTopology:
    """Parse and validate the JSON ``text`` of a topology file, or raise ``InputError``."""
    try:
        return from_document(json.loads(text, object_pairs_hook=_normalise_keys))
    except json.JSONDecodeError as error:
        raise InputError(f"not valid JSON: {error.msg} at line {error.lineno}, column {error.colno}") from None
    except RecursionError, ValueError:
        raise InputError("not a topology: it is nested too deeply or holds an enormous number") from None


def _normalise_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Build a JSON object from ``pairs`` with stripped, lower-case keys. Raise ``InputError`` on a duplicate."""
    fields: dict[str, Any] = {}
    for key, value in pairs:
        normalised_key = key.strip().lower()
        if normalised_key in fields:
            raise InputError(f'"{key[:_MAX_QUOTED_CHARACTERS]}" is given twice in one object')
        fields[normalised_key] = value
    return fields


def from_document(document: Any) -> LabelledTopology:
    """Validate ``document``, the parsed JSON of a topology file, and convert it. Bonds are sorted by donor."""
    chains = _parse_chains(document)
    if not _is_list(document.get("bonds")):
        raise InputError('"bonds" must be a list such as [{"donor": 5, "acceptor": 1}]')
    sequences = [chain.sequence for chain in chains.values()]
    position_count = sum(map(len, sequences))
    if position_count > limits.MAX_CHAIN_POSITIONS:
        raise InputError(
            f"the chains have {position_count:,} positions, past the limit of {limits.MAX_CHAIN_POSITIONS:,}"
        )
    starts = dict(zip(chains, compute_chain_starts(sequences).tolist(), strict=True))

    rows = sorted(
        (starts[bond.donor_chain] + bond.donor, starts[bond.acceptor_chain] + bond.acceptor, bond.twist)
        for bond in _parse_bonds(document["bonds"], chains)
    )
    donors, acceptors, twists = np.array(rows, np.int64).reshape(-1, 3).T
    contacts = [chain.contacts + starts[name] for name, chain in chains.items() if chain.contacts is not None]
    topology = Topology(
        sequence=CHAIN_SPACER.join(sequences),
        donors=donors,
        acceptors=acceptors,
        twists=twists.astype(np.int8),
        contacts=np.concatenate(contacts) if len(contacts) == len(chains) else None,
        starts=np.array(list(starts.values())),
        rings=np.array([chain.is_ring for chain in chains.values()]),
        all_d=np.array([chain.is_all_d for chain in chains.values()]),
    )
    return LabelledTopology(topology, list(chains), [not chain.is_context for chain in chains.values()])


def _parse_chains(document: Any) -> dict[str, _ChainRecord]:
    """Return the chains of ``document`` by name, from either its one ``sequence`` or its list of ``chains``."""
    if isinstance(document, dict) and isinstance(document.get("sequence"), str):
        return {_UNNAMED_CHAIN: _parse_chain(document)}
    if not isinstance(document, dict) or not _is_list(document.get("chains")):
        raise InputError(
            'a topology is an object with a "sequence" string, or a list of "chains", and a list of "bonds"'
        )
    chains: dict[str, _ChainRecord] = {}
    for fields in document["chains"]:
        if not isinstance(fields, dict) or not isinstance(fields.get("sequence"), str) or "name" not in fields:
            raise InputError('each of the "chains" needs a "name" and a "sequence" string')
        name = _parse_name(fields["name"])
        with prefix_errors(f"chain {name[:_MAX_QUOTED_CHARACTERS]}"):
            if name in chains:
                raise InputError("another chain has this name")
            chains[name] = _parse_chain(fields)
    if all(chain.is_context for chain in chains.values()):
        raise InputError('"chains" needs at least one chain without "surroundings": true')
    return chains


def _parse_chain(fields: dict[str, Any]) -> _ChainRecord:
    """Validate ``fields``, the JSON object of one chain, and return its record."""
    _reject_misspelled_keys(fields)
    sequence = _parse_sequence(fields["sequence"])
    return _ChainRecord(
        sequence,
        is_ring=_parse_flag(fields, "ring") == 1,
        is_all_d=_parse_flag(fields, "all_d") == 1,
        is_context=_parse_flag(fields, "surroundings") == 1,
        contacts=None if fields.get("contacts") is None else _parse_contacts(fields["contacts"], sequence),
    )


def _parse_name(value: Any) -> str:
    """Convert ``value`` to a chain name, replacing any character that UTF-8 cannot encode."""
    return str(value).strip().encode(errors="replace").decode()


def _reject_misspelled_keys(fields: dict[str, Any]) -> None:
    """Raise ``InputError`` if a key of ``fields`` resembles a known key, since it would be ignored."""
    for key in fields.keys() - {"donor", "acceptor", *_MISSPELLED_KEYS}:
        for correct_key, regex in _MISSPELLED_KEYS.items():
            if re.fullmatch(regex, str(key)):
                raise InputError(f'write "{correct_key}", not "{key[:_MAX_QUOTED_CHARACTERS]}"')


def _parse_flag(fields: dict[str, Any], key: str) -> int:
    """Return 1 if ``fields[key]`` is true, 0 if it is false, and -1 if it is absent, null or empty."""
    value = _FLAG_VALUES.get(str(fields.get(key)).strip().lower())
    if value is None:
        raise InputError(f'"{key}" is true or false, or left out')
    return value


def _is_list(value: Any) -> bool:
    """Return whether ``value`` can serve as a JSON list. A Python caller may pass a tuple, array or iterator."""
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def _parse_sequence(text: str) -> str:
    """Validate the sequence ``text``, and return it in standard letters without whitespace or a final ``*``."""
    sequence = "".join(text.split()).removesuffix("*")
    if len(sequence) > limits.MAX_CHAIN_POSITIONS:
        raise InputError(
            f"the sequence has {len(sequence):,} positions, past the limit of {limits.MAX_CHAIN_POSITIONS:,}"
        )
    invalid = re.search(r"[^A-Za-z-]", sequence)
    if invalid:
        raise InputError(
            f"the sequence has {invalid[0]!r} at position {invalid.start() + 1}; use letters, and - for a gap"
        )
    if not sequence.strip("-"):
        raise InputError("the sequence is empty")
    return normalise_sequence(sequence)


def _parse_bonds(bond_objects: Iterable[Any], chains: dict[str, _ChainRecord]) -> list[_BondRecord]:
    """Validate each of ``bond_objects`` against ``chains``, and check that no atom is in two bonds."""
    bonds = []
    bond_number_by_atom: dict[tuple[str, str, int], int] = {}
    for bond_number, fields in enumerate(bond_objects, 1):
        with prefix_errors(f"bond {bond_number}"):
            bond = _parse_bond(fields, chains)
            for atom in (("N", bond.donor_chain, bond.donor), ("O", bond.acceptor_chain, bond.acceptor)):
                first_number = bond_number_by_atom.setdefault(atom, bond_number)
                if first_number != bond_number:
                    element, _, position = atom
                    raise InputError(f"the {element} at position {position + 1} is in bond {first_number} already")
        bonds.append(bond)
    return bonds


def _parse_bond(fields: Any, chains: dict[str, _ChainRecord]) -> _BondRecord:
    """Parse the JSON object ``fields``, and check that its donor and acceptor in ``chains`` can form a bond."""
    if not isinstance(fields, dict) or not {"donor", "acceptor"} <= fields.keys():
        raise InputError('it needs a "donor" and an "acceptor"')
    _reject_misspelled_keys(fields)
    donor_chain_name, acceptor_chain_name = _resolve_chain_names(fields, chains)
    donor_chain = chains[donor_chain_name]
    acceptor_chain = chains[acceptor_chain_name]
    donor = _parse_position(fields["donor"], "donor", donor_chain.sequence)
    acceptor = _parse_position(fields["acceptor"], "acceptor", acceptor_chain.sequence)

    before_donor = (donor - 1) % len(donor_chain.sequence)
    after_acceptor = (acceptor + 1) % len(acceptor_chain.sequence)
    if donor_chain.sequence[donor] == "P":
        raise InputError(f"donor {donor + 1} is a proline, which has no N-H; positions start at 1")
    if donor_chain.sequence[before_donor] == "-" or (donor == 0 and not donor_chain.is_ring):
        raise InputError(f"donor {donor + 1} has no residue before it, so it has no peptide unit")
    if acceptor_chain.sequence[after_acceptor] == "-" or (after_acceptor == 0 and not acceptor_chain.is_ring):
        raise InputError(f"acceptor {acceptor + 1} has no residue after it, so it has no peptide unit")
    if donor_chain_name == acceptor_chain_name and acceptor in (donor, before_donor):
        raise InputError(f"donor {donor + 1} cannot bond to its own residue or the one before it")
    return _BondRecord(donor_chain_name, donor, acceptor_chain_name, acceptor, _parse_flag(fields, "twisted"))


def _resolve_chain_names(fields: dict[str, Any], chains: dict[str, _ChainRecord]) -> tuple[str, str]:
    """Return the keys in ``chains`` of the donor's and the acceptor's chain, for the bond object ``fields``."""
    if len(chains) > 1 and fields.get("chain") is None:
        raise InputError('with several chains, it needs the donor\'s "chain"')
    first_chain = next(iter(chains))
    donor_chain = _parse_name(fields.get("chain", first_chain))
    acceptor_chain = donor_chain if fields.get("acceptor_chain") is None else _parse_name(fields["acceptor_chain"])
    if first_chain == _UNNAMED_CHAIN and len(chains) == 1 and donor_chain == acceptor_chain:
        return first_chain, first_chain
    for name in (donor_chain, acceptor_chain):
        if name not in chains:
            raise InputError(f'"chains" has no chain {name[:_MAX_QUOTED_CHARACTERS]}')
    return donor_chain, acceptor_chain


def _parse_position(value: Any, role: str, sequence: str) -> int:
    """Convert ``value``, a 1-based position in ``sequence``, to a 0-based one. Errors call it ``role``."""
    match = re.fullmatch(r"\s*(-?[0-9]{1,12})(\.0*)?\s*", str(value)) if isinstance(value, Real | str) else None
    if not match:
        raise InputError(f"the {role} must be a whole number")
    position = int(match[1])
    if not 1 <= position <= len(sequence):
        raise InputError(f"{role} {position} is out of range: positions run from 1 to {len(sequence)}")
    if sequence[position - 1] == "-":
        raise InputError(f"{role} {position} is an unmodelled residue")
    return position - 1


def _parse_contacts(value: Any, sequence: str) -> Ints:
    """Validate ``value``, a list of position pairs in ``sequence``. Return them sorted, distinct and 0-based."""
    pairs = [list(pair) if _is_list(pair) else [] for pair in value] if _is_list(value) else None
    if pairs is None or any(len(pair) != 2 for pair in pairs):
        raise InputError('"contacts" must be a list of pairs of positions, such as [[3, 40]]')
    positions = [_parse_position(end, "contact", sequence) for pair in pairs for end in pair]
    contacts = np.unique(np.sort(np.array(positions, np.int64).reshape(-1, 2)), axis=0)
    if (np.diff(contacts) < MIN_SEPARATION).any():
        raise InputError(f"the residues of a contact must be at least {MIN_SEPARATION} positions apart")
    if len(contacts) and np.bincount(contacts.ravel()).max() > limits.MAX_CONTACTS_PER_RESIDUE:
        raise InputError(f"a residue has more than {limits.MAX_CONTACTS_PER_RESIDUE} contacts")
    return contacts
