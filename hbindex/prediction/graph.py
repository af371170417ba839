"""A topology as the rotation network's input graph.

There is a node per residue, which stands for the peptide unit after that residue. A bond joins the peptide unit before
its donor to the one after its acceptor, so a node has at most four neighbours.
"""

from dataclasses import dataclass

import numpy as np

from hbindex.patterns.topology import INTERCHAIN_OFFSET, Topology
from hbindex.structure.residues import AMINO_ACIDS, LETTER_CODES
from hbindex.support.arrays import Ints

# A node's two bond roles, as array indices: its N-H donates, and its C=O accepts.
_DONOR = 0
_ACCEPTOR = 1
_ROLES = (_DONOR, _ACCEPTOR)
_GAP_LETTER = ord("-")

_RESIDUE_STEPS = (-1, 0, 1, 2)  # the residues that a node's features include, relative to the node
_LENGTH_BIN_EDGES = np.array([9, 11, 14, 18, 24, 32, 48, 72, 100])  # lengths below the first edge are exact
_LENGTH_CLASS_COUNT = 2 * (_LENGTH_BIN_EDGES[0] + len(_LENGTH_BIN_EDGES)) - 1
_TWIST_CLASS_COUNT = 4  # no bond, unknown, untwisted and twisted
_MAX_REGISTER_SHIFT = 5  # two nearby nodes' bond partners count as unrelated if they are further apart
# The bond partners to compare: the step from a node to a nearby one, the node's role, and the nearby node's role.
_REGISTER_PAIRS = [
    (0, _DONOR, _ACCEPTOR),
    *((step, role, nearby_role) for step in (-2, -1, 1, 2) for role in _ROLES for nearby_role in _ROLES),
]
_FEATURE_CLASS_COUNTS = (
    [len(AMINO_ACIDS) + 2] * len(_RESIDUE_STEPS)
    + [_LENGTH_CLASS_COUNT, _TWIST_CLASS_COUNT] * len(_ROLES)
    + [2 * _MAX_REGISTER_SHIFT + 4] * len(_REGISTER_PAIRS)
)

LAYER_COUNT = 12  # of the network, and so the number of edges over which one node can affect another
VOCABULARY_SIZE = sum(_FEATURE_CLASS_COUNTS)


@dataclass(frozen=True)
class PeptideGraph:
    """The rotation network's input. Node 0 is a padding node that stands for a missing neighbour."""

    positions: Ints  # in the topology, of nodes 1, 2, …
    features: Ints  # (nodes, features): indices into the vocabulary
    neighbours: Ints  # (nodes, 4): the previous node, the next, the one that it donates to, the one it accepts from
    bond_nodes: Ints  # (bonds, 2): the donor's node and the acceptor's


def build_graph(topology: Topology) -> PeptideGraph:
    """Build the graph of the peptide units of ``topology``, with each node's categorical features."""
    letters = np.append(topology.get_letters(), [_GAP_LETTER] * 2)  # an index past either end selects this padding
    positions = np.flatnonzero(letters != _GAP_LETTER)
    node_by_position = np.zeros(len(letters), np.int64)
    node_by_position[positions] = np.arange(1, len(positions) + 1)
    donors = topology.offset_indices(topology.donors, -1)
    acceptors = topology.acceptors

    # These three arrays are indexed by role and then by position.
    partners = np.full((2, len(letters)), -1)
    partners[_DONOR, donors] = acceptors
    partners[_ACCEPTOR, acceptors] = donors
    twist_classes = np.zeros((2, len(letters)), np.int64)
    twist_classes[_DONOR, donors] = topology.twists + 2
    twist_classes[_ACCEPTOR, acceptors] = topology.twists + 2
    lengths = np.zeros((2, len(letters)), np.int64)  # a bond between chains has no length
    lengths[_DONOR, donors] = np.where(topology.offsets == INTERCHAIN_OFFSET, 0, topology.offsets + 1)
    lengths[_ACCEPTOR, acceptors] = -lengths[_DONOR, donors]

    columns: list[Ints] = [LETTER_CODES[letters[topology.offset_indices(positions, step)]] for step in _RESIDUE_STEPS]
    for role in _ROLES:
        columns += [_classify_lengths(lengths[role, positions]), twist_classes[role, positions]]
    # Message passing cannot detect that two paths meet, so a sheet's register is given as features.
    node_partners = partners[:, positions]
    for step, role, nearby_role in _REGISTER_PAIRS:
        nearby_partners = partners[nearby_role, topology.offset_indices(positions, step)]
        columns.append(_classify_register_shifts(topology, node_partners[role], nearby_partners))
    features = np.stack(columns, axis=1) + np.cumsum([0, *_FEATURE_CLASS_COUNTS[:-1]])

    neighbour_positions = [
        topology.offset_indices(positions, -1),
        topology.offset_indices(positions, 1),
        *node_partners,
    ]
    neighbours = node_by_position[np.stack(neighbour_positions, axis=1)]
    bond_nodes = np.stack([node_by_position[donors], node_by_position[acceptors]], axis=1)
    padding_row = ((1, 0), (0, 0))
    return PeptideGraph(positions, np.pad(features, padding_row), np.pad(neighbours, padding_row), bond_nodes)


def _classify_lengths(lengths: Ints) -> Ints:
    """Map signed bond ``lengths`` to classes from 0 to ``_LENGTH_CLASS_COUNT - 1``. Long lengths are binned."""
    magnitudes = np.abs(lengths)
    bins = np.minimum(magnitudes, _LENGTH_BIN_EDGES[0] - 1) + np.searchsorted(_LENGTH_BIN_EDGES, magnitudes, "right")
    return np.asarray(np.sign(lengths) * bins + _LENGTH_CLASS_COUNT // 2)


def _classify_register_shifts(topology: Topology, partners: Ints, nearby_partners: Ints) -> Ints:
    """Classify the separation in ``topology`` from each of ``partners`` to the same row of ``nearby_partners``.

    Both hold positions, or -1 for no bond partner, which gives class 0.
    """
    limit = _MAX_REGISTER_SHIFT + 1
    shifts = np.clip(topology.compute_separations(partners, nearby_partners), -limit, limit)
    return np.where((partners >= 0) & (nearby_partners >= 0), shifts + limit + 1, 0)
