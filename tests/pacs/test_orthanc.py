"""Sending, fetching and the DICOM node, against Orthanc and DCMTK."""

import json
import random
import subprocess
import time

import numpy as np
import pydicom
import pytest
from makers import CINE, CT, chest_dicom, dicom, noise
from pydicom.uid import (
    JPEG2000,
    BasicTextSRStorage,
    CTImageStorage,
    ExplicitVRLittleEndian,
    JPEGBaseline8Bit,
    JPEGLosslessSV1,
    RLELossless,
    generate_uid,
)
from pynetdicom import AE
from servers import Orthanc, Server, storescu, wait_for

import wetread
from wetread.imaging.sources import identify
from wetread.pacs import dicomweb


@pytest.fixture(autouse=True)
def peers(isolated, program):
    program("Orthanc"), program("storescu")


@pytest.fixture
def orthanc(tmp_path):
    with Orthanc(tmp_path / "orthanc") as running:
        yield running


@pytest.fixture
def studies(films, tmp_path):
    def make(count, **elements):
        paths = [tmp_path / "in" / f"{generate_uid()}.dcm" for _ in range(count)]
        return {path: chest_dicom(films[n % len(films)], path, **elements) for n, path in enumerate(paths)}

    return make


def node(tmp_path, *options, quiet=0.3, **others):
    return Server(tmp_path / "store", "--dicom", 0, "--quiet-seconds", quiet, "--reserve", 1, *options, **others)


def drafts(orthanc):
    return sorted(orthanc.instances(SOPClassUID=BasicTextSRStorage), key=lambda draft: draft.InstanceNumber)


def is_idle(server):
    health = server.get("/health").json()
    return not health["unread"] and not health["undelivered"]


@pytest.mark.parametrize("way", ["node", "web"])
def test_send_delivers_each_object_in_its_own_syntax_and_confirms_it(orthanc, data, cli, tmp_path, way):
    films = sorted((data / "dicom").glob("cr_*.dcm"))
    cli("read", *films, "--explain", "--format", "dicom-sr", "-o", tmp_path / "out")
    (tmp_path / "out" / "notes.txt").write_text("Not DICOM.")
    sent = [*films, *(tmp_path / "out").glob("*.dcm")]
    for _ in range(2):
        result = cli("send", *films, tmp_path / "out", "--to", getattr(orthanc, way))
        assert (result.code, result.out.count("stored "), result.out.count("failed ")) == (1, len(sent), 1)

    def identities(datasets):
        return sorted((dataset.SOPInstanceUID, dataset.file_meta.TransferSyntaxUID) for dataset in datasets)

    assert identities(orthanc.instances()) == identities(map(pydicom.dcmread, sent))


def test_send_explains_a_rejection_and_decompresses_for_a_peer_that_needs_it(data, tmp_path):
    names = ("cr_hip_mono2_jpeg12", "ct_rescale_jpegls", "us_ybr_rct_j2k", "us_palette_2frame_rle")
    files = [CT, CINE, *(data / "dicom" / f"{name}.dcm" for name in names)]
    assert "does not answer" in wetread.send(CT, to=Orthanc.node)[0].problem
    with Orthanc(tmp_path / "orthanc", AcceptedTransferSyntaxes=["1.2.840.10008.1.2"]) as strict:
        assert {receipt.problem for receipt in wetread.send(*files, to=strict.node)} == {None}
        stored = {dataset.SOPInstanceUID: dataset for dataset in strict.instances()}
        for file in files:
            before, after = identify(file, ""), identify(stored[pydicom.dcmread(file).SOPInstanceUID], "")
            assert np.array_equal(before.open().render(0, "minmax"), after.open().render(0, "minmax"))
        assert "Called AE title not recognised" in wetread.send(CT, to="OTHER@127.0.0.1:4242")[0].problem


@pytest.mark.parametrize("way", ["node", "web"])
def test_send_takes_a_file_without_a_meta_header(orthanc, tmp_path, way):
    bare = pydicom.Dataset(pydicom.dcmread(CT))
    bare.save_as(tmp_path / "bare", implicit_vr=True, little_endian=True)
    assert wetread.send(tmp_path / "bare", to=getattr(orthanc, way))[0].problem is None
    assert orthanc.instances()[0].PixelData == bare.PixelData


