"""Sample structure files that the reader's tests share with the command's tests."""

import bz2
import gzip
import lzma
from compression import zstd
from functools import partial

import numpy as np
from scipy.spatial.transform import Rotation

from tests.helpers.samples import (
    convert_to_mmcif,
    get_atom_lines,
    get_atom_name,
    get_coordinates,
    get_residue_number,
    replace_columns,
    replace_coordinates,
    translate_atom,
    write_lines,
)

LINES = get_atom_lines()
DIMER = [
    replace_columns(line, 22, "AB"[get_residue_number(line) > 25]) for line in LINES
]  # a sheet joins the two chains
TERMINAL_OXYGEN = replace_columns(translate_atom(LINES[-1], 1.2), 13, " OXT")
GAPPED = [line for line in [*LINES, TERMINAL_OXYGEN] if get_residue_number(line) not in (40, 41, 42, 85)]
WATER = replace_columns(
    replace_columns(replace_columns(translate_atom(LINES[0], 60), 1, "HETATM"), 13, " O  "), 18, "HOH A 900"
)


# Missing atoms

PLACEHOLDER_POINTS = [(0, 0, 0), (9999.999,) * 3, (-999.999,) * 3, (-41.5, 3.25, 77.0)]


def is_in_loop(line):
    return 17 <= get_residue_number(line) <= 19


def is_tenth_oxygen(line):
    return get_atom_name(line) == "O" and get_residue_number(line) % 10 == 5


def is_alpha_carbon_18(line):
    return (get_residue_number(line), get_atom_name(line)) == (18, "CA")


MISSING_ATOM_PREDICATES = [is_in_loop, is_tenth_oxygen, is_alpha_carbon_18]


def insert_placeholders(is_missing, point):
    """Return ``LINES`` with the coordinates ``point`` for each atom that satisfies ``is_missing``."""
    return [replace_coordinates(line, point) if is_missing(line) else line for line in LINES]


def write_without_oxygens(keep_tenth_oxygen):
    """Write N, CA and C of ``LINES``, and every tenth O if ``keep_tenth_oxygen``."""
    lines = [
        line
        for line in LINES
        if get_atom_name(line) in ("N", "CA", "C") or (keep_tenth_oxygen and is_tenth_oxygen(line))
    ]
    return write_lines(lines, "design.pdb")


def truncate_at(content, marker, offset=0):
    """Return ``content`` up to ``offset`` characters after the start of ``marker``."""
    return content[: content.index(marker) + offset]


ATOM_TEXT = "\n".join(LINES) + "\n"
PARTIAL_ATOM_TEXT = truncate_at(ATOM_TEXT, next(line for line in LINES if get_residue_number(line) == 45))
BETA_CARBON_45 = next(line for line in LINES if (get_residue_number(line), get_atom_name(line)) == (45, "CB"))
TRUNCATED_TRAJECTORY = f"{ATOM_TEXT}END\n{ATOM_TEXT}END\n{PARTIAL_ATOM_TEXT}"


# Periodic boxes


def format_unit_cell(lengths, angles=(90, 90, 90), space_group="P 1"):
    fields = [f"{length:9.3f}" for length in lengths] + [f"{angle:7.2f}" for angle in angles]
    return f"CRYST1{''.join(fields)} {space_group}"


def wrap_into_box(lines, rng, by_residue):
    """Return a random triclinic CRYST1 record, then ``lines`` centred near a corner and wrapped into that box."""
    lengths = rng.uniform(90, 150, 3).round(3)
    angles = rng.uniform(70, 110, 3).round(2)
    cos_alpha, cos_beta, cos_gamma = np.cos(np.radians(angles))
    cosines = np.array([[1, cos_gamma, cos_beta], [cos_gamma, 1, cos_alpha], [cos_beta, cos_alpha, 1]])
    periodic_box = np.linalg.cholesky(np.outer(lengths, lengths) * cosines)
    points = np.array([get_coordinates(line) for line in lines])
    points -= (points.mean(axis=0) + rng.normal(0, 5, 3)).round(3)
    alpha_carbons = {
        (line[21], get_residue_number(line)): point
        for line, point in zip(lines, points, strict=True)
        if get_atom_name(line) == "CA"
    }
    reference_points = (
        np.array([alpha_carbons[line[21], get_residue_number(line)] for line in lines]) if by_residue else points
    )
    points -= np.floor(reference_points @ np.linalg.inv(periodic_box)) @ periodic_box
    return [format_unit_cell(lengths, angles), *map(replace_coordinates, lines, points, strict=True)]


# Assemblies

_ASYMMETRIC_UNIT = get_atom_lines(40) + [
    replace_columns(translate_atom(line, 50), 22, "B") for line in get_atom_lines(30)
]
_ROTATIONS = Rotation.from_rotvec([[0, 0, 0], [0, 0, 120], [0, 0, 240], [90, 0, 0]], degrees=True).as_matrix()
_TRANSLATIONS = np.array([0, 90, 180, 300])[:, None, None] * np.ones((3, 1))
OPERATORS = np.concatenate([_ROTATIONS, _TRANSLATIONS], axis=2)  # (4, 3, 4), with the ids 1, 2, 3 and X0


def write_pdb_assembly():
    """Write two chains, with a REMARK 350 that applies the first three ``OPERATORS`` to chain A."""
    remarks = ["REMARK 350 BIOMOLECULE: 1", "REMARK 350 APPLY THE FOLLOWING TO CHAINS: A"]
    for operator_id, operator in enumerate(OPERATORS[:3], 1):
        for row_number, (x, y, z, shift) in enumerate(operator, 1):
            remarks.append(f"REMARK 350   BIOMT{row_number} {operator_id:3}{x:10.6f}{y:10.6f}{z:10.6f}{shift:15.5f}")
    return write_lines(remarks + _ASYMMETRIC_UNIT)


