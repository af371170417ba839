"""How many worker processes, and how much memory for DuckDB, a build may use."""

import multiprocessing
from dataclasses import dataclass

from hbindex.support.errors import UsageError
from hbindex.support.limits import parse_size

_MIB = 1 << 20
_GIB = 1 << 30
_MAX_CORES = 1024
# Upper bounds on resident memory, measured in builds of one to ten times the paper's scale.
_BYTES_PER_PROCESS = 450 * _MIB
_DUCKDB_BYTES_PER_THREAD = 400 * _MIB
_WORKER_BYTES_PER_BOND = 130
_WORKER_BYTES_PER_CONTEXT = 1100
_MAIN_BYTES_PER_BOND = 300


@dataclass(frozen=True)
class ResourceLimits:
    """The cores and memory that all of a build's processes on this machine may use together."""

    core_count: int
    memory_bytes: int

    @classmethod
    def from_options(cls, workers: int | None, memory_limit: str | None) -> ResourceLimits:
        """Validate and convert the user's ``workers`` and ``memory_limit``, a size such as ``"6GB"``.

        The defaults are every core that this process may use, and three quarters of the machine's memory.
        """
        from loky import cpu_count
        from psutil import virtual_memory

        if workers is not None and workers < 1:
            raise UsageError("`workers=` must be at least 1")
        core_count = min(workers or cpu_count(), _MAX_CORES)
        memory_bytes = parse_size(memory_limit) if memory_limit else virtual_memory().total * 3 // 4
        resource_limits = cls(core_count, memory_bytes)
        resource_limits.check_memory(bond_count=0)
        return resource_limits

    def check_memory(self, bond_count: int) -> None:
        """Raise ``UsageError`` if the main process alone needs more than the limit to index ``bond_count`` bonds."""
        required_bytes = _BYTES_PER_PROCESS + _DUCKDB_BYTES_PER_THREAD + _MAIN_BYTES_PER_BOND * bond_count
        if self.memory_bytes < required_bytes:
            required_gigabytes = required_bytes / 1e9 + 0.05  # so that the format rounds up
            raise UsageError(f"this build needs about {required_gigabytes:.1f} GB of memory; raise `memory_limit=`")

    def get_worker_count(self, bond_count: int, context_count: int = 0) -> int:
        """Return how many worker processes fit beside the main one, given ``bond_count`` and ``context_count``.

        A result of 1 means that the main process does the work itself.
        """
        if multiprocessing.current_process().daemon:  # as in a multiprocessing.Pool; it may not have child processes
            return 1
        bytes_per_worker = (
            _BYTES_PER_PROCESS + _WORKER_BYTES_PER_BOND * bond_count + _WORKER_BYTES_PER_CONTEXT * context_count
        )
        available_bytes = self.memory_bytes - _BYTES_PER_PROCESS
        return max(1, min(self.core_count, available_bytes // bytes_per_worker))

    def get_duckdb_settings(self) -> dict[str, object]:
        """Return the ``memory_limit`` and ``threads`` of the main process's DuckDB, which runs while workers are idle.

        DuckDB can exceed its limit, so that is at most a quarter of the memory, but enough for one thread.
        """
        limit_bytes = max(_DUCKDB_BYTES_PER_THREAD, min(self.memory_bytes // 4, self.core_count * _GIB))
        thread_count = max(1, min(self.core_count, limit_bytes // _DUCKDB_BYTES_PER_THREAD))
        return {"memory_limit": f"{limit_bytes}B", "threads": thread_count}