def test_read_and_index_page_through_dicomweb(orthanc, studies, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(dicomweb, "_PAGE_SIZE", 2)
    made = studies(4) | studies(1, PatientID="other")
    wetread.send(*made, to=orthanc.node)
    local = {reading.id: reading.findings for reading in wetread.read(list(made))}
    assert {reading.id: reading.findings for reading in wetread.read(orthanc.web)} == local
    assert [reading.id for reading in wetread.read(f"{orthanc.web}/studies?PatientID=other")] == list(local)[-1:]

    one = f"{orthanc.web}/studies/{next(iter(local))}"
    for source, folder in ((one, "remote"), (next(iter(made)), "local")):
        assert cli("read", source, "--explain", "--format", "dicom-sr", "-o", tmp_path / folder).code == 0
    assert {path.name for path in (tmp_path / "remote").iterdir()} == {
        path.name for path in (tmp_path / "local").iterdir()
    }
    assert [wetread.index(orthanc.web, output=tmp_path / "i", quiet=True)["added"] for _ in range(2)] == [5, 0]


def test_the_node_answers_allowed_senders_only_and_sends_nothing_unasked(studies, tmp_path, orthanc):
    with node(tmp_path, "--allow-sender", "SCANNER", "--allow-sender", "FAR@192.0.2.0/24") as server:
        for title, called, code in (
            ("SCANNER", "WETREAD", 0),
            ("FAR", "WETREAD", 1),
            ("X", "WETREAD", 1),
            ("SCANNER", "X", 1),
        ):
            echo = ["/usr/bin/echoscu", "-aet", title, "-aec", called, "127.0.0.1", server.dicom_port]
            assert subprocess.run(echo, capture_output=True).returncode == code
        assert storescu(server.dicom_port, *studies(1), title="X").wait() != 0
        assert storescu(server.dicom_port, *(made := studies(1))).wait() == 0
        (listed,) = wait_for(lambda: server.get("/api/studies").json())
        assert (
            listed["id"] == next(iter(made.values())).StudyInstanceUID
            and "cardiomegaly" in listed["summary"]["present"]
        )
        assert orthanc.instances() == [] and "ecret" not in server.log and listed["id"] not in server.log
        assert all(path.stat().st_mode & 0o077 == 0 for path in (server.store, *server.store.rglob("*")))


def test_a_late_image_supersedes_and_what_comes_back_or_twice_is_ignored(studies, tmp_path, orthanc):
    first, second, late = studies(3, StudyInstanceUID=generate_uid())
    with node(tmp_path, "--send-to", orthanc.node, "--explain", quiet=1.5) as server:
        storescu(server.dicom_port, first).wait()
        storescu(server.dicom_port, second).wait()
        wait_for(lambda: is_idle(server))
        (draft,) = drafts(orthanc)
        assert len(draft.CurrentRequestedProcedureEvidenceSequence[0].ReferencedSeriesSequence) == 2
        for number, result in enumerate(orthanc.instances()):
            result.save_as(tmp_path / f"result{number}")
        assert storescu(server.dicom_port, first, *tmp_path.glob("result*"), options=["-R"]).wait() == 0
        assert is_idle(server) and len(orthanc.instances()) == 3

        storescu(server.dicom_port, late).wait()
        wait_for(lambda: is_idle(server))
        _, newer = drafts(orthanc)
        superseded = newer.PredecessorDocumentsSequence[0].ReferencedSeriesSequence[0].ReferencedSOPSequence[0]
        assert (
            superseded.ReferencedSOPInstanceUID == draft.SOPInstanceUID and len(server.get("/api/studies").json()) == 1
        )


def test_a_study_that_was_first_uploaded_still_gets_its_results(studies, tmp_path, orthanc):
    with node(tmp_path) as server:
        storescu(server.dicom_port, *studies(1)).wait()
    (as_received,) = server.store.glob("studies/*/*.dcm")
    (tmp_path / "other").mkdir()
    with node(tmp_path / "other", "--send-to", orthanc.node) as server:
        server.upload("/api/studies", as_received)
        assert is_idle(server) and not drafts(orthanc)
        storescu(server.dicom_port, as_received).wait()
        wait_for(lambda: is_idle(server))
        assert len(drafts(orthanc)) == len(list(server.store.glob("studies/*/*.dcm"))) == 1


def test_the_node_takes_lossless_over_lossy_old_ultrasound_and_nothing_that_it_cannot_read(tmp_path):
    old_ultrasound, jpip, jpeg_xl = "1.2.840.10008.5.1.4.1.1.6", "1.2.840.10008.1.2.4.94", "1.2.840.10008.1.2.4.110"
    sender = AE("SCANNER")
    for offer in ([JPEGBaseline8Bit, JPEGLosslessSV1], [JPEG2000, RLELossless], [jpip, jpeg_xl]):
        sender.add_requested_context(CTImageStorage, offer)
    sender.add_requested_context(old_ultrasound, ExplicitVRLittleEndian)
    with node(tmp_path) as server:
        association = sender.associate("127.0.0.1", int(server.dicom_port), ae_title="WETREAD")
        accepted = [context.transfer_syntax[0] for context in association.accepted_contexts]
        status = association.send_c_store(dicom(noise(), SOPClassUID=old_ultrasound, Modality="US")).Status
        association.release()
    assert (accepted, status) == ([JPEGLosslessSV1, RLELossless, ExplicitVRLittleEndian], 0)


def test_two_patients_with_every_uid_in_common_each_get_results_and_a_review_supersedes(studies, tmp_path, orthanc):
    uids = {"StudyInstanceUID": "1.2", "SeriesInstanceUID": "1.3", "SOPInstanceUID": "1.4", "PatientID": ""}
    files = [*studies(1, PatientName="A^A", **uids), *studies(1, PatientName="B^B", **uids)]
    with node(tmp_path, "--send-to", orthanc.node) as server:
        storescu(server.dicom_port, *files).wait()
        wait_for(lambda: is_idle(server))
        first = {str(draft.PatientName): draft for draft in drafts(orthanc)}
        assert len({draft.SeriesInstanceUID for draft in first.values()}) == 2

        (study,) = server.get("/api/studies?text=b").json()
        server.review(study["key"], reviewer="Reader Ü", findings="Line one.\nLine two.")
        for _ in range(2):
            assert server.call("POST", f"/api/studies/{study['key']}/reviews/1/send").status_code == 202
        wait_for(lambda: is_idle(server))
    *_, report = all_reports = drafts(orthanc)
    superseded = report.PredecessorDocumentsSequence[0].ReferencedSeriesSequence[0].ReferencedSOPSequence[0]
    assert (len(all_reports), superseded.ReferencedSOPInstanceUID) == (3, first["B^B"].SOPInstanceUID)
    assert "Line one.\r\nLine two." in [element.value for element in report.iterall() if element.keyword == "TextValue"]
    report.save_as(tmp_path / "report.dcm")
    verdict = subprocess.run(["dciodvfy", tmp_path / "report.dcm"], capture_output=True, text=True, errors="replace")
    assert "Error" not in verdict.stderr


def test_every_acknowledged_study_is_delivered_once_through_kills_and_an_outage(studies, tmp_path):
    acknowledged, chance = set(), random.Random(0)

    def send_until_killed(server):
        made = studies(12)
        sender = storescu(server.dicom_port, *made)
        for line in sender.stdout:
            if "Sending file" in line:
                uid = made[tmp_path / "in" / line.strip().rpartition("/")[2]].StudyInstanceUID
            elif "Store Response (Success)" in line:
                acknowledged.add(uid)
                if len(acknowledged) % 5 == 0 and server.process.poll() is None:
                    time.sleep(chance.choice([0, 0.05, 0.3, 0.6]))
                    server.kill()
        sender.wait()

    options = ("--send-to", Orthanc.node)
    with node(tmp_path, *options, quiet=0) as server:
        send_until_killed(server)
    with Orthanc(tmp_path / "orthanc"):
        for _ in range(3):
            with node(tmp_path, *options, quiet=0) as server:
                send_until_killed(server)
    with node(tmp_path, *options, "--keep-days", 0, quiet=0) as server:
        storescu(server.dicom_port, *(made := studies(1))).wait()
        acknowledged |= {study.StudyInstanceUID for study in made.values()}
        wait_for(lambda: "will be sent again" in server.log and not server.get("/health").json()["unread"])
        with Orthanc(tmp_path / "orthanc") as orthanc:
            wait_for(lambda: is_idle(server))
            delivered = [draft.StudyInstanceUID for draft in drafts(orthanc)]
        assert len(acknowledged) > 20 and acknowledged <= set(delivered) and len(delivered) == len(set(delivered))
        wait_for(lambda: not list((server.store / "studies").iterdir()))


@pytest.mark.parametrize("reserve", [0, 1])
def test_a_full_disk_is_refused_as_out_of_resources(studies, tmp_path, reserve):
    (tmp_path / "store").mkdir()
    small_disk = ["unshare", "-m", "sh", "-c", 'mount -t tmpfs -o size=3m none "$0" && exec "$@"', tmp_path / "store"]
    with node(tmp_path, "--reserve", reserve, prefix=small_disk, quiet=600) as server:
        log = storescu(server.dicom_port, *studies(60), options=["--no-halt"]).communicate()[0]
        stored, refused = log.count("Store Response (Success)"), log.count("Refused: OutOfResources")
        assert stored > 5 and refused > 5 and stored + refused == 60
        assert json.loads(server.get("/health").text)["unread"] == stored