def write_mmcif_assembly(expression):
    """Write two chains, with an assembly that applies the operator ``expression`` to chain A."""
    document = convert_to_mmcif(write_lines(_ASYMMETRIC_UNIT))
    block = document[0]
    items = []
    for row in "123":
        items += [f"matrix[{row}][1]", f"matrix[{row}][2]", f"matrix[{row}][3]", f"vector[{row}]"]
    operators = dict(zip(items, OPERATORS.reshape(4, 12).T.tolist(), strict=True))
    block.set_mmcif_category("_pdbx_struct_oper_list", {"id": ["1", "2", "3", "X0"]} | operators)
    label = block.find_values("_atom_site.label_asym_id")[0]
    generator = {"assembly_id": ["1"], "oper_expression": [expression], "asym_id_list": [label]}
    block.set_mmcif_category("_pdbx_struct_assembly_gen", generator)
    document.write_file("edited.cif")
    return "edited.cif"


# Other formats

FORMAT_LINES = [line for line in LINES if get_residue_number(line) not in (40, 41)]
COMPRESSORS = {
    ".gz": gzip.compress,
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
    ".zst": partial(zstd.compress, options={zstd.CompressionParameter.checksum_flag: 1}),
}


def _compute_charge(line):
    return {"N": -0.346, "O": -0.271}.get(get_atom_name(line)[0], 0.177) + 0.001 * (get_residue_number(line) % 7)


def _format_free_pqr(line, separator, chain_fields):
    fields = [
        line[6:11].strip(),
        get_atom_name(line),
        line[17:20],
        *chain_fields,
        str(get_residue_number(line)),
        *line[30:54].split(),
    ]
    return separator.join(["ATOM", *fields, f"{_compute_charge(line):.4f}", "1.7"])


def _format_wide_pqr(line):
    last_fields = f"{line[46:54]}{_compute_charge(line):8.4f} 1.7000"
    return " ".join([line[:6], line[6:16], line[16:38], line[38:46], last_fields])


CHARGED_FILES = {
    "x.pdbqt": [f"{line[:66]}{_compute_charge(line):10.3f} {get_atom_name(line)[0]:2}" for line in FORMAT_LINES],
    "x.pqr": [f"{line[:54]}{_compute_charge(line):8.4f} 1.7000" for line in FORMAT_LINES],
    "spaces/x.pqr": [_format_free_pqr(line, " ", chain_fields=["A"]) for line in FORMAT_LINES],
    "tabs/x.pqr": [_format_free_pqr(line, "\t", chain_fields=[]) for line in FORMAT_LINES],
    "wide/x.pqr": [_format_wide_pqr(line) for line in FORMAT_LINES],
}


def format_gro(decimals=3, periodic_box=(9, 9, 9), wrap=False):
    """Return ``FORMAT_LINES`` and one water as the lines of a GRO frame, with velocities. ``periodic_box`` is in nm."""
    number_format = f"{decimals + 5}.{decimals}f"
    origin = get_coordinates(FORMAT_LINES[300])
    records = []
    for serial, line in enumerate(FORMAT_LINES):
        point = (get_coordinates(line) - origin) / 10
        if wrap:
            point -= np.floor(point / periodic_box[0]) * periodic_box[0]
        values = "".join(format(value, number_format) for value in point) + "  0.1000" * 3
        records.append(f"{get_residue_number(line):5}{line[17:20]:5}{get_atom_name(line):>5}{serial:5}{values}")
    records.append(f"{999:5}SOL     OW{9999:5}" + format(1, number_format) * 3)
    return ["<t= 0.0>", f"{len(records):5}", *records, " ".join(map(str, periodic_box))]


def format_crd(is_extended):
    """Return ``FORMAT_LINES`` as the lines of a CHARMM coordinate file."""
    template = (
        "{:10d}{:10d}  {:<8}  {:<8}{:20.10f}{:20.10f}{:20.10f}  PROA      {:<8}{:20.10f}"
        if is_extended
        else "{:5d}{:5d} {:<4} {:<4}{:10.5f}{:10.5f}{:10.5f} PROA {:<4}{:10.5f}"
    )
    cards = [
        template.format(
            serial,
            get_residue_number(line) + 7,
            line[17:20],
            get_atom_name(line),
            *get_coordinates(line),
            get_residue_number(line),
            0,
        )
        for serial, line in enumerate(FORMAT_LINES, 1)
    ]
    return ["* A PROTEIN", "*", f"{len(cards):10d}  EXT" if is_extended else f"{len(cards):5d}", *cards]


# Concatenated designs

SHORTER_MUTANT = [translate_atom(line, 0.2).replace("VAL", "ILE") for line in DIMER if get_residue_number(line) <= 100]
DISTANT_MUTANT = [translate_atom(line, 200) for line in SHORTER_MUTANT]
QUIVER_DESIGNS = [DIMER, DISTANT_MUTANT, SHORTER_MUTANT[:300]]


def write_quiver_file():
    lines = []
    for index, design in enumerate(QUIVER_DESIGNS):
        lines += [f"QV_TAG design_{index}", f"QV_SCORE design_{index} pae=5.1", *design, "TER"]
    return write_lines(lines, "in/designs.qv")
