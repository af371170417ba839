"""Templates: a bond's most detailed shape at one window, from which one character translation gives any other shape.

A *shape* is a pattern string without its residue classes. A template differs from the most detailed shape in two
ways. Each ``R`` is replaced by a mark for its distance from the central bond. And a bond whose twist is unknown has a
symbol that occurs in no pattern, so a setting that would show that twist matches nothing.

Before it is formatted as a string, a template is an *encoded window*: a row of bytes with a letter, or 0, for each
column of ``AtomWindows``, then the column of the central bond's later end, and then a code for its signed length.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from hbindex.geometry.rows import compute_signed_length
from hbindex.patterns.settings import (
    DISTANCE_MARKS,
    MAX_SHORT_LENGTH,
    MAX_WINDOW,
    TWISTED_LETTERS,
    UNKNOWN_TWIST_SYMBOLS,
    UNTWISTED_LETTERS,
    WINDOWS,
    ShapeSetting,
    get_translation,
)
from hbindex.patterns.topology import Topology
from hbindex.patterns.windows import CA, COLUMN_DISTANCES, COLUMNS, AtomWindows, N, map_windows
from hbindex.support import arrow
from hbindex.support.arrays import Ints
from hbindex.support.parallel import map_in_threads, split_into_slices

# There are three alphabets of bond letters. A letter's index is (twist % 3) * _ALPHABET_SIZE + the bond's rank.
_ALPHABET_SIZE = len(UNTWISTED_LETTERS)
_BOND_LETTERS = np.frombuffer((UNTWISTED_LETTERS + TWISTED_LETTERS + UNKNOWN_TWIST_SYMBOLS).encode(), np.uint8)
_RANK_BIT_BY_LETTER = np.zeros(256, np.uint16)
_RANK_BIT_BY_LETTER[_BOND_LETTERS] = np.tile(1 << np.arange(_ALPHABET_SIZE), 3)
_ALPHABET_START_BY_LETTER = np.zeros(256, np.uint8)
_ALPHABET_START_BY_LETTER[_BOND_LETTERS] = np.repeat(np.arange(3) * _ALPHABET_SIZE, _ALPHABET_SIZE)
_MARK_BY_DISTANCE = np.frombuffer(f" {DISTANCE_MARKS}".encode().ljust(256), np.uint8)

# A length code is the signed length, clipped to ± _LONG_LENGTH, plus _LONG_LENGTH.
_LONG_LENGTH = MAX_SHORT_LENGTH + 1
_LENGTH_FIELDS = ["_L", *(f"_{length}" for length in range(-MAX_SHORT_LENGTH, MAX_SHORT_LENGTH + 1)), "_L"]
_LENGTH_BYTES_BY_CODE = np.array(_LENGTH_FIELDS, "S3")[:, None].view(np.uint8)

# The indices of an encoded window's last two bytes.
_LATER_END_INDEX = len(COLUMNS)
_LENGTH_CODE_INDEX = len(COLUMNS) + 1
_BATCH_SIZE = 8192  # encoded windows


@dataclass(frozen=True)
class WindowTemplates:
    """The distinct templates of a topology's bonds at one window."""

    window: int
    strings: pa.Array
    index_by_widest: Ints  # for each distinct template at ``MAX_WINDOW``, the index of the template that it narrows to


def build_templates(topology: Topology) -> tuple[Ints, Iterator[WindowTemplates]]:
    """Build the templates of the bonds of ``topology``, with its tertiary contacts if it has any.

    Return each bond's index among the distinct templates at ``MAX_WINDOW``, and a lazy iterator over the distinct
    templates at each window, from ``MAX_WINDOW`` down to 0.
    """
    if topology.contacts is not None:
        return _build_tertiary_templates(topology)
    length_codes = compute_signed_length(topology.offsets).clip(-_LONG_LENGTH, _LONG_LENGTH) + _LONG_LENGTH
    encoded_windows = np.concatenate(
        map_windows(topology, lambda windows: _encode_windows(windows, topology.twists, length_codes))
    )
    strings, first_indices, widest_indices = arrow.find_distinct_strings(_format_templates(encoded_windows, MAX_WINDOW))
    widest_templates = WindowTemplates(MAX_WINDOW, strings, np.arange(len(strings), dtype=np.int32))
    return widest_indices, _iter_narrowed_templates(widest_templates, encoded_windows[first_indices])


def translate_to_shapes(template_strings: pa.Array, setting: ShapeSetting) -> pa.Array:
    """Translate ``template_strings`` to their shapes at ``setting``, whose window must be that of the templates."""
    return arrow.translate_strings(template_strings, *get_translation(setting))


