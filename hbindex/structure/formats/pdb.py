"""Parse PDB, PQR and PDBQT files.

gemmi parses the atom records. It receives one model's records at a time, truncated after the B factor and with new
serial numbers. So an early END or unusual text in columns 73-80 cannot stop it, and each atom's serial identifies its
line, which supplies what gemmi drops or misreads: the segment id, TER records and four-letter residue names.

Column numbers in comments are counted from 1, as in the format's specification, and those in code from 0.
"""

import re
from functools import lru_cache
from itertools import pairwise

import gemmi
import numpy as np

from hbindex.structure import residues
from hbindex.structure.atoms import Atoms, ModelChoice, check_atom_count, decode_name, encode_name, select_models
from hbindex.structure.formats import concatenation
from hbindex.structure.formats.parsed_file import ParsedFile, parse_float_or_nan
from hbindex.structure.formats.pdb_header import parse_pdb_header
from hbindex.structure.formats.pdb_lines import SPACE, PdbLines
from hbindex.structure.formats.pdb_records import (
    COORDINATES_START,
    COORDINATES_STOP,
    parse_fixed_coordinates,
    repair_records,
)
from hbindex.structure.formats.simulation import classify_boxes, is_p1
from hbindex.structure.periodic_box import convert_unit_cell
from hbindex.support.arrays import Bools, Ints, mark_run_starts
from hbindex.support.errors import InputError

