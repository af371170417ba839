"""The syntax of FASTA and PIR text: headers, lines of residues, and the separators between chains."""

import re
from dataclasses import dataclass

from hbindex.structure.formats.detect import is_structure
from hbindex.structure.residues import LETTERS_BY_NAME
from hbindex.support.errors import InputError
from hbindex.support.files import FORMAT_DETECTION_BYTES

_ANNOTATION_IDS = ("ss_pred", "ss_conf", "ss_dssp", "sa_dssp")  # HH-suite puts these among an alignment's sequences
_PIR_HEADER = re.compile(r">(P1|F1|N[13]|[DR][LC]|XX);")
_LETTER_BY_NAME = (
    LETTERS_BY_NAME
    | {"MSE": "M", "SEC": "U", "PYL": "O", "TER": "*"}
    | dict.fromkeys(("UNK", "XAA", "ASX", "GLX"), "X")
)
_MAX_ACCIDENTAL_NAMES = 3  # distinct three-letter names that one-letter codes might form by chance, as in ALAVALGLY
_USUAL_BLOCK_LENGTHS = {1, 3, 5, 10, 20}  # residues between spaces
_USUAL_LINE_LENGTHS = {50, 60, 70, 80}  # residues
_COMMENT_PREFIXES = (";", "#", "C;", "R;")
_TYPED_COMPONENT = re.compile(r"(dna|rna|ccd|smiles)\|", re.IGNORECASE)  # ColabFold's, as in SEQUENCE:ccd|ATP|2
_MAX_LABEL_LENGTH = 12  # characters before a colon that may be a name, as in "heavy: EVQL"
_MIN_FIRST_CHAIN_LENGTH = 3  # residues; fewer before a separator are a name, as in "VH:EVQL"
_MIN_CHAIN_LENGTH = 2  # residues in any later chain


@dataclass(frozen=True)
class RawRecord:
    """A header, and the lines under it before they are parsed."""

    id: str
    header: str  # without the >
    lines: list[tuple[int, str]]  # each with its line number


@dataclass(frozen=True)
class Component:
    """One molecule of a record. A record of a complex has several."""

    sequence: str  # one-letter codes with their case and gaps; empty if ``declared_type`` is set
    declared_type: str | None = None  # dna, rna, ccd or smiles


def split_records(text: str, default_id: str) -> list[RawRecord]:
    """Split the FASTA or PIR ``text`` at its headers, dropping comments and HH-suite's annotation rows.

    Text with no header is one record named ``default_id``, but only if it is wrapped like a single sequence.
    """
    if is_structure(text[:FORMAT_DETECTION_BYTES].encode(errors="replace")) and not text.lstrip().startswith(">"):
        raise InputError(
            "this is a structure file; give sequences as FASTA, or structures to `hbindex.sequence.evaluate`"
        )
    lines = [_strip_line(line) for line in text.replace("\0", "").splitlines()]
    has_header = any(line.startswith(">") for line in lines)
    records = [] if has_header else [RawRecord(default_id, "", [])]
    pir_description_line = 0
    for line_number, line in enumerate(lines, 1):
        if line.startswith(">"):
            is_pir = _PIR_HEADER.match(line)
            pir_description_line = line_number + 1 if is_pir else 0
            title = line[4:] if is_pir else line[1:]
            record_id = next(iter(title.split()), f"sequence_{len(records) + 1}")
            records.append(RawRecord(record_id, line[1:].strip(), []))
        elif line and not line.startswith(_COMMENT_PREFIXES) and line_number != pir_description_line:
            if not records:
                raise InputError(f"line {line_number}: text before the first > header")
            records[-1].lines.append((line_number, line))
    if has_header:
        return [record for record in records if record.id not in _ANNOTATION_IDS]
    if not records[0].lines:
        return []
    parse_components(records[0])  # raises for an invalid line, which is a more specific cause than the wrapping
    has_blank_line = "" in "\n".join(lines).strip().split("\n")
    _check_single_sequence([re.sub(r"[\s\d]", "", line) for _, line in records[0].lines], has_blank_line)
    return records


def _strip_line(line: str) -> str:
    """Strip from ``line`` the byte-order mark of a concatenated file, and a spreadsheet's quotes and empty cells."""
    return line.strip().lstrip("\ufeff").rstrip(",;\t").strip('"').strip()


def parse_components(record: RawRecord) -> list[Component]:
    """Split ``record`` at ``:`` (ColabFold, ESMFold) and ``/`` (ProteinMPNN, PIR), and parse each chain's residues."""
    body = _join_lines(record.lines)
    if not any(delimiter in body for delimiter in ":/|"):
        return [Component(_parse_residue_lines(record.lines))]
    for line_number, line in record.lines:
        if _starts_with_label(line):
            raise _make_label_error(line, line_number)
    components = []
    for lines in _split_lines(record.lines, ":"):  # first, since a SMILES string may contain /
        if type_prefix := _TYPED_COMPONENT.match(_join_lines(lines)):
            components.append(Component("", declared_type=type_prefix[1].lower()))
            continue
        for chain_lines in _split_lines(lines, "/"):
            sequence = _parse_residue_lines(chain_lines)
            if len(sequence) < (_MIN_CHAIN_LENGTH if components else _MIN_FIRST_CHAIN_LENGTH):
                line_number = chain_lines[0][0]
                raise _make_label_error(dict(record.lines)[line_number], line_number)
            components.append(Component(sequence))
    return components or [Component("")]


