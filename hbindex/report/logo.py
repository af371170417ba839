"""A sequence logo of a fragment search's hits."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import PathPatch
from matplotlib.textpath import TextPath
from matplotlib.transforms import Bbox, BboxTransform

from hbindex.fragment_search.fragment import Fragment
from hbindex.fragment_search.hits import SearchHits
from hbindex.report.plots import BLUE, GREY, RED
from hbindex.structure.residues import AMINO_ACIDS
from hbindex.support.arrays import compute_offsets
from hbindex.support.errors import format_count

_COLOUR_BY_GROUP = {"AVLIMFWC": "#222222", "STNQY": "#1b7f4b", "KRH": BLUE, "DE": RED, "GP": "#e08e0b"}
_COLOUR_BY_LETTER = {letter: colour for letters, colour in _COLOUR_BY_GROUP.items() for letter in letters}
_MIN_LETTER_HEIGHT = 0.002  # as a fraction of the plot's height; a flatter letter would be invisible
_LETTER_WIDTH = 0.9  # positions
_MAX_TICK_LABELS = 60
_MIN_WIDTH_INCHES = 6
_MAX_WIDTH_INCHES = 40


def draw_logo(fragment: Fragment, hits: SearchHits) -> Figure:
    """Draw a sequence logo of the residues of ``hits``, with a stack of letters for each position of ``fragment``.

    A stack's height is the position's relative entropy, in bits, to the snapshot's amino-acid frequencies. Each
    letter's share of that height is its frequency at the position.
    """
    position_count = len(fragment.sequence)
    stack_heights = hits.preferences.compute_entropy_terms().sum(axis=1)
    y_limit = stack_heights.max(initial=0.1) * 1.05
    width_inches = min(max(1.6 + 0.5 * position_count, _MIN_WIDTH_INCHES), _MAX_WIDTH_INCHES)
    figure = Figure((width_inches, 3.6), layout="constrained")
    axes = figure.subplots()

    font = FontProperties(family="DejaVu Sans Mono", weight="bold")
    glyphs = [TextPath((0, 0), letter, size=10, prop=font) for letter in AMINO_ACIDS]
    glyph_extents = [glyph.get_extents() for glyph in glyphs]
    for position, letter_heights in enumerate(hits.preferences.compute_frequencies() * stack_heights[:, None]):
        stacking_order = np.argsort(letter_heights)
        for letter_index, top in zip(stacking_order, np.cumsum(letter_heights[stacking_order]), strict=True):
            height = letter_heights[letter_index]
            if height > _MIN_LETTER_HEIGHT * y_limit:
                bounding_box = Bbox.from_bounds(position - _LETTER_WIDTH / 2, top - height, _LETTER_WIDTH, height)
                outline = glyphs[letter_index].transformed(BboxTransform(glyph_extents[letter_index], bounding_box))
                colour = _COLOUR_BY_LETTER[AMINO_ACIDS[letter_index]]
                axes.add_artist(PathPatch(outline, facecolor=colour, linewidth=0, in_layout=False))

    for segment_start in compute_offsets(fragment.run_sizes)[1:-1]:
        axes.axvline(segment_start - 0.5, color=GREY, linestyle=":")
    tick_step = position_count // (_MAX_TICK_LABELS + 1) + 1
    tick_positions = range(0, position_count, tick_step)
    tick_labels = [f"{fragment.labels[position]}\n{fragment.sequence[position]}" for position in tick_positions]
    axes.set_xticks(tick_positions, tick_labels, parse_math=False)
    axes.set(xlim=(-0.6, position_count - 0.4), ylim=(0, y_limit))
    axes.set(xlabel="your residues", ylabel="bits, against usual shares")
    axes.set_title(_make_title(fragment, hits))
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def _make_title(fragment: Fragment, hits: SearchHits) -> str:
    """Return a title that says which ``hits`` the logo covers, and warns of too few or of a mirrored ``fragment``."""
    shape = "any shape" if hits.rmsd_cutoff is None else f"the query's shape (within {hits.rmsd_cutoff:g} Å)"
    lines = [f"Residues in {format_count(hits.preferences.hit_count, 'hit')} of {shape}"]
    if fragment.is_mirrored:
        lines.append("The query is all D: read these as D residues")
    if not hits.preferences.has_enough_hits():
        lines.append("Too few hits to show a preference")
    return "\n".join(lines)
