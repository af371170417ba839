"""Parsing sources into uniquely named structures, with worker processes if there are many files."""

import sys
import time
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import chain, tee
from typing import NamedTuple

from hbindex.sources import archives
from hbindex.sources.inputs import OnError, Source
from hbindex.sources.naming import InputNamer, find_unordered_name_conflicts
from hbindex.structure.notes import get_log_level
from hbindex.structure.structure import Selection, Structure
from hbindex.support.errors import InputError, log
from hbindex.support.parallel import batch_by_size, get_core_count

_MIN_SECONDS_PER_FILE = 0.001
_SECONDS_PER_WORKER = 0.6  # the remaining parse time that justifies starting each worker process
_MAX_WORKERS = 7  # this process cannot keep more of them supplied
_BATCH_BYTES = 400_000  # the size of one job for a worker
_FILE_OVERHEAD_BYTES = 10_000  # the fixed cost of a file, expressed as a size
_LARGE_FILE_BYTES = 8 << 20  # larger files are parsed one at a time, since that takes much memory


class _LoadedSource(NamedTuple):
    """A source whose file has been read but not parsed."""

    source: Source
    content: bytes | InputError | None  # None for an in-memory structure or a topology file


def create_namer(sources: Iterable[Source], selection: Selection) -> InputNamer | None:
    """Return the namer for all of a command's ``sources``, or None for a single source, which needs none.

    An iterator is not consumed, so its inputs are named in the order in which it yields them.
    """
    namer = InputNamer()
    if not isinstance(sources, Sequence):
        return namer
    if len(sources) < 2:
        return None
    try:
        conflicting = find_unordered_name_conflicts(sources)
        results = zip(conflicting, _parse_sources(conflicting, selection), strict=True)
        namer.reserve_names(
            (source, structure if isinstance(structure, Structure) else None)
            for source, structure in results
            if source.is_topology or isinstance(structure, Structure)
        )
    finally:
        archives.close_cached_archive()
    return namer


def iter_structures(
    sources: Iterable[Source], selection: Selection, on_error: OnError, namer: InputNamer | None = None
) -> Iterator[Structure]:
    """Yield the structure of each of ``sources`` under ``selection``, uniquely named and without duplicate models.

    Each structure's notes are logged, and the error for an unusable source goes to ``on_error``. Pass ``namer`` if the
    command has other sources besides these.
    """
    namer = namer or create_namer(sources, selection)
    sources_to_name, sources_to_parse = (sources, sources) if isinstance(sources, Sequence) else tee(sources)
    try:
        with closing(_parse_sources(sources_to_parse, selection)) as results:
            for source, structure in zip(sources_to_name, results, strict=True):
                if isinstance(structure, InputError):
                    on_error(structure)
                    continue
                if namer:
                    structure = namer.name_structure(source, structure)
                if structure.notes:
                    log.log(get_log_level(structure.notes), "%s: %s", structure.path, "; ".join(structure.notes))
                if structure.chains:
                    yield structure
    finally:
        archives.close_cached_archive()


def _parse_sources(sources: Iterable[Source], selection: Selection) -> Generator[Structure | InputError]:
    """Yield the structure, or the error, of each of ``sources`` in order.

    Parsing starts in this process. Worker processes join in once the estimated remaining time justifies them.
    """
    can_start_workers = get_core_count() > 1 and not _is_worker_process()
    elapsed_seconds = 0.0
    remaining_sources = iter(sources)
    for parsed_count, source in enumerate(remaining_sources):
        # An iterator of unknown length is assumed to be half consumed.
        remaining_count = len(sources) - parsed_count if isinstance(sources, Sequence) else parsed_count
        seconds_per_file = max(elapsed_seconds / max(parsed_count, 1), _MIN_SECONDS_PER_FILE)
        remaining_seconds = seconds_per_file * remaining_count
        if can_start_workers and not source.in_memory_structure and remaining_seconds > _SECONDS_PER_WORKER:
            worker_count = min(get_core_count() - 1, int(remaining_seconds / _SECONDS_PER_WORKER), _MAX_WORKERS)
            yield from _parse_with_workers(chain([source], remaining_sources), selection, worker_count)
            return
        start_time = time.perf_counter()
        (result,) = _parse_batch(selection, [_load_source(source)])
        if parsed_count:  # the first file's time includes imports
            elapsed_seconds += time.perf_counter() - start_time
        yield result


def _is_worker_process() -> bool:
    """Return whether this is a ``multiprocessing`` child, whose parent has distributed the cores already."""
    return "multiprocessing" in sys.modules and sys.modules["multiprocessing"].parent_process() is not None


def _parse_with_workers(
    sources: Iterable[Source], selection: Selection, worker_count: int
) -> Iterator[Structure | InputError]:
    """Yield what ``_parse_sources`` does, with ``worker_count`` worker processes. Only this process opens files."""
    from hbindex.support.processes import map_in_processes

    batches = batch_by_size(map(_load_source, sources), _estimate_cost_bytes, _BATCH_BYTES)
    for results in map_in_processes(partial(_parse_batch, selection), batches, worker_count, _must_parse_locally):
        yield from results


def _estimate_cost_bytes(loaded: _LoadedSource) -> int:
    """Return the cost of parsing ``loaded``, as its size plus a fixed overhead."""
    return _FILE_OVERHEAD_BYTES + (len(loaded.content) if isinstance(loaded.content, bytes) else 0)


def _must_parse_locally(batch: list[_LoadedSource]) -> bool:
    """Return whether ``batch`` has an in-memory structure or a large file, which always ends its batch."""
    has_large_file = _estimate_cost_bytes(batch[-1]) > _LARGE_FILE_BYTES
    return has_large_file or any(loaded.source.in_memory_structure for loaded in batch)


def _load_source(source: Source) -> _LoadedSource:
    """Read the file of ``source``. An error is kept as the content, so that it is reported in the order of inputs."""
    try:
        return _LoadedSource(source, source.read_structure_bytes())
    except InputError as error:
        return _LoadedSource(source, error)


def _parse_batch(selection: Selection, batch: list[_LoadedSource]) -> list[Structure | InputError]:
    """Return the structure under ``selection``, or the error, of each source in ``batch``."""
    results: list[Structure | InputError] = []
    for source, content in batch:
        if isinstance(content, InputError):
            results.append(content)
            continue
        try:
            results.append(source.load_structure(selection, content))
        except InputError as error:
            results.append(error)
    return results
