"""Downloads and searches over real HTTP, against a loopback server that follows the services' documentation."""

import gzip
import json
import socket
import socketserver
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import hbindex
from hbindex.sources import http_client, rcsb_search
from tests.helpers.samples import EXAMPLES, THIOREDOXIN, write_lines

NUMBERED_MODELS = ["AF-0000000066503175", "AF-0000000066503176"]
# For each id that the AlphaFold API is asked for, the UniProt accession and the id of each model in its response.
ALPHAFOLD_RECORDS = {
    "P69905": [("P69905-2", "AF-P69905-2-F1"), ("P69905", "AF-P69905-F1")],
    "Q8W3K0": [("Q8W3K0", model) for model in NUMBERED_MODELS],
    NUMBERED_MODELS[0]: [("Q8W3K0", NUMBERED_MODELS[0])],
}
THIOREDOXIN_CIF = gzip.decompress(THIOREDOXIN.read_bytes())
SERVED_FILES = {f"/files/{path.name[:4]}.cif.gz": path.read_bytes() for path in EXAMPLES.glob("*.cif.gz")} | {
    f"/models/{model}-model_v9.cif": THIOREDOXIN_CIF.replace(b"2YOI", model.encode())
    for model in ("AF-P69905-F1", *NUMBERED_MODELS)
}
POLL_INTERVAL_SECONDS = 0.01


class MockServiceHandler(BaseHTTPRequestHandler):
    """Serves files, the AlphaFold API and RCSB's search, and records each request.

    Each GET first consumes one of the server's ``faults``: an HTTP status, a replacement body, or ``"truncate"``.
    """

    def log_message(self, *_):
        pass

    def send_reply(self, status, body=b"", content_length=None):
        self.send_response(status)
        self.send_header("Content-Length", str(content_length or len(body)))
        if status == 429:
            self.send_header("Retry-After", "7")
        self.end_headers()
        self.wfile.write(body)

    def get_body(self):
        records = ALPHAFOLD_RECORDS.get(self.path.removeprefix("/alphafold/"))
        if not records:
            return SERVED_FILES.get(self.path)
        base_url = f"http://127.0.0.1:{self.server.server_port}/models"
        models = [
            {"uniprotAccession": accession, "cifUrl": f"{base_url}/{model}-model_v9.cif"}
            for accession, model in records
        ]
        return json.dumps(models).encode()

    def do_GET(self):
        self.server.requests.append(self.path)
        body = self.get_body()
        fault = self.server.faults.pop(0) if self.server.faults else None
        if fault == "truncate":
            self.send_reply(200, body[:500], content_length=len(body))
        elif isinstance(fault, bytes):
            self.send_reply(200, fault)
        elif fault:
            self.send_reply(fault)
        elif body:
            self.send_reply(200, body)
        else:
            self.send_reply(404)

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        hits = self.server.hits
        if not hits:
            self.send_reply(204)
            return
        page = request["request_options"]["paginate"]
        results = [{"identifier": entry} for entry in hits[page["start"] :][: page["rows"]]]
        self.send_reply(200, json.dumps({"total_count": len(hits), "result_set": results}).encode())


class FakeClock:
    """Replaces the ``time`` module, and appends each delay to ``delays`` instead of sleeping."""

    def __init__(self, delays):
        self.delays = delays

    def monotonic(self):
        return sum(self.delays)

    def sleep(self, seconds):
        self.delays.append(seconds)


@pytest.fixture
def server(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), MockServiceHandler) as http_server:
        http_server.requests = []
        http_server.faults = []
        http_server.hits = []
        http_server.delays = []
        threading.Thread(target=http_server.serve_forever, args=(POLL_INTERVAL_SECONDS,), daemon=True).start()
        for service in ("FILES", "SEARCH", "ALPHAFOLD"):
            url = f"http://127.0.0.1:{http_server.server_port}/{service.lower()}"
            monkeypatch.setenv(f"HBINDEX_{service}_URL", url)
        monkeypatch.setattr(http_client, "time", FakeClock(http_server.delays))
        yield http_server
        http_server.shutdown()


