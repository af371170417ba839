"""The similarity of positions in two topologies, from their residues and the types of bond at each."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hbindex.patterns.topology import CHAIN_SPACER, Topology
from hbindex.structure.residues import AMINO_ACIDS, GAP_CODE, LETTER_CODES, UNKNOWN_CODE
from hbindex.support.arrays import Bools, Ints

MIN_LONG_OFFSET = 7  # a bond with ends at least this far apart can survive an insertion between them
CHAIN_PADDING = len(CHAIN_SPACER)  # positions on either side of a residue that never belong to another chain

# Bond types: 0 is no bond, 1 offset -4, 2 offset -3, 3 any other short offset, 4 long backwards, and 5 long forwards
# or to another chain. The table runs from -MIN_LONG_OFFSET to MIN_LONG_OFFSET.
_BOND_TYPE_BY_OFFSET = np.array([4, 3, 3, 1, 2, *[3] * 9, 5], np.uint8)
# Scores, on the scale of twice BLOSUM62.
_SAME_BOND_TYPE_SCORES = np.array([1, 1, 4, 4, 3, 3])
_BOND_TYPE_MISMATCH_SCORE = -1
_GAP_SCORE = -2

_BOND_TYPE_COUNT = len(_SAME_BOND_TYPE_SCORES)
_SYMBOL_COUNT = (GAP_CODE + 1) * _BOND_TYPE_COUNT**2
_RESIDUE_GROUPS = ("AST", "C", "FYW", "ILVM", "KRQE", "DNH", "G", "P")
_GROUP_BY_LETTER = {letter: index for index, group in enumerate(_RESIDUE_GROUPS) for letter in group}
# The last two entries, for an unknown residue and a gap, are in no k-mer.
_GROUP_BY_CODE = np.array([*(_GROUP_BY_LETTER[letter] for letter in AMINO_ACIDS), 0, 0], np.uint8)
_KMER_RESIDUE_STEP = 3  # between a k-mer's two residues
_KMER_WIDTH = 8  # positions whose bond types are in a k-mer: one byte each, read as a uint64
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # Fibonacci hashing


class EncodedTopology:
    """A topology with one symbol per position, which combines its residue and the bond types at its N and O.

    The arrays end in gaps, so an index up to ``CHAIN_PADDING`` past either end selects a gap.

    Attributes:
        topology: The topology that was encoded.
        donated_bonds: The index of the bond that each position donates, or -1.
    """

    def __init__(self, topology: Topology) -> None:
        self.topology = topology
        self._residue_codes = np.append(
            LETTER_CODES[topology.get_letters()], np.full(CHAIN_PADDING, GAP_CODE, np.uint8)
        )
        self.donated_bonds = np.full(len(self._residue_codes), -1, np.int32)
        self.donated_bonds[topology.donors] = np.arange(len(topology.donors), dtype=np.int32)

        bond_types = _BOND_TYPE_BY_OFFSET.take(topology.offsets + MIN_LONG_OFFSET, mode="clip")
        self._bond_type_pairs = np.zeros(len(self._residue_codes), np.uint8)  # type at N * type count + type at O
        self._bond_type_pairs[topology.acceptors] = bond_types
        self._bond_type_pairs[topology.donors] += bond_types * _BOND_TYPE_COUNT
        self._symbols = self._residue_codes * np.uint16(_BOND_TYPE_COUNT**2) + self._bond_type_pairs

    def has_known_residue(self, positions: Ints) -> Bools:
        """Return whether each of ``positions`` holds one of the 20 amino acids."""
        return self._residue_codes[positions] < UNKNOWN_CODE

    def compute_kmers(self, chain_mask: Bools) -> Ints:
        """Return the sorted k-mers of the chains in ``chain_mask``: a hash in the high 32 bits, a position in the low.

        The k-mer at position i combines the amino-acid groups of residues i and i+3, which must both be known, with the
        bond types of residues i-1 to i+6.
        """
        position_count = len(self.topology.sequence)
        first = slice(position_count)
        second = slice(_KMER_RESIDUE_STEP, position_count + _KMER_RESIDUE_STEP)
        groups = _GROUP_BY_CODE[self._residue_codes]
        bond_type_windows = sliding_window_view(np.roll(self._bond_type_pairs, 1), _KMER_WIDTH).view("<u8")
        kmers = bond_type_windows[first, 0] * _HASH_MULTIPLIER
        kmers += groups[first] * len(_RESIDUE_GROUPS) + groups[second]
        kmers *= _HASH_MULTIPLIER
        kmers.view("<u4")[::2] = np.arange(position_count, dtype=np.uint32)

        is_known = self._residue_codes < UNKNOWN_CODE
        has_kmer = is_known[first] & is_known[second]
        if not chain_mask.all():
            has_kmer &= chain_mask[self.topology.chain_index[first]]
        selected_kmers = kmers.view(np.int64)[has_kmer]
        selected_kmers.sort()
        return np.asarray(selected_kmers)

    def score_positions(self, positions: Ints, target: EncodedTopology, target_positions: Ints) -> Ints:
        """Score each of ``positions`` against its counterpart among the ``target_positions`` of ``target``.

        A score is twice BLOSUM62, plus a score for the bond types at N and one for those at O.
        """
        pair_indices = self._symbols.take(positions) * np.int32(_SYMBOL_COUNT) + target._symbols.take(target_positions)
        return _build_symbol_scores().take(pair_indices)

    def compare_residues(self, positions: Ints, target: EncodedTopology, target_positions: Ints) -> tuple[Bools, Bools]:
        """Compare the residues at ``positions`` with those at the ``target_positions`` of ``target``.

        Return two masks: both residues are known; and both are known and they differ.
        """
        query_codes = self._residue_codes.take(positions)
        target_codes = target._residue_codes.take(target_positions)
        are_known = np.maximum(query_codes, target_codes) < UNKNOWN_CODE
        return are_known, are_known & (query_codes != target_codes)

    def compute_score_terms(
        self, positions: Ints, target: EncodedTopology, target_positions: Ints
    ) -> tuple[Ints, Bools, Bools]:
        """Return the terms of ``score_positions``: BLOSUM62, and whether the bond types are equal at N, and at O."""
        query_n_types, query_o_types = np.divmod(self._bond_type_pairs[positions], _BOND_TYPE_COUNT)
        target_n_types, target_o_types = np.divmod(target._bond_type_pairs[target_positions], _BOND_TYPE_COUNT)
        blosum_scores = _load_blosum62()[self._residue_codes[positions], target._residue_codes[target_positions]]
        return blosum_scores, query_n_types == target_n_types, query_o_types == target_o_types


@cache
def _load_blosum62() -> Ints:
    """Load BLOSUM62, indexed by residue code, with zeros for an unknown residue and a gap."""
    from Bio.Align import substitution_matrices

    matrix = substitution_matrices.load("BLOSUM62").select(AMINO_ACIDS)
    return np.pad(np.array(matrix, np.int8), (0, 2))


@cache
def _build_symbol_scores() -> Ints:
    """Build the flat table of scores, indexed by ``query_symbol * _SYMBOL_COUNT + target_symbol``."""
    atom_scores = np.where(np.eye(_BOND_TYPE_COUNT), _SAME_BOND_TYPE_SCORES, _BOND_TYPE_MISMATCH_SCORE).astype(np.int8)
    bond_scores = np.add.outer(atom_scores, atom_scores).transpose(0, 2, 1, 3).reshape(_BOND_TYPE_COUNT**2, -1)
    # The axes are the query's residue and bond types, and then the target's.
    symbol_scores = 2 * _load_blosum62()[:, None, :, None] + bond_scores[:, None]
    symbol_scores[GAP_CODE] = _GAP_SCORE
    symbol_scores[:, :, GAP_CODE] = _GAP_SCORE
    return np.asarray(symbol_scores.ravel())
