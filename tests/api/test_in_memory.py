"""A structure in memory works wherever a path does."""

import inspect
from dataclasses import replace
from pathlib import Path

import gemmi
import pyarrow as pa
import pytest

import hbindex
from hbindex.structure.formats.writer import format_structure
from tests.helpers.samples import (
    CHEMOKINE,
    DEHYDROGENASE,
    EXAMPLES,
    THIOREDOXIN,
    get_atom_lines,
    replace_columns,
    translate_atom,
    write_lines,
)

READERS = {"hbindex": hbindex.read, "gemmi": lambda path: gemmi.read_structure(str(path))}
FUNCTIONS = [hbindex.bonds, hbindex.query, hbindex.topology, hbindex.validate, hbindex.rotamers, hbindex.evaluate]
FUNCTIONS += [hbindex.sequence.evaluate]


@pytest.fixture(scope="module")
def thioredoxin_snapshot(tmp_path_factory):
    path = tmp_path_factory.mktemp("snapshots") / "thioredoxin.duckdb"
    hbindex.build(THIOREDOXIN, index=path)
    return path


@pytest.mark.slow
@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: f"{function.__module__}.{function.__name__}")
def test_structure_in_memory_gives_the_same_result_as_its_file(function, reader, thioredoxin_snapshot):
    for path, options in ((DEHYDROGENASE, {}), (CHEMOKINE, {"model": 7})):
        if function is hbindex.evaluate:  # the built-in snapshot has the chemokine
            options["index"] = thioredoxin_snapshot
        if function is hbindex.sequence.evaluate and path == CHEMOKINE:  # it is a training chain
            with pytest.raises(hbindex.InputError, match="left out 1 chain"):
                function(READERS[reader](path), **options)
        else:
            expected = function(path, **options)
            if reader == "gemmi" and "file" in getattr(expected, "column_names", ()):  # gemmi keeps no path
                expected = expected.drop_columns("file").append_column("file", pa.nulls(len(expected), pa.string()))
            assert function(READERS[reader](path), **options) == expected


@pytest.mark.slow
def test_models_and_chains_are_selected_as_in_a_file(caplog):
    ensemble = hbindex.read(CHEMOKINE)
    assert ensemble.models == list(range(1, 31))
    assert hbindex.bonds(ensemble) == hbindex.bonds(CHEMOKINE)
    assert "used the first of 30 models" in caplog.text
    assert hbindex.bonds(ensemble, model="all") == hbindex.bonds(CHEMOKINE, model="all")
    assert hbindex.bonds(hbindex.read(CHEMOKINE, model=5)) == hbindex.bonds(CHEMOKINE, model=5)
    for options, expected_message in (({"model": 31}, "no model 31"), ({"chain": "Z"}, "no protein chain Z")):
        with pytest.raises(hbindex.InputError, match=f"2sdf.pdb.gz: {expected_message}"):
            hbindex.bonds(ensemble, **options)


def test_structures_mix_with_paths_and_are_not_modified():
    gemmi_structure = gemmi.read_structure(str(THIOREDOXIN))
    gemmi_structure[0][0].name = "heavy_chain"
    rows = hbindex.bonds(iter([gemmi_structure, hbindex.read(DEHYDROGENASE), CHEMOKINE]))
    assert rows["chain"].unique().to_pylist() == ["heavy_chain", "A"]
    assert rows["entry"].unique().to_pylist() == ["2YOI", "1emd_A", "2SDF"]
    assert gemmi_structure[0][0].name == "heavy_chain"


def test_empty_gemmi_structure_raises_input_error():
    with pytest.raises(hbindex.InputError, match="no atoms"):
        hbindex.bonds(gemmi.Structure())


@pytest.mark.slow
def test_build_from_structures_equals_build_from_files(example_snapshot):
    provenance = hbindex.build(map(hbindex.read, EXAMPLES.iterdir()), index="in_memory")
    assert provenance["content_hash"] == hbindex.snapshot.show(example_snapshot)["content_hash"]


@pytest.mark.slow
def test_designs_from_arrays_are_built_under_one_name():
    backbone = hbindex.read(DEHYDROGENASE).chains[0].backbone
    designs = [hbindex.Structure.from_backbone(backbone[start:][:60], "G" * 60) for start in (0, 100, 200)]
    hbindex.build(designs, index="designs")
    assert hbindex.sql("SELECT entry FROM chains", index="designs")[0].to_pylist() == [
        "structure",
        "structure#2",
        "structure#3",
    ]


@pytest.mark.slow
def test_edited_copies_of_one_file_are_different_structures():
    copies = [hbindex.read(THIOREDOXIN) for _ in range(2)]
    copies[1].chains[0].backbone[50:] += 0.1
    assert '"with the sequence of an indexed chain": 1' in hbindex.build(copies, index="x")["left_out"][0].as_py()


@pytest.mark.slow
def test_update_reads_a_file_of_which_only_one_chain_was_indexed():
    path = write_lines(
        [*get_atom_lines(40), *(replace_columns(translate_atom(line, 80), 22, "B") for line in get_atom_lines(50))]
    )
    hbindex.build(hbindex.read(path, chain="A"), index="old")
    assert hbindex.build(path, source="old", index="new")["chain_count"][0].as_py() == 2


@pytest.mark.slow
def test_generator_that_reuses_a_gemmi_structure_gives_every_frame():
    ensemble = gemmi.read_structure(str(CHEMOKINE))

    def generate_frames():
        frame = gemmi.Structure()
        for model in ensemble:
            del frame[:]
            frame.add_model(model)
            yield frame

    expected = hbindex.bonds(CHEMOKINE, model="all")["energy"]
    assert hbindex.bonds(generate_frames())["energy"] == expected
    assert len(hbindex.query(generate_frames())) == len(hbindex.validate(generate_frames())) == len(expected) == 738
    assert hbindex.rotamers(generate_frames(), top=1)["model"].unique().to_pylist() == list(range(1, 31))
    left_out = hbindex.build(generate_frames(), index="frames")["left_out"][0].as_py()
    assert '"with the sequence of an indexed chain": 29' in left_out


@pytest.mark.slow
@pytest.mark.parametrize("reused", ["structure", "file"])
def test_generator_that_overwrites_its_item_gives_every_frame(reused):
    def generate_frames():
        structure = hbindex.read(CHEMOKINE, model=1)
        for chain in hbindex.read(CHEMOKINE).chains:
            structure.chains[0].backbone[:] = chain.backbone
            Path("frame.pdb").write_text(format_structure([replace(chain, model=1)], ".pdb"))
            yield structure if reused == "structure" else "frame.pdb"

    assert hbindex.bonds(generate_frames())["energy"] == hbindex.bonds(CHEMOKINE, model="all")["energy"]


@pytest.mark.slow
def test_batches_consume_a_generator_on_demand():
    (chain,) = hbindex.read(DEHYDROGENASE).chains
    frames = (hbindex.Structure.from_backbone(chain.backbone + shift, chain.sequence) for shift in range(1000))
    assert next(filter(len, hbindex.bond_batches(frames)))
    assert inspect.getgeneratorlocals(frames)["shift"] < 500


def test_invalid_item_of_a_generator_raises_usage_error():
    with pytest.raises(hbindex.UsageError, match=r"`inputs=` takes .*, not 7"):
        hbindex.bonds(iter([THIOREDOXIN, 7]))
