"""Time hbindex against other programs and lower bounds, in one run: python -m benchmarks.speed --work DIRECTORY

A *floor* is the time of work that no implementation on these libraries can avoid, such as parsing the files.
"""
# ruff: noqa: B023 (each lambda is timed within its own iteration)

import gzip
import logging
import os
import shutil
import subprocess
import sys
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import duckdb
import gemmi
import numpy as np

import hbindex
from benchmarks.common import (
    HBINDEX_COMMAND,
    HELIX_PATTERN,
    IMPORT_SCRIPT,
    build_cached_snapshot,
    ignore_error,
    list_corpus_files,
    monitor_command,
    monitor_hbindex,
    print_table,
    run_benchmarks,
    time_command,
    time_function,
    unpack_corpus,
)
from hbindex.geometry.superposition import compute_rmsd
from hbindex.patterns import length_sequences
from hbindex.pipeline.batching import iter_bond_batches
from hbindex.pipeline.options import InputOptions
from hbindex.prediction.align import AlignPredictor
from hbindex.prediction.substitution import DEFAULT_GAP_SCORES, SCORE_SCALE, build_score_matrix
from hbindex.store import connection as db
from hbindex.support.parallel import split_into_slices
from tests.helpers.samples import BROWSER_FLAGS

PAPER_SETTING_COUNT = 792
TIMED_GROUPING_COUNT = 40  # the time for all settings is extrapolated from this many
PARASAIL_STRIDE = 20  # parasail is timed on one target in this many
REPORT_RESIDUE_COUNT = 5000


def parse_with_gemmi(path):
    gemmi.read_structure(str(path))


def time_grouping_floor():
    """Return the seconds that DuckDB needs to group the corpus's bonds by an integer key, once per setting."""
    with duckdb.connect() as connection:
        # As many keys as bonds, in as many groups as the average setting has patterns.
        connection.execute("CREATE TABLE keys AS SELECT hash(range % 250000) AS key FROM range(2320464)")
        sql = "SELECT count(*) FROM (SELECT key, count(*) FROM keys GROUP BY key)"
        seconds = time_function(lambda: [connection.execute(sql).fetchall() for _ in range(TIMED_GROUPING_COUNT)], 1)
    return PAPER_SETTING_COUNT / TIMED_GROUPING_COUNT * seconds


def time_writing_floor(options, snapshot_path):
    """Return the seconds that DuckDB needs to copy the table ``patterns`` of ``snapshot_path`` to a new file."""
    copy_path = options.work_directory / "copy.duckdb"
    with db.connect(options.work_directory / "spill") as connection:
        db.attach_database(connection, snapshot_path, "built")
        db.attach_database(connection, copy_path, "copy", writable=True)
        sql = "CREATE TABLE copy.patterns AS SELECT * EXCLUDE (shape) FROM built.patterns; CHECKPOINT copy"
        seconds = time_function(lambda: connection.execute(sql), 1)
    copy_path.unlink()
    return seconds


def measure_build(options):
    """Time the build of the training chains against the floors for parsing, grouping and writing."""
    paths = list_corpus_files(options, "train")
    with ProcessPoolExecutor() as pool:
        parse_seconds = time_function(lambda: list(pool.map(parse_with_gemmi, paths, chunksize=200)), 1)
    group_seconds = time_grouping_floor()
    snapshot_path = options.work_directory / "full.duckdb"
    train_directory = unpack_corpus(options) / "train"
    usage = monitor_hbindex("build", train_directory, "--single-chains", "-i", snapshot_path, "--force")
    write_seconds = time_writing_floor(options, snapshot_path)
    row = {
        "parse_s": round(parse_seconds, 1),
        "group_s": round(group_seconds, 1),
        "write_s": round(write_seconds, 1),
        "build_s": round(usage.seconds, 1),
        "over_floor": round(usage.seconds / (parse_seconds + group_seconds + write_seconds), 2),
        "peak_MB": usage.peak_megabytes,
        "file_MB": snapshot_path.stat().st_size // 10**6,
    }
    print_table("The full build", [row])


def measure_archive_build(options):
    """Time the build of the training chains from a directory, a compressed tar and a zip file."""
    train_directory = unpack_corpus(options) / "train"
    archive_paths = [
        shutil.make_archive(options.work_directory / "train", archive_format, train_directory.parent, "train")
        for archive_format in ("gztar", "zip")
    ]
    rows = []
    for path in (train_directory, *archive_paths):
        usage = monitor_hbindex("build", path, "--index", options.work_directory / "packed.duckdb", "--force")
        rows.append({"input": Path(path).name, "build_s": round(usage.seconds, 1), "peak_MB": usage.peak_megabytes})
        rows[-1]["over_directory"] = round(usage.seconds / rows[0]["build_s"], 2)
    print_table("The full build from an archive", rows)


