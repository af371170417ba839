"""A syntax error outside the atoms of an mmCIF file does not invalidate the file."""

from datetime import date

import pytest

import hbindex
from hbindex.structure.reader import read_entry_id
from tests.helpers.samples import THIOREDOXIN, compute_bond_geometry, read_example_text, write_lines

CONTENT = read_example_text(THIOREDOXIN)
ATOM_LOOP = "loop_\n_atom_site.group_PDB"
HISTORY = "_pdbx_audit_revision_history"


def insert_before_atoms(statement):
    return CONTENT.replace(ATOM_LOOP, f"{statement}\n{ATOM_LOOP}")


def replace_history(*rows, tags=("ordinal", "revision_date")):
    loop = ["loop_", *(f"{HISTORY}.{tag}" for tag in tags), *rows]
    return CONTENT.replace(HISTORY, "_other") + "\n".join(loop)


RECOVERABLE = {
    "repeated tag": f"{CONTENT}{HISTORY}.revision_date 2020-01-01",
    "repeated tag in a loop": replace_history("1 1 2013-08-21", tags=("ordinal", "ordinal", "revision_date")),
    "repeated block name": f"{CONTENT}{CONTENT.splitlines()[0]}\n_chem_comp.id LIG",
    "empty loop": insert_before_atoms("loop_\n#"),
    "empty loop at the end": f"{CONTENT}loop_",
    "foreign tag in a loop": insert_before_atoms("loop_\n_software.name\n_softw\n_software.type\nx 1 y"),
    "tag without a value": insert_before_atoms("_struct.title"),
    "unquoted words": insert_before_atoms("_struct.title An ancestral thioredoxin"),
    "unquoted non-ASCII text": insert_before_atoms("_struct.title 1.3Å"),
    "unterminated quote": insert_before_atoms("_struct.title 'An ancestral"),
    "unterminated text field": insert_before_atoms("_struct.title\n;An ancestral thioredoxin"),
    "inverted text fields": insert_before_atoms("_struct.title\n;An\n_struct.pdbx_descriptor\n;Thioredoxin\n;"),
    "error in another block": f'{CONTENT}data_comp_list\nloop_\n_chem_comp.id\n_chem_comp.name\nLIG "a na',
    "short row after the release date": replace_history("1 2013-08-21", "2 2015-01-01", "3"),
    "stray line after the resolution": CONTENT.replace(
        "_refine.ls_R_factor_R_work", "oops\n_refine.ls_R_factor_R_work"
    ),
    "END after the atoms": f"{CONTENT}END",
    "text after the atoms": f"{CONTENT}#\nwritten by a script",
    "text before the block": f"Downloaded today\n{CONTENT}",
    "space in the block name": CONTENT.replace("data_", "data_my ", 1),
    "no block": CONTENT.partition("\n")[2],
}


@pytest.mark.slow
@pytest.mark.parametrize("case", RECOVERABLE)
@pytest.mark.parametrize("line_ending", ["\n", "\r\n"])
def test_bonds_and_metadata_are_kept(case, line_ending):
    structure = hbindex.read(write_lines([RECOVERABLE[case].replace("\n", line_ending)], "x.cif"))
    assert compute_bond_geometry(structure) == compute_bond_geometry(THIOREDOXIN)
    header = structure.header
    assert (header.entry, header.released) == ("2YOI", date(2013, 8, 21))
    assert (header.resolution, header.r_factor) == (1.3, 0.158)
    (note,) = structure.notes
    assert "invalid mmCIF syntax outside the atoms" in note


def test_later_revision_does_not_replace_an_unreadable_release_date():
    assert (
        hbindex.read(write_lines([replace_history("1 '2013-08-21", "2 2015-01-01")], "x.cif")).header.released is None
    )


UNRECOVERABLE = {
    "missing value": CONTENT.replace("\nATOM 50 ", "\nATOM "),
    "unterminated quote": CONTENT.replace("\nATOM 50 ", "\nATOM '50 "),
    "repeated column": CONTENT.replace("_atom_site.occupancy", "_atom_site.Cartn_x"),
    "truncated record name": f"{CONTENT}ATO",
    "stray tag": CONTENT.replace("\nATOM 50 ", "\n_struct.title x\nATOM 50 "),
    "stray tag, no record names": CONTENT.replace("\nATOM 50 ", "\n_struct.title x\nATOM 50 ").replace("ATOM ", ". "),
    "stray loop": CONTENT.replace("\nATOM 50 ", "\nloop_\nATOM 50 "),
    "stray block": CONTENT.replace("\nATOM 50 ", "\ndata_x\nATOM 50 "),
    "repeated loop": CONTENT + CONTENT[CONTENT.index(ATOM_LOOP) :],
    "repeated block": CONTENT + CONTENT,
}


@pytest.mark.parametrize("case", UNRECOVERABLE)
def test_syntax_error_among_the_atoms_is_rejected(case):
    with pytest.raises(hbindex.InputError, match=r"cannot be parsed|2 data blocks"):
        hbindex.read(write_lines([UNRECOVERABLE[case]], "x.cif"))


def test_download_with_a_syntax_error_is_rejected():
    with pytest.raises(hbindex.InputError, match="cut off or damaged"):
        read_entry_id(RECOVERABLE["error in another block"].encode())
