"""Templates with tertiary contacts, whose runs of atoms are too irregular for the fixed columns of ``windows.py``.

docs/method.md defines their format. Atoms are numbered ``3 * position + atom_type``, with N, CA and O as 0, 1 and 2.
The graph's arrays use the topology's numbering. All else uses *cut numbering*, in which the rings at the central
bond's ends start at their cuts.
"""

import numpy as np
import pyarrow as pa

from hbindex.geometry.rows import compute_signed_length
from hbindex.patterns.settings import (
    DISTANCE_MARKS,
    MAX_SHORT_LENGTH,
    TWISTED_LETTERS,
    UNKNOWN_TWIST_SYMBOLS,
    UNTWISTED_LETTERS,
)
from hbindex.patterns.topology import Topology
from hbindex.support.arrays import Ints, compute_offsets
from hbindex.support.jit import compile_kernel
from hbindex.support.parallel import split_into_slices

_PADDING = 5  # positions before and after the whole topology
_MARK_BY_DISTANCE = tuple(f" {DISTANCE_MARKS}".encode())
_ALPHABETS = UNTWISTED_LETTERS, TWISTED_LETTERS, UNKNOWN_TWIST_SYMBOLS  # by twist, modulo 3
_CENTRAL_BOND_LETTERS = tuple(ord(alphabet[0]) for alphabet in _ALPHABETS)
_OTHER_BOND_LETTERS = tuple(ord(alphabet[1]) for alphabet in _ALPHABETS)
_X, _I, _L, _COLON, _OPEN_PARENTHESIS, _CLOSE_PARENTHESIS, _COMMA, _UNDERSCORE, _MINUS, _ZERO = b"XIL:(),_-0"
_TO_CUT_NUMBERING = -1
_TO_TOPOLOGY_NUMBERING = 1
_BATCH_SIZE = 4096  # bonds


class TertiaryEncoder:
    """Encodes the bonds of a topology with contacts as template strings. An instance is not thread-safe."""

    def __init__(self, topology: Topology) -> None:
        assert topology.contacts is not None
        self._topology = topology
        position_count = len(topology.sequence) + 2 * _PADDING
        atom_count = 3 * position_count
        self._donor_atoms = 3 * (topology.donors + _PADDING)
        acceptor_atoms = 3 * (topology.acceptors + _PADDING) + 2

        self._partner_by_atom = np.full(atom_count, -1, np.int64)
        self._partner_by_atom[self._donor_atoms] = acceptor_atoms
        self._partner_by_atom[acceptor_atoms] = self._donor_atoms
        self._twist_by_atom = np.zeros(atom_count, np.int8)
        self._twist_by_atom[self._donor_atoms] = topology.twists % 3
        self._twist_by_atom[acceptor_atoms] = topology.twists % 3

        # The contacts in both directions, as adjacency lists in compressed sparse row form.
        contacts = np.concatenate([topology.contacts, topology.contacts[:, ::-1]]) + _PADDING
        contacts = contacts[np.lexsort(contacts.T[::-1])]
        self._contact_bounds = compute_offsets(np.bincount(contacts[:, 0], minlength=position_count))
        self._contact_atoms = 3 * contacts[:, 1] + 1

        self._distance_buffer = np.full(atom_count, -1, np.int32)
        self._bond_number_buffer = np.full(atom_count, -1, np.int32)

    def encode_bonds(self, bond_indices: Ints, window: int) -> pa.Array:
        """Return the template at ``window`` of each of the topology's bonds at ``bond_indices``."""
        string_lengths = np.zeros(len(bond_indices), np.int64)
        chunks = []
        for batch in split_into_slices(len(bond_indices), _BATCH_SIZE):
            bonds = bond_indices[batch]
            chunk = _encode_batch(
                self._donor_atoms[bonds],
                compute_signed_length(self._topology.offsets[bonds]),
                3 * (self._topology.compute_ring_cuts(bonds) + np.array([_PADDING, 0, 0])),
                window,
                self._partner_by_atom,
                self._twist_by_atom,
                self._contact_bounds,
                self._contact_atoms,
                self._distance_buffer,
                self._bond_number_buffer,
                string_lengths[batch],
            )
            chunks.append(chunk)
        buffers = pa.py_buffer(compute_offsets(string_lengths)), pa.py_buffer(np.concatenate(chunks))
        return pa.LargeStringArray.from_buffers(len(bond_indices), *buffers)


