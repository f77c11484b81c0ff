"""Use each dependency of the base install and of the serve, pacs, parquet and pdf extras, as a test of minimums."""

import json
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import nibabel
import numpy as np
import openpyxl
import requests
from PIL import Image
from pydicom import examples

WETREAD = [sys.executable, "-m", "wetread"]


def run(*arguments):
    return subprocess.run([*WETREAD, *map(str, arguments)], check=True, stdout=subprocess.PIPE, text=True).stdout


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def write_inputs(folder):
    (images := folder / "images").mkdir()
    for name in ("ct", "jpeg2k", "ybr_color"):
        (images / f"{name}.dcm").write_bytes(Path(examples.get_path(name)).read_bytes())
    run("preview", examples.get_path("overlay"), "-o", images / "mr.png")
    volume = np.repeat(np.asarray(Image.open(images / "mr.png").convert("L"))[..., None], 3, axis=2)
    nibabel.save(nibabel.Nifti1Image(volume, np.eye(4)), images / "mr.nii.gz")
    workbook = openpyxl.Workbook()
    for row in (("id", "path", "report"), ("a", "images/mr.png", "Small left pleural effusion.")):
        workbook.active.append(row)
    workbook.save(folder / "cases.xlsx")
    (folder / "reports.csv").write_text("id,report\na,Small effusion. Seen by René.\n", encoding="cp1252")
    return images


def serve(folder):
    port, dicom_port = free_port(), free_port()
    command = ["serve", "--store", folder / "store", "--port", port, "--dicom", dicom_port]
    with subprocess.Popen([*WETREAD, *map(str, command)]) as server:
        try:
            for _ in range(600):
                with suppress(requests.ConnectionError):
                    requests.get(f"http://127.0.0.1:{port}/health").raise_for_status()
                    break
                time.sleep(0.1)
            upload = {"file": ("mr.png", (folder / "images" / "mr.png").read_bytes())}
            requests.post(f"http://127.0.0.1:{port}/api/read", files=upload).raise_for_status()
            run("send", folder / "images" / "ct.dcm", "--to", f"WETREAD@127.0.0.1:{dicom_port}")
        finally:
            server.terminate()


with tempfile.TemporaryDirectory() as scratch:
    folder = Path(scratch)
    images = write_inputs(folder)
    statuses = [json.loads(line)["status"] for line in run("read", images, "--format", "jsonl").splitlines()]
    assert len(statuses) == 5 and "failed" not in statuses, statuses
    for name in ("html", "parquet", "fhir", "dicom-sr", "pdf"):
        run("read", images, "--explain", "--format", name, "-o", folder / name)
    assert "pleural_effusion" in run("label", folder / "reports.csv")
    run("score", folder / "reports.csv", folder / "reports.csv")
    run("inspect", folder / "cases.xlsx")
    run("check", folder / "cases.xlsx")
    run("index", folder / "cases.xlsx", "-o", folder / "index")
    assert "mr.png" in run("search", folder / "index", "--text", "effusion")
    serve(folder)
print("every command ran")
