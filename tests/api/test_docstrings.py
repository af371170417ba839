"""Every public function has an explicit signature, a docstring that explains it, and an example that runs."""

import doctest
import importlib
import inspect
from pathlib import Path

import pytest

import hbindex

PUBLIC_OBJECTS = [
    getattr(module, name) for module in (hbindex, hbindex.sequence, hbindex.snapshot) for name in module.__all__
]
FUNCTIONS = [*filter(inspect.isfunction, PUBLIC_OBJECTS), hbindex.Snapshot, hbindex.Structure.from_backbone]
# Each function that yields batches, and the function that returns the same rows as one table.
TABLE_FUNCTIONS = {
    hbindex.query_batches: hbindex.query,
    hbindex.bond_batches: hbindex.bonds,
    hbindex.sql_batches: hbindex.sql,
}
PACKAGE_DIRECTORY = Path(hbindex.__file__).parent
MODULES_WITH_EXAMPLES = [
    path for path in sorted(PACKAGE_DIRECTORY.rglob("*.py")) if ">>>" in path.read_text(encoding="utf-8")
]


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: f"{function.__module__}.{function.__name__}")
def test_docstring_names_every_argument_and_has_an_example(function):
    documented_function = TABLE_FUNCTIONS.get(function, function)
    for name, parameter in inspect.signature(function).parameters.items():
        assert parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
        assert f" {name}: " in documented_function.__doc__
    assert ">>>" in function.__doc__


@pytest.mark.slow
@pytest.mark.parametrize("path", MODULES_WITH_EXAMPLES, ids=lambda path: path.stem)
def test_docstring_examples_pass(path):
    module = importlib.import_module(".".join(path.relative_to(PACKAGE_DIRECTORY.parent).with_suffix("").parts))
    result = doctest.testmod(module)
    assert (result.failed, result.attempted) == (0, path.read_text(encoding="utf-8").count(">>>"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("function", "call"),
    [
        (hbindex.bonds, lambda path: [hbindex.bonds(path)]),
        (
            hbindex.query,
            lambda path: [
                hbindex.query(path, method=method).drop(hbindex.bonds(path).column_names)
                for method in ("match", "align", "learned")
            ],
        ),
        (
            hbindex.validate,
            lambda path: [hbindex.validate(path, **flags) for flags in ({}, {"by_chain": True}, {"by_peptide": True})],
        ),
        (hbindex.search, lambda path: [hbindex.search(path, "78-87")]),
        (hbindex.ValidationResult, lambda path: [hbindex.validate_structures(path, check_bonds=False).findings]),
        (hbindex.SearchResult, lambda path: [hbindex.search_fragment(path, "78-87").preferences]),
        (hbindex.pattern, lambda _: [hbindex.pattern("0a:a_-4")]),
        (hbindex.snapshot.show, lambda _: [hbindex.snapshot.show()]),
    ],
    ids=["bonds", "query", "validate", "search", "findings", "preferences", "pattern", "show"],
)
def test_docstring_names_every_column(function, call):
    names = [name for table in call(hbindex.example("2yoi")) for name in table.column_names]
    assert [name for name in names if f"``{name}``" not in function.__doc__] == []


@pytest.mark.parametrize("batch_function", TABLE_FUNCTIONS, ids=lambda function: function.__name__)
def test_batch_function_refers_to_a_table_function_with_the_same_parameters(batch_function):
    table_function = TABLE_FUNCTIONS[batch_function]
    assert f"``{table_function.__name__}``" in batch_function.__doc__
    assert inspect.signature(batch_function).parameters == inspect.signature(table_function).parameters
