"""``hbindex.search``, compared with a brute-force search, and its ranking and preferences."""

import itertools
from dataclasses import dataclass
from typing import NamedTuple

import gemmi
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import hbindex
from hbindex.fragment_search import matching, ranking, residue_block
from hbindex.fragment_search.preferences import ResiduePreferences
from hbindex.structure.chain import Chain
from tests.helpers.samples import (
    DEHYDROGENASE,
    EXAMPLES,
    THIOREDOXIN,
    build_hairpin_ring,
    build_structure,
    get_atom_lines,
    get_residue_number,
    replace_columns,
    split_into_chains,
    write_lines,
)

HAIRPIN = "78-87"


@dataclass
class ReferenceChain:
    """A chain as the brute-force search sees it. Residues are indices into ``chain``."""

    structure: hbindex.Structure
    chain: Chain
    is_ring: bool
    acceptor_by_donor: dict[int, int]

    def get_run(self, start, size):
        """Return ``size`` linked residues from ``start``, or None if there are not that many."""
        residue_count = len(self.chain.sequence)
        if self.is_ring:
            return [(start + step) % residue_count for step in range(size)] if size <= residue_count else None
        is_linked = start + size <= residue_count and np.ptp(self.chain.positions[start : start + size]) == size - 1
        return list(range(start, start + size)) if is_linked else None

    def list_runs(self, size):
        runs = (self.get_run(start, size) for start in range(len(self.chain.sequence)))
        return [run for run in runs if run is not None]

    def get_bonds_among(self, residues):
        """Return the bonds with both ends in ``residues``, as pairs of indices into that list."""
        index_by_residue = {residue: index for index, residue in enumerate(residues)}
        return {
            (index, index_by_residue[self.acceptor_by_donor[residue]])
            for residue, index in index_by_residue.items()
            if self.acceptor_by_donor.get(residue) in index_by_residue
        }

    def format_runs(self, runs):
        labels = self.chain.format_labels()
        return ",".join(f"{labels[run[0]].decode()}-{labels[run[-1]].decode()}" for run in runs)


class ReferenceHit(NamedTuple):
    mismatches: int
    rmsd: float
    sequence: str


def are_runs_connected(bonds, run_sizes):
    """Return whether ``bonds``, as indices through all runs, connect every run to the first."""
    run_by_residue = np.repeat(np.arange(len(run_sizes)), run_sizes)
    connected_runs = {0}
    for _ in run_sizes:
        for donor, acceptor in bonds:
            bonded_runs = {run_by_residue[donor], run_by_residue[acceptor]}
            if bonded_runs & connected_runs:
                connected_runs |= bonded_runs
    return len(connected_runs) == len(run_sizes)


def search_by_brute_force(targets, query, query_runs, max_mismatches):
    """Try every combination of runs in ``targets``. Return the hits by entry, chain and residue ranges."""
    query_residues = list(itertools.chain(*query_runs))
    run_sizes = [len(run) for run in query_runs]
    query_bonds = query.get_bonds_among(query_residues)
    query_ca = query.chain.backbone[query_residues, 1]
    hits = {}
    for target in targets:
        for runs in itertools.product(*map(target.list_runs, run_sizes)):
            residues = list(itertools.chain(*runs))
            bonds = target.get_bonds_among(residues)
            mismatches = len(bonds ^ query_bonds)
            has_overlap = len(set(residues)) < len(residues)
            if has_overlap or mismatches > max_mismatches or not are_runs_connected(bonds & query_bonds, run_sizes):
                continue
            ca = target.chain.backbone[residues, 1]
            _, residual_norm = Rotation.align_vectors(query_ca - query_ca.mean(axis=0), ca - ca.mean(axis=0))
            sequence = "".join(target.chain.sequence[residue] for residue in residues)
            key = target.chain.entry, target.chain.name, target.format_runs(runs)
            hits[key] = ReferenceHit(mismatches, residual_norm / len(residues) ** 0.5, sequence)
    return hits


def get_hit_key(row):
    return row["entry"], row["chain"], row["residues"]


