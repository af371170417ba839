"""Tabulate a model's residues and their backbone atoms, without the atoms whose coordinates are invalid."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hbindex.structure.atoms import (
    BACKBONE_NAMES,
    C_COLUMN,
    CA_COLUMN,
    N_COLUMN,
    O_COLUMN,
    Atoms,
    decode_name,
    encode_name,
)
from hbindex.structure.chain import quantize_coordinates
from hbindex.structure.chain_tracing.grouping import group_residues
from hbindex.structure.periodic_box import is_usable_box, round_to_lattice
from hbindex.structure.residues import LETTERS_BY_NAME
from hbindex.support.arrays import Bools, Floats, Ints, compute_dot_products, concatenate_ranges, mark_run_starts
from hbindex.support.errors import InputError

BLANK_CHAIN_NAME = "_"  # stands for an empty chain id

# No model, even one of mixed conformers, has an N-CA, CA-C or C=O bond outside this range.
_MIN_POSSIBLE_BOND_ANGSTROMS = 0.01
_MAX_POSSIBLE_BOND_ANGSTROMS = 8.0
_MIN_COVALENT_ANGSTROMS = 0.9
_MAX_COVALENT_ANGSTROMS = 1.9
_MIN_PLACEHOLDER_COORDINATE = 999  # Å; three equal coordinates of this magnitude or more are a placeholder
_MAX_COORDINATE = 1e5  # Å
_MAX_SIDE_CHAIN_ANGSTROMS = 9.0  # from CA, for any atom of a standard amino acid
_AXIS_WEIGHTS = np.array([1, 1 << 21, 1 << 42])  # pack x, y and z into one integer
_TERMINAL_OXYGEN_NAMES = {encode_name(name) for name in ("OXT", "OT2", "OC2", "O2")}


@dataclass
class ResidueTable:
    """The residues of one model, with a row per residue. Unwrapping a frame changes ``atoms.xyz`` in place.

    A frame is wrapped if a simulation has moved atoms into its periodic box, and thereby split molecules.
    """

    atoms: Atoms  # sorted by residue
    residue_indices: Ints  # of each atom

    def __post_init__(self) -> None:
        # The row of each residue's first atom, then the number of atoms.
        self.atom_offsets = np.append(np.flatnonzero(mark_run_starts(self.residue_indices)), len(self.residue_indices))
        # The rows in ``atoms`` of each residue's N, CA, C and O; -1 for a missing atom.
        self.backbone_rows = np.full((len(self.atom_offsets) - 1, len(BACKBONE_NAMES)), -1)
        for column, name in enumerate(BACKBONE_NAMES):
            atom_rows = np.flatnonzero(self.atoms.name == name)[::-1]  # so that the first of a repeated name is kept
            self.backbone_rows[self.residue_indices[atom_rows], column] = atom_rows
        self.is_complete = self.backbone_rows[:, :O_COLUMN].min(axis=1, initial=0) >= 0  # has N, CA and C
        self.dropped_atom_counts = Counter[str]()  # by chain id
        self.is_unwrapped = False  # whether atoms were moved across the periodic box
        self.has_periodic_contacts = False  # whether molecules touch only through a unit cell that may be such a box

    @cached_property
    def first_atoms(self) -> Atoms:
        """Each residue's first atom, which supplies the residue's name, number and chain id."""
        return self.atoms.select_rows(self.atom_offsets[:-1])

    @cached_property
    def beta_rows(self) -> Ints:
        """The row in ``atoms`` of each residue's CB, or -1."""
        beta_rows = np.full(len(self.backbone_rows), -1)
        atom_rows = np.flatnonzero(self.atoms.name == encode_name("CB"))
        beta_rows[self.residue_indices[atom_rows]] = atom_rows
        return beta_rows

    @cached_property
    def side_chain_checksums(self) -> Ints:
        """For each residue, a sum over its atoms other than N, CA, C and O that does not depend on their order."""
        terms = (quantize_coordinates(self.atoms.xyz) @ _AXIS_WEIGHTS) * self.atoms.name.astype(np.int64)
        terms[self.backbone_rows[self.backbone_rows >= 0]] = 0
        return np.add.reduceat(terms, self.atom_offsets[:-1])

    @cached_property
    def periodic_box(self) -> Floats | None:
        """The model's periodic box or unit cell; None if it has none, or only a placeholder."""
        periodic_box = self.atoms.periodic_box
        return periodic_box if periodic_box is not None and is_usable_box(periodic_box) else None

    def get_atom_rows(self, rows: Ints) -> tuple[Ints, Ints]:
        """Return the rows in ``atoms`` of all atoms of the residues at ``rows``, and each residue's atom count."""
        atom_counts = self.atom_offsets[rows + 1] - self.atom_offsets[rows]
        return concatenate_ranges(self.atom_offsets[rows], atom_counts), atom_counts

    def get_coordinates(self, rows: Ints, column: int) -> Floats:
        """Return the coordinates of one backbone atom, such as ``CA_COLUMN``, of each residue at ``rows``."""
        return np.asarray(self.atoms.xyz.take(self.backbone_rows[rows, column], axis=0))

    def compute_squared_links(self, previous_rows: Ints, next_rows: Ints, periodic: bool) -> Floats:
        """Return the squared distances, in Å², from C of the residues ``previous_rows`` to N of ``next_rows``.

        If ``periodic`` is true and there is a periodic box, they are those of the minimum images.
        """
        vectors = self.get_coordinates(next_rows, N_COLUMN) - self.get_coordinates(previous_rows, C_COLUMN)
        if periodic and self.periodic_box is not None:
            vectors -= round_to_lattice(vectors, self.periodic_box)
        return compute_dot_products(vectors, vectors)

    def has_terminal_oxygen(self, row: int) -> bool:
        """Return whether the residue at ``row`` has OXT or an equivalent, and so is a C-terminus."""
        names = self.atoms.name[self.atom_offsets[row] : self.atom_offsets[row + 1]]
        return not _TERMINAL_OXYGEN_NAMES.isdisjoint(names.tolist())

    def unwrap_residues(self) -> None:
        """Move each amino acid's atoms to the periodic image that is nearest to its CA."""
        assert self.periodic_box is not None
        xyz = self.atoms.xyz
        alpha_rows = self.backbone_rows[self.residue_indices, CA_COLUMN]
        xyz -= round_to_lattice(xyz - xyz[alpha_rows], self.periodic_box) * (alpha_rows >= 0)[:, None]
        self.is_unwrapped = True


