"""The peptide check's figures in docs/accuracy.md: python -m benchmarks.peptides --work DIRECTORY"""

import json
import logging
import subprocess
import sys
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

import hbindex
from benchmarks.accuracy import SPLIT
from benchmarks.common import list_corpus_files, print_table, run_benchmarks, time_function, unpack_corpus
from hbindex.api.validate import run_validation
from hbindex.geometry.bonds import Bonds
from hbindex.geometry.torsions import compute_backbone_torsions
from hbindex.pipeline.batching import iter_bonds
from hbindex.pipeline.bond_batch import BondBatch
from hbindex.pipeline.options import InputOptions
from hbindex.structure.formats.writer import format_structure
from hbindex.structure.structure import Selection, Structure
from hbindex.validation.peptide_check import PeptideCheck, PeptideScores

RAMALYZE_SCRIPT = Path(__file__).with_name("ramalyze.py")
HIGH_RESOLUTION_ANGSTROMS = 2.0
RESOLUTION_BINS_ANGSTROMS = (1.5, 2, 2.5, 3, 9)
OUTLIER_P_VALUE = 0.01
FALSE_POSITIVE_RATE = 0.002  # at which the two programs are compared


class RamalyzeResult(NamedTuple):
    """The Ramachandran check of cctbx, with a value per peptide unit."""

    is_outlier: np.ndarray  # whether either of its residues is an outlier
    scores: np.ndarray  # the product of its residues' scores
    seconds: float


def compute_percentage(mask):
    return round(100 * float(np.mean(mask)), 1) if len(mask) else None


def simulate_errors(options, structures: list[Structure], angle_degrees):
    """Rotate some peptide units of the single-chain ``structures`` by ``angle_degrees``.

    Return the new structures, the index of each rotated peptide unit among those of all structures, and its angle.
    """
    sys.path.insert(0, str(options.shared_directory))
    from planting import plant

    chains = [structure.chains[0] for structure in structures]
    backbones = [chain.backbone for chain in chains]
    sequences = [chain.sequence for chain in chains]
    seeds = range(len(chains))
    with ProcessPoolExecutor() as pool:
        results = list(pool.map(plant, backbones, sequences, [angle_degrees] * len(chains), seeds, chunksize=10))

    wrong_structures = []
    error_indices = []
    error_angles = []
    first_index = 0
    for structure, chain, (coordinates, angle_by_index) in zip(structures, chains, results, strict=True):
        wrong_structures.append(replace(structure, all_chains=[replace(chain, backbone=coordinates, atoms=None)]))
        error_indices += [first_index + index for index in angle_by_index]
        error_angles += angle_by_index.values()
        first_index += len(chain.sequence) - 1
    return wrong_structures, np.array(error_indices), np.array(error_angles)


def run_ramalyze(options, structures: list[Structure]):
    """Return the ``RamalyzeResult`` for the single-chain ``structures``."""
    input_path = options.work_directory / "ramalyze.json"
    input_path.write_text(json.dumps([format_structure(structure.chains, ".cif") for structure in structures]))
    process = subprocess.run([sys.executable, RAMALYZE_SCRIPT, input_path], capture_output=True, check=True)
    output = json.loads(process.stdout)
    is_outlier = []
    scores = []
    for structure, result_by_label in zip(structures, output["residues"], strict=True):
        results = [result_by_label.get(label.decode(), (0, 100)) for label in structure.chains[0].format_labels()]
        residue_flags, residue_scores = np.array(results).T
        is_outlier += (residue_flags[1:] + residue_flags[:-1] > 0).tolist()
        scores += (residue_scores[1:] * residue_scores[:-1]).tolist()
    return RamalyzeResult(np.array(is_outlier), np.array(scores), output["seconds"])


