"""The first stage of a build: parsing the input files into Parquet rows. A *shard* is the files that one job parses."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from hbindex.geometry.bonds import find_bonds
from hbindex.indexing.ingest import records
from hbindex.indexing.runner import Job
from hbindex.indexing.work_files import compute_cache_key, load_array, save_arrays_and_tables
from hbindex.sources.inputs import Source
from hbindex.store.parameters import BuildParameters
from hbindex.structure.formats.detect import get_file_stem
from hbindex.structure.reader import hash_file_content
from hbindex.structure.structure import Structure
from hbindex.support.arrays import Array
from hbindex.support.errors import InputError
from hbindex.support.files import replace_invalid_utf8

# The maximum size of a shard. A file of more bytes is a shard by itself.
SHARD_FILES = 200
SHARD_BYTES = 8 << 20
FILE_SCHEMA = pa.schema(dict.fromkeys(("file", "stem", "file_hash", "status", "note"), pa.string()))
_CHAIN_IDS_PER_SHARD = 1 << 32


class _SourceStamp(NamedTuple):
    """A value that changes whenever a source's content may have, and so invalidates the output of an earlier run."""

    size_bytes: int
    version: object


def create_read_jobs(
    parent_directory: Path, sources: Sequence[Source], parameters: BuildParameters, reusable_directory: Path | None
) -> list[Job]:
    """Return a ``read_shard`` job for each shard of ``sources``, with its output under ``parent_directory``.

    ``reusable_directory`` is that of a ``SourceSnapshotExport``, which has the hashes of files that need no parsing.
    """
    jobs = []
    for index, shard in enumerate(_split_into_shards(sources)):
        cache_key = compute_cache_key(index, shard, parameters.build_selection(), reusable_directory)
        shard_sources = [source for source, _ in shard]
        arguments = (shard_sources, index * _CHAIN_IDS_PER_SHARD, parameters, reusable_directory)
        # Jobs of equal cost keep their order, in which each worker needs only one pass through a compressed tar.
        is_streamed = any(source.member and source.member.is_sequential for source in shard_sources)
        cost = SHARD_BYTES if is_streamed else sum(stamp.size_bytes + 1 for _, stamp in shard)
        jobs.append(Job(parent_directory / cache_key, read_shard, arguments, cost))
    return jobs


def _split_into_shards(sources: Sequence[Source]) -> Iterator[list[tuple[Source, _SourceStamp]]]:
    """Yield consecutive ``sources`` with their stamps, in lists within ``SHARD_FILES`` and ``SHARD_BYTES``."""
    shard: list[tuple[Source, _SourceStamp]] = []
    shard_bytes = 0
    for index, source in enumerate(sources):
        stamp = _compute_stamp(source)
        if shard and (len(shard) == SHARD_FILES or shard_bytes + stamp.size_bytes > SHARD_BYTES):
            yield shard
            shard = []
            shard_bytes = 0
        # Structures in memory may share a name, but each needs a unique path.
        unique_source = (
            replace(source, path=source.path / str(index))
            if source.in_memory_structure
            else source.with_absolute_paths()
        )
        shard.append((unique_source, stamp))
        shard_bytes += stamp.size_bytes
    if shard:
        yield shard


def _compute_stamp(source: Source) -> _SourceStamp:
    """Return the size and file times of ``source``. A structure in memory gets a random version, so is never cached."""
    if source.in_memory_structure:
        size_bytes = sum(chain.backbone.nbytes for chain in source.in_memory_structure.chains)
        return _SourceStamp(size_bytes, os.urandom(8))
    try:
        file_status = source.file.stat()
    except OSError:
        return _SourceStamp(0, None)
    size_bytes = source.member.size if source.member else file_status.st_size
    return _SourceStamp(size_bytes, (file_status.st_mtime_ns, file_status.st_ctime_ns))


def read_shard(
    output_directory: Path,
    sources: list[Source],
    first_chain_id: int,
    parameters: BuildParameters,
    reusable_directory: Path | None,
) -> None:
    """Parse ``sources``, find their bonds, and save the rows in ``output_directory``.

    The table ``files`` has a row for each source. If any was parsed, there are also ``chains``, ``residues``, ``bonds``
    and ``contacts``, with ids from ``first_chain_id``. A file whose hash is in ``reusable_directory`` is not parsed.
    """
    reusable_hashes = None if reusable_directory is None else load_array(reusable_directory, "hashes")
    file_rows: dict[str, dict[str, str | None]] = {}

    def mark_skipped(path: str, error: InputError) -> None:
        """Record in the row of the file ``path`` that it was skipped because of ``error``."""
        file_rows[path] |= {"status": "skipped", "note": replace_invalid_utf8(str(error).removeprefix(f"{path}: "))}

    structures: list[Structure] = []
    for source in sources:
        file_row: dict[str, str | None] = {
            "file": replace_invalid_utf8(source.name),
            "stem": get_file_stem(source.path),
        }
        file_rows[str(source.path)] = file_row
        try:
            content = source.read_structure_bytes()
            if reusable_hashes is not None and content is not None:
                digest = hash_file_content(content)
                if _contains_hash(reusable_hashes, digest):
                    file_row |= {"file_hash": digest, "status": "reused"}
                    continue
            structure = source.load_structure(parameters.build_selection(), content)
        except InputError as error:
            mark_skipped(str(source.path), error)
            continue
        if source.in_memory_structure:
            structure = replace(structure, file_hash=source.in_memory_structure.compute_source_hash())
        file_row["file_hash"] = structure.file_hash
        file_row["status"] = "given" if source.in_memory_structure else "read"
        file_row["note"] = "; ".join(structure.notes) or None
        structures.append(structure)

    bonds = find_bonds(
        structures,
        lambda structure, error: mark_skipped(structure.path, error),
        parameters.build_selection(),
        threads=1,
    )
    save_arrays_and_tables(output_directory, files=pa.Table.from_pylist(list(file_rows.values()), FILE_SCHEMA))
    if bonds:
        save_arrays_and_tables(
            output_directory,
            chains=records.make_chain_records(bonds, first_chain_id),
            residues=records.make_residue_records(bonds, first_chain_id),
            bonds=records.make_bond_records(bonds, first_chain_id),
            contacts=records.make_contact_records(bonds.contacts or [], first_chain_id),
        )


def _contains_hash(sorted_hashes: Array, digest: str) -> bool:
    """Return whether the byte strings ``sorted_hashes`` include ``digest``, by binary search."""
    encoded_digest = digest.encode()
    index = sorted_hashes.searchsorted(encoded_digest)
    return encoded_digest in sorted_hashes[index : index + 1]
