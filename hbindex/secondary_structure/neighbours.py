"""The nearest-neighbour method: the 50 training windows most similar to a residue's window vote on its state.

A window is 15 consecutive residues. Windows are bucketed by the amino-acid groups of their central residues, and only
those in one bucket are compared. Each neighbour votes on the states of the nine central residues.
"""

import numpy as np
import pyarrow as pa
from numpy.lib.stride_tricks import sliding_window_view
from threadpoolctl import threadpool_limits

from hbindex.secondary_structure.alphabet import (
    CODE_COUNT,
    NO_RESIDUE,
    STATES,
    UNKNOWN_RESIDUE,
    ConcatenatedSequences,
    encode_sequence,
    encode_states,
)
from hbindex.support.arrays import Floats, Ints, compute_dot_products, compute_offsets
from hbindex.support.parallel import map_in_threads, split_into_slices

_NEIGHBOUR_COUNT = 50  # more if there is a tie for the last one
# The weight of each residue of a window in the squared distance between two windows.
_DISTANCE_WEIGHTS = np.array([2, 3, 4, 5, 6, 7, 8, 9, 8, 7, 6, 5, 4, 3, 2], np.float32)
_WINDOW_RADIUS = len(_DISTANCE_WEIGHTS) // 2
# The weight of a window's vote on each of its central residues, and their offsets from its centre.
_VOTE_WEIGHTS = np.array([1, 2, 3, 4, 5, 4, 3, 2, 1])
_VOTE_OFFSETS = np.arange(len(_VOTE_WEIGHTS)) - len(_VOTE_WEIGHTS) // 2
_HYDROPHOBIC = "VILFYWMC"
# The amino-acid groups that define a bucket, by offset from the window's centre. Unlisted residues form one more group.
_GROUPS_BY_OFFSET = {
    0: ("G", "P", "DN", "VI", "AL", "FYWC", "EQKRM"),
    -2: ("P", _HYDROPHOBIC),
    -3: (_HYDROPHOBIC,),
    3: (_HYDROPHOBIC,),
    -1: ("PG", _HYDROPHOBIC),
    1: ("PG", _HYDROPHOBIC),
    2: ("PG", _HYDROPHOBIC),
}
_EMBEDDING_DIMENSIONS = 5  # these explain nearly all of the differences between amino acids
_EMBEDDING_SCALE = 50  # integer coordinates make sums exact, so a result does not depend on the rest of its batch
_NO_RESIDUE_SQUARED_DISTANCE = 0.3  # from every residue
_ONE_HOT_STATES = np.eye(len(STATES) + 1, len(STATES), dtype=np.float32)  # row -1, for no state, is all zeros
_QUERY_BATCH_SIZE = 64  # windows


def compute_embeddings(environments: pa.Table) -> Floats:
    """Embed each residue code as a point with integer coordinates: shape (22, 5).

    ``environments`` counts each amino acid in each type of structural environment (``sql/sequence/environments.sql``).
    The distance between two points approximates the scaled Hellinger distance between their distributions.
    """
    environment_names, environment_indices = np.unique(environments["environment"].to_pylist(), return_inverse=True)
    residue_codes = encode_sequence("".join(environments["letter"].to_pylist()))
    counts = np.zeros((CODE_COUNT, len(environment_names)))
    counts[residue_codes, environment_indices] = environments["occurrences"].to_numpy()
    counts[UNKNOWN_RESIDUE:] = 0
    counts += (counts.sum(axis=0) + 1) / (counts.sum() + len(environment_names))  # one pseudocount per code
    root_frequencies = np.sqrt(counts / counts.sum(axis=1, keepdims=True))
    squared_distances = ((root_frequencies[:, None] - root_frequencies) ** 2).sum(axis=2)
    squared_distances[NO_RESIDUE, :NO_RESIDUE] = _NO_RESIDUE_SQUARED_DISTANCE
    squared_distances[:NO_RESIDUE, NO_RESIDUE] = _NO_RESIDUE_SQUARED_DISTANCE

    # Classical multidimensional scaling.
    centring = np.eye(CODE_COUNT) - 1 / CODE_COUNT
    eigenvalues, eigenvectors = np.linalg.eigh(-centring @ squared_distances @ centring / 2)
    axis_lengths = np.sqrt(eigenvalues[-_EMBEDDING_DIMENSIONS:].clip(0))
    embeddings = _EMBEDDING_SCALE * eigenvectors[:, -_EMBEDDING_DIMENSIONS:] * axis_lengths
    return np.asarray(embeddings.round(), np.float32)


