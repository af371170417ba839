"""Scripts that show the findings of a validation in PyMOL, ChimeraX and Coot.

Findings are located by their coordinates, so a script works however chains and residues are named. Text from an input
is either written as a Python string literal or restricted to safe characters. If a viewer could not open the input
file, or would show other coordinates, the coordinates are written with the script.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.resources import files
from itertools import count
from pathlib import Path
from string import Template

from hbindex.structure.formats.writer import format_structure
from hbindex.support import overwrite_guard
from hbindex.support.files import write_text
from hbindex.validation.findings import Finding
from hbindex.validation.results import ReportModel, label_model_files, rank_findings

_QUOTABLE_PATH = re.compile(r"[\w /\\:.,+@()=~-]+")  # a path that ChimeraX reads verbatim between double quotes
_FIRST_CHIMERAX_ID = 1000  # the user's session is unlikely to have model ids this high
_MAX_NAME_LENGTH = 100  # characters of an entry name or a file label in the name of a viewer's model


def write_viewer_script(path: Path, models: Sequence[ReportModel]) -> None:
    """Write a script that shows the findings of ``models``.

    The suffix of ``path`` selects the viewer: ``.cxc`` for ChimeraX, ``.pml`` for PyMOL, and any other for Coot.
    """
    suffix = path.suffix.lower()
    if suffix == ".cxc":
        text = "\n".join(_iter_chimerax_commands(path, models)) + "\n"
    else:
        text = _render_python_script("pymol.txt" if suffix == ".pml" else "coot.txt", models)
    write_text(path, text)


def _render_python_script(template_name: str, models: Sequence[ReportModel]) -> str:
    """Fill the template ``template_name`` with the structures and findings of ``models``, as Python literals."""
    model_names = _build_model_names(models)
    structures: list[tuple[str, str | None, str | None]] = []  # a name, and either a path or mmCIF text
    for name, model in zip(model_names, models, strict=True):
        if model.path:
            structures.append((name, str(Path(model.path).resolve()), None))
        else:
            structures.append((name, model.path, _format_mmcif(model)))
    findings = [
        (
            model_names[model_index],
            _format_label(finding, model_names, model_index),
            *finding.endpoint_coordinates.round(3).tolist(),
        )
        for model_index, _, finding in rank_findings(models)
    ]
    template = Template(files(__package__).joinpath("templates", template_name).read_text(encoding="utf-8"))
    return template.substitute(structures=_format_list_items(structures), suspects=_format_list_items(findings))


def _format_list_items(items: Sequence[object]) -> str:
    """Format ``items`` as the lines of a Python list, in ASCII."""
    return "\n".join(f"    {item!a}," for item in items)


def _build_model_names(models: Sequence[ReportModel]) -> list[str]:
    """Name each of ``models`` by its number and its entry, or by its file where inputs share an entry name."""
    file_labels = label_model_files(models)
    source_names = (file_labels.get(model.chains[0].file, model.chains[0].entry) for model in models)
    return [
        f"s{number}_{re.sub('[^A-Za-z0-9]', '_', source_name)[:_MAX_NAME_LENGTH]}"
        for number, source_name in enumerate(source_names, 1)
    ]


def _format_mmcif(model: ReportModel) -> str:
    """Format the chains of ``model`` as an mmCIF file with one model, numbered 1."""
    return format_structure([replace(chain, model=1) for chain in model.chains], ".cif")


def _format_label(finding: Finding, model_names: Sequence[str], model_index: int) -> str:
    """Format an ASCII label for ``finding``. With several models, which may overlap, it starts with the model name."""
    residues = finding.location_label.replace(" – ", "-").replace(" → ", " to ")
    problem = "bond" if finding.rotation_angle is None else f"turn {finding.rotation_angle:.0f}"
    label = f"{finding.chain.name} {residues} {problem} p={finding.p_value:.1g}"
    if len(model_names) > 1:
        label = f"{model_names[model_index]} {label}"
    return re.sub(r"[^\w .=/-]", "?", label, flags=re.ASCII)


def _iter_chimerax_commands(script_path: Path, models: Sequence[ReportModel]) -> Iterator[str]:
    """Yield the lines of a ChimeraX script that opens ``models`` and marks their findings.

    Each model takes two ChimeraX ids: one for its structure and one for its markers. A model with no file that
    ChimeraX can open is written to the directory of ``script_path``.
    """
    yield "# Suspects from hbindex validate. Open this in ChimeraX; `view suspect1` goes to the worst."
    last_id = _FIRST_CHIMERAX_ID + 2 * len(models) - 1
    yield f"close #{_FIRST_CHIMERAX_ID}-{last_id}"  # an earlier script in the session has these ids
    model_names = _build_model_names(models)
    ranks = {
        (model_index, finding_index): rank
        for rank, (model_index, finding_index, _) in enumerate(rank_findings(models), 1)
    }
    for model_index, (name, model) in enumerate(zip(model_names, models, strict=True)):
        structure_path = Path(model.path).resolve() if model.path else None
        if structure_path is None or not _QUOTABLE_PATH.fullmatch(str(structure_path)):
            structure_path = _write_sidecar_file(script_path, name, _format_mmcif(model))
        structure_id = _FIRST_CHIMERAX_ID + 2 * model_index
        marker_set_id = structure_id + 1
        yield f'open "{structure_path.as_posix()}" id #{structure_id} name {name}'
        for finding_index, finding in enumerate(model.findings):
            first_marker_number = 2 * finding_index + 1
            first_marker = f"#{marker_set_id}:{first_marker_number}"
            marker_pair = f"{first_marker},{first_marker_number + 1}"
            colour = "red" if finding.is_peptide_unit else "orange"
            for x, y, z in finding.endpoint_coordinates:
                yield f"marker #{marker_set_id} position {x:.3f},{y:.3f},{z:.3f} color {colour} radius 0.4"
            yield f"marker link {marker_pair} color {colour} radius 0.15"
            yield f'label {first_marker} text "{_format_label(finding, model_names, model_index)}"'
            yield f"view {marker_pair} pad 0.7; view name suspect{ranks[model_index, finding_index]}"
        if model.findings:
            marked_residues = f"#{structure_id} & (#{marker_set_id} :<0.2)"
            yield f"show {marked_residues} atoms; cartoon hide {marked_residues}"
    yield "view"


def _write_sidecar_file(script_path: Path, name: str, text: str) -> Path:
    """Write ``text`` to ``name.cif`` in the directory of ``script_path``, and return the relative path.

    A ChimeraX script cannot embed coordinates, but resolves paths relative to itself. No file is overwritten: one with
    the same content is reused, and otherwise the name gets the suffix ``_2``, ``_3``, …
    """
    for copy_number in count(1):
        path = script_path.with_name(f"{name}.cif" if copy_number == 1 else f"{name}_{copy_number}.cif")
        if not path.exists():
            overwrite_guard.register_output(path)
            write_text(path, text)
        if path.is_file() and path.read_bytes() == text.encode(errors="replace"):
            break
    return Path(path.name)
