"""Time every command, its Python function, and every SQL macro: python -m benchmarks.verbs --work DIRECTORY"""
# ruff: noqa: B023 (each lambda is timed within its own iteration)

import compileall
import gzip
import itertools
import logging
import os
import shutil
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import hbindex
from benchmarks import inputs
from benchmarks.common import (
    HBINDEX_COMMAND,
    HELIX_PATTERN,
    IMPORT_SCRIPT,
    build_cached_snapshot,
    ignore_error,
    list_corpus_files,
    monitor_hbindex,
    print_table,
    run_benchmarks,
    time_command,
    time_function,
    unpack_corpus,
)
from hbindex.user_sql import named_queries

# The floor of a command, which is the least time that it could take: importing the libraries and parsing the input.
PARSE_SCRIPT = f"""{IMPORT_SCRIPT}, pathlib, sys, tarfile
path = pathlib.Path(sys.argv[1])
if path.name.endswith(".tar.gz"):
    with tarfile.open(path, "r|gz") as archive:
        for member in archive:
            gemmi.read_pdb_string(archive.extractfile(member).read())
else:
    for file in path.iterdir() if path.is_dir() else [path]:
        gemmi.read_structure(str(file))"""
COUNT_SQL = "SELECT count(*) FROM input_bonds"
# The arguments of each command that takes structures, which follow them, with the equivalent Python function.
STRUCTURE_COMMANDS = {
    ("bonds",): hbindex.bonds,
    ("query",): hbindex.query,
    ("query", "--method", "align"): partial(hbindex.query, method="align"),
    ("query", "--method", "learned"): partial(hbindex.query, method="learned"),
    ("validate",): hbindex.validate,
    ("evaluate",): hbindex.evaluate,
    ("rotamers",): hbindex.rotamers,
    ("sequence", "evaluate"): hbindex.sequence.evaluate,
    ("sql", COUNT_SQL, "--input"): lambda path, on_error: hbindex.sql(COUNT_SQL, input=path),
}


class QuietFileHandler(SimpleHTTPRequestHandler):
    """Serves files without logging each request."""

    def log_message(self, *_):
        pass


def format_command(arguments):
    """Return ``arguments`` as a label, without paths or SQL."""
    return " ".join(argument for argument in arguments if isinstance(argument, str) and argument != COUNT_SQL)


