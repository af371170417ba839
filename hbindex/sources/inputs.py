"""Expansion of a user's inputs (paths, wildcards, ids and structures) into sources: one for each structure to read."""

import codecs
import glob
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from hbindex.sources import archives
from hbindex.sources.directories import walk_files
from hbindex.sources.mirror import (
    Mirror,
    find_auxiliary_files,
    get_cache_directory,
    get_download_name,
    has_content,
    parse_entry_id,
)
from hbindex.structure.formats.detect import EXTENSION_PATTERN, is_structure
from hbindex.structure.reader import GemmiStructure, read_gemmi_structure, read_structure
from hbindex.structure.structure import Selection, Structure
from hbindex.support import limits, overwrite_guard
from hbindex.support.argument_validation import Stream
from hbindex.support.compression import COMPRESSION_SUFFIX_PATTERN
from hbindex.support.errors import InputError, format_count, format_truncated_list, log, prefix_errors
from hbindex.support.files import read_bytes, read_file_prefix

type PathName = str | os.PathLike[str]
type PathNames = PathName | Iterable[PathName]
type Input = PathName | Structure | GemmiStructure
type Inputs = Input | Stream[Input]
type OnError = Callable[[InputError], None]

# A file name without a structure format's extension. The content of such a file determines what it is.
_AMBIGUOUS_NAME = re.compile(
    rf"^(?!.*\.({EXTENSION_PATTERN}){COMPRESSION_SUFFIX_PATTERN}?$)", re.IGNORECASE | re.DOTALL
)
_TOPOLOGY_NAME = re.compile(rf"\.topology\.json{COMPRESSION_SUFFIX_PATTERN}?$", re.IGNORECASE)
_TOPOLOGY_PREFIX = re.compile(
    rb'\s*\{\s*"((sequence"\s*:\s*"[^"]*"\s*,\s*")?(bonds|contacts|ring|all_d)'
    rb'|chains"\s*:\s*\[\s*\{\s*"(name"\s*:\s*"[^"]*"\s*,\s*")?sequence)"',
    re.IGNORECASE,
)
_MAX_LISTED_FILES = 3  # in a warning about ignored files


@dataclass(frozen=True, slots=True)
class Source:
    """One input after expansion: a structure or topology file, an archive member, or a structure in memory."""

    path: Path  # for a member, as if its archive were a directory
    name: str  # the path starting at the argument's last component, which is meaningful on another machine too
    is_topology: bool = False
    member: archives.ArchiveMember | None = None
    in_memory_structure: Structure | None = None
    argument: str = ""  # the input that was expanded to this source, as the caller wrote it
    error: str | None = None  # why it cannot be read, for a damaged archive

    @property
    def file(self) -> Path:
        """The file on disk that holds this source: for a member, its archive."""
        return self.member.archive if self.member else self.path

    def with_absolute_paths(self) -> Source:
        """Return a copy that does not depend on the working directory."""
        member = replace(self.member, archive=self.member.archive.absolute()) if self.member else None
        return replace(self, path=self.path.absolute(), member=member)

    def read_raw_bytes(self) -> bytes:
        """Return the content of the file or member, without decompressing it. Raises ``InputError`` on failure."""
        with prefix_errors(self.path):
            if self.error:
                raise InputError(self.error)
            if self.member:
                return self.member.read_bytes()
            return read_bytes(self.path, limits.MAX_STRUCTURE_FILE_BYTES)

    def read_structure_bytes(self) -> bytes | None:
        """Return the bytes that ``load_structure`` would parse, or None for a topology file or in-memory structure."""
        return None if self.in_memory_structure or self.is_topology else self.read_raw_bytes()

    def load_structure(self, selection: Selection, raw_bytes: bytes | None = None) -> Structure:
        """Return this source's structure under ``selection``. Pass ``raw_bytes`` if the file has been read already."""
        if self.is_topology:
            raise InputError(f"{self.path}: a topology file has no coordinates, which are needed here")
        if self.in_memory_structure:
            with prefix_errors(self.path):
                return replace(
                    self.in_memory_structure.apply_selection(selection), path=str(self.path), matches_file=False
                )
        if raw_bytes is None:
            raw_bytes = self.read_raw_bytes()
        return read_structure(self.path, selection, raw_bytes)


