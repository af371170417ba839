"""Culling sequences by identity, as PISCES does. MMseqs2 finds similar pairs, and short sequences are aligned too."""

import shutil
import subprocess
from collections import defaultdict
from pathlib import Path

from hbindex.structure.sequence_identity import count_identical_residues
from hbindex.support.errors import HbindexError

_MIN_SEARCH_LENGTH = 14  # MMseqs2 cannot seed an alignment in a shorter sequence
_MIN_RELIABLE_LENGTH = 60  # MMseqs2 misses homologues of shorter sequences
_CHANCE_IDENTITY = 0.5  # unrelated peptides reach this among thousands, so less is no evidence of homology
_MAX_LENGTH_RATIO = 3  # a much longer chain contains most of a peptide's residues, in order, by chance
_MIN_FAST_SEARCH_IDENTITY = 0.5  # a lower threshold needs MMseqs2's most sensitive search


def require_mmseqs() -> str:
    """Return the path of the ``mmseqs`` program, or raise ``HbindexError`` if it is not on the PATH."""
    program = shutil.which("mmseqs")
    if program is None:
        raise HbindexError(
            "`max_identity=` needs MMseqs2, and `mmseqs` is not on the PATH; on Debian: apt install mmseqs2"
        )
    return program


def find_redundant_sequences(
    sequences: list[str], max_identity: float, temp_directory: Path, thread_count: int
) -> list[int]:
    """Return the sorted indices of the ``sequences`` that exceed ``max_identity`` to an earlier one that is kept.

    ``sequences`` is ordered from best to worst. Identity is a fraction of the shorter sequence's length. MMseqs2 runs
    in ``temp_directory`` on ``thread_count`` threads.
    """
    if max_identity >= 1:
        return []
    earlier_matches = _search_with_mmseqs(sequences, max_identity, temp_directory, thread_count)
    peptide_filter = _ShortSequenceFilter(max_identity)
    redundant_indices: set[int] = set()
    for index, sequence in enumerate(sequences):
        kept_matches = earlier_matches[index] - redundant_indices
        if kept_matches or not peptide_filter.accept_sequence(sequence):
            redundant_indices.add(index)
    return sorted(redundant_indices)


def _search_with_mmseqs(
    sequences: list[str], max_identity: float, temp_directory: Path, thread_count: int
) -> defaultdict[int, set[int]]:
    """Map each index of ``sequences`` to the lower indices that MMseqs2 aligns with it above ``max_identity``."""
    earlier_matches = defaultdict[int, set[int]](set)
    fasta_records = [
        f">{index}\n{sequence}\n" for index, sequence in enumerate(sequences) if len(sequence) >= _MIN_SEARCH_LENGTH
    ]
    if len(fasta_records) < 2:
        return earlier_matches
    (temp_directory / "chains.fasta").write_text("".join(fasta_records))
    sensitivity = "3" if max_identity >= _MIN_FAST_SEARCH_IDENTITY else "7.5"
    command = [require_mmseqs(), "easy-search", "chains.fasta", "chains.fasta", "hits.tsv", "mmseqs", "-a", "-v", "1"]
    command += ["--dbtype", "1", "--format-output", "query,target,nident", "--max-seqs", "2000", "--mask", "0"]
    command += ["-s", sensitivity, "--threads", str(thread_count)]
    result = subprocess.run(command, cwd=temp_directory, capture_output=True, text=True, errors="replace", check=False)
    if result.returncode:
        raise HbindexError(f"MMseqs2 failed: {(result.stderr or result.stdout).strip()[-300:]}")
    with (temp_directory / "hits.tsv").open() as hits_file:
        for line in hits_file:
            query_index, target_index, identical_count = map(int, line.split())
            shorter_length = min(len(sequences[query_index]), len(sequences[target_index]))
            if query_index != target_index and identical_count > max_identity * shorter_length:
                earlier_matches[max(query_index, target_index)].add(min(query_index, target_index))
    return earlier_matches


class _ShortSequenceFilter:
    """Culls the sequences that are too short for MMseqs2, by aligning each with those accepted before it."""

    def __init__(self, max_identity: float) -> None:
        self._max_identity = max(max_identity, _CHANCE_IDENTITY)
        self._accepted_by_length: dict[int, list[str]] = defaultdict(list)

    def accept_sequence(self, sequence: str) -> bool:
        """Return False if ``sequence`` is short and too similar to an accepted short one. Otherwise accept it."""
        from rapidfuzz.distance import LCSseq
        from rapidfuzz.process import extract

        if len(sequence) >= _MIN_RELIABLE_LENGTH:
            return True
        for length, accepted in self._accepted_by_length.items():
            shorter_length, longer_length = sorted((length, len(sequence)))
            if longer_length > _MAX_LENGTH_RATIO * shorter_length:
                continue
            max_identical = int(self._max_identity * shorter_length + 1e-9)  # tolerates a product just under an integer
            # No alignment has more identical residues than the longest common subsequence, which is quick to find.
            candidates = extract(
                sequence, accepted, scorer=LCSseq.similarity, score_cutoff=max_identical + 1, limit=None
            )
            if any(count_identical_residues(sequence, candidate) > max_identical for candidate, _, _ in candidates):
                return False
        self._accepted_by_length[len(sequence)].append(sequence)
        return True
