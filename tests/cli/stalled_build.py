"""A script for ``test_signals``: run ``hbindex build`` with two jobs that never finish."""

import sys
import time
from unittest import mock

import hbindex
from hbindex.cli.main import main
from hbindex.indexing import build
from hbindex.indexing.runner import Job


def create_stalled_jobs(directory, *_):
    return [Job(directory / name, lambda _: time.sleep(1000), ()) for name in "ab"]


if __name__ == "__main__":
    sys.argv[1:] = ["build", str(hbindex.example("all")), "-i", "x.duckdb", "--workers", "2", "--memory-limit", "4GB"]
    with mock.patch.object(build, build.create_read_jobs.__name__, create_stalled_jobs):
        main()
