"""Slow, literal implementations of the method, to check the fast ones against, and random inputs for them.

Atoms are numbered along the chain, three to a residue: N is 3i, CA is 3i + 1 and O is 3i + 2.
"""

from dataclasses import replace

import numpy as np

from hbindex.patterns.topology import Topology

GROUPS = {
    1: [],
    2: ["LVIFMAGSC", "EKRDTYNQHWP"],
    3: ["LVIFM", "AGSC", "EKRDTYNQHWP"],
    4: ["LVIFM", "AGSC", "EKRDTYNQHW", "P"],
}
SETTINGS = [
    (window, remote, twist, classes)
    for window in range(11)
    for remote in range(window + 1)
    for twist in sorted({-1, 0, window})
    for classes in (1, 2, 3, 4)
]
MAX_SHORT_LENGTH = 6  # a longer bond's length is written L
OVERFLOW_RANK = 13  # the bond after m, for which the alphabet has no pair of letters left
CHAIN_GAP = 20  # positions, more than any window spans


def build_linear_topology(size, bonds, sequence=None):
    """Build a chain of `size` residues from (donor, acceptor, twisted) triples, with positions from 0."""
    donors, acceptors, twists = np.array(bonds, int).reshape(-1, 3).T
    return Topology(sequence or "L" * size, donors, acceptors, twists.astype(np.int8))


def generate_topology(seed, size=40):
    """Build a linear chain with a random sequence and random bonds."""
    generator = np.random.default_rng(seed)
    max_separation = generator.choice([5, 9, size])
    bonded_fraction = generator.choice([0.3, 0.7, 1.0])
    bonds = []
    free_acceptors = set(range(size - 1))
    for donor in range(1, size):
        candidates = [
            acceptor
            for acceptor in free_acceptors
            if abs(acceptor - donor) <= max_separation and acceptor not in (donor, donor - 1)
        ]
        if candidates and generator.random() < bonded_fraction:
            acceptor = generator.choice(candidates)
            bonds.append((donor, acceptor, generator.random() < 0.4))
            free_acceptors.remove(acceptor)
    return build_linear_topology(size, bonds, "".join(generator.choice(list("ACDEFGHIKLMNPQRSTVWYX"), size)))


def generate_model(seed):
    """Build three chains, some of them rings, with random bonds within and between them."""
    generator = np.random.default_rng(seed)
    sizes = generator.choice([4, 5, 6, 7, 9, 12, 20], 3)
    is_ring = generator.random(3) < 0.6
    chains = []
    for index, size in enumerate(sizes):
        chain = build_linear_topology(size, [], "".join(generator.choice(list("LAEP"), size)))
        chains.append(replace(chain, rings=is_ring[[index]]))
    model = Topology.concatenate(chains)
    carbonyls = []  # the first residue of each peptide unit
    for start, size, is_closed in zip(model.starts, sizes, is_ring, strict=True):
        carbonyls += [start + step for step in range(size - 1 + is_closed)]
    candidates = zip(
        model.offset_indices(np.array(carbonyls), 1), carbonyls, generator.permutation(carbonyls), strict=True
    )
    bonds = [
        (donor, acceptor)
        for donor, previous, acceptor in candidates
        if acceptor not in (donor, previous) and generator.random() < 0.8
    ]
    donors, acceptors = np.array(sorted(bonds)).T
    return replace(model, donors=donors, acceptors=acceptors, twists=generator.integers(0, 2, len(bonds), np.int8))


