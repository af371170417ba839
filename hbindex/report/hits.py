"""The output of a fragment search: a text summary, and the hits' superposed CA traces as mmCIF."""

import re
from collections.abc import Iterator

import numpy as np

from hbindex.fragment_search.fragment import Fragment
from hbindex.fragment_search.hits import SearchHits
from hbindex.fragment_search.preferences import MIN_HIT_COUNT
from hbindex.fragment_search.shape import MAX_TORSION_DIFFERENCE
from hbindex.geometry.superposition import superpose_points
from hbindex.structure.formats.writer import AlphaCarbonTrace, format_traces
from hbindex.support.errors import format_count

HITS_BLOCK_NAME = "hbindex_hits"  # of the mmCIF data block; a file that starts with it may be overwritten
_MAX_LISTED_POSITIONS = 30
_MAX_CHAIN_NAME_LENGTH = 8  # MMDB, which Coot reads files with, aborts on a longer name


def summarise_hits(fragment: Fragment, hits: SearchHits, mismatches: int, is_filtered: bool) -> Iterator[str]:
    """Yield the lines that summarise the ``hits`` of ``fragment``: their counts, and their preferred residues.

    ``mismatches`` is the number of missing or extra bonds that the search allowed. ``is_filtered`` is whether the
    rows are limited to ``hits.rmsd_cutoff``.
    """
    if fragment.is_mirrored:
        yield "these residues are all D, so their mirror image was searched for; read the hits' residues as D too"
    bond_count = len(fragment.donors)
    bond_description = "this bond" if bond_count == 1 else f"these {bond_count} bonds"
    if mismatches > 0:
        bond_description += f", but for up to {mismatches} missing or extra"
    totals = (
        f"{format_count(hits.hit_count, 'hit')} in {format_count(hits.chain_count, 'chain')} with {bond_description}"
    )
    yield totals + _describe_truncation(fragment, hits, is_filtered)
    further_count = f"{hits.near_miss_count:,}" if hits.near_miss_count else "no"
    yield f"`mismatches={mismatches + 1}` would find {further_count} more"
    if hits.hit_count:
        yield from _describe_preferences(fragment, hits)


def _describe_truncation(fragment: Fragment, hits: SearchHits, is_filtered: bool) -> str:
    """Return a clause that says which ``hits`` the row limit or the RMSD filter kept, or "" if all are listed."""
    row_count = len(hits.rows)
    if row_count < (hits.within_cutoff_count if is_filtered else hits.hit_count):
        ranking = "most typical" if fragment.ca is None else "nearest"
        scope = f" within {hits.rmsd_cutoff:g} Å" if is_filtered else ""
        return f"; the {row_count:,} {ranking} are listed (`limit=0` lists all{scope})"
    if row_count < hits.hit_count:
        return f"; only those within {hits.rmsd_cutoff:g} Å are listed"
    return ""


def _describe_preferences(fragment: Fragment, hits: SearchHits) -> Iterator[str]:
    """Yield lines on the residues that ``hits`` prefer at each position of ``fragment``, or on why none is named."""
    hit_count = hits.preferences.hit_count
    if hits.rmsd_cutoff is None:
        population = f"{format_count(hit_count, 'hit')} of any shape"
    else:
        population = f"{format_count(hit_count, 'hit')} of the query's shape"
        yield (
            f"{format_count(hits.within_cutoff_count, 'hit')} within {hits.rmsd_cutoff:g} Å "
            "(`max_rmsd=` sets the cut-off); "
            f"{hit_count:,} of those with the query's shape, every φ and ψ within {MAX_TORSION_DIFFERENCE}°"
        )
    if not hits.preferences.has_enough_hits():
        remedy = "" if hits.within_cutoff_count == hits.hit_count else " or `max_rmsd=`"
        yield (
            f"too few to name preferred residues: {population}, and it takes {MIN_HIT_COUNT}. Search for fewer "
            f"residues, or raise `mismatches=`{remedy}"
        )
        return
    preferences_by_position = {
        position: preferences
        for position, preferences in enumerate(hits.preferences.find_preferred_residues())
        if preferences
    }
    heading = f"preferred residues in the {population}, with their share and × their usual share:"
    yield heading if preferences_by_position else f"{heading} none is clear"
    entropy_terms = hits.preferences.compute_entropy_terms()
    ranked_positions = sorted(preferences_by_position, key=lambda position: -entropy_terms[position].sum())
    for position in sorted(ranked_positions[:_MAX_LISTED_POSITIONS]):
        preferences = preferences_by_position[position]
        description = ", ".join(f"{letter} {share:.0%} ({ratio:.1f}×)" for letter, share, ratio in preferences)
        yield f"{fragment.labels[position]:>6} {fragment.sequence[position]}  {description}"
    omitted_count = len(ranked_positions) - _MAX_LISTED_POSITIONS
    if omitted_count > 0:
        yield f"and {format_count(omitted_count, 'position')} with weaker ones; `plot=` draws them all"


def format_superposed_hits(fragment: Fragment, hits: SearchHits) -> str:
    """Format the CA trace of each row of ``hits`` as one chain of an mmCIF file, superposed on ``fragment``.

    If ``fragment`` has no coordinates, the traces are superposed on the first row.
    """
    residues = hits.residues
    target_ca = residues["ca"][0] if fragment.ca is None else fragment.ca
    superposed_ca = superpose_points(residues["ca"], target_ca)
    if fragment.is_mirrored:
        superposed_ca = -superposed_ca
    traces = [
        AlphaCarbonTrace(
            name=_make_chain_name(index + 1, row["entry"]),
            description=f"row {index + 1}: {row['entry']} chain {row['chain']} residues {row['residues']}",
            sequence=row["sequence"],
            numbers=residues["number"][index],
            insertion_codes=residues["insertion_code"][index].view("S1"),
            ca=superposed_ca[index],
        )
        for index, row in enumerate(hits.rows.to_pylist())
    ]
    return format_traces(HITS_BLOCK_NAME, traces, np.asarray(fragment.run_sizes))


def _make_chain_name(rank: int, entry: str) -> str:
    """Return ``12_1ABC``, or the rank alone if that is too long. A truncated entry could be mistaken for another."""
    name = re.sub(r"\W", "_", f"{rank}_{entry}", flags=re.ASCII)
    return name if len(name) <= _MAX_CHAIN_NAME_LENGTH else str(rank)