def _join_lines(lines: list[tuple[int, str]]) -> str:
    """Concatenate the texts of the numbered ``lines``."""
    return "".join(line for _, line in lines)


def _split_lines(lines: list[tuple[int, str]], separator: str) -> list[list[tuple[int, str]]]:
    """Split the numbered ``lines`` into the non-empty groups between occurrences of ``separator``."""
    groups: list[list[tuple[int, str]]] = [[]]
    for line_number, line in lines:
        for index, fragment in enumerate(line.split(separator)):
            if index:
                groups.append([])
            if fragment.strip():
                groups[-1].append((line_number, fragment.strip()))
    return [group for group in groups if group]


def _starts_with_label(line: str) -> bool:
    """Return whether ``line`` starts with a name and a colon, as in ``ubq:MQIF``, ``GB1:MTYK`` or ``GFP: MSKG``."""
    label, colon, remainder = line.partition(":")
    if not colon or "|" in label:
        return False
    if label.isalpha() and label.istitle() and label.upper() not in _LETTER_BY_NAME and len(label) > 1:
        return True
    if len(label) > _MAX_LABEL_LENGTH:
        return False
    has_digit = re.search(r"[A-Za-z][0-9]|[0-9][A-Za-z]", label)
    differs_in_case = label.islower() and remainder.isupper()
    is_punctuated_as_prose = remainder[:1].isspace() and not label[-1:].isspace()
    return bool(has_digit or differs_in_case or is_punctuated_as_prose)


def _make_label_error(line: str, line_number: int) -> InputError:
    """Return the error for a ``line`` that has a name and a sequence together."""
    return InputError(
        f"line {line_number}: {line[:30]!r} is not a sequence alone; write a name on a line of its own, after >"
    )


def _parse_residue_lines(lines: list[tuple[int, str]]) -> str:
    """Return the residues of the numbered ``lines`` as one-letter codes, without a final stop (``*``)."""
    return "".join(_parse_residue_line(line, line_number) for line_number, line in lines).rstrip("*")


def _parse_residue_line(line: str, line_number: int) -> str:
    """Return the residues in ``line`` as one-letter codes.

    The line may have three-letter names, position numbers, and blocks of equal length between spaces. Other text
    raises an ``InputError`` that cites ``line_number``.
    """
    letters = _parse_three_letter_names(line)
    if letters is not None:
        return letters
    if invalid_character := re.search(r"[^A-Za-z0-9\s*.?-]", line):
        raise InputError(f"line {line_number}: {invalid_character[0]!r} is not a residue; is this a FASTA file?")
    words = [word.strip("0123456789") for word in line.split()]
    blocks = [word for word in words if word]
    has_digits_within_word = re.search(r"[A-Za-z][0-9]+[A-Za-z]", line)
    has_hyphenated_names = re.search(r"\b[A-Z][a-z]{2}-[A-Z][a-z]{2}-[A-Z][a-z]{2}-", line)  # one of them is unknown
    if not _has_regular_blocks(blocks) or has_digits_within_word or has_hyphenated_names:
        raise _make_label_error(line, line_number)
    return re.sub("[0-9]", "", "".join(blocks))


def _parse_three_letter_names(line: str) -> str | None:
    """Convert a ``line`` of three-letter names, such as ``Met-Gln-Ile``, to one-letter codes; else return None."""
    if not re.fullmatch(r"([\s\d,.-]*[A-Za-z]{3})+[\s\d,.*-]*", line):
        return None
    names = re.findall(r"[A-Za-z]{3}", line)
    if not all(name.upper() in _LETTER_BY_NAME for name in names):
        return None
    is_title_case = all(map(str.istitle, names))
    is_delimited = re.search(r"[A-Za-z][^A-Za-z]+[A-Za-z]", line) and not re.search(r"[A-Za-z]{4}", line)
    if is_title_case or is_delimited or len(set(names)) > _MAX_ACCIDENTAL_NAMES:
        return "".join(_LETTER_BY_NAME[name.upper()] for name in names)
    return None


def _has_regular_blocks(blocks: list[str]) -> bool:
    """Return whether ``blocks`` share one usual length. The last may be shorter, or longer by one for a stop."""
    if len(blocks) <= 1:
        return True
    block_length = len(blocks[0])
    has_equal_lengths = all(len(block) == block_length for block in blocks[:-1])
    return has_equal_lengths and block_length in _USUAL_BLOCK_LENGTHS and len(blocks[-1]) <= block_length + 1


def _check_single_sequence(lines: list[str], has_blank_line: bool) -> None:
    """Raise ``InputError`` unless the headerless ``lines`` are one line, or one sequence wrapped at a usual length."""
    if len(lines) <= 1:
        return
    line_length = len(lines[0])
    is_wrapped = line_length in _USUAL_LINE_LENGTHS and all(len(line) == line_length for line in lines[:-1])
    has_shorter_last_line = len(lines[-1].rstrip("*")) < line_length
    if has_blank_line or not is_wrapped or not has_shorter_last_line:
        raise InputError(
            f"{len(lines):,} lines and no > header: put one above each sequence, to show where each starts"
        )
