"""The p-values of bond rotations."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

import hbindex
from hbindex.geometry.backbone import Backbone
from hbindex.geometry.frames import compute_peptide_frames
from hbindex.patterns.topology_file import from_document
from hbindex.prediction.learned import LearnedPredictor
from hbindex.structure.reader import read_structure
from tests.helpers.samples import DEHYDROGENASE


def test_bonds_to_rotated_peptide_units_are_outliers():
    (chain,) = read_structure(DEHYDROGENASE).chains
    topology = from_document(hbindex.topology(DEHYDROGENASE)).topology
    backbone = Backbone.from_chains([[chain]])
    donor_frames = compute_peptide_frames(backbone, topology.donors - 1)
    acceptor_frames = compute_peptide_frames(backbone, topology.acceptors)
    axes = backbone.ca[topology.acceptors + 1] - backbone.ca[topology.acceptors]
    errors = Rotation.from_rotvec(np.radians(45) * axes / np.linalg.norm(axes, axis=1, keepdims=True)).as_matrix()
    true_rotations = Rotation.from_matrix(donor_frames.mT @ acceptor_frames).as_rotvec()
    perturbed_rotations = Rotation.from_matrix(donor_frames.mT @ (errors @ acceptor_frames)).as_rotvec()
    predictor = LearnedPredictor.load()
    assert (predictor.compute_p_values(topology, true_rotations) < 0.01).mean() < 0.08
    assert (predictor.compute_p_values(topology, perturbed_rotations) < 0.01).mean() > 0.7


def test_topology_without_bonds_has_no_p_values():
    topology = from_document(hbindex.topology(DEHYDROGENASE)).topology
    topology = replace(topology, donors=topology.donors[:0], acceptors=topology.donors[:0], twists=topology.twists[:0])
    assert LearnedPredictor.load().compute_p_values(topology, np.zeros((0, 3))).size == 0
