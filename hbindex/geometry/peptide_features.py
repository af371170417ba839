"""The peptide network's inputs: the CA trace around a peptide unit, and its bonds and clashes at each rotation angle.

No input depends on the peptide unit's current angle. Refinement distorts the two adjacent peptide units to fit an
error, so they contribute only through a CB atom that they position and the bond partners that they occupy.
"""

import numpy as np

from hbindex.geometry.backbone import Backbone
from hbindex.geometry.hbonds import compute_energy
from hbindex.geometry.peptide_units import CA, CB, MAX_CIS_CA_DISTANCE, MOVING_ATOMS, C, H, N, O, PeptideUnits
from hbindex.geometry.rings import compute_ring_offset
from hbindex.structure.residues import GAP_CODE, LETTER_CODES
from hbindex.support.arrays import (
    Array,
    Floats,
    Ints,
    compute_cross_products,
    compute_dot_products,
    compute_offsets,
    normalise_vectors,
)

ANGLE_COUNT = 24  # the rotation angles at which a peptide unit is evaluated
ROTATION_ANGLES = np.arange(ANGLE_COUNT) * 2 * np.pi / ANGLE_COUNT
WINDOW_SIZE = 10  # residues; the peptide unit lies between the middle two
RESIDUE_CODE_COUNT = GAP_CODE + 1

# Each pair is an atom of the rotating peptide unit and an atom of its neighbour.
_ACCEPTOR_ENERGY_PAIRS = [(O, N), (C, H), (O, H), (C, N)]
_DONOR_ENERGY_PAIRS = [(N, O), (H, C), (H, O), (N, C)]
_CLASH_PAIRS = [(O, O), (O, CA), (O, CB), (H, H), (H, CA), (H, CB)]
_ROTATING_ATOMS, _NEIGHBOUR_ATOMS = np.array(_ACCEPTOR_ENERGY_PAIRS + _DONOR_ENERGY_PAIRS + _CLASH_PAIRS).T
_CLASHES = slice(8, None)  # among both the atom pairs and the channels
CONTACT_CHANNELS = 2 * 4 + len(_CLASH_PAIRS)

# A squared distance is a linear combination of 1, cos and sin of the rotation angle.
_ANGLE_BASIS = np.stack([np.ones(ANGLE_COUNT), np.cos(ROTATION_ANGLES), np.sin(ROTATION_ANGLES)]).astype(np.float32)
_MIN_SQUARED_DISTANCE = 2.5  # Å²; smaller values are clipped
_SQUARED_CONTACT_DISTANCES = np.array([9, 10, 11, 5, 8, 8], np.float32)[:, None, None]  # Å², by clash pair
_MAX_CLASH_RATIO = 1.4  # of the squared contact distance to the squared distance, before it is cubed
_MAX_ABSOLUTE_ENERGY = 4  # kcal/mol
_MAX_HELICAL_OFFSET = 4  # peptide units from acceptor to donor, for a bond in a turn or a helix
_BATCH_SIZE = 1000  # peptide units: few enough for the CPU cache, and for BLAS not to start threads


def build_network_inputs(
    backbone: Backbone, letters: Ints, peptide_units: PeptideUnits, neighbours: tuple[Ints, Ints]
) -> dict[str, Array]:
    """Build the peptide network's inputs, with one row for each of the ``peptide_units`` of ``backbone``.

    ``letters`` has each residue's one-letter code as a byte, and ``neighbours`` is from
    ``PeptideUnits.find_neighbours``. The keys are stored in ONNX files as input names.
    """
    window_rows = _find_window_rows(backbone, peptide_units)
    return {
        "residues": np.where(window_rows >= 0, LETTER_CODES[letters[window_rows]], GAP_CODE).astype(np.int64),
        "trace": _compute_trace_features(backbone, peptide_units, window_rows),
        "contacts": _compute_contact_features(backbone, peptide_units, *neighbours),
    }


