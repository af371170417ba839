"""Short file names, to show beside entry names that do not distinguish the inputs."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path, PurePath

from hbindex.structure.formats.detect import get_file_stem

type FileLabels = dict[str | None, str]  # by the value of the ``file`` column; empty if entry names are enough

_COPY_SUFFIX = re.compile(r"#\d+$")  # that ``EntryNameAllocator`` appends to an entry name


def build_file_labels(sources: Iterable[tuple[str, str | None]]) -> FileLabels:
    """Label every file among ``sources``, pairs of entry and file, if any two inputs share a header id or a stem.

    A label is the file's name, after as many of its directories as distinguish it from other files of that name.
    """
    file_sources = {(entry, file) for entry, file in sources if file is not None}
    files = {file for _, file in file_sources}
    is_renamed = any(_COPY_SUFFIX.search(entry) for entry, _ in file_sources)
    shares_entry = len({entry for entry, _ in file_sources}) < len(file_sources)
    shares_stem = len({get_file_stem(Path(file)) for file in files}) < len(files)
    if not (is_renamed or shares_entry or shares_stem):
        return {}
    files_by_name = defaultdict(list)
    for file in files:
        files_by_name[PurePath(file).name].append(file)
    labels: FileLabels = {}
    for group in files_by_name.values():
        labels.update(_shorten_paths(group))
    return labels


def _shorten_paths(files: Collection[str]) -> FileLabels:
    """Shorten ``files`` to the fewest trailing components at which they all differ."""
    components = {file: PurePath(file).parts for file in files}
    for depth in range(1, max(map(len, components.values()))):
        suffixes = {file: parts[-depth:] for file, parts in components.items()}
        if len(set(suffixes.values())) == len(files):
            return {file: str(PurePath(*suffix)) for file, suffix in suffixes.items()}
    return {file: file for file in files}


def format_entry(entry: str, file: str | None, labels: FileLabels) -> str:
    """Return ``entry``, with the label of ``file`` if it has one: ``2LZM#2 (after.pdb)``."""
    return f"{entry} ({labels[file]})" if file in labels else entry