class SocksProxyHandler(socketserver.StreamRequestHandler):
    """A SOCKS5 proxy that forwards only to its server's ``target``, and closes the connection if that is not set."""

    def handle(self):
        self.server.connection_count += 1
        self.request.recv(99)  # the greeting
        if self.server.target:
            self.request.sendall(b"\5\0")  # no authentication
            self.request.recv(99)  # the connect request
            self.request.sendall(b"\5\0\0\1" + bytes(6))  # success
            with socket.create_connection(self.server.target) as upstream:
                upstream.sendall(self.request.recv(9999))
                while data := upstream.recv(9999):
                    self.request.sendall(data)


@pytest.fixture
def proxy():
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), SocksProxyHandler) as proxy_server:
        proxy_server.target = None
        proxy_server.connection_count = 0
        threading.Thread(target=proxy_server.serve_forever, args=(POLL_INTERVAL_SECONDS,), daemon=True).start()
        yield proxy_server
        proxy_server.shutdown()


@pytest.mark.slow
def test_fetch_skips_present_files_and_its_directory_can_be_built(server, run_cli):
    Path("list.txt").write_text("2YOIA 106 XRAY 1.3 0.16 NA\n1v5iB 76 XRAY 1.5 0.2 0.2\n")
    run_cli("fetch", "2yoi", "--into", "set")
    result = run_cli("fetch", "--chains", "list.txt", "pdb_00006ekg", "9zzz", "--into", "set", code=1)
    statuses = {row["entry"]: row["status"] for row in result.rows}
    assert statuses == {"6EKG": "downloaded", "9ZZZ": "failed", "2YOI": "present", "1V5I": "downloaded"}
    assert "9ZZZ: no such entry" in result.err
    assert len(server.requests) == 4
    assert hbindex.build("set", index="x", chains="list.txt")["chain_count"][0].as_py() == 2


def test_retries_use_exponential_back_off_and_retry_after(server):
    server.faults = [500, 503, 429, "truncate", b"<html>busy</html>", THIOREDOXIN.read_bytes()[:900]]
    hbindex.fetch("2yoi", into="set")
    assert [path.read_bytes() for path in Path("set").iterdir()] == [THIOREDOXIN.read_bytes()]
    assert server.delays == pytest.approx([0, 0.5, 1, 7, 4, 0.1, 0.1])


