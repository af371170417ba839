"""The rotamer library, and side chains built from it."""

from collections import Counter
from pathlib import Path

import gemmi
import numpy as np
import pytest

import hbindex
from hbindex.modelling.rotamer_library import CHI_WELLS, classify_rotamers, count_rotamers, get_rotamer_names
from tests.helpers.samples import CHEMOKINE, DEHYDROGENASE, THIOREDOXIN, write_lines


def test_most_probable_rotamer_depends_on_phi_and_psi():
    helix_rotamer = hbindex.rotamers(residue="Thr", phi=-62, psi=-43).to_pylist()[0]
    strand_rotamer = hbindex.rotamers(residue="Thr", phi=-120, psi=165).to_pylist()[0]
    assert (helix_rotamer["rotamer"], strand_rotamer["rotamer"]) == ("m", "p")
    assert helix_rotamer["chi1"] == pytest.approx(-60, abs=8)
    assert 3 < helix_rotamer["spread1"] < 15


@pytest.mark.parametrize("letter", list(CHI_WELLS))
def test_estimate_is_a_distribution_in_an_unpopulated_region(letter):
    table = hbindex.rotamers(residue=letter, phi=120, psi=-100)
    assert sum(table["probability"].to_pylist()) == pytest.approx(1, abs=0.01)
    chi_means = np.stack([table[column].to_numpy() for column in ("chi1", "chi2", "chi3", "chi4")], axis=1)
    names_of_means = [get_rotamer_names(letter)[index] for index in classify_rotamers(letter, chi_means)]
    assert names_of_means == table["rotamer"].to_pylist()


@pytest.mark.slow
def test_sql_and_python_classify_rotamers_identically(example_snapshot):
    sql_counts = Counter()
    with hbindex.Snapshot(example_snapshot) as snapshot:
        for row in count_rotamers(snapshot).to_pylist():
            rotamer_name = get_rotamer_names(row["letter"])[row["rotamer"]]
            if row["letter"] == "K":
                sql_counts[rotamer_name] += row["occurrences"]
    rows = hbindex.rotamers([DEHYDROGENASE, CHEMOKINE], top=1).to_pylist()
    python_counts = Counter(
        row["observed_rotamer"] for row in rows if row["name"] == "LYS" and None not in (row["phi"], row["psi"])
    )
    assert python_counts == sql_counts


@pytest.mark.slow
@pytest.mark.parametrize("file_name", ["built.pdb", "built.cif"])
def test_built_side_chains_have_the_most_probable_angles_on_the_same_backbone(file_name):
    hbindex.rotamers(THIOREDOXIN, build=file_name)
    assert hbindex.bonds(file_name).drop(["entry", "file"]) == hbindex.bonds(THIOREDOXIN).drop(["entry", "file"])
    for row in hbindex.rotamers(file_name, top=1).to_pylist():
        assert row["observed_rotamer"] == row["rotamer"]
        assert abs((row["observed_chi1"] - row["chi1"] + 180) % 360 - 180) < 0.5


@pytest.mark.slow
@pytest.mark.parametrize("evaluate", [False, True])
def test_schema_is_unchanged_when_every_input_fails(evaluate):
    errors = []
    rows = hbindex.rotamers(write_lines(["not a structure"]), evaluate=evaluate, on_error=errors.append)
    assert (len(rows), len(errors)) == (0, 1)
    assert rows.schema == hbindex.rotamers(DEHYDROGENASE, evaluate=evaluate).schema


def rename_residue(chain):
    chain[5].name = "A1AAA"


def rename_chain(chain):
    chain.name = "AB"


def renumber_residues(chain):
    for residue in chain:
        residue.seqid.num += 9990


def translate_atoms(chain):
    for residue in chain:
        for atom in residue:
            atom.pos.x -= 2000


def raise_b_factor(chain):
    chain[5]["CA"][0].b_iso = 1200


@pytest.mark.slow
@pytest.mark.parametrize(
    ("edit_chain", "expected_cause"),
    [
        (rename_residue, "residue name A1AAA"),
        (rename_chain, "chain id AB"),
        (renumber_residues, "residue number 10000"),
        (translate_atoms, "coordinate -"),
        (raise_b_factor, "B factor 1200"),
    ],
)
def test_value_that_overflows_pdb_columns_is_rejected(edit_chain, expected_cause):
    structure = gemmi.read_structure(str(THIOREDOXIN))
    edit_chain(structure[0][0])
    with pytest.raises(hbindex.InputError, match=f"cannot hold the {expected_cause}.*write a .cif"):
        hbindex.rotamers(structure, build="built.pdb")
    assert not Path("built.pdb").exists()
    hbindex.rotamers(structure, build="built.cif")
    assert hbindex.bonds("built.cif").drop(["entry", "file"]) == hbindex.bonds(structure).drop(["entry", "file"])
