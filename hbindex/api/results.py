"""The result objects of the public functions that return several tables."""

from dataclasses import dataclass

import pyarrow as pa


@dataclass(frozen=True, kw_only=True, repr=False)
class ValidationResult:
    """The tables that ``validate_structures`` returns.

    Each starts with ``entry``, ``model`` and ``chain``, and ends with ``file``. A peptide unit is the planar group of
    atoms between two consecutive CA atoms.

    Attributes:
        bonds: A row per hydrogen bond, as ``validate`` returns.
        peptide_units: A row per peptide unit, as ``validate`` returns with ``by_peptide=True``.
        chains: A row per chain, as ``validate`` returns with ``by_chain=True``.
        findings: A row per likely error, worst first. Nearby peptide units and bonds with a p-value under 0.01 are
            one finding. Its ``type`` is ``peptide_unit`` or ``bond``. ``residue`` has the peptide unit's C=O or the
            bond's N-H, and ``second_chain`` and ``second_residue`` are the other end. ``label`` names both ends,
            ``p_value`` is the least in the finding, ``turn`` is the rotation that would repair a peptide unit, in
            degrees, and ``reason`` is a sentence.

    >>> import hbindex
    >>> hbindex.validate_structures(hbindex.example("2wci")).findings.num_rows
    0
    """

    bonds: pa.Table
    peptide_units: pa.Table
    chains: pa.Table
    findings: pa.Table

    def __repr__(self) -> str:
        row_counts = ", ".join(f"{name}: {len(table):,}" for name, table in vars(self).items())
        return f"<ValidationResult {row_counts}>"


@dataclass(frozen=True, kw_only=True, repr=False)
class SearchResult:
    """The hits, totals and residue preferences that ``search_fragment`` returns.

    Attributes:
        hits: The best hits, with the columns that ``search`` returns.
        hit_count: The number of hits in the snapshot, regardless of ``limit`` and ``max_rmsd``.
        chain_count: The number of chains that have a hit.
        further_hit_count: The number of hits that one more mismatch would add.
        max_rmsd: The CA RMSD cut-off, in Å. None for a topology, which has no coordinates.
        same_shape_count: The number of hits within ``max_rmsd`` that have every φ and ψ within 90° of the query's.
            None for a topology.
        preferences: The amino acids in the hits with the query's shape or, for a topology, in all hits. There is a row
            for each ``residue`` of the query, in its file's numbering, and each ``amino_acid``. It has their ``count``,
            their ``share`` of that position, and its ``ratio`` to their share of the snapshot. ``preferred`` marks up
            to three amino acids per position that are clearly enriched, and none if there are under 20 such hits.
        summary: The totals and the strongest preferences, as lines of text.

    >>> import hbindex
    >>> hbindex.search_fragment(hbindex.example("2yoi"), "78-87", limit=2)
    <SearchResult 2 of 1,394 hits>
    """

    hits: pa.Table
    hit_count: int
    chain_count: int
    further_hit_count: int
    max_rmsd: float | None
    same_shape_count: int | None
    preferences: pa.Table
    summary: list[str]

    def __repr__(self) -> str:
        return f"<SearchResult {len(self.hits):,} of {self.hit_count:,} hits>"
