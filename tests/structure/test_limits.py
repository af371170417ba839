"""Files that exceed a size limit are rejected."""

import gzip
from pathlib import Path

import pytest

import hbindex
from hbindex.structure.formats import pdb
from hbindex.support import compression, limits
from tests.helpers.samples import THIOREDOXIN, get_atom_lines, read_example_text, write_lines


def test_file_that_decompresses_past_the_limit_is_rejected(monkeypatch):
    monkeypatch.setattr(limits, "MAX_STRUCTURE_FILE_BYTES", 2 << 20)
    monkeypatch.setattr(compression, "_SINGLE_PASS_BYTES", 1000)
    assert len(hbindex.bonds(THIOREDOXIN)) > 0
    Path("bomb.pdb.gz").write_bytes(gzip.compress(b" " * (3 << 20)))
    with pytest.raises(hbindex.InputError, match="limit of 2 MiB"):
        hbindex.bonds("bomb.pdb.gz")


@pytest.mark.parametrize("limit", ["MAX_MODEL_ATOMS", "MAX_CHAIN_POSITIONS"])
def test_model_past_the_atom_or_position_limit_is_rejected(limit, monkeypatch):
    monkeypatch.setattr(limits, limit, 100)
    for path in (write_lines(get_atom_lines()), THIOREDOXIN):
        with pytest.raises(hbindex.InputError, match="past the limit of 100"):
            hbindex.bonds(path)


def test_numbering_jump_past_the_position_limit_is_rejected():
    path = write_lines([read_example_text(THIOREDOXIN) + "ATOM 999 N N . GLY A 1 900 0 0 0 1 0 900000000 A 1"], "x.cif")
    with path.open("a") as stream:
        stream.write(
            "ATOM 999 C CA . GLY A 1 900 1 0 0 1 0 900000000 A 1\nATOM 999 C C . GLY A 1 900 2 0 0 1 0 900000000 A 1\n"
        )
    with pytest.raises(hbindex.InputError, match="positions"):
        hbindex.bonds(path)


def test_serials_past_99999_use_hybrid_36():
    assert pdb._format_serials(100_037)[[99_999, 100_000, 100_036]].tobytes() == b"99999A0000A0010"
