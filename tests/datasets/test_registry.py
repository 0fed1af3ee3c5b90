import hashlib
import re
import socket
import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from coopddm_lib.datasets import registry
from coopddm_lib.datasets.registry import CorruptDataError, DataUnavailableError, fetch_file

NAME, CONTENT = "lab/moves.txt", b"CDCC" * 5000


@pytest.fixture
def delays(monkeypatch):
    """The seconds between attempts, recorded instead of slept."""
    recorded = []
    monkeypatch.setattr(registry._download_file.retry, "sleep", recorded.append)
    return recorded


@pytest.fixture
def server(tmp_path, monkeypatch, delays):
    """A loopback server for the registry's only URL. It first sends ``failures``: (status, body, headers)."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.request_count += 1
            default = self.server.status, self.server.body, {}
            status, body, headers = self.server.failures.pop(0) if self.server.failures else default
            if status is None:
                return
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.send_header("Content-Length", str(len(CONTENT)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.request_count, server.status, server.body = 0, 200, CONTENT
        server.failures = []
        entry = hashlib.sha256(CONTENT).hexdigest(), f"http://127.0.0.1:{server.server_port}/moves.txt"
        monkeypatch.setattr(registry, "read_registry", lambda: {NAME: entry})
        monkeypatch.delenv("COOPDDM_DATA", raising=False)
        monkeypatch.setenv("COOPDDM_DOWNLOADS", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_file_is_downloaded_once(server):
    assert fetch_file(NAME).read_bytes() == fetch_file(NAME).read_bytes() == CONTENT
    assert server.request_count == 1


def test_a_corrupt_cached_file_is_downloaded_again(server):
    fetch_file(NAME).write_bytes(b"corrupt")
    assert fetch_file(NAME).read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("status", "body", "error"),
    [
        (200, CONTENT[::-1], CorruptDataError),
        (200, CONTENT[:3000], DataUnavailableError),
        (404, CONTENT, DataUnavailableError),
    ],
    ids=["corrupt", "interrupted", "missing"],
)
def test_a_failed_download_leaves_no_file_and_the_next_succeeds(server, tmp_path, status, body, error):
    server.status, server.body = status, body
    with pytest.raises(error, match=NAME):
        fetch_file(NAME)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
    server.status, server.body = 200, CONTENT
    assert fetch_file(NAME).read_bytes() == CONTENT


def test_a_data_directory_is_checked_and_never_downloaded_into(server, tmp_path, monkeypatch):
    monkeypatch.setenv("COOPDDM_DATA", str(tmp_path))
    with pytest.raises(DataUnavailableError, match="COOPDDM_DATA"):
        fetch_file(NAME)
    (tmp_path / "lab").mkdir()
    (tmp_path / NAME).write_bytes(b"edited")
    with pytest.raises(CorruptDataError, match="checksum"):
        fetch_file(NAME)
    assert (tmp_path / NAME).read_bytes() == b"edited"
    (tmp_path / NAME).write_bytes(CONTENT)
    assert fetch_file(NAME) == tmp_path / NAME
    assert server.request_count == 0


def test_every_url_is_pinned_to_a_commit():
    assert all(re.match(r"https://.+/[0-9a-f]{40}/", url) for _, url in registry.read_registry().values())


def test_the_published_files_match_their_checksums(real_data):
    assert all(fetch_file(name).stat().st_size for name in registry.read_registry())


@pytest.mark.parametrize(
    "failure",
    [(None, b"", {}), (200, CONTENT[:3000], {}), (503, b"", {}), (429, b"", {"Retry-After": "soon"})],
    ids=["no response", "truncated body", "server error", "malformed Retry-After"],
)
def test_transient_failures_are_retried_with_backoff(server, delays, failure):
    server.failures = [failure] * 5
    assert fetch_file(NAME).read_bytes() == CONTENT
    assert delays == [0.5, 1, 2, 4, 8]


def test_retry_after_is_honoured_as_seconds_or_a_date(server, delays):
    values = ["30", formatdate(time.time() + 100, usegmt=True)]
    server.failures = [(429, b"", {"Retry-After": value}) for value in values]
    assert fetch_file(NAME).read_bytes() == CONTENT
    assert delays == [30, pytest.approx(100, abs=30)]


@pytest.mark.parametrize(
    ("status", "headers", "request_count"), [(404, {}, 1), (429, {"Retry-After": "3600"}, 1), (503, {}, 6)]
)
def test_retries_are_bounded(server, status, headers, request_count):
    server.failures = [(status, b"", headers)] * 10
    with pytest.raises(DataUnavailableError, match=f"HTTP {status}"):
        fetch_file(NAME)
    assert server.request_count == request_count


def test_a_refused_connection_stops_after_a_short_backoff(server, delays, monkeypatch):
    with socket.socket() as non_listening_socket:
        non_listening_socket.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{non_listening_socket.getsockname()[1]}/moves.txt"
        monkeypatch.setattr(registry, "read_registry", lambda: {NAME: ("0" * 64, url)})
        with pytest.raises(DataUnavailableError, match="Check the connection"):
            fetch_file(NAME)
    assert delays == [0.5, 1, 2]
