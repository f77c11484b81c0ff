"""Timings of a running server, for speed.py: `python served.py NAME ARGUMENTS...` prints its seconds."""

import http.client
import re
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import requests
from pydicom import dcmread
from pydicom.uid import BasicTextSRStorage, generate_uid

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from servers import Orthanc, Server, only_loopback, storescu, wait_for

CLIENTS, SENDERS = 16, 4


def report_memory(server):
    print(
        "megabytes", int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())[1]) / 1024
    )


def over_http(scratch, source):
    """A form with one file in each request, from clients that share the server's cores."""
    files = sorted(Path(source).iterdir())

    def client(number):
        connection = http.client.HTTPConnection(server.url.removeprefix("http://"))
        opening = b'--edge\r\nContent-Disposition: form-data; name="files"; filename="image"\r\n\r\n'
        for file in files[number::CLIENTS]:
            body = opening + file.read_bytes() + b"\r\n--edge--\r\n"
            connection.request("POST", "/api/read", body, {"Content-Type": "multipart/form-data; boundary=edge"})
            assert b'"status"' in connection.getresponse().read()

    with Server(scratch / "store") as server, ThreadPoolExecutor(CLIENTS) as clients:
        started = time.perf_counter()
        list(clients.map(client, range(CLIENTS)))
        seconds = time.perf_counter() - started
        report_memory(server)
    return seconds


def studies(scratch, film, count):
    dataset, paths = dcmread(film), [scratch / f"{number}.dcm" for number in range(count)]
    for path in paths:
        dataset.StudyInstanceUID = generate_uid()
        dataset.SOPInstanceUID = dataset.file_meta.MediaStorageSOPInstanceUID = generate_uid()
        dataset.save_as(path)
    return paths


def held(orthanc):
    return requests.get(f"{orthanc.url}/statistics", timeout=60).json()["CountInstances"]


def node(scratch):
    return Server(scratch / "store", "--dicom", 0, "--quiet-seconds", 0, "--send-to", Orthanc.node)


def many_senders(scratch, film):
    """From the first image sent until Orthanc holds every study's two reports."""
    files = studies(scratch, film, 500)
    with only_loopback(), Orthanc(scratch / "orthanc") as orthanc, node(scratch) as server:
        started = time.perf_counter()
        senders = [storescu(server.dicom_port, *files[n::SENDERS], options=["-xw"]) for n in range(SENDERS)]
        assert all(sender.communicate() and sender.returncode == 0 for sender in senders)
        wait_for(lambda: held(orthanc) >= 2 * len(files), 900)
        seconds = time.perf_counter() - started
        assert len({draft.StudyInstanceUID for draft in orthanc.instances(SOPClassUID=BasicTextSRStorage)}) == len(
            files
        )
        report_memory(server)
    return seconds


def one_film(scratch, film):
    """From the sender's end, when the study closes, until Orthanc holds both reports. The median of ten."""
    waits = []
    with only_loopback(), Orthanc(scratch / "orthanc") as orthanc, node(scratch) as server:
        for number, file in enumerate(studies(scratch, film, 10), start=1):
            storescu(server.dicom_port, file, options=["-xw"]).communicate()
            started = time.perf_counter()
            wait_for(lambda number=number: held(orthanc) == 2 * number)
            waits.append(time.perf_counter() - started)
        report_memory(server)
    return statistics.median(waits)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        print("seconds", globals()[sys.argv[1]](Path(folder), *sys.argv[2:]))