type _SourceWithPrefix = tuple[Source, bytes]  # with the file's first bytes, if its name is ambiguous


def raise_error(error: InputError) -> None:
    """Raise ``error``. This is the default ``OnError`` callback, which stops at the first unusable input."""
    raise error


def collect_inputs(inputs: Inputs) -> list[Input]:
    """Return ``inputs`` as a list, to be read many times. An iterator's structures are copied as it yields them."""
    if not isinstance(inputs, Iterator):
        return list(_to_iterable(inputs))
    return [item if isinstance(item, str | os.PathLike) else _copy_structure(item) for item in inputs]


def get_input_names(inputs: Inputs) -> list[str]:
    """Return each of ``inputs`` as the caller wrote it, unexpanded. An in-memory structure gives its entry name."""
    return [_get_input_name(item) for item in _to_iterable(inputs)]


def open_sources(inputs: Inputs, on_error: OnError) -> Iterable[Source]:
    """Return the list from ``expand_inputs``; or, if ``inputs`` is an iterator, an iterator that consumes it lazily."""
    return _iter_sources(inputs, on_error) if isinstance(inputs, Iterator) else expand_inputs(inputs, on_error)


def expand_inputs(inputs: Inputs, on_error: OnError = raise_error) -> list[Source]:
    """Expand the directories, archives, wildcards and ids in ``inputs``, and return the distinct sources in order.

    An id is downloaded unless the mirror or the cache has it. The error for an invalid input goes to ``on_error``.
    """
    sources: dict[object, Source] = {}
    for source in _iter_sources(inputs, on_error):
        key = source.in_memory_structure or (os.path.abspath(source.path), source.member)  # noqa: PTH100
        sources.setdefault(key, source)
    return list(sources.values())


def _to_iterable(inputs: Inputs) -> Iterable[Input]:
    """Return ``inputs``, wrapped in a list if it is a single input."""
    return [inputs] if isinstance(inputs, str | os.PathLike | Structure | GemmiStructure.__value__) else inputs


def _copy_structure(item: Structure | GemmiStructure) -> Structure:
    """Return a copy of ``item``, because the caller may reuse the object for the next frame."""
    return item.copy_coordinates() if isinstance(item, Structure) else read_gemmi_structure(item)


def _get_input_name(item: Input) -> str:
    """Return the path of the input ``item``, or the name of a structure in memory."""
    if isinstance(item, str | os.PathLike):
        return os.fspath(item)
    return str(item.entry if isinstance(item, Structure) else item.name)


def _iter_sources(inputs: Inputs, on_error: OnError) -> Iterator[Source]:
    """Yield the sources of ``inputs``, duplicates included, and register their files with the overwrite guard."""
    mirror = Mirror()
    for item in _to_iterable(inputs):
        try:
            if isinstance(item, str | os.PathLike):
                argument = os.fspath(item)
                sources = [replace(source, argument=argument) for source in _expand_argument(argument, mirror)]
            else:
                needs_copy = not isinstance(item, Structure) or isinstance(inputs, Iterator)
                structure = _copy_structure(item) if needs_copy else item
                path = Path(structure.path)
                sources = [Source(path, path.name, in_memory_structure=structure, argument=structure.path)]
        except InputError as error:
            on_error(error)
            continue
        for source in sources:
            overwrite_guard.register_input(source.file)
        yield from sources


def _expand_argument(argument: str, mirror: Mirror) -> list[Source]:
    """Return the sources of ``argument``, which is tried as a directory, a file, a wildcard pattern and an id."""
    path = Path(argument)
    if argument and os.path.isdir(argument):  # noqa: PTH112 (unlike Path's, these do not raise on an invalid name)
        return _select_structure_files(_iter_directory(path), container_name=argument)
    if os.path.exists(argument):  # noqa: PTH110
        prefix = _read_prefix_if_ambiguous(path)
        if archives.is_archive(prefix):
            return _select_structure_files(_iter_archive(path, path.name), container_name=argument)
        return [Source(path, path.name, is_topology=_is_topology(path.name, prefix))]
    if matches := _expand_wildcards(argument):
        return [source for match in matches for source in _expand_argument(match, mirror)]
    entry = parse_entry_id(argument)
    if entry is None:
        raise InputError(f"{argument}: no such file or directory, and not a PDB or AlphaFold id")
    path = _find_or_download_entry(entry, mirror)
    return [Source(path, path.name)]