@pytest.fixture(scope="module")
def edge_cases(tmp_path_factory):
    """An open snapshot and its ``ReferenceChain`` objects.

    It has a whole chain, a ring that starts in a strand, gaps and an insertion code, and an inter-chain sheet.
    """
    directory = tmp_path_factory.mktemp("edge_cases")
    gapped_lines = [line for line in get_atom_lines(75) if get_residue_number(line) not in (17, 60, 61)]
    gapped_lines = [
        replace_columns(line, 23, "  30A") if get_residue_number(line) == 31 else line for line in gapped_lines
    ]
    ring_arrays = [np.roll(array, 5, axis=0) for array in build_hairpin_ring()]
    structures = [
        hbindex.read(THIOREDOXIN),
        build_structure(*ring_arrays[:3], np.arange(1, 18), name="ring"),
        hbindex.read(write_lines(gapped_lines, directory / "gapped.pdb")),
        build_structure(*split_into_chains(EXAMPLES / "2pr5_B.cif.gz", [30, 60]), name="split"),
    ]
    snapshot_path = directory / "edge_cases.duckdb"
    hbindex.build(structures, index=snapshot_path)
    chains = []
    for structure in structures:
        rows = hbindex.bonds(structure).to_pylist()
        for chain in structure.chains:
            index_by_label = {label.decode(): index for index, label in enumerate(chain.format_labels())}
            acceptor_by_donor = {
                index_by_label[row["donor"]]: index_by_label[row["acceptor"]]
                for row in rows
                if row["chain"] == row["acceptor_chain"] == chain.name
            }
            chains.append(ReferenceChain(structure, chain, chain.entry == "ring", acceptor_by_donor))
    with hbindex.Snapshot(snapshot_path) as snapshot:
        yield snapshot, chains


def sample_runs(rng, query, run_count):
    """Draw ``run_count`` disjoint runs of ``query`` that its bonds connect."""
    donors = list(query.acceptor_by_donor)
    while True:
        donor = rng.choice(donors)
        anchors = [donor, query.acceptor_by_donor[donor], *rng.permutation(donors)][:run_count]
        runs = []
        for anchor in anchors:
            size = rng.integers(1, 6) if run_count > 1 else rng.integers(4, 16)
            runs.append(query.get_run((anchor - rng.integers(size)) % len(query.chain.sequence), size))
        if None not in runs:
            residues = list(itertools.chain(*runs))
            bonds = query.get_bonds_among(residues)
            if bonds and len(set(residues)) == len(residues) and are_runs_connected(bonds, [len(run) for run in runs]):
                return runs


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Optimal rotation")
@pytest.mark.parametrize(
    ("run_count", "seed"), [*itertools.product((1, 2), range(12)), *itertools.product([3], range(3))]
)
def test_search_equals_brute_force_search(run_count, seed, edge_cases, monkeypatch):
    snapshot, targets = edge_cases
    monkeypatch.setattr(residue_block, "_BLOCK_RESIDUES", 150 if seed % 2 else 10**6)
    query = targets[seed % 3]
    max_mismatches = seed // 3
    runs = sample_runs(np.random.default_rng([run_count, seed]), query, run_count)
    if run_count == 3:  # a long chain has too many triples of runs for brute force
        targets = [target for target in targets if len(target.chain.sequence) < 40]
        max_mismatches = 2
    candidates = search_by_brute_force(targets, query, runs, max_mismatches + 1)
    expected = {key: hit for key, hit in candidates.items() if hit.mismatches <= max_mismatches}

    residues = query.format_runs(runs)
    table = hbindex.search(query.structure, residues, mismatches=max_mismatches, limit=0, index=snapshot)
    target_keys = {(target.chain.entry, target.chain.name) for target in targets}
    actual_rows = [row for row in table.to_pylist() if (row["entry"], row["chain"]) in target_keys]
    assert sorted(map(get_hit_key, actual_rows)) == sorted(expected)
    for row in actual_rows:
        hit = expected[get_hit_key(row)]
        assert (row["mismatches"], row["sequence"]) == (hit.mismatches, hit.sequence)
        assert row["rmsd"] == pytest.approx(hit.rmsd, abs=0.0011)
    assert table["rmsd"].to_pylist() == sorted(table["rmsd"].to_pylist())
    assert table["rmsd"][0].as_py() == 0
    assert int(table.schema.metadata[b"total"]) == len(table)
    if run_count < 3:
        assert int(table.schema.metadata[b"further"]) == len(candidates) - len(expected)
    assert hbindex.search(query.structure, residues, mismatches=max_mismatches, limit=3, index=snapshot) == table[:3]


