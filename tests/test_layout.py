"""The packages follow the layering that docs/development.md describes."""

import ast
import re
from collections import Counter
from pathlib import Path

import pytest

import hbindex

ROOT = Path(__file__).parents[1]
SOURCES = {path.relative_to(ROOT): path.read_text(encoding="utf-8") for path in (ROOT / "hbindex").rglob("*.py")}
# A package imports only those before it.
LAYERS = ["support", "rotations", "structure", "sources", "geometry", "patterns", "pipeline", "store", "user_sql"]
LAYERS += ["indexing", "models", "fragment_search", "prediction", "evaluation", "validation", "secondary_structure"]
LAYERS += ["modelling", "training", "report", "api", "cli"]
OWNERS = {"gemmi": {"structure"}, "duckdb": {"store", "user_sql", "indexing"}, "torch": {"training"}, "typer": {"cli"}}
OWNERS |= {"hbindex.support.resources.read_sql_file": OWNERS["duckdb"]}
# A predictor is given topologies, and has no way to coordinates or true rotations.
HIDDEN_FROM_PREDICTORS = re.compile(
    r"hbindex\.(sources|geometry|pipeline|indexing|fragment_search|structure(?!\.residues))"
)


def list_imports(path, source):
    """Yield the full name of everything that a module imports, wherever in it and by whichever mechanism."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = list(path.parts[: -node.level]) if node.level else []
            if node.module:
                base.append(node.module)
            yield from (".".join([*base, alias.name]) for alias in node.names)
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith(("import_module", "__import__")):
            yield re.match(r"f?['\"]?([\w.]*)", ast.unparse(node.args[0]))[1].rstrip(".")


def find_forbidden_imports(path, source):
    if len(path.parts) == 2:  # the top level only exports the public names
        return []
    layer = path.parts[1]
    allowed_packages = [*LAYERS[: LAYERS.index(layer) + 1], "__version__"]
    forbidden = []
    for name in list_imports(path, source):
        library, package, *_ = [*name.split("."), ""]
        is_upward = library == "hbindex" and package not in allowed_packages and layer != "cli"
        is_reserved = layer not in OWNERS.get(library, OWNERS.get(name, {layer}))
        is_hidden = layer == "prediction" and HIDDEN_FROM_PREDICTORS.match(name)
        if is_upward or is_reserved or is_hidden:
            forbidden.append(name)
    return forbidden


@pytest.mark.slow
def test_imports_follow_the_layers():
    assert {path.parts[1] for path in SOURCES if len(path.parts) > 2} == set(LAYERS)
    violations = {path: find_forbidden_imports(path, source) for path, source in SOURCES.items()}
    assert {path: names for path, names in violations.items() if names} == {}


@pytest.mark.parametrize(
    ("module", "planted"),
    [
        ("support/files.py", "from hbindex.structure.chain import Chain"),
        ("geometry/dssp.py", "def f():\n    from hbindex.store import snapshot"),
        ("store/__init__.py", "import os, hbindex.api.query"),
        ("structure/formats/pdb.py", "from ...geometry import bonds"),
        ("evaluation/paper.py", "from hbindex import query"),
        ("evaluation/paper.py", "import hbindex"),
        ("report/page.py", "def f(name):\n    import_module(f'hbindex.cli.{name}')"),
        ("geometry/bonds.py", "import gemmi"),
        ("prediction/match.py", "from hbindex.support.resources import read_sql_file"),
        ("prediction/match.py", "from hbindex.geometry.bonds import Bonds"),
    ],
)
def test_planted_import_is_detected(module, planted):
    path = Path("hbindex", module)
    assert len(find_forbidden_imports(path, f"{SOURCES[path]}\n{planted}\n")) == 1


def test_top_level_is_small_and_tests_mirror_packages():
    assert len(list((ROOT / "hbindex").glob("*.py"))) <= 4
    assert {path.parent.name for path in (ROOT / "tests").glob("*/test_*.py")} == {*LAYERS, "end_to_end"}


def test_no_package_shadows_a_public_function():
    assert set(LAYERS).isdisjoint(hbindex.__all__)


@pytest.mark.slow
def test_class_names_are_unique():
    names = Counter(
        node.name for source in SOURCES.values() for node in ast.parse(source).body if isinstance(node, ast.ClassDef)
    )
    assert [name for name, count in names.items() if count > 1] == []


def test_only_the_cli_names_flags():
    # culling.py has the flags of MMseqs2.
    sources = {path: source for path, source in SOURCES.items() if path.parts[1] != "cli" and path.name != "culling.py"}
    assert [path for path, source in sources.items() if re.search(r"(?<![\w-])--[a-z]", source)] == []