def measure_detection(options, structures, angle_degrees, p_value_threshold, ramalyze_threshold):
    """Return the row of detection rates for errors of ``angle_degrees`` that are simulated in ``structures``.

    The two thresholds give each program the ``FALSE_POSITIVE_RATE`` on the original structures.
    """
    wrong_structures, error_indices, error_angles = simulate_errors(options, structures, angle_degrees)
    validation = run_validation(wrong_structures, InputOptions(), keep_findings=True)
    ramalyze_result = run_ramalyze(options, wrong_structures)
    peptide_table = validation.peptide_units
    p_values = peptide_table["p_value"].to_numpy()
    is_detected = p_values[error_indices] < OUTLIER_P_VALUE
    detected_indices = error_indices[is_detected]

    repair_angles = peptide_table["turn"].to_numpy()[error_indices]
    residual_angles = np.abs((repair_angles + error_angles + 180) % 360 - 180)
    neighbour_p_values = np.minimum(p_values[error_indices - 1], p_values[error_indices + 1])
    keys = list(zip(*(peptide_table[name].to_pylist() for name in ("entry", "chain", "residue")), strict=True))
    reported_keys = {
        (
            finding.chain.entry,
            finding.chain.name,
            finding.chain.format_labels()[finding.first_residue.residue_index].decode(),
        )
        for finding in validation.findings
        if finding.is_peptide_unit
    }

    def count_nearby_findings(index):
        return sum(keys[index + offset] in reported_keys for offset in range(-2, 3))

    return {
        "errors": f"{angle_degrees}°",
        "units": len(error_indices),
        "p < 0.01": compute_percentage(is_detected),
        "at 0.2% false": compute_percentage(p_values[error_indices] < p_value_threshold),
        "turn within 30°": compute_percentage(residual_angles[is_detected] < 30),
        "neighbour too": compute_percentage(neighbour_p_values[is_detected] < OUTLIER_P_VALUE),
        "listed as that unit": compute_percentage([keys[index] in reported_keys for index in detected_indices]),
        "listed twice": compute_percentage([count_nearby_findings(index) > 1 for index in detected_indices]),
        "ramalyze outlier": compute_percentage(ramalyze_result.is_outlier[error_indices]),
        "ramalyze at 0.2% false": compute_percentage(ramalyze_result.scores[error_indices] < ramalyze_threshold),
    }


def measure_simulated_errors(options):
    """Compare the peptide check with cctbx's Ramachandran check, in errors detected and in speed."""
    structures = [hbindex.read(path) for path in list_corpus_files(options, SPLIT)]

    def validate_peptide_units():
        return hbindex.validate(structures, by_peptide=True)

    p_values = validate_peptide_units()["p_value"].to_numpy()
    ramalyze_result = run_ramalyze(options, structures)
    rows = [
        {
            "errors": "none",
            "units": len(p_values),
            "p < 0.01": round(100 * np.mean(p_values < OUTLIER_P_VALUE), 2),
            "ramalyze outlier": round(100 * np.mean(ramalyze_result.is_outlier), 2),
        }
    ]
    p_value_threshold = np.quantile(p_values, FALSE_POSITIVE_RATE)
    ramalyze_threshold = np.quantile(ramalyze_result.scores, FALSE_POSITIVE_RATE)
    for angle_degrees in (180, 90, 45):
        rows.append(measure_detection(options, structures, angle_degrees, p_value_threshold, ramalyze_threshold))
    print_table("Percent of planted errors that are found", rows)

    residue_count = len(p_values) + len(structures)
    seconds_by_program = {"ramalyze": ramalyze_result.seconds, "hbindex": time_function(validate_peptide_units)}
    pa.set_cpu_count(1)
    seconds_by_program["hbindex on one thread"] = time_function(validate_peptide_units)
    rows = []
    for program, seconds in seconds_by_program.items():
        speedup = round(ramalyze_result.seconds / seconds, 1)
        rows.append({"program": program, "µs": round(1e6 * seconds / residue_count, 1), "speedup": speedup})
    print_table("Per residue, from structures in memory", rows)


def measure_verdicts(options):
    """Count the verdicts of the held-out chains, of the same with simulated peptide flips, and of whole entries."""
    structures = [hbindex.read(path) for path in list_corpus_files(options, SPLIT)]
    inputs_by_name = {
        SPLIT: structures,
        "with flips": simulate_errors(options, structures, 180)[0],
        "entries": options.shared_directory / "entries",
    }
    rows = []
    for name, inputs in inputs_by_name.items():
        chains = hbindex.validate(inputs, by_chain=True, on_error=print)
        rows.append({"chains": name, "all": len(chains), **Counter(chains["verdict"].to_pylist())})
    print_table("Verdicts", rows)


