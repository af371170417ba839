"""A parser of pattern strings, whose errors point at the invalid character.

The four fields of ``3bIXaIXIbXIaXII_-3_4LAEP`` are the window, a letter per backbone atom, the central bond's signed
length, and the residue classes. docs/method.md defines them.
"""

import re
from dataclasses import dataclass
from typing import NoReturn

from hbindex.patterns.settings import MAX_SHORT_LENGTH, MAX_WINDOW, RESIDUE_CLASSES, TWISTED_LETTERS, UNTWISTED_LETTERS
from hbindex.support.errors import InputError

_MAX_QUOTED_CHARACTERS = 80


@dataclass(frozen=True)
class Chord:
    """One bond of a pattern. Its ends are indices into ``Pattern.letters``."""

    donor: int
    acceptor: int
    twisted: bool


@dataclass(frozen=True)
class Pattern:
    """A parsed pattern string."""

    string: str  # in canonical form, with its residue classes
    letters: str  # one letter per atom, and ':' between two runs of consecutive atoms
    atoms: str  # the atom type of each letter: N, C (for CA), O or ':'
    chords: list[Chord]  # the central bond first


def parse_pattern(text: str) -> Pattern:
    """Parse the pattern string ``text``, or raise ``InputError``. Omitted residue classes default to ``1XXXX``."""
    return _PatternParser(text.strip().replace("−", "-").replace("–", "-")).parse()


