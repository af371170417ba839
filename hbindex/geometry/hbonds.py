"""Backbone hydrogen bonds: Kabsch and Sander's energy (Biopolymers 22:2577), then the paper's geometric filters."""

from typing import NamedTuple

import numpy as np

from hbindex.geometry.backbone import Backbone
from hbindex.support.arrays import Bools, Floats, Ints, compute_dot_products, mark_run_starts, normalise_vectors
from hbindex.support.neighbour_search import find_close_pairs

COUPLING_CONSTANT = 27.888  # kcal Å/mol: Kabsch and Sander's partial charges, 0.42 e and 0.20 e, times 332
MAX_ENERGY = -0.5  # kcal/mol, as in DSSP
MAX_CA_DISTANCE = 9.0  # Å, as in DSSP
MAX_HO_DISTANCE = 2.7  # Å, as in the paper
# From H to O. At a greater distance, even a linear bond with a C=O of 1.5 Å is above MAX_ENERGY.
_SEARCH_CUTOFF_ANGSTROMS = 4.6


class DonorAcceptorPairs(NamedTuple):
    """Pairs of an N-H and a C=O, sorted by donor and then energy. Donor and acceptor are rows of a ``Backbone``."""

    donor: Ints
    acceptor: Ints
    energy: Floats  # kcal/mol
    ho_distance: Floats  # Å
    nho_cosine: Floats
    coh_cosine: Floats

    def filter_rows(self, mask: Bools) -> DonorAcceptorPairs:
        """Return the pairs where ``mask`` is True."""
        return DonorAcceptorPairs._make(column[mask] for column in self)


def find_candidates(backbone: Backbone) -> DonorAcceptorPairs:
    """Find every N-H and C=O in one model of ``backbone`` whose bond energy is below ``MAX_ENERGY``."""
    # A residue accepts if it has an O and a peptide unit. That peptide unit's N donates, with H placed along O→C.
    acceptors = np.flatnonzero(backbone.linked & ~np.isnan(backbone.o[:, 0]))
    donor_predecessors = acceptors[backbone.has_hydrogen[backbone.offset_indices(acceptors, 1)]]
    donors = backbone.offset_indices(donor_predecessors, 1)
    hydrogens = backbone.n[donors] + normalise_vectors(backbone.c[donor_predecessors] - backbone.o[donor_predecessors])
    donor_indices, acceptor_indices = find_close_pairs(
        hydrogens,
        backbone.model_index[donors],
        backbone.o[acceptors],
        backbone.model_index[acceptors],
        _SEARCH_CUTOFF_ANGSTROMS,
    )
    donors = donors[donor_indices]
    acceptors = acceptors[acceptor_indices]

    # An N-H cannot bond to the C=O of its residue or of its peptide unit.
    valid_indices = np.flatnonzero((acceptors != donors) & (acceptors != donor_predecessors[donor_indices]))
    donors = donors[valid_indices]
    acceptors = acceptors[valid_indices]
    ca_distances = _compute_distances(backbone.ca.take(donors, axis=0), backbone.ca.take(acceptors, axis=0))
    return measure_pairs(
        donors,
        acceptors,
        n=backbone.n.take(donors, axis=0),
        h=hydrogens.take(donor_indices[valid_indices], axis=0),
        c=backbone.c.take(acceptors, axis=0),
        o=backbone.o.take(acceptors, axis=0),
        is_allowed=ca_distances < MAX_CA_DISTANCE,
    )


def measure_pairs(
    donors: Ints, acceptors: Ints, n: Floats, h: Floats, c: Floats, o: Floats, is_allowed: Bools
) -> DonorAcceptorPairs:
    """Measure each pair of ``donors`` and ``acceptors``, and keep those below ``MAX_ENERGY`` where ``is_allowed``.

    ``n`` and ``h`` are the donors' atoms, and ``c`` and ``o`` the acceptors', each of shape (pairs, 3) in Å.
    """
    ho_distances = _compute_distances(o, h)
    energies = compute_energy(
        1 / _compute_distances(o, n), 1 / _compute_distances(c, h), 1 / ho_distances, 1 / _compute_distances(c, n)
    )
    rows = np.flatnonzero((energies < MAX_ENERGY) & is_allowed)
    rows = rows[_argsort_by_energy(donors[rows], energies[rows])]
    n, h, c, o = (atoms.take(rows, axis=0) for atoms in (n, h, c, o))
    h_to_o = normalise_vectors(o - h)
    return DonorAcceptorPairs(
        donor=donors[rows],
        acceptor=acceptors[rows],
        energy=energies[rows],
        ho_distance=ho_distances[rows],
        nho_cosine=compute_dot_products(n - h, h_to_o),
        coh_cosine=-compute_dot_products(normalise_vectors(c - o), h_to_o),
    )


def compute_energy(inverse_on: Floats, inverse_ch: Floats, inverse_oh: Floats, inverse_cn: Floats) -> Floats:
    """Compute the Kabsch-Sander energy in kcal/mol from the inverse O-N, C-H, O-H and C-N distances in 1/Å."""
    return COUPLING_CONSTANT * (inverse_on + inverse_ch - inverse_oh - inverse_cn)


def filter_by_geometry(pairs: DonorAcceptorPairs) -> DonorAcceptorPairs:
    """Keep the ``pairs`` with H to O under ``MAX_HO_DISTANCE``, and angles N-H-O and C-O-H over 90°."""
    return pairs.filter_rows((pairs.ho_distance < MAX_HO_DISTANCE) & (pairs.nho_cosine < 0) & (pairs.coh_cosine < 0))


def select_bonds(candidates: DonorAcceptorPairs) -> DonorAcceptorPairs:
    """Keep the ``candidates`` that pass ``filter_by_geometry`` and then have the lowest energy at both ends."""
    pairs = filter_by_geometry(candidates)
    order = _argsort_by_energy(pairs.acceptor, pairs.energy)
    is_best_at_acceptor = np.empty(len(order), bool)
    is_best_at_acceptor[order] = mark_run_starts(pairs.acceptor[order])
    return pairs.filter_rows(mark_run_starts(pairs.donor) & is_best_at_acceptor)


def _compute_distances(first_points: Floats, second_points: Floats) -> Floats:
    """Compute the distances between corresponding points. None is exactly 0, so each can be inverted."""
    displacements = first_points - second_points
    return np.asarray(np.sqrt(compute_dot_products(displacements, displacements) + 1e-30))


def _argsort_by_energy(residues: Ints, energies: Floats) -> Ints:
    """Return the indices that sort by ``residues`` and then by ``energies``, which must be negative.

    The energy is mapped into (-1, 0) to make a single key, because that sorts nearly sorted rows quickly.
    """
    return np.argsort(residues + energies / (1 - energies), kind="stable")