def _find_or_download_entry(entry: str, mirror: Mirror) -> Path:
    """Return the file of the id ``entry`` in ``mirror`` or the cache, downloading it to the cache if necessary."""
    path = mirror.find_file(entry) or get_cache_directory() / get_download_name(entry)
    if not has_content(path):
        from hbindex.sources.download import download_entry
        from hbindex.sources.http_client import HttpClient

        log.info("downloading %s", entry)
        with closing(HttpClient()) as client:
            download_entry(client, entry, path.parent)
    return path


def _expand_wildcards(pattern: str) -> list[str]:
    """Return the existing paths that match ``pattern``. Windows shells and Python leave wildcards to the program."""
    if "\0" in pattern:
        return []
    return sorted(filter(os.path.exists, glob.glob(pattern, recursive=True)))  # noqa: PTH207


def _read_prefix_if_ambiguous(path: Path) -> bytes:
    """Return the first bytes of ``path``, or no bytes if its extension is that of a structure format."""
    return read_file_prefix(path) if _AMBIGUOUS_NAME.search(path.name) else b""


def _is_topology(name: str, prefix: bytes) -> bool:
    """Return whether a file is a topology file, by its ``name`` or by ``prefix``, its first bytes."""
    return bool(_TOPOLOGY_NAME.search(name) or _TOPOLOGY_PREFIX.match(prefix.removeprefix(codecs.BOM_UTF8)))


def _select_structure_files(files: Iterable[_SourceWithPrefix], container_name: str) -> list[Source]:
    """Return the structure and topology files among ``files``, those of the directory or archive ``container_name``.

    The others are listed in a warning. Raises ``InputError`` if no file is left.
    """
    sources = []
    other_names = []
    for source, prefix in files:
        name = source.path.name
        if _is_topology(name, prefix):
            sources.append(replace(source, is_topology=True))
        elif source.error or not _AMBIGUOUS_NAME.search(name) or is_structure(prefix):
            sources.append(source)
        else:
            other_names.append(name)
    auxiliary_paths = find_auxiliary_files([source.path for source in sources])
    sources = [source for source in sources if source.path not in auxiliary_paths]

    messages = []
    if other_names:
        examples = format_truncated_list(other_names, limit=_MAX_LISTED_FILES)
        messages.append(f"ignored {format_count(len(other_names), 'file')} without a structure: {examples}")
    if auxiliary_paths:
        examples = format_truncated_list(sorted(path.name for path in auxiliary_paths), limit=_MAX_LISTED_FILES)
        file_count = format_count(len(auxiliary_paths), "wwPDB file")
        messages.append(f"ignored {file_count} other than an entry's coordinates: {examples}")
    if not sources:
        raise InputError("; ".join([f"{container_name}: no structure files in it", *messages]))
    if messages:
        log.warning("%s: %s", container_name, "; ".join(messages))
    return sources


def _iter_directory(root: Path) -> Iterator[_SourceWithPrefix]:
    """Yield every file under ``root``, and the members of every archive there."""
    root_name = root.resolve().name
    root_depth = len(root.parts)
    for path in walk_files(root):
        name = "/".join((root_name, *path.parts[root_depth:]))
        if archives.ARCHIVE_NAME.search(path.name):
            yield from _iter_archive(path, name)
        else:
            yield Source(path, name), _read_prefix_if_ambiguous(path)


def _iter_archive(path: Path, name: str) -> Iterator[_SourceWithPrefix]:
    """Yield the members of the archive at ``path``, named under ``name``; or, if it is damaged, one failing source."""
    try:
        members = archives.list_members(path, _AMBIGUOUS_NAME)
    except InputError as error:
        yield Source(path, name, error=str(error).removeprefix(f"{path}: ")), b""
        return
    for member, prefix in members:
        yield Source(path / member.name, f"{name}/{member.name}", member=member), prefix
