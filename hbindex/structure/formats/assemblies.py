"""Parse the definitions of biological assemblies in a header."""

import re
from contextlib import suppress
from itertools import islice

import gemmi
import numpy as np

from hbindex.structure.chain import AssemblyGenerator
from hbindex.support.arrays import Floats

# The first three rows of an operator's 4 × 4 matrix.
_OPERATOR_ITEMS = [
    *("matrix[1][1]", "matrix[1][2]", "matrix[1][3]", "vector[1]"),
    *("matrix[2][1]", "matrix[2][2]", "matrix[2][3]", "vector[2]"),
    *("matrix[3][1]", "matrix[3][2]", "matrix[3][3]", "vector[3]"),
]
_LAST_OPERATOR_ROW = [0, 0, 0, 1]
_MISSING_OPERATOR = np.full((4, 4), np.nan)  # an error only if the assembly is built
_INSPECTED_RESIDUE_COUNT = 3  # at the start of a subchain, of which one must have a CA atom


def read_gemmi_assemblies(structure: gemmi.Structure) -> dict[str, list[AssemblyGenerator]]:
    """Return the assemblies of ``structure`` by id: those that gemmi read from REMARK 350, or that the user set."""
    chain_ids_by_label = _map_labels_to_chain_ids(structure) if len(structure) and structure.assemblies else {}
    assemblies = {}
    for assembly in structure.assemblies:
        assemblies[assembly.name] = [
            _convert_generator(generator, chain_ids_by_label) for generator in assembly.generators
        ]
    return assemblies


def _convert_generator(generator: gemmi.Assembly.Gen, chain_ids_by_label: dict[str, str]) -> AssemblyGenerator:
    """Convert gemmi's ``generator``, whose subchains are looked up in ``chain_ids_by_label``."""
    chain_ids = set(generator.chains)
    chain_ids.update(chain_ids_by_label[label] for label in generator.subchains if label in chain_ids_by_label)
    operators = np.array([_convert_transform(operator.transform) for operator in generator.operators])
    return AssemblyGenerator(frozenset(chain_ids), [operators.reshape(-1, 4, 4)])


def _convert_transform(transform: gemmi.Transform) -> list[list[float]]:
    """Return the rows of the 4 × 4 matrix of ``transform``."""
    rows = [[*row, shift] for row, shift in zip(transform.mat.tolist(), transform.vec.tolist(), strict=True)]
    return [*rows, [*_LAST_OPERATOR_ROW]]


def read_mmcif_assemblies(block: gemmi.cif.Block, structure: gemmi.Structure) -> dict[str, list[AssemblyGenerator]]:
    """Return the assemblies that ``block`` defines for the chains of ``structure``, by id.

    gemmi's parser is not used, since it drops all but the first factor of a product such as ``(1-60)(61-88)``.
    """
    operators = {}
    for row in block.find("_pdbx_struct_oper_list.", ["id", *_OPERATOR_ITEMS]):
        elements = map(gemmi.cif.as_number, list(row)[1:])
        operators[row.str(0)] = np.reshape([*elements, *_LAST_OPERATOR_ROW], (4, 4))
    generator_rows = block.find("_pdbx_struct_assembly_gen.", ["assembly_id", "oper_expression", "asym_id_list"])
    chain_ids_by_label = _map_labels_to_chain_ids(structure) if generator_rows else {}
    assemblies: dict[str, list[AssemblyGenerator]] = {}
    for row in generator_rows:
        with suppress(UnicodeDecodeError):
            factors = _parse_operator_expression(row.str(1), operators)
            labels = re.findall(r"[^,\s]+", row.str(2))
            chain_ids = frozenset(chain_ids_by_label[label] for label in labels if label in chain_ids_by_label)
            assemblies.setdefault(row.str(0), []).append(AssemblyGenerator(chain_ids, factors))
    return assemblies


def _parse_operator_expression(expression: str, operators: dict[str, Floats]) -> list[Floats]:
    """Return the ``operators`` of each factor of an ``expression`` such as ``(X0)(1-60)``, as arrays (n, 4, 4)."""
    factors = []
    for factor in re.findall(r"[^()]+", "".join(expression.split())) or [""]:
        operator_ids = _expand_operator_ids(factor, len(operators))
        factors.append(np.array([operators.get(operator_id, _MISSING_OPERATOR) for operator_id in operator_ids]))
    return factors


def _expand_operator_ids(factor: str, operator_count: int) -> list[str]:
    """Expand a ``factor`` such as ``1-3,X`` to the ids 1, 2, 3 and X.

    Ranges stop after ``operator_count + 1`` ids, since one of those must be undefined anyway.
    """
    max_count = operator_count + 1
    operator_ids: list[str] = []
    for item in factor.split(",")[:max_count]:
        bounds = re.fullmatch(r"(\d{1,9})-(\d{1,9})", item)
        if bounds:
            numbers = range(int(bounds[1]), int(bounds[2]) + 1)
            operator_ids += map(str, numbers[: max_count - len(operator_ids)])
        else:
            operator_ids.append(item)
    return operator_ids or [""]


def _map_labels_to_chain_ids(structure: gemmi.Structure) -> dict[str, str]:
    """Map the ``label_asym_id`` of each polypeptide of ``structure`` to the author's chain id.

    Ligands are excluded, since they may belong to another assembly than the rest of their chain.
    """
    chain_ids_by_label = {}
    for chain in structure[0]:
        for subchain in chain.subchains():
            if len(subchain) > 1 and any("CA" in residue for residue in islice(subchain, _INSPECTED_RESIDUE_COUNT)):
                chain_ids_by_label[subchain.subchain_id()] = chain.name
    return chain_ids_by_label