_NO_ATOMS_MESSAGE = "no atoms: not a structure file with coordinates"
_MIN_CACHED_SERIALS = 20_000  # so that most files share one cached array
_MAX_DECIMAL_SERIALS = 100_000
_HYBRID_36_DIGITS = np.frombuffer(b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ", np.uint8)
_COMPARED_ATOM_COUNT = 2000  # at the start of each frame
_COMPARED_RECORD_COUNT = 100  # at the end of the file

_UNIT_CELL_BOUNDS = (6, 15, 24, 33, 40, 47, 54)  # of the six fields of CRYST1
_SPACE_GROUP_COLUMNS = slice(55, 66)
_SERIAL_COLUMNS = slice(6, 11)
_RESIDUE_AND_CHAIN_COLUMNS = slice(17, 22)
_FOURTH_LETTER_COLUMN = 20  # blank in the standard format
_B_FACTOR_STOP = 66
_SEGMENT_ID_COLUMNS = slice(72, 76)
# After the B factor, old entries have their id in columns 73-76 and a line number; PQR and PDBQT files have numbers.
_TAIL_WITHOUT_SEGMENT_ID = re.compile(rb".{6}\d\w{3}[ \dA-Z][ \d]{2}\d|.{,9}\.\d.*")


def parse_pdb(data: bytes, model_choice: ModelChoice) -> ParsedFile:
    """Parse the header of ``data``, and the atoms of the models ``model_choice``."""
    if b"ATOM" not in data and b"HETATM" not in data:
        raise InputError(_NO_ATOMS_MESSAGE)
    lines = PdbLines(data)
    atom_lines = np.flatnonzero(lines.match_records("ATOM", "HETA"))
    if not len(atom_lines):
        raise InputError(_NO_ATOMS_MESSAGE)
    lines_by_model, is_collection = _split_models(lines, atom_lines)
    ends_in_mid_record = _ends_in_mid_record(lines, atom_lines)
    if ends_in_mid_record:
        if len(lines_by_model) == 1:
            raise InputError(f"line {atom_lines[-1] + 1} ends early: the file is cut off")
        lines_by_model, is_collection = _split_models(lines, atom_lines[:-1])

    ter_counts = np.cumsum(lines.match_records("TER "), dtype=np.int32)
    unit_cell_lines = np.flatnonzero(lines.match_records("CRYS"))
    models = {}
    p1_models = []
    for model_number in select_models(list(lines_by_model), model_choice):
        model_lines = lines_by_model[model_number]
        check_atom_count(len(model_lines))
        atoms = _parse_atoms(lines, model_lines, ter_counts[model_lines])
        models[model_number] = atoms
        if len(unit_cell_lines):
            # The last CRYST1 record before the model applies, or else the first of the file.
            cell_index = max(np.searchsorted(unit_cell_lines, model_lines[0]) - 1, 0)
            record = lines[unit_cell_lines[cell_index]]
            parameters = [parse_float_or_nan(record[start:stop]) for start, stop in pairwise(_UNIT_CELL_BOUNDS)]
            atoms.periodic_box = convert_unit_cell(*parameters)
            if is_p1(record[_SPACE_GROUP_COLUMNS].decode("latin-1")):
                p1_models.append(atoms)

    header = parse_pdb_header(lines, line_count=atom_lines[0])
    if p1_models:
        remark_lines = np.flatnonzero(lines.match_records("REMA", "TITL")).tolist()
        classify_boxes(p1_models, header, b"\n".join(lines[line_index] for line_index in remark_lines))
    ends_with_atom = not lines.match_records("TER ", "END ", "ENDM", "CONE", "MAST")[atom_lines[-1] :].any()
    return ParsedFile(
        header,
        models,
        atom_counts={model_number: len(model_lines) for model_number, model_lines in lines_by_model.items()},
        suffix_pattern="pdb|ent",
        ends_with_atom=ends_with_atom,
        is_truncated=ends_in_mid_record or (ends_with_atom and _is_deposited_entry(lines)),
        is_collection=is_collection,
    )


def _is_deposited_entry(lines: PdbLines) -> bool:
    """Return whether ``lines`` have HEADER and SEQRES records, as wwPDB entries do, which never end with an atom."""
    return bool(lines.match_records("HEAD").any() and lines.match_records("SEQR").any())


def _ends_in_mid_record(lines: PdbLines, atom_lines: Ints) -> bool:
    """Return whether the last of ``atom_lines`` ends the file without a newline, and is shorter than those before."""
    if atom_lines[-1] < len(lines) - 1 or len(atom_lines) < 2:
        return False
    last_record = lines[atom_lines[-1]]
    previous_records = [lines[line_index] for line_index in atom_lines[-_COMPARED_RECORD_COUNT:-1]]
    if parse_fixed_coordinates(previous_records[-1]):
        return len(last_record.rstrip()) < min(len(record.rstrip()) for record in previous_records)
    return len(last_record.split()) < min(len(record.split()) for record in previous_records)


def _split_models(lines: PdbLines, atom_lines: Ints) -> tuple[dict[int, Ints], bool]:
    """Return the ``atom_lines`` of each model by model number, and whether the models are separate structures."""
    is_model = lines.match_records("MODE")
    is_quiver_tag = lines.match_records("QV_T")  # starts each design of a Quiver file
    if is_quiver_tag.any():
        return dict(enumerate(_split_at_separators(atom_lines, is_quiver_tag | is_model), 1)), True
    is_end = lines.match_records("ENDM", "END ")
    if is_model.any():
        frames = _split_at_separators(atom_lines, is_model | is_end)
        matches = [re.match(rb"MODEL *(\d{1,9})", lines[index]) for index in np.flatnonzero(is_model).tolist()]
        stated_numbers = [int(match[1]) for match in matches if match]
        if len(set(stated_numbers)) == len(stated_numbers) == len(frames):
            return dict(zip(stated_numbers, frames, strict=True)), False
        return dict(enumerate(frames, 1)), False
    # END without MODEL separates both a trajectory's frames, which repeat their residues, and concatenated files.
    is_end |= lines.match_records("CRYS")
    frames = _split_at_separators(atom_lines, is_end)
    if len(frames) > 1 and _have_same_residues(lines, frames):
        return dict(enumerate(frames, 1)), False
    structures = _split_concatenation(lines, atom_lines, is_end)
    return dict(enumerate(structures, 1)), len(structures) > 1


def _split_at_separators(atom_lines: Ints, is_separator: Bools) -> list[Ints]:
    """Split ``atom_lines`` at the lines that ``is_separator`` flags. It has an element for every line of the file."""
    separator_counts = np.cumsum(is_separator)[atom_lines]
    return np.split(atom_lines, np.flatnonzero(mark_run_starts(separator_counts))[1:])


def _have_same_residues(lines: PdbLines, frames: list[Ints]) -> bool:
    """Return whether all ``frames`` start with the same atom and residues. Any of them may be truncated."""
    labels = [lines.get_columns(frame[:_COMPARED_ATOM_COUNT], *concatenation.LABEL_COLUMNS) for frame in frames]
    alpha_labels = [rows[concatenation.find_alpha_carbons(rows)].tobytes() for rows in labels]
    longest = max(alpha_labels, key=len)
    return all(map(longest.startswith, alpha_labels)) and len({rows[0].tobytes() for rows in labels}) == 1


def _split_concatenation(lines: PdbLines, atom_lines: Ints, is_end: Bools) -> list[Ints]:
    """Split ``atom_lines`` into the structures that were concatenated, if any. ``is_end`` flags the END lines."""
    labels = lines.get_columns(atom_lines, *concatenation.LABEL_COLUMNS)
    follows_end = mark_run_starts(np.cumsum(is_end)[atom_lines])
    follows_end[0] = False
    candidates = concatenation.find_candidate_starts(labels, follows_end)
    if len(candidates) == 1:
        return [atom_lines]
    alpha_rows = np.flatnonzero(concatenation.find_alpha_carbons(labels))
    alpha_columns = lines.get_columns(atom_lines[alpha_rows], COORDINATES_START, COORDINATES_STOP)
    starts = concatenation.select_structure_starts(candidates, follows_end, alpha_rows, alpha_columns)
    return np.split(atom_lines, starts)


def _parse_atoms(lines: PdbLines, atom_lines: Ints, ter_counts: Ints) -> Atoms:
    """Parse the ``atom_lines`` of one model. ``ter_counts`` has the number of TER records before each."""
    records = lines.get_padded_records(atom_lines)
    repairs = repair_records(lines, atom_lines, records)
    gemmi_records = records[:, : _B_FACTOR_STOP + 1].copy()
    gemmi_records[:, _B_FACTOR_STOP] = ord("\n")
    gemmi_records[:, _SERIAL_COLUMNS] = _format_serials(max(len(records), _MIN_CACHED_SERIALS))[: len(records)]
    atoms = Atoms.from_gemmi(gemmi.read_pdb_string(gemmi_records.tobytes()))

    atoms.ter_count = ter_counts[atoms.serial]
    if len(repairs.rows):
        atom_rows = np.argsort(atoms.serial)[repairs.rows]
        atoms.xyz[atom_rows] = repairs.coordinates
        atoms.residue_number[atom_rows] = np.where(
            np.isnan(repairs.residue_numbers), atoms.residue_number[atom_rows], repairs.residue_numbers
        )
    if not _TAIL_WITHOUT_SEGMENT_ID.fullmatch(records[0, _B_FACTOR_STOP:].tobytes()):
        segment_ids = records[:, _SEGMENT_ID_COLUMNS].copy().view("<u4")
        atoms.segment_id = segment_ids[atoms.serial, 0].astype(np.uint64)
    if (records[:, _FOURTH_LETTER_COLUMN] != SPACE).any():
        _repair_four_letter_names(atoms, records[atoms.serial, _RESIDUE_AND_CHAIN_COLUMNS])
    return atoms


@lru_cache(maxsize=4)
def _format_serials(count: int) -> Ints:
    """Return the numbers 0 to ``count - 1`` as bytes of shape (count, 5), in hybrid-36: 99999 precedes A0000."""
    numbers = np.arange(count, dtype=np.int32)
    decimal_digits = numbers[:_MAX_DECIMAL_SERIALS, None] // 10 ** np.arange(4, -1, -1, dtype=np.int32) % 10
    base_36_values = numbers[_MAX_DECIMAL_SERIALS:, None] - _MAX_DECIMAL_SERIALS + int("A0000", 36)
    base_36_digits = base_36_values // 36 ** np.arange(4, -1, -1) % 36
    return _HYBRID_36_DIGITS.take(np.concatenate([decimal_digits, base_36_digits]))


def _repair_four_letter_names(atoms: Atoms, columns: Ints) -> None:
    """Correct the ``atoms`` whose column 21 ends a residue name, which gemmi takes for the start of a chain id.

    ``columns`` holds columns 18-22 of each atom. Column 21 does start a two-letter chain id if most of the residue
    types with that id are standard amino acids.
    """
    four_letter_names = columns[:, :4].copy().view("<u4")[:, 0]
    two_letter_ids = columns[:, 3:].copy().view("<u2")[:, 0]
    is_ambiguous_alpha = (atoms.name == encode_name("CA")) & (columns[:, 3] != SPACE)
    for two_letter_id in np.unique(two_letter_ids[is_ambiguous_alpha]):
        has_id = two_letter_ids == two_letter_id
        names = [decode_name(name) for name in np.unique(four_letter_names[is_ambiguous_alpha & has_id])]
        standard_count = sum(
            name[:3] in residues.LETTERS_BY_NAME and name not in residues.LETTERS_BY_FORCE_FIELD_NAME for name in names
        )
        if standard_count < 2 or 2 * standard_count <= len(names):
            atoms.residue_name[has_id] = four_letter_names[has_id]
            atoms.chain_id[has_id] = decode_name(two_letter_id >> 8).strip()
