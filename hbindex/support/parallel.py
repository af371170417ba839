"""Batching, and thread pools for work that releases the GIL: NumPy, Numba and ONNX Runtime."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor


def get_core_count() -> int:
    """Return the number of cores that Arrow uses: all that are available, or ``$OMP_NUM_THREADS``."""
    import pyarrow as pa  # imported here because a process that only parses files does not need it

    return int(pa.cpu_count())


def map_in_threads[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], threads: int | None = None
) -> list[Result]:
    """Apply ``function`` to ``items`` on ``threads`` threads, by default one per core. The results keep their order."""
    thread_count = threads or get_core_count()
    if min(len(items), thread_count) < 2:
        return [function(item) for item in items]
    with ThreadPoolExecutor(thread_count) as pool:
        return list(pool.map(function, items))


def prefetch_items[Item](items: Iterator[Item]) -> Iterator[Item]:
    """Yield ``items``, computing the next on a background thread while the current one is in use. None ends them."""
    with ThreadPoolExecutor(1) as pool:
        next_item = pool.submit(next, items, None)
        while (item := next_item.result()) is not None:
            next_item = pool.submit(next, items, None)
            yield item


def batch_by_size[Item](
    items: Iterable[Item], get_size: Callable[[Item], int], target_size: int
) -> Iterator[list[Item]]:
    """Yield consecutive ``items`` in lists, ending each as soon as the sum of ``get_size`` reaches ``target_size``."""
    batch = []
    batch_size = 0
    for item in items:
        batch.append(item)
        batch_size += get_size(item)
        if batch_size >= target_size:
            yield batch
            batch = []
            batch_size = 0
    if batch:
        yield batch


def split_into_slices(count: int, size: int) -> list[slice]:
    """Return consecutive slices of ``size`` rows that cover ``count`` rows.

    There is always at least one, so that empty input gives empty output of the right type.
    """
    return [slice(start, start + size) for start in range(0, count or 1, size)]
