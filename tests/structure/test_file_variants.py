"""Each variant of the PDB format that users have gives the same bonds as the clean file."""

from pathlib import Path

import pytest

import hbindex
from hbindex.structure.reader import read_structure
from tests.helpers.samples import (
    CHEMOKINE,
    compute_bond_geometry,
    convert_to_mmcif,
    get_atom_name,
    get_residue_number,
    replace_columns,
    translate_atom,
    write_lines,
)
from tests.structure.sample_files import LINES

DISTANT_COPY = [translate_atom(line, 80) for line in LINES]


def read_chain_names(path):
    return [chain.name for chain in read_structure(path).chains]


def overwrite_field(column, value, where=lambda line: True, lines=LINES):
    """Write ``value`` from ``column`` in the ``lines`` that satisfy ``where``."""
    return [replace_columns(line, column, value) if where(line) else line for line in lines]


def renumber_residues(convert_number, lines=LINES):
    """Replace each residue number in ``lines`` by the result of ``convert_number``."""
    return [replace_columns(line, 23, f"{convert_number(get_residue_number(line)):4}") for line in lines]


def rename_residues(old_name, new_name):
    return overwrite_field(18, new_name, where=lambda line: line[17:20] == old_name)


def is_residue_20(line):
    return get_residue_number(line) == 20


def insert_before_residue(residue_number, new_lines, lines=LINES):
    earlier_lines = [line for line in lines if get_residue_number(line) < residue_number]
    later_lines = [line for line in lines if get_residue_number(line) >= residue_number]
    return [*earlier_lines, *new_lines, *later_lines]


def split_residue_20(occupancies, true_altloc, decoy_name=None):
    """List residue 20 once per altloc in ``occupancies``. All but ``true_altloc`` are shifted, as ``decoy_name``."""
    conformer_lines = []
    for altloc, occupancy in occupancies.items():
        for line in filter(is_residue_20, LINES):
            if altloc != true_altloc:
                line = replace_columns(translate_atom(line, 0.7), 18, decoy_name or line[17:20])
            conformer_lines.append(replace_columns(replace_columns(line, 17, altloc), 55, f"{occupancy:6.2f}"))
    return insert_before_residue(20, conformer_lines, [line for line in LINES if not is_residue_20(line)])


def create_neighbour_atom(residue_number, anchor_name, name, shift, new_number=None, element=" "):
    """Return a record for the atom ``name``, ``shift`` Å along x from the atom ``anchor_name`` of a residue."""
    anchor = next(
        line for line in LINES if get_residue_number(line) == residue_number and get_atom_name(line) == anchor_name
    )
    line = replace_columns(translate_atom(anchor, shift), 13, name)
    line = replace_columns(line, 23, f"{residue_number if new_number is None else new_number:4}")
    return replace_columns(line, 77, f"{element:>2}")


def create_ligand(residue_name, *atom_names):
    lines = []
    for line, atom_name in zip(LINES, atom_names, strict=False):
        line = replace_columns(translate_atom(line, 60), 1, "HETATM")
        lines.append(replace_columns(replace_columns(line, 13, atom_name), 18, f"{residue_name:>3} A 900"))
    return lines


