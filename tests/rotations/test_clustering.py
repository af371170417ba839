import numpy as np
import pyarrow.parquet as pq
import pytest
from scipy.spatial.transform import Rotation
from scipy.stats import binom

from hbindex.rotations import grids
from hbindex.rotations.algebra import compute_rotation_distances
from hbindex.rotations.clustering import RotationClusters, cluster_rotation_sets, encode_rotations
from hbindex.rotations.modes import is_significant_excess
from hbindex.support.arrays import compute_offsets


def cluster_sets(rotation_sets) -> RotationClusters:
    """Cluster each array of rotation vectors in ``rotation_sets``, as a set of one run."""
    rotations = np.concatenate(rotation_sets)
    sizes = np.array([len(rotation_set) for rotation_set in rotation_sets])
    return cluster_rotation_sets(
        encode_rotations(rotations),
        members=np.arange(len(rotations)),
        run_starts=compute_offsets(sizes)[:-1],
        run_sizes=sizes,
        set_bounds=np.arange(len(rotation_sets) + 1),
    )


def sample_rotations(centre, count, seed, deviation=0.12):
    """Return ``count`` rotation vectors around ``centre``, with Gaussian noise of ``deviation`` radians per axis."""
    noise = Rotation.from_rotvec(np.random.default_rng(seed).normal(0, deviation, (count, 3)))
    return (Rotation.from_rotvec(centre) * noise).as_rotvec()


def test_clusters_match_the_authors_program(reference_data_directory):
    rows = pq.read_table(reference_data_directory / "reference/clusters.parquet").to_pylist()
    expected_centres = np.array([row["centre"] for row in rows])
    expected_distances = np.array([row["mean_distance"] for row in rows], float)

    actual = cluster_sets([row["rotations"] for row in rows])
    largest_clusters = actual.bounds[:-1]
    actual_centres = grids.compute_bin_centres(actual.centre_bins[largest_clusters])
    is_close = compute_rotation_distances(actual_centres, expected_centres) < 0.1
    max_error = np.abs(actual.mean_distances[largest_clusters] - expected_distances)[expected_distances < 0.6].max()
    print(f"{is_close.sum()} of {len(rows)} centres within 0.1 rad; m differs by at most {max_error:.1e}")
    assert np.diff(actual.bounds).tolist() == [row["clusters"] for row in rows]
    assert is_close.mean() >= 0.9
    assert max_error < 0.01


@pytest.mark.parametrize("seed", range(8))
def test_single_cluster_has_least_squares_centre_and_its_mean_distance(seed):
    rotations = sample_rotations(Rotation.random(rng=seed).as_rotvec(), count=40, seed=seed)
    actual = cluster_sets([rotations])
    assert actual.bounds.tolist() == [0, 1]
    distances = compute_rotation_distances(rotations, grids.compute_bin_centres(actual.centre_bins))
    assert actual.mean_distances[0] == pytest.approx(distances.mean(), abs=1e-5)

    neighbour_offsets = (np.indices((3, 3, 3)).reshape(3, -1).T - 1) @ grids.AXIS_STRIDES
    neighbours = grids.compute_bin_centres(actual.centre_bins + neighbour_offsets)
    neighbour_sums = (compute_rotation_distances(rotations, neighbours[:, None]) ** 2).sum(axis=1)
    assert (distances**2).sum() <= neighbour_sums.min() + 1e-5


def test_larger_cluster_comes_first_even_if_another_is_denser():
    larger = sample_rotations((-1, 0, 1), count=900, seed=2, deviation=0.09)
    denser = sample_rotations((0.5, 1, 0), count=300, seed=1, deviation=0.04)
    outlier = [[0, -2.5, 0]]
    actual = cluster_sets([np.vstack([denser, larger, outlier])])
    centres = grids.compute_bin_centres(actual.centre_bins)
    assert actual.bounds.tolist() == [0, 2]
    assert compute_rotation_distances(centres[0], np.array([-1, 0, 1.0])) < 0.15
    assert actual.occurrences.tolist() == [900, 300]  # the outlier is in neither
    for rotations, centre, mean_distance in zip((larger, denser), centres, actual.mean_distances, strict=True):
        assert mean_distance == pytest.approx(compute_rotation_distances(rotations, centre).mean(), abs=1e-5)


@pytest.mark.slow
def test_clusters_are_independent_of_rotation_order():
    """The sets are wide and sparse, so that their modes on the two grids are often near each other."""
    rotation_sets = []
    for seed in range(600):
        samples = [
            sample_rotations((0.5 + 0.25 * k, 1, 0), count=150, seed=3 * seed + k, deviation=0.13) for k in range(3)
        ]
        rotation_sets.append(np.vstack(samples))
    generator = np.random.default_rng(0)
    expected = cluster_sets(rotation_sets)
    actual = cluster_sets([generator.permutation(rotations) for rotations in rotation_sets])
    assert np.diff(expected.bounds).max() > 1
    for field_name, expected_values in vars(expected).items():
        assert np.array_equal(getattr(actual, field_name), expected_values)


def test_binomial_test_matches_scipy():
    inner_fraction = 26 / 124
    significance = 0.003
    for total_count in (*range(60), 500, 20_000):
        inner_counts = np.arange(0, total_count + 1, total_count // 400 + 1)
        expected = binom.sf(inner_counts - 1, total_count, inner_fraction) < significance
        actual = [
            is_significant_excess(count, total_count - count, inner_fraction, significance)
            for count in inner_counts.tolist()
        ]
        assert actual == expected.tolist()
