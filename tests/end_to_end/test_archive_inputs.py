"""An archive is accepted wherever a directory is, and gives the same results."""

import io
import shutil
import tarfile
import zipfile
from pathlib import Path

import pytest

import hbindex
from hbindex.indexing.ingest import reading
from hbindex.sources import archives
from hbindex.support import limits
from tests.helpers.samples import EXAMPLES, THIOREDOXIN, get_atom_lines, write_lines
from tests.helpers.snapshots import ingest_snapshot

ARCHIVE_FORMATS = ["zip", "tar", "gztar", "bztar", "xztar", "zstdtar"]


@pytest.fixture
def input_directory():
    """The directory ``in``: examples, a structure without an extension, another file, and a hidden directory."""
    shutil.copytree(EXAMPLES, "in/deposited", ignore=shutil.ignore_patterns("2sdf*"))
    write_lines(get_atom_lines(40), "in/no extension")
    write_lines(['{"plddt": [91.2]}'], "in/scores.json")
    write_lines(["\0\5"], "in/.hidden/._x.pdb")
    return Path("in")


def create_archive(archive_format):
    """Archive the directory ``in`` in ``archive_format``, and return the archive's path."""
    return Path(shutil.make_archive("packed", archive_format, root_dir=".", base_dir="in"))


def create_reversed_tar(path):
    """Archive the directory ``in`` as a gzipped tar at ``path``, with its files in reverse order."""
    with tarfile.open(path, "w:gz") as archive:
        for file in sorted(Path("in").rglob("*"), reverse=True):
            archive.add(file, recursive=False)
    return path


def drop_file_column(rows):
    return [{name: value for name, value in row.items() if name != "file"} for row in rows]


@pytest.mark.slow
@pytest.mark.parametrize("archive_format", ARCHIVE_FORMATS)
@pytest.mark.usefixtures("small_default_snapshot")
def test_archive_gives_the_rows_of_its_directory_without_extraction(archive_format, input_directory, run_cli):
    write_lines(['{"sequence": "AEELLKKA", "bonds": [{"donor": 5, "acceptor": 1}]}'], "in/helix.topology.json")
    archive = create_archive(archive_format)
    expected = drop_file_column(run_cli("query", input_directory).rows)
    paths_before = set(Path().rglob("*"))
    result = run_cli("query", archive)
    assert drop_file_column(result.rows) == expected
    assert "ignored 1 file without a structure: scores.json" in result.err
    assert set(Path().rglob("*")) == paths_before
    archive_without_extension = archive.rename("unnamed")
    assert drop_file_column(run_cli("query", archive_without_extension).rows) == expected


@pytest.mark.slow
@pytest.mark.parametrize("function", [hbindex.validate, hbindex.rotamers, hbindex.evaluate, hbindex.sequence.evaluate])
def test_api_results_are_independent_of_member_order(function, input_directory):
    actual = function(create_reversed_tar("packed.tgz")).to_pylist()
    expected = function(input_directory).to_pylist()
    assert drop_file_column(actual) == drop_file_column(expected)


def test_archive_in_a_directory_is_read_as_a_subdirectory(input_directory, run_cli):
    write_lines(["not an archive"], "outer/broken.zip")
    create_archive("zip").rename("outer/packed.zip")
    result = run_cli("bonds", "outer", code=1)
    assert drop_file_column(result.rows) == drop_file_column(run_cli("bonds", input_directory).rows)
    assert "broken.zip: the archive is cut off or damaged" in result.err


@pytest.mark.parametrize("name", ["models.tar.zst", "models.tzst"])
def test_zstandard_tar_in_a_directory_is_read(name):
    path = write_lines(get_atom_lines(40), "in/model.pdb")
    Path("outer").mkdir()
    create_archive("zstdtar").rename(f"outer/{name}")
    assert hbindex.bonds("outer").drop("file") == hbindex.bonds(path).drop("file")


@pytest.mark.slow
def test_build_from_a_large_compressed_tar_equals_build_from_its_directory(input_directory, monkeypatch):
    monkeypatch.setattr(archives, "_MAX_IN_MEMORY_TAR_BYTES", 1000)
    monkeypatch.setattr(reading, "SHARD_FILES", 2)
    archive = create_reversed_tar("packed.tar.gz")
    expected = ingest_snapshot(input_directory, "from_directory")
    for worker_count in (1, 2):
        snapshot_name = f"from_archive_{worker_count}"
        actual = ingest_snapshot(archive, snapshot_name, workers=worker_count)
        assert actual["content_hash"] == expected["content_hash"]
        assert "packed.tar.gz/in/no extension" in hbindex.sql("FROM files", index=snapshot_name)["file"].to_pylist()


def test_tar_links_and_parent_paths_resolve_inside_the_archive(run_cli):
    content = "\n".join(get_atom_lines(40)).encode()
    with tarfile.open("x.tar", "w") as archive:
        file_info = tarfile.TarInfo("../../up.pdb")
        file_info.size = len(content)
        archive.addfile(file_info, io.BytesIO(content))
        for name, target in (("sub/link.pdb", "../up.pdb"), ("out.pdb", "/no/such/file")):
            link_info = tarfile.TarInfo(name)
            link_info.type = tarfile.SYMTYPE
            link_info.linkname = target
            archive.addfile(link_info)
    result = run_cli("bonds", "x.tar")
    assert {row["entry"] for row in result.rows} == {"up", "link"}
    assert "ignored out.pdb, a link" in result.err


@pytest.mark.parametrize("archive_format", ["zip", "gztar"])
def test_size_limit_applies_to_each_member(archive_format, run_cli, monkeypatch):
    monkeypatch.setattr(limits, "MAX_STRUCTURE_FILE_BYTES", 1 << 20)
    write_lines([" " * (2 << 20)], "in/oversized.pdb")
    for index in range(3):
        write_lines([*get_atom_lines(40 + index), " " * 900_000], f"in/{index}.pdb")
    result = run_cli("bonds", create_archive(archive_format), code=1)
    assert {row["entry"] for row in result.rows} == {"0", "1", "2"}
    assert "in/oversized.pdb: larger, unpacked, than the limit of 1 MiB" in result.err


@pytest.mark.parametrize("archive_format", ARCHIVE_FORMATS)
def test_truncated_archive_gives_one_error_line(archive_format, input_directory, run_cli):
    archive = create_archive(archive_format)
    content = archive.read_bytes()
    lengths = [len(content) // 2]
    if archive_format == "tar":
        with tarfile.open(archive) as reader:
            lengths.append(reader.getmembers()[5].offset)  # exactly between two members
    for length in lengths:
        archive.write_bytes(content[:length])
        (line,) = run_cli("bonds", archive, code=1).err.splitlines()
        assert "cut off or damaged" in line


@pytest.fixture
def archive_without_structures():
    with zipfile.ZipFile("x.zip", "w") as archive:
        archive.writestr("notes.txt", "hello")
        archive.writestr("__MACOSX/x.pdb", "\0")
    return "x.zip"


def test_archive_without_structures_is_an_error(archive_without_structures, run_cli):
    assert "no structure files" in run_cli("bonds", archive_without_structures, code=1).err


def test_output_does_not_overwrite_an_archive(archive_without_structures, run_cli):
    result = run_cli("bonds", THIOREDOXIN, "-f", "tsv", "-o", archive_without_structures, code=1)
    assert "not overwritten" in result.err
