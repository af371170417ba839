"""``Structure.from_backbone`` reads arrays by the same rules as a file."""

import numpy as np
import pytest

import hbindex
from hbindex import Structure
from hbindex.support import arrow
from tests.helpers.samples import (
    CHEMOKINE,
    DEHYDROGENASE,
    get_atom_lines,
    get_atom_name,
    get_residue_number,
    replace_columns,
    write_lines,
)

(CHAIN,) = hbindex.read(DEHYDROGENASE).chains
BACKBONE = CHAIN.backbone[:120]
SEQUENCE = CHAIN.sequence[:120]
BOX_LENGTHS = [70, 80, 90]


def compute_array_bonds(coordinates=BACKBONE, sequence=SEQUENCE, **options):
    structure = Structure.from_backbone(coordinates, sequence, name="edited", **options)
    return hbindex.bonds(structure, model="all").drop("file")


def compute_file_bonds(lines):
    return hbindex.bonds(write_lines(lines)).drop("file")


def test_sequence_may_be_letters_or_residue_names():
    expected = compute_file_bonds(get_atom_lines())
    assert compute_array_bonds() == expected
    assert compute_array_bonds(BACKBONE.tolist(), SEQUENCE.lower()) == expected
    assert compute_array_bonds(sequence=CHAIN.residue_names[:120].astype(str)) == expected


@pytest.mark.slow
@pytest.mark.usefixtures("small_default_snapshot")
def test_frames_become_models():
    ensemble = hbindex.read(CHEMOKINE)
    frames = np.stack([chain.backbone for chain in ensemble.chains])
    trajectory = Structure.from_backbone(frames, ensemble.chains[0].sequence, name="2SDF")
    assert hbindex.query(trajectory, model="all").drop("file") == hbindex.query(CHEMOKINE, model="all").drop("file")


def test_chain_ids_numbers_and_missing_atoms_match_a_file():
    lines = [
        replace_columns(line, 22, "AB"[get_residue_number(line) > 25])
        for line in get_atom_lines()
        if get_residue_number(line) not in (60, 61)
    ]
    lines = [line for line in lines if (get_residue_number(line), get_atom_name(line)) not in ((18, "O"), (90, "CA"))]
    coordinates = BACKBONE.copy()
    coordinates[[59, 60]] = np.nan
    coordinates[17, 3] = np.nan
    coordinates[89, 1] = np.nan
    actual = compute_array_bonds(coordinates, chains="A" * 25 + "B" * 95, numbers=range(1, 121))
    assert actual == compute_file_bonds(lines)


def test_default_numbers_restart_in_each_chain():
    last_donor = int(compute_array_bonds()["donor"][-1].as_py())
    assert compute_array_bonds(chains=["A"] * 25 + ["B"] * 95)["donor"][-1].as_py() == str(last_donor - 25)


def test_oxygens_are_placed_in_every_frame():
    expected = compute_file_bonds([line for line in get_atom_lines() if get_atom_name(line) != "O"]).drop(["model"])
    actual = compute_array_bonds(np.stack([BACKBONE[:, :3]] * 2)).drop(["model"])
    assert actual.to_pylist() == expected.to_pylist() * 2


def test_frames_with_different_breaks_and_missing_atoms_are_independent():
    frames = BACKBONE + np.random.default_rng(0).normal(0, 0.05, (9, *BACKBONE.shape))
    frames[[2, 5], 70:] += 9  # a break
    frames[3, 17:20] = 0
    frames[[4, 7], 30, 3] = np.nan
    expected = []
    for model, frame in enumerate(frames, 1):
        expected += [row | {"model": model} for row in compute_array_bonds(frame).to_pylist()]
    assert compute_array_bonds(frames).to_pylist() == expected


@pytest.mark.parametrize(
    "periodic_box",
    [BOX_LENGTHS, [*BOX_LENGTHS, 90, 90, 90], np.diag(BOX_LENGTHS), [BOX_LENGTHS] * 3, [np.diag(BOX_LENGTHS)] * 3],
)
def test_wrapped_frames_are_unwrapped(periodic_box):
    centred = BACKBONE - BACKBONE.mean(axis=(0, 1))
    wrapped_by_atom = centred % BOX_LENGTHS
    wrapped_by_residue = centred - centred[:, 1:2] // BOX_LENGTHS * BOX_LENGTHS
    frames = np.stack([wrapped_by_atom, wrapped_by_residue, wrapped_by_residue])
    actual = compute_array_bonds(frames, box=periodic_box)
    expected = compute_array_bonds([BACKBONE] * 3)
    assert actual.select(range(10)) == expected.select(range(10))
    assert np.allclose(arrow.read_vectors(actual, "observed"), arrow.read_vectors(expected, "observed"), atol=2e-6)


@pytest.mark.slow
def test_side_chains_can_be_built_on_arrays():
    hbindex.rotamers(Structure.from_backbone([BACKBONE, BACKBONE], SEQUENCE), model=2, build="built.pdb")
    assert hbindex.bonds("built.pdb").select(range(2, 14)) == compute_array_bonds().select(range(2, 14))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"coordinates": BACKBONE.reshape(-1, 3)}, "`coordinates=` has the shape"),
        ({"coordinates": "x.pdb"}, "`coordinates=` takes an array"),
        ({"coordinates": BACKBONE / 10}, "nm"),
        ({"coordinates": BACKBONE * np.nan}, "no protein chain"),
        ({"sequence": SEQUENCE[1:]}, "`sequence=` has 119 items"),
        ({"sequence": None}, "`sequence=`"),
        ({"sequence": "-" * 120}, "`sequence=` takes letters"),
        ({"chains": ["A", "B"]}, "`chains=` has 2 items"),
        ({"numbers": [0.5] * 120}, "`numbers=` takes 32-bit integers, not 0.5"),
        ({"box": [7, 8, 9]}, "in Å"),
        ({"coordinates": [BACKBONE, BACKBONE], "box": [BOX_LENGTHS, [7, 8, 9]]}, "in Å"),
        ({"box": [70, 80]}, "`box=` has the shape"),
    ],
)
def test_invalid_argument_raises_an_error_with_the_cause(options, message):
    with pytest.raises(hbindex.HbindexError, match=message):
        compute_array_bonds(**options)
