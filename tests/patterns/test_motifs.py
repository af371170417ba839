"""Motif names, in the ``motif`` column and in the ``motifs`` query."""

from collections import Counter

import gemmi
import numpy as np
import pytest

import hbindex
from hbindex.patterns.topology_file import from_document
from tests.helpers.pattern_strings import format_pattern_strings
from tests.helpers.samples import EXAMPLES, THIOREDOXIN, build_hairpin_ring, build_structure, split_into_chains

# Hutchinson and Thornton's φ and ψ of the two middle residues.
PUBLISHED_TURN_ANGLES = {
    "I": (-60, -30, -90, 0),
    "II": (-60, 120, 80, 0),
    "I'": (60, 30, 90, 0),
    "II'": (60, -120, -80, 0),
}


def get_motifs(source):
    """Return the motif of each bond of ``source``, by its chain, donor and acceptor."""
    return {(row["chain"], row["donor"], row["acceptor"]): row["motif"] for row in hbindex.bonds(source).to_pylist()}


def get_motifs_by_residues(source):
    """Return the motif of each bond of ``source`` by its donor and acceptor, ignoring chains."""
    return {(donor, acceptor): motif for (_, donor, acceptor), motif in get_motifs(source).items()}


@pytest.mark.parametrize(
    ("entry", "donor", "acceptor", "motif"),
    [
        ("2yoi", 71, 66, "Schellman cap"),
        ("2yoi", 70, 67, "Schellman cap"),
        ("2yoi", 42, 38, "alpha helix"),
        ("2pr5", 50, 47, "3-10 helix"),
        ("2yoi", 31, 28, "beta turn I"),
        ("2yoi", 84, 81, "beta turn I'"),
        ("1v5i", 41, 38, "beta turn II"),
        ("6ekg", 63, 61, "gamma turn"),
        ("2yoi", 79, 87, "beta bulge"),
        ("2yoi", 86, 79, "beta bulge"),
        ("2yoi", 24, 78, "antiparallel sheet"),
        ("2yoi", 25, 55, "parallel sheet"),
        ("2yoi", 52, 48, None),  # i+4→i, but not repeated
    ],
)
def test_known_bonds_of_the_examples_have_the_expected_motif(entry, donor, acceptor, motif):
    assert get_motifs_by_residues(hbindex.example(entry))[str(donor), str(acceptor)] == motif


@pytest.mark.parametrize(
    ("entry", "bond", "motif"),
    [
        ("1a8e", ("A", "129", "124"), "pi helix"),
        ("1a8d", ("A", "136", "133"), "beta turn II'"),
        ("1ag9", ("A", "138", "135"), "beta turn"),
    ],
)
def test_rare_motifs_are_named_in_reference_entries(entry, bond, motif, reference_data_directory):
    assert get_motifs(next((reference_data_directory / "entries").glob(f"{entry}.*")))[bond] == motif


def check_turn_types(paths):
    """Assert that each β-turn in ``paths`` has the type that gemmi's angles imply. Return the names that occur."""
    observed_motifs = set()
    for path in paths:
        structure = gemmi.read_structure(str(path))
        structure.remove_alternative_conformations()
        for (name, _, acceptor), motif in get_motifs(path).items():
            if (motif or "").startswith("beta turn"):
                chain = structure[0][name]
                start = [str(residue.seqid) for residue in chain].index(acceptor)
                run = [chain[start + step] for step in range(4)]
                angles = np.degrees([*gemmi.calculate_phi_psi(*run[:3]), *gemmi.calculate_phi_psi(*run[1:])])
                is_trans = abs(np.degrees(gemmi.calculate_omega(run[1], run[2]))) > 90
                expected_types = []
                for turn_type, ideal_angles in PUBLISHED_TURN_ANGLES.items():
                    deviations = np.sort(np.abs((angles - ideal_angles + 180) % 360 - 180))
                    if is_trans and deviations[2] <= 30 and deviations[3] <= 45:
                        expected_types.append(turn_type)
                assert motif == " ".join(["beta turn", *expected_types]), (path, acceptor)
                observed_motifs.add(motif)
    return observed_motifs


def test_turn_types_are_within_the_published_ranges():
    assert len(check_turn_types(EXAMPLES.glob("*.cif.gz"))) == 3


def test_turn_types_of_reference_entries_are_within_the_published_ranges(reference_data_directory):
    assert len(check_turn_types(sorted((reference_data_directory / "entries").glob("1a*.pdb.gz")))) == 5


