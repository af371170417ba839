"""The report's inline SVG figures: a bond's predicted density, and a chain's chord diagram."""

from html import escape

import numpy as np

from hbindex.rotations import mixture
from hbindex.rotations.algebra import (
    invert_quaternions,
    multiply_quaternions,
    split_quaternions,
    to_quaternions,
    to_rotation_vectors,
)
from hbindex.support.arrays import Floats, mark_run_starts, normalise_vectors
from hbindex.validation.bond_check import OUTLIER_P_VALUE
from hbindex.validation.findings import Finding, Residue
from hbindex.validation.results import ReportModel

UNUSUAL_P_VALUE = 0.05  # a bond with a lower p-value is drawn in orange, unless it is an outlier

_DENSITY_SAMPLE_COUNT = 200
_OUTER_RING_PIXELS = 90  # its radius
_OUTER_RING_STEP_DEGREES = 30  # the outer ring's angle is a multiple of this, and the inner ring's is half of it

_DIAGRAM_WIDTH_PIXELS = 1000
_MARGIN_PIXELS = 20
_MAX_ARC_HEIGHT_PIXELS = 170
_STUB_HEIGHT_PIXELS = 40
_BASELINE_Y = _MAX_ARC_HEIGHT_PIXELS + 10
_MAX_RESIDUE_LABELS = 12


def draw_density_svg(predicted_density: Floats, observed_rotation: Floats) -> str:
    """Draw samples of one bond's mixture ``predicted_density``, and its rotation vector ``observed_rotation``.

    The predicted rotation is at the centre, and each point's radius is its true angle from that rotation.
    """
    x, y = _project_rotations(predicted_density, observed_rotation)
    angles = np.hypot(x, y)
    # The outer ring encloses the observed rotation and 90% of the samples, with a margin of 5%.
    enclosed_degrees = max(angles[-1], np.quantile(angles, 0.9), 1) * 1.05
    outer_degrees = min(_OUTER_RING_STEP_DEGREES * np.ceil(enclosed_degrees / _OUTER_RING_STEP_DEGREES), 180)
    x = x * _OUTER_RING_PIXELS / outer_degrees
    y = y * _OUTER_RING_PIXELS / outer_degrees
    dots = "".join(f"M{dot_x:.0f} {dot_y:.0f}h0" for dot_x, dot_y in zip(x[:-1], y[:-1], strict=True))
    elements = [
        '<svg class="density" viewBox="-104 -104 208 208" role="img" aria-label="Expected and observed rotations">'
    ]
    for fraction in (0.5, 1):
        radius = _OUTER_RING_PIXELS * fraction
        elements.append(f'<circle class="ring" r="{radius:g}"/>')
        elements.append(f'<text y="{-radius - 2:g}">{outer_degrees * fraction:g}°</text>')
    elements.append(f'<path class="expected" d="{dots}"/><circle class="observed" cx="{x[-1]:.0f}" r="5"/></svg>')
    return "".join(elements)


def _project_rotations(predicted_density: Floats, observed_rotation: Floats) -> tuple[Floats, Floats]:
    """Project samples of ``predicted_density``, followed by ``observed_rotation``, onto a plane: x and y in degrees.

    Rotations are taken relative to the predicted one, and the observed one defines the positive x axis. Each sample
    keeps its distance from the origin and its angle to that axis.
    """
    points, weights = mixture.sample_quaternions(predicted_density[None], _DENSITY_SAMPLE_COUNT)
    # Systematic resampling turns the weighted points into equally weighted ones.
    quantiles = (np.arange(_DENSITY_SAMPLE_COUNT) + 0.5) / _DENSITY_SAMPLE_COUNT * weights.sum()
    sample_indices = np.searchsorted(np.cumsum(weights[0]), quantiles)
    quaternions = np.vstack([points[0].T[sample_indices], to_quaternions(observed_rotation)])
    predicted_quaternion, _ = mixture.estimate_rotation(predicted_density[None])
    relative_quaternions = np.stack(
        multiply_quaternions(
            invert_quaternions(split_quaternions(predicted_quaternion)), split_quaternions(quaternions)
        ),
        axis=1,
    )
    vectors = np.degrees(to_rotation_vectors(relative_quaternions))

    x_axis = normalise_vectors(vectors[-1])
    x = vectors @ x_axis
    residuals = vectors - x[:, None] * x_axis
    principal_axis = np.linalg.eigh(residuals.T @ residuals).eigenvectors[:, -1]
    y = np.copysign(np.linalg.norm(residuals, axis=1), residuals @ principal_axis)
    return x, y


