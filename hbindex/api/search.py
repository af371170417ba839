"""The public functions ``search`` and ``search_fragment``, which find a fragment's bond pattern in a snapshot.

A fragment is one or more ranges of residues of a chain, with the hydrogen bonds among them. A hit is a match of it.
"""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from hbindex.api.arguments import PLOT_SUFFIXES, build_selection, parse_chain_names
from hbindex.api.results import SearchResult
from hbindex.fragment_search.fragment import Fragment, extract_fragment, map_positions_to_labels
from hbindex.fragment_search.hits import SearchHits, find_hits
from hbindex.fragment_search.preferences import ResiduePreferences
from hbindex.fragment_search.selection import ResidueRange, parse_selection
from hbindex.pipeline.batching import compute_isolated_chain_bonds, read_single_model
from hbindex.pipeline.bond_batch import BondBatch
from hbindex.report.hits import HITS_BLOCK_NAME, format_superposed_hits, summarise_hits
from hbindex.sources.inputs import Input, PathName
from hbindex.store.locations import SnapshotLocation
from hbindex.store.output_paths import validate_output_path
from hbindex.store.snapshot import Snapshot, open_snapshot
from hbindex.structure.residues import AMINO_ACIDS
from hbindex.support.argument_validation import validate_arguments
from hbindex.support.errors import InputError, UsageError, format_truncated_list, log, prefix_errors
from hbindex.support.files import read_file_prefix, write_text
from hbindex.support.overwrite_guard import track_files

_MAX_MISMATCHES = 50
_MAX_TRACES = 10_000
_UNNAMED_CHAIN = "_"


def search(
    input: Input | dict[str, Any],
    residues: str,
    *,
    mismatches: int = 0,
    max_rmsd: float | None = None,
    limit: int = 100,
    plot: PathName | None = None,
    superposed: PathName | None = None,
    index: SnapshotLocation | Snapshot = None,
    chain: str | None = None,
    model: int | None = None,
) -> pa.Table:
    """Find every fragment in a snapshot that has the same hydrogen bonds as some residues of a structure.

    Args:
        input: A structure or topology file, a PDB or AlphaFold id, a structure in memory, or a dict such as
            ``topology`` gives.
        residues: A range in the file's numbering, as ``"30-38"``, or several that bonds join, as ``"10-15,40-45"``.
            Only the bonds with both ends among them count. Residues may be listed one by one, as ``"30,31,32"``, and
            have the chain in front, as ``"A30-38"``.
        mismatches: How many bonds in all may be missing or extra.
        max_rmsd: Return only the hits within this CA RMSD, in Å, and use it as the cut-off for the preferred residues
            and the logo. By default no row is left out, and the cut-off is 0.1 Å per residue, from 0.5 to 1.5 Å.
        limit: The maximum number of rows to return; 0 for all.
        plot: A PNG, SVG or PDF file for a sequence logo of the hits with the query's shape.
        superposed: An mmCIF file for the rows' CA traces, on top of the query.
        index: A snapshot's name or path, or an open ``Snapshot``. By default ``$HBINDEX_INDEX``, or else the built-in
            one.
        chain: The chain, if different ones have those residues.
        model: A model's number. By default the first.

    Returns:
        A row per hit: ``entry``, ``chain``, and ``residues`` in its file's numbering and the query's order; their
        ``sequence`` and ``dssp`` classes; ``mismatches``; the ``rmsd`` of their CA atoms after superposition, in Å; and
        ``resolution``. The least ``rmsd`` comes first. A topology has none, and its most typical hits come first.

        The summary goes to the logger. The schema's metadata has its ``total`` of hits, and the number ``further``
        that one more mismatch would find. With coordinates it also has the cut-off ``max_rmsd``, and the number of
        hits with the query's shape, ``same_shape``: within the cut-off, and with every φ and ψ within 90°.
        ``search_fragment`` returns these as attributes, with the residue preferences as a table.

    >>> import hbindex
    >>> hits = hbindex.search(hbindex.example("2yoi"), "78-87", limit=2)
    >>> hits["sequence"].to_pylist(), int(hits.schema.metadata[b"total"])
    (['TARIGGAVVG', 'VFIKDGKEVD'], 1394)
    """
    result = search_fragment(
        input,
        residues,
        mismatches=mismatches,
        max_rmsd=max_rmsd,
        limit=limit,
        plot=plot,
        superposed=superposed,
        index=index,
        chain=chain,
        model=model,
    )
    metadata = {"total": str(result.hit_count), "further": str(result.further_hit_count)}
    if result.max_rmsd is not None:
        metadata |= {"max_rmsd": str(result.max_rmsd), "same_shape": str(result.same_shape_count)}
    return result.hits.replace_schema_metadata(metadata)


