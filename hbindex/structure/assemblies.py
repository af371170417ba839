"""Build biological assemblies: the rotated and translated copies of a model's chains that a header specifies."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from hbindex.structure.atoms import check_atom_count
from hbindex.structure.chain import AssemblyGenerator, Chain, Header
from hbindex.support.arrays import Floats
from hbindex.support.errors import InputError, format_count, format_truncated_list

_ORTHOGONALITY_TOLERANCE = 0.05  # of each element of a rotation matrix times its transpose


def build_assembly(chains: Sequence[Chain], header: Header, assembly_id: str) -> list[Chain]:
    """Return the copies of ``chains`` that form the assembly ``assembly_id`` of ``header``, model by model.

    Copies are named as the wwPDB names them: A, A-2, A-3.
    """
    if assembly_id not in header.assemblies:
        available = (
            f"it has {format_truncated_list(list(header.assemblies))}" if header.assemblies else "it describes none"
        )
        raise InputError(f"no assembly {assembly_id}; {available}")
    generators = header.assemblies[assembly_id]
    copies: list[Chain] = []
    for _, model_chains in groupby(chains, lambda chain: chain.model):
        copies += _build_model_copies(list(model_chains), generators)
    if not copies:
        raise InputError(f"assembly {assembly_id} has none of the file's protein chains")
    return copies


def describe_larger_assembly(chains: Sequence[Chain], header: Header) -> str | None:
    """Return a note on the first assembly of ``header`` that has several copies of any of ``chains``, or None."""
    if not header.assemblies:
        return None
    first_model = [chain for chain in chains if chain.model == chains[0].model]
    for assembly_id, generators in header.assemblies.items():
        copy_count = 0
        listed_names: set[str] = set()
        for generator in generators:
            members = _select_members(generator, first_model)
            copy_count += len(members) * _count_operators(generator)
            listed_names.update(chain.name for chain in members)
        if copy_count > len(listed_names):
            return (
                f"assembly {assembly_id} has {format_count(copy_count, 'chain')} and the file lists "
                f"{len(listed_names)} (`assembly=` builds it)"
            )
    return None


def _build_model_copies(chains: Sequence[Chain], generators: Sequence[AssemblyGenerator]) -> list[Chain]:
    """Apply every operator of ``generators`` to its members among ``chains``, which belong to one model."""
    atom_count = 0
    for generator in generators:
        member_atom_count = sum(chain.atom_count for chain in _select_members(generator, chains))
        atom_count += _count_operators(generator) * member_atom_count
    check_atom_count(atom_count)

    copies: list[Chain] = []
    copy_counts = Counter[str]()
    for generator in generators:
        members = _select_members(generator, chains)
        if not members:
            continue
        for operator in _compose_operators(generator):
            copy_counts.update(chain.name for chain in members)
            copies += [_copy_chain(chain, operator, copy_counts[chain.name]) for chain in members]
    return copies


def _select_members(generator: AssemblyGenerator, chains: Sequence[Chain]) -> list[Chain]:
    """Return the ``chains`` that ``generator`` applies to. A suffix such as ``#2`` is no part of a chain's id."""
    return [chain for chain in chains if chain.name.partition("#")[0] in generator.chain_ids]


def _count_operators(generator: AssemblyGenerator) -> int:
    """Count the combined operators of ``generator``, which is its number of copies of each chain."""
    return math.prod(map(len, generator.factors))


def _compose_operators(generator: AssemblyGenerator) -> Floats:
    """Return every product of one operator from each factor of ``generator``, with the shape (operators, 4, 4)."""
    operators = generator.factors[0]
    for factor in generator.factors[1:]:
        operators = (operators[:, None] @ factor).reshape(-1, 4, 4)
    if not np.isfinite(operators).all() or not _are_orthogonal(operators[:, :3, :3]):
        raise InputError("an operator of the assembly is missing or is not a rotation")
    return operators


def _are_orthogonal(matrices: Floats) -> bool:
    return np.allclose(matrices @ matrices.transpose(0, 2, 1), np.eye(3), atol=_ORTHOGONALITY_TOLERANCE)


def _copy_chain(chain: Chain, operator: Floats, copy_number: int) -> Chain:
    """Return ``chain`` transformed by the 4 × 4 ``operator``, and named with ``copy_number`` unless that is 1."""

    def transform_coordinates(coordinates: Floats) -> Floats:
        """Apply the operator's rotation and translation to ``coordinates``, of shape (..., 3)."""
        return np.asarray(coordinates @ operator[:3, :3].T + operator[:3, 3])

    name = f"{chain.name}-{copy_number}" if copy_number > 1 else chain.name
    atoms = None if chain.atoms is None else replace(chain.atoms, xyz=transform_coordinates(chain.atoms.xyz))
    return replace(chain, name=name, backbone=transform_coordinates(chain.backbone), atoms=atoms)