def draw_chord_svg(model: ReportModel, chain_index: int, findings: list[Finding]) -> str:
    """Draw chain ``chain_index`` of ``model`` as a line, broken at its gaps, with the bonds that it donates.

    A dot marks each peptide unit among the chain's ``findings``.
    """
    chain = model.chains[chain_index]
    positions = chain.positions
    x = (_MARGIN_PIXELS + (_DIAGRAM_WIDTH_PIXELS - 2 * _MARGIN_PIXELS) * positions / max(positions[-1], 1)).round(1)
    view_box = f"0 0 {_DIAGRAM_WIDTH_PIXELS} {_BASELINE_Y + 22}"
    elements = [f'<svg class="chords" viewBox="{view_box}" role="img" aria-label="Chord diagram">']
    elements += _draw_bond_paths(model, chain_index, x)

    segment_starts = np.flatnonzero(mark_run_starts(positions - np.arange(len(positions))))
    for segment_x in np.split(x, segment_starts[1:]):
        elements.append(f'<line x1="{segment_x[0]}" x2="{segment_x[-1]}" y1="{_BASELINE_Y}" y2="{_BASELINE_Y}"/>')
    for finding in findings:
        if finding.is_peptide_unit:
            title = escape(f"{finding.location_label}, p = {finding.p_value:.2g}")
            dot_x = x[finding.first_residue.residue_index]
            elements.append(f'<circle cx="{dot_x}" cy="{_BASELINE_Y}" r="5"><title>{title}</title></circle>')
    labels = chain.format_labels()
    labelled_indices = np.unique(np.linspace(0, len(positions) - 1, _MAX_RESIDUE_LABELS).astype(int))
    for residue_index in labelled_indices.tolist():
        label = escape(labels[residue_index].decode("latin-1"))
        elements.append(f'<text x="{x[residue_index]}" y="{_BASELINE_Y + 17}">{label}</text>')
    return "".join(elements) + "</svg>"


def _draw_bond_paths(model: ReportModel, chain_index: int, x: Floats) -> list[str]:
    """Draw each bond that chain ``chain_index`` of ``model`` donates: an arc within the chain, or else a stub.

    ``x`` has each residue's horizontal coordinate in pixels. Bonds with lower p-values come later, so lie on top.
    """
    chain = model.chains[chain_index]
    bond_indices = np.arange(model.bond_bounds[chain_index], model.bond_bounds[chain_index + 1])
    is_intrachain = model.bond_residues[bond_indices, 1, 0] == chain_index
    intrachain_residue_pairs = model.bond_residues[bond_indices[is_intrachain], :, 1]
    max_span = np.abs(np.diff(x[intrachain_residue_pairs])).max(initial=1)

    paths = []
    for bond_index in bond_indices[np.argsort(-model.p_values[bond_indices])]:
        (_, donor_index), (acceptor_chain_index, acceptor_index) = model.bond_residues[bond_index].tolist()
        if acceptor_chain_index == chain_index:
            left, right = sorted(x[[donor_index, acceptor_index]])
            span = right - left
            height = _MAX_ARC_HEIGHT_PIXELS * (span / max_span) ** 0.5
            path_data = f"M{left} {_BASELINE_Y}A{span / 2:.2f} {height:.1f} 0 0 1 {right} {_BASELINE_Y}"
        else:
            path_data = f"M{x[donor_index]} {_BASELINE_Y}v-{_STUB_HEIGHT_PIXELS}"
        p_value = model.p_values[bond_index]
        donor_label = Residue(chain, donor_index).format_label(chain)
        acceptor_label = Residue(model.chains[acceptor_chain_index], acceptor_index).format_label(chain)
        title = escape(f"{donor_label} → {acceptor_label}, p = {p_value:.2g}")
        paths.append(f'<path class="{_choose_css_class(p_value)}" d="{path_data}"><title>{title}</title></path>')
    return paths


def _choose_css_class(p_value: float) -> str:
    """Return the CSS class that colours a bond with this ``p_value``."""
    if p_value < OUTLIER_P_VALUE:
        return "outlier"
    return "unusual" if p_value < UNUSUAL_P_VALUE else "usual"
