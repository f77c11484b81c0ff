import csv
import io
from concurrent.futures import ThreadPoolExecutor

import pydicom
import pytest
import trustme
from makers import CINE, CT, chest_dicom
from PIL import Image
from servers import Server

import wetread
from wetread.datasets.loading import load_collection


@pytest.fixture(scope="module")
def server(tmp_path_factory, archive):
    with Server(tmp_path_factory.mktemp("served") / "store", "--index", archive, "--upload-limit", 8) as running:
        yield running


def test_sixteen_clients_get_the_readings_that_python_gives_and_nothing_is_kept(server, films):
    expected = {reading.id: reading.to_dict() for reading in wetread.read(films)}
    with ThreadPoolExecutor(16) as clients:
        for (reading,) in clients.map(lambda film: server.upload("/api/read", film).json(), films * 3):
            assert all(reading[key] == expected[reading["id"]][key] for key in ("findings", "concepts", "report"))
    assert server.get("/api/studies").json() == [] and not list((server.store / "incoming").iterdir())


def test_overlays_and_similar_cases_come_with_a_reading(server, films):
    (reading,) = server.call("POST", "/api/read?overlays=true&similar=3", data=films[0].read_bytes()).json()
    assert reading["overlays"]["cardiomegaly"].startswith("data:image/jpeg")
    assert len(reading["similar"]) == 3 and all(hit["report"] for hit in reading["similar"])
    assert (
        Image.open(io.BytesIO(server.get(f"/api/index/{reading['similar'][0]['key']}/thumbnail").content)).width == 192
    )


def test_names_are_labels_and_bad_files_get_a_reason(server, films, tmp_path):
    (tmp_path / "cut").write_bytes(films[0].read_bytes()[:5000])
    readings = server.upload("/api/read", ("../../a.png", films[0]), ("../../a.png", tmp_path / "cut"), CT).json()
    assert [reading["status"] for reading in readings] == ["read", "failed", "read"]
    assert readings[0]["files"] == ["../../a.png"] and str(server.store) not in str(readings)


