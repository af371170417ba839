"""Messages that tell the user why some of a structure's bonds are absent from the result."""

import logging
from collections.abc import Iterable, Iterator

import numpy as np

from hbindex.geometry.bonds import Bonds
from hbindex.structure.assemblies import describe_larger_assembly
from hbindex.structure.chain import Chain
from hbindex.structure.structure import Structure
from hbindex.support.errors import format_count, format_truncated_list, log

_MIN_RESIDUES_FOR_BOND = 3
_MIRROR_MESSAGE = "is all D, and is predicted as a mirror image"


def log_missing_bonds(bonds: Bonds) -> None:
    """Log the messages of ``describe_missing_bonds``, as one record for each structure of ``bonds`` that has any."""
    for structure, messages in zip(bonds.structures, describe_missing_bonds(bonds), strict=True):
        if messages:
            log.log(_get_log_level(messages), "%s: %s", structure.path, "; ".join(messages))


def _get_log_level(messages: Iterable[str]) -> int:
    """Return INFO if ``messages`` only mention a larger assembly or an all-D chain, and WARNING if rows are missing."""
    is_informational = all(message.startswith("assembly ") or message.endswith(_MIRROR_MESSAGE) for message in messages)
    return logging.INFO if is_informational else logging.WARNING


def describe_missing_bonds(bonds: Bonds) -> Iterator[list[str]]:
    """Yield a list of messages for each structure of ``bonds``.

    They report omitted inter-chain bonds, a larger assembly, overlapping or all-D chains, and chains without bonds.
    """
    is_selected = bonds.is_selected
    interchain_bonds = bonds.interchain_bonds[:, is_selected[bonds.interchain_bonds].any(axis=0)]
    donated_counts, accepted_counts = (np.bincount(ends, minlength=len(is_selected)) for ends in interchain_bonds)
    bond_counts = np.diff(bonds.bond_bounds)
    if not bonds.single_chains:
        bond_counts += accepted_counts

    chain_bounds = bonds.structure_bounds
    for structure, start, stop in zip(bonds.structures, chain_bounds, chain_bounds[1:], strict=False):
        if bonds.single_chains:
            omitted_count = int(donated_counts[start:stop].sum())
            messages = [f"left out {format_count(omitted_count, 'bond')} between chains"] if omitted_count else []
        else:
            overlapping_chains = [bonds.chains[index] for index in bonds.overlapping_chains if start <= index < stop]
            messages = _describe_model(structure, overlapping_chains)

        chains_by_cause: dict[str, list[Chain]] = {}
        for index in start + np.flatnonzero((bond_counts[start:stop] == 0) & is_selected[start:stop]):
            chain = bonds.chains[index]
            cause = _explain_absence_of_bonds(chain, donated_counts[index] + accepted_counts[index])
            chains_by_cause.setdefault(cause, []).append(chain)
        for cause, chains in chains_by_cause.items():
            messages.append(f"no bonds in chain {_format_chain_names(chains)}: {cause}")
        yield messages


def _describe_model(structure: Structure, overlapping_chains: list[Chain]) -> list[str]:
    """Return messages on an assembly larger than ``structure``, on ``overlapping_chains`` and on all-D chains."""
    messages = []
    if structure.assembly is None:
        assembly_message = describe_larger_assembly(structure.all_chains, structure.header)
        if assembly_message is not None:
            messages.append(assembly_message)
    if overlapping_chains:
        messages.append(f"chains {_format_chain_names(overlapping_chains)} overlap, so no bonds join those that do")
    all_d_chains = [chain for chain in structure.chains if chain.all_d]
    if all_d_chains:
        messages.append(f"chain {_format_chain_names(all_d_chains)} {_MIRROR_MESSAGE}")
    return messages


def _format_chain_names(chains: list[Chain]) -> str:
    """Return the distinct names of ``chains`` as a comma-separated list, truncated if it is long."""
    return format_truncated_list(list(dict.fromkeys(chain.name for chain in chains)))


def _explain_absence_of_bonds(chain: Chain, interchain_bond_count: int) -> str:
    """Return the most likely reason that ``chain`` has no bonds in the result."""
    if len(chain.sequence) < _MIN_RESIDUES_FOR_BOND:
        return f"only {format_count(len(chain.sequence), 'residue')}"
    if not (np.diff(chain.positions) == 1).any():
        return "no two residues are linked; are the coordinates in Å?"
    return "only bonds between chains" if interchain_bond_count else "no N-H is close enough to a C=O"
