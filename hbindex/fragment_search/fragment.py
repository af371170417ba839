"""The query of a search: some runs of consecutive residues from one chain, and the bonds among them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hbindex.fragment_search.selection import MAX_RESIDUES, ResidueRange
from hbindex.geometry.backbone import Backbone
from hbindex.geometry.chirality import ACHIRAL, D_FORM, find_chirality
from hbindex.geometry.torsions import compute_backbone_torsions
from hbindex.patterns.topology import Topology
from hbindex.structure.chain import Chain
from hbindex.support.arrays import Floats, Ints, compute_offsets, label_components
from hbindex.support.errors import InputError, UsageError, format_truncated_list, log

MAX_RUNS = 12


@dataclass(frozen=True)
class Fragment:
    """A search query. Its residues are indexed from 0 through all runs, in the order in which those were requested."""

    run_sizes: Ints  # each run's number of residues
    donors: Ints  # residue indices, one per bond
    acceptors: Ints
    labels: list[str]  # each residue's number in the file, with any insertion code
    sequence: str
    ca: Floats | None  # (residues, 3) Å; None for a topology file
    phi_psi: Floats | None  # (residues, 2) degrees; NaN for an angle that needs an atom outside the run
    is_mirrored: bool  # whether the residues are all D; ``ca`` and ``phi_psi`` are then those of their L enantiomer

    def locate_residues(self, residue_indices: Ints) -> tuple[Ints, Ints]:
        """Return the index of the run that contains each of ``residue_indices``, and the index within that run."""
        run_bounds = compute_offsets(self.run_sizes)
        run_indices = np.asarray(np.searchsorted(run_bounds, residue_indices, "right") - 1)
        return run_indices, residue_indices - run_bounds[run_indices]


def map_positions_to_labels(topology: Topology, chain_index: int, chain: Chain | None) -> dict[int, str]:
    """Map the position of each modelled residue in chain ``chain_index`` of ``topology`` to its label.

    The labels are the residue numbers of ``chain`` or, if that is None, the positions counted from 1.
    """
    start = int(topology.starts[chain_index])
    if chain:
        labels = (label.decode("latin-1") for label in chain.format_labels().tolist())
        return dict(zip((chain.positions + start).tolist(), labels, strict=True))
    letters = topology.sequence[start : start + topology.chain_sizes[chain_index]]
    return {start + index: str(index + 1) for index, letter in enumerate(letters) if letter != "-"}


def extract_fragment(
    topology: Topology, chain_index: int, chain: Chain | None, residue_ranges: Sequence[ResidueRange]
) -> Fragment:
    """Extract ``residue_ranges`` of chain ``chain_index`` of ``topology``, with the bonds among those residues.

    ``chain`` has the coordinates and residue numbers, or is None for a topology file. Raise ``InputError`` if there
    are no bonds, or if they do not connect all runs.
    """
    labels = map_positions_to_labels(topology, chain_index, chain)
    runs = _resolve_runs(topology, labels, residue_ranges)
    positions = np.concatenate(runs)
    run_sizes = np.array([len(run) for run in runs])

    is_mirrored = bool(topology.all_d[chain_index])
    ca = None
    phi_psi = None
    if chain:
        rows = np.searchsorted(chain.positions, topology.to_chain_positions(positions))
        chiral_forms = set(find_chirality(chain)[rows].tolist()) - {ACHIRAL}
        is_mirrored = is_mirrored or chiral_forms == {D_FORM}
        sign = -1 if is_mirrored else 1
        ca = sign * chain.backbone[rows, 1]
        phi_psi = sign * _measure_inner_torsions(chain, rows, run_sizes)

    index_by_position = np.full(len(topology.sequence), -1)
    index_by_position[positions] = np.arange(len(positions))
    bond_ends = index_by_position[np.stack([topology.donors, topology.acceptors])]
    donors, acceptors = bond_ends[:, (bond_ends >= 0).all(axis=0)]
    fragment = Fragment(
        run_sizes=run_sizes,
        donors=donors,
        acceptors=acceptors,
        labels=[labels[position] for position in positions.tolist()],
        sequence=topology.get_letters()[positions].tobytes().decode(),
        ca=ca,
        phi_psi=phi_psi,
        is_mirrored=is_mirrored,
    )
    _validate_connectivity(fragment, [_format_run(labels[run[0]], labels[run[-1]]) for run in runs])
    return fragment


def _format_run(first_label: str, last_label: str) -> str:
    """Format a residue range as "78-87", or as "78" if it has one residue."""
    return first_label if first_label == last_label else f"{first_label}-{last_label}"


def _validate_connectivity(fragment: Fragment, run_names: list[str]) -> None:
    """Raise ``InputError`` unless ``fragment`` has bonds that connect all of its runs. Errors use ``run_names``."""
    if not len(fragment.donors):
        raise InputError(
            f"no backbone hydrogen bond has both ends in {','.join(run_names)}, so there is nothing to search for. "
            "Take more residues, or add the run that they bond to; `hbindex.bonds` lists the bonds"
        )
    donor_runs, _ = fragment.locate_residues(fragment.donors)
    acceptor_runs, _ = fragment.locate_residues(fragment.acceptors)
    is_disconnected = label_components(len(run_names), donor_runs, acceptor_runs) > 0
    if is_disconnected.any():
        names = np.array(run_names)
        raise InputError(
            f"no bond joins {','.join(names[is_disconnected])} to {','.join(names[~is_disconnected])}; search for "
            "each alone, or add the run between them"
        )


def _measure_inner_torsions(chain: Chain, rows: Ints, run_sizes: Ints) -> Floats:
    """Return φ and ψ at ``rows`` of ``chain`` in degrees, with NaN for each run's first φ and last ψ."""
    phi_psi = compute_backbone_torsions(Backbone.from_chains([[chain]]))[rows, :2]
    run_bounds = compute_offsets(run_sizes)
    phi_psi[run_bounds[:-1], 0] = np.nan
    phi_psi[run_bounds[1:] - 1, 1] = np.nan
    return phi_psi