def test_the_worklist_keeps_images_that_share_a_uid_and_takes_a_file_once(films, tmp_path):
    first = chest_dicom(films[0], tmp_path / "a.dcm")
    uids = {name: first.get(name) for name in ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID")}
    chest_dicom(films[1], tmp_path / "b.dcm", **uids)
    with Server(tmp_path / "store") as own:
        (study,) = own.upload("/api/studies", tmp_path / "a.dcm", tmp_path / "b.dcm").json()
        own.upload("/api/studies", ("IM0001", tmp_path / "a.dcm"))
        kept = own.get(f"/api/studies/{study['key']}").json()
    assert (kept["revision"], [frame["file"] for frame in kept["reading"]["frames"]]) == (1, ["a.dcm", "b.dcm"])


def test_the_api_describes_itself(server):
    assert {"/api/read", "/health", "/api/studies/{key}/review"} <= server.get("/openapi.json").json()["paths"].keys()
    page = server.get("/docs").text
    assert all(words in page for words in ("POST /api/read", "curl -X PUT", "X-Filename", "list of Entry"))
    assert "//" not in page


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Host": "localhost@x"},
        {"Origin": "http://other.example"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_foreign_hosts_and_origins_are_refused(server, headers):
    assert server.get("/api/studies", headers=headers).status_code == 403
    assert server.get("/api/studies", headers={"Origin": server.url}).status_code == 200


def test_an_upload_past_the_limit_is_refused_whether_or_not_it_says_its_length(server):
    for body in (bytes(9 * 2**20), iter([bytes(2**20)] * 9)):
        response = server.call("POST", "/api/read", data=body)
        assert (response.status_code, "8 MiB" in response.text) == (413, True)


def test_another_address_needs_a_token_which_then_guards_everything_but_the_page(cli, tmp_path, monkeypatch):
    monkeypatch.delenv("WETREAD_TOKEN", raising=False)
    assert "WETREAD_TOKEN" in cli("serve", "--host", "192.0.2.1", "--store", tmp_path / "s").err
    (authority := trustme.CA()).cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "own.pem")
    with Server(tmp_path / "s", "--certificate", tmp_path / "own.pem", token="a-secret-of-some-length") as guarded:
        given = [{}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer a-secret-of-some-length"}]
        assert [guarded.get("/api/studies", headers=h, verify=tmp_path / "ca.pem").status_code for h in given] == [
            401,
            401,
            200,
        ]
        assert all(guarded.get(page, verify=tmp_path / "ca.pem").ok for page in ("/", "/docs"))
        assert "another server is using" in cli("serve", "--store", tmp_path / "s").err


def test_reviews_survive_a_kill_never_overwrite_silently_and_train_a_model(tmp_path, cli, data):
    cases = load_collection(data / "nih").split("train")[:60]
    with Server(tmp_path / "store") as first:
        keys = [study["key"] for study in first.upload("/api/studies", *(case.images[0].path for case in cases)).json()]
        ranks = [study["priority"] for study in first.get("/api/studies").json()]
        assert ranks == sorted(ranks, reverse=True) and len(set(ranks)) > 50
        for key, case in zip(keys, cases, strict=True):
            assert first.review(key, verdicts={"lung_opacity": case.findings["lung_opacity"]}).json() == {"version": 1}
        with ThreadPoolExecutor(4) as readers:
            racing = readers.map(lambda name: first.review(keys[0], 1, reviewer=name, findings="=SUM(A1)"), "abcd")
            assert sorted(response.status_code for response in racing) == [200, 409, 409, 409]
        assert first.review(keys[1], 1, verdicts={"lung_opacity": False, "pneumonia": True}).status_code == 400
    with Server(tmp_path / "store") as second:
        assert second.get(f"/api/studies/{keys[0]}").json()["review"]["findings"] == "=SUM(A1)"
        assert "'=SUM(A1)" in {
            row["findings"] for row in csv.DictReader(io.StringIO(second.get("/api/reviews.csv").text))
        }
        assert not any(case.id in second.log for case in cases)
    assert cli("reviews", "--store", tmp_path / "store", "-o", tmp_path / "reviewed").code == 0
    assert sum(bool(case.findings) for case in load_collection(tmp_path / "reviewed").cases) == 59
    assert cli("calibrate", tmp_path / "reviewed", "-o", tmp_path / "calibrated").code == 0
    trained = wetread.train(tmp_path / "reviewed", output=tmp_path / "trained", quiet=True)
    assert "lung_opacity" in trained.finding_names and trained.fingerprint != wetread.load().fingerprint


def test_a_study_that_comes_in_parts_is_one_study_and_its_earlier_review_is_flagged(data, tmp_path):
    slices = sorted((data / "dicom" / "ct_series").iterdir())
    with Server(tmp_path / "store") as server:
        (first,) = server.upload("/api/studies", *slices[::2]).json()
        assert server.review(first["key"]).ok
        assert server.upload("/api/studies", *slices).json() == [first]
        assert server.review(first["key"], 1).status_code == 409
        assert [study["is_reviewed"] for study in server.get("/api/studies").json()] == [False]
        names = [picture["file"] for picture in server.get(f"/api/studies/{first['key']}").json()["pictures"]]
        heights = [pydicom.dcmread(slices[0].with_name(name)).ImagePositionPatient[2] for name in names]
        assert len(names) == len(slices) and heights in (sorted(heights), sorted(heights, reverse=True))
        assert server.call("DELETE", f"/api/studies/{first['key']}").ok and not list(
            (server.store / "studies").iterdir()
        )
        (cine,) = server.upload("/api/studies", CINE).json()
        assert [server.get(f"/api/studies/{cine['key']}/pictures/{n}").status_code for n in (29, 30)] == [200, 404]
