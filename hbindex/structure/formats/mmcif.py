"""Parse mmCIF and mmJSON documents, and convert gemmi structures."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import date

import gemmi
from gemmi.cif import as_number, as_string

from hbindex.structure.atoms import Atoms, ModelChoice, select_models
from hbindex.structure.chain import Header
from hbindex.structure.formats.assemblies import read_mmcif_assemblies
from hbindex.structure.formats.header import build_header, is_experimental
from hbindex.structure.formats.parsed_file import ParsedFile
from hbindex.structure.formats.simulation import classify_boxes, is_p1
from hbindex.structure.periodic_box import convert_unit_cell
from hbindex.support.errors import InputError

R_FACTOR_ITEMS = ("ls_R_factor_R_work", "ls_R_factor_obs", "ls_R_factor_all")  # of _refine, in order of preference
# gemmi builds its structure from only these, so that an error in another category cannot invalidate the file.
_GEMMI_CATEGORIES = {"_entry.", "_exptl.", "_cell.", "_pdbx_struct_mod_residue.", "_atom_site."}
_ASSEMBLY_CATEGORIES = ("_pdbx_struct_assembly_gen.", "_pdbx_struct_oper_list.")
_SPACE_GROUP_TAGS = ("_symmetry.space_group_name_H-M", "_space_group.name_H-M_alt")
_PROGRAM_TAGS = ("_struct.title", "_software.name", "_audit.creation_method")


def parse_mmcif(document: gemmi.cif.Document, model_choice: ModelChoice, comments: bytes = b"") -> ParsedFile:
    """Parse the header and the models ``model_choice`` of the block that has atoms. ``document`` is modified.

    ``comments`` are the file's, which ``document`` does not keep.
    """
    blocks = [block for block in document if block.find_values("_atom_site.Cartn_x")]
    if not blocks:
        raise InputError("no atoms: the file has no _atom_site coordinates")
    if len(blocks) > 1:
        raise InputError(f"{len(blocks)} data blocks have atoms; save each structure in a separate file")
    block = blocks[0]
    release_date = _read_release_date(block)
    resolutions, r_factors = _read_resolutions_and_r_factors(block)
    successor_text = _read_successors(block)
    is_computed = _is_computed_model(block)
    has_p1_cell = all(is_p1(value) for value in _get_strings(block, _SPACE_GROUP_TAGS))
    remarks = b"\n".join([comments, *(value.encode() for value in _get_strings(block, _PROGRAM_TAGS))])

    assembly_block = gemmi.cif.Block("assemblies")
    for category in set(map(str.lower, block.get_mmcif_category_names())) - _GEMMI_CATEGORIES:
        if category in _ASSEMBLY_CATEGORIES:
            assembly_block.set_mmcif_category(category, block.get_mmcif_category(category, raw=True), raw=True)
        block.find_mmcif_category(category).erase()
    _add_missing_columns(block)
    structure = gemmi.make_structure_from_block(block)
    if not len(structure):
        raise InputError("no atoms: _atom_site lacks atom names, residue names, residue numbers or coordinates")

    header = build_header(structure, release_date, resolutions, r_factors, successor_text)
    header = replace(header, assemblies=read_mmcif_assemblies(assembly_block, structure))
    if is_computed and not is_experimental(header):
        header = replace(header, entry=None)  # its _entry.id is the name of a prediction job
    parsed_file = _extract_models(structure, header, model_choice)
    if has_p1_cell:
        classify_boxes(list(parsed_file.models.values()), header, remarks)
    return parsed_file


def parse_gemmi_structure(structure: gemmi.Structure) -> ParsedFile:
    """Convert every model of ``structure``, which the user has read or built. gemmi keeps no release date."""
    if not len(structure) or not all(model.count_atom_sites() for model in structure):
        raise InputError("a model has no atoms")
    clone = structure.clone()
    if len({model.num for model in clone}) < len(clone):
        clone.renumber_models()
    for model in clone:
        for chain in model:
            if not chain.name.strip() and len(chain):
                chain.name = chain[0].segment.strip()

    refinements = structure.meta.refinement
    resolutions = [structure.resolution, *(refinement.resolution_high for refinement in refinements)]
    r_factors = [refinement.r_work for refinement in refinements] + [refinement.r_all for refinement in refinements]
    header = build_header(clone, release_date=None, resolutions=resolutions, r_factors=r_factors, successor_text=None)
    parsed_file = _extract_models(clone, header, "all")
    if is_p1(structure.spacegroup_hm):
        classify_boxes(list(parsed_file.models.values()), header, _get_remarks(structure))
    return parsed_file


def _get_remarks(structure: gemmi.Structure) -> bytes:
    """Return the title and the REMARK records of ``structure``, or nothing if they are not UTF-8."""
    try:
        title = structure.info["_struct.title"] if "_struct.title" in structure.info else ""
        return "\n".join([title, *structure.raw_remarks]).encode()
    except UnicodeDecodeError:
        return b""


def _get_strings(block: gemmi.cif.Block, tags: Iterable[str]) -> list[str]:
    """Return the values of ``tags`` in ``block``, except for a tag whose text is not UTF-8."""
    values = []
    for tag in tags:
        with suppress(UnicodeDecodeError):
            values += [as_string(value) for value in block.find_values(tag)]
    return values


def _get_numbers(block: gemmi.cif.Block, tag: str, skipped_rows: Collection[int] = ()) -> list[float]:
    """Return the values of ``tag`` in ``block``, except at ``skipped_rows``. A value that is no number is NaN."""
    values = block.find_values(tag)
    return [as_number(as_string(value)) for row, value in enumerate(values) if row not in skipped_rows]


def _is_computed_model(block: gemmi.cif.Block) -> bool:
    """Return whether ``block`` has a ModelCIF category, or states that it was computed."""
    methodologies = _get_strings(block, ["_struct.pdbx_structure_determination_methodology"])
    has_modelcif_category = any(name.lower().startswith("_ma_") for name in block.get_mmcif_category_names())
    return has_modelcif_category or "computational" in map(str.lower, methodologies)


def _extract_models(structure: gemmi.Structure, header: Header, model_choice: ModelChoice) -> ParsedFile:
    """Return ``header`` with the atoms of the models ``model_choice`` of ``structure``."""
    atom_counts = {model.num: model.count_atom_sites() for model in structure}
    indices_by_number = {model_number: index for index, model_number in enumerate(atom_counts)}
    periodic_box = convert_unit_cell(*structure.cell.parameters)
    models = {}
    for model_number in select_models(list(atom_counts), model_choice):
        if len(atom_counts) > 1:
            single_model = gemmi.Structure()
            single_model.add_model(structure[indices_by_number[model_number]])
        else:
            single_model = structure
        models[model_number] = Atoms.from_gemmi(single_model)
        models[model_number].periodic_box = periodic_box
    return ParsedFile(header, models, atom_counts)


def _add_missing_columns(block: gemmi.cif.Block) -> None:
    """Add to ``block`` the atom columns that some programs omit, and without which gemmi silently finds no atoms."""
    for item in ("id", "type_symbol", "label_alt_id", "label_asym_id"):
        tag = f"_atom_site.{item}"
        if block.find_values(tag):
            continue
        table = block.find_mmcif_category("_atom_site.")
        table.ensure_loop()
        table.loop.add_columns([tag], ".")
        column = block.find_values(tag)
        default_values = {
            "id": map(str, range(len(column))),
            "label_asym_id": block.find_values("_atom_site.auth_asym_id"),
        }
        for row, value in enumerate(default_values.get(item, ())):
            column[row] = value


def _read_resolutions_and_r_factors(block: gemmi.cif.Block) -> tuple[list[float], list[float]]:
    """Return the resolutions and R factors in ``block``, the preferred first. Of a joint refinement, only X-ray's."""
    methods = [value.upper() for value in block.find_values("_refine.pdbx_refine_id")]
    skipped_rows = set()
    if "X-RAY" in "".join(methods):
        skipped_rows = {row for row, method in enumerate(methods) if "X-RAY" not in method}
    resolutions = [
        *_get_numbers(block, "_em_3d_reconstruction.resolution"),
        *_get_numbers(block, "_refine.ls_d_res_high", skipped_rows),
        *_get_numbers(block, "_reflns.d_resolution_high"),
    ]
    r_factors = []
    for item in R_FACTOR_ITEMS:
        r_factors += _get_numbers(block, f"_refine.{item}", skipped_rows)
    return resolutions, r_factors


def _read_successors(block: gemmi.cif.Block) -> str | None:
    """Return the ids that replace the entry in ``block``, separated by spaces, or None unless it is obsolete."""
    rows = [row for row in block.find("_pdbx_database_PDB_obs_spr.", ["id", "pdb_id"]) if row.str(0) == "OBSLTE"]
    return " ".join(row.str(1) for row in rows) if rows else None


def _read_release_date(block: gemmi.cif.Block) -> date | None:
    """Return the earliest revision date in ``block``, or None if there is none or any is invalid."""
    values = list(block.find_values("_pdbx_audit_revision_history.revision_date"))
    if not values:  # an older version of the format
        values = [row[1] for row in block.find("_database_PDB_rev.", ["num", "date"]) if row.str(0) == "1"]
    try:
        return min(date.fromisoformat(as_string(value)[:10]) for value in values if not gemmi.cif.is_null(value))
    except ValueError:
        return None
