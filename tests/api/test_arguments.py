"""The arguments that Python users pass: iterators, NumPy scalars, and values of the wrong type."""

import inspect
from pathlib import Path

import numpy as np
import pytest

import hbindex
from tests.helpers.samples import EXAMPLES, THIOREDOXIN, write_lines

PUBLIC_FUNCTIONS = [getattr(hbindex, name) for name in hbindex.__all__ if inspect.isfunction(getattr(hbindex, name))]
PUBLIC_FUNCTIONS += [getattr(hbindex.sequence, name) for name in ("predict", "evaluate", "propensities", "turns")]
PUBLIC_FUNCTIONS += [getattr(hbindex.snapshot, name) for name in ("show", "verify", "diff", "export", "remove")]


@pytest.mark.slow
@pytest.mark.parametrize(
    "function", [hbindex.bonds, hbindex.query, hbindex.rotamers, hbindex.validate, hbindex.evaluate]
)
def test_iterators_are_equivalent_to_lists(function):
    assert function(EXAMPLES.glob("2yoi*"), chain=iter("A")) == function([THIOREDOXIN], chain=["A"])


def test_msa_accepts_an_iterator():
    sequence = {"a": "MKELEELLKKLEELLKEL"}
    alignment = write_lines([">a", sequence["a"], ">b", "MKPGEPGLKPGEEPGKEL"], "a.a3m")
    with_msa = hbindex.sequence.predict(sequence, msa=Path().glob("*.a3m"))
    assert with_msa == hbindex.sequence.predict(sequence, msa=[alignment]) != hbindex.sequence.predict(sequence)


@pytest.mark.slow
def test_allow_accepts_text_a_path_or_an_iterator():
    write_lines(["a", "7"], "d.csv")
    for allow in ("d.csv", Path("d.csv"), Path().glob("*.csv")):
        assert hbindex.sql("FROM 'd.csv'", allow=allow)["a"].to_pylist() == [7]


@pytest.mark.slow
def test_method_accepts_an_iterator():
    assert "learned" in hbindex.evaluate(THIOREDOXIN, method=iter(["learned"])).column_names


@pytest.mark.slow
def test_numpy_values_are_accepted():
    assert hbindex.bonds(np.array([str(THIOREDOXIN)]), model=np.int64(1)) == hbindex.bonds(THIOREDOXIN)
    provenance = hbindex.build(THIOREDOXIN, index="x", max_resolution=np.float32(2), xray_only=np.True_)
    assert provenance["parameters"].to_pylist() == ['{"max_resolution": 2.0, "xray_only": true}']
    bonds = ({"donor": donor, "acceptor": np.float32(donor - 4), "twisted": np.False_} for donor in np.arange(5, 9))
    rows = hbindex.query({"sequence": "AEELLKKA", "bonds": bonds, "contacts": np.array([[1, 8]])})
    assert rows["length"].to_pylist() == [-4] * 4


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: hbindex.query(None), "`inputs=` takes text, a path, a Structure, several of them or a dict, not None"),
        (lambda: hbindex.bonds([THIOREDOXIN, 7]), "`inputs=` takes .*, not 7"),
        (lambda: hbindex.bonds(THIOREDOXIN, chain=1), "`chain=` takes text"),
        (lambda: hbindex.bonds(THIOREDOXIN, min_plddt="70"), "`min_plddt=` takes a number or None, not '70'"),
        (lambda: hbindex.bonds(THIOREDOXIN, min_plddt=700), "`min_plddt=` must be from 0 to 100"),
        (lambda: hbindex.query(THIOREDOXIN, twist="no"), "`twist=` takes True or False"),
        (lambda: hbindex.query(THIOREDOXIN, score="ouriginal"), "`score=` takes .*, not 'ouriginal'"),
        (lambda: hbindex.sql(None), "`statement=` takes text, not None"),
        (lambda: hbindex.Snapshot(5), "`index=` takes"),
    ],
)
def test_invalid_argument_raises_usage_error(call, message):
    with pytest.raises(hbindex.UsageError, match=message):
        call()


@pytest.mark.parametrize(
    "function", PUBLIC_FUNCTIONS, ids=lambda function: f"{function.__module__}.{function.__name__}"
)
def test_every_argument_of_every_function_is_type_checked(function):
    parameters = inspect.signature(function).parameters.values()
    required = {parameter.name: "x" for parameter in parameters if parameter.default is parameter.empty}
    for parameter in parameters:
        with pytest.raises(hbindex.UsageError, match=f"^`{parameter.name}=` takes"):
            function(**required | {parameter.name: object()})
