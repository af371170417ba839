"""Downloading entries from RCSB or the AlphaFold database, and verifying them before they are saved."""

import json
import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal

from hbindex.sources.http_client import HttpClient, UnreachableError, get_base_url
from hbindex.sources.mirror import get_download_name
from hbindex.structure.ids import parse_alphafold_id
from hbindex.structure.reader import read_entry_id
from hbindex.support import limits
from hbindex.support.errors import InputError, format_truncated_list
from hbindex.support.files import open_atomic_writer, read_bytes
from hbindex.support.progress import Progress

type DownloadStatus = Literal["downloaded", "present", "failed"]

_MAX_CONNECTIONS = 4
_MAX_ATTEMPTS = 3  # for a response that has no HTTP error but cannot be parsed
_MAX_LISTED_MODELS = 50


def download_entry(client: HttpClient, entry: str, directory: Path) -> Path:
    """Download the PDB or AlphaFold id ``entry`` into ``directory``, and return the file's path.

    The file is written only after it has been parsed and its id verified. Raises ``InputError`` otherwise.
    """
    path = directory / get_download_name(entry)
    is_alphafold = bool(parse_alphafold_id(entry))
    url = _fetch_alphafold_url(client, entry) if is_alphafold else f"{get_base_url('FILES')}/{path.name}"
    parse_error = ""
    for _ in range(_MAX_ATTEMPTS):
        body = client.fetch_body(url)
        if body is None:
            raise InputError(f"{entry}: no such entry at {url}")
        try:
            received_entry = read_entry_id(body)
        except InputError as error:
            parse_error = str(error)
            continue
        if not is_alphafold and received_entry not in (entry, None):
            raise InputError(f"{entry}: the server sent {received_entry} instead")
        directory.mkdir(parents=True, exist_ok=True)
        with open_atomic_writer(path) as stream:
            stream.write(body)
        return path
    raise InputError(f"{entry}: bad download from {url}: {parse_error}")


def download_entries(
    client: HttpClient,
    entries: Sequence[str],
    directory: Path,
    on_error: Callable[[InputError], None],
    progress: Progress,
) -> list[DownloadStatus]:
    """Download, concurrently, those of ``entries`` that ``directory`` lacks, and return the status of each entry.

    The error for one entry is passed to ``on_error``, but an unreachable server raises ``UnreachableError``.
    """

    def download_if_missing(entry: str) -> DownloadStatus | InputError:
        """Download ``entry`` unless its file is present and parses. Return its status, or its error."""
        if _is_parsable(directory / get_download_name(entry)):
            return "present"
        try:
            download_entry(client, entry, directory)
        except UnreachableError:
            raise
        except InputError as error:
            return error
        return "downloaded"

    statuses: list[DownloadStatus] = []
    pool = ThreadPoolExecutor(_MAX_CONNECTIONS)
    try:
        for result in pool.map(download_if_missing, entries):
            if isinstance(result, InputError):
                on_error(result)
                statuses.append("failed")
            else:
                statuses.append(result)
            progress("downloading", len(statuses) / len(entries))
    finally:
        pool.shutdown(cancel_futures=True)
    return statuses


def _is_parsable(path: Path) -> bool:
    """Return whether ``path`` exists and can be parsed. Another tool's interrupted download cannot."""
    try:
        read_entry_id(read_bytes(path, limits.MAX_STRUCTURE_FILE_BYTES))
    except InputError:
        return False
    return True


def _fetch_alphafold_url(client: HttpClient, entry: str) -> str:
    """Ask the AlphaFold database for the URL of ``entry``. The URL contains a version, and old versions are removed."""
    lookup_id = re.sub(r"^AF-(.+)-F[0-9]+$", r"\1", entry)  # a UniProt accession, or else the numbered model's id
    body = client.fetch_body(f"{get_base_url('ALPHAFOLD')}/{lookup_id}")
    try:
        records = json.loads(body or "[]")
        urls = [record["cifUrl"] for record in records if lookup_id in (entry, record.get("uniprotAccession"))]
        url_by_model = {_parse_model_id(url): url for url in urls}
    except ValueError, KeyError, TypeError, AttributeError:
        raise InputError(f"{entry}: the AlphaFold database's response is not a list of models") from None
    if entry in url_by_model:
        return str(url_by_model[entry])
    if len(url_by_model) == 1 and entry.endswith("-F1"):
        (only_url,) = url_by_model.values()
        return str(only_url)
    if url_by_model:
        model_ids = format_truncated_list(sorted(url_by_model), limit=_MAX_LISTED_MODELS)
        raise InputError(f"{lookup_id} has these models in the AlphaFold database; name one: {model_ids}")
    raise InputError(f"{entry}: no such model in the AlphaFold database")


def _parse_model_id(url: str) -> str:
    """Return the AlphaFold id in the file name of ``url``, or else the file's stem."""
    stem = url.rpartition("/")[2].partition(".")[0]
    return parse_alphafold_id(stem) or stem