def build_residue_table(atoms: Atoms, side_chains: bool) -> ResidueTable:
    """Group ``atoms`` into residues, drop those with invalid coordinates, and unwrap residues that a box splits.

    A split that affects only side chains is detected if ``side_chains`` is true.
    """
    table = ResidueTable(*group_residues(atoms))
    table = _drop_atoms(table, _find_placeholder_atoms(table))
    table = _drop_atoms(table, _find_impossible_atoms(table))
    if side_chains and not table.is_unwrapped and _has_wrapped_side_chain(table):
        table.unwrap_residues()
    return table


def is_impossible_bond(squared_lengths: Floats) -> Bools:
    """Flag the ``squared_lengths``, in Å², that no backbone bond within a residue can have."""
    is_too_long = squared_lengths > _MAX_POSSIBLE_BOND_ANGSTROMS**2
    is_too_short = squared_lengths < _MIN_POSSIBLE_BOND_ANGSTROMS**2
    return np.asarray(is_too_long | is_too_short)


def has_equal_coordinates(points: Floats) -> Bools:
    """Flag the ``points``, of shape (..., 3), whose x, y and z are equal, as in a placeholder."""
    return np.asarray((points[..., 0] == points[..., 1]) & (points[..., 1] == points[..., 2]))


def _is_covalent_bond(vectors: Floats) -> Bools:
    """Flag the ``vectors``, of shape (n, 3), that have the length of a covalent bond."""
    squared_lengths = compute_dot_products(vectors, vectors)
    return np.asarray((squared_lengths > _MIN_COVALENT_ANGSTROMS**2) & (squared_lengths < _MAX_COVALENT_ANGSTROMS**2))


def _drop_atoms(table: ResidueTable, atom_rows: Ints) -> ResidueTable:
    """Return ``table`` without the atoms at ``atom_rows``, and count those that belonged to complete residues."""
    if not len(atom_rows):
        return table
    kept_rows = np.delete(np.arange(len(table.residue_indices)), atom_rows)
    residue_indices = np.cumsum(mark_run_starts(table.residue_indices[kept_rows])) - 1
    new_table = ResidueTable(table.atoms.select_rows(kept_rows), residue_indices)
    new_table.is_unwrapped = table.is_unwrapped

    protein_rows = atom_rows[table.is_complete[table.residue_indices[atom_rows]]]
    chain_names = [chain_id or BLANK_CHAIN_NAME for chain_id in table.atoms.chain_id[protein_rows].tolist()]
    new_table.dropped_atom_counts = table.dropped_atom_counts + Counter(chain_names)
    return new_table


def _find_placeholder_atoms(table: ResidueTable) -> Ints:
    """Return the rows of the atoms of ``table`` that have placeholder or unreadable coordinates.

    Programs write 0, 0, 0 or 9999.999 for an atom whose coordinates are unknown. Raises an ``InputError`` if a backbone
    atom of a complete residue is unreadable.
    """
    xyz = table.atoms.xyz
    rows = np.flatnonzero(has_equal_coordinates(xyz))
    is_placeholder = np.zeros(len(xyz), bool)
    is_placeholder[rows] = (xyz[rows, 0] == 0) | (np.abs(xyz[rows, 0]) >= _MIN_PLACEHOLDER_COORDINATE)
    origin_rows = rows[xyz[rows, 0] == 0]
    if len(origin_rows):
        is_placeholder[origin_rows] = ~_is_real_at_origin(table, origin_rows, is_placeholder)
    if len(xyz) and not (xyz.max() < _MAX_COORDINATE and xyz.min() > -_MAX_COORDINATE):  # also true for NaN
        is_unreadable = ~is_placeholder & ~(np.abs(xyz) < _MAX_COORDINATE).all(axis=1)
        _check_backbone_is_readable(table, np.flatnonzero(is_unreadable))
        is_placeholder |= is_unreadable
    return np.flatnonzero(is_placeholder)


