"""Which chains a build indexes: filters, duplicate sequences and culling by identity."""

import shutil

import pytest

from tests.helpers.samples import (
    EXAMPLES,
    THIOREDOXIN,
    convert_to_mmcif,
    get_atom_lines,
    get_atom_name,
    read_example_text,
    replace_columns,
    write_lines,
)
from tests.helpers.snapshots import fetch_entries, fetch_tuples, ingest_snapshot


def write_thioredoxin_copy(entry, resolution, release_date):
    """Write the thioredoxin to the directory ``copies``, with another id, resolution and release date."""
    content = read_example_text(THIOREDOXIN).replace("2YOI", entry).replace("high 1.3", f"high {resolution}")
    return write_lines([content.replace("2013-08-21", release_date)], f"copies/{entry}.cif")


@pytest.mark.slow
def test_duplicate_sequences_are_ranked_by_resolution_then_entry():
    write_thioredoxin_copy("1AAA", "?", "2001-01-01")
    write_thioredoxin_copy("3CCC", 1.1, "2003-01-01")
    write_thioredoxin_copy("2BBB", 1.1, "2020-01-01")
    convert_to_mmcif("copies/2BBB.cif").write_file("copies/2BBB-again.cif")
    inputs = ["copies", THIOREDOXIN]
    assert ingest_snapshot(inputs, "all")["chain_count"] == 1
    assert fetch_entries("all") == ["2BBB"]
    # Duplicates are stored, so an earlier cut-off date can index one without its file.
    earlier = ingest_snapshot(source="all", as_of="2010-01-01")
    assert fetch_entries() == ["3CCC"]
    assert earlier["content_hash"] == ingest_snapshot(inputs, as_of="2010-01-01")["content_hash"]


@pytest.mark.slow
def test_missing_value_does_not_pass_a_filter(example_snapshot):
    ingest_snapshot(source=example_snapshot, max_resolution=1.45, max_r_factor=0.16, xray_only=True)
    assert fetch_entries() == ["2YOI", "6EKG"]


@pytest.mark.slow
@pytest.mark.parametrize("residue_name", ["GLY", "ALA", "UNK"])
def test_designs_with_a_placeholder_sequence_are_distinguished_by_coordinates(residue_name):
    backbone_lines = [
        replace_columns(line, 18, residue_name)
        for line in get_atom_lines(999)
        if get_atom_name(line) in ("N", "CA", "C", "O")
    ]
    for index, start in enumerate((0, 0, 400, 800)):
        write_lines(backbone_lines[start:][:224], f"designs/design_{index}.pdb")
    assert ingest_snapshot("designs")["chain_count"] == 3


@pytest.mark.external
@pytest.mark.skipif(not shutil.which("mmseqs"), reason="needs MMseqs2")
def test_hq60_preset_culls_by_identity():
    homologue_path = write_thioredoxin_copy("1AAA", 1.9, "2001-01-01")
    homologue_path.write_text(homologue_path.read_text().replace(" ALA ", " SER "))
    ingest_snapshot([EXAMPLES, homologue_path], preset="hq60")
    assert fetch_entries() == [path.name[:4].upper() for path in sorted(EXAMPLES.glob("*.cif.gz"))]
    assert fetch_tuples("SELECT entry FROM stored_chains WHERE status = 'similar'") == [("1AAA",)]
