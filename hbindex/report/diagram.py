"""A pattern's chord diagram as plain text: its atoms in a row, with an arch for each bond."""

import math

from hbindex.patterns.parsing import Pattern

LEGEND = "═ the central bond   ~ twisted   R bonded elsewhere   I free, or not shown"
_MAX_COLUMNS_PER_ATOM = 3
_ATOM_LABELS = {"N": "N──", "C": "Cα─", "O": "O──", ":": "···"}  # at that width; ":" separates two runs of atoms


def draw_text_diagram(pattern: Pattern, max_width: float = math.inf) -> str:
    """Draw the bonds of ``pattern`` as arches over a line of its atoms and a line of its letters.

    Each atom gets three columns, or as few as one if that is needed to fit in ``max_width`` columns.
    """
    columns_per_atom = int(max(1, min(_MAX_COLUMNS_PER_ATOM, max_width / len(pattern.letters))))
    lines = _draw_arches(pattern, columns_per_atom)
    lines.append(_draw_backbone(pattern, columns_per_atom))
    lines.append((" " * (columns_per_atom - 1)).join(pattern.letters))
    return "\n".join(line.rstrip() for line in lines)


def _draw_arches(pattern: Pattern, columns_per_atom: int) -> list[str]:
    """Return the lines of the arches of ``pattern``, top first. Each arch clears the shorter ones that it overlaps."""
    width = columns_per_atom * len(pattern.letters)
    levels: list[list[str]] = []  # lines of characters, lowest first
    arches: list[tuple[int, int, int]] = []  # left column, right column and level
    for chord in sorted(pattern.chords, key=lambda chord: abs(chord.donor - chord.acceptor)):
        left, right = sorted((columns_per_atom * chord.donor, columns_per_atom * chord.acceptor))
        overlapped_levels = [level for start, stop, level in arches if start < right and left < stop]
        level = 1 + max(overlapped_levels, default=-1)
        arches.append((left, right, level))
        if level == len(levels):
            levels.append([" "] * width)

        is_central = chord is pattern.chords[0]
        left_corner, horizontal, right_corner, vertical = tuple("╔═╗║" if is_central else "╭─╮│")
        levels[level][left : right + 1] = left_corner + horizontal * (right - left - 1) + right_corner
        if chord.twisted:
            levels[level][left + 1] = "~"
            levels[level][right - 1] = "~"
        for lower_line in levels[:level]:
            lower_line[left] = vertical
            lower_line[right] = vertical
    return ["".join(line) for line in reversed(levels)]


def _draw_backbone(pattern: Pattern, columns_per_atom: int) -> str:
    """Return the line that names the atoms of ``pattern``, joined by dashes except between two runs."""
    if columns_per_atom < _MAX_COLUMNS_PER_ATOM:
        return ("─" * (columns_per_atom - 1)).join(pattern.atoms).replace("─:─", " : ")
    line = "".join(_ATOM_LABELS[atom] for atom in pattern.atoms).rstrip("─")
    return line.replace("──···", "  ·  ").replace("─···", " ·  ")
