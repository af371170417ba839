"""Parse CHARMM coordinate files: title lines, an atom count, and one fixed-width card for each atom."""

import re

import numpy as np

from hbindex.structure.atoms import Atoms, ModelChoice, check_atom_count, encode_name_fields, select_models
from hbindex.structure.chain import Header
from hbindex.structure.formats.parsed_file import ParsedFile
from hbindex.support.arrays import Ints, Texts
from hbindex.support.errors import InputError

FILE_START = re.compile(
    rb"(?:\*[^\n]*\n)*+ *(?P<count>\d{1,10}) *(?i:EXT)? *\r?\n"
    rb"(?= *\d+ +\d+ +\w+ +\S+(?: *-?\d+\.\d+){3} +\w)"
)
# Each field's width includes the blanks before it.
_STANDARD_CARD = np.dtype(
    [("serials", "S10"), ("residue", "S5"), ("name", "S5"), ("xyz", "S10", 3), ("segment", "S5"), ("label", "S5")]
)
_EXTENDED_CARD = np.dtype(
    [("serials", "S20"), ("residue", "S10"), ("name", "S10"), ("xyz", "S20", 3), ("segment", "S10"), ("label", "S10")]
)
_RESIDUE_LABEL = re.compile(rb" *(-?\d+)([A-Za-z]?) *")


def parse_crd(data: bytes, model_choice: ModelChoice) -> ParsedFile:
    """Parse ``data``, which matches ``FILE_START``. Its segment ids become the chain ids of model 1."""
    file_start = FILE_START.match(data)
    assert file_start is not None
    select_models([1], model_choice)
    stated_count = int(file_start["count"])  # 0 means all cards
    lines = data[file_start.end() :].rstrip().splitlines()
    check_atom_count(len(lines))
    if stated_count and stated_count != len(lines):
        raise InputError(
            f"the CHARMM file states {stated_count:,} atoms but has {len(lines):,} cards; it may be cut off"
        )
    is_standard = lines[0].index(b".") < _EXTENDED_CARD["serials"].itemsize + 2 * _EXTENDED_CARD["name"].itemsize
    card_type = _STANDARD_CARD if is_standard else _EXTENDED_CARD
    cards = np.array(lines, f"S{card_type.itemsize}").view(card_type)
    try:
        coordinates = cards["xyz"].astype(float)
    except ValueError:
        raise InputError("a CHARMM coordinate card has no numbers in its x, y and z columns") from None
    numbers, insertion_codes = _parse_residue_labels(cards["label"])
    chain_ids = np.strings.strip(cards["segment"]).astype(str)
    atoms = Atoms.from_required_columns(
        name=encode_name_fields(cards["name"]),
        residue_name=encode_name_fields(cards["residue"]),
        residue_number=numbers,
        chain_id=chain_ids,
        xyz=coordinates,
    )
    atoms.insertion_code = insertion_codes
    return ParsedFile(Header(), models={1: atoms}, atom_counts={1: len(lines)})


def _parse_residue_labels(labels: Texts) -> tuple[Ints, Ints]:
    """Split ``labels`` such as ``52A`` into residue numbers and insertion codes."""
    unique_labels, label_indices = np.unique(labels, return_inverse=True)
    numbers = []
    insertion_codes = []
    for label in unique_labels.tolist():
        match = _RESIDUE_LABEL.fullmatch(label)
        if match is None:
            raise InputError(f"a CHARMM coordinate card has {label.decode('latin-1').strip()!r} as its residue number")
        numbers.append(int(match[1]))
        insertion_codes.append(ord(match[2] or b" "))
    return np.array(numbers, np.int32)[label_indices], np.array(insertion_codes, np.int8)[label_indices]
