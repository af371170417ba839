"""Kabsch superposition."""

import numpy as np
from scipy.spatial.transform import Rotation

import hbindex
from hbindex.geometry import superposition
from tests.helpers.samples import THIOREDOXIN


def test_rmsd_allows_rotation_but_not_reflection():
    trace = hbindex.read(THIOREDOXIN).chains[0].backbone[36:48, 1]
    transformed = Rotation.from_rotvec([1, 2, 0.5]).apply(trace) + 7
    rotated_rmsd, reflected_rmsd = superposition.compute_rmsd(np.stack([transformed, -transformed]), trace)
    assert rotated_rmsd < 1e-4
    assert reflected_rmsd > 2
