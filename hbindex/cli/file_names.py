"""Infer the output format from a file's name, and reject names that imply another format."""

import re
from pathlib import Path

from hbindex.cli.formats import Format
from hbindex.support.compression import CODECS
from hbindex.support.errors import UsageError

_TOPOLOGY_SUFFIX = ".topology.json"
# Molecular software selects its parser by these extensions, so they are refused even with an explicit format.
_MOLECULAR_SUFFIX = re.compile(
    r"""\.(
        pdb\d*|ent|b?cif|mmcif|pdbx|pdbml|mmjson|mmtf|pdbqt|pqr|gro|g96|crd|cor|xyz|mol2?|sdf|mae|smi|qv  # coordinates
        |fa|faa|fas|fna|fsa|ffn|mfa|mpfa|afa|fast[aq]|fq|seq|pep|pir|gbk?|genbank|embl|gff3?|gtf|[bs]am|vcf  # sequences
        |a[23]m|sto|stk|stockholm|aln|clustal|clw|msa|msf|phy|phylip|nex|nexus|nwk|hmm|hhm|hhr|pssm  # alignments
        |dssp|ss2|horiz|stride  # secondary structure
        |eff|phil|params|def|geo|rst|cst|tbl|upl|nef|star  # restraints and parameters
        |mtz|hkl|sca|ccp4|mrc|map  # reflections and maps
        |top|itp|tpr|mdp|ndx|xvg|psf|prm|rtf|prmtop|parm7|inpcrd|rst7|xtc|trr|dcd  # simulations
        |pml|pse|cxc|cxs|bild|defattr|vmd|scm|kin|mvsj  # viewers
        |topology\.json
    )$""",
    re.VERBOSE,
)
# General formats, in addition to those that ``mimetypes`` knows.
_GENERAL_SUFFIX = re.compile(
    r"\.(sql|ipynb|rmd|toml|ini|ya?ml|jsonl|ndjson|xls[xmb]?|ods|numbers|duckdb|db|sqlite3?|arrow|ipc|feather|orc|avro|pq"
    r"|np[yz]|pkl|pickle|h5|hdf5?|mat|rds|rdata|rda|onnx|pt|safetensors|tgz|gz|bgz|bz2|xz|zstd?|lz4|lzma|br)$"
)
_UNSPECIFIC_MEDIA_TYPES = (None, "text/plain", "application/octet-stream")


def get_row_format(path: Path, requested_format: Format | None) -> Format:
    """Return the format for rows written to ``path``: ``requested_format``, else that of the extension, else TSV."""
    name = _remove_compression_suffix(path)
    row_format = requested_format or _find_row_format(name)
    other_suffix = _find_molecular_suffix(name)
    if not other_suffix and not row_format:
        other_suffix = _find_general_suffix(name)
    if other_suffix:
        raise UsageError(f"{path}: this cannot be written as {other_suffix}; use .tsv, .csv, .json or .parquet")
    return row_format or Format.tsv


def check_topology_name(path: Path) -> None:
    """Raise ``UsageError`` if the extension of ``path`` implies a format other than JSON."""
    name = _remove_compression_suffix(path)
    row_format = _find_row_format(name)
    if row_format == Format.json:
        return
    if row_format:
        raise UsageError(f"{path}: a topology is JSON, not {row_format}; name it NAME{_TOPOLOGY_SUFFIX}")
    if other_suffix := _find_molecular_suffix(name) or _find_general_suffix(name):
        raise UsageError(f"{path}: this cannot be written as {other_suffix}; use {_TOPOLOGY_SUFFIX}")


def _remove_compression_suffix(path: Path) -> str:
    """Return the name of ``path`` in lower case, without the extension of a codec in ``CODECS``."""
    return (path.stem if path.suffix.lower() in CODECS else path.name).lower()


def _find_row_format(name: str) -> Format | None:
    """Return the output format that the extension of ``name`` selects, or None."""
    return Format.__members__.get(Path(name).suffix.removeprefix("."))


def _find_molecular_suffix(name: str) -> str | None:
    """Return the extension of ``name`` if it is that of a molecular format, such as ``.pdb``; otherwise None."""
    match = _MOLECULAR_SUFFIX.search(name)
    return match[0] if match else None


def _find_general_suffix(name: str) -> str | None:
    """Return the extension of ``name`` if it belongs to a well-known format, such as ``.xlsx``; otherwise None."""
    from mimetypes import MimeTypes

    suffix = Path(name).suffix
    if len(suffix) <= len(".A"):  # one letter is more likely a chain name than an extension
        return None
    # A new instance has only Python's built-in table, so the result does not depend on the machine.
    media_type, _ = MimeTypes().guess_file_type(name, strict=False)
    return suffix if media_type not in _UNSPECIFIC_MEDIA_TYPES or _GENERAL_SUFFIX.search(name) else None
