"""Every figure in docs/accuracy.md: python -m benchmarks.accuracy --work DIRECTORY"""

import logging
import os
from datetime import date

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq
from scipy.spatial.transform import Rotation

import hbindex
from benchmarks.common import (
    build_cached_snapshot,
    ignore_error,
    list_corpus_files,
    print_table,
    run_benchmarks,
    unpack_corpus,
)
from hbindex.geometry.backbone import Backbone
from hbindex.geometry.frames import compute_peptide_frames
from hbindex.pipeline.batching import iter_bond_batches
from hbindex.pipeline.bond_batch import BondBatch
from hbindex.pipeline.options import InputOptions
from hbindex.prediction.learned import LearnedPredictor
from hbindex.rotations.algebra import BALL_RADII
from hbindex.validation.bond_check import FreeEnergyCalculator

SPLIT = os.environ.get("SPLIT", "test")  # tune on valid, and use test only for reporting
ALL_METHODS = "match,align,learned"


def select_corpus_files(options, *filters):
    """Return the paths of the backbone corpus's chains that pass ``filters``, each as (column, operator, value)."""
    metadata_paths = sorted((options.shared_directory / "corpus").glob("backbone-*.parquet"))
    rows = pq.read_table(metadata_paths, filters=list(filters)).select(["split", "entry", "chain"]).to_pylist()
    corpus_directory = unpack_corpus(options)
    return [corpus_directory / row["split"] / f"{row['entry'].lower()}_{row['chain']}.cif.gz" for row in rows]


def select_new_families(options):
    """Return the paths of the held-out chains with under 30% identity to every training chain."""
    return select_corpus_files(options, ("split", "=", SPLIT), ("train_identity", "<", 0.3))


def print_accuracy(title, inputs, **evaluate_options):
    """Print each method's percentage of predictions within the 0.1% and 1% balls, with confidence intervals."""
    columns = hbindex.evaluate(inputs, intervals=True, **evaluate_options).to_pydict()
    methods = [name for name in list(columns)[2:] if not name.endswith(("_low", "_high"))]

    def format_interval(method, row_index):
        estimate, low, high = (columns[method + suffix][row_index] for suffix in ("", "_low", "_high"))
        return f"{estimate:.2f} ({low:.1f}-{high:.1f})"

    rows = [
        {"method": method, "0.1% ball": format_interval(method, 0), "1% ball": format_interval(method, 2)}
        for method in methods
    ]
    print_table(title, rows)


def compute_hit_rates(predictions):
    """Return the percentage of ``predictions``, a result of ``query``, within each ball, and any mean confidence."""
    errors = predictions["error"].to_numpy()
    row = {"bonds": len(errors)}
    for ball_percent in (0.1, 1):
        row[f"{ball_percent:g}% ball"] = round(100 * (errors < BALL_RADII[ball_percent]).mean(), 2)
    if "confidence" in predictions.schema.names:
        row["confidence"] = round(100 * np.mean(predictions["confidence"]), 2)
    return row


def compute_outlier_rate(bond_table):
    """Return the percentage of ``bond_table``, a result of ``validate``, with a p-value under 0.01."""
    return {"p_value under 0.01": round(100 * (bond_table["p_value"].to_numpy() < 0.01).mean(), 2)}


def measure_methods(options):
    """Evaluate the three methods on the held-out chains."""
    held_out = unpack_corpus(options) / SPLIT
    print_accuracy("All chains", held_out, method=ALL_METHODS, best_cluster=True)
    print_accuracy("The original score", held_out, score="original")
    print_accuracy("Under 30% identity to any training chain", select_new_families(options), method=ALL_METHODS)
    print_table("By DSSP classes", hbindex.evaluate(held_out, method=ALL_METHODS, table="dssp").to_pylist())
    print_table("Calibration", hbindex.evaluate(held_out, method="learned", table="calibration").to_pylist())


def measure_interchain_bonds(options):
    """Evaluate the bonds between chains in the whole entries. The training chains have no such bonds."""
    entries_directory = options.shared_directory / "entries"
    rows = []
    for method in ALL_METHODS.split(","):
        predictions = hbindex.query(entries_directory, method=method, on_error=ignore_error)
        rows.append({"method": method} | compute_hit_rates(predictions.filter(predictions["length"].is_null())))
    bond_table = hbindex.validate(entries_directory, on_error=ignore_error)
    rows[-1] |= compute_outlier_rate(bond_table.filter(pc.not_equal(bond_table["chain"], bond_table["acceptor_chain"])))
    print_table("Bonds between chains", rows)


def measure_homologue_refinement(options):
    """Evaluate the learned method with and without homologous bonds, by identity to the closest training chain."""
    slim_path = options.work_directory / "slim.duckdb"  # has no bonds to search
    hbindex.snapshot.export("builtin", slim_path, slim=True, force=True)
    rows = []
    for low, high in ((0, 0.3), (0.3, 0.4), (0.4, 0.9), (0, 0.9)):
        paths = select_corpus_files(
            options, ("split", "=", SPLIT), ("train_identity", ">=", low), ("train_identity", "<", high)
        )
        for location in (slim_path, "builtin"):
            row = {"identity": f"{low} to {high}", "precedents": location != slim_path, "chains": len(paths)}
            rows.append(row | compute_hit_rates(hbindex.query(paths, method="learned", index=location)))
    print_table("Precedents", rows)


