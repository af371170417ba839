"""Searching RCSB for the protein entries that meet quality criteria."""

import json
from datetime import date
from typing import Any

from hbindex.sources.http_client import HttpClient, get_base_url
from hbindex.structure.formats.mmcif import R_FACTOR_ITEMS
from hbindex.structure.ids import parse_pdb_id
from hbindex.support.errors import InputError

_PAGE_SIZE = 10_000
# Without a fixed order, pages could overlap.
_SORT_BY_ID = [{"sort_by": "rcsb_entry_container_identifiers.entry_id", "direction": "asc"}]


def search_entries(
    client: HttpClient, as_of: date | None, max_resolution: float | None, max_r_factor: float | None, xray_only: bool
) -> list[str]:
    """Return the ids of all protein entries in the PDB that meet the criteria. A criterion of None is not applied.

    ``as_of`` is the latest release date and ``max_resolution`` is in Å. Any R factor that a build would use may meet
    ``max_r_factor``. ``xray_only`` excludes every method but X-ray diffraction.
    """
    query = _build_query(as_of, max_resolution, max_r_factor, xray_only)
    url = get_base_url("SEARCH")
    hits: list[str] = []
    while True:
        options = {"paginate": {"start": len(hits), "rows": _PAGE_SIZE}, "sort": _SORT_BY_ID}
        body = client.fetch_body(url, json={"query": query, "return_type": "entry", "request_options": options})
        if body is None:
            raise InputError(f"{url}: HTTP 404")
        if not body and not hits:
            return []
        page_ids, total_count = _parse_page(body)
        if not page_ids or not all(page_ids):
            raise InputError(f"{url}: the response is not a page of PDB ids (after {len(hits):,} hits)")
        previous_page = hits[-_PAGE_SIZE:]
        if previous_page and previous_page[0] in page_ids:
            raise InputError(f"{url}: the server sent the same page again (after {len(hits):,} hits)")
        hits += page_ids
        if len(hits) >= total_count:
            return list(dict.fromkeys(hits))


def _build_query(
    as_of: date | None, max_resolution: float | None, max_r_factor: float | None, xray_only: bool
) -> dict[str, Any]:
    """Return the RCSB query for the criteria that ``search_entries`` describes."""
    nodes = [_build_condition(["entity_poly.rcsb_entity_polymer_type"], "exact_match", "Protein")]
    if xray_only:
        nodes.append(_build_condition(["exptl.method"], "exact_match", "X-RAY DIFFRACTION"))
    if max_resolution is not None:
        nodes.append(_build_condition(["rcsb_entry_info.resolution_combined"], "less_or_equal", max_resolution))
    if max_r_factor is not None:
        nodes.append(_build_condition([f"refine.{item}" for item in R_FACTOR_ITEMS], "less_or_equal", max_r_factor))
    if as_of is not None:
        end_of_day = f"{as_of}T23:59:59Z"
        nodes.append(_build_condition(["rcsb_accession_info.initial_release_date"], "less_or_equal", end_of_day))
    return {"type": "group", "logical_operator": "and", "nodes": nodes}


def _build_condition(attributes: list[str], operator: str, value: object) -> dict[str, Any]:
    """Return a query node that matches if ``operator`` holds between any of ``attributes`` and ``value``."""
    nodes = [
        {"type": "terminal", "service": "text", "parameters": {"attribute": name, "operator": operator, "value": value}}
        for name in attributes
    ]
    return nodes[0] if len(nodes) == 1 else {"type": "group", "logical_operator": "or", "nodes": nodes}


def _parse_page(body: bytes) -> tuple[list[str], int]:
    """Return the ids in the search response ``body``, and the search's total number of hits.

    An identifier that is not a PDB id becomes an empty string, and a malformed response has no ids.
    """
    try:
        response = json.loads(body)
        page_ids = [parse_pdb_id(hit["identifier"]) or "" for hit in response["result_set"]]
        return page_ids, int(response["total_count"])
    except ValueError, KeyError, TypeError, AttributeError, OverflowError:
        return [], 0