def _find_window_rows(backbone: Backbone, peptide_units: PeptideUnits) -> Ints:
    """Return the ``WINDOW_SIZE`` rows of ``backbone`` around each of ``peptide_units``, with -1 past a chain break."""
    successors, predecessors = np.full((2, len(backbone.ca) + 1), -1)
    successors[peptide_units.rows] = peptide_units.next_rows
    predecessors[peptide_units.next_rows] = peptide_units.rows
    columns = [peptide_units.rows, peptide_units.next_rows]
    while len(columns) < WINDOW_SIZE:
        columns = [predecessors[columns[0]], *columns, successors[columns[-1]]]
    return np.stack(columns, axis=1)


def _compute_trace_features(backbone: Backbone, peptide_units: PeptideUnits, window_rows: Ints) -> Floats:
    """Describe the CA atoms at ``window_rows`` in each peptide unit's frame, shape (peptide units, features)."""
    is_present = (window_rows >= 0)[..., None]
    ca = peptide_units.to_local_frames(slice(None), backbone.ca.take(window_rows, axis=0))
    ca = (ca * is_present).astype(np.float32)
    steps = np.diff(ca, axis=1) * (is_present[:, 1:] & is_present[:, :-1])
    directions = normalise_vectors(steps)
    normals = compute_cross_products(directions[:, :-1], directions[:, 1:])
    features = [
        ca / 6,
        directions * 2,
        compute_dot_products(directions[:, :-1], directions[:, 1:]) * 3,  # bend angles
        compute_dot_products(normals[:, :-1], normals[:, 1:]) * 2,  # torsions: the cosine term
        compute_dot_products(normals[:, :-1], directions[:, 2:]) * 2,  # torsions: the sine term
        compute_dot_products(directions, directions)
        * (compute_dot_products(steps, directions) < MAX_CIS_CA_DISTANCE),  # 1 for a cis peptide
    ]
    flattened = [feature.reshape(len(ca), np.prod(feature.shape[1:])) for feature in features]
    return np.concatenate(flattened, axis=1, dtype=np.float32)


def _compute_bond_weights(backbone: Backbone, peptide_units: PeptideUnits, rotating: Ints, fixed: Ints) -> Floats:
    """Compute the weight of each pair of ``rotating`` and ``fixed`` peptide units in the eight energy channels.

    The shape is (2, 4, pairs), in the order of ``_compute_contact_features``.
    """
    rotating_rows = peptide_units.rows[rotating]
    fixed_rows = peptide_units.rows[fixed]
    differences = backbone.positions[fixed_rows] - backbone.positions[rotating_rows]
    separations = compute_ring_offset(differences, backbone.ring_size[rotating_rows])
    separations[backbone.chain_index[rotating_rows] != backbone.chain_index[fixed_rows]] = 0

    weights = np.empty((2, 4, len(rotating)), np.float32)
    roles = (rotating, fixed, separations), (fixed, rotating, -separations)
    for role, (acceptors, donors, donor_offsets) in enumerate(roles):
        can_bond = peptide_units.can_accept[acceptors] & peptide_units.can_donate[donors]
        displacements = peptide_units.atoms[acceptors[:, None], [O, C, O, C]]
        displacements -= peptide_units.atoms[donors[:, None], [N, H, H, N]]
        inverse_distances = (
            1 / np.sqrt(compute_dot_products(displacements, displacements).clip(min=_MIN_SQUARED_DISTANCE)).T
        )
        current_strengths = (-compute_energy(*inverse_distances)).clip(0, _MAX_ABSOLUTE_ENERGY) * can_bond
        # The kcal/mol that the fixed peptide unit gets from all but the rotating one.
        competing_strengths = np.bincount(fixed, current_strengths, len(peptide_units))[fixed] - current_strengths
        is_helical = (donor_offsets > 0) & (donor_offsets <= _MAX_HELICAL_OFFSET)
        weights[role] = can_bond & is_helical, can_bond & ~is_helical, can_bond / (1 + competing_strengths**4), can_bond
    return weights


