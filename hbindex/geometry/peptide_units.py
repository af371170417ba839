"""Peptide units: the planar groups of C and O of one residue with N and H of the next.

Each has a local frame that depends only on CA atoms. In that frame its one degree of freedom is its rotation angle
about the x axis, which passes through its two CA atoms.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hbindex.geometry.backbone import Backbone
from hbindex.structure.chain import Chain
from hbindex.structure.ideal_atoms import approximate_beta_offsets, approximate_oxygens
from hbindex.structure.residues import get_chirality, mask_placeholders
from hbindex.support.arrays import Bools, Floats, Ints, compute_cross_products, compute_dot_products, normalise_vectors
from hbindex.support.neighbour_search import find_close_pairs

C, O, N, H, CA, CB = range(6)  # noqa: E741
MOVING_ATOMS = slice(C, H + 1)
CATEGORY_COUNT = 4  # the values of ``PeptideUnits.assign_categories``
MAX_CIS_CA_DISTANCE = 3.3  # Å
# Between the midpoints of two peptide units. Beyond it, no rotation brings their atoms into a bond or a clash.
_NEIGHBOUR_CUTOFF_ANGSTROMS = 7.0


def rotate_about_axes(vectors: Floats, axes: Floats, angles: Floats) -> Floats:
    """Rotate ``vectors`` by ``angles``, in radians and right-handed, about the unit vectors ``axes``. All broadcast."""
    parallel = compute_dot_products(vectors, axes)[..., None] * axes
    cosines = np.cos(angles)[..., None]
    sines = np.sin(angles)[..., None]
    return np.asarray(parallel + (vectors - parallel) * cosines + compute_cross_products(axes, vectors) * sines)


def classify_residues(chains: Sequence[Chain]) -> tuple[Ints, Bools]:
    """Return the one-letter code of each residue of ``chains`` as a byte, and whether the residue's chain is all D.

    Placeholder residues are X. A D residue in a chain that is not all D is G, because glycine allows its torsions.
    """
    letters = np.frombuffer("".join(mask_placeholders(chain.sequence) for chain in chains).encode(), np.uint8)
    is_mirrored = np.repeat([chain.all_d for chain in chains], [len(chain.sequence) for chain in chains])
    names = np.concatenate([chain.residue_names for chain in chains], dtype="S8")
    distinct_names = np.unique(names.view(np.uint64)).view("S8")
    d_names = [name for name in distinct_names if get_chirality(name.decode("latin-1")) == "D"]
    return np.where(np.isin(names, d_names) & ~is_mirrored, np.uint8(ord("G")), letters), is_mirrored


@dataclass(frozen=True)
class PeptideUnits:
    """The atoms and local frames of a backbone's peptide units, with one row per peptide unit."""

    rows: Ints  # the backbone row of the residue with the C=O
    next_rows: Ints  # the backbone row of the residue with the N-H
    atoms: Floats  # (n, 6, 3) Å: C, O, N, H, and the CA and CB before the C=O; glycine's CB is at its CA
    midpoints: Floats  # (n, 3) Å, halfway between the two CA atoms
    frames: Floats  # (n, 3, 3) columns: x along the axis, y towards the preceding CA; left-handed in an all-D chain
    can_accept: Bools
    can_donate: Bools

    @classmethod
    def from_backbone(cls, backbone: Backbone, letters: Ints, is_mirrored: Bools) -> PeptideUnits:
        """Extract the peptide units of ``backbone``. ``letters`` and ``is_mirrored`` are from ``classify_residues``."""
        rows = np.flatnonzero(backbone.linked)
        next_rows = backbone.offset_indices(rows, 1)
        n, ca, c, o = (atoms.take(rows, axis=0) for atoms in (backbone.n, backbone.ca, backbone.c, backbone.o))
        next_n = backbone.n.take(next_rows, axis=0)
        next_ca = backbone.ca.take(next_rows, axis=0)
        has_oxygen = ~np.isnan(o[:, 0])
        o[~has_oxygen] = approximate_oxygens(ca, c, next_n)[~has_oxygen]
        handedness = np.where(is_mirrored[rows], -1, 1)[:, None]
        cb = ca + approximate_beta_offsets(n, ca, c, handedness) * (letters[rows, None] != ord("G"))
        next_h = next_n + normalise_vectors(c - o)

        # The y axis points towards the preceding CA. Without one it uses the following CA, and without either, the O.
        predecessors = np.full(len(backbone.ca), -1)
        predecessors[next_rows] = rows
        following_rows = np.where(backbone.linked[next_rows], backbone.offset_indices(next_rows, 1), -1)
        reference_rows = np.where(predecessors[rows] >= 0, predecessors[rows], following_rows)
        to_reference = np.where(reference_rows[:, None] >= 0, backbone.ca.take(reference_rows, axis=0), o) - ca
        x_axes = normalise_vectors(next_ca - ca)
        y_axes = normalise_vectors(to_reference - compute_dot_products(to_reference, x_axes)[:, None] * x_axes)
        return cls(
            rows=rows,
            next_rows=next_rows,
            atoms=np.stack([c, o, next_n, next_h, ca, cb], axis=1),
            midpoints=(ca + next_ca) / 2,
            frames=np.stack([x_axes, y_axes, handedness * compute_cross_products(x_axes, y_axes)], axis=2),
            can_accept=has_oxygen,
            can_donate=has_oxygen & backbone.has_hydrogen[next_rows],
        )

    def __len__(self) -> int:
        return len(self.rows)

    def assign_categories(self) -> Ints:
        """Return each peptide unit's category for calibration.

        It is 1 at either end of a linked segment, 2 next to those, 3 for any other cis peptide, and 0 for the rest.
        """
        is_terminal = ~np.isin(self.rows, self.next_rows) | ~np.isin(self.next_rows, self.rows)
        follows_terminal = np.isin(self.rows, self.next_rows[is_terminal])
        precedes_terminal = np.isin(self.next_rows, self.rows[is_terminal])
        ca_to_midpoint = self.midpoints - self.atoms[:, CA]
        is_cis = compute_dot_products(ca_to_midpoint, ca_to_midpoint) < (MAX_CIS_CA_DISTANCE / 2) ** 2
        return np.select([is_terminal, follows_terminal | precedes_terminal, is_cis], range(1, CATEGORY_COUNT))

    def to_local_frames(self, indices: Ints | slice, points: Floats) -> Floats:
        """Transform ``points``, of shape (indices, n, 3), into the frames of the peptide units at ``indices``."""
        return np.asarray((points - self.midpoints[indices, None]) @ self.frames[indices])

    def compute_angles(self) -> Floats:
        """Compute each peptide unit's rotation angle in radians: that of its O about the local x axis, from y."""
        _, y, z = self.to_local_frames(slice(None), self.atoms[:, O : O + 1])[:, 0].T
        return np.asarray(np.arctan2(z, y))

    def compute_rotated_atoms(self, rotation_angles: Floats) -> Floats:
        """Return C, O, N and H, shape (n, 4, 3), after adding ``rotation_angles`` (radians) to the current angles."""
        x_axes, y_axes, z_axes = self.frames.transpose(2, 0, 1)
        handedness = np.sign(compute_dot_products(compute_cross_products(x_axes, y_axes), z_axes))
        midpoints = self.midpoints[:, None]
        displacements = self.atoms[:, MOVING_ATOMS] - midpoints
        return midpoints + rotate_about_axes(displacements, x_axes[:, None], (handedness * rotation_angles)[:, None])

    def find_neighbours(self, model_indices: Ints) -> tuple[Ints, Ints]:
        """Return the index pairs of peptide units that can interact and share no CA, sorted and in both orders.

        ``model_indices`` has one element per backbone row. Only peptide units with the same value are paired.
        """
        models = model_indices[self.rows]
        first, second = find_close_pairs(self.midpoints, models, self.midpoints, models, _NEIGHBOUR_CUTOFF_ANGSTROMS)
        is_adjacent = (self.next_rows[first] == self.rows[second]) | (self.rows[first] == self.next_rows[second])
        is_neighbour = (first != second) & ~is_adjacent
        return first[is_neighbour], second[is_neighbour]