def _resolve_runs(topology: Topology, labels: dict[int, str], residue_ranges: Sequence[ResidueRange]) -> list[Ints]:
    """Return each run's positions, in the order in which ``residue_ranges`` first mentions the runs.

    A single residue is merged with the residues or ranges that it is linked to. Two adjacent ranges stay separate.
    """
    segments = [_resolve_range(topology, labels, *residue_range.get_ends()) for residue_range in residue_ranges]
    positions = np.concatenate(segments)
    if len(np.unique(positions)) < len(positions):
        raise UsageError("the runs in `residues=` overlap")
    if len(positions) > MAX_RESIDUES:
        raise UsageError(f"`residues=` takes at most {MAX_RESIDUES:,} residues")

    index_by_start = {int(segment[0]): index for index, segment in enumerate(segments)}
    successors: dict[int, int] = {}
    for index, segment in enumerate(segments):
        successor = index_by_start.get(int(topology.offset_indices(segment[-1], 1)))
        if successor is None or successor == index:
            continue
        if None in (residue_ranges[index].last, residue_ranges[successor].last):
            successors[index] = successor
        else:
            log.warning(
                "adjacent ranges are separate runs, which may match anywhere in a chain; for one run, write %s-%s",
                residue_ranges[index].first,
                residue_ranges[successor].last,
            )
    heads = set(range(len(segments))) - set(successors.values())
    groups = [[head] for head in heads or {0}]  # a whole ring has no head, and starts at the first residue listed
    for group in groups:
        while successors.get(group[-1], group[0]) != group[0]:
            group.append(successors[group[-1]])
    if len(groups) > MAX_RUNS:
        raise UsageError(f"`residues=` takes at most {MAX_RUNS} runs")
    return [np.concatenate([segments[index] for index in group]) for group in sorted(groups, key=min)]


def _resolve_range(topology: Topology, labels: dict[int, str], first_label: str, last_label: str) -> Ints:
    """Return the positions from ``first_label`` to ``last_label``, which must be linked. A ring may wrap around."""
    first = _find_position(labels, first_label)
    last = _find_position(labels, last_label)
    ring_size = int(topology.get_ring_sizes(np.array(first)))
    if last < first and not ring_size:
        raise InputError(f"residue {first_label} comes after {last_label}; write {last_label}-{first_label}")
    step_count = (last - first) % ring_size if ring_size else last - first
    positions = topology.offset_indices(np.array(first), np.arange(step_count + 1))
    for position in positions.tolist():
        if position not in labels:
            raise InputError(
                f"{first_label}-{last_label} is not one linked run: the chain breaks after residue "
                f"{labels[position - 1]}"
            )
    return positions


def _find_position(labels: dict[int, str], label: str) -> int:
    """Return the one position in ``labels`` that has ``label``, ignoring case unless there is an exact match."""
    candidates = [position for position, candidate in labels.items() if candidate.upper() == label.upper()]
    matches = [position for position in candidates if labels[position] == label] or candidates
    if len(matches) > 1:
        raise InputError(f"{len(matches)} residues have the number {label}; renumber the chain")
    if not matches:
        starts = (position for position in labels if position - 1 not in labels)
        ends = (position for position in labels if position + 1 not in labels)
        segments = [f"{labels[start]}-{labels[end]}" for start, end in zip(starts, ends, strict=True)]
        raise InputError(f"no residue {label}; there are {format_truncated_list(segments)}")
    return matches[0]
