"""Parse GROMACS GRO files. A frame is a title line, an atom count, that many atoms and a periodic box, all in nm."""

import re

import numpy as np

from hbindex.structure.atoms import Atoms, ModelChoice, check_atom_count, encode_name_fields, select_models
from hbindex.structure.chain import Header
from hbindex.structure.formats.parsed_file import ParsedFile, parse_float_or_nan
from hbindex.support.arrays import Floats
from hbindex.support.errors import InputError

FILE_START = re.compile(rb"[^\r\n]*\r?\n *\d+ *\r?\n[ \d-]{4}\d[^\n]{10}[ \d*]{5} *-?\d+\.\d")
_ANGSTROMS_PER_NANOMETRE = 10
_LABEL_WIDTH = 20  # columns before the coordinates
_LABEL_FIELDS = [("residue_number", "S5"), ("residue_name", "S5"), ("name", "S5"), ("serial", "S5")]
_BOX_VALUE_INDICES = [[0, 3, 4], [5, 1, 6], [7, 8, 2]]  # the file lists the matrix's diagonal first


def parse_gro(data: bytes, model_choice: ModelChoice) -> ParsedFile:
    """Parse the frames ``model_choice`` of ``data``, which matches ``FILE_START``. Frames are numbered from 1."""
    lines = data.rstrip().splitlines()
    frames, is_truncated = _locate_frames(lines)
    models = {}
    for model_number in select_models(list(frames), model_choice):
        atom_lines = frames[model_number]
        lacks_box = is_truncated and atom_lines.stop + 1 == len(lines)
        periodic_box = None if lacks_box else _parse_box(lines, atom_lines.stop)
        models[model_number] = _parse_atoms(lines[atom_lines], periodic_box)
    atom_counts = {model_number: atom_lines.stop - atom_lines.start for model_number, atom_lines in frames.items()}
    return ParsedFile(Header(), models, atom_counts, ends_with_atom=is_truncated, is_truncated=is_truncated)


def _locate_frames(lines: list[bytes]) -> tuple[dict[int, slice], bool]:
    """Return the atoms of each non-empty frame as a slice of ``lines``, and whether the last frame is truncated."""
    frames: dict[int, slice] = {}
    is_truncated = False
    first_atom = 2  # a line index, after the title and the atom count
    while first_atom < len(lines):
        count_line = lines[first_atom - 1]
        if not re.fullmatch(rb" *\d{1,12} *", count_line):
            raise InputError(f"line {first_atom} is not a number of atoms; check the previous frame's atom count")
        atom_count = int(count_line)
        check_atom_count(atom_count)
        is_truncated = first_atom + atom_count >= len(lines)
        if is_truncated:
            if not frames:
                raise InputError(
                    f"the file is cut off, or lacks its box: {atom_count:,} atoms and a box should follow line 2"
                )
            atom_count = len(lines) - first_atom - 1  # without the last line, which may be partial
        frames[len(frames) + 1] = slice(first_atom, first_atom + atom_count)
        first_atom += atom_count + 3
    frames = {number: atom_lines for number, atom_lines in frames.items() if atom_lines.stop > atom_lines.start}
    if not frames:
        raise InputError("no atoms")
    return frames, is_truncated


def _parse_box(lines: list[bytes], line_index: int) -> Floats:
    """Return the periodic box at ``line_index`` of ``lines``, as three row vectors in Å."""
    values = [parse_float_or_nan(field) for field in lines[line_index].split()]
    if len(values) not in (3, 9) or np.isnan(values).any():
        raise InputError(f"line {line_index + 1} is not a box; the file may be cut off, or its count of atoms wrong")
    padded_values = np.array(values + [0] * 6)  # a rectangular box lists only the diagonal
    return np.asarray(_ANGSTROMS_PER_NANOMETRE * padded_values[_BOX_VALUE_INDICES])


def _parse_atoms(lines: list[bytes], periodic_box: Floats | None) -> Atoms:
    """Parse the atom ``lines`` of one frame, which has ``periodic_box``. An unreadable coordinate becomes NaN."""
    # As in GROMACS, a coordinate's width is the distance between the first two decimal points.
    first_point = lines[0].index(b".", _LABEL_WIDTH)
    width = lines[0].index(b".", first_point + 1) - first_point
    records = np.array(lines, f"S{_LABEL_WIDTH + 3 * width}").view([*_LABEL_FIELDS, ("xyz", f"S{width}", 3)])
    try:
        coordinates = records["xyz"].astype(float)
    except ValueError:
        coordinates = np.vectorize(parse_float_or_nan)(records["xyz"])
    atoms = Atoms.from_required_columns(
        name=encode_name_fields(records["name"]),
        residue_name=encode_name_fields(records["residue_name"]),
        residue_number=records["residue_number"].astype(np.int32),
        chain_id=np.zeros(len(records), "U1"),
        xyz=_ANGSTROMS_PER_NANOMETRE * coordinates,
    )
    atoms.periodic_box = periodic_box
    atoms.is_simulated = True
    return atoms
