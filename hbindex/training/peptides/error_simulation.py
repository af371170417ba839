"""Simulated modelling errors, to train the peptide check on.

An error rotates one peptide unit about its CA-CA axis by any angle. The neighbouring peptide units are then relaxed, as
refinement would relax them, with random stiffness.
"""

from dataclasses import replace

import numpy as np

from hbindex.geometry.backbone import Backbone
from hbindex.geometry.peptide_units import rotate_about_axes
from hbindex.support.arrays import Floats, Ints, compute_cross_products, compute_dot_products, normalise_vectors

_FLANK_LENGTH = 2  # peptide units on either side of an error that can move
_SEGMENT_LENGTH = 2 * _FLANK_LENGTH + 1  # peptide units
_RESIDUES_PER_ERROR = 22
_UNRELAXED_RATE = 0.12  # of the errors
_FLIP_RATE = 0.35  # of the errors are near 180°; the others have a uniform angle
_FLIP_SIGMA_RADIANS = 0.3
_ITERATION_COUNT = 9
_MAX_STEP_SIZE = 0.5  # Å or radians
_MAX_STEP_FRACTION = 0.9
_FINITE_DIFFERENCE_STEP = 1e-3
_SHIFT_PARAMETER_COUNT = 3 * (_SEGMENT_LENGTH + 1)  # x, y and z of each CA atom of a segment


def simulate_peptide_errors(backbone: Backbone, rng: np.random.Generator) -> tuple[Backbone, Floats]:
    """Return a copy of ``backbone`` with misoriented peptide units.

    Also return, for each residue, the error angle in radians of the peptide unit after it, which is 0 for most.
    """
    residues = _choose_segments(backbone, rng)
    error_count = len(residues)
    is_flip = rng.random(error_count) < _FLIP_RATE
    flip_angles = rng.normal(np.pi, _FLIP_SIGMA_RADIANS, error_count)
    uniform_angles = rng.uniform(-np.pi, np.pi, error_count)
    error_angles = np.where(is_flip, flip_angles, uniform_angles)

    n, ca, c, o = (atoms.copy() for atoms in (backbone.n, backbone.ca, backbone.c, backbone.o))
    carbonyl_residues = residues[:, :-1]
    amide_residues = residues[:, 1:]
    segments = _HingedSegments(
        ca=ca[residues],
        peptide_atoms=np.stack([c[carbonyl_residues], o[carbonyl_residues], n[amide_residues]]),
        first_n=n[residues[:, 0]],
        last_c=c[residues[:, -1]],
    )
    ca_shifts, rotation_angles = segments.relax_geometry(error_angles, rng)
    c[carbonyl_residues], o[carbonyl_residues], n[amide_residues] = segments.compute_atoms(ca_shifts, rotation_angles)
    ca[residues] += ca_shifts
    angle_by_residue = np.zeros(len(ca))
    angle_by_residue[carbonyl_residues[:, _FLANK_LENGTH]] = error_angles
    return replace(backbone, n=n, ca=ca, c=c, o=o), angle_by_residue


def _choose_segments(backbone: Backbone, rng: np.random.Generator) -> Ints:
    """Choose disjoint, unbroken segments of ``backbone`` with all their O atoms. Return a row of residues for each."""
    residue_count = len(backbone.ca)
    block_starts = np.arange(0, residue_count, _RESIDUES_PER_ERROR)
    starts = block_starts + rng.integers(0, _RESIDUES_PER_ERROR - _SEGMENT_LENGTH - 1, len(block_starts))
    residues = starts[starts < residue_count - _SEGMENT_LENGTH, None] + np.arange(_SEGMENT_LENGTH + 1)
    is_contiguous = (np.diff(backbone.positions[residues]) == 1).all(axis=1)
    is_in_one_chain = np.ptp(backbone.chain_index[residues], axis=1) == 0
    has_oxygens = ~np.isnan(backbone.o[residues, 0]).any(axis=1)
    return np.asarray(residues[is_contiguous & is_in_one_chain & has_oxygens])


def _split_parameters(parameters: Floats) -> tuple[Floats, Floats]:
    """Split the last axis of ``parameters`` into CA shifts, shape (..., CA atoms, 3), and rotation angles."""
    ca_shifts = parameters[..., :_SHIFT_PARAMETER_COUNT].reshape(*parameters.shape[:-1], _SEGMENT_LENGTH + 1, 3)
    return ca_shifts, parameters[..., _SHIFT_PARAMETER_COUNT:]


