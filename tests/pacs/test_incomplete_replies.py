"""A DICOMweb server that is busy, or gives only part of what was asked for."""

import io
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pydicom
import pytest
from makers import CINE, chest_dicom

import wetread
from wetread.domain import PeerError
from wetread.pacs.fetching import remote_studies

UID = "1.2.3"
MULTIPART = {"Content-Type": 'multipart/related; type="application/dicom"; boundary="edge"'}


def record(uid=UID, patient="secret-id", count=None):
    values = {"0020000D": uid, "00100020": patient, "00201208": count}
    return {tag: {"Value": [value]} for tag, value in values.items() if value is not None}


def parts(*instances, end=b"--edge--"):
    return b"".join(b"--edge\r\nContent-Type: application/dicom\r\n\r\n" + one + b"\r\n" for one in instances) + end


def listing(*records):
    return lambda query: (200, {}, json.dumps(records[int(dict(query)["offset"]) :]).encode())


@pytest.fixture
def pacs():
    """`routes` gives each path a function from the query, or the body of a POST, to a status, headers and a body."""
    routes = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url = urlsplit(self.path)
            given = self.rfile.read(int(self.headers.get("Content-Length", 0))) or parse_qsl(url.query)
            status, headers, body = routes.get(url.path, lambda _: (404, {}, b""))(given)
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            for chunk in [body] if isinstance(body, bytes) else body:
                self.wfile.write(chunk)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield SimpleNamespace(url=f"http://127.0.0.1:{server.server_port}", routes=routes)
        server.shutdown()


@pytest.fixture
def instance(films, tmp_path):
    def make(number=0, **elements):
        chest_dicom(films[number], tmp_path / "film.dcm", side=512, StudyInstanceUID=UID, **elements)
        return (tmp_path / "film.dcm").read_bytes()

    return make


@pytest.mark.parametrize(
    ("status", "end", "count", "listed", "cause"),
    [
        (200, b"--edge--", 1, 0, None),
        (206, b"--edge--", None, 0, "only part"),
        (200, b"--edge\r\n", None, 0, "cut short"),
        (200, b"--edge--", 2, 0, "1 of the study's 2"),
        (200, b"--edge--", None, 2, "1 of the study's 2"),
    ],
)
def test_part_of_a_study_rules_nothing_out(pacs, instance, status, end, count, listed, cause):
    pacs.routes["/studies"] = listing(record(count=count))
    pacs.routes[f"/studies/{UID}/instances"] = listing(*({"00080018": {"Value": [n]}} for n in "12"[:listed]))
    pacs.routes[f"/studies/{UID}"] = lambda _: (status, MULTIPART, parts(instance(), end=end))
    (reading,) = wetread.read(pacs.url)
    assert reading.status == "read"
    assert any(finding.state == "absent" for finding in reading.findings) == (cause is None)
    assert [cause in file.reason for file in reading.skipped] == ([True] if cause else [])


def test_two_patients_under_one_study_uid_are_split_if_listed_apart_and_else_refused(pacs, instance):
    pacs.routes[f"/studies/{UID}"] = lambda _: (200, MULTIPART, parts(instance(), instance(1, PatientID="other")))
    pacs.routes["/studies"] = listing(record(), record(patient="other"))
    first, second = wetread.read(pacs.url)
    assert (len(first.files), len(second.files)) == (1, 1) and first.findings != second.findings
    pacs.routes["/studies"] = listing(record())
    (mixed,) = wetread.read(pacs.url)
    assert mixed.status == "failed" and "not of one patient" in mixed.reason


def test_a_server_that_warns_of_more_results_and_ignores_the_offset_is_an_error(pacs):
    warning = {"Warning": '299 pacs: "There are 7 additional results that can be requested"'}
    pacs.routes["/studies"] = lambda _: (200, warning, json.dumps([record()]).encode())
    with pytest.raises(PeerError, match="ignores paging"):
        remote_studies(pacs.url)


def test_a_busy_server_is_asked_again_when_it_says(pacs, monkeypatch):
    waits, statuses = [], [429, 503]
    monkeypatch.setattr("urllib3.util.retry.time.sleep", waits.append)
    pacs.routes["/studies"] = lambda q: (
        (statuses.pop(), {"Retry-After": "7"}, b"") if statuses else listing(record())(q)
    )
    assert len(remote_studies(pacs.url)) == 1 and waits == [7, 7]
    statuses += [429] * 9
    with pytest.raises(PeerError, match="busy"):
        remote_studies(pacs.url)


def test_a_repeated_query_key_keeps_every_value_and_an_ignored_filter_adds_no_study(pacs):
    queries = []
    pacs.routes["/studies"] = lambda query: queries.append(query) or listing(record(), record("4.5"))(query)
    remote_studies(f"{pacs.url}/studies?ModalitiesInStudy=CR&ModalitiesInStudy=DX")
    assert queries[0][:2] == [("ModalitiesInStudy", "CR"), ("ModalitiesInStudy", "DX")]
    assert [study.id for study in remote_studies(f"{pacs.url}/studies/4.5")] == ["4.5"]


def test_a_fetch_that_is_killed_leaves_no_image_behind(pacs, instance, tmp_path):
    has_sent, is_over = threading.Event(), threading.Event()

    def stalling():
        yield parts(*[instance()] * 60, end=b"")  # More than the sockets hold, so some has been taken.
        has_sent.set()
        is_over.wait(60)

    pacs.routes["/studies"] = listing(record())
    pacs.routes[f"/studies/{UID}"] = lambda _: (200, MULTIPART, stalling())
    (temporary := tmp_path / "tmp").mkdir()
    command = [sys.executable, "-m", "wetread", "read", pacs.url]
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(temporary)}) as process:
        assert has_sent.wait(60)
        process.kill()
    is_over.set()
    assert not [file for file in temporary.rglob("*") if file.is_file() and b"DICM" in file.read_bytes()]


def test_stow_decompresses_for_a_server_that_refuses_the_syntax(pacs):
    def store(body):
        sent = pydicom.dcmread(io.BytesIO(body.partition(b"\r\n\r\n")[2].rpartition(b"\r\n--")[0]))
        if sent.file_meta.TransferSyntaxUID.is_compressed:
            return 415, {}, b""
        assert sent.pixel_array.shape == (30, 240, 320, 3)
        return 200, {}, json.dumps({"00081199": {"Value": [{"00081155": {"Value": [sent.SOPInstanceUID]}}]}}).encode()

    pacs.routes["/studies"] = store
    assert wetread.send(CINE, to=pacs.url)[0].problem is None
