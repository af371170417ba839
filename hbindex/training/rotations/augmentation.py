"""Data augmentation that makes training chains resemble users' inputs: gapped, without a sequence, or in a complex."""

import numpy as np

from hbindex.patterns.topology import UNKNOWN_TWIST, Topology
from hbindex.support.arrays import Bools, Ints, concatenate_ranges

# Each distribution maps a rate per position to the probability that a chain gets that rate.
_MASK_RATE_DISTRIBUTION = {0: 0.3, 0.1: 0.35, 0.2: 0.22, 0.4: 0.06, 1: 0.07}  # residues that become X
_UNKNOWN_TWIST_RATE_DISTRIBUTION = {0: 0.82, 0.3: 0.06, 1: 0.12}
_SPLIT_RATE_DISTRIBUTION = {0: 0.8, 0.015: 0.14, 0.04: 0.06}  # loop residues at which a new chain starts
_GAP_RATE = 1 / 1000  # residues at which a gap starts, as at a disordered loop
# Half-open ranges of the number of residues deleted. After two, a node's features include nothing of the next chain.
_GAP_LENGTH_RANGE = (1, 12)
_SPLIT_LENGTH_RANGE = (2, 5)
_GAP_LETTER = ord("-")


def augment_topology(topology: Topology, is_loop: Bools, rng: np.random.Generator) -> tuple[Topology, Bools]:
    """Mask residues and twists of ``topology``, insert gaps, and split chains at positions where ``is_loop`` is true.

    Return the new topology, and a mask of the original bonds that it keeps. An acceptor may lie outside ``topology``,
    in which case its bond is dropped.
    """
    position_count = len(topology.sequence)

    def draw_position_mask(rate_distribution: dict[float, float]) -> Bools:
        """Draw a rate for each chain from ``rate_distribution``, and select its positions at that rate."""
        chain_rates = rng.choice(list(rate_distribution), len(topology.starts), p=list(rate_distribution.values()))
        return np.asarray(rng.random(position_count) < chain_rates[topology.chain_index[:position_count]])

    letters = topology.get_letters().copy()
    letters[draw_position_mask(_MASK_RATE_DISTRIBUTION) & (letters != _GAP_LETTER)] = ord("X")
    gap_starts = np.flatnonzero(rng.random(position_count) < _GAP_RATE)
    split_starts = np.flatnonzero(draw_position_mask(_SPLIT_RATE_DISTRIBUTION) & is_loop)
    for starts, length_range in ((gap_starts, _GAP_LENGTH_RANGE), (split_starts, _SPLIT_LENGTH_RANGE)):
        lengths = rng.integers(*length_range, len(starts))
        letters[concatenate_ranges(starts, lengths).clip(max=position_count - 1)] = _GAP_LETTER

    is_present = np.append(letters != _GAP_LETTER, False)  # an index just past either end selects the last entry
    donors: Ints = topology.donors
    acceptors = topology.acceptors.clip(-1, position_count - 1)
    is_kept = is_present[donors] & is_present[donors - 1] & is_present[acceptors] & is_present[acceptors + 1]
    twists = np.where(draw_position_mask(_UNKNOWN_TWIST_RATE_DISTRIBUTION)[donors], UNKNOWN_TWIST, topology.twists)
    augmented = Topology(
        letters.tobytes().decode(),
        donors[is_kept],
        acceptors[is_kept],
        twists[is_kept],
        starts=np.union1d(topology.starts, split_starts),
    )
    return augmented, is_kept
