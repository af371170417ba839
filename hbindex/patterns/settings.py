"""The paper's settings, which fix a pattern string's level of detail, and the residue classes that end the string.

A *shape* is a pattern string without its residue classes. A *template* is a bond's most detailed shape at one window;
see ``templates.py``.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from hbindex.support import arrow
from hbindex.support.arrays import Ints

MAX_WINDOW = 10
WINDOWS = range(MAX_WINDOW + 1)
MIN_OCCURRENCES = 30  # for a pattern to be clustered, as in the paper
MAX_SHORT_LENGTH = 6  # a signed length of greater magnitude is written L


class ShapeSetting(NamedTuple):
    """A setting without its number of residue classes."""

    window: int  # the atoms shown on each side of each end of the central bond
    remote: int  # up to this distance in atoms, an N or O that is bonded outside the pattern is shown as R
    twist: int  # -1 shows no twists, 0 the central bond's, and ``window`` all


def list_shape_settings(window: int) -> list[ShapeSetting]:
    """List the settings at ``window``, from least to most detailed. At window 0, two values of ``twist`` coincide."""
    return [ShapeSetting(window, remote, twist) for remote in range(window + 1) for twist in sorted({-1, 0, window})]


SHAPE_SETTINGS = [setting for window in WINDOWS for setting in list_shape_settings(window)]

# The letters of a pattern's bonds by rank, the central bond first.
UNTWISTED_LETTERS = "abcdefghijklmK"
TWISTED_LETTERS = "zyxwvutsrqponQ"
UNKNOWN_TWIST_SYMBOLS = "!?#$%&*+./;<=>"  # in a query's template, for a bond whose twist is unknown
DISTANCE_MARKS = "ABCDEFGHJM"  # in a template, for an R that is 1 to 10 atoms from the central bond


def get_translation(setting: ShapeSetting) -> tuple[str, str]:
    """Return the characters to replace in a template to get its shape at ``setting``, and their replacements."""
    shown_twist_count = {-1: 0, 0: 1}.get(setting.twist, len(UNTWISTED_LETTERS))
    hidden_ranks = slice(shown_twist_count, None)
    characters = DISTANCE_MARKS[: setting.window] + TWISTED_LETTERS[hidden_ranks] + UNKNOWN_TWIST_SYMBOLS[hidden_ranks]
    replacements = ("R" * setting.remote).ljust(setting.window, "I") + 2 * UNTWISTED_LETTERS[hidden_ranks]
    return characters, replacements


def build_settings_table() -> pa.Table:
    """Build a table of every ``ShapeSetting``, with its ``get_translation`` in ``marks`` and ``letters``."""
    rows = [(*setting, *get_translation(setting)) for setting in SHAPE_SETTINGS]
    setting_types = dict.fromkeys(("window_size", "remote", "twist"), pa.int8())
    translation_types = dict.fromkeys(("marks", "letters"), pa.string())
    return pa.table(list(zip(*rows, strict=True)), pa.schema(setting_types | translation_types))


# By the number of classes: the amino acids of each class. A class is named by its first letter.
RESIDUE_CLASSES = {
    1: (),
    2: ("LVIFMAGSC", "EKRDTYNQHWP"),
    3: ("LVIFM", "AGSC", "EKRDTYNQHWP"),
    4: ("LVIFM", "AGSC", "EKRDTYNQHW", "P"),
}
CLASS_LETTERS = "XLAEP"
# A *class code* has the class letters of the four residues around a bond as its base-5 digits; 0 is XXXX.
CLASS_CODE_COUNT = 625
_PLACE_VALUES = np.array([125, 25, 5, 1], np.int16)


def compute_class_codes(flanking_letters: Ints, class_count: int = 4) -> Ints:
    """Return the class code, at ``class_count`` classes, of each row of four amino acids in ``flanking_letters``."""
    digit_by_letter = np.zeros(256, np.int16)
    for members in RESIDUE_CLASSES[class_count]:
        digit_by_letter[list(members.encode())] = CLASS_LETTERS.index(members[0])
    return np.asarray(digit_by_letter[flanking_letters] @ _PLACE_VALUES)


_LETTERS_BY_CODE = np.frombuffer(CLASS_LETTERS.encode(), np.uint8)[
    np.arange(CLASS_CODE_COUNT)[:, None] // _PLACE_VALUES % 5
]
# Element [class_count - 1, code] converts a class code for four classes to the code for class_count classes.
COARSER_CLASS_CODES = np.stack([compute_class_codes(_LETTERS_BY_CODE, class_count) for class_count in RESIDUE_CLASSES])
SUFFIX_IDS = (
    COARSER_CLASS_CODES + CLASS_CODE_COUNT * np.arange(len(RESIDUE_CLASSES))[:, None]
)  # the same, as indices into ``get_suffixes()``


@cache
def get_suffixes() -> pa.Array:
    """Return the last field of every pattern string, such as 4LAEP, at index ``625 * (class_count - 1) + code``."""
    count_digits = np.repeat(
        np.array([ord(str(class_count)) for class_count in RESIDUE_CLASSES], np.uint8), CLASS_CODE_COUNT
    )
    return arrow.to_string_column(np.column_stack([count_digits, np.tile(_LETTERS_BY_CODE, (len(RESIDUE_CLASSES), 1))]))