def run_mdtraj(paths):
    """Compute the hydrogen bonds and DSSP classes of ``paths`` with MDTraj, which must accept most of them."""
    import mdtraj

    success_count = 0
    for path in paths:
        try:
            trajectory = mdtraj.load(str(path))
            mdtraj.kabsch_sander(trajectory)
            mdtraj.compute_dssp(trajectory, simplified=False)
        except Exception:  # the time spent on a rejected file counts too
            continue
        success_count += 1
    assert success_count > len(paths) / 2


def run_mkdssp(paths):
    for path in paths:
        subprocess.run(["mkdssp", "--output-format", "dssp", path], capture_output=True, check=False)


def compare_reading_time(peer_name, peer_seconds, paths):
    """Return a row that compares ``peer_seconds`` with the time of ``hbindex.bonds`` on ``paths``, per file."""
    batch_seconds = time_function(lambda: hbindex.bonds(paths, on_error=ignore_error))
    separate_seconds = time_function(lambda: [hbindex.bonds(path, on_error=ignore_error) for path in paths])
    return {
        "peer": peer_name,
        "entries": len(paths),
        "peer_ms": round(1000 * peer_seconds / len(paths), 2),
        "hbindex_ms": round(1000 * batch_seconds / len(paths), 2),
        "one_call_each_ms": round(1000 * separate_seconds / len(paths), 2),
        "hbindex_over_peer": round(batch_seconds / peer_seconds, 3),
    }


def measure_reading(options):
    """Time ``hbindex.bonds`` on deposited entries against gemmi's parser, MDTraj and mkdssp."""
    import mdtraj  # noqa: F401 (so that the import is not timed)

    all_paths = sorted((options.shared_directory / "entries").iterdir())
    sample_paths = all_paths[::5]
    with tempfile.TemporaryDirectory() as directory, warnings.catch_warnings(action="ignore"):
        uncompressed_paths = [Path(directory, path.stem) for path in sample_paths]
        for path, uncompressed_path in zip(sample_paths, uncompressed_paths, strict=True):
            uncompressed_path.write_bytes(gzip.decompress(path.read_bytes()))
        gemmi_seconds = time_function(lambda: list(map(parse_with_gemmi, all_paths)))
        rows = [
            compare_reading_time("gemmi's parse", gemmi_seconds, all_paths),
            compare_reading_time("MDTraj", time_function(lambda: run_mdtraj(uncompressed_paths), 1), sample_paths),
            compare_reading_time("mkdssp", time_function(lambda: run_mkdssp(uncompressed_paths), 1), sample_paths),
        ]
    print_table("From a deposited entry to bonds, rotations and DSSP classes", rows)


def measure_frames(options):
    """Time frames in an array against MDTraj. They are separate copies of the dehydrogenase, with 0.1 Å of noise."""
    import mdtraj

    (chain,) = hbindex.read(hbindex.example("1emd")).chains
    rows = []
    for residue_count, frame_count in ((150, 1000), (1500, 100)):
        copy_indices, residue_indices = np.divmod(np.arange(residue_count), 300)
        noise = np.random.default_rng(0).normal(0, 0.1, (frame_count, residue_count, 4, 3))
        coordinates = chain.backbone[residue_indices] + 70 * copy_indices[:, None, None] + noise
        residue_names = chain.residue_names[residue_indices].astype(str)

        topology = mdtraj.Topology()
        for name, starts_chain in zip(residue_names, residue_indices == 0, strict=True):
            residue = topology.add_residue(name, topology.add_chain() if starts_chain else topology.chain_index(-1))
            for atom_name in ("N", "CA", "C", "O"):
                topology.add_atom(atom_name, mdtraj.element.get_by_symbol(atom_name[0]), residue)
        trajectory = mdtraj.Trajectory(coordinates.reshape(frame_count, -1, 3) / 10, topology)  # in nm

        def analyse_with_mdtraj():
            mdtraj.kabsch_sander(trajectory)
            mdtraj.compute_dssp(trajectory, simplified=False)

        def analyse_with_hbindex():
            structure = hbindex.Structure.from_backbone(coordinates, residue_names, chains=copy_indices)
            hbindex.bonds(structure, model="all")

        mdtraj_seconds = time_function(analyse_with_mdtraj, 5)
        hbindex_seconds = time_function(analyse_with_hbindex, 5)
        rows.append(
            {
                "residues": residue_count,
                "frames": frame_count,
                "mdtraj_s": round(mdtraj_seconds, 3),
                "hbindex_s": round(hbindex_seconds, 3),
                "speedup": round(mdtraj_seconds / hbindex_seconds, 1),
            }
        )
    print_table("From frames in an array to bonds, rotations and DSSP classes", rows)


