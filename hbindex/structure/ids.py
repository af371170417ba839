"""Parse and format PDB and AlphaFold ids, each of which has several notations."""

import re

_PDB_ID = re.compile(r"(?:PDB_0000)?([1-9][0-9A-Z]{3})|(PDB_[0-9A-Z]{8})")
_UNIPROT_ACCESSION = r"(?:[OPQ][0-9][A-Z0-9]{3}[0-9]|[A-NR-Z][0-9](?:[A-Z][A-Z0-9]{2}[0-9]){1,2})(?:-[0-9]{1,3})?"
_ALPHAFOLD_ID = re.compile(
    rf"(?:(?:AF-)?(?P<accession>{_UNIPROT_ACCESSION})(?:-F(?P<fragment>[0-9]{{1,4}}))?"
    rf"|(?P<numeric_id>AF-[0-9]{{16}}))"
    r"(?:[-_]MODEL)?(?:[-_]V[0-9]+)?"  # the database shows AF-P69905-F1-v6, and saves AF-P69905-F1-model_v6
)
_RCSB_ALPHAFOLD_ID = re.compile(rf"AF_AF(?P<accession>{_UNIPROT_ACCESSION})F(?P<fragment>[0-9]{{1,4}})")


def parse_pdb_id(text: str) -> str | None:
    """Return the PDB id ``text`` in upper case, as four characters if it has that form; None if it is no PDB id.

    >>> parse_pdb_id("pdb_00001abc"), parse_pdb_id("XXXX")
    ('1ABC', None)
    """
    match = _PDB_ID.fullmatch(text.strip().upper())
    return (match[1] or match[2]) if match else None


def format_long_pdb_id(entry: str) -> str:
    """Return the PDB id ``entry`` in the extended notation: ``1ABC`` becomes ``pdb_00001abc``."""
    return (entry if len(entry) > 4 else f"pdb_0000{entry}").lower()


def parse_alphafold_id(text: str) -> str | None:
    """Return the AlphaFold database id that ``text`` denotes, or None. A UniProt accession means its first fragment.

    >>> parse_alphafold_id("p69905"), parse_alphafold_id("AF-0000000066503175-model_v1")
    ('AF-P69905-F1', 'AF-0000000066503175')
    """
    name = text.strip().upper()
    match = _ALPHAFOLD_ID.fullmatch(name) or _RCSB_ALPHAFOLD_ID.fullmatch(name)
    if not match:
        return None
    if not match["accession"]:
        return match["numeric_id"]
    return f"AF-{match['accession']}-F{int(match['fragment'] or 1)}"
