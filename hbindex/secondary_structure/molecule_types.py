"""Whether a FASTA record is a protein, a nucleic acid or a ligand, by its header and its letters."""

import re
from enum import StrEnum

from hbindex.secondary_structure.fasta_syntax import RawRecord


class MoleculeType(StrEnum):
    """The type of a molecule in a FASTA file. The values appear in messages."""

    PROTEIN = "protein"
    NUCLEIC_ACID = "nucleic acid (DNA or RNA)"
    LIGAND = "ligand"


TYPE_BY_KEYWORD = {
    "protein": MoleculeType.PROTEIN,
    "peptide": MoleculeType.PROTEIN,
    "dna": MoleculeType.NUCLEIC_ACID,
    "rna": MoleculeType.NUCLEIC_ACID,
    "ccd": MoleculeType.LIGAND,
    "smiles": MoleculeType.LIGAND,
    "ligand": MoleculeType.LIGAND,
    "glycan": MoleculeType.LIGAND,
}
MODIFIED_RESIDUE = re.compile(r"[(\[]([A-Z0-9]{2,5})[)\]]")  # a CCD code within a polymer, as in Chai's AA(SEP)AA

_SEQRES_TYPE = re.compile(r"\bmol:(na|protein)\b")  # the headers of the wwPDB's pdb_seqres.txt
_RCSB_POLYMER_NAMES = ("protein", "peptide", "dna", "rna")  # the third field, as in 1ABC_2|Chain B|DNA
_NUCLEIC_ACID_DESCRIPTION = re.compile(
    r"[dr]na(?![a-z])|5'-|nucleic|nucleotide|primer|template|aptamer|^(?:N[13]|[DR][LC]);", re.IGNORECASE
)
_PROTEIN_DESCRIPTION = re.compile(r"protein|peptide", re.IGNORECASE)
_IUPAC_NUCLEOTIDES = frozenset("ACGTUNRYKMSWBDHVIX")
_PROTEIN_ONLY_LETTERS = "EFLPQ"
_SMILES_LETTERS = re.compile(r"(?:Cl|Br|[BCNOPSFIbcnops])+")
_MAX_CCD_CODE_LENGTH = 5
_MIN_UNDECLARED_LENGTH = 8  # letters, for a sequence to be a nucleic acid by composition alone
_MIN_UNDECLARED_BASE_FRACTION = 0.95
_MIN_UNDECLARED_DISTINCT_BASES = 3  # GAGAGAGA is silk
_MIN_DESCRIBED_BASE_FRACTION = 0.8  # when the header mentions a nucleic acid
_MAX_PEPTIDE_LENGTH = 50  # residues; no longer protein has a gene's composition
_MIN_GENE_BASE_FRACTION = 0.1  # of each of the four bases


def find_declared_type(record: RawRecord) -> MoleculeType | None:
    """Return the molecule type that the header of ``record`` declares, or None.

    The forms are ``A|ccd`` (Boltz), ``ligand|name=x`` (Chai) and ``mol:na`` (wwPDB). These words also occur as names,
    so a declaration that the record's letters contradict is ignored.
    """
    if seqres_type := _SEQRES_TYPE.search(record.header):
        return MoleculeType.NUCLEIC_ACID if seqres_type[1] == "na" else MoleculeType.PROTEIN
    fields = [field.strip().lower() for field in record.header.split("|")]
    keywords = [field for field in fields[:2] if field in TYPE_BY_KEYWORD]
    keywords += [field for field in fields[2:3] if field in _RCSB_POLYMER_NAMES]
    if len(fields) == 1 or not keywords:
        return None
    declared_type = TYPE_BY_KEYWORD[keywords[0]]
    text = MODIFIED_RESIDUE.sub("", "".join(line for _, line in record.lines))
    if declared_type is MoleculeType.NUCLEIC_ACID and not set(_extract_letters(text)) <= _IUPAC_NUCLEOTIDES:
        return None
    if keywords[0] == "ligand" and _is_polymer_text(text):
        return None
    return declared_type


def _is_polymer_text(text: str) -> bool:
    """Return whether ``text`` consists of one-letter codes, and is neither a CCD code nor a SMILES string."""
    letters = text.rstrip("*")
    return letters.isalpha() and len(letters) > _MAX_CCD_CODE_LENGTH and not _SMILES_LETTERS.fullmatch(letters)


def _extract_letters(text: str) -> str:
    """Return the letters of ``text`` in upper case, without other characters."""
    return re.sub(r"[^A-Z]", "", text.upper())


def infer_type(sequence: str, header: str) -> MoleculeType:
    """Classify a polymer of no declared type, by the composition of ``sequence`` and any description in ``header``."""
    if sum(map(sequence.count, _PROTEIN_ONLY_LETTERS)) > (1 - _MIN_UNDECLARED_BASE_FRACTION) * len(sequence):
        return MoleculeType.PROTEIN  # the common case, which none of the rules below can match
    letters = _extract_letters(sequence)
    base_counts = {base: letters.count(base) for base in "ACGTU"}
    base_count = sum(base_counts.values()) + letters.count("N")
    distinct_base_count = sum(count > 0 for count in base_counts.values())
    has_nucleic_acid_composition = (
        len(letters) >= _MIN_UNDECLARED_LENGTH
        and base_count >= _MIN_UNDECLARED_BASE_FRACTION * len(letters)
        and distinct_base_count >= _MIN_UNDECLARED_DISTINCT_BASES
    )
    is_plain_rna = "U" in letters and set(letters) <= set("ACGU")
    unambiguous_count = len(letters) - letters.count("X") - letters.count("I")  # modified bases, and inosine
    is_described_nucleic_acid = (
        base_count >= max(1, _MIN_DESCRIBED_BASE_FRACTION * unambiguous_count)
        and set(letters) <= _IUPAC_NUCLEOTIDES
        and _NUCLEIC_ACID_DESCRIPTION.search(header)
        and not _PROTEIN_DESCRIPTION.search(header)
    )
    if has_nucleic_acid_composition or is_plain_rna or is_described_nucleic_acid:
        return MoleculeType.NUCLEIC_ACID
    return MoleculeType.PROTEIN


def has_gene_composition(sequence: str) -> bool:
    """Return whether ``sequence`` is too long for a peptide, and is a mixture of the four bases and little else."""
    if len(sequence) <= _MAX_PEPTIDE_LENGTH:
        return False
    letters = sequence.upper().replace("U", "T")
    fractions = [letters.count(base) / len(letters) for base in "ACGT"]
    return sum(fractions) >= _MIN_UNDECLARED_BASE_FRACTION and min(fractions) >= _MIN_GENE_BASE_FRACTION
