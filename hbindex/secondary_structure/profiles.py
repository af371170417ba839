"""Profiles: amino-acid frequencies at each residue, computed from alignments or read from Parquet."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hbindex.secondary_structure.alignments import Alignment
from hbindex.secondary_structure.alphabet import CODE_COUNT, NO_RESIDUE, UNKNOWN_RESIDUE, encode_sequence
from hbindex.secondary_structure.fasta import SequenceRecord
from hbindex.structure.residues import AMINO_ACIDS
from hbindex.support import overwrite_guard
from hbindex.support.arrays import Floats
from hbindex.support.errors import InputError


def compute_profile(alignment: Alignment, query: str) -> Floats | None:
    """Compute the amino-acid frequencies in ``alignment`` at each residue of ``query``: shape (residues, 20).

    Returns None if ``query`` is not a row of ``alignment``. Rows get Henikoff and Henikoff's position-based weights
    (J. Mol. Biol. 243:574), so near-duplicates count little.
    """
    query_row = next((row for row in alignment if row.replace("-", "") == query), None)
    if query_row is None:
        return None
    codes = encode_sequence("".join(alignment)).reshape(len(alignment), -1)
    columns = codes[:, encode_sequence(query_row) != NO_RESIDUE].T
    row_weights = np.zeros(len(alignment))
    for column in columns:
        counts = np.bincount(column, minlength=CODE_COUNT)
        counts[UNKNOWN_RESIDUE:] = 0
        weight_by_code = np.divide(1, counts * np.count_nonzero(counts), out=np.zeros(len(counts)), where=counts > 0)
        row_weights += weight_by_code[column]
    totals = np.stack(
        [np.bincount(column, weights=row_weights, minlength=CODE_COUNT)[:UNKNOWN_RESIDUE] for column in columns]
    )
    return np.asarray(totals / np.maximum(totals.sum(axis=1, keepdims=True), 1e-12), np.float32)


def compute_profiles(records: Sequence[SequenceRecord], alignments: Sequence[Alignment]) -> list[Floats]:
    """Compute a profile for each of ``records``, from the first of ``alignments`` that starts with its sequence.

    If there is none, the first alignment that has the sequence as any row is used.
    """
    alignment_by_query = {rows[0].replace("-", ""): rows for rows in reversed(alignments)}
    profiles = []
    for record in records:
        query_alignment = alignment_by_query.get(record.sequence)
        candidates = [query_alignment] if query_alignment else alignments
        for alignment in candidates:
            profile = compute_profile(alignment, record.sequence)
            if profile is not None:
                profiles.append(profile)
                break
        else:
            raise InputError(f"sequence {record.id} is not a row of any alignment in `msa=`")
    return profiles


def _unpack_percentages(packed: bytes) -> Floats:
    """Unpack 20 bytes per residue into shape (residues, 20), as float16, which is exact for integers up to 2,048."""
    return np.frombuffer(packed, np.uint8).reshape(-1, len(AMINO_ACIDS)).astype(np.float16)


def read_profiles(path: Path) -> dict[tuple[str, str], Floats]:
    """Read profiles as percentages, shape (residues, 20), keyed by entry and chain.

    ``path`` is a Parquet file with the columns ``entry``, ``chain`` and ``percent`` (20 bytes per residue).
    """
    import pyarrow as pa
    import pyarrow.parquet as pq

    overwrite_guard.register_input(path)
    try:
        rows = pq.ParquetFile(path).read(["entry", "chain", "percent"]).to_pylist()
        return {(row["entry"], row["chain"]): _unpack_percentages(row["percent"]) for row in rows}
    except pa.ArrowException, KeyError, TypeError, ValueError:
        raise InputError(f"{path}: not Parquet with entry, chain and percent (20 bytes per residue)") from None