class _HingedSegments:
    """For each error, a segment of rigid peptide units hinged at their CA atoms. The outermost CA atoms are fixed."""

    def __init__(self, ca: Floats, peptide_atoms: Floats, first_n: Floats, last_c: Floats) -> None:
        """Record the rigid geometry of each peptide unit in its local frame.

        ``ca`` has shape (errors, CA atoms, 3). ``peptide_atoms`` is C, O and N, shape (3, errors, peptide units, 3).
        ``first_n`` and ``last_c``, shape (errors, 3), are the fixed atoms bonded to the outermost CA atoms.
        """
        self._ca = ca.astype(np.float32)
        self._end_atoms = first_n.astype(np.float32), last_c.astype(np.float32)
        midpoints = (ca[:, 1:] + ca[:, :-1]) / 2
        displacements = peptide_atoms - midpoints
        x_axes = normalise_vectors(np.diff(ca, axis=1))
        # Towards O.
        y_axes = normalise_vectors(
            displacements[1] - compute_dot_products(displacements[1], x_axes)[..., None] * x_axes
        )
        local_coordinates = [
            compute_dot_products(displacements, axes)
            for axes in (x_axes, y_axes, compute_cross_products(x_axes, y_axes))
        ]
        self._local_coordinates = np.stack(local_coordinates).astype(np.float32)[..., None]
        self._y_axes = y_axes.astype(np.float32)

    def compute_atoms(
        self, ca_shifts: Floats, rotation_angles: Floats, atom_slice: slice = slice(None)
    ) -> list[Floats]:
        """Return the ``atom_slice`` of C, O and N after applying ``ca_shifts`` in Å and ``rotation_angles`` in radians.

        Both arrays may have extra leading axes.
        """
        ca = self._ca + ca_shifts
        midpoints = (ca[..., 1:, :] + ca[..., :-1, :]) / 2
        x_axes = normalise_vectors(np.diff(ca, axis=-2))
        y_axes = normalise_vectors(self._y_axes - compute_dot_products(self._y_axes, x_axes)[..., None] * x_axes)
        y_axes = rotate_about_axes(y_axes, x_axes, rotation_angles)
        z_axes = compute_cross_products(x_axes, y_axes)
        local_coordinates = self._local_coordinates[:, atom_slice].swapaxes(0, 1)
        return [midpoints + x * x_axes + y * y_axes + z * z_axes for x, y, z in local_coordinates]

    def _compute_distances(self, parameters: Floats) -> Floats:
        """Return the restrained distances at ``parameters``: each CA to CA, and each N to C of one residue.

        The N to C distance stands for the bond angle at the CA between them.
        """
        ca_shifts, rotation_angles = _split_parameters(parameters)
        c, n = self.compute_atoms(ca_shifts, rotation_angles, atom_slice=slice(0, 3, 2))
        first_n, last_c = (np.broadcast_to(atom[:, None], (*c.shape[:-2], 1, 3)) for atom in self._end_atoms)
        n_to_c = np.concatenate([c, last_c], axis=-2) - np.concatenate([first_n, n], axis=-2)
        vectors = np.concatenate([np.diff(self._ca + ca_shifts, axis=-2), n_to_c], axis=-2)
        return np.asarray(np.sqrt(compute_dot_products(vectors, vectors)))

    def relax_geometry(self, error_angles: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Return the smallest CA shifts and rotation angles that restore the restrained distances, by Gauss-Newton.

        Each middle peptide unit is held at its ``error_angles``. The mobility of the CA atoms, the mobility of the
        other peptide units, and the strictness of the restraints are random for each error.
        """
        error_count = len(error_angles)
        parameter_count = _SHIFT_PARAMETER_COUNT + _SEGMENT_LENGTH
        error_index = _SHIFT_PARAMETER_COUNT + _FLANK_LENGTH
        parameters = np.zeros((error_count, parameter_count), np.float32)
        target_distances = self._compute_distances(parameters)
        parameters[:, error_index] = error_angles
        inner_shift_indices = np.arange(3, _SHIFT_PARAMETER_COUNT - 3)
        flank_angle_indices = np.r_[_SHIFT_PARAMETER_COUNT:error_index, error_index + 1 : parameter_count]
        free_indices = np.concatenate([inner_shift_indices, flank_angle_indices])

        # A mobility is a parameter's prior variance: one draw for all angles and one for all shifts, with some jitter.
        is_shift = free_indices < _SHIFT_PARAMETER_COUNT
        mobilities = np.exp(rng.normal(0, 0.8, (error_count, 2)))[:, is_shift.astype(int)]
        jitter = np.exp(rng.normal(0, 0.3, mobilities.shape))
        is_relaxed = rng.random((error_count, 1)) > _UNRELAXED_RATE
        mobilities *= jitter * is_relaxed
        restraint_variances = np.exp(rng.uniform(np.log(1e-4), np.log(3e-2), (error_count, 1, 1)))
        regulariser = restraint_variances * np.eye(target_distances.shape[1])

        perturbations = _FINITE_DIFFERENCE_STEP * np.eye(parameter_count, dtype=np.float32)[free_indices, None]
        for _ in range(_ITERATION_COUNT):
            distances = self._compute_distances(parameters)
            differences = self._compute_distances(parameters + perturbations) - distances
            jacobian = (differences / _FINITE_DIFFERENCE_STEP).transpose(1, 2, 0)
            weighted_jacobian = jacobian * mobilities[:, None]
            residuals = (target_distances - distances)[..., None] + jacobian @ parameters[:, free_indices, None]
            multipliers = np.linalg.solve(weighted_jacobian @ jacobian.mT + regulariser, residuals)
            step = (weighted_jacobian.mT @ multipliers)[..., 0] - parameters[:, free_indices]
            step_sizes = np.abs(step).max(axis=1, keepdims=True) + 1e-9
            parameters[:, free_indices] += step * np.minimum(_MAX_STEP_FRACTION, _MAX_STEP_SIZE / step_sizes)
        return _split_parameters(parameters)
