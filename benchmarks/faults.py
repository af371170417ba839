"""Inject faults into builds and check that no data is lost: python -m benchmarks.faults --work DIRECTORY

Each fault hits a `build --force` over an existing snapshot. The full disk is a small tmpfs, which needs root.
"""

import contextlib
import random
import shutil
import signal
import subprocess
import time
from functools import partial

import psutil

import hbindex
from benchmarks.common import HBINDEX_COMMAND, print_table, run_benchmarks, unpack_corpus
from tests.helpers.samples import THIOREDOXIN

SIGKILL_TRIAL_COUNT = 20
SIGINT_TRIAL_COUNT = 4


class BuildHarness:
    """Repeats a build of the test chains in ``directory``. The first run gives its duration and expected hash."""

    def __init__(self, options, directory):
        self.input_directory = unpack_corpus(options) / "test"
        self.target_path = directory / "x.duckdb"
        self.work_directory = directory / "x.duckdb.hbindex-work"
        self.old_hash = None
        directory.mkdir(exist_ok=True)
        start_time = time.monotonic()
        assert self.start_build().wait() == 0
        self.build_seconds = time.monotonic() - start_time
        self.expected_hash = self.compute_target_hash()

    def compute_target_hash(self):
        return hbindex.snapshot.verify(self.target_path)["content_hash"][0].as_py()

    def reset_target(self):
        """Delete any work directory, and put a different snapshot at the target path."""
        shutil.rmtree(self.work_directory, ignore_errors=True)
        self.old_hash = hbindex.build(THIOREDOXIN, index=self.target_path, force=True)["content_hash"][0].as_py()

    def start_build(self):
        arguments = ["build", self.input_directory, "--index", self.target_path, "--force", "--workers", "2"]
        return psutil.Popen([*HBINDEX_COMMAND, *arguments], stderr=subprocess.PIPE, text=True, start_new_session=True)

    def check_recovery(self, fault_name, processes, remove_fault=lambda: None):
        """Wait for the build ``processes``, and return a row that describes the outcome.

        The target must be the whole old or new snapshot, with at most the work directory next to it. After
        ``remove_fault``, another run must finish.
        """
        stderr = "".join(process.communicate()[1] for process in processes)  # also waits for orphaned workers
        has_valid_hash = self.compute_target_hash() in (self.old_hash, self.expected_hash)
        stray_paths = set(self.target_path.parent.iterdir()) - {self.target_path, self.work_directory}
        remove_fault()
        next_run_finishes = (
            self.start_build().wait() == 0
            and self.compute_target_hash() == self.expected_hash
            and not self.work_directory.exists()
        )
        return {
            "fault": fault_name,
            "intact": has_valid_hash and not stray_paths,
            "next_run_finishes": next_run_finishes,
            "traceback": "Traceback" in stderr,
            "message": next((line[:60] for line in stderr.splitlines() if line.startswith("error")), ""),
        }


def inject_signals(options):
    """Signal builds at random times. SIGINT goes to all of a build's processes, and so does every second SIGKILL."""
    harness = BuildHarness(options, options.work_directory / "faults")
    generator = random.Random(0)
    rows = []
    for trial_index in range(SIGKILL_TRIAL_COUNT + SIGINT_TRIAL_COUNT):
        signal_number = signal.SIGKILL if trial_index < SIGKILL_TRIAL_COUNT else signal.SIGINT
        includes_workers = trial_index % 2 == 1 or signal_number == signal.SIGINT
        delay_seconds = generator.uniform(0.05, 1) * harness.build_seconds
        harness.reset_target()
        process = harness.start_build()
        time.sleep(delay_seconds)
        with contextlib.suppress(psutil.NoSuchProcess):
            workers = process.children(recursive=True) if includes_workers else []
            for recipient in [process, *workers]:
                recipient.send_signal(signal_number)
        rows.append(harness.check_recovery(f"{signal_number.name} at {delay_seconds:.1f} s", [process]))
    print_table("Kills", rows)


def resize_tmpfs(mount_point, size):
    subprocess.run(["mount", "-o", f"remount,size={size}", mount_point], check=True)


def inject_other_faults(options):
    """Kill one worker, start two builds of one target, and fill the disk at three stages."""
    harness = BuildHarness(options, options.work_directory / "faults")
    harness.reset_target()
    process = harness.start_build()
    while not any(harness.work_directory.glob("*/count-*")):
        time.sleep(0.01)
    max(process.children(), key=lambda child: child.memory_info().rss).kill()
    rows = [harness.check_recovery("a dead worker", [process])]
    harness.reset_target()
    rows.append(harness.check_recovery("two writers", [harness.start_build(), harness.start_build()]))

    mount_point = options.work_directory / "disk"
    mount_point.mkdir(exist_ok=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1g", "tmpfs", mount_point], check=True)
    try:
        harness = BuildHarness(options, mount_point)
        restore_size = partial(resize_tmpfs, mount_point, "1g")
        for size in ("12m", "100m", "135m"):
            harness.reset_target()
            resize_tmpfs(mount_point, size)
            rows.append(harness.check_recovery(f"a disk of {size}", [harness.start_build()], restore_size))
    finally:
        subprocess.run(["umount", mount_point], check=True)
    print_table("Other faults", rows)


if __name__ == "__main__":
    run_benchmarks(__doc__, {"kills": inject_signals, "others": inject_other_faults})
