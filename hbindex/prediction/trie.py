"""Exact Needleman-Wunsch search of many short sequences, by branch and bound over a trie.

Sequences that share a prefix share its rows of the alignment table. There is a trie per sequence length, so the number
of symbols that remain below each node is known, which makes the bound tight.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hbindex.patterns.length_sequences import MAX_SEQUENCE_LENGTH
from hbindex.support.arrays import Ints, compute_offsets, mark_run_starts
from hbindex.support.jit import compile_kernel

_MIN_SCORE = -(1 << 60)


class Trie(NamedTuple):
    """Nodes in breadth-first order. The first level has one root for each of ``root_lengths``."""

    root_lengths: Ints  # the length of the sequences below each root
    symbols: Ints  # of each node
    child_offsets: Ints  # the children of node i are child_offsets[i]:child_offsets[i + 1]
    min_ranks: Ints  # the lowest rank of a sequence below each node


def build_trie(sequences: Ints) -> Trie:
    """Build a trie of ``sequences``: distinct, zero-padded rows of uint8 symbols.

    A sequence's rank is its row index. Among equal scores, ``search_trie`` returns the lowest rank.
    """
    lengths = (sequences > 0).sum(axis=1)
    order = np.lexsort((*sequences.view(">u8").T.astype(np.uint64)[::-1], lengths))
    columns = np.ascontiguousarray(sequences[order].T)
    lengths = lengths[order]

    # On each level, a node starts at every sorted sequence whose length or prefix differs from the previous one's.
    start_masks = [mark_run_starts(lengths)]
    for column in columns:
        start_masks.append(start_masks[-1] | mark_run_starts(column))
    first_rows = [np.flatnonzero(mask) for mask in start_masks]
    root_count = len(first_rows[0])

    symbols = [np.zeros(root_count, np.uint8)]
    symbols += [column[rows] for column, rows in zip(columns, first_rows[1:], strict=True)]
    child_counts = [
        np.diff(np.searchsorted(child_rows, np.append(parent_rows, len(order))))
        for parent_rows, child_rows in pairwise(first_rows)
    ]
    min_ranks = [order[first_rows[-1]].astype(np.int32)]  # from the leaves up
    for counts in reversed(child_counts):
        min_ranks.append(np.minimum.reduceat(min_ranks[-1], compute_offsets(counts)[:-1]))
    child_offsets = (compute_offsets(np.concatenate(child_counts)) + root_count).astype(np.int32)
    return Trie(lengths[first_rows[0]], np.concatenate(symbols), child_offsets, np.concatenate(min_ranks[::-1]))


@compile_kernel()
def search_trie(
    trie: Trie, queries: Ints, score_matrix: Ints, gap_score: int, match_score: int, out_ranks: Ints, out_scores: Ints
) -> None:
    """Find the best global alignment in ``trie`` for each zero-padded row of ``queries``.

    The best sequence's rank is written to ``out_ranks``, and its score to ``out_scores``. ``match_score`` is the
    highest value in ``score_matrix``, and ``gap_score`` is at most 0.
    """
    # The alignment table, with a row per depth in the trie.
    table = np.empty((MAX_SEQUENCE_LENGTH + 1, MAX_SEQUENCE_LENGTH + 1), np.int64)
    # Each symbol's score against each query position.
    profile = np.empty((len(score_matrix), MAX_SEQUENCE_LENGTH), np.int64)
    # suffix_bounds[n, j] is an upper bound on the score of query[j:] against n more symbols.
    suffix_bounds = np.empty((MAX_SEQUENCE_LENGTH + 1, MAX_SEQUENCE_LENGTH + 1), np.int64)
    # The stack of the depth-first search: at each depth, the range of nodes still to visit.
    next_nodes = np.empty(MAX_SEQUENCE_LENGTH + 1, np.int64)
    stop_nodes = np.empty(MAX_SEQUENCE_LENGTH + 1, np.int64)
    for query_index in range(len(queries)):
        query_length = 0
        while query_length < MAX_SEQUENCE_LENGTH and queries[query_index, query_length]:
            for symbol in range(len(score_matrix)):
                profile[symbol, query_length] = score_matrix[queries[query_index, query_length], symbol]
            query_length += 1
        for j in range(query_length + 1):
            table[0, j] = j * gap_score
            for remaining in range(MAX_SEQUENCE_LENGTH + 1):
                gap_count = abs(remaining - query_length + j)
                suffix_bounds[remaining, j] = min(remaining, query_length - j) * match_score + gap_count * gap_score

        # Search only for scores of at least `threshold`, and lower it until there is one. Most queries have a nearly
        # identical target, so they end early.
        threshold = query_length * match_score
        threshold_step = match_score // 2
        best_score = threshold
        best_rank = -1
        while best_rank < 0:
            best_score = threshold
            max_pruned_bound = _MIN_SCORE
            for root in range(len(trie.root_lengths)):
                target_length = trie.root_lengths[root]
                depth = 0
                next_nodes[0] = trie.child_offsets[root]
                stop_nodes[0] = trie.child_offsets[root + 1]
                if suffix_bounds[target_length, 0] < best_score:
                    max_pruned_bound = max(max_pruned_bound, suffix_bounds[target_length, 0])
                    continue
                while depth >= 0:
                    node = next_nodes[depth]
                    if node == stop_nodes[depth]:
                        depth -= 1
                        continue
                    next_nodes[depth] += 1
                    symbol = trie.symbols[node]
                    remaining = target_length - depth - 1
                    score = table[depth, 0] + gap_score
                    table[depth + 1, 0] = score
                    bound = score + suffix_bounds[remaining, 0]
                    for j in range(query_length):
                        from_previous_row = max(table[depth, j] + profile[symbol, j], table[depth, j + 1] + gap_score)
                        score = max(score + gap_score, from_previous_row)
                        table[depth + 1, j + 1] = score
                        bound = max(bound, score + suffix_bounds[remaining, j + 1])
                    if bound < best_score or (bound == best_score and 0 <= best_rank < trie.min_ranks[node]):
                        max_pruned_bound = max(max_pruned_bound, bound)
                    elif remaining == 0:
                        best_score = score
                        best_rank = trie.min_ranks[node]
                    else:
                        depth += 1
                        next_nodes[depth] = trie.child_offsets[node]
                        stop_nodes[depth] = trie.child_offsets[node + 1]
            threshold = min(max_pruned_bound, threshold - threshold_step)
            threshold_step = min(2 * threshold_step, 2 * match_score)
        out_ranks[query_index] = best_rank
        out_scores[query_index] = best_score