def test_trace_names_fit_mmdb_and_identify_their_rows(example_snapshot):
    rows = hbindex.search(DEHYDROGENASE, "13-18", index=example_snapshot, superposed="hits.cif").to_pylist()
    names = [chain.name for chain in gemmi.read_structure("hits.cif")[0]]
    assert len(rows) > 10
    assert max(map(len, names)) == 8
    assert [int(name.partition("_")[0]) for name in names] == list(range(1, len(rows) + 1))
    descriptions = gemmi.cif.read("hits.cif").sole_block().get_mmcif_category("_entity")["pdbx_description"]
    assert descriptions[-1] == "row {}: {entry} chain {chain} residues {residues}".format(len(rows), **rows[-1])


@pytest.mark.slow
def test_too_many_partial_matches_raise_usage_error_early(monkeypatch):
    followed_counts = []
    follow_bond = matching.FragmentMatcher._follow_bond

    def count_and_follow(matcher, matches, *arguments):
        followed_counts.append(len(matches.starts))
        return follow_bond(matcher, matches, *arguments)

    monkeypatch.setattr(matching.FragmentMatcher, "_follow_bond", count_and_follow)
    with pytest.raises(hbindex.UsageError, match="too many partial matches"):
        hbindex.search(DEHYDROGENASE, "2-7,27-33,53-58,72-76,112-116,141-145", mismatches=20)
    assert 0 < sum(followed_counts) < 10_000_000


def test_only_significant_preferences_are_reported():
    counts = np.full((2, 20), 5)
    counts[0, 5] = 60
    counts[1, 0] = 9
    first_position, second_position = ResiduePreferences(
        counts, np.full(20, 0.05), hit_count=100
    ).find_preferred_residues()
    assert [letter for letter, _, _ in first_position] == ["G"]
    assert second_position == []


@pytest.mark.slow
def test_topology_finds_the_same_hits_with_the_commonest_shape_first():
    by_rmsd = hbindex.search(THIOREDOXIN, HAIRPIN, limit=0)
    by_typicality = hbindex.search(hbindex.topology(THIOREDOXIN), HAIRPIN, limit=0, superposed="h.cif")
    assert sorted(map(get_hit_key, by_typicality.to_pylist())) == sorted(map(get_hit_key, by_rmsd.to_pylist()))
    assert by_typicality["rmsd"].null_count == len(by_typicality)
    has_glycine = [sequence[5] == "G" for sequence in by_typicality["sequence"].to_pylist()]  # as in a type I' turn
    assert np.mean(has_glycine[:100]) > 0.85 > 0.5 > np.mean(has_glycine[-100:])


def test_most_typical_hit_is_in_the_largest_cluster_not_between_clusters():
    angles = np.concatenate([np.full(30, -0.6), [0.0], np.full(40, 0.6)])
    quaternions = Rotation.from_rotvec(angles[:, None] * [0, 0, 1]).as_quat()[:, None]
    assert np.argmin(ranking.compute_atypicality(quaternions)) > 30


def test_query_chain_is_inferred_from_the_residue_numbers(example_snapshot):
    split_structure = build_structure(*split_into_chains(THIOREDOXIN, [50]))
    assert hbindex.search(split_structure, HAIRPIN, index=example_snapshot)["rmsd"][0].as_py() == 0


@pytest.mark.slow
def test_partner_chain_has_no_hits():
    split_structure = build_structure(*split_into_chains(THIOREDOXIN, [50]))
    hbindex.build(split_structure, chain="A", index="new")
    assert hbindex.sql("SELECT DISTINCT chain FROM residues ORDER BY 1", index="new")["chain"].to_pylist() == ["A", "B"]
    assert set(hbindex.search(split_structure, "94-103", mismatches=9, index="new")["chain"].to_pylist()) == {"A"}
