"""Eight-class secondary structure, after Kabsch and Sander (Biopolymers 22:2577), with π-helices preferred to α.

A *bridge* is two residues that a pair of hydrogen bonds holds side by side, a *ladder* is a series of consecutive
bridges, and a *bulge* is a few extra residues between two ladders.
"""

from dataclasses import dataclass

import numpy as np

from hbindex.geometry.backbone import Backbone
from hbindex.geometry.hbonds import DonorAcceptorPairs
from hbindex.support.arrays import (
    Bools,
    Ints,
    compute_dot_products,
    compute_offsets,
    concatenate_ranges,
    mark_run_starts,
    normalise_vectors,
)

LOOP, BRIDGE, STRAND, HELIX_3_10, ALPHA_HELIX, PI_HELIX, BEND, TURN = b"-BEGHIST"

_PADDING = 6  # unlinked residues at both ends of the arrays, so that no offset needs a bounds check
_RING_OVERHANG = 12  # residues by which a ring is unrolled past each end, which is more than a bulge spans
_BEND_COSINE = np.cos(np.radians(70))  # a chain whose direction changes by more over five residues has a bend
_MIN_BRIDGE_SEPARATION = 3  # residues
# A bulge has at most one extra residue on one strand, and at most four on the other.
_MAX_SHORT_BULGE_STEP = 2
_MAX_LONG_BULGE_STEP = 5
# In order of assignment: the residues that a bond spans, the class, and the one class besides LOOP that it may
# overwrite, or None if it overwrites all.
_HELIX_RULES = ((4, ALPHA_HELIX, None), (3, HELIX_3_10, HELIX_3_10), (5, PI_HELIX, ALPHA_HELIX))


@dataclass(slots=True)
class _Ladder:
    """Consecutive bridges between the residues i_first…i_last and j_first…j_last of an ``_UnrolledBackbone``."""

    i_first: int
    i_last: int
    j_first: int
    j_last: int
    is_parallel: bool


class _UnrolledBackbone:
    """A backbone's residues in one padded linear array, with each donor's two lowest-energy bonds.

    A ring is unrolled past both of its ends, so some of its residues have several copies, each with all their bonds.
    Here an *index* is into that array, and a *row* is of the ``Backbone``.
    """

    def __init__(self, backbone: Backbone, pairs: DonorAcceptorPairs) -> None:
        is_best = mark_run_starts(pairs.donor)
        is_second_best = ~is_best & np.roll(is_best, 1)
        acceptors_by_rank = np.full((2, len(backbone.ca)), -1)
        for rank, mask in enumerate((is_best, is_second_best)):
            acceptors_by_rank[rank, pairs.donor[mask]] = pairs.acceptor[mask]
        donors = pairs.donor[is_best | is_second_best]
        acceptors = pairs.acceptor[is_best | is_second_best]

        rows: Ints = np.arange(len(backbone.ca))
        primary_indices = rows
        is_linked = backbone.linked
        if backbone.has_rings:
            chain_starts = backbone.chain_bounds[:-1]
            chain_sizes = np.diff(backbone.chain_bounds)
            overhangs = np.where(backbone.ring_size[chain_starts] > 0, _RING_OVERHANG, 0)
            unrolled_sizes = chain_sizes + 2 * overhangs
            rows = backbone.offset_indices(
                np.repeat(chain_starts, unrolled_sizes), concatenate_ranges(-overhangs, unrolled_sizes)
            )
            primary_indices = concatenate_ranges(compute_offsets(unrolled_sizes)[:-1] + overhangs, chain_sizes)
            is_linked = is_linked[rows] & np.roll(~mark_run_starts(backbone.chain_index[rows]), -1)
            donors, bond_indices = _find_copies(rows, donors)
            acceptors, bond_indices = _find_copies(rows, acceptors[bond_indices])
            donors = donors[bond_indices]

        self.donors = donors + _PADDING  # indices, one per bond
        self.acceptors = acceptors + _PADDING
        self.primary_indices = primary_indices + _PADDING  # by row: the copy that is not in an overhang
        # The remaining arrays are by index.
        self.rows = np.pad(rows, _PADDING, constant_values=-2)
        self._acceptor_rows = np.where(self.rows < 0, -1, acceptors_by_rank.take(self.rows, axis=1, mode="clip"))
        self.chain_indices = backbone.chain_index.take(self.rows, mode="clip")
        self.ring_sizes = backbone.ring_size.take(self.rows, mode="clip")
        padding_breaks = np.ones(_PADDING, bool)
        # Two residues have the same segment id if no chain break lies between them.
        self.segment_ids = compute_offsets(np.concatenate([padding_breaks, ~is_linked, padding_breaks[1:]]))

    def has_bond(self, donors: Ints, acceptors: Ints) -> Bools:
        """Return whether each of ``donors`` has a bond to the corresponding one of ``acceptors``. Both are indices."""
        rows = self.rows.take(acceptors)
        return np.asarray((self._acceptor_rows[0].take(donors) == rows) | (self._acceptor_rows[1].take(donors) == rows))


