"""``hbindex.snapshot.diff`` between snapshots of different forms and formats."""

from collections import Counter

import gemmi
import pytest

import hbindex
from tests.fixtures.snapshots import extract_full_snapshot
from tests.helpers.samples import (
    THIOREDOXIN,
    build_structure,
    read_example_text,
    rotate_peptide_units,
    split_into_chains,
    write_lines,
)

SETTING = (2, 0, -1, 1)


def write_flipped_peptide(path):
    """Write the thioredoxin with the peptide unit after residue 19 rotated by 180°, which moves no CA atom."""
    structure = gemmi.read_structure(str(THIOREDOXIN))
    (chain,) = hbindex.read(THIOREDOXIN).chains
    for residue, positions in zip(structure[0][0], rotate_peptide_units(chain.backbone, [18], 180), strict=True):
        for name, position in zip(("N", "CA", "C", "O"), positions, strict=True):
            residue[name][0].pos = gemmi.Position(*position)
    structure.make_mmcif_document().write_file(path)
    return path


def get_chain_changes(old, new):
    rows = hbindex.snapshot.diff(old, new).to_pylist()
    return [(row["change"], row["item"]) for row in rows if row["change"].startswith("chain")]


def get_pattern_counts(location):
    sql = f"SELECT pattern, occurrences FROM patterns WHERE (window_size, remote, twist, classes) = {SETTING}"
    return Counter({row["pattern"]: row["occurrences"] for row in hbindex.sql(sql, index=location).to_pylist()})


@pytest.fixture(scope="module")
def thioredoxin_snapshot(tmp_path_factory):
    path = tmp_path_factory.mktemp("diff") / "thioredoxin.duckdb"
    hbindex.build(write_lines([read_example_text(THIOREDOXIN)], path.with_name("2yoi_A.cif")), index=path)
    return path


@pytest.mark.slow
def test_packed_snapshot_gives_exact_counts(thioredoxin_snapshot, example_snapshot, packed_snapshot):
    old_counts = get_pattern_counts(thioredoxin_snapshot)
    new_counts = get_pattern_counts(example_snapshot)
    with hbindex.Snapshot(thioredoxin_snapshot) as old, hbindex.Snapshot(packed_snapshot) as new:
        rows = hbindex.snapshot.diff(old, new, setting=SETTING, limit=1000).to_pylist()
        assert hbindex.snapshot.show(old)["chain_count"].to_pylist() == [1]
    counts = {row["item"]: (row["old_bonds"], row["new_bonds"]) for row in rows if row["change"] == "frequency changed"}
    assert counts == {pattern: (old_counts[pattern], count) for pattern, count in new_counts.items()}
    assert {row["item"] for row in rows if row["change"] == "pattern appeared"} == new_counts.keys() - old_counts.keys()


@pytest.mark.slow
def test_slim_snapshot_gives_null_for_a_rare_pattern(thioredoxin_snapshot, example_snapshot, caplog):
    hbindex.snapshot.export(thioredoxin_snapshot, "slim", slim=True)
    old_counts = get_pattern_counts(example_snapshot)
    new_counts = get_pattern_counts(thioredoxin_snapshot)
    rows = hbindex.snapshot.diff(example_snapshot, "slim", setting=SETTING).to_pylist()
    expected = {
        (pattern, count, None, None) for pattern, count in old_counts.items() if new_counts[pattern] < 30 <= count
    }
    assert {tuple(row.values())[1:] for row in rows if row["change"] == "pattern no longer clustered"} == expected
    assert expected
    assert "pattern gone" not in {row["change"] for row in rows}
    assert "new_bonds is empty" in caplog.text


@pytest.mark.slow
def test_snapshot_does_not_differ_from_its_exports(example_snapshot, packed_snapshot):
    hbindex.snapshot.export(example_snapshot, "slim", slim=True)
    assert len(hbindex.snapshot.diff(example_snapshot, "slim", setting=SETTING)) == 0
    assert len(hbindex.snapshot.diff("slim", example_snapshot, setting=SETTING)) == 0
    changes = hbindex.snapshot.diff(example_snapshot, packed_snapshot, setting=SETTING)["change"].to_pylist()
    assert set(changes) <= {"centre moved"}


@pytest.mark.slow
def test_chain_is_not_revised_by_compression_or_by_the_version_that_read_it(thioredoxin_snapshot, example_snapshot):
    for location in (example_snapshot, extract_full_snapshot(1), extract_full_snapshot(2)):
        assert {change for change, _ in get_chain_changes(thioredoxin_snapshot, location)} == {"chain added"}


@pytest.mark.slow
def test_chain_is_revised_by_a_flipped_peptide(thioredoxin_snapshot, caplog):
    hbindex.build(write_flipped_peptide("flipped.cif"), index="flipped")
    assert get_chain_changes(thioredoxin_snapshot, "flipped") == [("chain revised", "2YOI_A")]
    hbindex.snapshot.export("flipped", "slim", slim=True)
    get_chain_changes(thioredoxin_snapshot, "slim")
    assert "compared only by sequence, CA atoms and bond count" in caplog.text
    for version in (1, 2):
        assert ("chain revised", "2YOI_A") in get_chain_changes(extract_full_snapshot(version), "flipped")


@pytest.mark.slow
def test_chain_is_revised_by_its_bonds():
    """As in an assembly: the same coordinates, with and without a neighbour."""
    columns = split_into_chains(THIOREDOXIN, [49])
    hbindex.build(build_structure(*columns, rows=slice(49), name="model"), index="isolated")
    hbindex.build(build_structure(*columns, name="model"), index="complex")
    assert get_chain_changes("isolated", "complex") == [("chain added", "model_B"), ("chain revised", "model_A")]
