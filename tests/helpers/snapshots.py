"""Building snapshots in tests, and reading them."""

import gzip
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import hbindex
from hbindex.indexing import build as build_module
from hbindex.indexing import writing

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "fixtures"


def build_snapshot(inputs=(), index="new", **options):
    """Build the snapshot ``index``, replacing any that exists, and return its provenance row as a dict."""
    return hbindex.build(inputs, index=index, force=True, **options).to_pylist()[0]


@contextmanager
def skip_pattern_stages():
    """Make builds in this process skip counting, clustering and comments, which take most of their time.

    Such a snapshot has all its chains, residues, bonds and provenance, and can be the source of another build. Its
    tables ``patterns``, ``clusters`` and ``modes`` are empty, so its content hash differs from that of a complete one.
    """
    with (
        mock.patch.object(build_module, "_count_patterns", return_value={}),
        mock.patch.object(writing, "_add_comments"),
    ):
        yield


def ingest_snapshot(inputs=(), index="new", **options):
    """Call ``build_snapshot`` under ``skip_pattern_stages``, for a test of which chains a build stores."""
    with skip_pattern_stages():
        return build_snapshot(inputs, index, **options)


def extract_fixture_snapshot(format_version):
    """Decompress the stored snapshot of ``format_version`` to the current directory, and return its path."""
    path = Path(f"format-{format_version}.duckdb")
    path.write_bytes(gzip.decompress((FIXTURE_DIRECTORY / f"{path.name}.gz").read_bytes()))
    return path


def compute_content_hash(index):
    """Return the content hash of the snapshot ``index``, after verifying it against the tables."""
    return hbindex.snapshot.verify(index)["content_hash"][0].as_py()


def fetch_rows(sql, index="new"):
    """Return the result of ``sql`` on the snapshot ``index``, as a list of dicts."""
    return hbindex.sql(sql, index=index).to_pylist()


def fetch_tuples(sql, index="new"):
    """Return the result of ``sql`` on the snapshot ``index``, as a list of tuples."""
    return [tuple(row.values()) for row in fetch_rows(sql, index)]


def fetch_entries(index="new"):
    """Return the entry of each indexed chain of the snapshot ``index``, in stored order."""
    return [row["entry"] for row in fetch_rows("SELECT entry FROM chains", index)]


def get_change_counts(provenance):
    """Return the non-zero counts of chains kept, added, replaced and dropped, from a build with a source snapshot."""
    return {name: provenance[name] for name in ("kept", "added", "replaced", "dropped") if provenance[name] != 0}
