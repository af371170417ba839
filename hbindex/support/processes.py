"""Worker processes, for work that holds the GIL. They leave Ctrl-C to their parent, and exit when it does."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import closing, contextmanager, suppress
from typing import Any

from loky import ProcessPoolExecutor  # unlike the standard pool, it does not run the caller's script again

_MAX_QUEUED_ITEMS_PER_WORKER = 4  # so that a worker does not wait for its next item
_MAX_BUFFERED_RESULTS = 32  # finished results that wait for an earlier one


class WorkerPool:
    """A pool of ``process_count`` new interpreters.

    They are not forked, because a fork could deadlock on a lock held by a thread of Arrow, DuckDB or BLAS.
    """

    def __init__(self, count: int) -> None:
        self.process_count = count
        self._liveness_pipe = multiprocessing.Pipe(duplex=False)
        self._has_started = False
        with _block_hangup():
            self._executor = ProcessPoolExecutor(
                count,
                initializer=_exit_with_parent,
                initargs=self._liveness_pipe,
                env=dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"),
            )

    def submit[Result](self, function: Callable[..., Result], *arguments: Any) -> Future[Result]:
        """Schedule ``function(*arguments)`` on a worker process, and return its future.

        The first call starts the workers with SIGINT ignored. They inherit that, so it holds even during their imports.
        """
        ignore_interrupt = not self._has_started and threading.current_thread() is threading.main_thread()
        previous_handler = signal.signal(signal.SIGINT, signal.SIG_IGN) if ignore_interrupt else None
        try:
            with _block_hangup():
                future: Future[Result] = self._executor.submit(function, *arguments)
            return future
        finally:
            self._has_started = True
            if ignore_interrupt:
                signal.signal(signal.SIGINT, previous_handler)

    def close(self) -> None:
        """Kill the workers, without waiting for their jobs to finish."""
        self._executor.shutdown(wait=True, kill_workers=True)
        for connection in self._liveness_pipe:
            connection.close()


@contextmanager
def _block_hangup() -> Iterator[None]:
    """Block SIGHUP, and so in any process started in the block. It would otherwise kill loky's resource tracker."""
    if sys.platform == "win32":
        yield
        return
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGHUP})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)


def _exit_with_parent(read_end: Any, write_end: Any) -> None:
    """Make this worker exit when its parent does, even if the parent is killed.

    ``read_end`` and ``write_end`` belong to one pipe. On every platform the parent's exit closes its ``write_end``.
    """

    def exit_on_eof() -> None:
        """Wait until the parent's end of the pipe closes, and then exit this process."""
        with suppress(EOFError, OSError):
            read_end.recv()
        os._exit(1)

    write_end.close()
    threading.Thread(target=exit_on_eof, daemon=True).start()


def map_in_processes[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], worker_count: int, is_local: Callable[[Item], bool]
) -> Iterator[Result]:
    """Yield ``function(item)`` for ``items`` in order, sharing the work with ``worker_count`` worker processes.

    This process never waits for a worker: it computes any result that is not ready when it is needed, so a worker that
    dies or hangs costs nothing. An item for which ``is_local`` is true, such as a large one, is always computed in this
    process, and its result is yielded without buffering.
    """
    max_queued = _MAX_QUEUED_ITEMS_PER_WORKER * worker_count
    max_pending = max_queued + _MAX_BUFFERED_RESULTS
    pending = deque[tuple[Item, Future[Result]]]()
    with closing(WorkerPool(worker_count)) as pool:
        for item in items:
            must_run_locally = is_local(item)
            queued_count = sum(not pending_future.done() for _, pending_future in pending)
            future = None
            if not must_run_locally and queued_count < max_queued:
                with suppress(BrokenExecutor, OSError):
                    future = pool.submit(function, item)
            if future is None:
                future = Future[Result]()
                future.set_result(function(item))
            pending.append((item, future))
            while pending and (pending[0][1].done() or must_run_locally or len(pending) > max_pending):
                yield _get_or_compute_result(function, *pending.popleft())
        # Start at the back of the queue, because the workers are processing its front.
        last_results = [_get_or_compute_result(function, item, future) for item, future in reversed(pending)]
        yield from reversed(last_results)


def _get_or_compute_result[Item, Result](
    function: Callable[[Item], Result], item: Item, future: Future[Result]
) -> Result:
    """Return the result of ``future`` if it has succeeded already, or else compute ``function(item)`` here."""
    return future.result() if future.done() and not future.exception() else function(item)
