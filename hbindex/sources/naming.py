"""Assigning unique entry names to the inputs of one command, independently of the order of its arguments."""

import io
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import NamedTuple

from hbindex.sources.inputs import Source
from hbindex.structure.entry_identity import ChainKey, EntryName, EntryNameAllocator
from hbindex.structure.formats.detect import get_file_stem
from hbindex.structure.ids import parse_pdb_id
from hbindex.structure.structure import Structure
from hbindex.support.errors import InputError, format_count, format_truncated_list
from hbindex.support.files import read_file_prefix, read_stream_prefix

# Where PDB, mmCIF and mmJSON files state an id. A false match costs only a second parse of the file.
_STATED_ID = re.compile(rb"""(?:HEADER.{56}|_entry\.id\s+['"]?|data_)(\w{4}(?:\w{8})?)\b""")
_TOPOLOGY_CHAIN_KEY = (1, "_")  # a topology file is named as if it were one chain


class _AllocationRequest(NamedTuple):
    """The arguments of ``EntryNameAllocator.allocate``."""

    stated_name: str
    fingerprints: dict[ChainKey, str]
    selected: list[ChainKey]
    input_name: str


class InputNamer:
    """Names each input as it is read, unless ``reserve_names`` has already named it."""

    def __init__(self) -> None:
        self._allocator = EntryNameAllocator()
        self._reserved: dict[Source, EntryName] = {}

    def reserve_names(self, inputs: Iterable[tuple[Source, Structure | None]]) -> None:
        """Name ``inputs`` in the sorted order of their arguments' paths. The structure is None for a topology file."""
        requests = {source: _make_allocation_request(source, structure) for source, structure in inputs}
        for source in sorted(requests, key=_get_sort_key):
            self._reserved[source] = self._allocator.allocate(*requests[source])

    def name_topology(self, source: Source) -> str:
        """Return the entry name of the topology file ``source``."""
        return self._allocate_name(source, None).name

    def name_structure(self, source: Source, structure: Structure) -> Structure:
        """Return ``structure`` under its entry name and without duplicate models, with a note for either change."""
        name, duplicates = self._allocate_name(source, structure)
        notes = list(structure.notes)
        chains = structure.all_chains
        if duplicates:
            model_count = len({model for model, _ in duplicates})
            originals = format_truncated_list(list(dict.fromkeys(duplicates.values())))
            notes.append(f"left out {format_count(model_count, 'model')}: identical to {originals}")
        if name != structure.entry:
            notes.append(f"called {name}, because a different structure is called {structure.entry}")
            chains = [replace(chain, entry=name) for chain in chains]
        return replace(structure, all_chains=chains, notes=notes).deselect_chains(duplicates)

    def _allocate_name(self, source: Source, structure: Structure | None) -> EntryName:
        """Return the name that is reserved for ``source``, or else allocate one."""
        if source in self._reserved:
            return self._reserved.pop(source)
        return self._allocator.allocate(*_make_allocation_request(source, structure))


def find_unordered_name_conflicts(sources: Sequence[Source]) -> list[Source]:
    """Return the ``sources`` that may share a name with another, unless their arguments are already sorted by path.

    These must be named before the first is read. A pipe can be read only once, so it is named when it is read.
    """
    if _is_sorted_by_argument(sources):
        return []
    sources_by_name = defaultdict(list)
    for source in sources:
        if source.in_memory_structure or source.file.is_file():
            for name in _list_candidate_names(source):
                sources_by_name[name].append(source)
    groups = [group for group in sources_by_name.values() if len(group) > 1]
    if all(map(_is_sorted_by_argument, groups)):
        return []
    conflicting = {source for group in groups for source in group}
    return [source for source in sources if source in conflicting]


def _get_sort_key(source: Source) -> tuple[str, ...]:
    """Return the key that orders sources by the path of their command-line argument."""
    return PurePath(source.argument).parts


def _is_sorted_by_argument(sources: Sequence[Source]) -> bool:
    """Return whether the arguments of ``sources`` were given in the order of their paths."""
    arguments = dict.fromkeys(source.argument for source in sources)
    keys = [PurePath(argument).parts for argument in arguments]
    return keys == sorted(keys)


def _list_candidate_names(source: Source) -> set[str]:
    """Return the names that ``source`` may state, from its file name and first bytes."""
    if source.in_memory_structure:
        return {source.in_memory_structure.entry}
    try:
        prefix = _read_source_prefix(source)
    except InputError:  # reported when the source is read
        return set()
    ids = (parse_pdb_id(match.decode()) for match in _STATED_ID.findall(prefix))
    return {get_file_stem(source.path), *filter(None, ids)}


def _read_source_prefix(source: Source) -> bytes:
    """Return the decompressed first bytes of the file or archive member ``source``."""
    if source.member:
        return read_stream_prefix(io.BytesIO(source.read_raw_bytes()))
    return read_file_prefix(source.path)


def _make_allocation_request(source: Source, structure: Structure | None) -> _AllocationRequest:
    """Describe ``source`` to the name allocator. ``structure`` is its content, or None for a topology file."""
    path = str(source.path)
    if structure is None:
        return _AllocationRequest(get_file_stem(source.path), {_TOPOLOGY_CHAIN_KEY: path}, selected=[], input_name=path)
    fingerprints = {(chain.model, chain.name): chain.compute_fingerprint() for chain in structure.all_chains}
    selected = [(chain.model, chain.name) for chain in structure.chains]
    return _AllocationRequest(structure.entry, fingerprints, selected, path)
