"""A snapshot's chains as training data, with every target that the networks learn to predict."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.spatial import KDTree

from hbindex.patterns.topology import Topology
from hbindex.rotations.algebra import to_quaternions
from hbindex.store.topology_loader import build_stored_topology
from hbindex.support import arrow
from hbindex.support.arrays import Bools, Floats, Ints, label_components

DSSP_CLASSES = b"-BEGHIST"
_LOOP_DSSP_CLASSES = b"-ST"
_TORSION_BIN_COUNT = 24
_BURIAL_BIN_COUNT = 16
_BURIAL_RADIUS_ANGSTROMS = 10  # burial is the number of CA atoms within this distance of a residue's CA

# The columns of `Corpus.labels` are φ and ψ of a residue, φ and ψ of the next, its DSSP class, and its burial.
LABEL_CLASS_COUNTS = [_TORSION_BIN_COUNT] * 4 + [len(DSSP_CLASSES), _BURIAL_BIN_COUNT]
DSSP_COLUMN = 4
BURIAL_COLUMN = 5
NO_LABEL = -1


@dataclass(frozen=True)
class Corpus:
    """Chains joined into one topology. Context chains, present only for their bonds to the others, have no targets."""

    topology: Topology
    letters: Ints  # per position, the residue's ASCII code
    quaternions: Floats  # per bond, the observed rotation; zero for no target
    poses: Floats  # per position, the quaternion and the midpoint of the following peptide unit; zero for no target
    labels: Ints  # (positions, len(LABEL_CLASS_COUNTS)): the classification targets, or NO_LABEL
    is_loop: Bools  # per position, whether it is in no helix or strand
    chain_bounds: Ints  # two positions before the start of each chain, and then the number of positions
    complex_ids: Ints  # per chain, the lowest index of a chain that a path of bonds joins to it

    @classmethod
    def from_rows(cls, residues: pa.Table, bonds: pa.Table) -> Corpus:
        """Build a corpus from a snapshot's training ``residues`` and ``bonds``. Only ``chosen`` rows get targets."""
        stored = build_stored_topology(residues, bonds)
        topology = stored.topology
        positions = stored.residue_indices  # of each row of `residues`
        position_count = len(topology.sequence)
        donor_chains = topology.chain_index[topology.donors]
        complex_ids = label_components(len(topology.starts), donor_chains, topology.chain_index[topology.acceptors])

        ca = arrow.read_vectors(residues, "ca")
        frames = arrow.read_vectors(residues, "unit")
        midpoints = (ca + np.roll(ca, -1, axis=0)) / 2
        poses = np.zeros((position_count, 7), np.float32)
        poses[positions] = np.where(np.isnan(frames[:, :1]), 0, np.hstack([to_quaternions(frames), midpoints]))

        dssp = arrow.concatenate_string_bytes(residues["dssp"])
        is_loop = np.zeros(position_count, bool)
        is_loop[positions] = np.isin(dssp, list(_LOOP_DSSP_CLASSES))

        torsion_bins = _bin_torsions(residues)
        labels = np.full((position_count, len(LABEL_CLASS_COUNTS)), NO_LABEL, np.int8)
        labels[positions, :2] = torsion_bins
        labels[positions - 1, 2:4] = torsion_bins
        labels[positions, DSSP_COLUMN] = np.searchsorted(list(DSSP_CLASSES), dssp)
        labels[positions, BURIAL_COLUMN] = _bin_burial(ca, complex_ids[topology.chain_index[positions]])

        context_positions = positions[~residues["chosen"].to_numpy()]
        poses[context_positions] = 0
        labels[context_positions] = NO_LABEL
        labels[context_positions - 1] = NO_LABEL
        quaternions = to_quaternions(arrow.read_vectors(bonds, "rotation")) * bonds["chosen"].to_numpy()[:, None]
        return cls(
            topology=topology,
            letters=topology.get_letters(),
            quaternions=quaternions.astype(np.float32),
            poses=poses,
            labels=labels,
            is_loop=is_loop,
            chain_bounds=np.append(topology.starts - 2, position_count),
            complex_ids=complex_ids,
        )


def _bin_torsions(residues: pa.Table) -> Floats:
    """Return the bins of φ and ψ for each row of ``residues``, with ``NO_LABEL`` for an undefined angle."""
    degrees = np.stack([residues[name].to_numpy() for name in ("phi", "psi")], axis=1)
    return np.asarray(np.nan_to_num((degrees + 180) * _TORSION_BIN_COUNT // 360 % _TORSION_BIN_COUNT, nan=NO_LABEL))


def _bin_burial(ca: Floats, complex_ids: Ints) -> Ints:
    """Return the burial bin of each of the atoms ``ca``, counting only neighbours with the same ``complex_ids``."""
    points = np.column_stack([ca, complex_ids * 10.0 * _BURIAL_RADIUS_ANGSTROMS])  # a fourth axis separates complexes
    neighbour_counts = KDTree(points).query_ball_point(points, _BURIAL_RADIUS_ANGSTROMS, return_length=True, workers=-1)
    return np.asarray(np.minimum(neighbour_counts // 2, _BURIAL_BIN_COUNT - 1))
