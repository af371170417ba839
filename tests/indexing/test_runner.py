"""Running a build's jobs in worker processes, on Dask, and where no process can be started."""

import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from textwrap import dedent

import pytest

import hbindex
from hbindex.indexing.ingest import reading
from hbindex.indexing.runner import Job, Runner
from tests.helpers.samples import EXAMPLES
from tests.helpers.snapshots import compute_content_hash


@pytest.mark.slow
def test_dead_worker_raises_snapshot_error():
    jobs = [Job(Path(name).absolute(), lambda _: os._exit(1), ()) for name in "ab"]
    with closing(Runner(None)) as runner, pytest.raises(hbindex.SnapshotError, match="worker was lost"):
        runner.run_jobs(jobs, worker_count=2, report_progress=lambda _: None)


@pytest.mark.external
def test_dask_build_gives_the_same_snapshot_after_losing_a_worker(example_snapshot, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(reading, "SHARD_FILES", 2)
    processes = []

    def start_dask_process(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, "--scheduler-file", "scheduler.json"]
        command += ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        processes.append(process)
        return process

    try:
        start_dask_process("scheduler", "--port", "0")
        workers = [start_dask_process("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
        with distributed.Client(scheduler_file="scheduler.json", timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
            address = client.scheduler.address

        def kill_worker_while_counting(stage, fraction):
            if stage == "counting patterns" and fraction > 0.33:
                workers[0].kill()

        hbindex.build(EXAMPLES, index="out/x.duckdb", scheduler=address, progress=kill_worker_while_counting)
        assert workers[0].wait(10) != 0
    finally:
        for process in processes:
            process.kill()
            process.wait()
    assert compute_content_hash("out/x.duckdb") == compute_content_hash(example_snapshot)


@pytest.mark.slow
def test_workers_exit_when_their_parent_is_killed():
    script = dedent("""
        import time
        from pathlib import Path
        from hbindex.indexing.runner import Job, Runner

        def announce_and_sleep(_):
            print("working", flush=True)
            time.sleep(100)

        jobs = [Job(Path(name).absolute(), announce_and_sleep, ()) for name in "ab"]
        Runner(None).run_jobs(jobs, worker_count=2, report_progress=print)
    """)
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline().startswith(b"working")
        parent.kill()
        parent.communicate(timeout=60)  # returns once no worker has the pipe open


@pytest.mark.slow
def test_build_runs_in_a_daemon_process(example_snapshot):
    """A daemon may not have child processes. Several shards would otherwise make the build start workers."""
    script = dedent(f"""
        import multiprocessing
        from unittest import mock
        import hbindex
        from hbindex.indexing.ingest import reading

        def build_examples():
            with mock.patch.object(reading, "SHARD_FILES", 2):
                hbindex.build({str(EXAMPLES)!r}, index="pooled", workers=2)

        with multiprocessing.get_context("fork").Pool(1) as pool:
            pool.apply(build_examples)
    """)
    subprocess.run([sys.executable, "-c", script], check=True)
    assert compute_content_hash("pooled") == compute_content_hash(example_snapshot)
