"""Inputs that share a header id or a stem are distinguished by file name."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import hbindex
from hbindex.cli import output
from hbindex.structure.file_labels import build_file_labels
from hbindex.structure.formats.writer import format_structure
from tests.helpers.samples import CHEMOKINE, THIOREDOXIN, rotate_peptide_units, write_lines

(CHAIN,) = hbindex.read(THIOREDOXIN).chains
CASES = [(command, "versions") for command in ("query", "validate --by-chain", "validate --by-peptide")]
CASES += [(command, case) for command in ("bonds", "validate") for case in ("versions", "chains", "stem")]


def save_model(path, entry, chain_name, flipped_peptide_index):
    chain = replace(
        CHAIN, name=chain_name, backbone=rotate_peptide_units(CHAIN.backbone, [flipped_peptide_index], 180), atoms=None
    )
    return write_lines([f"HEADER{entry:>60}", format_structure([chain], ".pdb")], path)


@pytest.fixture(params=["versions", "chains", "stem"])
def paths(request):
    match request.param:
        case "versions":
            return [save_model("before.pdb", "1ABC", "A", 23), save_model("after.pdb", "1ABC", "A", 40)]
        case "chains":
            return [save_model("first.pdb", "1ABC", "A", 23), save_model("second.pdb", "1ABC", "B", 40)]
        case _:
            return [save_model("r1/x.pdb", "1ABC", "A", 23), save_model("r2/x.pdb", "2XYZ", "A", 40)]


@pytest.mark.slow
@pytest.mark.parametrize(("command", "paths"), CASES, indirect=["paths"])
@pytest.mark.usefixtures("small_default_snapshot")
def test_every_row_names_its_file_from_the_first_page_on(command, paths, run_cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr(output, "_ROWS_PER_PAGE", 20)
    text = run_cli(*command.split(), *paths, "-f", "table").out
    assert max(map(len, text.splitlines())) <= 80
    assert len(re.findall("(?m)^─", text)) == (2 if command == "validate" else 1)
    for path in paths:
        if command == "validate":
            flipped = "VAL 24 – ASP 25" if path == paths[0] else "[A-Z]{3} 41 – "
            assert re.search(rf"{path} +[AB] +poor", text)
            assert re.search(rf"{path} +[AB] +{flipped}", text)
        else:
            assert text.count(str(path)) == len(run_cli(*command.split(), path).rows)


@pytest.mark.slow
def test_log_report_and_scripts_name_the_files(paths, run_cli):
    log_text = run_cli(
        "validate", *paths, "--report", "r.html", *(f"--script=s.{suffix}" for suffix in ("pml", "cxc", "py"))
    ).err
    page = Path("r.html").read_text(encoding="utf-8")
    for number, path in enumerate(paths, 1):
        assert re.search(rf"\({path}\) chain [AB]: poor", log_text)
        for element in ('table id="verdicts"', 'table id="suspects"', "select", "h3"):
            contents = re.findall(rf"(?s)<{element}(.*?)</{element.split()[0]}>", page)
            assert f"({path})" in "".join(contents)
        model_name = f"s{number}_" + re.sub(r"\W", "_", str(path))
        for script in ("s.pml", "s.cxc", "s.py"):
            assert re.search(rf"{model_name} [AB] .* turn", Path(script).read_text())


def test_distinct_names_need_no_file_column(run_cli):
    shutil.copy(CHEMOKINE, "renamed.pdb.gz")
    assert "renamed" not in run_cli("bonds", THIOREDOXIN, "renamed.pdb.gz", "-f", "table").out


@pytest.mark.slow
def test_log_names_the_model_of_an_ensemble(run_cli):
    assert "2SDF model 2 chain A: " in run_cli("validate", CHEMOKINE, "--model", "all").err


@pytest.mark.parametrize(
    ("sources", "expected"),
    [
        ([("1ABC", "/x/a.pdb"), ("2XYZ", "/x/b.pdb"), ("array", None)], []),
        ([("1ABC#2", "/x/a.pdb")], ["a.pdb"]),
        ([("1ABC", "/x/a.pdb"), ("2XYZ", "/x/a.cif.gz")], ["a.pdb", "a.cif.gz"]),
        (
            [("a", "/x/1/out/a.pdb"), ("a#2", "/x/2/out/a.pdb"), ("b", "/x/b.pdb")],
            ["1/out/a.pdb", "2/out/a.pdb", "b.pdb"],
        ),
        ([("a", "a.pdb"), ("a#2", "old/a.pdb")], ["a.pdb", "old/a.pdb"]),
    ],
)
def test_label_is_the_shortest_distinct_path_suffix(sources, expected):
    labels = build_file_labels(sources)
    assert [labels[file] for _, file in sources if file in labels] == expected