def open_ring(positions, bond_ends):
    """Rotate a ring's `positions` so that it opens opposite the bond, which has one or two `bond_ends` in it."""
    size = len(positions)
    forward = (bond_ends[-1] - bond_ends[0]) % size
    earlier_end, span = (bond_ends[0], forward) if forward + 1 < size - forward else (bond_ends[-1], size - forward)
    first = (positions.index(earlier_end) - (size - span) // 2) % size
    return positions[first:] + positions[:first]


def linearise_model(model, bond_index):
    """Concatenate the chains with gaps between them, the donor's first, and open rings opposite one bond."""
    donor = int(model.donors[bond_index])
    acceptor = int(model.acceptors[bond_index])
    chains = [list(range(start, start + size)) for start, size in zip(model.starts, model.chain_sizes, strict=True)]
    order = []
    for chain_index, positions in sorted(enumerate(chains), key=lambda pair: donor not in pair[1]):
        bond_ends = [end for end in (donor, acceptor) if end in positions]
        order += [None] * CHAIN_GAP
        order += open_ring(positions, bond_ends) if model.rings[chain_index] and bond_ends else positions
    letters = ["X" if position is None else model.sequence[position] for position in [*order, None]]
    for end, step in ((donor, -1), (acceptor, 1)):  # opening a ring may separate an end from its flanking residue
        letters[order.index(end) + step] = model.sequence[model.offset_indices(np.array([end]), step)[0]]
    bonds = [
        (order.index(bond_donor), order.index(bond_acceptor), twist)
        for bond_donor, bond_acceptor, twist in zip(model.donors, model.acceptors, model.twists, strict=True)
    ]
    return build_linear_topology(len(letters), bonds, "".join(letters))


def list_window_atoms(donor, acceptor, window):
    """List the atoms within `window` atoms of the donor's N or the acceptor's O."""
    return sorted({end + step for end in (3 * donor, 3 * acceptor + 2) for step in range(-window, window + 1)})


def compute_signed_length(donor, acceptor):
    return acceptor - donor if acceptor < donor else acceptor - donor + 1


def get_bond_letter(rank, is_twisted):
    if rank == OVERFLOW_RANK:
        return "Q" if is_twisted else "K"
    return chr(ord("z") - rank if is_twisted else ord("a") + rank)


def format_pattern(chain, bond_index, window, remote, twist, classes):
    """Return the pattern string of one bond of the linear `chain` at one setting."""
    bond_atoms = [
        (3 * int(donor), 3 * int(acceptor) + 2) for donor, acceptor in zip(chain.donors, chain.acceptors, strict=True)
    ]
    donor = int(chain.donors[bond_index])
    acceptor = int(chain.acceptors[bond_index])
    atoms = list_window_atoms(donor, acceptor, window)
    atom_set = set(atoms)

    remote_atoms = set(list_window_atoms(donor, acceptor, remote))
    letters = {atom: "R" for ends in bond_atoms for atom in ends if atom in remote_atoms}
    inner_bonds = [index for index, ends in enumerate(bond_atoms) if index != bond_index and atom_set.issuperset(ends)]
    for rank, index in enumerate([bond_index, *sorted(inner_bonds, key=bond_atoms.__getitem__)]):
        is_twist_shown = twist > 0 or (twist == 0 and index == bond_index)
        letter = get_bond_letter(rank, is_twist_shown and chain.twists[index] == 1)
        letters.update(dict.fromkeys(bond_atoms[index], letter))

    shape = ""
    for atom in atoms:
        if atom != atoms[0] and atom - 1 not in atom_set:
            shape += ":"
        shape += letters.get(atom, "X" if atom % 3 == 1 else "I")
    length = compute_signed_length(donor, acceptor)
    flanks = [chain.sequence[position] for position in (donor - 1, donor, acceptor, acceptor + 1)]
    suffix = "".join(next((group[0] for group in GROUPS[classes] if letter in group), "X") for letter in flanks)
    return f"{window}{shape}_{length if abs(length) <= MAX_SHORT_LENGTH else 'L'}_{classes}{suffix}"


def format_length_sequence(chain, bond_index):
    """Return the length sequence of one bond of the linear `chain`, with spaces between its symbols."""
    atom_set = set(list_window_atoms(int(chain.donors[bond_index]), int(chain.acceptors[bond_index]), 10))
    bonds_by_donor = {
        int(donor): (int(acceptor), twist)
        for donor, acceptor, twist in zip(chain.donors, chain.acceptors, chain.twists, strict=True)
    }
    symbols = []
    for atom in sorted(atom_set):
        residue = atom // 3
        if atom % 3 == 0 or atom - 1 not in atom_set:
            symbols.append("U")
        if atom % 3 == 0 and residue in bonds_by_donor:
            acceptor, twist = bonds_by_donor[residue]
            length = compute_signed_length(residue, acceptor)
            length_text = f"{length:+}" if abs(length) <= MAX_SHORT_LENGTH else "L"
            symbols[-1] = length_text + "-+"[twist] if 3 * acceptor + 2 in atom_set else "L-"
        elif atom % 3 == 2 and symbols[-1] == "U" and residue in chain.acceptors:
            symbols[-1] = "A"
    return " ".join(symbols)


def compute_alignment_scores(query, targets, matrix, gap):
    """Compute the Needleman-Wunsch score of `query` against each row of `targets`, which are padded with 0."""
    row = np.arange(targets.shape[1] + 1)[:, None] * gap * np.ones(len(targets))
    for symbol in query[query > 0]:
        previous_row = row
        row = row + gap
        for column in range(1, len(row)):
            substitution = previous_row[column - 1] + matrix[symbol, targets[:, column - 1]]
            row[column] = np.maximum.reduce([row[column], row[column - 1] + gap, substitution])
    return row[(targets > 0).sum(axis=1), np.arange(len(targets))]