def _find_copies(unrolled_rows: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """Return every index at which ``unrolled_rows`` holds one of ``rows``, and which element of ``rows`` that is."""
    copy_counts = np.bincount(unrolled_rows)
    indices = np.argsort(unrolled_rows, kind="stable")[
        concatenate_ranges(compute_offsets(copy_counts)[rows], copy_counts[rows])
    ]
    return indices, np.repeat(np.arange(len(rows)), copy_counts[rows])


def assign_classes(backbone: Backbone, candidates: DonorAcceptorPairs) -> Ints:
    """Return the DSSP letter of each residue of ``backbone`` as a byte, given the bond ``candidates``."""
    unrolled = _UnrolledBackbone(backbone, candidates)
    classes = np.full(len(unrolled.segment_ids), LOOP, np.uint8)
    _assign_strands(classes, unrolled)
    _assign_helices_and_turns(classes, unrolled)
    _assign_bends(classes, unrolled, backbone)
    return np.asarray(classes[unrolled.primary_indices])


def _assign_strands(classes: Ints, unrolled: _UnrolledBackbone) -> None:
    """Write STRAND into ``classes`` for ladders of several bridges, and BRIDGE for isolated bridges."""
    for ladder in _merge_across_bulges(_find_ladders(unrolled), unrolled.segment_ids):
        for first, last in ((ladder.i_first, ladder.i_last), (ladder.j_first, ladder.j_last)):
            if ladder.i_last > ladder.i_first:
                classes[first : last + 1] = STRAND
            elif classes[first] != STRAND:
                classes[first] = BRIDGE


def _assign_helices_and_turns(classes: Ints, unrolled: _UnrolledBackbone) -> None:
    """Write a helix into ``classes`` for each two consecutive turns, and TURN for loop residues in any other turn."""
    is_unbroken = unrolled.segment_ids[unrolled.donors] == unrolled.segment_ids[unrolled.acceptors]
    spans = np.where(is_unbroken, unrolled.donors - unrolled.acceptors, 0)
    is_in_turn = np.zeros(len(classes), bool)
    for span, helix_class, overwritable_class in _HELIX_RULES:
        turn_starts = np.sort(unrolled.acceptors[spans == span])
        is_in_turn[turn_starts[:, None] + np.arange(1, span)] = True
        helices = turn_starts[1:][np.diff(turn_starts) == 1, None] + np.arange(span)
        if overwritable_class is not None:
            current_classes = classes[helices]
            helices = helices[((current_classes == LOOP) | (current_classes == overwritable_class)).all(axis=1)]
        classes[helices] = helix_class
    classes[is_in_turn & (classes == LOOP)] = TURN


def _assign_bends(classes: Ints, unrolled: _UnrolledBackbone, backbone: Backbone) -> None:
    """Write BEND into ``classes`` for loop residues at which the CA trace changes direction by more than 70°."""
    ca = backbone.ca.take(unrolled.rows, axis=0, mode="clip")
    directions = normalise_vectors(ca[2:] - ca[:-2])
    is_unbroken = unrolled.segment_ids[:-4] == unrolled.segment_ids[4:]
    is_bent = (compute_dot_products(directions[:-2], directions[2:]) < _BEND_COSINE) & is_unbroken
    classes[2:-2][is_bent & (classes[2:-2] == LOOP)] = BEND


def _find_bridges(unrolled: _UnrolledBackbone) -> tuple[Ints, Ints, Bools]:
    """Return the residue indices i and j of each bridge, and whether it is antiparallel. Bridges may repeat."""
    donors = unrolled.donors
    acceptors = unrolled.acceptors
    # Each type of bridge needs a second bond. An antiparallel bridge has a narrow or a wide pair of bonds.
    is_parallel = unrolled.has_bond(acceptors + 2, donors)
    is_narrow = unrolled.has_bond(acceptors, donors)
    is_wide = unrolled.has_bond(acceptors + 2, donors - 2)
    donor_sides = np.concatenate([donors[is_parallel], donors[is_narrow], donors[is_wide] - 1])
    acceptor_sides = np.concatenate([acceptors[is_parallel] + 1, acceptors[is_narrow], acceptors[is_wide] + 1])
    is_antiparallel = np.arange(len(donor_sides)) >= np.count_nonzero(is_parallel)
    i = np.minimum(donor_sides, acceptor_sides)
    j = np.maximum(donor_sides, acceptor_sides)

    is_ring = unrolled.ring_sizes[i] > 0
    moduli = np.maximum(unrolled.ring_sizes[i], 1)
    separations = np.where(is_ring, np.minimum((j - i) % moduli, (i - j) % moduli), j - i)
    is_interchain = unrolled.chain_indices[i] != unrolled.chain_indices[j]
    segment_ids = unrolled.segment_ids
    is_unbroken = (segment_ids[i - 1] == segment_ids[i + 1]) & (segment_ids[j - 1] == segment_ids[j + 1])
    is_valid = ((separations >= _MIN_BRIDGE_SEPARATION) | is_interchain) & is_unbroken
    # The rule for bulges favours the earlier strand. Between chains and in a ring neither strand is the earlier, so
    # the bridge is listed in both orders.
    is_unordered = is_valid & (is_interchain | is_ring)
    return (
        np.concatenate([i[is_valid], j[is_unordered]]),
        np.concatenate([j[is_valid], i[is_unordered]]),
        np.concatenate([is_antiparallel[is_valid], is_antiparallel[is_unordered]]),
    )


def _find_ladders(unrolled: _UnrolledBackbone) -> list[_Ladder]:
    """Group the bridges of ``unrolled`` into ladders without bulges, sorted by their first residues."""
    i, j, is_antiparallel = _find_bridges(unrolled)
    residue_count = len(unrolled.segment_ids)
    # Along a ladder, the diagonal is constant: j - i if it is parallel, and j + i if not. So its keys are consecutive.
    diagonals = np.where(is_antiparallel, j + i, j - i)
    keys = np.unique((diagonals * 2 + is_antiparallel) * residue_count + i)
    starts = np.flatnonzero(mark_run_starts(keys - np.arange(len(keys))))
    bridge_counts = np.diff(np.append(starts, len(keys)))
    ladders = []
    for key, bridge_count in zip(keys[starts].tolist(), bridge_counts.tolist(), strict=True):
        diagonal_key, i_first = divmod(key, residue_count)
        diagonal, antiparallel_bit = divmod(diagonal_key, 2)
        i_last = i_first + bridge_count - 1
        if antiparallel_bit:
            ladders.append(_Ladder(i_first, i_last, diagonal - i_last, diagonal - i_first, is_parallel=False))
        else:
            ladders.append(_Ladder(i_first, i_last, diagonal + i_first, diagonal + i_last, is_parallel=True))
    return sorted(ladders, key=lambda ladder: (ladder.i_first, ladder.j_first))


def _merge_across_bulges(ladders: list[_Ladder], segment_ids: Ints) -> list[_Ladder]:
    """Merge those of the sorted ``ladders`` that have the same direction and only a bulge between them."""
    merged: list[_Ladder] = []
    extendable: list[_Ladder] = []
    for ladder in ladders:
        extendable = [earlier for earlier in extendable if ladder.i_first - earlier.i_last <= _MAX_LONG_BULGE_STEP]
        for earlier in extendable:
            i_step = ladder.i_first - earlier.i_last
            j_step = ladder.j_first - earlier.j_last if earlier.is_parallel else earlier.j_first - ladder.j_last
            is_bulge = (
                earlier.is_parallel == ladder.is_parallel
                and i_step > 0
                and 0 <= j_step <= _MAX_LONG_BULGE_STEP
                and min(i_step, j_step) <= _MAX_SHORT_BULGE_STEP
                and segment_ids[earlier.i_first] == segment_ids[ladder.i_last]
                and segment_ids[earlier.j_first] == segment_ids[ladder.j_first]
            )
            if is_bulge:
                earlier.i_last = ladder.i_last
                earlier.j_first = min(earlier.j_first, ladder.j_first)
                earlier.j_last = max(earlier.j_last, ladder.j_last)
                break
        else:
            merged.append(ladder)
            extendable.append(ladder)
    return merged
