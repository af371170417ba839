"""Repair PDB atom records that break the fixed columns: whitespace-separated PQR, or a number that is too wide."""

import re
from typing import NamedTuple

import numpy as np

from hbindex.structure.formats.parsed_file import parse_float_or_nan
from hbindex.structure.formats.pdb_lines import RECORD_WIDTH, PdbLines
from hbindex.support.arrays import Floats, Ints
from hbindex.support.errors import InputError

# Columns are counted from 0.
COORDINATES_START = 30
COORDINATES_STOP = 54
_COORDINATE_WIDTH = 8
_COORDINATE_STARTS = (30, 38, 46)
_DECIMAL_POINT_COLUMNS = [34, 42, 50]
_BLANK_COLUMNS = slice(27, 30)  # between the insertion code and x

_COORDINATE = rb"\s*([-+]?\d*\.\d+(?=\s|-|$)|[-+]?\d*\.\d{3})"  # after three decimals, the next may follow directly
_FREE_FORMAT_RECORD = re.compile(
    rb"(ATOM|HETATM)\s*[\w*]+\s+(\S{1,4})\s+(\S{1,4}?)\s+(?:([A-Za-z]|\w{1,2}(?=\s))\s*)??(-?\d{1,9})\s?([A-Za-z]?)"
    rb"(?=\s)" + 3 * _COORDINATE + rb"(?:\s*(-?\d*\.\d+)\s*(-?\d*\.\d+))?"
)


class RecordRepairs(NamedTuple):
    """The values that must replace those that gemmi reads from some atom records."""

    rows: Ints
    coordinates: Floats  # (rows, 3) Å; NaN if unreadable
    residue_numbers: Floats  # NaN if gemmi's is correct


class _ReformattedRecord(NamedTuple):
    """A free-format record in fixed columns, and its values that may not fit those."""

    text: bytes
    coordinates: list[float]
    residue_number: int


def repair_records(lines: PdbLines, line_indices: Ints, records: Ints) -> RecordRepairs:
    """Parse the atom records that gemmi could misread, as it takes ``********`` or a blank for a number.

    ``records`` holds the ``lines`` at ``line_indices`` as bytes of shape (atoms, 80). Its free-format rows are
    rewritten in place.
    """
    is_misaligned = (records[:, _DECIMAL_POINT_COLUMNS] != ord(".")).any(axis=1)
    rows = np.flatnonzero(is_misaligned | (lines.lengths[line_indices] < COORDINATES_STOP))
    fixed_coordinates = [parse_fixed_coordinates(lines[line_index]) for line_index in line_indices[rows]]
    is_free_format = 2 * fixed_coordinates.count(None) > len(records)
    if is_free_format:  # then a line that fits the columns does so by chance
        rows = np.arange(len(records))
        fixed_coordinates = [None] * len(records)

    coordinates = np.full((len(rows), 3), np.nan)
    residue_numbers = np.full(len(rows), np.nan)
    for index, line_index in enumerate(line_indices[rows].tolist()):
        if fixed_coordinates[index]:
            coordinates[index] = fixed_coordinates[index]
            continue
        line = lines[line_index]
        is_short = len(line) < COORDINATES_STOP
        record = _reformat_record(line) if is_free_format or not is_short else None
        if record:
            records[rows[index]] = np.frombuffer(record.text, np.uint8)
            coordinates[index] = record.coordinates
            residue_numbers[index] = record.residue_number
        elif is_short:
            raise InputError(f"line {line_index + 1} ends before its coordinates do; the file may be cut off")
        elif is_free_format:
            raise InputError(f"line {line_index + 1}: its fields are neither in fixed columns nor separated by spaces")
    return RecordRepairs(rows, coordinates, residue_numbers)


def parse_fixed_coordinates(line: bytes) -> list[float] | None:
    """Return x, y and z if their fixed columns in ``line`` hold numbers, with any count of decimals; else None."""
    if len(line) < COORDINATES_STOP or not line[_BLANK_COLUMNS].isspace():
        return None
    coordinates = [parse_float_or_nan(line[start : start + _COORDINATE_WIDTH]) for start in _COORDINATE_STARTS]
    return None if np.isnan(coordinates).any() else coordinates


def _reformat_record(line: bytes) -> _ReformattedRecord | None:
    """Convert ``line``, whose fields are separated by whitespace, to fixed columns. Returns None if it is invalid."""
    match = _FREE_FORMAT_RECORD.match(line)
    if not match:
        return None
    record_name, atom_name, residue_name, chain_id, number, insertion_code, x, y, z, *weights = match.groups(b"")
    occupancy, b_factor = (min(max(float(field or 1), -99), 999) for field in weights)  # clamped to six columns
    name_template = b"%-4s %-4s%1s" if len(chain_id) < 2 else b"%-4s %-3.3s%s"
    names = name_template % (atom_name, residue_name, chain_id)
    residue_number = int(number)
    residue_label = b"%4d%1s" % (abs(residue_number) % 10_000, insertion_code)
    text = b"%-12s%s%s%27s%6.2f%6.2f" % (record_name, names, residue_label, b"", occupancy, b_factor)
    return _ReformattedRecord(text.ljust(RECORD_WIDTH), [float(x), float(y), float(z)], residue_number)