def predict_states(codes: Ints, training_chains: pa.Table, environments: pa.Table) -> Floats:
    """Compute each state's share of the votes at each of the padded residue ``codes``: shape (len(codes), 3).

    ``training_chains`` has the columns ``sequence`` and ``states``. ``environments`` is as for ``compute_embeddings``.
    """
    training_codes = ConcatenatedSequences.from_sequences(training_chains["sequence"].to_pylist()).codes
    training_states = encode_states(training_chains["states"].to_pylist())
    training_buckets = _bucket_windows(training_codes, np.flatnonzero(training_states >= 0))
    query_buckets = _bucket_windows(codes, np.flatnonzero(codes != NO_RESIDUE))

    embeddings = compute_embeddings(environments)
    coordinate_weights = np.repeat(_DISTANCE_WEIGHTS, _EMBEDDING_DIMENSIONS)
    training_windows = _embed_windows(training_codes, embeddings)
    query_windows = _embed_windows(codes, embeddings)
    training_squared_norms = np.convolve(
        compute_dot_products(embeddings, embeddings).take(training_codes), _DISTANCE_WEIGHTS, "same"
    )
    state_windows = sliding_window_view(training_states, len(_VOTE_WEIGHTS))
    # For the window centred at each index: its neighbours' mean vote for each state, at each of ``_VOTE_OFFSETS``.
    window_votes = np.zeros((len(codes), len(_VOTE_WEIGHTS), len(STATES)), np.float32)

    def collect_votes(bucket_index: int) -> None:
        """Fill ``window_votes`` for the query windows in one bucket."""
        query_centres = query_buckets[bucket_index]
        candidate_centres = training_buckets[bucket_index]
        if not len(candidate_centres):  # a small training set leaves some buckets empty
            candidate_centres = max(training_buckets, key=len)
        candidates = training_windows[candidate_centres - _WINDOW_RADIUS]
        queries = query_windows[query_centres - _WINDOW_RADIUS]
        neighbour_count = min(_NEIGHBOUR_COUNT, len(candidates))
        for batch in split_into_slices(len(queries), _QUERY_BATCH_SIZE):
            # Squared distances, minus the query's squared norm, which does not affect the ranking.
            distances = (queries[batch] * (-2 * coordinate_weights)) @ candidates.T
            distances += training_squared_norms[candidate_centres]
            cutoffs = np.partition(distances, neighbour_count - 1, axis=1)[:, neighbour_count - 1, None]
            query_indices, candidate_indices = np.divmod(np.flatnonzero(distances <= cutoffs), len(candidates))
            voter_counts = np.bincount(query_indices)
            neighbour_states = state_windows[candidate_centres[candidate_indices] + _VOTE_OFFSETS[0]]
            vote_sums = np.add.reduceat(
                _ONE_HOT_STATES.take(neighbour_states, axis=0), compute_offsets(voter_counts)[:-1]
            )
            window_votes[query_centres[batch]] = vote_sums / voter_counts[:, None, None]

    with threadpool_limits(1, "blas"):  # BLAS threads in addition to ours would halve the speed
        map_in_threads(collect_votes, [index for index, centres in enumerate(query_buckets) if len(centres)])
    weighted_votes = (
        weight * np.roll(window_votes[:, index], _VOTE_OFFSETS[index], axis=0)
        for index, weight in enumerate(_VOTE_WEIGHTS)
    )
    votes = sum(weighted_votes) + np.float64(1e-9)
    return np.asarray(votes / votes.sum(axis=1, keepdims=True))


def _embed_windows(codes: Ints, embeddings: Floats) -> Floats:
    """Return a view whose row i concatenates the ``embeddings`` of the window that starts at index i of ``codes``."""
    coordinates = embeddings.take(codes, axis=0).ravel()
    return sliding_window_view(coordinates, len(_DISTANCE_WEIGHTS) * _EMBEDDING_DIMENSIONS)[::_EMBEDDING_DIMENSIONS]


def _bucket_windows(codes: Ints, centre_indices: Ints) -> list[Ints]:
    """Split ``centre_indices`` into one array per bucket, by the amino-acid groups of the ``codes`` around each."""
    bucket_indices = np.zeros(len(codes), np.uint16)  # mixed-radix numbers, with a digit per offset
    bucket_count = 1
    for offset, groups in _GROUPS_BY_OFFSET.items():
        term_by_code = np.zeros(CODE_COUNT, np.uint16)
        for digit, letters in enumerate(groups, 1):
            term_by_code[encode_sequence(letters)] = digit * bucket_count
        bucket_indices = bucket_indices + term_by_code.take(np.roll(codes, -offset))
        bucket_count *= len(groups) + 1
    centre_buckets = bucket_indices.take(centre_indices)
    bucket_ends = np.cumsum(np.bincount(centre_buckets, minlength=bucket_count))
    return np.split(centre_indices[np.argsort(centre_buckets, kind="stable")], bucket_ends[:-1])