EQUIVALENT_FILES = {
    "zero cell": ["CRYST1    0.000    0.000    0.000  90.00  90.00  90.00 P 1           1", *LINES],
    "impossible cell": ["CRYST1   10.000   10.000   10.000   0.00 180.00  90.00 P 1           1", *LINES],
    "accents in the header": ["TITLE     " + "é" * 70, "REMARK   3 1.5 Å", *LINES],
    "lines end after z": [line[:54] for line in LINES],
    "no element": [line[:66] for line in LINES],
    "left-aligned names": [replace_columns(line, 13, get_atom_name(line).ljust(4))[:66] for line in LINES],
    "id in columns 73-80": [
        replace_columns(line, 73, f"1EMD{line_number:4}") for line_number, line in enumerate(LINES, 100)
    ],
    "TER in the middle": insert_before_residue(50, ["TER"]),
    "END in the middle": insert_before_residue(50, ["END"]),
    "all HETATM": overwrite_field(1, "HETATM"),
    "blank chain": overwrite_field(22, " "),
    "insertion codes": [
        replace_columns(line, 23, f"  30{'ABCDEFGHI'[get_residue_number(line) - 31]}")
        if 30 < get_residue_number(line) < 40
        else line
        for line in LINES
    ],
    "negative numbers": renumber_residues(lambda old: old - 60),
    "numbers wrap": renumber_residues(lambda old: old % 10),
    "one number throughout": renumber_residues(lambda _: 1),
    "numbers jump": renumber_residues(lambda old: old + 1000 if old > 20 else old),
    "hybrid-36": renumber_residues(lambda old: f"A{old:03}"),
    "starred serials": overwrite_field(7, "*****"),
    "starred serials and wrapping": renumber_residues(lambda old: old % 7, overwrite_field(7, "*****")),
    "altloc B has the higher occupancy": split_residue_20({"A": 0.4, "B": 0.6}, true_altloc="B"),
    "altloc tie": split_residue_20({"A": 0.5, "B": 0.5}, true_altloc="A"),
    "numeric altlocs": split_residue_20({"1": 0.7, "2": 0.3}, true_altloc="1"),
    "only altloc B": overwrite_field(17, "B", where=lambda line: 15 < get_residue_number(line) < 25),
    "altlocs of two types": split_residue_20({"A": 0.3, "B": 0.7}, true_altloc="B", decoy_name="PRO"),
    "selenomethionine": overwrite_field(1, "HETATM", lambda line: "MSE" in line, rename_residues("MET", "MSE")),
    "hydroxyproline": rename_residues("PRO", "HYP"),
    "phosphoserine": rename_residues("SER", "SEP"),
    "ASX": rename_residues("ASP", "ASX"),
    "UNK": rename_residues("LEU", "UNK"),
    "D-alanine": rename_residues("ALA", "DAL"),
    "unknown proline derivative": rename_residues("PRO", "ZZ9"),
    "four-letter names": rename_residues("LYS", "LYSH"),
    "four-letter names, blank chain": overwrite_field(22, " ", lines=rename_residues("GLU", "GLUH")),
    "hydrogens": [
        *LINES,
        *(create_neighbour_atom(residue_number, "N", " H  ", 1.0, element="H") for residue_number in range(2, 100)),
    ],
    "caps": [
        replace_columns(create_neighbour_atom(1, "N", " C  ", -1.33, new_number=0), 18, "ACE"),
        *LINES,
        replace_columns(create_neighbour_atom(120, "C", " N  ", 1.33, new_number=121), 18, "NME"),
    ],
    "ligands": [
        *LINES,
        *create_ligand("CA", "CA  "),
        *create_ligand("HOH", " O  "),
        *create_ligand("GLU", " N  ", " CA ", " C  ", " O  "),
    ],
    "DNA": [*LINES, *overwrite_field(22, "D", lines=create_ligand("DA", " P  ", " C1'"))],
} | {
    f"terminal {name}": overwrite_field(
        14, name, where=lambda line: (get_residue_number(line), get_atom_name(line)) == (120, "O")
    )
    for name in ("OT1", "OC1", "O1 ", "OXT")
}


@pytest.mark.slow
@pytest.mark.parametrize("case", EQUIVALENT_FILES)
def test_variant_gives_the_bonds_of_the_clean_file(case, clean_bonds):
    path = write_lines(EQUIVALENT_FILES[case])
    assert compute_bond_geometry(path) == clean_bonds
    assert [len(chain.sequence) for chain in read_structure(path).chains] == [120]


@pytest.mark.parametrize(
    ("letter", "names"),
    {
        "H": "HSD HSE HSP HID HIE HIP HISE",
        "C": "CYX CYM",
        "D": "ASH",
        "E": "GLH",
        "K": "LYN",
        "M": "MSE",
        "X": "UNK ASX",
    }.items(),
)
def test_residue_variant_has_the_letter_of_its_parent(letter, names):
    for name in names.split():
        (chain,) = read_structure(write_lines(overwrite_field(18, name, where=is_residue_20))).chains
        assert (chain.name, chain.sequence[19], chain.residue_names[19].decode()) == ("A", letter, name)


def test_parent_from_modres_record_is_used():
    lines = ["MODRES 1EMD ZZ9 A   20  CYS  SOMETHING NEW", *overwrite_field(18, "ZZ9", where=is_residue_20)]
    assert read_structure(write_lines(lines)).chains[0].sequence[19] == "C"


def list_donors(lines):
    return hbindex.bonds(write_lines(lines))["donor"].to_pylist()


@pytest.mark.parametrize("name", ["MLE", "ZZ9"])
def test_n_methyl_residue_is_not_a_donor(name):
    assert "20" in list_donors(LINES)
    methyl_carbon = create_neighbour_atom(20, "N", " CN ", 1.45)
    assert "20" not in list_donors(overwrite_field(18, name, where=is_residue_20, lines=[*LINES, methyl_carbon]))


