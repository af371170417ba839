"""Format chains as PDB or mmCIF text."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import gemmi
import numpy as np

from hbindex.structure.chain import Chain
from hbindex.structure.residues import NAMES_BY_LETTER
from hbindex.support.arrays import Floats, Ints, Texts, compute_offsets
from hbindex.support.errors import InputError

SUFFIXES = (".pdb", ".cif")
_SEGMENT_GAP = 20  # in ``label_seq_id`` between two segments of a trace, so that viewers do not join them
# The ranges that fit the PDB format's fixed columns.
_PDB_RANGES = {
    "model number": (0, 9999),
    "residue number": (-999, 9999),
    "coordinate": (-999.999, 9999.999),
    "B factor": (-99.99, 999.99),
}
_PDB_MAX_SERIAL = 99_999


class AlphaCarbonTrace(NamedTuple):
    """The CA atoms of some residues, to be written as one chain."""

    name: str
    description: str
    sequence: str
    numbers: Ints
    insertion_codes: Texts
    ca: Floats  # (residues, 3) Å


def format_traces(name: str, traces: Sequence[AlphaCarbonTrace], segment_lengths: Ints) -> str:
    """Return an mmCIF block called ``name``, with a chain and a described entity for each of ``traces``.

    Every trace consists of unconnected segments whose residue counts are ``segment_lengths``.
    """
    structure = gemmi.Structure()
    structure.name = name
    model = structure.find_or_add_model(1)
    segment_indices = np.repeat(np.arange(len(segment_lengths)), segment_lengths)
    sequence_ids = (np.arange(len(segment_indices)) + segment_indices * _SEGMENT_GAP + 1).tolist()
    for trace in traces:
        entity = gemmi.Entity(str(len(structure.entities) + 1))
        entity.subchains = [trace.name]
        structure.entities.append(entity)
        model.add_chain(_convert_trace(trace, sequence_ids))
    groups = gemmi.MmcifOutputGroups(False, block_name=True, entry=True, atoms=True, group_pdb=True, auth_all=True)
    document = structure.make_mmcif_document(groups)
    entity_ids = [entity.name for entity in structure.entities]
    descriptions = [trace.description for trace in traces]
    block = document.sole_block()
    block.set_mmcif_category(
        "_entity", {"id": entity_ids, "type": ["polymer"] * len(traces), "pdbx_description": descriptions}
    )
    block.set_mmcif_category("_struct_asym", {"id": [trace.name for trace in traces], "entity_id": entity_ids})
    return str(document.as_string())


def format_structure(chains: Sequence[Chain], suffix: str) -> str:
    """Return the heavy atoms of ``chains`` in the format of ``suffix``, which is one of ``SUFFIXES``."""
    is_pdb = suffix.lower() == ".pdb"
    if is_pdb:
        overflow = next(_find_pdb_overflows(chains), None)
        if overflow:
            raise InputError(f"the PDB format cannot hold {overflow}; write a .cif file instead")
    structure = gemmi.Structure()
    structure.name = "model"
    for chain in chains:
        structure.find_or_add_model(chain.model).add_chain(_convert_chain(chain))
    structure.setup_entities()
    structure.assign_label_seq_id(force=True)
    return str(structure.make_pdb_string() if is_pdb else structure.make_mmcif_document().as_string())


def _convert_trace(trace: AlphaCarbonTrace, sequence_ids: list[int]) -> gemmi.Chain:
    """Convert ``trace`` to a gemmi chain whose residues have ``sequence_ids`` as their ``label_seq_id``."""
    gemmi_chain = gemmi.Chain(trace.name)
    rows = zip(trace.sequence, trace.numbers, trace.insertion_codes, trace.ca, sequence_ids, strict=True)
    for letter, number, insertion_code, coordinates, sequence_id in rows:
        residue = _create_residue(NAMES_BY_LETTER[letter], number, insertion_code)
        residue.add_atom(_create_atom("CA", coordinates.round(3).tolist(), b_factor=0))
        residue.label_seq = sequence_id
        residue.subchain = trace.name
        residue.entity_type = gemmi.EntityType.Polymer
        gemmi_chain.add_residue(residue)
    return gemmi_chain


def _convert_chain(chain: Chain) -> gemmi.Chain:
    """Convert the heavy atoms of ``chain`` to a gemmi chain. Each atom gets the B factor of its residue's CA."""
    atoms = chain.get_heavy_atoms()
    atom_offsets = compute_offsets(np.bincount(atoms.residue_index)).tolist()
    atom_names = atoms.name.tolist()
    coordinates = atoms.xyz.tolist()
    gemmi_chain = gemmi.Chain(_get_chain_id(chain))
    for index, number in enumerate(chain.numbers.tolist()):
        residue_name = chain.residue_names[index].decode("ascii", "replace")
        residue = _create_residue(residue_name, number, chain.insertion_codes[index])
        for row in range(atom_offsets[index], atom_offsets[index + 1]):
            atom_name = atom_names[row].decode("ascii", "replace")
            residue.add_atom(_create_atom(atom_name, coordinates[row], chain.b_factors[index]))
        gemmi_chain.add_residue(residue)
    return gemmi_chain


def _get_chain_id(chain: Chain) -> str:
    """Return the id that ``chain`` had in its file."""
    return chain.name.partition("#")[0].strip("_")


def _find_pdb_overflows(chains: Sequence[Chain]) -> Iterator[str]:
    """Describe each value of ``chains`` too wide for its PDB columns, which gemmi would truncate, clamp or encode."""
    serial_counts: Counter[int] = Counter()
    for chain in chains:
        atoms = chain.get_heavy_atoms()
        if len(_get_chain_id(chain)) > 1:
            yield f"the chain id {_get_chain_id(chain)}"
        for field, names, width in (("residue name", chain.residue_names, 3), ("atom name", atoms.name, 4)):
            for name in names[np.strings.str_len(names) > width].tolist():
                yield f"the {field} {name.decode('ascii', 'replace')} of chain {chain.name}"
        columns = np.array([chain.model]), chain.numbers, atoms.xyz, chain.b_factors
        for (field, (minimum, maximum)), values in zip(_PDB_RANGES.items(), columns, strict=True):
            for value in values[(values < minimum) | (values > maximum)].tolist():
                yield f"the {field} {round(value, 3)} of chain {chain.name}"
        serial_counts[chain.model] += len(atoms.name) + 1  # a TER record has a serial number too
        if serial_counts[chain.model] > _PDB_MAX_SERIAL:
            yield f"more than {_PDB_MAX_SERIAL:,} atoms in a model"


def _create_residue(name: str, number: int, insertion_code: bytes) -> gemmi.Residue:
    residue = gemmi.Residue()
    residue.name = name
    residue.seqid = gemmi.SeqId(int(number), insertion_code.decode("ascii", "replace") or " ")
    return residue


def _create_atom(name: str, coordinates: list[float], b_factor: float) -> gemmi.Atom:
    """Create an atom at ``coordinates``, with ``b_factor``, full occupancy, and the element that ``name`` implies."""
    atom = gemmi.Atom()
    atom.name = name
    atom.element = gemmi.Element(name[:2] if name.startswith(("SE", "CL", "BR")) else name[:1])
    atom.pos = gemmi.Position(*coordinates)
    atom.occ = 1
    atom.b_iso = float(b_factor)
    return atom
