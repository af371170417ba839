"""Finding an entry's file locally: in the wwPDB mirror at ``$PDB_DIR``, or in the download cache."""

import os
import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from hbindex.sources.directories import walk_files
from hbindex.structure.ids import format_long_pdb_id, parse_alphafold_id, parse_pdb_id
from hbindex.support.compression import COMPRESSION_SUFFIX_PATTERN

_COORDINATE_FILE_NAME = re.compile(
    r"(?:pdb(?=\w{4}\.ent))?(?P<id>[\w-]+?)(?:(?:_xyz|-model)_v(?P<version>[0-9]{1,9}(?:-[0-9]{1,9})?))?"
    r"\.(?P<format>cif|ent|pdb)(?:\.gz)?",
    re.IGNORECASE,
)
_PDB_ID = r"(?:pdb_[0-9a-z]{8}|[1-9][0-9a-z]{3})"
# Structure factors, validation reports and NMR data.
_NON_COORDINATE_FILE_NAME = re.compile(
    rf"(?:{_PDB_ID}(?:[-_]sf|_(?:full_)?validation[\w-]*|[-_](?:cs|mr|nmr-data))\.cif|r{_PDB_ID}sf\.ent)"
    rf"{COMPRESSION_SUFFIX_PATTERN}?",
    re.IGNORECASE,
)
# Any representation of an entry's coordinates: an assembly, a bundle, a version or a file format.
_REPRESENTATION_FILE_NAME = re.compile(
    rf"(?:pdb)?(?P<id>{_PDB_ID})(?:[-_]assembly-?\d+|-pdb-bundle\d*|-noatom|-extatom|_xyz(?:_v[\d-]+)?)?"
    rf"\.(?:cif|ent|pdb\d*|json){COMPRESSION_SUFFIX_PATTERN}?",
    re.IGNORECASE,
)


def parse_entry_id(text: str) -> str | None:
    """Return the canonical form of the PDB or AlphaFold id ``text``, or None if it is neither."""
    return parse_alphafold_id(text) or parse_pdb_id(text)


def get_download_name(entry: str) -> str:
    """Return the file name under which a download of the id ``entry`` is saved."""
    return f"{entry}.cif" if entry.startswith("AF-") else f"{entry.lower()}.cif.gz"


def get_cache_directory() -> Path:
    """Return the directory of cached downloads: ``$HBINDEX_CACHE``, or the platform's cache directory."""
    from platformdirs import user_cache_path

    return Path(os.environ.get("HBINDEX_CACHE") or user_cache_path("hbindex")).expanduser()


def has_content(path: Path) -> bool:
    """Return whether ``path`` is a non-empty file. Another tool's failed download may leave an empty one."""
    return path.is_file() and path.stat().st_size > 0


class Mirror:
    """The local copy of the PDB at ``$PDB_DIR``. It has no entries if that variable is not set."""

    def __init__(self) -> None:
        root = os.environ.get("PDB_DIR")
        self._root = Path(root).expanduser() if root else None

    def find_file(self, entry: str) -> Path | None:
        """Return the coordinate file of the id ``entry``, or None if the mirror has none.

        The wwPDB's directory layouts are tried first. Only then is the whole tree scanned, and at most once.
        """
        if self._root is None:
            return None
        short_id = entry.lower()
        long_id = format_long_pdb_id(entry)
        # The layout from July 2027, which the versioned archive also has.
        entry_directory = self._root / "entries" / long_id[-3:-1] / long_id
        if entry_directory.is_dir():
            files_by_entry = _index_coordinate_files(walk_files(entry_directory))
            if entry in files_by_entry:
                return files_by_entry[entry]
        divided_path = f"structures/divided/mmCIF/{short_id[1:3]}/{short_id}.cif.gz"
        for relative_path in (divided_path, f"{short_id}.cif.gz", f"{long_id}.cif.gz"):
            if has_content(self._root / relative_path):
                return self._root / relative_path
        return self._files_by_entry.get(entry)

    @cached_property
    def _files_by_entry(self) -> dict[str, Path]:
        """The coordinate file of every entry, from a scan of the whole mirror."""
        assert self._root is not None
        return _index_coordinate_files(walk_files(self._root, skip_unreadable=True))


def _index_coordinate_files(paths: Iterable[Path]) -> dict[str, Path]:
    """Map each entry to its preferred coordinate file among those of ``paths`` that are not empty."""
    candidates = (path for path in paths if _COORDINATE_FILE_NAME.fullmatch(path.name) and has_content(path))
    return _choose_coordinate_files(candidates)


def _choose_coordinate_files(paths: Iterable[Path]) -> dict[str, Path]:
    """Map each entry in ``paths`` to its newest version, preferring mmCIF. A name without a version is the newest."""
    best_paths: dict[str, Path] = {}
    best_ranks: dict[str, tuple[bool, list[int], bool]] = {}
    for path in paths:
        match = _COORDINATE_FILE_NAME.fullmatch(path.name)
        entry = parse_entry_id(match["id"]) if match else None
        if not match or not entry:
            continue
        version = [int(number) for number in match["version"].split("-")] if match["version"] else []
        rank = not version, version, match["format"].lower() == "cif"
        if entry not in best_ranks or rank > best_ranks[entry]:
            best_ranks[entry] = rank
            best_paths[entry] = path
    return best_paths


def find_auxiliary_files(paths: Sequence[Path]) -> set[Path]:
    """Return those of ``paths`` that the wwPDB stores beside an entry's coordinate file.

    Structure factors and validation reports hold no coordinates. Assemblies, other formats and older versions repeat
    them, so they count only if the file or its directory has the entry's long id, as in the wwPDB's layout from July
    2027, and only if ``paths`` has the coordinate file.
    """
    auxiliary = {path for path in paths if _NON_COORDINATE_FILE_NAME.fullmatch(path.name)}
    entry_by_path = {}
    for path in paths:
        match = _REPRESENTATION_FILE_NAME.fullmatch(path.name)
        entry = parse_pdb_id(match["id"]) if match else None
        if entry and format_long_pdb_id(entry) in str(path).lower():
            entry_by_path[path] = entry
    coordinate_files = _choose_coordinate_files(entry_by_path)
    # Another file under the coordinate file's name is a user's copy, which may differ.
    return auxiliary | {
        path
        for path, entry in entry_by_path.items()
        if entry in coordinate_files and path.name != coordinate_files[entry].name
    }
