"""Reading and writing topology files."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import hbindex
from hbindex import InputError
from hbindex.patterns.topology_file import from_document, parse_topology, to_document
from tests.helpers.samples import DEHYDROGENASE


@pytest.mark.slow
@pytest.mark.parametrize("method", ["match", "align", "learned"])
def test_topology_without_twists_predicts_like_twist_false(method):
    actual = hbindex.query(hbindex.topology(DEHYDROGENASE, twist=False), method=method)
    assert actual["predicted_x"] == hbindex.query(DEHYDROGENASE, method=method, twist=False)["predicted_x"]
    assert actual["twisted"].null_count == len(actual)


TWO_CHAINS = [{"name": "A", "sequence": "KLVFFA"}, {"name": "B", "sequence": "KLVFFA"}]
INTERCHAIN_BOND = {"chain": "A", "donor": 3, "acceptor_chain": "B", "acceptor": 3}


@pytest.mark.parametrize(
    ("chains", "bond", "problem"),
    [
        (TWO_CHAINS, {"donor": 5, "acceptor": 1}, 'needs the donor\'s "chain"'),
        (TWO_CHAINS, INTERCHAIN_BOND | {"acceptor_chain": "C"}, "no chain C"),
        (TWO_CHAINS, INTERCHAIN_BOND | {"acceptor": 6}, "no residue after"),
        (TWO_CHAINS, INTERCHAIN_BOND | {"acceptor_chain": "A"}, "its own residue"),
        (TWO_CHAINS, INTERCHAIN_BOND | {"acceptor chain": "B"}, 'write "acceptor_chain"'),
        (TWO_CHAINS[:1] * 2, INTERCHAIN_BOND, "chain A: another chain has this name"),
        ([TWO_CHAINS[0] | {"cyclic": True}, TWO_CHAINS[1]], INTERCHAIN_BOND, 'write "ring"'),
        ([TWO_CHAINS[0] | {"ring": "yes"}, TWO_CHAINS[1]], INTERCHAIN_BOND, '"ring" is true or false'),
        (["KLVFFA"], INTERCHAIN_BOND, 'needs a "name"'),
        ([], INTERCHAIN_BOND, "needs at least one chain"),
    ],
)
def test_invalid_multichain_document_raises_input_error(chains, bond, problem):
    with pytest.raises(InputError, match=problem):
        from_document({"chains": chains, "bonds": [bond]})


@pytest.mark.slow
def test_topology_supports_chain_and_single_chains_options():
    document = {
        "chains": [*TWO_CHAINS, TWO_CHAINS[0] | {"name": "C"}],
        "bonds": [INTERCHAIN_BOND, {"chain": "C", "donor": 5, "acceptor": 1}],
    }
    Path("any name").write_text(json.dumps(document, indent=2))
    assert hbindex.query("any name", chain="B")["acceptor_chain"].to_pylist() == ["B"]
    assert hbindex.query(document, single_chains=True)["length"].to_pylist() == [-4]


@pytest.mark.slow
def test_bom_crlf_and_loosely_typed_values_are_accepted():
    text = '{"Sequence": "mqif\\nvktl*",\r\n"bonds": [{"donor": "5", "acceptor": 1.0, "twisted": "FALSE"}]}'
    Path("x.topology.json").write_text(text, encoding="utf-8-sig")
    canonical_document = {"sequence": "MQIFVKTL", "bonds": [{"donor": 5, "acceptor": 1, "twisted": False}]}
    assert hbindex.query("x.topology.json").drop(["entry", "file"]) == hbindex.query(canonical_document).drop(
        ["entry", "file"]
    )


@pytest.mark.parametrize(
    ("bonds", "problem"),
    [
        ([(5, 1), (5, 2)], "bond 2: the N at position 5 is in bond 1"),
        ([(5, 1), (6, 1)], "the O at position 1"),
        ([(5, 0)], "out of range"),
        ([(13, 1)], "out of range"),
        ([(1, 5)], "no residue before"),
        ([(5, 12)], "no residue after"),
        ([(9, 1)], "unmodelled"),
        ([(5, 4)], "the one before it"),
        ([(11, 5)], "proline"),
        ([(5.5, 1)], "whole number"),
        ([(True, 5)], "whole number"),
    ],
)
def test_invalid_bond_raises_input_error(bonds, problem):
    bond_objects = [{"donor": donor, "acceptor": acceptor} for donor, acceptor in bonds]
    with pytest.raises(InputError, match=problem):
        from_document({"sequence": "MQIFVKTL-GPA", "bonds": bond_objects})


SCALARS = st.none() | st.booleans() | st.integers(-2, 12) | st.floats() | st.text("AP-1x ", max_size=12)
BONDS = st.dictionaries(st.sampled_from(["donor", "acceptor", "twisted"]), SCALARS | st.integers(1, 9))


@pytest.mark.slow
@given(st.text("AG-", max_size=12) | SCALARS, st.lists(BONDS | SCALARS, max_size=3) | SCALARS, st.booleans())
def test_arbitrary_document_round_trips_or_raises_input_error(sequence, bonds, ring):
    try:
        parsed = parse_topology(json.dumps({"sequence": sequence, "bonds": bonds, "ring": ring}))
    except InputError as error:
        assert str(error)
    else:
        assert to_document(from_document(to_document(parsed))) == to_document(parsed)
        assert b"-" not in parsed.topology.get_flanking_letters().tobytes()
