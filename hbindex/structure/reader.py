"""Read a structure file, or a gemmi structure, into a ``Structure``. Every API function reads through this module."""

import hashlib
import re
from dataclasses import replace
from pathlib import Path

import gemmi

from hbindex.structure.chain_tracing.model import trace_model
from hbindex.structure.formats.detect import get_file_stem, parse_file
from hbindex.structure.formats.mmcif import parse_gemmi_structure
from hbindex.structure.formats.parsed_file import ParsedFile
from hbindex.structure.notes import compose_file_notes
from hbindex.structure.structure import Selection, Structure
from hbindex.support import limits
from hbindex.support.compression import decompress_bytes
from hbindex.support.errors import InputError, prefix_errors
from hbindex.support.files import read_bytes, replace_invalid_utf8

type GemmiStructure = gemmi.Structure


def read_structure(path: Path, selection: Selection | None = None, content: bytes | None = None) -> Structure:
    """Read the ``selection`` of the file at ``path``, which may be compressed.

    ``content`` is the file's bytes, if the caller has read them already. Raises an ``InputError``, which names the file
    and the cause, unless there is a protein chain to return.
    """
    selection = selection or Selection()
    with prefix_errors(path):
        if content is None:
            content = read_bytes(path, limits.MAX_STRUCTURE_FILE_BYTES)
        parsed_file = parse_file(decompress_bytes(content, limits.MAX_STRUCTURE_FILE_BYTES), selection.model)
        return _build_structure(parsed_file, path, hash_file_content(content), selection)


def read_gemmi_structure(structure: GemmiStructure) -> Structure:
    """Convert all models of ``structure``, with their side chains. ``structure`` is not modified."""
    name = structure.name or "structure"
    selection = Selection(model="all", side_chains=True)
    with prefix_errors(name):
        return _build_structure(parse_gemmi_structure(structure), Path(name), content_hash=None, selection=selection)


def _build_structure(parsed_file: ParsedFile, path: Path, content_hash: str | None, selection: Selection) -> Structure:
    """Trace the chains of ``parsed_file`` and apply ``selection``. ``content_hash`` is None if ``path`` is no file."""
    header = parsed_file.header
    entry = header.entry or get_file_stem(path)
    models = [
        trace_model(atoms, entry, model_number, header, selection.side_chains)
        for model_number, atoms in parsed_file.models.items()
    ]
    if content_hash is not None:
        file = replace_invalid_utf8(str(path))
        for model in models:
            model.chains = [replace(chain, file=file) for chain in model.chains]
    model_count = len(parsed_file.atom_counts)
    notes = compose_file_notes(parsed_file, models)
    structure = Structure.from_models(str(path), content_hash, header, models, notes, model_count, selection.chains)

    has_standard_suffix = bool(re.search(rf"\.({parsed_file.suffix_pattern})(\.gz)?$", path.name))
    is_viewable = has_standard_suffix and path.is_file()
    is_unchanged = model_count == 1 and not models[0].is_unwrapped and selection.assembly is None
    return replace(structure.apply_selection(selection), matches_file=is_viewable and is_unchanged)


def read_entry_id(content: bytes) -> str | None:
    """Return the PDB id in the header of a file's ``content``, or None.

    Raises an ``InputError`` if the file is truncated or has any syntax error.
    """
    parsed_file = parse_file(decompress_bytes(content, limits.MAX_STRUCTURE_FILE_BYTES), model_choice=None)
    if parsed_file.is_truncated:
        raise InputError("the file is cut off")
    if parsed_file.syntax_errors:
        raise InputError(f"the file is cut off or damaged: invalid mmCIF syntax in {parsed_file.syntax_errors[0]}")
    return parsed_file.header.entry


def hash_file_content(content: bytes) -> str:
    """Return the hexadecimal SHA-256 of a file's ``content``, as stored and before any decompression."""
    return hashlib.sha256(content).hexdigest()