def measure_placeholder_sequences(options):
    """Evaluate the held-out backbones as all Gly and as all Ala, which is how design tools write them."""
    chains = [hbindex.read(path).chains[0] for path in list_corpus_files(options, SPLIT)]
    rows = []
    for letter in "GA":
        designs = [hbindex.Structure.from_backbone(chain.backbone, letter * len(chain.sequence)) for chain in chains]
        for method in ("match", "learned"):
            predictions = hbindex.query(designs, method=method)
            rows.append({"residue": letter, "method": method} | compute_hit_rates(predictions))
        rows[-1] |= compute_outlier_rate(hbindex.validate(designs))
    print_table("Without a sequence", rows)


def simulate_bond_errors(batch: BondBatch):
    """Return each bond's rotation vector after rotating its acceptor's peptide unit by ±45° about its CA-CA axis."""
    topology = batch.topology
    backbone = Backbone.from_chains([[input_chain.chain] for input_chain in batch.input_chains])
    residue_indices = np.cumsum(topology.get_letters() != ord("-")) - 1
    donors = residue_indices[topology.donors]
    acceptors = residue_indices[topology.acceptors]
    axes = backbone.ca[acceptors + 1] - backbone.ca[acceptors]
    angle_degrees = np.random.default_rng(0).choice([-45, 45], (len(axes), 1))
    error_vectors = angle_degrees * axes / np.linalg.norm(axes, axis=1, keepdims=True)
    error_matrices = Rotation.from_rotvec(error_vectors, degrees=True).as_matrix()
    matrices = (
        compute_peptide_frames(backbone, donors - 1).mT @ error_matrices @ compute_peptide_frames(backbone, acceptors)
    )
    return Rotation.from_matrix(matrices).as_rotvec()


def measure_bond_check(options):
    """Compare how many simulated errors the p-value and the free energy detect, and check the p-values' calibration."""
    batch = BondBatch.from_batches(list(iter_bond_batches(unpack_corpus(options) / SPLIT, InputOptions())))
    true_rotations = batch.get_rotations()
    wrong_rotations = simulate_bond_errors(batch)
    with hbindex.Snapshot() as builtin_snapshot:
        free_energy = FreeEnergyCalculator(builtin_snapshot)
        true_energies = free_energy(true_rotations)
        wrong_energies = free_energy(wrong_rotations)
    predictor = LearnedPredictor.load()
    true_p_values = predictor.compute_p_values(batch.topology, true_rotations)
    wrong_p_values = predictor.compute_p_values(batch.topology, wrong_rotations)
    detection_rates = {
        "p_value": round(100 * (wrong_p_values < np.quantile(true_p_values, 0.01)).mean(), 1),
        "free_energy": round(100 * (wrong_energies > np.quantile(true_energies, 0.99)).mean(), 1),
    }
    print_table("Planted errors found at 1% false alarms", [detection_rates])
    percentages = {str(level): round(100 * (true_p_values < level).mean(), 2) for level in (0.001, 0.01, 0.05, 0.5)}
    print_table("Percent of p-values under", [percentages])


def measure_time_split(options):
    """Compare the snapshots of 2010 and 2014, and evaluate the second on the chains released after it."""
    full_path = build_cached_snapshot(options, "full", unpack_corpus(options) / "train")
    path_2010 = build_cached_snapshot(options, "2010", "--from", full_path, "--as-of", "2010-01-01")
    path_2014 = build_cached_snapshot(options, "2014", "--from", full_path, "--as-of", "2014-01-01")
    columns = ["name", "chain_count", "bond_count", "pattern_count", "clustered_count"]
    rows = [hbindex.snapshot.show(path).select(columns).to_pylist()[0] for path in (path_2010, path_2014)]
    print_table("Snapshots", rows)
    changes = hbindex.snapshot.diff(path_2010, path_2014, limit=2)
    print_table("2010 to 2014", changes.group_by("change").aggregate([([], "count_all")]).to_pylist())
    print_table("The largest changes", changes.to_pylist()[-4:])
    later_paths = select_corpus_files(options, ("split", "=", "train"), ("released", ">", date(2014, 1, 1)))
    title = f"Trained up to 2014-01-01, on {len(later_paths)} chains released later"
    print_accuracy(title, later_paths, index=path_2014)


def measure_tertiary_contacts(options):
    """Evaluate snapshots of the all-atom corpus without and with tertiary contacts."""
    corpus_directory = unpack_corpus(options, "all-atom")
    for name, flags in (("all-atom", []), ("all-atom-tertiary", ["--tertiary"])):
        path = build_cached_snapshot(options, name, corpus_directory / "train", *flags)
        print_accuracy(name, corpus_directory / "test", index=path)


def measure_sequence_methods(options):
    """Evaluate the prediction of secondary structure and of rotamers."""
    profiles_path = options.shared_directory / "corpus/profiles.parquet"
    state_scores = hbindex.sequence.evaluate(select_new_families(options), profiles=profiles_path)
    print_table("Under 30% identity", state_scores.to_pylist())
    print_table("Pro-X in β-turns", hbindex.sequence.turns(pairs="Pro-X").to_pylist())
    rotamer_scores = hbindex.rotamers(unpack_corpus(options, "all-atom") / "test", evaluate=True)
    print_table("χ1 within 40°", rotamer_scores.to_pylist()[:1])


BENCHMARKS = {
    "methods": measure_methods,
    "precedents": measure_homologue_refinement,
    "designs": measure_placeholder_sequences,
    "between_chains": measure_interchain_bonds,
    "bond_check": measure_bond_check,
    "time": measure_time_split,
    "tertiary": measure_tertiary_contacts,
    "sequence": measure_sequence_methods,
}

if __name__ == "__main__":
    logging.disable()
    run_benchmarks(__doc__, BENCHMARKS)