@compile_kernel()
def _encode_batch(
    donor_atoms: Ints,
    signed_lengths: Ints,
    ring_cuts_by_bond: Ints,
    window: int,
    partner_by_atom: Ints,
    twist_by_atom: Ints,
    contact_bounds: Ints,
    contact_atoms: Ints,
    distances: Ints,
    bond_numbers: Ints,
    string_lengths: Ints,
) -> Ints:
    """Return the concatenated templates of the bonds at ``donor_atoms`` as bytes, and fill in ``string_lengths``.

    ``distances`` and ``bond_numbers`` are buffers with one element per atom. They are all -1 before and after.
    """
    output = [_X][:0]  # an empty list whose element type Numba can infer
    for bond_index, length in enumerate(signed_lengths):
        string_start = len(output)
        ring_cuts = ring_cuts_by_bond[bond_index]
        donor = _renumber_atom(donor_atoms[bond_index], ring_cuts, _TO_CUT_NUMBERING)
        acceptor = _renumber_atom(partner_by_atom[donor_atoms[bond_index]], ring_cuts, _TO_CUT_NUMBERING)
        ends = (donor, acceptor) if length > 0 else (acceptor, donor)
        atoms = _collect_atoms(ends, window, contact_bounds, contact_atoms, ring_cuts, distances)

        _append_integer(output, window)
        bond_count = 0
        contact_keys = [donor][:0]
        for index, atom in enumerate(atoms):
            if index and atoms[index - 1] != atom - 1:
                output.append(_COLON)
            topology_atom = _renumber_atom(atom, ring_cuts, _TO_TOPOLOGY_NUMBERING)
            partner = _renumber_atom(partner_by_atom[topology_atom], ring_cuts, _TO_CUT_NUMBERING)
            if atom % 3 == 1:
                output.append(_X)
                contacts = _get_contacts(atom, contact_bounds, contact_atoms, ring_cuts)
                _append_contact_numbers(output, atom, contacts, distances, contact_keys)
            elif partner < 0:
                output.append(_I)
            elif distances[partner] < 0:
                output.append(_MARK_BY_DISTANCE[distances[atom]])
            elif atom in (donor, acceptor):
                output.append(_CENTRAL_BOND_LETTERS[twist_by_atom[topology_atom]])
            else:
                if bond_numbers[partner] < 0:
                    bond_count += 1
                    bond_numbers[atom] = bond_count
                else:
                    bond_numbers[atom] = bond_numbers[partner]
                output.append(_OTHER_BOND_LETTERS[twist_by_atom[topology_atom]])
                _append_integer(output, bond_numbers[atom])
        output.append(_UNDERSCORE)
        if -MAX_SHORT_LENGTH <= length < 0:
            output.append(_MINUS)
        output.append(_L if abs(length) > MAX_SHORT_LENGTH else _ZERO + abs(length))

        for atom in atoms:
            distances[atom] = -1
            bond_numbers[atom] = -1
        string_lengths[bond_index] = len(output) - string_start
    return np.array(output).astype(np.uint8)


@compile_kernel()
def _renumber_atom(atom: int, ring_cuts: Ints, direction: int) -> int:
    """Convert ``atom`` to or from cut numbering. A row of ``ring_cuts`` is a ring's start, size and cut, in atoms."""
    for index in range(len(ring_cuts)):
        start = ring_cuts[index, 0]
        size = ring_cuts[index, 1]
        if start <= atom < start + size:
            return int(start + (atom - start + direction * ring_cuts[index, 2]) % size)
    return atom


@compile_kernel()
def _get_contacts(atom: int, contact_bounds: Ints, contact_atoms: Ints, ring_cuts: Ints) -> Ints:
    """Return the CA atoms in contact with the CA ``atom``, in cut numbering and in ascending order."""
    position = _renumber_atom(atom, ring_cuts, _TO_TOPOLOGY_NUMBERING) // 3
    contacts = contact_atoms[contact_bounds[position] : contact_bounds[position + 1]]
    if ring_cuts[0, 1] or ring_cuts[1, 1]:
        renumbered = [_renumber_atom(contact, ring_cuts, _TO_CUT_NUMBERING) for contact in contacts]
        return np.sort(np.array(renumbered, np.int64))
    return contacts


@compile_kernel()
def _collect_atoms(
    ends: tuple[int, int], window: int, contact_bounds: Ints, contact_atoms: Ints, ring_cuts: Ints, distances: Ints
) -> list[int]:
    """Return the atoms within ``window`` steps of the central bond's ``ends``, in the order of the pattern string.

    A path follows the backbone and may cross one contact. Each atom's number of steps is written to ``distances``.
    """
    seeds = [(ends[0], 0), (ends[1], 0)]  # each atom from which a run extends, with its distance
    for end in ends:
        for atom in range(end - window, end + window + 1):
            seed_distance = min(abs(atom - ends[0]), abs(atom - ends[1])) + 1
            if atom % 3 == 1 and seed_distance <= window:
                for contact in _get_contacts(atom, contact_bounds, contact_atoms, ring_cuts):
                    seeds.append((contact, seed_distance))
    for seed, seed_distance in seeds:
        radius = window - seed_distance
        for atom in range(seed - radius, seed + radius + 1):
            distance = seed_distance + abs(atom - seed)
            if distances[atom] < 0 or distance < distances[atom]:
                distances[atom] = distance

    atoms = [ends[0]][:0]
    run_starts = [ends[0]][:0]
    for atom, _ in seeds:
        while distances[atom - 1] >= 0:
            atom -= 1
        if atom not in run_starts:
            run_starts.append(atom)
            while distances[atom] >= 0:
                atoms.append(atom)
                atom += 1
    return atoms


@compile_kernel()
def _append_contact_numbers(
    output: list[int], atom: int, contacts: Ints, distances: Ints, contact_keys: list[int]
) -> None:
    """Append to ``output`` the numbers of those ``contacts`` of ``atom`` that are in the pattern, as in ``(1,2)``.

    A contact's number is its index in ``contact_keys``, from 1. A new contact is appended to that list.
    """
    separator = _OPEN_PARENTHESIS
    for contact in contacts:
        if distances[contact] >= 0:
            key = min(atom, contact) << 32 | max(atom, contact)
            if key not in contact_keys:
                contact_keys.append(key)
            output.append(separator)
            _append_integer(output, contact_keys.index(key) + 1)
            separator = _COMMA
    if separator == _COMMA:
        output.append(_CLOSE_PARENTHESIS)


@compile_kernel()
def _append_integer(output: list[int], value: int) -> None:
    """Append the decimal digits of the non-negative ``value`` to ``output`` as ASCII codes."""
    place_value = 1
    while place_value * 10 <= value:
        place_value *= 10
    while place_value:
        output.append(_ZERO + value // place_value % 10)
        place_value //= 10
