"""Whole pattern strings from the production encoder, which itself keeps shapes and residue classes separate."""

from hbindex.patterns.settings import CLASS_LETTERS, ShapeSetting, compute_class_codes
from hbindex.patterns.templates import build_templates, translate_to_shapes
from hbindex.patterns.topology import Topology


def format_pattern_strings(topology: Topology, window: int, remote: int, twist: int, classes: int) -> list[str]:
    """Return the pattern string of each bond of ``topology`` at one setting."""
    widest_indices, templates_by_window = build_templates(topology)
    window_templates = next(candidate for candidate in templates_by_window if candidate.window == window)
    distinct_shapes = translate_to_shapes(window_templates.strings, ShapeSetting(window, remote, twist))
    bond_shapes = distinct_shapes.take(window_templates.index_by_widest[widest_indices]).to_pylist()
    codes = compute_class_codes(topology.get_flanking_letters(), classes)
    return [f"{shape}_{classes}{_decode_class_code(code)}" for shape, code in zip(bond_shapes, codes, strict=True)]


def _decode_class_code(code: int) -> str:
    """Return the four class letters that are the base-5 digits of ``code``."""
    return "".join(CLASS_LETTERS[code // place_value % 5] for place_value in (125, 25, 5, 1))
