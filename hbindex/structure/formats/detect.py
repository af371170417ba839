"""Detect the format of a structure file from its content, never from its name, and call that format's parser."""

import codecs
import re
from dataclasses import replace
from pathlib import Path

import gemmi

from hbindex.structure.atoms import ModelChoice
from hbindex.structure.formats import crd, gro
from hbindex.structure.formats.cif_recovery import recover_document
from hbindex.structure.formats.mmcif import parse_mmcif
from hbindex.structure.formats.parsed_file import ParsedFile
from hbindex.structure.formats.pdb import parse_pdb
from hbindex.support.compression import COMPRESSION_SUFFIX_PATTERN
from hbindex.support.errors import InputError

# In a directory, a file with one of these extensions is read without checking its first bytes.
EXTENSION_PATTERN = r"pdb\d*|ent|cif|mmcif|pdbx|bcif|mmjson|pdbqt|pqr|gro|qv"
_CIF_START = re.compile(rb"(\s|#[^\n]*+)*+data_", re.IGNORECASE)
_CIF_OR_PDB_START = re.compile(
    rb'(\s|#[^\n]*+)*+(data_\S*\s+[#_l]|\{\s*"data_|HEADER |REMARK |TITLE  |COMPND |CRYST1|MODEL  )'
)
_ATOM_RECORD = re.compile(rb"^(ATOM |HETATM)[^\n]*( *-?\d+\.\d+){3}", re.MULTILINE)
_CIF_COORDINATE_TAG = b"\n_atom_site.Cartn_x"
_CIF_COMMENT = re.compile(rb"^#.+", re.MULTILINE)
_COMMENT_SEARCH_BYTES = 4096  # from the start of a file, where programs write their names
_NULL_SEARCH_BYTES = 512
_MAGIC_SEARCH_BYTES = 1024
_ERRORS_BY_MAGIC_BYTES = {
    (b"<",): "an HTML or XML page, not a structure; the download may have failed",
    (b"\x82", b"\x83", b"\x84", b"\xde"): "BinaryCIF is not supported; use the entry's mmCIF file",
    (b"\x1f\x9d", b"7z\xbc", b"Rar!"): "this compression is not supported; use gzip, bzip2, xz or Zstandard",
    (b"PK\3\4",): "an archive, which is read only as a separate file on disk",
}


def is_structure(first_bytes: bytes) -> bool:
    """Return whether a file whose decompressed content starts with ``first_bytes`` looks like a structure file."""
    first_bytes = first_bytes.removeprefix(codecs.BOM_UTF8)
    if b"\0" in first_bytes[:_NULL_SEARCH_BYTES]:
        return False
    return bool(
        _CIF_OR_PDB_START.match(first_bytes)
        or gro.FILE_START.match(first_bytes)
        or crd.FILE_START.match(first_bytes)
        or _ATOM_RECORD.search(first_bytes)
    )


def get_file_stem(path: Path) -> str:
    """Return the name of ``path`` without its format and compression extensions: ``run.1.pdb.gz`` gives ``run.1``."""
    name = path.name.encode(errors="replace").decode()
    return (
        re.sub(rf"(?i)(\.txt|\.topology)?(\.({EXTENSION_PATTERN}|json|crd))?{COMPRESSION_SUFFIX_PATTERN}?$", "", name)
        or name
    )


def parse_file(data: bytes, model_choice: ModelChoice) -> ParsedFile:
    """Parse the models ``model_choice`` of the decompressed ``data``, in any format. Raises an ``InputError``."""
    data = data.removeprefix(codecs.BOM_UTF8)
    if not data or data.isspace():
        raise InputError("the file is empty")
    first_bytes = data[:_MAGIC_SEARCH_BYTES].lstrip()
    try:
        if gro.FILE_START.match(data):  # first, as its title may be anything
            return gro.parse_gro(data, model_choice)
        if crd.FILE_START.match(data):
            return crd.parse_crd(data, model_choice)
        for magic_bytes, message in _ERRORS_BY_MAGIC_BYTES.items():
            if first_bytes.startswith(magic_bytes):
                raise InputError(message)
        if b"\0" in first_bytes:
            raise InputError("binary data or UTF-16 text, not a structure file")
        if first_bytes.startswith(b"{"):
            return parse_mmcif(gemmi.cif.read_mmjson_string(data), model_choice)
        if _CIF_START.match(data) or (b"_" in data and _CIF_COORDINATE_TAG in data):
            return _parse_cif_text(data, model_choice)
        return parse_pdb(data, model_choice)
    except (RuntimeError, ValueError, IndexError) as error:
        reason = " ".join(str(error).split())
        reason = re.sub(r"^(?:data|string):(\d+)\S*", r"line \1", reason)
        if "values in loop" in reason:
            reason += "; it may be cut off"
        raise InputError(f"cannot be parsed: {reason}") from None


def _parse_cif_text(data: bytes, model_choice: ModelChoice) -> ParsedFile:
    """Parse the mmCIF text ``data``, skipping any syntax errors outside its atoms, and check it for truncation."""
    comments = b"\n".join(_CIF_COMMENT.findall(data, endpos=_COMMENT_SEARCH_BYTES))
    try:
        parsed_file = parse_mmcif(gemmi.cif.read_string(data), model_choice, comments)
        parsed_file = replace(parsed_file, suffix_pattern="cif")
    except RuntimeError, ValueError:
        recovered = recover_document(data)
        if recovered is None:
            raise
        document, locations = recovered
        syntax_errors = tuple(locations) or ("the data_ or loop_ lines",)  # if each statement is valid by itself
        # ``suffix_pattern`` stays empty, since a viewer may reject the file.
        parsed_file = replace(parse_mmcif(document, model_choice, comments), syntax_errors=syntax_errors)
    last_line = data.rstrip().rpartition(b"\n")[2]
    ends_with_atom = last_line.startswith((b"ATOM", b"HETATM"))
    # The wwPDB, and any program that follows its style in full, closes every category with a #.
    is_truncated = ends_with_atom and b"\n#" in data and b"\n_entity_poly_seq." in data
    return replace(parsed_file, ends_with_atom=ends_with_atom, is_truncated=is_truncated)
