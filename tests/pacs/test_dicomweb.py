"""What Orthanc will not do on demand: tokens, TLS, and replies that lie."""

import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest
import trustme
from makers import CT

import wetread
from wetread.domain import PeerError, UsageError
from wetread.pacs.fetching import remote_studies
from wetread.pacs.web import check_url

STUDIES = [{"0020000D": {"vr": "UI", "Value": [f"1.2.{number}"]}} for number in range(250)]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        address = urlsplit(self.path)
        offset = int(parse_qs(address.query).get("offset", [0])[0])
        pages = {
            "/capped/studies": STUDIES[offset : offset + 30],
            "/stuck/studies": STUDIES[:100],
            "/one/studies": STUDIES[:1],
        }
        self.answer(200 if address.path in pages else 500, pages.get(address.path, {}))

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.answer(307 if self.path.startswith("/moved") else 200, {})

    def answer(self, status, content):
        self.send_response(status if self.headers["Authorization"] == "Bearer sesame" else 401)
        self.send_header("Content-Type", "application/dicom+json")
        self.send_header("Location", "/capped/studies")
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def address(tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "ca.pem"))
    monkeypatch.setenv("WETREAD_DICOMWEB_TOKEN", "sesame")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"https://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_server_that_caps_its_pages_is_read_to_the_end_and_one_that_ignores_paging_is_an_error(address):
    assert len(remote_studies(f"{address}/capped")) == 250
    with pytest.raises(PeerError, match="ignores paging"):
        remote_studies(f"{address}/stuck")


@pytest.mark.parametrize(
    ("variable", "cause"), [("WETREAD_DICOMWEB_TOKEN", "401"), ("REQUESTS_CA_BUNDLE", "certificate")]
)
def test_the_token_is_sent_and_the_certificate_is_verified(address, monkeypatch, variable, cause):
    monkeypatch.delenv(variable)
    with pytest.raises(PeerError, match=cause):
        wetread.read(f"{address}/capped")


def test_a_study_that_cannot_be_fetched_fails_alone(address):
    local, remote = wetread.read(CT, f"{address}/one")
    assert (local.status, remote.status, remote.reason) == ("read", "failed", "the server answered 500")


def test_a_200_that_confirms_nothing_and_a_redirect_are_failures(address):
    assert "does not confirm" in wetread.send(CT, to=address)[0].problem
    assert "redirects" in wetread.send(CT, to=f"{address}/moved")[0].problem


def test_a_token_never_goes_unencrypted_to_another_machine(monkeypatch):
    monkeypatch.setenv("WETREAD_DICOMWEB_TOKEN", "sesame")
    with pytest.raises(UsageError, match="unencrypted"):
        check_url("http://192.0.2.1/dicom-web")
