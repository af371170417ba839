"""Matplotlib figures of prediction errors and of patterns. They are drawn without pyplot, so need no display."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Arc, Circle

from hbindex.patterns.parsing import Pattern
from hbindex.rotations.algebra import BALL_RADII, compute_rotation_distances
from hbindex.support.arrays import Floats
from hbindex.support.errors import format_count
from hbindex.support.files import open_atomic_writer

BLUE = "#2166ac"
RED = "#c0392b"
GREY = "#8a8f98"
_DARK_GREY = "#555555"
_ATOM_COLOURS = {"N": BLUE, "C": _DARK_GREY, "O": RED}
_ERROR_TICKS = (3, 5, 10, 20, 30, 60, 90, 180)  # degrees
_ANGLE_TICKS = (-180, -90, 0, 90, 180)  # degrees
_AXIS_LIMIT = 190  # degrees
_MAX_OPAQUE_POINTS = 500  # with more, points are drawn small and translucent
_MAX_LEGEND_ROWS = 14
# Matplotlib's ten strong colours, then their pale counterparts.
_MODE_COLOURS = colormaps["tab20"]([*range(0, 20, 2), *range(1, 20, 2)])


def save_figure(figure: Figure, path: Path) -> None:
    """Write ``figure`` to ``path``, in the format that its suffix names."""
    with open_atomic_writer(path) as stream:
        figure.savefig(stream, format=path.suffix[1:].lower(), dpi=150)


def draw_error_curves(errors: Mapping[str, Floats]) -> Figure:
    """Plot each method's cumulative error distribution. ``errors`` maps a method name to its errors in radians.

    A name that ends in ``_no_twist`` is drawn dashed, in the colour of the name without that suffix.
    """
    figure = Figure((7, 4.6), layout="constrained")
    axes = figure.subplots()
    thresholds = np.geomspace(_ERROR_TICKS[0], _ERROR_TICKS[-1], 200)
    colour_by_method: dict[str, str] = {}
    for name, method_errors in errors.items():
        colour = colour_by_method.setdefault(name.removesuffix("_no_twist"), f"C{len(colour_by_method)}")
        percentages = 100 * np.searchsorted(np.sort(np.degrees(method_errors)), thresholds) / len(method_errors)
        line_style = "--" if name.endswith("_no_twist") else "-"
        axes.plot(thresholds, percentages, line_style, color=colour, label=name.replace("_", " "))
    for volume_percent in (0.1, 1.0, 10.0):
        radius = np.degrees(BALL_RADII[volume_percent])
        axes.axvline(radius, color=GREY, linewidth=0.6)
        axes.text(radius, 101, f"{volume_percent:g}% of SO(3)", ha="center", va="bottom", fontsize=8)
    axes.set(xscale="log", xlim=(thresholds[0], thresholds[-1]), ylim=(0, 100))
    axes.set(xlabel="error (degrees)", ylabel="bonds within (%)")
    axes.set_xticks(_ERROR_TICKS, [str(tick) for tick in _ERROR_TICKS])
    axes.legend(loc="lower right", frameon=False)
    return figure


def draw_pattern_figure(pattern: Pattern, rotations: Floats, row: Mapping[str, Any] | None) -> Figure:
    """Draw the chord diagram beside three projections of the rotation vectors and the modes' centres, in degrees.

    Args:
        pattern: The pattern to draw.
        rotations: A sample of its rotation vectors, shape (bonds, 3), in radians.
        row: Its first row from ``hbindex.pattern``, or None if the snapshot lacks it.
    """
    figure = Figure((14, 3.6), layout="constrained")
    chord_axes, *projection_axes = figure.subplots(1, 4, width_ratios=[1.5, 1, 1, 1])
    _draw_chord_diagram(chord_axes, pattern)
    mode_count = (row["clusters"] or 0) if row else 0
    modes: list[dict[str, Any]] = []
    if row and mode_count:
        modes = row["modes"] or [{**row, "mode": 1, "share": None}]  # format 1 stores only the first mode
    _draw_modes(projection_axes, rotations, modes, has_all_modes=len(modes) == mode_count)
    title = "not in this snapshot"
    if row:
        title = f"remote {row['remote']}, twist {row['twist']}: {format_count(row['occurrences'], 'bond')}"
        if len(rotations) < row["occurrences"]:
            title += f" ({len(rotations):,} drawn)"
        title += f", {format_count(mode_count, 'mode')}" if mode_count else ", too few to cluster"
    figure.suptitle(f"{pattern.string}      {title}")
    return figure


def _draw_modes(
    projection_axes: list[Axes], rotations: Floats, modes: Sequence[Mapping[str, Any]], has_all_modes: bool
) -> None:
    """Plot ``rotations`` (shape (bonds, 3), radians) and the centres of ``modes`` in the xy, xz and yz planes.

    A snapshot does not store each bond's mode, so a rotation takes the colour of the nearest centre. Unless
    ``has_all_modes`` is true, all rotations are grey.
    """
    centres = np.array([[mode[f"centre_{axis}"] for axis in "xyz"] for mode in modes]).reshape(-1, 3)
    colours = _MODE_COLOURS[np.arange(len(modes)) % len(_MODE_COLOURS)]
    point_colours: Floats | str = GREY
    if modes and has_all_modes:
        point_colours = colours[
            np.argmin([compute_rotation_distances(rotations, centre[None]) for centre in centres], axis=0)
        ]
    is_dense = len(rotations) > _MAX_OPAQUE_POINTS
    point_size = 4 if is_dense else 9
    alpha = 0.4 if is_dense else 0.7
    for axes, plane in zip(projection_axes, ([0, 1], [0, 2], [1, 2]), strict=True):
        axes.add_patch(Circle((0, 0), 180, fill=False, color=GREY, linewidth=0.8))
        x, y = np.degrees(rotations[:, plane]).T
        axes.scatter(x, y, s=point_size, color=point_colours, alpha=alpha, linewidths=0, rasterized=is_dense)
        for mode, centre, colour in zip(modes, np.degrees(centres[:, plane]), colours, strict=True):
            label = _make_mode_label(mode)
            axes.plot(*centre, "P", color=colour, markersize=8, markeredgecolor="black", label=label)
        axes.set(xlim=(-_AXIS_LIMIT, _AXIS_LIMIT), ylim=(-_AXIS_LIMIT, _AXIS_LIMIT), aspect="equal")
        axes.set(xticks=_ANGLE_TICKS, yticks=_ANGLE_TICKS)
        axes.set(xlabel=f"{'xyz'[plane[0]]} (degrees)", ylabel=f"{'xyz'[plane[1]]} (degrees)")
    if modes:
        projection_axes[-1].legend(
            title="mode: share, spread",
            loc="upper left",
            bbox_to_anchor=(1, 1),
            frameon=False,
            fontsize=9,
            ncols=1 + (len(modes) - 1) // _MAX_LEGEND_ROWS,
        )


def _make_mode_label(mode: Mapping[str, Any]) -> str:
    """Return the legend entry of ``mode``: its number, its share of the bonds, and its spread in degrees."""
    share = "?" if mode["share"] is None else f"{mode['share']:.1%}"
    spread = "?" if mode["m"] is None else f"{np.degrees(mode['m']):.0f}°"
    return f"{mode['mode']}: {share}, {spread}"


def _draw_chord_diagram(axes: Axes, pattern: Pattern) -> None:
    """Draw the atoms of ``pattern`` along the x axis of ``axes``, with an arc for each bond."""
    atom_count = len(pattern.letters)
    height = max(atom_count / 4, 1.5)
    font_size = min(11, 330 / atom_count)
    for index, (letter, atom) in enumerate(zip(pattern.letters, pattern.atoms, strict=True)):
        if atom == ":":  # the gap between two runs of atoms
            axes.plot([index - 1, index + 1], [0, 0], ":", color=GREY, zorder=1)
            continue
        next_atom = pattern.atoms[index + 1 : index + 2]
        if next_atom not in ("", ":"):
            axes.plot([index, index + 1], [0, 0], color=_DARK_GREY, zorder=1)
        if letter == "R":  # bonded to an atom outside the pattern
            axes.plot([index, index], [0, 0.15 * height], color=GREY, zorder=1)
        axes.scatter(index, 0, s=font_size**2 * (0.2 if atom == "C" else 0.6), color=_ATOM_COLOURS[atom], zorder=3)
        axes.text(index, -0.09 * height, letter, ha="center", va="top", fontsize=font_size, family="monospace")
    max_span = max(abs(chord.donor - chord.acceptor) for chord in pattern.chords)
    for chord in pattern.chords:
        span = abs(chord.donor - chord.acceptor)
        is_central = chord is pattern.chords[0]
        arc = Arc(
            xy=((chord.donor + chord.acceptor) / 2, 0),
            width=span,
            height=2 * height * span / max_span,
            theta2=180,
            color="black" if is_central else GREY,
            linestyle="--" if chord.twisted else "-",
            linewidth=2.4 if is_central else 1.2,
        )
        axes.add_patch(arc)
    legend = "N blue, O red; the central bond is bold; dashed is twisted"
    axes.text((atom_count - 1) / 2, -0.32 * height, legend, ha="center", fontsize=8, color=GREY)
    axes.set(xlim=(-1, atom_count), ylim=(-0.36 * height, 1.1 * height))
    axes.set_axis_off()
