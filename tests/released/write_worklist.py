"""Write `worklist-1.zip`: a killed server's store, and what it had served. Run it with the code of that release."""

import json
import os
import socket
import sys
import tempfile
import zipfile
from pathlib import Path

HERE = Path(__file__).parent.absolute()
sys.path.insert(0, str(HERE.parent))

from makers import write_csv  # noqa: E402
from phantoms import phantom, phantom_dicom  # noqa: E402
from PIL import Image  # noqa: E402
from servers import Server, storescu, wait_for  # noqa: E402


def film(seed, name, number):
    patient = {"PatientID": f"P{number}", "PatientName": f"Phantom^{number}", "AccessionNumber": f"A{number}"}
    phantom_dicom(seed, Path(name), StudyInstanceUID=f"2.25.{number}", StudyDate=f"2024010{number}", **patient)
    return Path(name)


def review(key, version=0, **fields):
    body = {"version": version, "revision": 1, "findings": "Seen.", "reviewer": "Reader 1", **fields}
    assert server.call("PUT", f"/api/studies/{key}/review", json=body).ok


with tempfile.TemporaryDirectory() as scratch, socket.socket() as closed_port:
    os.chdir(scratch)
    closed_port.bind(("127.0.0.1", 0))
    Image.fromarray(phantom(2)).save("two.png")
    rows = [("one", film(0, "one.dcm", 1), "Left pleural effusion."), ("two", "two.png", "The lungs are clear.")]
    table = write_csv(Path("t.csv"), [("id", "path", "report"), *rows])
    node = ["--dicom", 0, "--quiet-seconds", 0.2, "--send-to", f"PACS@127.0.0.1:{closed_port.getsockname()[1]}"]
    with Server(Path(scratch, "store"), table, "--against", "reference", *node) as server:
        for reader in ("Reader 1", "reader 1"):
            pair = server.call("POST", "/api/blinded/next", json={"reader": reader}).json()
            server.call("PUT", f"/api/blinded/pairs/{pair['pair']}", json={"choice": "first"})
        key = next(study["key"] for study in server.get("/api/studies").json() if study["id"] == "one")
        review(key, verdicts={"pleural_effusion": False})
        verdicts = {"pleural_effusion": True, "cardiomegaly": False}
        review(key, 1, verdicts=verdicts, findings="Left effusion.", impression="Effusion.", reviewer="Reader 2")
        key = server.upload("/api/studies", film(4, "three.dcm", 3)).json()[0]["key"]
        review(key, verdicts={"edema": False})
        server.upload("/api/studies", film(5, "late.dcm", 3))
        key = server.upload("/api/studies", film(6, "four.dcm", 4)).json()[0]["key"]
        review(key, verdicts={"edema": True})
        server.call("DELETE", f"/api/studies/{key}")
        Path("cut.png").write_bytes(Path("two.png").read_bytes()[:900])
        server.upload("/api/studies", Path("cut.png"))
        storescu(server.dicom_port, film(1, "five.dcm", 5)).wait()
        served = {
            "undelivered": wait_for(lambda: server.get("/health").json()["undelivered"]),
            "studies": [server.get(f"/api/studies/{row['key']}").json() for row in server.get("/api/studies").json()],
            "tally": server.get("/api/blinded/tally").json(),
        }
    with zipfile.ZipFile(HERE / "worklist-1.zip", "w", zipfile.ZIP_LZMA) as archive:
        archive.writestr("served.json", json.dumps(served))
        for file in sorted(Path("store").rglob("*")):
            if file.is_file() and file.name not in ("lock", "worklist.sqlite-shm"):
                archive.write(file)