def measure_search(options):
    """Time ``search`` against a scan that superposes a fragment on every 10 consecutive CA atoms of the snapshot."""
    path = hbindex.example("2yoi")
    import_seconds = time_command([sys.executable, "-c", IMPORT_SCRIPT], 7)
    fragments = {"hairpin": "78-87", "β-turn": "28-31", "helix": "38-46", "two strands": "21-28,52-58"}
    rows = []
    for name, residues in fragments.items():
        command = [*HBINDEX_COMMAND, "search", path, "--residues", residues]
        command_seconds = time_command(command, 7)
        rows.append(
            {
                "query": name,
                "hits": int(hbindex.search(path, residues).schema.metadata[b"total"]),
                "cold_s": round(command_seconds, 2),
                "over_imports": round(command_seconds / import_seconds, 1),
                "python_s": round(time_function(lambda: hbindex.search(path, residues)), 2),
                "peak_MB": monitor_command(command).peak_megabytes,
            }
        )
    ca_coordinates = np.column_stack(hbindex.sql("SELECT ca_x, ca_y, ca_z FROM stored_residues").columns)
    windows = np.lib.stride_tricks.sliding_window_view(ca_coordinates, 10, axis=0).transpose(0, 2, 1)
    chunks = split_into_slices(len(windows), 20_000)
    scan_seconds = time_function(lambda: [compute_rmsd(windows[chunk], windows[0]) for chunk in chunks], 1)
    rows.append({"query": "imports", "cold_s": round(import_seconds, 2)})
    rows.append({"query": "scan", "python_s": round(scan_seconds, 2)})
    print_table("Search", rows)


def measure_report(options):
    """Time writing and opening the HTML report of one model made of separated test chains. WebGL runs on the CPU."""
    from playwright.sync_api import sync_playwright

    chains = [hbindex.read(path).chains[0] for path in list_corpus_files(options, "test")[:60]]
    grid_points = 70 * np.indices((4, 4, 4)).reshape(3, -1).T
    centred_backbones = [chain.backbone - chain.backbone.mean(axis=(0, 1)) for chain in chains]
    coordinates = np.concatenate([backbone + grid_points[index] for index, backbone in enumerate(centred_backbones)])
    chain_names = [f"C{index}" for index, chain in enumerate(chains) for _ in chain.sequence]
    sequence = "".join(chain.sequence for chain in chains)
    residue_slice = slice(REPORT_RESIDUE_COUNT)
    structure = hbindex.Structure.from_backbone(
        coordinates[residue_slice], sequence[residue_slice], chains=chain_names[residue_slice]
    )
    report_path = (options.work_directory / "report.html").absolute()
    write_seconds = time_function(lambda: hbindex.validate(structure, report=report_path))
    row = {"writing_s": round(write_seconds, 2), "MB": round(report_path.stat().st_size / 1e6, 1)}

    def open_report(page):
        page.goto(report_path.as_uri())
        page.wait_for_selector("#viewer[data-drawn]")

    with sync_playwright() as playwright:
        for attempt in range(1, 4):
            with playwright.chromium.launch(executable_path=shutil.which("chromium"), args=BROWSER_FLAGS) as browser:
                page = browser.new_context(offline=True).new_page()
                row[f"opening_{attempt}_s"] = round(time_function(lambda: open_report(page), 1), 2)
    print_table("The report, each time in a new browser", [row])


def measure_plain_sql(options):
    """Time queries on the full snapshot in a DuckDB client without hbindex."""
    path = build_cached_snapshot(options, "full", unpack_corpus(options) / "train", "--single-chains")
    fullest = "window_size = 10 AND remote = 10 AND twist = 10 AND classes = 4"
    ranking = "GROUP BY 1 ORDER BY 2 DESC LIMIT"
    config = {"memory_limit": "4GB", "temp_directory": str(options.work_directory)}
    with duckdb.connect(path, read_only=True, config=config) as connection:
        connection.execute("SET enable_progress_bar = false")
        sql = f"SELECT pattern FROM patterns WHERE {fullest} LIMIT 1 OFFSET 99999"
        ((rare_pattern,),) = connection.execute(sql).fetchall()
        statements = {
            "a common pattern by string": f"FROM patterns WHERE pattern = '{HELIX_PATTERN}'",
            "a rare pattern by string": f"FROM patterns WHERE pattern = '{rare_pattern}'",
            "by prefix": f"SELECT count(*) FROM patterns WHERE pattern LIKE '{rare_pattern[:14]}%'",
            "the top 20 at the fullest setting": f"FROM patterns WHERE {fullest} ORDER BY occurrences DESC LIMIT 20",
            "bond_patterns grouped there": f"SELECT pattern, count(*) FROM bond_patterns(10, 10, 10, 4) {ranking} 20",
            "the commonest strings of all": f"SELECT pattern, sum(occurrences) FROM patterns {ranking} 10",
        }
        rows = []
        for name, statement in statements.items():
            seconds = time_function(lambda: connection.execute(statement).fetchall(), 2)
            rows.append({"query": name, "ms": round(1000 * seconds)})
    print_table("A bare DuckDB client, in 4 GB", rows)