def _compute_contact_features(backbone: Backbone, peptide_units: PeptideUnits, rotating: Ints, fixed: Ints) -> Floats:
    """Compute bond energies and clashes at each rotation angle, shape (peptide units, channels, angles).

    ``rotating`` and ``fixed`` are the pairs from ``PeptideUnits.find_neighbours``. The C=O and then the N-H have four
    channels each: the strongest bond in a helix or turn, the strongest other bond, the strongest bond to an atom with
    no other partner, and the total repulsion. The remaining channels are the sum for each of ``_CLASH_PAIRS``.
    """
    # A peptide unit is planar, so a moving atom has an x on the axis and a signed radius, positive towards O.
    moving_atoms = peptide_units.to_local_frames(slice(None), peptide_units.atoms[:, MOVING_ATOMS])
    x, y, z = moving_atoms.transpose(2, 1, 0).astype(np.float32)
    radii = (y * y[O] + z * z[O]) / np.sqrt(y[O] ** 2 + z[O] ** 2 + 1e-12)
    fixed_atoms = peptide_units.to_local_frames(rotating, peptide_units.atoms.take(fixed, axis=0)).astype(np.float32)

    weights = _compute_bond_weights(backbone, peptide_units, rotating, fixed)
    pair_bounds = compute_offsets(np.bincount(rotating, minlength=len(peptide_units)))
    features = np.zeros((len(peptide_units), CONTACT_CHANNELS, ANGLE_COUNT), np.float32)
    for start in range(0, len(peptide_units), _BATCH_SIZE):
        # Sort by descending neighbour count, so that the peptide units with a neighbour of each rank are a prefix.
        neighbour_counts = np.diff(pair_bounds[start : start + _BATCH_SIZE + 1])
        order = start + np.argsort(-neighbour_counts, kind="stable")
        batch_x = x[:, order][_ROTATING_ATOMS]
        batch_radii = radii[:, order][_ROTATING_ATOMS]
        channels = np.zeros((CONTACT_CHANNELS, len(order), ANGLE_COUNT), np.float32)
        for rank in range(neighbour_counts.max()):
            prefix = slice((neighbour_counts > rank).sum())
            pair_indices = pair_bounds[order[prefix]] + rank
            fixed_x, fixed_y, fixed_z = fixed_atoms.take(pair_indices, axis=0).T[:, _NEIGHBOUR_ATOMS]
            radius = batch_radii[:, prefix]
            coefficients = (
                (fixed_x - batch_x[:, prefix]) ** 2 + fixed_y * fixed_y + fixed_z * fixed_z + radius * radius,
                -2 * radius * fixed_y,
                -2 * radius * fixed_z,
            )
            squared_distances = np.stack(coefficients, axis=2) @ _ANGLE_BASIS
            _accumulate_neighbour(channels[:, prefix], squared_distances, weights[:, :, pair_indices, None])
        features[order] = channels.transpose(1, 0, 2)
    return features


def _accumulate_neighbour(channels: Floats, squared_distances: Floats, weights: Floats) -> None:
    """Add one neighbour of each peptide unit to ``channels``, in place, with its bond ``weights``.

    ``squared_distances`` has shape (atom pairs, peptide units, angles), in Å², and is overwritten.
    """
    np.maximum(squared_distances, _MIN_SQUARED_DISTANCE, out=squared_distances)
    inverse_squares = np.reciprocal(squared_distances, out=squared_distances)
    clash_ratios = np.minimum(inverse_squares[_CLASHES] * _SQUARED_CONTACT_DISTANCES, _MAX_CLASH_RATIO)
    channels[_CLASHES] += clash_ratios * clash_ratios * clash_ratios
    inverse_distances = np.sqrt(inverse_squares[: _CLASHES.start]).reshape(2, 4, *inverse_squares.shape[1:])
    for role in range(2):
        energies = compute_energy(*inverse_distances[role]).clip(-_MAX_ABSOLUTE_ENERGY, _MAX_ABSOLUTE_ENERGY)
        bond_channels = channels[4 * role : 4 * role + 3]
        np.maximum(bond_channels, -weights[role, :3] * energies, out=bond_channels)
        channels[4 * role + 3] += weights[role, 3] * np.maximum(energies, 0)
