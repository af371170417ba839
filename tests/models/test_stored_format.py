"""The keys and names in model files. Users keep those files, so a change that fails these tests breaks their models."""

import json
from dataclasses import astuple
from types import SimpleNamespace

import pytest

import hbindex
from hbindex.models.calibration import Calibration
from hbindex.models.registry import load_network
from hbindex.models.training_set import decode_training_hashes, decode_training_set, encode_training_set
from hbindex.structure.sequence_identity import TrainingChains
from hbindex.training.pipeline import NETWORK_STAGES, TABLE_STAGES

STORED_CALIBRATION = (
    '{"confidence": [1.5, -0.5], "unprecedented": [2.5, -1.5], "p_values": [[0.2, 1.0], [0.1, 1.0]], '
    '"outlier_shares": [0.0, 0.25], "leniency": [1.0, 2.0, 3.0, 4.0]}'
)


def parse_calibration(text):
    return Calibration.from_network(SimpleNamespace(metadata={"calibration": text}), "rotations")


def test_calibration_is_read_from_and_written_to_the_stored_keys():
    actual = parse_calibration(STORED_CALIBRATION)
    expected = Calibration(
        confidence=[1.5, -0.5],
        confidence_without_homologues=[2.5, -1.5],
        p_value_curve=[[0.2, 1.0], [0.1, 1.0]],
        outlier_fractions=[0.0, 0.25],
        odds_scale_factors=[1.0, 2.0, 3.0, 4.0],
    )
    assert actual == expected
    assert expected.to_json() == STORED_CALIBRATION


def test_missing_calibration_keys_take_their_defaults():
    assert astuple(parse_calibration("{}")) == ((1.0, 0.0), (1.0, 0.0), None, None, None)


@pytest.mark.parametrize("text", ["not JSON", "[]", "null", '{"unknown_key": 1}'])
def test_malformed_calibration_raises_input_error(text):
    with pytest.raises(hbindex.InputError, match=r"rotations\.onnx is not a model of rotations"):
        parse_calibration(text)


def test_built_in_rotation_network_keeps_its_calibration():
    calibration = Calibration.from_network(load_network("rotations", None), "rotations")
    raw_scores, p_values = calibration.p_value_curve
    assert calibration.confidence == [1.1083703696136287, -0.1318766540911603]
    assert (raw_scores[3], p_values[3]) == (0.021673930510878563, 0.01)


def test_built_in_refiner_network_keeps_its_calibration():
    calibration = Calibration.from_network(load_network("precedents", None), "precedents")
    assert calibration.confidence == [1.104026624478041, -0.3270623250676626]
    assert calibration.confidence_without_homologues == [1.1242103695148022, -0.4204824844896151]


def test_built_in_peptide_network_keeps_its_calibration():
    network = load_network("peptides", None)
    calibration = Calibration.from_network(network, "peptides")
    raw_scores, p_values = calibration.p_value_curve
    assert calibration.odds_scale_factors == [1.0, 92.707204502329, 15.020990034945632, 18.23955381203844]
    assert calibration.outlier_fractions == json.loads(network.metadata["calibration"])["outlier_shares"]
    assert (raw_scores[3], p_values[3]) == (0.9358029759572083, 0.01)


@pytest.mark.parametrize(
    ("name", "expected_inputs"),
    [
        ("rotations", ["ends", "features", "neighbours"]),
        ("precedents", ["features", "mixtures", "quaternions"]),
        ("peptides", ["contacts", "residues", "trace"]),
        ("states", ["features"]),
        ("states_profile", ["features"]),
        ("states_deep", ["codes"]),
    ],
)
def test_built_in_networks_keep_their_input_names_and_metadata_keys(name, expected_inputs):
    network = load_network(name, None)
    assert sorted(network._input_names) == expected_inputs
    assert {"trained_on", "trained_on_sequences"} <= network.metadata.keys()


@pytest.mark.slow
def test_training_set_is_read_from_and_written_to_the_stored_keys():
    metadata = {"trained_on": "AQAAAAAAAAACAAAAAAAAAA==", "trained_on_sequences": "ACDEF WWWWW"}
    assert encode_training_set(TrainingChains({2, 1}, ["WWWWW", "ACDEF"])) == metadata
    assert decode_training_hashes(metadata) == {1, 2}
    assert decode_training_set(metadata).sequences == ["ACDEF", "WWWWW"]


def test_training_stages_keep_their_names_and_file_names():
    actual = {stage.name: " ".join(stage.file_names) for stage in TABLE_STAGES + NETWORK_STAGES}
    assert actual == {
        "tables": "propensities.parquet turn_pairs.parquet gor.parquet environments.parquet windows.parquet",
        "rotamers": "rotamers.parquet",
        "states": "states_deep.onnx states.onnx",
        "rotations": "rotations.onnx",
        "precedents": "precedents.onnx",
        "peptides": "peptides.onnx",
    }