def compare_aligners(matrix_name, gap_score, all_queries, sample_queries):
    """Return a row that compares the align method with exhaustive searches by pyopal and parasail.

    The queries are length sequences, a row of symbols each. The best scores of ``sample_queries`` must equal pyopal's.
    hbindex is timed on ``all_queries``, in chunks small enough to run on one thread.
    """
    import parasail
    import pyopal
    from scoring_matrices import ScoringMatrix

    with hbindex.Snapshot() as builtin_snapshot:
        predictor = AlignPredictor(builtin_snapshot, matrix_name, gap_score)
    hbindex_scores = predictor.find_best_alignments(sample_queries)[1]

    # The other libraries need letters for symbols, and integer scores. Symbol 0 is padding.
    used_symbols = np.unique(np.concatenate([predictor.sequences, sample_queries]))[1:]
    alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZ*"[: len(used_symbols)]
    assert len(alphabet) == len(used_symbols)
    letter_by_symbol = np.full(64, "", "U1")
    letter_by_symbol[used_symbols] = list(alphabet)
    targets = ["".join(letters) for letters in letter_by_symbol[predictor.sequences]]
    queries = ["".join(letters) for letters in letter_by_symbol[sample_queries]]
    scale = {"simple": 1, "M1": 20, "M4": 20}.get(matrix_name, 10**6)
    score_table = np.rint(
        build_score_matrix(matrix_name)[np.ix_(used_symbols, used_symbols)] * (scale / SCORE_SCALE)
    ).astype(int)
    gap_penalty = round(-gap_score * scale)

    opal_database = pyopal.Database(targets, alphabet)
    opal_aligner = pyopal.Aligner(ScoringMatrix(score_table.tolist(), alphabet=alphabet), gap_penalty, gap_penalty)
    opal_scores = []
    for query in queries:
        opal_scores.append(max(hit.score for hit in opal_aligner.align(query, opal_database, algorithm="nw")) / scale)
    opal_seconds = time_function(lambda: opal_aligner.align(queries[0], opal_database, algorithm="nw"), 2)

    parasail_matrix = parasail.matrix_create(alphabet, 1, -1)
    for row_index, column_index in np.ndindex(score_table.shape):
        parasail_matrix[row_index, column_index] = int(score_table[row_index, column_index])
    profile = parasail.profile_create_32(queries[0], parasail_matrix)

    def align_with_parasail():
        for target in targets[::PARASAIL_STRIDE]:
            parasail.nw_scan_profile_32(profile, target, gap_penalty, gap_penalty)

    parasail_seconds = PARASAIL_STRIDE * time_function(align_with_parasail, 1)
    chunks = split_into_slices(len(all_queries), 64)
    total_seconds = time_function(lambda: [predictor.find_best_alignments(all_queries[chunk]) for chunk in chunks], 1)
    hbindex_seconds = total_seconds / len(all_queries)
    equal_count = np.isclose(opal_scores, hbindex_scores, rtol=0, atol=2e-5).sum()
    return {
        "matrix": matrix_name,
        "gap": gap_score,
        "equal": f"{equal_count} of {len(sample_queries)}",
        "pyopal_ms": round(1000 * opal_seconds),
        "parasail_ms": round(1000 * parasail_seconds),
        "hbindex_ms": round(1000 * hbindex_seconds, 3),
        "speedup": round(min(opal_seconds, parasail_seconds) / hbindex_seconds),
    }


def measure_alignment(options):
    """Run ``compare_aligners`` on the length sequences of the test chains, with each substitution matrix."""
    (batch,) = iter_bond_batches(unpack_corpus(options) / "test", InputOptions())
    all_queries = np.unique(length_sequences.encode_length_sequences(batch.topology), axis=0)
    sample_queries = np.random.default_rng(0).permutation(all_queries)[:40]
    rows = [
        compare_aligners(matrix_name, gap_score, all_queries, sample_queries)
        for matrix_name, gap_score in [*DEFAULT_GAP_SCORES.items(), ("simple", -1), ("simple", 0)]
    ]
    print_table("Alignment, per distinct query", rows)


BENCHMARKS = {
    "build": measure_build,
    "archive": measure_archive_build,
    "reading": measure_reading,
    "frames": measure_frames,
    "search": measure_search,
    "report": measure_report,
    "sql": measure_plain_sql,
    "alignment": measure_alignment,
}

if __name__ == "__main__":
    logging.disable()
    print(f"{os.cpu_count()} cores")
    run_benchmarks(__doc__, BENCHMARKS)
