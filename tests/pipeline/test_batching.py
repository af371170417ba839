"""Reading inputs as batches of chains and bonds."""

import json
from pathlib import Path

import numpy as np
import pytest

import hbindex
from hbindex.pipeline.batching import (
    compute_isolated_chain_bonds,
    iter_bond_batches,
    iter_prediction_batches,
    read_single_model,
)
from hbindex.pipeline.bond_batch import BondBatch
from hbindex.pipeline.options import InputOptions
from hbindex.structure.structure import Selection
from tests.helpers.samples import CHEMOKINE, THIOREDOXIN

HELIX = {"sequence": "AEELLKKA", "bonds": [{"donor": donor, "acceptor": donor - 4} for donor in (5, 6, 7, 8)]}


@pytest.fixture
def helix_path():
    path = Path("helix.topology.json")
    path.write_text(json.dumps(HELIX))
    return path


@pytest.fixture(scope="module")
def complex_structure():
    """Thioredoxin split into chains A and B, which bond to each other, and a distant copy as chain C."""
    (chain,) = hbindex.read(THIOREDOXIN).chains
    residue_count = len(chain.sequence)
    chain_ids = np.repeat(["A", "B", "C"], [50, residue_count - 50, residue_count])
    coordinates = np.concatenate([chain.backbone, chain.backbone + 100])
    return hbindex.Structure.from_backbone(coordinates, chain.sequence * 2, chains=chain_ids)


@pytest.mark.parametrize("min_plddt", [-1, 100.5, float("nan")])
def test_min_plddt_out_of_range_raises_usage_error(min_plddt):
    with pytest.raises(hbindex.UsageError, match="`min_plddt=` must be from 0 to 100"):
        InputOptions(min_plddt=min_plddt)


def test_batch_size_splits_inputs_without_changing_rows(helix_path):
    inputs = [THIOREDOXIN, helix_path, CHEMOKINE]
    (expected,) = iter_bond_batches(inputs, InputOptions(), allow_topology_files=True)
    batches = list(iter_bond_batches(inputs, InputOptions(), allow_topology_files=True, batch_size=1))
    assert [len(batch.rows) for batch in batches] == [62, 4, 22]
    actual = BondBatch.from_batches(batches)
    assert actual.rows == expected.rows
    assert actual.get_donor_chain_indices().tolist() == [0] * 62 + [1] * 4 + [2] * 22


def test_topology_file_is_an_input_error_by_default(helix_path):
    errors = []
    (batch,) = iter_bond_batches([helix_path, THIOREDOXIN], InputOptions(on_error=errors.append))
    assert len(batch.rows) == 62
    assert [helix_path.name in str(error) for error in errors] == [True]


def test_prediction_batches_have_columns_if_every_input_fails():
    errors = []
    (batch,) = iter_prediction_batches("missing.pdb", InputOptions(on_error=errors.append))
    assert len(errors) == 1
    assert batch.rows == hbindex.bonds(THIOREDOXIN).slice(0, 0)


def test_selection_keeps_only_bonded_chains_as_context(complex_structure):
    batch = read_single_model(complex_structure, Selection(chains=["A"]))
    assert [(chain.name, chain.is_selected) for chain in batch.input_chains] == [("A", True), ("B", False)]
    expected_mask = ["A" in (row["chain"], row["acceptor_chain"]) for row in batch.rows.to_pylist()]
    assert batch.output_mask.tolist() == expected_mask
    assert 0 < len(batch.filter_output_rows(batch.rows)) == sum(expected_mask) < len(batch.rows)


def test_isolated_chain_has_the_bonds_of_single_chains(complex_structure):
    expected = hbindex.bonds(complex_structure, chain="A", single_chains=True)
    assert compute_isolated_chain_bonds(complex_structure.chains[0]).rows == expected
    assert 0 < len(expected) < len(hbindex.bonds(complex_structure, chain="A"))


def test_single_model_rejects_an_ensemble():
    with pytest.raises(hbindex.InputError, match="has several models"):
        read_single_model(CHEMOKINE, Selection(model="all"))
