"""The size limits on input, each well above the largest wwPDB entry, and the parser for a user's memory limit."""

import re

from hbindex.support.errors import UsageError

MAX_STRUCTURE_FILE_BYTES = 1 << 30  # after decompression
MAX_TEXT_FILE_BYTES = 256 << 20  # a list, topology, FASTA or SQL file
MAX_MODEL_ATOMS = 10_000_000
MAX_CHAIN_POSITIONS = 5_000_000  # along one chain or sequence, unmodelled residues included
MAX_ATOMS_PER_CUBE = 400  # in a cube of about 13 Å; real proteins have under 150
MAX_CONTACTS_PER_RESIDUE = 40  # in a topology file; real residues have under 20

_MAX_MEMORY_BYTES = 1 << 60  # DuckDB rejects a limit that overflows
_SIZE = re.compile(r"(?P<number>\d+\.?\d*) ?(?P<prefix>[KMGT])(?P<binary>I?)B?")


def parse_size(text: str) -> int:
    """Return the number of bytes in the memory limit ``text``, such as ``6GB``, ``6 GiB`` or ``1500M``."""
    match = _SIZE.fullmatch(text.strip().upper())
    if not match:
        raise UsageError(f"`memory_limit=` takes a size such as 6GB, not {text!r}")
    base = 1024 if match["binary"] else 1000
    exponent = "KMGT".index(match["prefix"]) + 1
    return int(min(float(match["number"]) * base**exponent, _MAX_MEMORY_BYTES))
