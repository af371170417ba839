"""Residue names and one-letter codes: parent amino acids, chirality, amide hydrogens and placeholder sequences."""

import re
from functools import cache

import gemmi
import numpy as np

AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"
LETTERS_BY_NAME = {gemmi.expand_one_letter(code, gemmi.ResidueKind.AA): code for code in AMINO_ACIDS}  # "ALA" to "A"
NAMES_BY_LETTER = {code: name for name, code in LETTERS_BY_NAME.items()} | {"X": "UNK"}  # "A" to "ALA"
NEAR_COPY_IDENTITY = 0.9  # at this sequence identity or above, two chains count as the same protein

# ``LETTER_CODES`` maps a letter's byte to its index in ``AMINO_ACIDS``, "-" to ``GAP_CODE``, and any other byte to
# ``UNKNOWN_CODE``.
UNKNOWN_CODE = len(AMINO_ACIDS)
GAP_CODE = len(AMINO_ACIDS) + 1
LETTER_CODES = np.full(256, UNKNOWN_CODE, np.uint8)
LETTER_CODES[list(f"{AMINO_ACIDS}X-".encode())] = np.arange(GAP_CODE + 1)

_PROTONATION_STATE_NAMES = {
    "C": "CYX CYM CYN CYS1 CYS2 CYSH",
    "D": "ASH ASPH ASPP",
    "E": "GLH GLUH GLUP",
    "H": "HSD HSE HSP HID HIE HIP HIS1 HISA HISB HISD HISE HISH HISP",
    "K": "LYN LSN LYP LYSH LYSN",
    "R": "ARN ARGN",
}


def _list_force_field_names() -> dict[str, str]:
    """Return the letter for each name that force fields give to a protonation state or a terminal residue (NALA)."""
    letters: dict[str, str] = {}
    for code, names in _PROTONATION_STATE_NAMES.items():
        letters |= dict.fromkeys(names.split(), code)
    for name, code in (LETTERS_BY_NAME | letters).items():
        if len(name) == 3:
            letters[f"N{name}"] = code
            letters[f"C{name}"] = code
    return letters


LETTERS_BY_FORCE_FIELD_NAME = _list_force_field_names()

# Residues whose side chain has the shape of a standard one.
STANDARD_SIDE_CHAIN_NAMES = frozenset({*LETTERS_BY_NAME, *LETTERS_BY_FORCE_FIELD_NAME, "MSE"})

MIN_PLACEHOLDER_RUN = 10  # consecutive Gly or Ala; the longest run in 19,519 real chains is 9
_PLACEHOLDER_RUN = re.compile(f"G{{{MIN_PLACEHOLDER_RUN},}}|A{{{MIN_PLACEHOLDER_RUN},}}")
_UNGAPPED_RUN = re.compile("[^-]+")

# For files without side chains, in which the methyl group cannot be detected.
_N_METHYL_NAMES = frozenset({"SAR", "MAA", "MVA", "MLE", "IML", "MEA", "BMT", "MME", "MMO", "NZC", "YNM"})


@cache
def get_residue_letter(name: str, stated_parent: str = "") -> str:
    """Return the one-letter code of the residue ``name`` or of its parent amino acid, or X if neither is known.

    ``stated_parent`` is the parent's name according to the file's header.
    """
    name = name.upper()
    code = LETTERS_BY_NAME.get(name) or LETTERS_BY_FORCE_FIELD_NAME.get(name)
    if code:
        return code
    residue_info = gemmi.find_tabulated_residue(name)
    code = residue_info.one_letter_code.upper() if residue_info and residue_info.is_amino_acid() else "X"
    code = {"U": "C", "O": "K"}.get(code, code)
    if code in AMINO_ACIDS:
        return code
    return LETTERS_BY_NAME.get(stated_parent) or LETTERS_BY_NAME.get(name[:3], "X")


def normalise_sequence(sequence: str) -> str:
    """Return ``sequence`` in upper case, with U as C, O as K, and any other non-standard letter as X. Gaps stay."""
    return re.sub(f"[^{AMINO_ACIDS}-]", "X", sequence.upper().replace("U", "C").replace("O", "K"))


@cache
def get_chirality(name: str) -> str:
    """Return "L" or "D" for the residue ``name``, or "" if it is achiral or unknown."""
    residue_info = gemmi.find_tabulated_residue(name)
    if residue_info and residue_info.kind == gemmi.ResidueKind.AAD:
        return "D"
    return "" if get_residue_letter(name) in "GX" or name == "AIB" else "L"


def lacks_amide_hydrogen(name: str, parent_letter: str) -> bool:
    """Return whether the residue ``name``, whose code is ``parent_letter``, is a proline or is N-methylated."""
    return parent_letter == "P" or name in _N_METHYL_NAMES


@cache
def is_nucleotide(name: str) -> bool:
    residue_info = gemmi.find_tabulated_residue(name)
    return bool(residue_info and residue_info.is_nucleic_acid())


def is_placeholder_sequence(sequence: str) -> bool:
    """Return whether ``sequence`` is all G, all A or all X, as design tools write a backbone without a sequence."""
    return set(sequence) - {"-"} in ({"G"}, {"A"}, {"X"})


def mask_placeholders(sequence: str) -> str:
    """Replace the placeholder residues of ``sequence`` by X.

    They are the whole chain, or the long runs of G or A that a design tool builds around a fixed motif.
    """
    pattern = _UNGAPPED_RUN if is_placeholder_sequence(sequence) else _PLACEHOLDER_RUN
    return pattern.sub(lambda run: "X" * len(run[0]), sequence)
