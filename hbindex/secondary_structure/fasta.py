"""The protein chains of a FASTA file, standard input or a mapping, each with a unique id."""

import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from hbindex.secondary_structure.alignments import detect_alignment_format
from hbindex.secondary_structure.fasta_syntax import RawRecord, parse_components, split_records
from hbindex.secondary_structure.molecule_types import (
    MODIFIED_RESIDUE,
    TYPE_BY_KEYWORD,
    MoleculeType,
    find_declared_type,
    has_gene_composition,
    infer_type,
)
from hbindex.structure.residues import get_residue_letter, normalise_sequence
from hbindex.support import limits, overwrite_guard
from hbindex.support.compression import COMPRESSION_SUFFIX_PATTERN
from hbindex.support.errors import InputError, format_truncated_list, log, prefix_errors
from hbindex.support.files import read_text

_STDIN_NAME = Path("standard input")  # for messages


@dataclass(frozen=True)
class SequenceRecord:
    """One protein chain: a unique id, and its sequence in upper case without gaps."""

    id: str
    sequence: str


@dataclass(frozen=True)
class _Molecule:
    """One molecule of a FASTA record, before those that are not proteins are dropped."""

    id: str
    type: MoleculeType
    sequence: str = ""  # as written


def read_fasta(path: Path) -> list[SequenceRecord]:
    """Read the protein chains in the file ``path``. A sequence with no header takes its id from the file's name."""
    text = read_text(path)
    with prefix_errors(path):
        return parse_fasta(text, Path(re.sub(f"{COMPRESSION_SUFFIX_PATTERN}$", "", path.name)).stem)


def read_stdin_fasta() -> list[SequenceRecord]:
    """Read the protein chains on standard input. Like a file, it may be compressed, and has a size limit."""
    if sys.stdin is None:
        raise InputError("standard input is closed")
    overwrite_guard.register_input(sys.stdin.fileno())
    text = read_text(_STDIN_NAME, sys.stdin.buffer.read(limits.MAX_TEXT_FILE_BYTES + 1))
    with prefix_errors(_STDIN_NAME):
        return parse_fasta(text, "stdin")


def parse_fasta(text: str, default_id: str = "sequence") -> list[SequenceRecord]:
    """Return the protein chains in the FASTA or PIR ``text``. A sequence with no header has the id ``default_id``.

    A repeated id gets the suffix ``#2``, ``#3``, …, and the chains of a complex get ``:1``, ``:2``, …
    """
    if alignment_format := detect_alignment_format(text):
        raise InputError(
            f"this file is in {alignment_format} format; give sequences as FASTA, and their alignment as `msa=`"
        )
    records = split_records(text, default_id)
    if not records:
        raise InputError("no sequences: the file is empty")
    molecules: list[_Molecule] = []
    for record, record_id in zip(records, _make_unique(record.id for record in records), strict=True):
        molecules += _parse_molecules(record, record_id)
    return _select_proteins(molecules)


def parse_mapping(sequences: Mapping[str, str]) -> list[SequenceRecord]:
    """Return the protein chains in ``sequences``, which maps ids to text. A value is one record, even if wrapped."""
    molecules: list[_Molecule] = []
    for name, text in sequences.items():
        has_header = text.lstrip().startswith(">")
        try:
            records = split_records(text if has_header else f">_\n{text}", name) or [RawRecord(name, name, [])]
            record = records[0] if has_header else replace(records[0], header=name)
            molecules += _parse_molecules(record, name)
        except InputError as error:
            cause = re.sub(r"^line \d+: ", "", str(error))
            raise InputError(f"sequence {name}: {cause}") from None
        if len(records) > 1:
            raise InputError(f"sequence {name} has {len(records)} > headers; give each sequence under a separate id")
    return _select_proteins(molecules)


def _make_unique(ids: Iterable[str]) -> Iterator[str]:
    """Yield each of ``ids``, with the suffix ``#2``, ``#3``, … if it has been yielded already."""
    occurrence_counts = Counter[str]()
    for record_id in ids:
        unique_id = record_id
        while occurrence_counts[unique_id]:
            occurrence_counts[record_id] += 1
            unique_id = f"{record_id}#{occurrence_counts[record_id]}"
        occurrence_counts[unique_id] = 1
        yield unique_id


def _parse_molecules(record: RawRecord, record_id: str) -> list[_Molecule]:
    """Split ``record`` into its molecules, classify each, and derive their ids from ``record_id``."""
    declared_type = find_declared_type(record)
    if declared_type is MoleculeType.PROTEIN:
        record = _replace_modified_residues(record)
    elif declared_type:
        return [_Molecule(record_id, declared_type)]
    components = parse_components(record)
    molecules = []
    for number, component in enumerate(components, 1):
        molecule_id = f"{record_id}:{number}" if len(components) > 1 else record_id
        if component.declared_type:
            molecule_type = TYPE_BY_KEYWORD[component.declared_type]
        elif declared_type and not has_gene_composition(component.sequence):
            molecule_type = declared_type
        else:
            molecule_type = infer_type(component.sequence, record.header)
        molecules.append(_Molecule(molecule_id, molecule_type, component.sequence))
    return molecules


def _replace_modified_residues(record: RawRecord) -> RawRecord:
    """Replace each bracketed CCD code in ``record``, such as ``(SEP)``, with the letter of its parent residue."""
    lines = [
        (number, MODIFIED_RESIDUE.sub(lambda match: get_residue_letter(match[1]), line))
        for number, line in record.lines
    ]
    return replace(record, lines=lines)


def _select_proteins(molecules: list[_Molecule]) -> list[SequenceRecord]:
    """Return the proteins in ``molecules``, and warn of the others. Raise ``InputError`` if there are only others."""
    proteins = [molecule for molecule in molecules if molecule.type is MoleculeType.PROTEIN]
    excluded_ids: dict[MoleculeType, list[str]] = {}
    for molecule in molecules:
        if molecule.type is not MoleculeType.PROTEIN:
            excluded_ids.setdefault(molecule.type, []).append(molecule.id)
    if not proteins and (nucleic_acid_ids := excluded_ids.get(MoleculeType.NUCLEIC_ACID)):
        raise InputError(
            f"no protein: sequence {format_truncated_list(nucleic_acid_ids)} looks like DNA or RNA; translate it first"
        )
    if not proteins and (ligand_ids := excluded_ids.get(MoleculeType.LIGAND)):
        raise InputError(f"no protein: sequence {format_truncated_list(ligand_ids)} is a ligand")
    unique_ids = _make_unique(protein.id for protein in proteins)  # a chain's id may equal another record's
    records = [_normalise_protein(name, protein.sequence) for name, protein in zip(unique_ids, proteins, strict=True)]
    for molecule_type, ids in excluded_ids.items():
        log.warning("left out sequence %s: %s", format_truncated_list(ids), molecule_type)
    return records


def _normalise_protein(protein_id: str, sequence: str) -> SequenceRecord:
    """Validate ``sequence``, and return it in upper case, without gaps, and with X for an unknown letter."""
    letters = re.sub(r"[-.]", "", sequence)
    if not letters:
        raise InputError(f"sequence {protein_id} is empty")
    if len(letters) > limits.MAX_CHAIN_POSITIONS:
        raise InputError(
            f"sequence {protein_id} has {len(letters):,} residues, past the limit of {limits.MAX_CHAIN_POSITIONS:,}"
        )
    if "*" in letters:
        raise InputError(f"sequence {protein_id} has a stop (*) at position {letters.index('*') + 1}")
    return SequenceRecord(protein_id, normalise_sequence(letters))
