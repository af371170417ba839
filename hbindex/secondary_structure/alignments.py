"""Multiple sequence alignments: A3M, aligned FASTA, Stockholm, Clustal and MSF."""

import io
import re
from collections import Counter
from itertools import accumulate, pairwise
from pathlib import Path

from hbindex.secondary_structure.fasta_syntax import parse_components, split_records
from hbindex.structure.residues import normalise_sequence
from hbindex.support.errors import InputError, format_count, prefix_errors
from hbindex.support.files import FORMAT_DETECTION_BYTES, read_text

type Alignment = list[str]  # rows of equal length, in upper case, with - for gaps

_COLABFOLD_COMPLEX = "ColabFold complex A3M"
_COLABFOLD_HEADER = r"\s*#(?P<chain_lengths>\d+(?:,\d+)+)\s+\d+(?:,\d+)+\s"  # then each chain's copy count
_CLUSTAL_PROGRAMS = r"(?:CLUSTALW?|MUSCLE|PROBCONS|MSAPROBS|Kalign|Biopython)\b"
_FORMAT_SIGNATURES = {
    _COLABFOLD_COMPLEX: _COLABFOLD_HEADER,
    "Stockholm": r"#\s*STOCKHOLM\b",
    "Clustal": rf"CLUSTALW?\s|{_CLUSTAL_PROGRAMS}.*alignment",
    "MSF": r"!![AN]A_MULTIPLE_ALIGNMENT|PileUp\b|(?!>).*\bMSF: +\d+",
    "PHYLIP": r"\d+[ \t]+\d+[ \t]*\n",
    "NEXUS": r"(?i:#NEXUS)\b",
    "MEGA": r"(?i:#MEGA)\b",
    "HMMER profile": r"HMMER\d",
    "HH-suite profile": r"HHsearch \d",
    "HH-suite result": r"Query .*\nMatch_columns ",
    "Boltz CSV": r"key,sequence\b",
}
_BIOPYTHON_FORMATS = {"Stockholm": "stockholm", "Clustal": "clustal", "MSF": "msf"}


def detect_alignment_format(text: str) -> str | None:
    """Return the name of the format that the start of ``text`` declares. Plain FASTA or A3M has none."""
    start = text[:FORMAT_DETECTION_BYTES].lstrip()
    return next((name for name, signature in _FORMAT_SIGNATURES.items() if re.match(signature, start)), None)


def read_alignments(path: Path) -> list[Alignment]:
    """Read every alignment in ``path``. MMseqs2 and HH-suite end each with a NUL, and a complex has one per chain.

    Alignments with the same first row, as from searches of one query in several databases, are merged.
    """
    text = read_text(path)
    alignment_by_query: dict[str, Alignment] = {}
    preceding_line_count = 0
    with prefix_errors(path):
        for section in text.split("\0"):
            try:
                alignments = _parse_section(section, path.stem)
            except InputError as error:
                location = f"in the alignment from line {preceding_line_count + 1}: " if preceding_line_count else ""
                raise InputError(f"{location}{error}") from None
            for rows in alignments:
                alignment_by_query.setdefault(rows[0], []).extend(rows)
            preceding_line_count += section.count("\n")
        if not any(alignment_by_query):
            raise InputError("no aligned sequences")
    return list(alignment_by_query.values())


def _parse_section(text: str, default_id: str) -> list[Alignment]:
    """Parse ``text``, one NUL-terminated section of a file, in the format that it declares or else as A3M or FASTA."""
    format_name = detect_alignment_format(text)
    if format_name is None or format_name == _COLABFOLD_COMPLEX:
        return _parse_fasta_alignments(text, default_id)
    if format_name not in _BIOPYTHON_FORMATS:
        raise InputError(f"{format_name} is not supported; give A3M, aligned FASTA, Stockholm, Clustal or MSF")
    return _parse_with_biopython(text.lstrip(), format_name)