def _build_tertiary_templates(topology: Topology) -> tuple[Ints, Iterator[WindowTemplates]]:
    """Implement ``build_templates`` for a ``topology`` with contacts, by encoding one bond per widest template."""
    from hbindex.patterns.tertiary import TertiaryEncoder

    encoder = TertiaryEncoder(topology)
    all_bonds = np.arange(len(topology.donors))
    _, representative_bonds, widest_indices = arrow.find_distinct_strings(encoder.encode_bonds(all_bonds, MAX_WINDOW))

    def build_window_templates(window: int) -> WindowTemplates:
        """Encode each context's tertiary template at ``window``, and keep the distinct ones."""
        strings, _, narrowed_indices = arrow.find_distinct_strings(encoder.encode_bonds(representative_bonds, window))
        return WindowTemplates(window, strings, narrowed_indices)

    return widest_indices, map(build_window_templates, reversed(WINDOWS))


def _encode_windows(windows: AtomWindows, twists: Ints, length_codes: Ints) -> Ints:
    """Convert ``windows`` to encoded windows. ``twists`` and ``length_codes`` cover every bond of the topology."""
    distances = COLUMN_DISTANCES[windows.later_end_columns]
    is_partner_inside = windows.partner_columns >= 0
    # The central bond has rank 0. The others are ranked by donor, and each acceptor copies its donor's rank.
    is_other_donor = is_partner_inside & (windows.atom_types == N) & (distances > 0)
    ranks = np.cumsum(is_other_donor, axis=1, dtype=np.uint8) * is_other_donor
    ranks |= np.take_along_axis(ranks, np.maximum(windows.partner_columns, 0), axis=1)
    alphabet_starts = twists.take(windows.bond_indices) % 3 * _ALPHABET_SIZE
    bond_letters = _BOND_LETTERS.take((alphabet_starts + ranks) * is_partner_inside)

    letters = np.where(windows.atom_types == CA, np.uint8(ord("X")), np.uint8(ord("I")))
    letters = np.where(windows.bond_indices >= 0, _MARK_BY_DISTANCE.take(distances), letters)
    letters = np.where(is_partner_inside, bond_letters, letters) * windows.is_occupied
    later_end_columns = windows.later_end_columns.astype(np.uint8)
    return np.column_stack([letters, later_end_columns, length_codes[windows.central_bonds].astype(np.uint8)])


def _iter_narrowed_templates(current: WindowTemplates, encoded_windows: Ints) -> Iterator[WindowTemplates]:
    """Yield ``current``, the widest templates, then narrow their ``encoded_windows`` to each smaller window."""
    yield current
    for window in reversed(range(MAX_WINDOW)):
        batches = [encoded_windows[rows] for rows in split_into_slices(len(encoded_windows), _BATCH_SIZE)]
        encoded_windows = np.concatenate(map_in_threads(partial(_narrow_windows, window=window), batches))
        strings, first_indices, narrowed_indices = arrow.find_distinct_strings(
            _format_templates(encoded_windows, window)
        )
        current = WindowTemplates(window, strings, narrowed_indices[current.index_by_widest])
        encoded_windows = encoded_windows[first_indices]
        yield current


def _narrow_windows(encoded_windows: Ints, window: int) -> Ints:
    """Remove the atoms beyond ``window`` from ``encoded_windows``.

    A bond that loses one end becomes a distance mark, and the remaining bonds are ranked again.
    """
    distances = COLUMN_DISTANCES[encoded_windows[:, _LATER_END_INDEX]]
    letters = encoded_windows[:, :_LATER_END_INDEX] * (distances <= window)
    rank_bits = _RANK_BIT_BY_LETTER.take(letters)
    # The bit of a bond that still has both ends is set in the OR, and cancels in the XOR.
    intact_bits = (np.bitwise_or.reduce(rank_bits, axis=1) ^ np.bitwise_xor.reduce(rank_bits, axis=1))[:, None]
    new_ranks = np.bitwise_count(intact_bits & (rank_bits - 1))
    bond_letters = _BOND_LETTERS.take(_ALPHABET_START_BY_LETTER.take(letters) + new_ranks)
    letters = np.where(rank_bits, _MARK_BY_DISTANCE.take(distances), letters)
    letters = np.where(rank_bits & intact_bits, bond_letters, letters)
    return np.hstack([letters, encoded_windows[:, _LATER_END_INDEX:]])


def _format_templates(encoded_windows: Ints, window: int) -> pa.Array:
    """Format ``encoded_windows``, which hold no atom beyond ``window``, as template strings."""
    window_digits = np.frombuffer(str(window).encode(), np.uint8)
    colon_index = len(window_digits) + MAX_WINDOW + window + 1

    def format_batch(batch: Ints) -> pa.Array:
        """Convert a ``batch`` of encoded windows to template strings."""
        length_fields = _LENGTH_BYTES_BY_CODE[batch[:, _LENGTH_CODE_INDEX]]
        characters = np.hstack([np.tile(window_digits, (len(batch), 1)), batch[:, :_LATER_END_INDEX], length_fields])
        has_two_runs = batch[:, _LATER_END_INDEX] > MAX_WINDOW + 2 * window + 1
        characters[has_two_runs, colon_index] = ord(":")
        return arrow.to_string_column(characters).cast(pa.large_string())

    batches = [encoded_windows[rows] for rows in split_into_slices(len(encoded_windows), _BATCH_SIZE)]
    return pa.concat_arrays(map_in_threads(format_batch, batches))