def label_two_copies(column, first_label, second_label):
    """Return ``LINES`` and ``DISTANT_COPY``, each with its label written from ``column``."""
    return overwrite_field(column, first_label) + overwrite_field(column, second_label, lines=DISTANT_COPY)


@pytest.mark.parametrize(
    ("lines", "expected_names"),
    [
        ([*LINES, *DISTANT_COPY], ["A", "A#2"]),
        ([*LINES, "TER", *DISTANT_COPY], ["A", "A#2"]),
        (label_two_copies(22, " ", " "), ["_", "_#2"]),
        (
            [
                *overwrite_field(22, " "),
                "TER",
                *(replace_columns(line, 22, f" {get_residue_number(line) + 120:4}") for line in DISTANT_COPY),
            ],
            ["_", "_#2"],
        ),
        (overwrite_field(22, " ", lines=label_two_copies(73, "PROA", "PROB")), ["PROA", "PROB"]),
        (label_two_copies(22, "a", "1"), ["a", "1"]),
        (label_two_copies(21, "AA", "EA"), ["AA", "EA"]),
        ([*LINES, "END", *overwrite_field(22, "B", lines=DISTANT_COPY), "END"], ["A", "B"]),
    ],
)
def test_two_molecules_become_two_named_chains(lines, expected_names, clean_bonds):
    path = write_lines(lines)
    assert read_chain_names(path) == expected_names
    for name in expected_names:
        assert [row["length"] for row in compute_bond_geometry(path, chain=name)] == [
            row["length"] for row in clean_bonds
        ]


def test_long_chain_ids_are_kept(clean_bonds):
    document = convert_to_mmcif("clean.pdb")
    for row in document[0].find("_atom_site.", ["auth_asym_id", "label_asym_id"]):
        row[0] = "heavy_chain"
        row[1] = "heavy_chain"
    document.write_file("x.cif")
    assert read_chain_names(Path("x.cif")) == ["heavy_chain"]
    assert compute_bond_geometry("x.cif") == clean_bonds


def test_bonds_use_the_residue_numbers_of_the_file():
    expected = [str(int(donor) - 60) for donor in list_donors(LINES)]
    assert list_donors(EQUIVALENT_FILES["negative numbers"]) == expected
    assert "30A" in list_donors(EQUIVALENT_FILES["insertion codes"])


def compute_bond_lengths(lines, excluded_donors=(), excluded_acceptors=()):
    """Return each bond's ``length`` by its donor's and acceptor's residue numbers."""
    lengths = {}
    for row in hbindex.bonds(write_lines(lines)).to_pylist():
        donor = int(row["donor"])
        acceptor = int(row["acceptor"])
        if donor not in excluded_donors and acceptor not in excluded_acceptors:
            lengths[donor, acceptor] = row["length"]
    return lengths


@pytest.mark.parametrize("missing_atoms", [["N"], ["CA"], ["C"], ["N", "CA", "C", "O"]])
def test_break_removes_only_the_bonds_of_adjacent_peptide_units(missing_atoms):
    actual = compute_bond_lengths(
        [line for line in LINES if get_residue_number(line) != 18 or get_atom_name(line) not in missing_atoms]
    )
    assert actual == compute_bond_lengths(LINES, excluded_donors=(18, 19), excluded_acceptors=(17, 18))


def test_missing_oxygen_does_not_break_the_chain():
    actual = compute_bond_lengths(
        [line for line in LINES if (get_residue_number(line), get_atom_name(line)) != (18, "O")]
    )
    assert actual == compute_bond_lengths(LINES, excluded_donors=(19,), excluded_acceptors=(18,))


def test_gap_between_consecutive_numbers_spans_20_positions():
    lines = [line for line in LINES if not 58 <= get_residue_number(line) <= 60]
    lines = renumber_residues(lambda old: old - 3 if old > 60 else old, lines)
    assert read_structure(write_lines(lines)).chains[0].positions[56:58].tolist() == [56, 76]


def test_model_selection_is_the_same_in_pdb_and_mmcif():
    convert_to_mmcif(CHEMOKINE).write_file("x.cif")
    assert compute_bond_geometry("x.cif", model=7) == compute_bond_geometry(CHEMOKINE, model=7)


def test_frames_separated_only_by_end_are_models(clean_bonds):
    path = write_lines([*LINES, "END", *DISTANT_COPY, "END"])
    assert compute_bond_geometry(path) == clean_bonds
    assert set(hbindex.bonds(path, model="all")["model"].to_pylist()) == {1, 2}
