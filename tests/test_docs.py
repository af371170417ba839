"""The docs say what the code does."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from typer.main import get_command

import hbindex
from hbindex.cli.main import make_app
from hbindex.support.resources import get_sql_path

ROOT = Path(__file__).parents[1]
PAGES = [
    ROOT / "README.md",
    ROOT / "data/README.md",
    ROOT / "benchmarks/README.md",
    *sorted((ROOT / "docs").glob("*.md")),
]
MANUAL = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)
PAGES_WITH_COMMANDS = ["../README.md", "tutorial.md", "search.md", "validation.md", "sql.md", "sequence.md"]


def extract_code_blocks(page_name, language):
    page_text = (ROOT / "docs" / page_name).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", page_text, re.DOTALL)


def find_python_block(substring):
    (block,) = [block for block in extract_code_blocks("python.md", "python") if substring in block]
    return block


def run_shell_commands(commands):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    process = subprocess.run(["bash", "-e", "-c", commands], env=environment, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return process


def list_command_words(command, prefix=""):
    """Yield the name of each subcommand of `command`, and each long option."""
    for name, subcommand in getattr(command, "commands", {}).items():
        yield f"{prefix}{name}"
        yield from list_command_words(subcommand, f"{prefix}{name} ")
    for parameter in command.params:
        yield from (option for option in parameter.opts if option.startswith("--"))


@pytest.mark.slow
@pytest.mark.parametrize("page_name", PAGES_WITH_COMMANDS)
def test_documented_commands_run(page_name):
    Path("data").symlink_to(ROOT / "data")
    for block in extract_code_blocks(page_name, "sh"):
        if "pip install" in block:  # CI runs these, in an environment of their own
            assert block.strip() in (ROOT / ".ci/run").read_text(encoding="utf-8")
            continue
        process = run_shell_commands(block)
        assert len(process.stdout.splitlines()) > 2, block
        assert "788 settings" not in process.stderr, block


@pytest.mark.slow
def test_readme_shows_real_output(run_cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    (expected,) = extract_code_blocks("../README.md", "text")
    assert run_cli("query", hbindex.example("2yoi"), "--format", "table").out.startswith(expected)


@pytest.mark.slow
def test_documented_python_runs():
    namespace = {}
    for block in extract_code_blocks("python.md", "python"):
        if "mdtraj" not in block:
            exec(block, namespace)
    assert len(namespace["matches"]) == len(namespace["rows"]) > 0
    assert namespace["by_year"][1].to_numpy().sum() == len(namespace["hits"])


@pytest.mark.external
@pytest.mark.client
def test_documented_trajectory_gives_the_bonds_of_its_file():
    pytest.importorskip("mdtraj")
    namespace = {}
    exec(find_python_block("mdtraj"), namespace)
    columns = ["model", "chain", "donor", "acceptor", "dssp"]
    assert namespace["rows"].select(columns) == hbindex.bonds(hbindex.example("2sdf"), model="all").select(columns)


@pytest.mark.slow
def test_documented_result_objects_have_rows():
    namespace = {}
    exec(find_python_block("validate_structures"), namespace)
    assert namespace["worst"]["p_value"] < 0.01
    assert len(namespace["preferred"]) > 0


def test_persistence_recipe_counts_each_chains_bond_separately():
    (chain,) = hbindex.read(hbindex.example("2yoi")).chains
    coordinates = np.concatenate([chain.backbone, chain.backbone + 100])
    chain_ids = np.repeat(["A", "B"], len(chain.sequence))
    dimer = hbindex.Structure.from_backbone(coordinates, chain.sequence * 2, chains=chain_ids)
    namespace = {"rows": hbindex.bonds(dimer)}
    exec(find_python_block("mdtraj").splitlines()[-1], namespace)
    assert namespace["persistence"]["model_count"].to_pylist() == [1] * 124


def test_every_command_option_and_named_query_is_documented():
    code_spans = [match[2] for match in re.finditer(r"(`+)(.+?)\1", MANUAL, re.DOTALL)]
    code = "\n".join(" ".join(span.split()) for span in code_spans)
    words = [
        *list_command_words(get_command(make_app())),
        *(path.stem for path in get_sql_path("queries").glob("*.sql")),
    ]
    assert [word for word in words if not re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", code)] == []


def test_links_resolve():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\(([\w./]+)(?:#([\w-]+))?\)", page.read_text(encoding="utf-8")):
            headings = re.findall(r"^#+ (.*)", (page.parent / target).read_text("utf-8", "replace"), re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
            assert not anchor or anchor in anchors


@pytest.mark.slow
def test_development_page_shows_real_stored_row():
    Path("data").symlink_to(ROOT / "data")
    (commands,) = extract_code_blocks("development.md", "sh")
    (expected,) = extract_code_blocks("development.md", "text")
    assert run_shell_commands(commands).stdout == expected