class _PatternParser:
    """Reads one pattern string from left to right, and checks that its fields are consistent."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._column = 0

    def parse(self) -> Pattern:
        """Parse the whole pattern string. Raise an error that names the column where it is invalid."""
        window = int(
            self._consume(r"(10|[0-9])(?![0-9])", f"the window, from 0 to {MAX_WINDOW}, as in 3bIXaIXIbXIaXII_-3")
        )
        letters_column = self._column
        letters = self._consume(r"[a-zKQIRX:]{1,43}", "the atoms: X, I, R or a bond's letter")
        self._consume("_", "X, I, R or a bond's lower-case letter, then _ and the length")
        length_column = self._column
        length = self._consume(r"(L|-[2-6]|\+?[2-6])(?![0-9])", "the signed length: -6 to -2, 2 to 6, or L").lstrip("+")

        self._validate_runs(letters, window, letters_column)
        atoms = self._infer_atom_types(letters, window, length, letters_column)
        chords = self._parse_chords(letters, atoms, window, letters_column)
        self._validate_length(length, chords[0], window, length_column, has_two_runs=":" in letters)
        return Pattern(f"{window}{letters}_{length}_{self._parse_classes()}", letters, atoms, chords)

    def _raise_error(self, column: int, problem: str) -> NoReturn:
        """Raise an ``InputError`` that states ``problem`` and has a caret under ``column`` of the text."""
        indent = " " * min(column, _MAX_QUOTED_CHARACTERS)
        raise InputError(f"not a pattern string: {problem}\n  {self._text[:_MAX_QUOTED_CHARACTERS]}\n  {indent}^")

    def _consume(self, regex: str, expected: str) -> str:
        """Return the match of ``regex`` at the current column and advance, or report what was ``expected``."""
        match = re.compile(regex).match(self._text, self._column)
        if not match:
            self._raise_error(self._column, f"expected {expected}")
        self._column = match.end()
        return match[0]

    def _validate_runs(self, letters: str, window: int, start_column: int) -> None:
        """Check that the run lengths of ``letters`` and the indices of its central bond fit ``window``."""
        run_lengths = [len(run) for run in letters.split(":")]
        width = 2 * window + 1
        if len(run_lengths) > 2:
            self._raise_error(start_column + letters.rindex(":"), "there are at most two runs")
        if len(run_lengths) == 2 and run_lengths != [width, width]:
            error_index = run_lengths[0] if run_lengths[0] != width else len(letters)
            self._raise_error(start_column + error_index, f"at window {window}, each of two runs has {width} atoms")
        if len(run_lengths) == 1 and not width + 4 <= len(letters) <= 2 * width:
            problem = f"the number of atoms does not fit one run at window {window}"
            self._raise_error(start_column + len(letters), problem)
        for index in (window, len(letters) - 1 - window):
            if letters[index] not in "az":
                self._raise_error(start_column + index, f"the central bond, a or z, belongs here at window {window}")

    def _infer_atom_types(self, letters: str, window: int, length: str, start_column: int) -> str:
        """Return N, C (for CA), O or ':' for each of ``letters``, and check that exactly the CA atoms are X."""
        is_donor_first = letters[window + 1] == "X" if window else not length.startswith("-")
        phases = (0, 2) if is_donor_first else (2, 0)
        run_atoms = []
        for run, phase in zip(letters.split(":"), phases, strict=False):
            run_atoms.append("".join("NCO"[(index - window + phase) % 3] for index in range(len(run))))
        atoms = ":".join(run_atoms)
        for index, (letter, atom) in enumerate(zip(letters, atoms, strict=True)):
            if (letter == "X") != (atom == "C"):
                self._raise_error(start_column + index, "every third atom is a CA, written X, and no other is")
        return atoms

    def _parse_chords(self, letters: str, atoms: str, window: int, start_column: int) -> list[Chord]:
        """Pair up the bond letters of ``letters``. Return the central bond, then the others sorted by donor."""
        chords = {}
        for letter in dict.fromkeys(re.sub("[IRX:]", "", letters)):
            indices = [index for index, other in enumerate(letters) if other == letter]
            if len(indices) != 2:
                self._raise_error(start_column + indices[-1], f"a bond has two ends, but {letter} has {len(indices)}")
            donor, acceptor = sorted(indices, key=atoms.__getitem__)  # N sorts before O
            if atoms[donor] == atoms[acceptor]:
                self._raise_error(start_column + indices[1], f"both ends of {letter} are {atoms[donor]} atoms")
            chords[letter] = Chord(donor, acceptor, twisted=letter in TWISTED_LETTERS)

        sorted_letters = sorted(chords, key=lambda letter: (letter != letters[window], chords[letter].donor))
        for rank, letter in enumerate(sorted_letters):
            untwisted = UNTWISTED_LETTERS[rank]
            twisted = TWISTED_LETTERS[rank]
            if letter not in (untwisted, twisted):
                problem = f"letters go in the order of their donors: this is {untwisted}, or twisted {twisted}"
                self._raise_error(start_column + chords[letter].donor, problem)
        return [chords[letter] for letter in sorted_letters]

    def _validate_length(self, length: str, central_bond: Chord, window: int, column: int, has_two_runs: bool) -> None:
        """Check that the signed ``length`` agrees with the ends of ``central_bond`` and with the number of runs."""
        if not has_two_runs:
            separation = (central_bond.acceptor - central_bond.donor - 2) // 3
            signed_length = separation + (separation > 0)
            expected_length = str(signed_length) if abs(signed_length) <= MAX_SHORT_LENGTH else "L"
            if length != expected_length:
                self._raise_error(column, f"these atoms make the length {expected_length}")
        elif length != "L":
            separation = int(length) - (int(length) > 0)
            if (separation > 0) != (central_bond.donor < central_bond.acceptor):
                problem = "the length is negative if the acceptor comes first, and positive if the donor does"
                self._raise_error(column, problem)
            if abs(3 * separation + 2) <= 2 * window + 1:
                self._raise_error(column, f"a bond this short has one run at window {window}, without ':'")

    def _parse_classes(self) -> str:
        """Consume the rest of the text, and return its residue classes, such as ``4LAEP``."""
        if self._column == len(self._text):
            return "1XXXX"
        self._consume("_", "_ and the classes, as in _4LAEP")
        class_count = self._consume("[1-4]", "the number of classes, from 1 to 4")
        allowed = "".join(members[0] for members in RESIDUE_CLASSES[int(class_count)]) + "X"
        letters = [self._consume(f"[{allowed}]", f"four class letters, out of {allowed}") for _ in range(4)]
        self._consume(r"\Z", "the end, after four class letters")
        return class_count + "".join(letters)