def _parse_with_biopython(text: str, format_name: str) -> list[Alignment]:
    """Parse the non-empty alignments in ``text``. ``format_name`` is Stockholm, Clustal or MSF."""
    from Bio import AlignIO

    if format_name == "Stockholm":
        text = _simplify_stockholm(text)
    last_line = text.rstrip().rpartition("\n")[2]
    if format_name == "Clustal" and re.match(_CLUSTAL_PROGRAMS, last_line):  # Biopython would loop forever
        raise InputError("the Clustal alignment ends after its header line")
    try:
        alignments = list(AlignIO.parse(io.StringIO(text), _BIOPYTHON_FORMATS[format_name]))
    except (ValueError, AssertionError, LookupError) as error:
        cause = " ".join(str(error).split())[:200] or "unexpected line"
        raise InputError(f"not a valid {format_name} alignment: {cause}") from None
    return [[_normalise_row(str(record.seq)) for record in alignment] for alignment in alignments if len(alignment)]


def _simplify_stockholm(text: str) -> str:
    """Drop the annotations from the Stockholm ``text``, and make the row names unique within each block.

    Biopython would concatenate rows with one name, and MMseqs2 repeats the query's name when it is also a hit.
    """
    lines = []
    name_counts = Counter[str]()
    is_closed = False
    for line in map(str.strip, text.splitlines()):
        if line.startswith("#") and not detect_alignment_format(line):
            continue
        if not line or line.startswith(("#", "//")):
            name_counts.clear()
            lines.append(line)
        else:
            name, *row = line.split()
            name_counts[name] += 1
            lines.append(" ".join([f"{name_counts[name]}_{name}", *row]))
        if line:
            is_closed = line == "//"
    if not is_closed:
        raise InputError("the Stockholm alignment does not end with a // line, so it may be truncated")
    return "\n".join(lines)


def _parse_fasta_alignments(text: str, default_id: str) -> list[Alignment]:
    """Parse ``text`` as A3M or aligned FASTA, and return one alignment per chain."""
    records = split_records(text, default_id)
    row_ids = [record.id for record in records]
    chains_by_row = [[component.sequence for component in parse_components(record)] for record in records]
    for row_id, chains in zip(row_ids, chains_by_row, strict=True):
        if len(chains) != len(chains_by_row[0]):
            chain_count = format_count(len(chains), "chain")
            raise InputError(f"{row_id} has {chain_count} but the first has {len(chains_by_row[0])}; not an alignment")
    alignments = [_align_rows(row_ids, list(rows)) for rows in zip(*chains_by_row, strict=True)]
    if len(alignments) == 1 and (header := re.match(_COLABFOLD_HEADER, text)):
        chain_lengths = [int(length) for length in header["chain_lengths"].split(",")]
        return _split_colabfold_complex(row_ids, alignments[0], chain_lengths)
    return alignments


def _align_rows(row_ids: list[str], rows: list[str]) -> Alignment:
    """Remove A3M's insertions from ``rows``, and check that they then have equal lengths. Errors cite ``row_ids``."""
    if len({len(row) for row in rows}) > 1:  # A3M, whose lower-case letters are insertions
        rows = [re.sub(r"[a-z.]+", "", row) for row in rows]
    for row_id, row in zip(row_ids, rows, strict=True):
        if len(row) != len(rows[0]):
            raise InputError(f"{row_id} has {len(row)} columns but the first has {len(rows[0])}; not an alignment")
    return [_normalise_row(row) for row in rows]


def _normalise_row(row: str) -> str:
    """Return ``row`` in upper case, with ``-`` for every gap and X for an unknown letter."""
    return normalise_sequence(row.replace(".", "-").replace("~", "-"))


def _split_colabfold_complex(row_ids: list[str], rows: Alignment, chain_lengths: list[int]) -> list[Alignment]:
    """Split ``rows``, which concatenate chains of ``chain_lengths``, into one alignment per chain.

    A row has gaps for a chain that its hit lacks, and is omitted from that chain's alignment.
    """
    if sum(chain_lengths) != len(rows[0]):
        raise InputError(
            f"the # line's chain lengths sum to {sum(chain_lengths)}, but rows have {len(rows[0])} columns"
        )
    alignments = []
    for start, stop in pairwise(accumulate(chain_lengths, initial=0)):
        chain_rows: Alignment = []
        for row_id, row in zip(row_ids, rows, strict=True):
            chain_row = row[start:stop]
            is_repeated_query = row_id.isdigit() and chain_rows[:1] == [chain_row]  # 101, 102, … head each block
            if chain_row.strip("-") and not is_repeated_query:
                chain_rows.append(chain_row)
        if chain_rows:
            alignments.append(chain_rows)
    return alignments