@pytest.mark.parametrize(
    ("faults", "expected_message"),
    [
        ([500] * 9, "HTTP 500"),
        ([403], "HTTP 403"),
        ([b""] * 9, "empty"),
        ([SERVED_FILES["/files/1v5i.cif.gz"]], "sent 1V5I"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_failed_download_leaves_no_file(faults, expected_message, server):
    server.faults = list(faults)
    with pytest.raises(hbindex.InputError, match=expected_message):
        hbindex.fetch("2yoi", into="set")
    assert not list(Path().glob("set/*"))


def test_search_paginates_with_the_default_criteria_at_the_rate_limit(server, run_cli, monkeypatch):
    monkeypatch.setattr(rcsb_search, "_PAGE_SIZE", 2)
    assert run_cli("fetch", "--search", "--into", "set").rows == []
    server.hits = ["1V5I", "2PR5", "2WCI", "2YOI", "5LQ6"]
    server.requests.clear()
    server.delays.clear()
    assert len(run_cli("fetch", "--search", "--as-of", "2021-03-01", "--into", "set").rows) == 5
    assert [request["request_options"]["paginate"]["start"] for request in server.requests[:3]] == [0, 2, 4]
    *other_nodes, r_factor_group, release_node = server.requests[0]["query"]["nodes"]
    values = [node["parameters"]["value"] for node in (*other_nodes, release_node)]
    assert values == ["Protein", "X-RAY DIFFRACTION", 2.0, "2021-03-01T23:59:59Z"]
    assert r_factor_group["logical_operator"] == "or"
    assert [(node["parameters"]["attribute"], node["parameters"]["value"]) for node in r_factor_group["nodes"]] == [
        (f"refine.ls_R_factor_{suffix}", 0.2) for suffix in ("R_work", "obs", "all")
    ]
    assert sum(server.delays) == pytest.approx(0.1 * (len(server.requests) - 1))


def test_ids_as_inputs_are_downloaded_once_and_cached(server):
    assert hbindex.bonds("2yoi") == hbindex.bonds("pdb_00002YOI")
    assert hbindex.bonds("2yoi").drop_columns("file") == hbindex.bonds(THIOREDOXIN).drop_columns("file")
    assert server.requests == ["/files/2yoi.cif.gz"]
    assert set(hbindex.bonds("AF-P69905-F1")["entry"].to_pylist()) == {"AF-P69905-F1"}
    assert len(hbindex.bonds("P69905")) == len(hbindex.bonds("2yoi"))
    assert len(server.requests) == 3


@pytest.mark.parametrize(
    ("name", "expected_entry"),
    [
        ("AF-P69905-F1-v6", "AF-P69905-F1"),
        ("af-p69905-f1-model-v4", "AF-P69905-F1"),
        ("AF-P69905-F1-model_v6", "AF-P69905-F1"),
        ("AF_AFP69905F1", "AF-P69905-F1"),
        (f"{NUMBERED_MODELS[0]}-v1", NUMBERED_MODELS[0]),
    ],
)
def test_alphafold_display_names_are_ids(name, expected_entry, server):
    assert hbindex.fetch(name, into="set")["entry"].to_pylist() == [expected_entry]
    assert set(hbindex.bonds(name)["entry"].to_pylist()) == {expected_entry}


@pytest.mark.parametrize("list_text", ["2YOI_1,1V5I_2", "2YOI-1\n1V5I-1", "Entry ID,Asym ID\n2YOI,A\n1V5I,B"])
def test_fetch_ignores_ambiguous_chains(list_text, server):
    Path("hits.txt").write_text(list_text)
    assert hbindex.fetch("hits.txt", into="set")["entry"].to_pylist() == ["2YOI", "1V5I"]
    assert hbindex.fetch("6EKG_1", chains="hits.txt", into="set")["entry"].to_pylist() == ["6EKG", "2YOI", "1V5I"]


def test_numbered_alphafold_model_is_an_id(server, run_cli):
    assert {row["entry"] for row in run_cli("bonds", NUMBERED_MODELS[0].lower()).rows} == {NUMBERED_MODELS[0]}


def test_accession_with_several_models_lists_them(server, run_cli):
    assert ", ".join(NUMBERED_MODELS) in run_cli("fetch", "Q8W3K0", "--into", "set", code=1).err


def test_unknown_accession_is_an_error(server, run_cli):
    assert "no such model" in run_cli("fetch", "P12345", "--into", "set", code=1).err


@pytest.mark.parametrize(
    "existing_content", [b"", THIOREDOXIN.read_bytes()[:900], b"<html>"], ids=["empty", "truncated", "html"]
)
def test_unparsable_existing_file_is_downloaded_again(existing_content, server):
    Path("2yoi.cif.gz").write_bytes(existing_content)
    assert hbindex.fetch("2yoi", into=".")["status"].to_pylist() == ["downloaded"]
    assert Path("2yoi.cif.gz").read_bytes() == THIOREDOXIN.read_bytes()


def test_empty_cached_file_is_downloaded_again(server):
    write_lines([], "cache/2yoi.cif.gz").write_bytes(b"")
    assert hbindex.bonds("2yoi").drop_columns("file") == hbindex.bonds(THIOREDOXIN).drop_columns("file")


def test_download_uses_a_socks_proxy(server, proxy, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{proxy.server_address[1]}")
    proxy.target = server.server_address
    assert hbindex.fetch("2yoi", into="set")["status"].to_pylist() == ["downloaded"]
    assert proxy.connection_count == 1


@pytest.mark.parametrize("scheme", ["socks4", "socks5"])
def test_unusable_proxy_gives_one_error_line_without_the_password(scheme, server, proxy, run_cli, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", f"{scheme}://me:secret@127.0.0.1:{proxy.server_address[1]}")
    (line,) = run_cli("fetch", "2yoi", "--into", "set", code=1).err.splitlines()
    assert "secret" not in line


def test_unreachable_server_is_reported(run_cli, monkeypatch):
    monkeypatch.setattr(http_client, "_BACK_OFF", lambda _: 0)
    assert "cannot reach" in run_cli("bonds", "2yoi", code=1).err


def test_missing_file_is_not_downloaded_as_an_id(run_cli):
    assert "no such file" in run_cli("bonds", "2yoi.pdb", code=1).err
