"""Parse the header records of a PDB-format file."""

import re
from datetime import date

import gemmi
import numpy as np

from hbindex.structure.chain import Header
from hbindex.structure.formats.header import build_header
from hbindex.structure.formats.pdb_lines import PdbLines
from hbindex.support.arrays import is_one_of

# Only these records are parsed, so that an error in another cannot invalidate the file.
_RECORD_PREFIXES = ("HEAD", "EXPD", "REVD", "MODR", "OBSL")
_REMARK_PREFIXES = [b"REMARK   2", b"REMARK   3", b"REMARK 350"]
_ASCII_TRANSLATION = bytes(range(128)) + b"?" * 128
_MONTH_NAMES = b"JANFEBMARAPRMAYJUNJULAUGSEPOCTNOVDEC"
_CENTURY_PIVOT = 71  # two-digit years from here are 19xx, since the PDB began in 1971
_FIRST_RELEASE = re.compile(rb"\nREVDAT   1   (\d\d)-(\w{3})-(\d\d)")
_R_VALUE = re.compile(rb"REMARK   3 +R VALUE *(?:\(([^:\n]*))?: *(0?\.\d+)")
_NEUTRON_DATA = re.compile(rb"REMARK   3 +NEUTRON DATA.*?(?=REMARK   3 +X-RAY DATA|\n(?!REMARK   3)|\Z)", re.DOTALL)
_OBSOLETE = re.compile(rb"^OBSLTE.{0,25}(.{0,41})", re.MULTILINE)


def parse_pdb_header(lines: PdbLines, line_count: int) -> Header:
    """Parse the first ``line_count`` of ``lines``. Of a joint refinement, only the X-ray statistics are used."""
    text = _extract_header_text(lines, line_count)
    if b"X-RAY DATA" in text:
        text = _NEUTRON_DATA.sub(b"", text)
    structure = gemmi.read_pdb_string(text, max_line_length=72)
    resolutions = [structure.resolution, *(refinement.resolution_high for refinement in structure.meta.refinement)]
    successor_fields = _OBSOLETE.findall(text)
    successor_text = b" ".join(successor_fields).decode() if successor_fields else None
    return build_header(structure, _parse_release_date(text), resolutions, _parse_r_factors(text), successor_text)


def _extract_header_text(lines: PdbLines, line_count: int) -> bytes:
    """Return the relevant records among the first ``line_count`` of ``lines``, as ASCII.

    They are padded to 80 columns, since gemmi misses an id at the very end of a line.
    """
    prefixes = lines.get_columns(slice(line_count), 0, 10).view("S10")[:, 0]
    is_relevant = is_one_of(prefixes, _REMARK_PREFIXES) | lines.match_records(*_RECORD_PREFIXES)[:line_count]
    records = lines.get_padded_records(np.flatnonzero(is_relevant))
    newlines = np.full(len(records), ord("\n"), np.uint8)
    return np.column_stack([records, newlines]).tobytes().translate(_ASCII_TRANSLATION)


def _parse_r_factors(text: bytes) -> list[float]:
    """Return the R values in REMARK 3 of ``text``, with those of the working set first."""
    matches = sorted(_R_VALUE.findall(text), key=lambda groups: not groups[0].startswith(b"WORKING SET"))
    return [float(value) for _, value in matches]


def _parse_release_date(text: bytes) -> date | None:
    """Return the date of revision 1 in ``text``, or None if it is absent or invalid."""
    match = _FIRST_RELEASE.search(b"\n" + text)
    if not match:
        return None
    day, month_name, short_year = match.groups()
    century = 1900 if int(short_year) >= _CENTURY_PIVOT else 2000
    try:
        month = _MONTH_NAMES.index(month_name.upper()) // 3 + 1
        return date(century + int(short_year), month, int(day))
    except ValueError:
        return None
