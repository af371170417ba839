"""No command overwrites an input, a structure, a snapshot or a model."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

import hbindex
from hbindex.store.locations import PACKED_TABLE_NAMES, get_built_in_path
from hbindex.store.output_paths import validate_output_path
from hbindex.support.resources import get_data_path
from tests.helpers.samples import COMMAND, DEHYDROGENASE, THIOREDOXIN, get_atom_lines, write_lines

STRUCTURE = "\n".join(["EXPDTA    MODEL", *get_atom_lines(40)])
TOPOLOGY = '{"sequence": "AEELLKKA", "bonds": [{"donor": 5, "acceptor": 1}]}'
# The input's name, its content, and a command that reads IN and is told to write OUT.
COMMANDS = [
    ("m.pdb", STRUCTURE, "bonds IN -f tsv -o OUT"),
    ("m.txt", STRUCTURE, "query IN -o OUT"),
    ("t.json", TOPOLOGY, "query IN -o OUT"),
    ("m.json", STRUCTURE, "topology IN -o OUT"),
    ("m.html", STRUCTURE, "validate IN --report OUT"),
    ("m.pml", STRUCTURE, "validate IN --script OUT"),
    ("m.cif", STRUCTURE, "search IN -r 12-22 --superposed OUT"),
    ("m.txt", STRUCTURE, "sql novel --input IN -o OUT"),
    ("m.png", STRUCTURE, "evaluate IN --plot OUT"),
    ("m.pdb", STRUCTURE, "rotamers IN --build OUT --force"),
    ("m.txt", STRUCTURE, "paper IN -o OUT"),
    ("s.txt", "MKVLA", "sequence predict IN -o OUT"),
    ("s.txt", ">a\nMKVLA", "sequence predict one.fa --msa IN -o OUT"),
    ("q.txt", "SELECT 1", "sql --file IN -o OUT"),
    ("d.csv", "a\n1", "sql lengths --allow IN -o OUT"),
    ("l.txt", "2yoi", "fetch --chains IN --into d -o OUT"),
    ("l.txt", "2yoi", "fetch IN --into d -o OUT"),
]


@pytest.mark.slow
@pytest.mark.parametrize("path_form", ["same", "absolute", "symlink", "hard link", "linked directory"])
@pytest.mark.parametrize(("name", "content", "command"), COMMANDS, ids=[command for _, _, command in COMMANDS])
def test_output_does_not_overwrite_an_input(name, content, command, path_form, run_cli):
    input_path = write_lines([content], f"in/{name}")
    output_path = Path(name)
    write_lines([">a", "MKVLA"], "one.fa")
    if path_form == "symlink":
        output_path.symlink_to(input_path)
    elif path_form == "hard link":
        output_path.hardlink_to(input_path)
    else:
        Path("link").symlink_to("in")
        output_path = {
            "same": input_path,
            "absolute": input_path.absolute(),
            "linked directory": Path("link/../link", name),
        }[path_form]
    error = run_cli(*({"IN": input_path, "OUT": output_path}.get(word, word) for word in command.split()), code=1).err
    assert name in error
    assert "not overwritten" in error
    assert input_path.read_text() == output_path.read_text() == content + "\n"


@pytest.mark.slow
def test_output_does_not_overwrite_indirect_inputs(run_cli):
    input_path = write_lines([TOPOLOGY], "in/t.json")
    assert "one of the inputs" in run_cli("query", "in", "-o", input_path, code=1).err
    model = shutil.copy(get_data_path("turn_pairs.parquet"), "in")
    assert (
        "one of the inputs" in run_cli("sequence", "turns", "--pairs", "PX", "--models", "in", "-o", model, code=1).err
    )
    for command, content in ((["sequence", "predict", "-"], "MKVLA"), (["sql"], "SELECT 1")):
        with write_lines([content], "s.txt").open() as stream:
            process = subprocess.run([*COMMAND, *command, "-o", "s.txt"], stdin=stream, capture_output=True)
        assert (process.returncode, Path("s.txt").read_text()) == (1, content + "\n")


@pytest.mark.slow
def test_python_functions_do_not_overwrite_an_input():
    input_path = write_lines([STRUCTURE], "m.pdb")
    with pytest.raises(hbindex.HbindexError, match="one of the inputs"):
        hbindex.rotamers(".", build=input_path, force=True, on_error=lambda _: None)
    assert len(hbindex.rotamers(THIOREDOXIN, build=input_path, force=True)) > 0  # not an input here


@pytest.mark.slow
def test_sql_cannot_write_a_file_that_it_may_read(run_cli):
    write_lines(["a", "1"], "d.csv")
    for sql in ("COPY (SELECT 2) TO 'd.csv' (USE_TMP_FILE false)", "ATTACH 'd.csv'"):
        assert "--allow" in run_cli("sql", sql, "--allow", "d.csv", code=1).err
    sql = "CREATE TEMP TABLE t (a INT); COPY t FROM 'd.csv'; FROM t"
    assert run_cli("sql", sql, "--allow", "d.csv").rows == [{"a": "1"}]


@pytest.mark.slow
def test_unrelated_structures_and_snapshots_are_not_overwritten(run_cli, example_snapshot):
    other = write_lines([STRUCTURE], "other.pdb")
    Path("other.png").symlink_to(other)
    for options in (["--output", other], ["--output", example_snapshot], ["--plot", "other.png"]):
        assert "not overwritten" in run_cli("pattern", "0a:a_-4", *options, code=1).err
    assert "--force" in run_cli("rotamers", THIOREDOXIN, "--build", other, code=1).err
    assert other.read_text() == STRUCTURE + "\n"
    for _ in range(2):  # the same result again loses nothing
        run_cli("rotamers", THIOREDOXIN, "--build", "built.pdb")
    run_cli("rotamers", DEHYDROGENASE, "--build", "built.pdb", code=1)


@pytest.mark.slow
@pytest.mark.parametrize("path_form", ["direct", "symlink", "linked directory", "linked table"])
def test_files_of_a_packed_snapshot_are_not_overwritten(path_form, packed_snapshot, run_cli):
    directory = Path(shutil.copytree(packed_snapshot.parent, "pk"))
    Path("alias").symlink_to(directory)
    for name in PACKED_TABLE_NAMES:
        table_path = directory / f"{name}.parquet"
        output_path = table_path
        if path_form == "symlink":
            output_path = Path(f"{name}.tsv")
            output_path.symlink_to(table_path)
        elif path_form == "linked directory":
            output_path = Path("alias", table_path.name)
        elif path_form == "linked table":
            table_path.symlink_to(table_path.rename(f"{name}.blob").absolute())
        assert "part of a packed snapshot" in run_cli("bonds", THIOREDOXIN, "-o", output_path, code=1).err
    Path("figure.png").symlink_to(table_path)
    assert "part of a packed snapshot" in run_cli("pattern", "0a:a_-4", "--plot", "figure.png", code=1).err
    run_cli("snapshot", "verify", directory / packed_snapshot.name)


def test_replacing_a_hard_link_leaves_the_packed_snapshot_intact(packed_snapshot, run_cli):
    directory = Path(shutil.copytree(packed_snapshot.parent, "pk"))
    Path("rows.parquet").hardlink_to(directory / "packed_bonds.parquet")
    run_cli("bonds", THIOREDOXIN, "-o", "rows.parquet")
    run_cli("snapshot", "verify", directory / packed_snapshot.name)


def test_built_in_data_is_rejected_as_output():
    """It calls only the check, so that a failure cannot damage the installation."""
    models = [*get_data_path("").glob("*.onnx"), *get_data_path("").glob("*.parquet")]
    for path in [*models, *get_built_in_path().parent.iterdir()]:
        with pytest.raises(hbindex.HbindexError, match="not overwritten"):
            validate_output_path(path, overwrite_model=True)


@pytest.mark.slow
def test_trained_models_are_not_overwritten(example_snapshot, run_cli):
    hbindex.train(output="models", index=example_snapshot, only="tables")
    hbindex.train(output="models", index=example_snapshot, only="tables", force=True)
    for name in ("rotamers.parquet", "precedents.onnx"):
        shutil.copy(get_data_path(name), "models")
    for model in Path("models").iterdir():
        link = Path(f"{model.stem}.tsv")
        link.symlink_to(model)
        for output_path in (model, link):
            assert "is a trained model" in run_cli("bonds", THIOREDOXIN, "-f", "tsv", "-o", output_path, code=1).err


def test_earlier_results_are_replaced(packed_snapshot, example_snapshot, run_cli):
    shutil.copytree(packed_snapshot.parent, "pk")
    shutil.copy(example_snapshot, ".")
    for _ in range(2):
        run_cli("sequence", "turns", "--pairs", "X-X", "-o", "turn_pairs.parquet")
        run_cli("sequence", "propensities", "-o", "propensities.parquet")
        for name in ("rows.parquet", "pk/rows.parquet", "templates.parquet", "rotamers.parquet"):
            run_cli("bonds", THIOREDOXIN, "-o", name)


def test_two_outputs_cannot_share_a_file(run_cli):
    assert (
        "two outputs" in run_cli("validate", THIOREDOXIN, "-f", "tsv", "-o", "x.html", "--report", "x.html", code=1).err
    )


@pytest.mark.slow
def test_failure_keeps_the_old_file_and_leaves_no_partial_file(run_cli):
    Path("old.tsv").write_text("kept")
    run_cli("query", "missing.pdb", "--output", "old.tsv", code=1)
    run_cli("sql", "SELECT if(range < 300000, 1, error('late')) FROM range(400000)", "--output", "old.tsv", code=1)
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("old.tsv", "kept")]


def test_replaced_file_keeps_its_mode_and_symlinks(run_cli):
    private = write_lines(["old"], "x" * 250 + ".tsv")
    private.chmod(0o640)
    Path("link.tsv").symlink_to(private)
    run_cli("sql", "SELECT 1 AS a", "--output", "link.tsv")
    assert (private.read_text(), private.stat().st_mode & 0o777) == ("a\n1\n", 0o640)


@pytest.mark.parametrize("mode", ["a", "w"])
@pytest.mark.parametrize("linked", [False, True])
def test_output_to_a_file_descriptor_continues_at_its_offset(mode, linked, run_cli):
    with Path("log").open(mode) as log:
        print("before", file=log, flush=True)
        Path("link").symlink_to(f"/dev/fd/{log.fileno()}")
        run_cli("sql", "SELECT 1 AS a", "--output", "link" if linked else f"/dev/fd/{log.fileno()}")
        os.write(log.fileno(), b"after\n")
    assert Path("log").read_text() == "before\na\n1\nafter\n"
