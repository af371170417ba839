"""The conventional name of the structural motif that each bond belongs to, such as ``alpha helix``."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from hbindex.patterns.topology import CHAIN_SPACER, Topology
from hbindex.support.arrays import Bools, Floats, Ints

# The ideal φ and ψ of a β-turn's two middle residues, in degrees. Three angles must be within the tolerance, and the
# fourth within the maximum deviation (Hutchinson and Thornton, Protein Science 3:2207).
TURN_TYPES = {"I": (-60, -30, -90, 0), "I'": (60, 30, 90, 0), "II": (-60, 120, 80, 0), "II'": (60, -120, -80, 0)}
_TOLERANCE_DEGREES = 30
_MAX_DEVIATION_DEGREES = 45
# Each offset is the acceptor's position minus the donor's.
_HELIX_OFFSETS = {"alpha helix": -4, "3-10 helix": -3, "pi helix": -5}
_SCHELLMAN_OUTER_OFFSET = -5
_BETA_TURN_OFFSET = -3
_GAMMA_TURN_OFFSET = -2


def assign_motif_names(topology: Topology, get_turn_torsions: Callable[[Ints], Floats] | None = None) -> pa.Array:
    """Return the name of the first motif whose rule each bond of ``topology`` satisfies, or NULL.

    ``get_turn_torsions`` maps bond indices to four angles as in ``TURN_TYPES``, with NaN for a turn whose middle
    peptide is cis. Without it, β-turns get no type.
    """
    donors = topology.donors
    acceptors = topology.acceptors
    offsets = topology.offsets
    acceptor_by_donor = np.full(len(topology.sequence) + len(CHAIN_SPACER), -len(CHAIN_SPACER))
    acceptor_by_donor[donors] = acceptors

    def has_bond(sources: Ints, source_step: int, targets: Ints, target_step: int) -> Bools:
        """Return whether the N-H at ``sources + source_step`` bonds to the C=O at ``targets + target_step``."""
        actual_targets = acceptor_by_donor[topology.offset_indices(sources, source_step)]
        return np.asarray(actual_targets == topology.offset_indices(targets, target_step))

    masks = {}  # in order of precedence
    is_outer_cap_bond = (offsets == _SCHELLMAN_OUTER_OFFSET) & has_bond(donors, -1, acceptors, 1)
    is_inner_cap_bond = (offsets == _BETA_TURN_OFFSET) & has_bond(donors, 1, acceptors, -1)
    masks["Schellman cap"] = is_outer_cap_bond | is_inner_cap_bond

    is_repeated = has_bond(donors, 1, acceptors, 1) | has_bond(donors, -1, acceptors, -1)
    for name, helix_offset in _HELIX_OFFSETS.items():
        masks[name] = is_repeated & (offsets == helix_offset)

    turn_indices = np.flatnonzero((offsets == _BETA_TURN_OFFSET) & ~is_repeated)
    angles = get_turn_torsions(turn_indices) if get_turn_torsions else np.full((len(turn_indices), 4), np.nan)
    for turn_type, ideal_angles in TURN_TYPES.items():
        has_type = np.zeros(len(donors), bool)
        has_type[turn_indices] = _match_turn_type(angles, ideal_angles)
        masks[f"beta turn {turn_type}"] = has_type
    masks["beta turn"] = offsets == _BETA_TURN_OFFSET
    masks["gamma turn"] = offsets == _GAMMA_TURN_OFFSET

    # The classic bulge has j→i and i→j+1. The sheets' pairs of bonds are Kabsch and Sander's bridges.
    masks["beta bulge"] = has_bond(acceptors, 0, donors, 1) | has_bond(acceptors, -1, donors, 0)
    is_narrow_pair = has_bond(acceptors, 0, donors, 0)
    is_wide_pair = has_bond(acceptors, 2, donors, -2) & (offsets != _HELIX_OFFSETS["alpha helix"])
    masks["antiparallel sheet"] = is_narrow_pair | is_wide_pair
    masks["parallel sheet"] = has_bond(acceptors, 2, donors, 0) | has_bond(acceptors, 0, donors, -2)

    motif_indices = np.select(list(masks.values()), range(len(masks)), -1)
    return pa.array(list(masks)).take(pa.array(motif_indices, mask=motif_indices < 0))


def _match_turn_type(angles: Floats, ideal_angles: tuple[int, int, int, int]) -> Bools:
    """Return whether each row of ``angles`` (turns, 4) is within the published limits of ``ideal_angles``."""
    deviations = np.abs((angles - ideal_angles + 180) % 360 - 180)
    outlier_counts = (deviations > _TOLERANCE_DEGREES).sum(axis=1)
    return np.asarray((deviations <= _MAX_DEVIATION_DEGREES).all(axis=1) & (outlier_counts <= 1))
