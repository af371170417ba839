"""What the benchmarks share: their command line, the unpacked corpus, timing and printing."""

import argparse
import contextlib
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import psutil

from hbindex.cli.tables import format_table

HBINDEX_COMMAND = [sys.executable, "-m", "hbindex"]
IMPORT_SCRIPT = "import duckdb, gemmi, numpy, pyarrow"  # the imports that no command can avoid
HELIX_PATTERN = "3bIXaIXc:bXIaXIc_-4_1XXXX"


class ResourceUsage(NamedTuple):
    """The wall time of a command, and the peak resident memory of all its processes together."""

    seconds: float
    peak_megabytes: int


def run_benchmarks(description, benchmarks):
    """Parse the command line, and call each of ``benchmarks``, a dict of functions, that it names.

    Each function gets the parsed options, which have ``shared_directory`` and ``work_directory``.
    """
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("names", metavar="PART", nargs="*", help=f"any of: {', '.join(benchmarks)}; default: all")
    parser.add_argument(
        "--shared",
        dest="shared_directory",
        type=Path,
        default=Path(__file__).parents[2] / "shared",
        help="the reference data",
    )
    parser.add_argument(
        "--work", dest="work_directory", type=Path, required=True, help="for the unpacked corpus and snapshots"
    )
    options = parser.parse_args()
    selected_benchmarks = [benchmarks[name] for name in options.names or benchmarks]
    options.work_directory.mkdir(parents=True, exist_ok=True)
    for benchmark in selected_benchmarks:
        benchmark(options)


def unpack_corpus(options, name="backbone"):
    """Unpack the corpus ``name`` if necessary, and return the parent of its train, valid and test directories."""
    directory = options.work_directory / name
    if not directory.is_dir():
        subprocess.run([sys.executable, options.shared_directory / "corpus/unpack.py", name, directory], check=True)
    return directory


def list_corpus_files(options, split):
    """Return the sorted paths of the backbone corpus's ``split``, which is train, valid or test."""
    return sorted((unpack_corpus(options) / split).iterdir())


def build_cached_snapshot(options, name, *build_arguments):
    """Return the path of the snapshot ``name`` in the work directory, built with ``build_arguments`` if absent."""
    path = options.work_directory / f"{name}.duckdb"
    if not path.exists():
        subprocess.run([*HBINDEX_COMMAND, "build", "--index", path, *build_arguments], check=True)
    return path


def ignore_error(_):
    """An ``on_error`` callback that skips the input."""


def time_function(function, repeat_count=3):
    """Return the shortest time of ``repeat_count`` calls of ``function``, in seconds."""
    durations = []
    for _ in range(repeat_count):
        start_time = time.perf_counter()
        function()
        durations.append(time.perf_counter() - start_time)
    return min(durations)


def time_command(command, repeat_count=3):
    """Return the shortest time of ``repeat_count`` runs of ``command``, in seconds, with no polling to disturb it."""
    arguments = list(map(str, command))
    return time_function(lambda: subprocess.run(arguments, capture_output=True, check=False), repeat_count)


def monitor_command(command, **popen_options):
    """Run ``command`` while polling its memory, and return its ``ResourceUsage``. Raise if it fails."""
    start_time = time.perf_counter()
    peak_bytes = 0
    arguments = list(map(str, command))
    process = psutil.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **popen_options)
    exit_code = None
    while exit_code is None:
        with contextlib.suppress(psutil.Error):
            process_tree = [process, *process.children(recursive=True)]
            peak_bytes = max(peak_bytes, sum(member.memory_info().rss for member in process_tree))
        poll_seconds = 0.02 if time.perf_counter() - start_time < 2 else 0.2
        with contextlib.suppress(psutil.TimeoutExpired):
            exit_code = process.wait(poll_seconds) or 0
    if exit_code:
        raise RuntimeError(f"{command} exited with {exit_code}")
    return ResourceUsage(time.perf_counter() - start_time, round(peak_bytes / 1e6))


def monitor_hbindex(*arguments, **popen_options):
    """Call ``monitor_command`` on the ``hbindex`` command with ``arguments``."""
    return monitor_command([*HBINDEX_COMMAND, *arguments], **popen_options)


def print_table(title, rows):
    """Print ``title`` and ``rows``, a list of dicts whose keys may differ."""
    column_names = dict.fromkeys(name for row in rows for name in row)
    columns = {name: [row.get(name) for row in rows] for name in column_names}
    print(f"\n{title}\n{format_table(columns)}", flush=True)