def _is_real_at_origin(table: ResidueTable, origin_rows: Ints, is_placeholder: Bools) -> Bools:
    """Flag the atoms at ``origin_rows`` that really lie at the origin, where a chain builder puts its first atom.

    Such an atom is the only one of its residue there, and is bonded to one that ``is_placeholder`` does not flag.
    """
    xyz = np.nan_to_num(table.atoms.xyz).clip(-_MAX_COORDINATE, _MAX_COORDINATE)
    if table.periodic_box is not None:
        xyz = xyz - round_to_lattice(xyz, table.periodic_box)
    has_bond_to_origin = np.bincount(table.residue_indices, _is_covalent_bond(xyz) & ~is_placeholder) > 0
    origin_residues = table.residue_indices[origin_rows]
    origin_counts = np.bincount(origin_residues, minlength=len(has_bond_to_origin))
    return np.asarray((has_bond_to_origin & (origin_counts == 1))[origin_residues])


def _check_backbone_is_readable(table: ResidueTable, unreadable_rows: Ints) -> None:
    """Raise an ``InputError`` if any of ``unreadable_rows`` is a backbone atom of a complete residue of ``table``."""
    backbone_rows = np.intersect1d(unreadable_rows, table.backbone_rows[table.is_complete])
    if len(backbone_rows):
        row = backbone_rows[0]
        atoms = table.atoms
        raise InputError(
            f"the coordinates of {decode_name(atoms.name[row])} of residue {atoms.residue_number[row]} in chain "
            f"{atoms.chain_id[row] or BLANK_CHAIN_NAME} are NaN, not numbers or beyond {_MAX_COORDINATE:,.0f} Å"
        )


def _find_impossible_atoms(table: ResidueTable) -> Ints:
    """Return the rows of all atoms of residues with an impossible N-CA or CA-C bond, and of each impossible O.

    If the periodic box explains most of the overlong bonds, the residues of ``table`` are unwrapped first.
    """
    rows = np.flatnonzero(table.is_complete)
    backbone_rows = table.backbone_rows[rows]
    # CA stands in for a missing O, which repeats the CA-C bond.
    lacks_oxygen = backbone_rows[:, O_COLUMN] < 0
    backbone_rows[:, O_COLUMN] = np.where(lacks_oxygen, backbone_rows[:, CA_COLUMN], backbone_rows[:, O_COLUMN])

    def compute_bond_vectors() -> Floats:
        """Return the vectors N-CA, CA-C and C=O, with the shape (residues, 3, 3)."""
        return np.diff(table.atoms.xyz.take(backbone_rows, axis=0), axis=1)

    bond_vectors = compute_bond_vectors()
    squared_lengths = compute_dot_products(bond_vectors, bond_vectors)
    is_too_long = squared_lengths > _MAX_POSSIBLE_BOND_ANGSTROMS**2
    if is_too_long.any() and table.periodic_box is not None:
        minimum_images = bond_vectors[is_too_long] - round_to_lattice(bond_vectors[is_too_long], table.periodic_box)
        # A placeholder's image may be a bond's length from its residue by chance, but most are not.
        if _is_covalent_bond(minimum_images).mean() > 0.5:
            table.unwrap_residues()
            bond_vectors = compute_bond_vectors()
            squared_lengths = compute_dot_products(bond_vectors, bond_vectors)
    is_impossible = is_impossible_bond(squared_lengths)
    if not is_impossible.any():
        return rows[:0]
    is_in_invalid_residue = np.isin(table.residue_indices, rows[is_impossible[:, :2].any(axis=1)])
    return np.union1d(np.flatnonzero(is_in_invalid_residue), backbone_rows[is_impossible[:, 2], O_COLUMN])


def _has_wrapped_side_chain(table: ResidueTable) -> bool:
    """Return whether the periodic box of ``table`` separates an atom of a standard amino acid from its CA."""
    xyz = table.atoms.xyz
    alpha_rows = table.backbone_rows[table.residue_indices, CA_COLUMN]
    from_alpha = xyz - xyz.take(alpha_rows, axis=0)
    distant_rows = np.flatnonzero(
        (compute_dot_products(from_alpha, from_alpha) > _MAX_SIDE_CHAIN_ANGSTROMS**2) & (alpha_rows >= 0)
    )
    is_standard = [decode_name(name) in LETTERS_BY_NAME for name in table.atoms.residue_name[distant_rows].tolist()]
    if not any(is_standard) or table.periodic_box is None:
        return False
    vectors = from_alpha[distant_rows[is_standard]]
    minimum_images = vectors - round_to_lattice(vectors, table.periodic_box)
    return bool((compute_dot_products(minimum_images, minimum_images) < _MAX_SIDE_CHAIN_ANGSTROMS**2).all())
