"""Inputs far larger than the corpus: python -m benchmarks.scale --work DIRECTORY"""

import gzip
import resource
import runpy
import subprocess
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import gemmi
import numpy as np

import hbindex
from benchmarks.common import (
    HBINDEX_COMMAND,
    monitor_hbindex,
    print_table,
    run_benchmarks,
    time_command,
    unpack_corpus,
)
from hbindex.structure.residues import AMINO_ACIDS
from tests.helpers.samples import DEHYDROGENASE


def write_corpus_copy(copy_number, shared_directory, output_directory):
    """Write the training chains again under new names, each with three residues substituted and 0.05 Å of noise."""
    unpack_script = runpy.run_path(str(shared_directory / "corpus/unpack.py"))
    generator = np.random.default_rng(copy_number)
    for row in unpack_script["rows"]("backbone", "train"):
        letters = list(row["sequence"])
        for index in generator.integers(0, len(letters), 3):
            letters[index] = generator.choice([letter for letter in AMINO_ACIDS if letter not in ("P", letters[index])])
        # The corpus stores the differences between consecutive atoms, in units of 0.01 Å.
        noise = np.diff(generator.normal(0, 5, (4 * len(letters), 3)), axis=0, prepend=0)
        row["entry"] = f"{row['entry']}x{copy_number}"
        row["sequence"] = "".join(letters)
        row["steps"] = row["steps"] + noise.ravel()
        unpack_script["write"](row, output_directory / str(copy_number), "cif")


def measure_tenfold_build(options):
    """Build the training chains, alone and with nine mutated copies."""
    copies_directory = options.work_directory / "copies"
    if not copies_directory.is_dir():
        write_copy = partial(
            write_corpus_copy, shared_directory=options.shared_directory, output_directory=copies_directory
        )
        with ProcessPoolExecutor() as pool:
            list(pool.map(write_copy, range(1, 10)))
    train_directory = unpack_corpus(options) / "train"
    rows = []
    for name, inputs in (("full", [train_directory]), ("tenfold", [train_directory, copies_directory])):
        path = options.work_directory / f"{name}.duckdb"
        usage = monitor_hbindex("build", *inputs, "--index", path, "--force", "--memory-limit", "12GB")
        counts = hbindex.snapshot.show(path).select(["chain_count", "bond_count", "pattern_count", "clustered_count"])
        row = {"s": round(usage.seconds), "peak_MB": usage.peak_megabytes, "file_MB": path.stat().st_size // 10**6}
        rows.append(counts.to_pylist()[0] | row)
    print_table("Ten times the corpus, under --memory-limit 12GB", rows)


def measure_memory_limit(options):
    """Build the training chains under a small memory limit, which the peak must not exceed."""
    path = options.work_directory / "limited.duckdb"
    flags = ["--memory-limit", "2GB"]
    usage = monitor_hbindex("build", unpack_corpus(options) / "train", "--index", path, "--force", *flags)
    row = {
        "options": " ".join(flags),
        "s": round(usage.seconds),
        "peak_MB": usage.peak_megabytes,
        "content_hash": hbindex.snapshot.show(path)["content_hash"][0].as_py()[:12],
    }
    print_table("The full build with less memory", [row])


def measure_large_structure(options):
    """Query one model made of many copies of the dehydrogenase, on a grid with a spacing of 80 Å."""
    monomer = gemmi.read_structure(str(DEHYDROGENASE))
    path = options.work_directory / "large.cif"
    rows = []
    for copy_count in (104, 207, 414, 828):
        structure = gemmi.Structure()
        model = structure.find_or_add_model(1)
        for copy_index in range(copy_count):
            translated_model = monomer[0].clone()
            translation = gemmi.Vec3(*(80.0 * np.array(np.unravel_index(copy_index, (10, 10, 10)))))
            translated_model.transform_pos_and_adp(gemmi.Transform(gemmi.Mat33(), translation))
            model.add_chain(translated_model[0]).name = f"C{copy_index}"
        structure.make_mmcif_document().write_file(str(path))
        usage = monitor_hbindex("query", path)
        atom_count = structure[0].count_atom_sites()
        rows.append({"atoms": atom_count, "s": round(usage.seconds, 2), "peak_MB": usage.peak_megabytes})
    print_table("One large structure", rows)


def limit_address_space():
    resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))


def measure_decompression_bomb(options):
    """Query a small gzip file that expands to 20 GB. The command must reject it within 2 GB of address space."""
    path = options.work_directory / "bomb.pdb.gz"
    path.write_bytes(gzip.compress(b"ATOM" + b" " * (1 << 26)) * 300)
    start_time = time.perf_counter()
    result = subprocess.run(
        [*HBINDEX_COMMAND, "query", path], preexec_fn=limit_address_space, capture_output=True, text=True, check=False
    )
    seconds = time.perf_counter() - start_time
    row = {"s": round(seconds, 1), "exit": result.returncode, "message": result.stderr.strip().rpartition(": ")[2]}
    print_table("20 GB of gzip under a 2 GB cap", [row])
    baseline_seconds = time_command([*HBINDEX_COMMAND, "query", DEHYDROGENASE])
    print_table("For comparison", [{"an ordinary query, s": round(baseline_seconds, 1)}])


BENCHMARKS = {
    "atoms": measure_large_structure,
    "bomb": measure_decompression_bomb,
    "limits": measure_memory_limit,
    "tenfold": measure_tenfold_build,
}

if __name__ == "__main__":
    run_benchmarks(__doc__, BENCHMARKS)
