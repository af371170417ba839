"""Formats other than PDB and mmCIF, and compressed files."""

from compression import zstd
from pathlib import Path

import numpy as np
import pytest

import hbindex
from hbindex.support import arrow
from tests.helpers.samples import CHEMOKINE, convert_to_mmcif, write_lines
from tests.structure.sample_files import CHARGED_FILES, COMPRESSORS, FORMAT_LINES, format_crd, format_gro

CHAIN_COLUMNS = ["chain", "acceptor_chain"]


@pytest.fixture
def expected_bonds():
    """The bonds of the sample in PDB format, which is saved as clean/x.pdb."""
    return hbindex.bonds(write_lines(FORMAT_LINES, "clean/x.pdb")).drop("file")


@pytest.mark.parametrize("name", CHARGED_FILES)
def test_pqr_and_pdbqt_give_the_same_bonds_as_pdb(name, expected_bonds):
    path = write_lines(CHARGED_FILES[name], f"in/{name}")
    assert hbindex.bonds("in").drop([*CHAIN_COLUMNS, "file"]) == expected_bonds.drop(CHAIN_COLUMNS)
    assert set(hbindex.bonds(path)["chain"].to_pylist()) == {"_" if "tabs" in name else "A"}


@pytest.mark.parametrize(
    "options", [{}, {"decimals": 5}, {"wrap": True}, {"wrap": True, "periodic_box": (9, 9, 9, *[0] * 6)}]
)
def test_gro_gives_the_same_bonds_as_pdb(options, expected_bonds):
    actual = hbindex.bonds(write_lines(format_gro(**options), "in/frame").parent)
    columns = ["donor", "acceptor", "donor_name", "length"]
    assert actual.select(columns) == expected_bonds.select(columns)
    assert np.abs(arrow.read_vectors(actual, "observed") - arrow.read_vectors(expected_bonds, "observed")).max() < 0.03


@pytest.mark.parametrize("is_extended", [False, True])
def test_charmm_cards_give_the_same_bonds_as_pdb(is_extended, expected_bonds):
    actual = hbindex.bonds(write_lines(format_crd(is_extended), "in/x.crd").parent)
    assert actual.drop([*CHAIN_COLUMNS, "file"]) == expected_bonds.drop(CHAIN_COLUMNS)
    assert set(actual["chain"].to_pylist()) == {"PROA"}


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_compressed_file_is_read_with_any_extension(suffix, expected_bonds):
    compressed = COMPRESSORS[suffix](Path("clean/x.pdb").read_bytes())
    for name in (f"a/x.pdb{suffix}", "b/x", f"c/x{suffix}"):
        path = write_lines([], name)
        path.write_bytes(compressed)
        assert hbindex.bonds(path).drop("file") == expected_bonds
        assert hbindex.bonds(path.parent).drop("file") == expected_bonds


def test_zstandard_file_with_several_frames_is_read(expected_bonds):
    content = Path("clean/x.pdb").read_bytes()
    skippable_frame = b"\x50\x2a\x4d\x18\4\0\0\0size"
    frames = [skippable_frame + zstd.compress(chunk) for chunk in (content[:9000], content[9000:])]
    Path("x.pdb.zst").write_bytes(b"".join(frames))
    assert hbindex.bonds("x.pdb.zst").drop("file") == expected_bonds


def test_error_in_an_unused_mmcif_category_is_ignored():
    """gemmi rejects a SIFTS table that maps a residue which some model lacks."""
    document = convert_to_mmcif(CHEMOKINE)
    block = document[0]
    items = ["entity_id", "asym_id", "seq_id_ordinal", "seq_id", "observed", "unp_res", "unp_num", "unp_acc"]
    entity_id = block.find_values("_atom_site.label_entity_id")[0]
    asym_id = block.find_values("_atom_site.label_asym_id")[0]
    block.init_loop("_pdbx_sifts_xref_db.", items).add_row([entity_id, asym_id, "1", "999", "y", "K", "1", "P48061"])
    document.write_file("x.cif")
    assert hbindex.bonds("x.cif").drop("file") == hbindex.bonds(CHEMOKINE).drop("file")
