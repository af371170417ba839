"""The JSON data from which ``templates/page.js`` draws a model in 3D.

A polyline is a list of ``[x, y, z]`` points in Å, with None at each break.
"""

from html import escape
from typing import Any

import numpy as np

from hbindex.support.arrays import Floats, compute_cross_products, compute_offsets, normalise_vectors
from hbindex.validation.findings import C_INDEX, CA_INDEX, N_INDEX, O_INDEX, Finding, Residue
from hbindex.validation.results import ReportModel

_CAMERA_DISTANCE = 0.95  # from a finding, in widths of the view
_VIEW_MARGIN_ANGSTROMS = 3


def build_scene(model: ReportModel) -> dict[str, Any]:
    """Build the viewer's data for ``model``: backbone and bond polylines, hover labels, bounding cube and findings."""
    backbone_polyline: list[list[float] | None] = []
    hover_labels: list[str | None] = []  # one per point of the polyline
    for chain in model.chains:
        is_segment_end = np.diff(chain.positions, append=-1) != 1
        for residue_index, points in enumerate(_round_coordinates(chain.backbone[:, :O_INDEX])):
            label = f"{chain.name} {Residue(chain, residue_index).format_label(chain)}"
            backbone_polyline += points
            hover_labels += [escape(label, quote=False)] * len(points)  # Plotly interprets some HTML tags
            if is_segment_end[residue_index]:
                backbone_polyline.append(None)
                hover_labels.append(None)

    atoms = np.concatenate([chain.backbone for chain in model.chains])
    chain_starts = compute_offsets([len(chain.sequence) for chain in model.chains])
    donors, acceptors = (chain_starts[model.bond_residues[..., 0]] + model.bond_residues[..., 1]).T
    bond_atoms = np.stack([atoms[donors, N_INDEX], atoms[acceptors, O_INDEX], atoms[acceptors, C_INDEX]], axis=1)
    min_corner = atoms[:, CA_INDEX].min(axis=0)
    max_corner = atoms[:, CA_INDEX].max(axis=0)
    return {
        "backbone": backbone_polyline,
        "hoverLabels": hover_labels,
        "bonds": [point for bond in _round_coordinates(bond_atoms) for point in (*bond, None)],
        "centre": _round_coordinates((min_corner + max_corner) / 2),
        "radius": round((max_corner - min_corner).max() / 2 + _VIEW_MARGIN_ANGSTROMS, 2),
        "findings": [_build_finding_view(finding) for finding in model.findings],
    }


def _build_finding_view(finding: Finding) -> dict[str, Any]:
    """Build the viewer's data for ``finding``: its polyline, the polyline after repair, and a close-up camera."""
    start, end = finding.endpoint_coordinates
    if finding.is_peptide_unit:
        carbonyl_residue = finding.first_residue
        peptide_atoms = np.vstack(
            [finding.first_residue.backbone_coordinates[C_INDEX:], finding.second_residue.backbone_coordinates[N_INDEX]]
        )
        polyline = _build_peptide_polyline(start, peptide_atoms, end)
        repaired_polyline = _build_peptide_polyline(start, finding.compute_repaired_atoms(), end)
    else:
        carbonyl_residue = finding.second_residue
        polyline = _round_coordinates(finding.endpoint_coordinates)
        repaired_polyline = []

    # The camera is nearly perpendicular to the axis, so that the peptide unit or bond is not seen end on.
    axis = normalise_vectors(end - start)
    normal = normalise_vectors(
        compute_cross_products(axis, carbonyl_residue.backbone_coordinates[C_INDEX] - start) + 1e-6
    )
    camera = {
        "eye": _CAMERA_DISTANCE * normalise_vectors(normal + 0.3 * axis),
        "up": compute_cross_products(normal, axis),
    }
    return {
        "label": escape(finding.location_label, quote=False),
        "isPeptideUnit": finding.is_peptide_unit,
        "polyline": polyline,
        "repairedPolyline": repaired_polyline,
        "centre": _round_coordinates((start + end) / 2),
        "camera": {name: dict(zip("xyz", _round_coordinates(vector), strict=True)) for name, vector in camera.items()},
    }


def _build_peptide_polyline(first_ca: Floats, peptide_atoms: Floats, second_ca: Floats) -> Any:
    """Build the polyline CA, C, O, C, N, CA. ``peptide_atoms`` holds C, O and N; a missing O is NaN, and is skipped."""
    carbon, oxygen, nitrogen = peptide_atoms
    if np.isnan(oxygen[0]):
        oxygen = carbon
    return _round_coordinates(np.stack([first_ca, carbon, oxygen, carbon, nitrogen, second_ca]))


def _round_coordinates(coordinates: Floats) -> Any:
    """Return ``coordinates`` as nested lists, rounded to two decimals."""
    return coordinates.round(2).tolist()
