"""English descriptions of pattern strings, for ``hbindex pattern``."""

from collections.abc import Iterator

from hbindex.patterns.parsing import Pattern
from hbindex.patterns.settings import MAX_SHORT_LENGTH, RESIDUE_CLASSES, TWISTED_LETTERS, UNTWISTED_LETTERS


class _ResidueNamer:
    """Names the residues of a pattern relative to its central bond, as in ``i+4``.

    The acceptor is i. The donor is j if the pattern does not determine its distance from i.
    """

    def __init__(self, pattern: Pattern) -> None:
        self._central_bond = pattern.chords[0]
        self._colon_index = pattern.letters.find(":")
        _, length, _ = pattern.string.split("_")
        self.separation: int | None = None  # the acceptor's position minus the donor's
        if self._colon_index < 0:
            self.separation = (self._central_bond.acceptor - self._central_bond.donor - 2) // 3
        elif length != "L":
            self.separation = int(length) - (int(length) > 0)

    def name_relative_to_donor(self, step: int) -> str:
        """Return the name of the residue that is ``step`` positions after the central bond's donor."""
        if self.separation is None:
            return _format_residue("j", step)
        return _format_residue("i", step - self.separation)

    def name_residue_of_atom(self, atom_index: int) -> str:
        """Return the name of the residue that has the atom at ``atom_index`` of the pattern's letters."""
        is_in_acceptor_run = (atom_index < self._colon_index) == (self._central_bond.acceptor < self._colon_index)
        if is_in_acceptor_run:
            return _format_residue("i", (atom_index - self._central_bond.acceptor + 2) // 3)
        return self.name_relative_to_donor((atom_index - self._central_bond.donor) // 3)


def describe_pattern(pattern: Pattern) -> Iterator[str]:
    """Yield sentences on the central bond of ``pattern``, its window, its other bonds and its residue classes."""
    central_bond, *other_bonds = pattern.chords
    namer = _ResidueNamer(pattern)
    yield _describe_central_bond(pattern, namer)

    window = min(central_bond.donor, central_bond.acceptor)
    noun = "atom" if window == 1 else "atoms"
    yield f"The pattern shows {window} backbone {noun} on either side of each end of that bond."
    for rank, chord in enumerate(other_bonds, 1):
        letter = TWISTED_LETTERS[rank] if chord.twisted else UNTWISTED_LETTERS[rank]
        donor = namer.name_residue_of_atom(chord.donor)
        acceptor = namer.name_residue_of_atom(chord.acceptor)
        twist_clause = ", twisted" if chord.twisted else ""
        yield f"Bond {letter}: the N-H of {donor} to the C=O of {acceptor}{twist_clause}."
    if "R" in pattern.letters:
        yield f"Bonded to something outside the pattern (R): {_list_atoms(pattern, 'R', namer)}."
    if "I" in pattern.letters:
        atoms = _list_atoms(pattern, "I", namer)
        yield f"Free, or bonded outside it and further than `remote` atoms from the central bond (I): {atoms}."
    yield _describe_residue_classes(pattern, namer)


def _describe_central_bond(pattern: Pattern, namer: _ResidueNamer) -> str:
    """Return a sentence on the central bond of ``pattern``, with the residue names of ``namer``."""
    central_bond = pattern.chords[0]
    if namer.separation is not None:
        distance_clause = ""
    elif central_bond.donor > central_bond.acceptor:
        distance_clause = f", where j is {MAX_SHORT_LENGTH + 1} or more residues later"
    else:
        distance_clause = f", where j is {MAX_SHORT_LENGTH} or more residues earlier or in another chain"
    description = (
        f"The N-H of residue {namer.name_relative_to_donor(0)} bonds to the C=O of residue i{distance_clause}."
    )
    if central_bond.twisted:
        description += " The bond is twisted: its two peptide planes face apart."
    return description


def _list_atoms(pattern: Pattern, letter: str, namer: _ResidueNamer) -> str:
    """Return the groups that ``pattern`` writes as ``letter``, as in ``N-H i+1, C=O i+2``."""
    return ", ".join(
        f"{'N-H' if atom_type == 'N' else 'C=O'} {namer.name_residue_of_atom(index)}"
        for index, atom_type in enumerate(pattern.atoms)
        if pattern.letters[index] == letter
    )


def _describe_residue_classes(pattern: Pattern, namer: _ResidueNamer) -> str:
    """Return a sentence on the amino acids that ``pattern`` allows at the four residues around its central bond."""
    suffix = pattern.string.split("_")[-1]
    members_by_letter = {members[0]: members for members in RESIDUE_CLASSES[int(suffix[0])]}
    if not members_by_letter:
        return "The residues may be any."
    names = namer.name_relative_to_donor(-1), namer.name_relative_to_donor(0), "i", "i+1"
    clauses = [
        f"{name} is {_format_amino_acids(members_by_letter.get(letter, ''))}"
        for name, letter in zip(names, suffix[1:], strict=True)
    ]
    return f"Residue {'; '.join(clauses)}."


def _format_residue(origin: str, step: int) -> str:
    """Name the residue ``step`` positions from ``origin``, as in "i+2"."""
    return f"{origin}{step:+}" if step else origin


def _format_amino_acids(letters: str) -> str:
    """Describe the residue class that has the one-letter codes ``letters``."""
    if not letters:
        return "unknown"
    return letters if len(letters) == 1 else f"one of {letters}"