@pytest.mark.slow
def test_topology_has_the_same_motifs_without_turn_types():
    expected = [name and name.rstrip("I' ") for name in hbindex.bonds(THIOREDOXIN)["motif"].to_pylist()]
    assert hbindex.query(hbindex.topology(THIOREDOXIN), method="learned")["motif"].to_pylist() == expected


def test_interchain_sheets_are_named():
    original = get_motifs_by_residues(build_structure(*split_into_chains(THIOREDOXIN, [])))
    split = get_motifs_by_residues(build_structure(*split_into_chains(THIOREDOXIN, [19, 49, 73])))
    sheet_bonds = [bond for bond in split if "sheet" in (original[bond] or "")]
    assert len(sheet_bonds) == 21
    assert {bond: split[bond] for bond in sheet_bonds} == {bond: original[bond] for bond in sheet_bonds}


def test_motifs_are_independent_of_the_first_residue_of_a_ring():
    ring = build_hairpin_ring()
    assert get_motifs(build_structure(*(np.roll(array, 9, axis=0) for array in ring))) == get_motifs(
        build_structure(*ring)
    )


def get_row_name(motif):
    """Return the row of the ``motifs`` query that counts ``motif``."""
    return "beta turn, any type" if (motif or "").startswith("beta turn") else motif


def query_motif_counts(snapshot_location):
    rows = hbindex.sql("motifs", index=snapshot_location).to_pylist()
    return Counter({row["motif"]: row["occurrences"] for row in rows if row["motif"] != "beta hairpin"})


def count_motif_column(rows):
    return Counter(get_row_name(motif) for motif in rows["motif"].drop_null().to_pylist())


@pytest.mark.slow
def test_sql_motif_counts_match_the_motif_column():
    split_structure = build_structure(*split_into_chains(THIOREDOXIN, [19, 49, 73]), name="pieces")
    # Each ring starts at another residue, so each rule meets the link that closes it.
    rings = [
        build_structure(*(np.roll(array, shift, axis=0) for array in build_hairpin_ring()), name=f"ring{shift}")
        for shift in range(17)
    ]
    hbindex.build([split_structure, *rings], index="mixed")
    rows = hbindex.bonds([split_structure, *rings])
    assert rows["length"].null_count > 10
    assert hbindex.sql("SELECT count(*) AS n FROM stored_chains WHERE ring", index="mixed")["n"][0].as_py() == 17
    assert query_motif_counts("mixed") == count_motif_column(rows)


@pytest.mark.slow
def test_sql_motifs_counts_only_the_bonds_of_indexed_chains():
    split_structure = build_structure(*split_into_chains(THIOREDOXIN, [19, 49, 73]))
    hbindex.build(split_structure, index="one", chain="B")
    rows = hbindex.bonds(split_structure)
    assert query_motif_counts("one") == count_motif_column(rows.filter(np.array(rows["chain"]) == "B"))


@pytest.mark.slow
@pytest.mark.parametrize("snapshot_fixture", ["example_snapshot", "packed_snapshot"])
def test_sql_motifs_gives_the_commonest_pattern(snapshot_fixture, request):
    snapshot_path = request.getfixturevalue(snapshot_fixture)
    assert query_motif_counts(snapshot_path) == count_motif_column(hbindex.bonds(EXAMPLES))
    patterns = Counter()
    for path in EXAMPLES.iterdir():
        strings = format_pattern_strings(from_document(hbindex.topology(path)).topology, 2, 0, -1, 1)
        names = hbindex.bonds(path)["motif"].to_pylist()
        patterns.update(string for string, name in zip(strings, names, strict=True) if name == "antiparallel sheet")
    (sheet,) = (
        row for row in hbindex.sql("motifs", index=snapshot_path).to_pylist() if row["motif"] == "antiparallel sheet"
    )
    assert patterns[sheet["pattern"]] == sheet["pattern_occurrences"] == max(patterns.values())


@pytest.mark.slow
def test_sql_motifs_has_no_counts_without_bonds(example_snapshot, caplog):
    hbindex.snapshot.export(example_snapshot, "slim", slim=True)
    slim = hbindex.sql("motifs", index="slim")
    full = hbindex.sql("motifs", index=example_snapshot)
    assert slim.schema == full.schema
    assert slim.select(["motif", "bonds"]) == full.select(["motif", "bonds"])
    assert slim["occurrences"].null_count == len(slim)
    assert slim["pattern_occurrences"][0] == full["pattern_occurrences"][0]
    assert "`occurrences` is empty" in caplog.text