@validate_arguments
@track_files()
def search_fragment(
    input: Input | dict[str, Any],
    residues: str,
    *,
    mismatches: int = 0,
    max_rmsd: float | None = None,
    limit: int = 100,
    plot: PathName | None = None,
    superposed: PathName | None = None,
    index: SnapshotLocation | Snapshot = None,
    chain: str | None = None,
    model: int | None = None,
) -> SearchResult:
    """Find the hits that ``search`` finds, and return them with their totals and amino-acid preferences.

    Args:
        input: A structure or topology file, a PDB or AlphaFold id, a structure in memory, or a dict such as
            ``topology`` gives.
        residues: A range in the file's numbering, as ``"30-38"``, or several that bonds join, as ``"10-15,40-45"``.
            Only the bonds with both ends among them count. Residues may be listed one by one, as ``"30,31,32"``, and
            have the chain in front, as ``"A30-38"``.
        mismatches: How many bonds in all may be missing or extra.
        max_rmsd: Return only the hits within this CA RMSD, in Å, and use it as the cut-off for the preferred residues
            and the logo. By default no row is left out, and the cut-off is 0.1 Å per residue, from 0.5 to 1.5 Å.
        limit: The maximum number of rows to return; 0 for all.
        plot: A PNG, SVG or PDF file for a sequence logo of the hits with the query's shape.
        superposed: An mmCIF file for the rows' CA traces, on top of the query.
        index: A snapshot's name or path, or an open ``Snapshot``. By default ``$HBINDEX_INDEX``, or else the built-in
            one.
        chain: The chain, if different ones have those residues.
        model: A model's number. By default the first.

    Returns:
        A ``SearchResult``, with the tables ``hits`` and ``preferences``, the totals, and the ``summary``, which also
        goes to the logger.

    >>> import hbindex
    >>> result = hbindex.search_fragment(hbindex.example("2yoi"), "78-87", limit=2)
    >>> result.hit_count, len(result.hits), len(result.preferences)
    (1394, 2, 200)
    """
    residue_selection = parse_selection(residues)
    if residue_selection.chain and chain and residue_selection.chain not in parse_chain_names(chain):
        raise UsageError(f"`residues=` names chain {residue_selection.chain}, but `chain=` is {chain}")
    _check_limits(mismatches, max_rmsd, limit)
    plot_path = None if plot is None else validate_output_path(plot, PLOT_SUFFIXES)
    traces_path = None
    if superposed is not None:
        traces_path = validate_output_path(superposed, (".cif",), overwrite_structure=_is_traces_file(Path(superposed)))
    with open_snapshot(index) as snapshot:
        snapshot.require_bonds(needs_templates=True)
        selection = build_selection(residue_selection.chain or chain or (), model, side_chains=True)
        batch = read_single_model(input, selection)
        fragment = _extract_query_fragment(batch, residue_selection.ranges, snapshot.parameters.single_chains)
        if max_rmsd is not None and fragment.ca is None:
            raise UsageError("`max_rmsd=` needs coordinates, and a topology has none")
        hits = find_hits(snapshot, fragment, mismatches, limit or None, traces_path is not None, max_rmsd)
    if traces_path and len(hits.rows) > _MAX_TRACES:
        raise UsageError(f"`superposed=` takes at most {_MAX_TRACES:,} rows, not {len(hits.rows):,}; lower `limit=`")
    summary_lines = list(summarise_hits(fragment, hits, mismatches, is_filtered=max_rmsd is not None))
    for line in summary_lines:
        log.info("%s", line)
    _write_hit_files(fragment, hits, plot_path, traces_path)
    return SearchResult(
        hits=hits.rows,
        hit_count=hits.hit_count,
        chain_count=hits.chain_count,
        further_hit_count=hits.near_miss_count,
        max_rmsd=hits.rmsd_cutoff,
        same_shape_count=None if hits.rmsd_cutoff is None else hits.preferences.hit_count,
        preferences=_build_preferences_table(fragment, hits.preferences),
        summary=summary_lines,
    )


def _check_limits(mismatches: int, max_rmsd: float | None, limit: int) -> None:
    """Raise ``UsageError`` if one of these arguments of ``search_fragment`` is out of range."""
    if max_rmsd is not None and not 0 < max_rmsd < math.inf:
        raise UsageError(f"`max_rmsd=` must be a distance above 0, in Å, not {max_rmsd:g}")
    if not 0 <= mismatches <= _MAX_MISMATCHES:
        raise UsageError(f"`mismatches=` must be from 0 to {_MAX_MISMATCHES}")
    if limit < 0:
        raise UsageError("`limit=` must be above 0, or 0 for all")


def _is_traces_file(path: Path) -> bool:
    """Return whether ``path`` holds the superposed traces of an earlier search, and so may be overwritten."""
    return read_file_prefix(path).startswith(f"data_{HITS_BLOCK_NAME}\n".encode())


