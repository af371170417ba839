"""Running a build's jobs in this process, in worker processes or on a Dask cluster. All three call the same code."""

from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, as_completed
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hbindex.indexing.work_files import create_directory_atomically
from hbindex.support.errors import SnapshotError, UsageError
from hbindex.support.processes import WorkerPool

_DASK_CONNECT_TIMEOUT_SECONDS = 10
_DASK_WORKER_TIMEOUT_SECONDS = 600


@dataclass(frozen=True)
class Job:
    """A resumable task. ``function(directory, *arguments)`` fills a directory, then renamed to ``output_directory``."""

    output_directory: Path
    function: Callable[..., None]
    arguments: tuple[Any, ...]
    cost: float = 1.0  # the estimated duration, relative to the other jobs of its stage

    @property
    def is_complete(self) -> bool:
        """Return whether this job's output exists, from this run or an earlier one."""
        return self.output_directory.is_dir()

    def __call__(self) -> None:
        if not self.is_complete:
            with create_directory_atomically(self.output_directory) as directory:
                self.function(directory, *self.arguments)


class Runner:
    """Runs jobs on the Dask scheduler at ``scheduler_address`` or, if that is None, on this machine."""

    def __init__(self, scheduler_address: str | None) -> None:
        self._dask_client: Any = _connect_to_dask(scheduler_address) if scheduler_address else None
        self._pool: WorkerPool | None = None

    def run_jobs(self, jobs: Sequence[Job], worker_count: int, report_progress: Callable[[float], None]) -> None:
        """Run the incomplete ``jobs``, the most costly first. Without Dask, use ``worker_count`` processes.

        After each job, call ``report_progress`` with the completed fraction of the total cost.
        """
        pending_jobs = sorted((job for job in jobs if not job.is_complete), key=lambda job: -job.cost)
        total_cost = sum(job.cost for job in jobs)
        completed_cost = total_cost - sum(job.cost for job in pending_jobs)
        if self._dask_client is None and min(worker_count, len(pending_jobs)) <= 1:
            for job in pending_jobs:
                job()
                completed_cost += job.cost
                report_progress(completed_cost / total_cost)
            return
        try:
            executor = self._get_executor(worker_count)
            job_by_future = {executor.submit(job): job for job in pending_jobs}
            for future in as_completed(job_by_future):
                future.result()
                job = job_by_future[future]
                if not job.is_complete:
                    raise SnapshotError(f"the workers do not share {job.output_directory.parent} with this machine")
                completed_cost += job.cost
                report_progress(completed_cost / total_cost)
        except Exception as error:
            is_dask_error = type(error).__module__.startswith("distributed")
            if is_dask_error or isinstance(error, BrokenExecutor | CancelledError):
                raise SnapshotError("a worker was lost, perhaps for lack of memory") from None
            raise

    def stop_workers(self) -> None:
        """Stop the local worker processes to free their memory. ``run_jobs`` starts new ones when it needs them."""
        if self._pool is not None:
            self._pool.close()
            self._pool = None

    def close(self) -> None:
        """Stop the worker processes, and disconnect from Dask."""
        self.stop_workers()
        if self._dask_client is not None:
            self._dask_client.close()

    def _get_executor(self, worker_count: int) -> Any:
        """Return Dask's executor or else a pool of ``worker_count`` processes, which is reused if it has that size."""
        if self._dask_client is not None:
            return self._dask_client.get_executor(pure=False)
        if self._pool is None or worker_count != self._pool.process_count:
            self.stop_workers()
            self._pool = WorkerPool(worker_count)
        return self._pool


def _connect_to_dask(address: str) -> Any:
    """Return a client of the Dask scheduler at ``address``, once that has a worker."""
    try:
        from distributed import Client
    except ImportError:
        raise UsageError(
            "`scheduler=` needs Dask: install hbindex with its extra, as in pip install '.[dask]'"
        ) from None
    try:
        client = Client(address, timeout=_DASK_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
        client.wait_for_workers(1, timeout=_DASK_WORKER_TIMEOUT_SECONDS)
    except (OSError, ValueError) as error:
        raise SnapshotError(f"cannot use the Dask scheduler at {address}: {error}") from None
    return client
