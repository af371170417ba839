"""Length sequences, which the ``align`` method compares: one symbol for each residue of a bond's widest window.

A donor's symbol is its bond's signed length and twist, as in ``-4-``. Any other residue is ``A`` if it is an acceptor,
and ``U`` if it is unbonded.
"""

import numpy as np

from hbindex.geometry.rows import compute_signed_length
from hbindex.patterns.settings import MAX_SHORT_LENGTH
from hbindex.patterns.topology import Topology
from hbindex.patterns.windows import AtomWindows, N, O, map_windows
from hbindex.support.arrays import Ints

MAX_SEQUENCE_LENGTH = 16  # two runs of 8 residues
_LENGTH_LABELS = [*(f"{length:+d}" for length in range(-MAX_SHORT_LENGTH, MAX_SHORT_LENGTH + 1)), "L"]
_LONG_LABEL_INDEX = _LENGTH_LABELS.index("L")
# Symbol 0 pads a shorter sequence. A donor's symbol ends in - (untwisted), + (twisted) or, in a query, ? (unknown).
SYMBOLS = ["", "U", "A", *(length + twist for twist in "-+?" for length in _LENGTH_LABELS)]
_UNBONDED_SYMBOL = 1
_ACCEPTOR_SYMBOL = 2
_FIRST_DONOR_SYMBOL = 3
STORED_SYMBOL_OFFSET = (
    ord("A") - 1
)  # a snapshot stores each symbol as the character with this code plus the symbol's index


def encode_length_sequences(topology: Topology) -> Ints:
    """Encode the length sequence of each bond of ``topology`` as indices into ``SYMBOLS``, shape (bonds, 16)."""
    lengths = compute_signed_length(topology.offsets)
    label_indices = np.where(np.abs(lengths) > MAX_SHORT_LENGTH, _LONG_LABEL_INDEX, lengths + MAX_SHORT_LENGTH)
    donor_symbols = (_FIRST_DONOR_SYMBOL + label_indices + topology.twists % 3 * len(_LENGTH_LABELS)).astype(np.uint8)
    return np.concatenate(map_windows(topology, lambda windows: _encode_symbols(windows, donor_symbols)))


def _encode_symbols(windows: AtomWindows, donor_symbols: Ints) -> Ints:
    """Encode each of ``windows``. ``donor_symbols`` has the symbol of every bond in the topology."""
    is_occupied = windows.is_occupied
    starts_run = ~np.pad(is_occupied[:, :-1], ((0, 0), (1, 0)))
    starts_residue = is_occupied & ((windows.atom_types == N) | starts_run)
    residue_indices = np.cumsum(starts_residue, axis=1, dtype=np.int8) - 1
    symbols = (np.arange(MAX_SEQUENCE_LENGTH) <= residue_indices[:, -1:]).astype(np.uint8) * np.uint8(_UNBONDED_SYMBOL)

    rows, columns = np.nonzero((windows.bond_indices >= 0) & (windows.atom_types == O))
    symbols[rows, residue_indices[rows, columns]] = _ACCEPTOR_SYMBOL

    rows, columns = np.nonzero((windows.bond_indices >= 0) & (windows.atom_types == N))
    is_partner_inside = windows.partner_columns[rows, columns] >= 0
    symbols[rows, residue_indices[rows, columns]] = np.where(
        is_partner_inside, donor_symbols[windows.bond_indices[rows, columns]], _FIRST_DONOR_SYMBOL + _LONG_LABEL_INDEX
    )
    return symbols


def format_length_sequences(symbols: Ints) -> Ints:
    """Format each row of ``symbols`` as ASCII bytes, such as ``A -4- -4- U``. The caller must drop the zero bytes."""
    symbol_texts = np.array([f" {symbol}" if symbol else "" for symbol in SYMBOLS], "S4")
    return symbol_texts[symbols].view(np.uint8)[:, 1:]