def categorise_peptide_units(bonds: Bonds, peptide_scores: PeptideScores):
    """Map the name of each category of peptide unit, such as cis, to its mask over ``peptide_scores``."""
    backbone = bonds.backbone
    first_residues = peptide_scores.residues
    second_residues = peptide_scores.next_residues
    letter_codes = np.frombuffer("".join(chain.sequence for chain in bonds.chains).encode(), np.uint8)
    motifs = np.array(BondBatch.from_bonds(bonds, None).rows["motif"].to_pylist())
    donors = bonds.pairs.donor
    acceptors = bonds.pairs.acceptor

    is_interchain = backbone.chain_index[donors] != backbone.chain_index[acceptors]
    is_interchain_sheet = is_interchain & np.isin(motifs, ["antiparallel sheet", "parallel sheet"])
    accepts_sheet_bond = np.isin(first_residues, acceptors[is_interchain_sheet])
    donates_sheet_bond = np.isin(second_residues, donors[is_interchain_sheet])
    is_terminal = ~np.isin(first_residues, second_residues) | ~np.isin(second_residues, first_residues)
    follows_terminal = np.isin(first_residues, second_residues[is_terminal])
    precedes_terminal = np.isin(second_residues, first_residues[is_terminal])
    masks = {
        "all": np.ones(len(first_residues), bool),
        "cis peptides": np.abs(compute_backbone_torsions(backbone)[first_residues, 2]) < 90,
        "before proline": letter_codes[second_residues] == ord("P"),
        "first or last of a run": is_terminal,
        "next to those": ~is_terminal & (follows_terminal | precedes_terminal),
        "in a sheet with another chain": accepts_sheet_bond | donates_sheet_bond,
    }
    for motif in ("beta turn I", "beta turn II"):
        masks[f"middle of a {motif}"] = np.isin(first_residues, acceptors[motifs == motif] + 1)
    return masks


def print_outlier_rates(title, outliers_by_category):
    rows = [
        {"category": category, "units": len(is_outlier), "percent": compute_percentage(is_outlier)}
        for category, is_outlier in outliers_by_category.items()
    ]
    print_table(title, rows)


def measure_deposited_entries(options):
    """Measure outlier rates in whole entries, without the chains that have a training sequence, and in ``SPLIT``."""
    peptide_check = PeptideCheck.load()
    training_hashes = peptide_check.network.get_training_hashes()
    outliers_by_method = defaultdict(list)  # an array per entry
    outliers_by_category = defaultdict(list)
    for path in sorted((options.shared_directory / "entries").iterdir()):
        try:
            structure = hbindex.read(path).apply_selection(Selection())
        except hbindex.InputError:
            continue
        method = str(structure.header.method)
        resolution = structure.header.resolution
        is_xray = "X-RAY" in method.upper() and bool(resolution)
        if is_xray:
            method = f"X-ray up to {next(limit for limit in RESOLUTION_BINS_ANGSTROMS if resolution <= limit)} Å"
            if structure.header.assemblies:  # so that strands have the partners that symmetry gives them
                structure = hbindex.read(path, assembly=next(iter(structure.header.assemblies)))
        (bonds,) = iter_bonds([structure], InputOptions())
        peptide_scores: PeptideScores = peptide_check(bonds)
        is_outlier = peptide_scores.p_values < OUTLIER_P_VALUE
        # A symmetry copy has a hyphen in its name.
        chain_mask = np.array(
            [chain.compute_sequence_hash() not in training_hashes and "-" not in chain.name for chain in bonds.chains]
        )
        is_included = chain_mask[bonds.backbone.chain_index[peptide_scores.residues]]
        if is_included.any():
            outliers_by_method[method].append(is_outlier[is_included])
        if is_xray and resolution <= HIGH_RESOLUTION_ANGSTROMS:
            for category, mask in categorise_peptide_units(bonds, peptide_scores).items():
                outliers_by_category[category].extend(is_outlier[mask & is_included])

    rows = []
    for method, entry_outliers in sorted(outliers_by_method.items()):
        is_outlier = np.concatenate(entry_outliers)
        row = {"method": method, "entries": len(entry_outliers), "units": len(is_outlier)}
        rows.append(row | {"percent": compute_percentage(is_outlier)})
    print_table("Suspects", rows)
    print_outlier_rates(f"Up to {HIGH_RESOLUTION_ANGSTROMS} Å", outliers_by_category)

    outliers_by_category = defaultdict(list)
    for bonds in iter_bonds(map(hbindex.read, (unpack_corpus(options) / SPLIT).iterdir()), InputOptions()):
        peptide_scores = peptide_check(bonds)
        for category, mask in categorise_peptide_units(bonds, peptide_scores).items():
            outliers_by_category[category].extend(peptide_scores.p_values[mask] < OUTLIER_P_VALUE)
    print_outlier_rates(SPLIT, outliers_by_category)


BENCHMARKS = {"entries": measure_deposited_entries, "planted": measure_simulated_errors, "verdicts": measure_verdicts}

if __name__ == "__main__":
    logging.disable()
    run_benchmarks(__doc__, BENCHMARKS)
