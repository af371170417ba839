"""The public function ``fetch``, which downloads structure files."""

from contextlib import closing
from datetime import date
from pathlib import Path

import pyarrow as pa

from hbindex.api.arguments import parse_date
from hbindex.sources.download import download_entries
from hbindex.sources.http_client import HttpClient
from hbindex.sources.id_lists import read_listed_entries, resolve_entry_ids
from hbindex.sources.inputs import OnError, PathName, PathNames, get_input_names, raise_error
from hbindex.sources.mirror import get_download_name
from hbindex.sources.rcsb_search import search_entries
from hbindex.store.parameters import BuildParameters, Preset
from hbindex.support.argument_validation import validate_arguments
from hbindex.support.errors import UsageError, log
from hbindex.support.progress import Progress, ignore_progress

_RESULT_SCHEMA = pa.schema(dict.fromkeys(("entry", "file", "status"), pa.string()))


@validate_arguments
def fetch(
    ids: PathNames = (),
    *,
    into: PathName,
    chains: PathName | None = None,
    search: bool = False,
    as_of: date | str | None = None,
    max_resolution: float | None = None,
    max_r_factor: float | None = None,
    xray_only: bool | None = None,
    preset: Preset | None = None,
    on_error: OnError = raise_error,
    progress: Progress = ignore_progress,
) -> pa.Table:
    """Download entries into a directory that ``build`` reads. Existing files are kept, so call it again to resume.

    Args:
        ids: PDB or AlphaFold ids, or the paths of lists of them.
        into: The directory.
        chains: The path of a PISCES list, or another list.
        search: Add the hits of an RCSB search for the criteria below. With none but the date, it uses the paper's.
        as_of: Only entries first released up to this day, such as ``"2014-01-31"``.
        max_resolution: In Å. An entry with none fails.
        max_r_factor: R-work, as a fraction. An entry with none fails.
        xray_only: Only X-ray structures. False overrides a preset or an older snapshot.
        preset: The paper's selection: X-ray, 2.0 Å, R 0.2 and 60% identity. Other arguments override it.
        on_error: Called with the ``InputError`` of each input that cannot be used. By default the error is raised.
        progress: Called with the name of the current stage, and the completed fraction of the job, from 0 to 1.

    Returns:
        A row per ``entry``, with its ``file`` and its ``status``: ``downloaded``, ``present`` or ``failed``.

    >>> import hbindex, shutil
    >>> _ = shutil.copy(hbindex.example("2yoi"), "2yoi.cif.gz")  # so that this example needs no network
    >>> hbindex.fetch("2YOI", into=".").to_pylist()
    [{'entry': '2YOI', 'file': '2yoi.cif.gz', 'status': 'present'}]
    """
    criteria = BuildParameters(
        as_of=parse_date(as_of), max_resolution=max_resolution, max_r_factor=max_r_factor, xray_only=xray_only
    )
    if not search and (preset or criteria.format_options()):
        raise UsageError("`as_of=`, `preset=` and the limits on quality are criteria for `search=True`")
    if not any((preset, max_resolution, max_r_factor, xray_only)):
        preset = "hq60"
    criteria = criteria.apply_preset(preset)
    entries = [entry for id_or_path in get_input_names(ids) for entry in resolve_entry_ids(id_or_path)]
    if chains:
        entries += read_listed_entries(Path(chains))
    if not entries and not search:
        raise UsageError("give ids, a list as `chains=`, or `search=True`")
    with closing(HttpClient()) as client:
        if search:
            hits = search_entries(
                client, criteria.as_of, criteria.max_resolution, criteria.max_r_factor, bool(criteria.xray_only)
            )
            log.info("the search found %s entries; `hbindex.build` culls them by identity", f"{len(hits):,}")
            entries += hits
        entries = list(dict.fromkeys(entries))
        statuses = download_entries(client, entries, Path(into), on_error, progress)
    files = [
        None if status == "failed" else str(Path(into, get_download_name(entry)))
        for entry, status in zip(entries, statuses, strict=True)
    ]
    return pa.table([entries, files, statuses], schema=_RESULT_SCHEMA)