def _extract_query_fragment(batch: BondBatch, ranges: Sequence[ResidueRange], single_chains: bool) -> Fragment:
    """Extract the fragment with the residue ``ranges`` from the chain of ``batch`` that has them.

    A snapshot of ``single_chains`` holds the bonds of isolated chains, so the query's bonds are then recomputed
    without its other chains.
    """
    chain_index = _choose_chain(batch, ranges)
    input_chain = batch.input_chains[chain_index]
    if single_chains and input_chain.chain and len(batch.topology.starts) > 1:
        batch = compute_isolated_chain_bonds(input_chain.chain)
        chain_index = 0
    source_labels = [input_chain.path] if input_chain.path else []
    if input_chain.name != _UNNAMED_CHAIN:
        source_labels.append(f"chain {input_chain.name}")
    with prefix_errors(", ".join(source_labels) or "topology"):
        return extract_fragment(batch.topology, chain_index, input_chain.chain, ranges)


def _choose_chain(batch: BondBatch, ranges: Sequence[ResidueRange]) -> int:
    """Return the index of the selected chain of ``batch`` that has the residue ``ranges``.

    If several chains have the same sequence there, the first is used. If they differ, raise ``InputError``.
    """
    input_chains = batch.input_chains
    selected_indices = [index for index, input_chain in enumerate(input_chains) if input_chain.is_selected]
    if len(selected_indices) == 1:
        return selected_indices[0]
    sequences_by_index = {}
    for index in selected_indices:
        sequences = _find_range_sequences(batch, index, ranges)
        if sequences is not None:
            sequences_by_index[index] = sequences
    chain_names = format_truncated_list([input_chains[index].name for index in sequences_by_index or selected_indices])
    if len(set(sequences_by_index.values())) != 1:
        if sequences_by_index:
            problem = f"chains {chain_names} differ at those residues"
        else:
            problem = f"none of chains {chain_names} has those residues"
        raise InputError(f"{input_chains[0].path or 'topology'}: {problem}; choose one with `chain=`")
    first_index = next(iter(sequences_by_index))
    if len(sequences_by_index) > 1:
        log.warning("used chain %s of the copies %s (`chain=` chooses)", input_chains[first_index].name, chain_names)
    return first_index


def _find_range_sequences(batch: BondBatch, chain_index: int, ranges: Sequence[ResidueRange]) -> tuple[str, ...] | None:
    """Return the sequence of each of ``ranges`` in one chain of ``batch``, or None if it lacks an end of a range."""
    labels = map_positions_to_labels(batch.topology, chain_index, batch.input_chains[chain_index].chain)
    positions = {label.upper(): position for position, label in labels.items()}
    sequences = []
    for residue_range in ranges:
        first, last = (positions.get(label.upper()) for label in residue_range.get_ends())
        if first is None or last is None:
            return None
        sequences.append(batch.topology.sequence[first : last + 1])
    return tuple(sequences)


def _write_hit_files(fragment: Fragment, hits: SearchHits, plot_path: Path | None, traces_path: Path | None) -> None:
    """Write the sequence logo to ``plot_path`` and the CA traces to ``traces_path``, or log why one is empty."""
    if not hits.hit_count:
        if plot_path or traces_path:
            log.warning("with no hits, there is nothing to draw or superpose")
        return
    if plot_path and hits.preferences.hit_count:
        from hbindex.report import logo, plots

        plots.save_figure(logo.draw_logo(fragment, hits), plot_path)
    elif plot_path:
        log.warning("no hit has the query's shape, so %s is not written", plot_path)
    if traces_path and len(hits.rows):
        write_text(traces_path, format_superposed_hits(fragment, hits))
    elif traces_path:
        log.warning("no hit is within `max_rmsd=%g`, so %s is not written", hits.rmsd_cutoff, traces_path)


def _build_preferences_table(fragment: Fragment, preferences: ResiduePreferences) -> pa.Table:
    """Return the table ``SearchResult.preferences``, with a row for each residue of ``fragment`` and amino acid."""
    is_preferred = np.zeros(preferences.counts.shape, bool)
    if preferences.has_enough_hits():
        for position, enriched in enumerate(preferences.find_preferred_residues()):
            for letter, _share, _ratio in enriched:
                is_preferred[position, AMINO_ACIDS.index(letter)] = True
    return pa.table(
        {
            "residue": [label for label in fragment.labels for _ in AMINO_ACIDS],
            "amino_acid": list(AMINO_ACIDS) * len(fragment.labels),
            "count": preferences.counts.ravel(),
            "share": preferences.compute_frequencies().ravel(),
            "ratio": preferences.compute_enrichments().ravel(),
            "preferred": is_preferred.ravel(),
        }
    )