def time_interleaved(commands, round_count):
    """Return the median seconds of each of ``commands``. They run alternately, since the machine's speed drifts."""
    durations_by_command = [[] for _ in commands]
    for _ in range(round_count):
        for command, durations in zip(commands, durations_by_command, strict=True):
            durations.append(time_command(command, 1))
    return [sorted(durations)[round_count // 2] for durations in durations_by_command]


def summarise_scaling(tenth_usage, full_usage):
    """Return the columns that compare the ``ResourceUsage`` on an input with that on a tenth of it."""
    return {
        "s": round(full_usage.seconds, 1),
        "over_tenth": round(full_usage.seconds / tenth_usage.seconds, 1),
        "tenth_MB": tenth_usage.peak_megabytes,
        "MB": full_usage.peak_megabytes,
    }


def measure_typical_inputs(options):
    """Time each command against a process that imports the libraries and, for a directory, parses its files."""
    entries_directory = options.shared_directory / "entries"
    rows = []
    for label, path, round_count in (
        ("one entry", hbindex.example("1emd"), 7),
        ("600 chains", unpack_corpus(options) / "test", 3),
        ("200 entries", entries_directory, 1),
    ):
        floor_command = [sys.executable, "-c", PARSE_SCRIPT if path.is_dir() else IMPORT_SCRIPT, path]
        for arguments, function in STRUCTURE_COMMANDS.items():
            if "sql" in arguments and path == entries_directory:  # it stops at the files that have no protein
                continue
            command = [*HBINDEX_COMMAND, *arguments, path]
            floor_seconds, command_seconds = time_interleaved([floor_command, command], round_count)
            python_seconds = time_function(lambda: function(path, on_error=ignore_error), 1 if path.is_dir() else 2)
            rows.append(
                {
                    "input": label,
                    "command": format_command(arguments),
                    "floor_s": round(floor_seconds, 2),
                    "cold_s": round(command_seconds, 2),
                    "over_floor": round(command_seconds / floor_seconds, 1),
                    "python_s": round(python_seconds, 2),
                }
            )
    print_table("Commands in a new process, and their Python calls in a warm one", rows)


def measure_large_inputs(options):
    """Run each command on large inputs and on a tenth of each. The floor parses the larger, but builds no assembly."""
    for create_input, size, flags in (
        (inputs.create_assembly_file, 60, ["--assembly", 1]),
        (inputs.create_trajectory_file, 1000, ["--model", "all"]),
        (inputs.create_design_archive, 10_000, []),
    ):
        tenth_path = create_input(options, size // 10)
        full_path = create_input(options, size)
        rows = []
        for arguments in STRUCTURE_COMMANDS:
            if "rotamers" in arguments and "--assembly" in flags:
                continue
            usages = [monitor_hbindex(*arguments, path, *flags) for path in (tenth_path, full_path)]
            rows.append({"command": format_command(arguments)} | summarise_scaling(*usages))
        floor_seconds = time_command([sys.executable, "-c", PARSE_SCRIPT, full_path], 1)
        print_table(f"{full_path.name}, with a floor of {floor_seconds:.2f} s", rows)


def measure_streaming(options):
    """Check that memory stays level from an input that fills two of the largest batches to ten times that."""
    directories = [inputs.create_chain_directory(options, chain_count) for chain_count in (1950, 19_500)]
    rows = []
    for arguments in (["bonds"], ["query"], ["query", "--method", "learned"]):
        usages = [monitor_hbindex(*arguments, directory) for directory in directories]
        rows.append({"command": format_command(arguments)} | summarise_scaling(*usages))
    usages = [monitor_hbindex("sql", f"FROM bonds LIMIT {row_count}") for row_count in (230_000, 2_300_000)]
    rows.append({"command": "sql"} | summarise_scaling(*usages))
    print_table("19,500 chains; for SQL, 2.3 million bonds", rows)


def measure_snapshot_commands(options):
    """Run the commands whose input is a snapshot, on that of the training chains and on that of a tenth of them."""
    tenth_directory = inputs.create_chain_directory(options, 1950)
    tenth_path = build_cached_snapshot(options, "tenth", tenth_directory, "--single-chains")
    full_path = build_cached_snapshot(options, "full", unpack_corpus(options) / "train", "--single-chains")
    example_path = hbindex.example("2yoi")
    output_directory = options.work_directory / "written"
    argument_factories = [
        lambda path: ["snapshot", "show", path],
        lambda path: ["snapshot", "verify", path],
        lambda path: ["snapshot", "diff", path, "builtin"],
        lambda path: ["snapshot", "export", path, output_directory / "tables"],
        lambda path: ["snapshot", "export", path, output_directory / "slim.duckdb", "--slim"],
        lambda path: ["snapshot", "export", path, output_directory / "packed", "--packed"],
        lambda path: ["search", example_path, "-r", "78-87", "-i", path],
        lambda path: ["pattern", HELIX_PATTERN, "-i", path],
        lambda path: ["train", "--only", "tables", "--output", output_directory, "-i", path],
        lambda path: ["train", "--only", "states", "--epochs", "0.1", "--output", output_directory, "-i", path],
        lambda path: ["train", "--only", "rotations", "--epochs", "0.1", "--output", output_directory, "-i", path],
    ]
    rows = []
    for make_arguments in argument_factories:
        usages = []
        for path in (tenth_path, full_path):
            output_directory.mkdir()
            usages.append(monitor_hbindex(*make_arguments(path)))
            shutil.rmtree(output_directory)
        rows.append({"command": format_command(make_arguments(full_path))} | summarise_scaling(*usages))
    print_table("A snapshot of 19,500 chains", rows)


def measure_paper_and_topology(options):
    """Run ``paper`` and ``topology`` on a large input and on a tenth of it."""
    test_paths = list_corpus_files(options, "test")
    paper_usages = [monitor_hbindex("paper", *paths) for paths in (test_paths[::10], test_paths)]
    assembly_paths = [inputs.create_assembly_file(options, copy_count) for copy_count in (6, 60)]
    topology_usages = [monitor_hbindex("topology", path, "--assembly", 1) for path in assembly_paths]
    rows = [
        {"command": "paper, on 600 chains"} | summarise_scaling(*paper_usages),
        {"command": "topology, of the capsid"} | summarise_scaling(*topology_usages),
    ]
    print_table("Each compared with a tenth of its input", rows)


def measure_fetch(options):
    """Run ``fetch`` against a server on this machine, so the time is that of the delays between requests."""
    served_directory = options.work_directory / "served"
    download_directory = options.work_directory / "fetched"
    served_directory.mkdir(exist_ok=True)
    entries = [f"1{number:03}" for number in range(300)]
    content = gzip.decompress(hbindex.example("2yoi").read_bytes())
    for entry in entries:
        (served_directory / f"{entry}.cif.gz").write_bytes(gzip.compress(content.replace(b"2YOI", entry.encode()), 1))
    usages = []
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietFileHandler, directory=served_directory)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        environment = os.environ | {"HBINDEX_FILES_URL": f"http://127.0.0.1:{server.server_port}"}
        for entry_count in (30, 300):
            arguments = ["fetch", *entries[:entry_count], "--into", download_directory]
            usages.append(monitor_hbindex(*arguments, env=environment))
            shutil.rmtree(download_directory)
        server.shutdown()
    print_table("300 entries", [{"command": "fetch"} | summarise_scaling(*usages)])


def measure_secondary_structure(options):
    """Time each method of ``sequence predict``."""
    tenth_path = inputs.create_fasta_file(options, 1)
    full_path = inputs.create_fasta_file(options, 10)
    residue_count = len(hbindex.sequence.predict(tenth_path, method="gor"))
    rows = []
    for method in ("chou-fasman", "gor", "neighbours", "network", "deep"):
        seconds = time_function(lambda: hbindex.sequence.predict(tenth_path, method=method), 2)
        usages = [monitor_hbindex("sequence", "predict", "--method", method, path) for path in (tenth_path, full_path)]
        row = {"method": method, "residues_per_second": round(residue_count / seconds, -3)}
        rows.append(row | summarise_scaling(*usages))
    print_table("Secondary structure of the test chains in Python, and of ten times those as a command", rows)


def measure_small_commands(options):
    """Time the commands that take one structure or none, against a process that only imports the libraries."""
    example_path = hbindex.example("2yoi")
    output_directory = options.work_directory / "others"
    shutil.rmtree(output_directory, ignore_errors=True)
    output_directory.mkdir()
    new_paths = (output_directory / f"{number}.duckdb" for number in itertools.count())
    snapshot_path = output_directory / "small.duckdb"
    hbindex.build(hbindex.example("all"), index=snapshot_path)

    def build_example():
        hbindex.build(example_path, index=next(new_paths))

    def export_snapshot():
        hbindex.snapshot.export(snapshot_path, next(new_paths))

    function_by_arguments = {
        ("--version",): None,
        ("topology", example_path): lambda: hbindex.topology(example_path),
        ("search", example_path, "-r", "78-87"): lambda: hbindex.search(example_path, "78-87"),
        ("sql", "commonest"): lambda: hbindex.sql("commonest"),
        ("sql", "novel", "--input", example_path): lambda: hbindex.sql("novel", input=example_path),
        ("pattern", HELIX_PATTERN): lambda: hbindex.pattern(HELIX_PATTERN),
        ("paper", example_path): lambda: hbindex.paper(example_path),
        ("build", example_path, "--force", "-i", next(new_paths)): build_example,
        ("snapshot", "list"): hbindex.snapshot.list,
        ("snapshot", "show"): hbindex.snapshot.show,
        ("snapshot", "verify"): hbindex.snapshot.verify,
        ("snapshot", "diff", snapshot_path, "builtin"): lambda: hbindex.snapshot.diff(snapshot_path, "builtin"),
        ("snapshot", "export", snapshot_path, next(new_paths), "--force"): export_snapshot,
        ("sequence", "propensities"): hbindex.sequence.propensities,
        ("sequence", "turns"): hbindex.sequence.turns,
    }
    import_command = [sys.executable, "-c", IMPORT_SCRIPT]
    rows = []
    for arguments, function in function_by_arguments.items():
        import_seconds, command_seconds = time_interleaved([import_command, [*HBINDEX_COMMAND, *arguments]], 1)
        rows.append(
            {
                "command": format_command(arguments),
                "cold_s": round(command_seconds, 2),
                "over_imports": round(command_seconds / import_seconds, 1),
                "python_s": round(time_function(function, 1), 3) if function else None,
            }
        )
    print_table("Other commands", rows)


def measure_sql(options):
    """Time each macro and named query, on the full snapshot and on the built-in one."""
    full_path = build_cached_snapshot(options, "full", unpack_corpus(options) / "train", "--single-chains")
    grouping = "FROM bond_patterns(5, 5, 5, 1) JOIN bonds USING (bond_id) GROUP BY pattern"
    statements = {
        "bond_patterns": f"SELECT pattern, count(*) {grouping}",
        "cluster_rotations": f"SELECT pattern, cluster_rotations(rotation_x, rotation_y, rotation_z) {grouping}",
        "rotation_distance": "SELECT avg(rotation_distance(rotation_x, rotation_y, rotation_z, 0, 1, 0)) FROM bonds",
        "original_score": "SELECT max(original_score(clusters, m)) FROM clusters",
        "windowed_score": "SELECT max(windowed_score(clusters, m, window_size)) FROM clusters",
    }
    for macro in ("pattern_counts", "pattern_clusters", "pattern_bonds"):
        statements[macro] = f"FROM {macro}('{HELIX_PATTERN}')"
    functions = {name: partial(hbindex.sql, statement) for name, statement in statements.items()}
    for name in named_queries.list_query_names():
        required_names = named_queries.load_named_query(name).required
        parameters = {key: HELIX_PATTERN if key == "pattern" else 0.5 for key in required_names}
        if name == "explain":
            parameters["donor"] = 84
        input_options = {"input": hbindex.example("2yoi")} if name in ("explain", "novel") else {}
        functions[name] = partial(hbindex.sql, name, parameters, **input_options)

    rows = [{"query": name} for name in functions]
    for column, location in (("full_ms", full_path), ("builtin_ms", "builtin")):
        with hbindex.Snapshot(location) as snapshot:
            for row in rows:
                row[column] = round(1000 * time_function(partial(functions[row["query"]], index=snapshot), 2))
    print_table("Macros and named queries", rows)


BENCHMARKS = {
    "usual": measure_typical_inputs,
    "large": measure_large_inputs,
    "streaming": measure_streaming,
    "snapshots": measure_snapshot_commands,
    "remaining": measure_paper_and_topology,
    "fetching": measure_fetch,
    "sequences": measure_secondary_structure,
    "others": measure_small_commands,
    "sql": measure_sql,
}

if __name__ == "__main__":
    logging.disable()
    compileall.compile_dir(Path(hbindex.__file__).parent, quiet=1)  # as an installer does
    run_benchmarks(__doc__, BENCHMARKS)
