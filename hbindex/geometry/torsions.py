"""Backbone and side-chain torsion angles, in degrees. NaN stands for an angle that is not defined."""

import numpy as np

from hbindex.geometry.backbone import Backbone
from hbindex.structure.chain import Chain
from hbindex.support.arrays import Floats, Ints, compute_cross_products, compute_dot_products, normalise_vectors

_MAX_CIS_OMEGA_DEGREES = 90
# The atoms after N, CA and CB along each side chain: χk is the torsion of four consecutive ones.
CHI_ATOMS = {
    "C": "SG",
    "D": "CG OD1",
    "E": "CG CD OE1",
    "F": "CG CD1",
    "H": "CG ND1",
    "I": "CG1 CD1",
    "K": "CG CD CE NZ",
    "L": "CG CD1",
    "M": "CG SD CE",
    "N": "CG OD1",
    "P": "CG CD",
    "Q": "CG CD OE1",
    "R": "CG CD NE CZ",
    "S": "OG",
    "T": "OG1",
    "V": "CG1",
    "W": "CG CD1",
    "Y": "CG CD1",
}
_MAX_PATH_LENGTH = 7  # N, CA, CB and at most four more atoms
# By one-letter code as a byte: the atom names on the path whose torsions are χ1 to χ4.
_CHI_PATHS = np.zeros((256, _MAX_PATH_LENGTH), "S8")
for _letter, _names in CHI_ATOMS.items():
    _CHI_PATHS[ord(_letter), : 3 + len(_names.split())] = ["N", "CA", "CB", *_names.split()]
# Residue, atom name and path index of selenomethionine's selenium, and of isoleucine's CD1 as force fields name it.
_ATOM_ALIASES = (("M", b"SE", 4), ("I", b"CD", 4))


def compute_dihedrals(a: Floats, b: Floats, c: Floats, d: Floats) -> Floats:
    """Compute the dihedral angles of the points ``a``, ``b``, ``c`` and ``d``, each (..., 3), in degrees."""
    axis = normalise_vectors(c - b)
    first_normal = compute_cross_products(b - a, axis)
    second_normal = compute_cross_products(axis, d - c)
    sine_term = compute_dot_products(compute_cross_products(first_normal, second_normal), axis)
    return np.asarray(np.degrees(np.arctan2(sine_term, compute_dot_products(first_normal, second_normal))))


def compute_backbone_torsions(backbone: Backbone) -> Floats:
    """Compute φ, ψ and ω of ``backbone`` in degrees, shape (residues, 3). ω is of the peptide bond after a residue."""
    rows = np.flatnonzero(backbone.linked)
    next_rows = backbone.offset_indices(rows, 1)
    n, ca, c = (atoms[rows] for atoms in (backbone.n, backbone.ca, backbone.c))
    next_n, next_ca, next_c = (atoms[next_rows] for atoms in (backbone.n, backbone.ca, backbone.c))
    angles = np.full((len(backbone.ca), 3), np.nan)
    angles[next_rows, 0] = compute_dihedrals(c, next_n, next_ca, next_c)
    angles[rows, 1] = compute_dihedrals(n, ca, c, next_n)
    angles[rows, 2] = compute_dihedrals(ca, c, next_n, next_ca)
    return angles


def compute_turn_torsions(backbone: Backbone, acceptor_rows: Ints) -> Floats:
    """Compute φ and ψ of the two residues after each of ``acceptor_rows``, which are the middle of a β-turn.

    The shape is (turns, 4), in degrees. All four are NaN if the peptide bond between the two residues is cis.
    """
    path = []
    for step in range(4):
        rows = backbone.offset_indices(acceptor_rows, step)
        path += [backbone.n[rows], backbone.ca[rows], backbone.c[rows]]
    # Five consecutive torsions, starting from the acceptor's C: φ, ψ, ω, φ, ψ.
    angles = compute_dihedrals(*(np.stack(path[start : start + 5], axis=1) for start in range(2, 6)))
    is_cis = np.abs(angles[:, 2:3]) < _MAX_CIS_OMEGA_DEGREES
    return np.where(is_cis, np.nan, angles[:, [0, 1, 3, 4]])


def compute_side_chain_torsions(chain: Chain) -> Floats:
    """Compute χ1 to χ4 of ``chain`` in degrees, shape (residues, 4), with NaN where an atom is absent."""
    atoms = chain.atoms
    residue_count = len(chain.sequence)
    if atoms is None or not (atoms.name == b"CB").any():
        return np.full((residue_count, 4), np.nan)
    letters = np.frombuffer(chain.sequence.encode(), np.uint8)[atoms.residue_index]
    is_on_path = _CHI_PATHS.view("<u8")[letters] == atoms.name.view("<u8")[:, None]
    for letter, name, path_index in _ATOM_ALIASES:
        is_on_path[:, path_index] |= (letters == ord(letter)) & (atoms.name == name)
    atom_indices, path_indices = np.nonzero(is_on_path)
    path = np.full((residue_count, _MAX_PATH_LENGTH, 3), np.nan)
    path[atoms.residue_index[atom_indices], path_indices] = atoms.xyz[atom_indices]
    return compute_dihedrals(path[:, :4], path[:, 1:5], path[:, 2:6], path[:, 3:])
