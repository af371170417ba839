"""The data types for one protein chain and for an entry's header."""

import hashlib
from dataclasses import dataclass, field
from datetime import date

import numpy as np

from hbindex.structure.residues import is_placeholder_sequence
from hbindex.support.arrays import Bools, Floats, Ints, Texts
from hbindex.support.errors import format_count

_HASH_DIGITS = 16  # hexadecimal


def quantize_coordinates(coordinates: Floats) -> Ints:
    """Convert ``coordinates`` in Å to integer thousandths, which is the precision of PDB and mmCIF files."""
    return np.rint(coordinates * 1000).astype("<i8")


def hash_sequence(sequence: str) -> int:
    """Return the first 64 bits of the SHA-256 of ``sequence``. Snapshots and models store this value."""
    return int.from_bytes(hashlib.sha256(sequence.encode()).digest()[:8])


def format_residue_labels(numbers: Ints, insertion_codes: Texts) -> Texts:
    """Format residue ``numbers`` and their ``insertion_codes`` as byte strings, such as ``52A``."""
    min_number = int(numbers.min(initial=0))
    max_number = int(numbers.max(initial=0))
    string_type = f"S{max(len(str(min_number)), len(str(max_number)))}"
    labels: Texts
    if max_number - min_number < len(numbers):  # formatting is slow, so do it once for each distinct number
        labels = np.arange(min_number, max_number + 1).astype(string_type)[numbers - min_number]
    else:
        labels = numbers.astype(string_type)
    if insertion_codes.view(np.uint8).any():
        labels = np.strings.add(labels, insertion_codes.view("S1"))
    return labels


@dataclass(frozen=True, eq=False)
class AssemblyGenerator:
    """One rule of an assembly: copy ``chain_ids`` by each product of one operator from each of ``factors``."""

    chain_ids: frozenset[str]
    factors: list[Floats]  # each of shape (operators, 4, 4)


@dataclass(frozen=True)
class Header:
    """An entry's metadata. A value that the file does not state is None."""

    entry: str | None = None  # PDB id
    released: date | None = None
    method: str | None = None
    resolution: float | None = None  # Å
    r_factor: float | None = None
    replaced_by: tuple[str, ...] | None = None  # of an obsolete entry; empty if nothing replaces it
    parent_names: dict[str, str] = field(default_factory=dict)  # modified residue name to its parent's
    assemblies: dict[str, list[AssemblyGenerator]] = field(default_factory=dict, compare=False)  # by id


@dataclass(frozen=True)
class HeavyAtoms:
    """Every heavy atom of a chain's residues, in one conformer, in residue order."""

    residue_index: Ints  # (atoms,) index of the atom's residue in the chain
    name: Texts  # (atoms,) bytes
    xyz: Floats  # (atoms, 3) Å


@dataclass(frozen=True, repr=False, eq=False)
class Chain:
    """The residues of one protein chain that have N, CA and C. Arrays have a row per residue."""

    entry: str
    model: int
    name: str
    sequence: str  # a modified residue counts as its parent, an unknown one as X
    residue_names: Texts  # bytes
    numbers: Ints
    insertion_codes: Texts  # bytes, empty for none
    positions: Ints  # along the chain from 0, counting unmodelled residues
    backbone: Floats  # (residues, 4, 3): N, CA, C, O in Å; NaN for a missing O
    has_hydrogen: Bools  # False for proline and other N-substituted residues
    b_factors: Floats  # of CA; the pLDDT in a predicted model
    has_plddt: bool  # whether ``b_factors`` can be pLDDT values
    all_d: bool  # whether its chiral residues are all D, as in a protein's mirror image
    atom_count: int  # heavy atoms
    side_chain_checksum: int  # of the names and coordinates of the heavy atoms other than N, CA, C and O
    atoms: HeavyAtoms | None = None  # only if side chains were requested
    file: str | None = None  # the path that it was read from; None for a structure made in memory

    def __repr__(self) -> str:
        return f"<Chain {self.name} of {self.entry}, model {self.model}: {format_count(len(self.sequence), 'residue')}>"

    def format_labels(self) -> Texts:
        """Return each residue's number and insertion code as a byte string, such as ``52A``."""
        return format_residue_labels(self.numbers, self.insertion_codes)

    def get_heavy_atoms(self) -> HeavyAtoms:
        """Return all heavy atoms, or only the backbone's if the chain was read without side chains."""
        if self.atoms is not None:
            return self.atoms
        residue_indices, columns = np.nonzero(~np.isnan(self.backbone[:, :, 0]))
        names = np.array(["N", "CA", "C", "O"], "S8")[columns]
        return HeavyAtoms(residue_indices, names, self.backbone[residue_indices, columns])

    def get_gapped_sequence(self) -> str:
        """Return the sequence with ``-`` for each unmodelled position."""
        return self.insert_gaps(self.sequence.encode())

    def insert_gaps(self, residue_symbols: bytes) -> str:
        """Return ``residue_symbols``, which has a byte per residue, with ``-`` for each unmodelled position."""
        if self.positions[-1] + 1 == len(residue_symbols):
            return residue_symbols.decode()
        letters = np.full(self.positions[-1] + 1, ord("-"), np.uint8)
        letters[self.positions] = np.frombuffer(residue_symbols, np.uint8)
        return letters.tobytes().decode()

    def compute_sequence_hash(self) -> int:
        """Return a 64-bit hash that is equal for chains that count as one protein.

        It is the hash of the sequence or, if that is only a placeholder, of the sequence and the CA coordinates.
        """
        return hash_sequence(self.hash_trace() if is_placeholder_sequence(self.sequence) else self.sequence)

    def compute_fingerprint(self) -> str:
        """Hash the residues' names and numbers, every heavy atom and any pLDDT, whatever the file's format."""
        digest = hashlib.sha256(quantize_coordinates(np.nan_to_num(self.backbone)).tobytes())
        digest.update(self.side_chain_checksum.to_bytes(8, signed=True))
        digest.update(self.residue_names.tobytes())
        digest.update(self.numbers.astype("<i8").tobytes())
        digest.update(self.insertion_codes.tobytes())
        if self.has_plddt:
            digest.update(self.b_factors.astype("<f4").round(2).tobytes())
        return digest.hexdigest()[:_HASH_DIGITS]

    def hash_trace(self) -> str:
        """Hash the sequence and the CA atoms alone. Snapshots store this as ``fingerprint``, so it must not change."""
        alpha_carbons = quantize_coordinates(self.backbone[:, 1])
        return hashlib.sha256(self.sequence.encode() + alpha_carbons.tobytes()).hexdigest()[:_HASH_DIGITS]
