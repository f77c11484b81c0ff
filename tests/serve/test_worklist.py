"""What the worklist takes in, how it lists it, and what it leaves behind."""

import json
import os
import shutil
from dataclasses import replace

import numpy as np
import pydicom
import pytest
from makers import CT, write_csv
from servers import Server, ThreadServer

from wetread.domain import Priority, Reading
from wetread.serve.service import rank


def listed(server, **query):
    return server.get("/api/studies", params=query).json()


def test_patients_who_share_a_study_uid_and_have_no_id_stay_apart_however_their_files_arrive(served, film):
    shared = {"StudyInstanceUID": "1.2.3", "PatientID": ""}
    ann, ben = ({"PatientName": name, "PatientSex": sex, **shared} for name, sex in (("A^Ann", "F"), ("B^Ben", "M")))
    keys = [served.add(film(0, **ann)), served.add(film(1, **ben)), served.add(film(2, **ann))]
    assert keys[0] == keys[2] != keys[1]
    assert [len(served.study(key)["reading"]["frames"]) for key in keys[:2]] == [2, 1]


def test_two_studies_that_may_be_one_patients_rule_nothing_out(served, film):
    first = served.add(film(3, StudyInstanceUID="1.2.3", PatientName="Test^A"))
    assert served.study(first)["reading"]["technique"] is None
    second = served.add(film(4, StudyInstanceUID="1.2.3", PatientName="Tset^A"))
    for reading in (served.study(key)["reading"] for key in (first, second)):
        assert "may be missing" in reading["technique"]
        assert "absent" not in {finding["state"] for finding in reading["findings"]}


def test_paths_with_a_stray_note_or_a_row_of_two_patients_give_a_study_per_patient(film, tmp_path):
    files = [film(number, PatientID=f"P{number}") for number in range(5)]
    (folder := tmp_path / "export" / "day").mkdir(parents=True)
    (folder / "export-log.txt").write_text("Exported three studies.")
    for file in files[:3]:
        shutil.move(file, folder)
    table = write_csv(tmp_path / "t.csv", [("id", "path", "report"), *(("1", file, "Clear.") for file in files[3:])])
    checked = tmp_path / "check.jsonl"
    point = {"name": "edema", "report": "absent", "probability": 0.9, "kind": "missed", "score": 0.9}
    uid = pydicom.dcmread(folder / files[1].name).StudyInstanceUID
    checked.write_text(json.dumps({"id": uid, "score": 0.9, "disagreements": [point]}))
    with Server(tmp_path / "store", folder.parent, table, "--second-reads", checked) as server:
        assert sorted(study["patient_id"] for study in listed(server)) == [f"P{number}" for number in range(5)]
        (second_read,) = listed(server, show="second_reads", sort="disagreement")
        assert "the report denies it" in server.study(second_read["key"])["second_read"]["disagreements"][0]


def test_the_order_is_by_level_and_a_study_that_was_not_assessed_comes_before_the_low():
    unassessed = Reading(id="", files=(), status="read")
    high, routine, low = (
        replace(unassessed, priority=Priority(level=level, probability=probability))
        for level, probability in (("high", 0.1), ("routine", 0.9), ("low", 0.95))
    )
    assert rank(high) > rank(routine) > rank(unassessed) > rank(low)


def test_the_list_is_searched_filtered_sorted_and_paged(served, film):
    utf8 = {"SpecificCharacterSet": "ISO_IR 192"}
    first = served.add(film(0, PatientName="Müller^Jo", PatientID="11", StudyDate="20240102", **utf8))
    second = served.add(film(1, PatientID="22", AccessionNumber="A%7", StudyDate="20240301"))
    earlier = served.add(film(2, PatientID="22", StudyDate="20230101"))
    served.add(film(3, PatientID="22", PatientName="Other^Person"))
    served.review(earlier, verdicts={"pneumonia": True})

    def keys(**query):
        return [study["key"] for study in listed(served, **query)]

    assert (keys(text="jo MULLER"), keys(text="a%"), keys(text="22 secret", sort="oldest")) == (
        [first],
        [second],
        [earlier, second],
    )
    assert keys(since="2024-01-02", until="2024-02-01") == [first]
    assert keys(show="reviewed") == keys(show="reviewed", finding="lung_opacity") == keys(sort="state")[:1] == [earlier]
    assert listed(served, show="reviewed")[0]["summary"]["present"] == ["pneumonia", "lung_opacity"]
    assert keys()[-1] == earlier and earlier in keys(show="unreviewed", pinned=earlier)
    page = served.get("/api/studies", params={"offset": 1, "limit": 2, "locate": earlier})
    assert [study["key"] for study in page.json()] == keys()[1:3]
    assert (page.headers["x-total-count"], page.headers["x-index"]) == ("4", "3")
    assert [other["key"] for other in served.study(second)["others"]] == [earlier]


def test_a_removed_study_leaves_no_trace_even_if_it_was_reviewed(served, film):
    private = {
        "PatientID": "ID-QZXQZX",
        "PatientName": "Qzxqzx^A",
        "ReasonForStudy": "Why-QZXQZX",
        "AccessionNumber": "QZXQZX",
    }
    key = served.add(film(0, **private))
    served.review(key, findings="Text-QZXQZX")
    for number in range(1, 4):
        served.review(served.add(film(number, side=160, PatientID=str(number))))
    assert served.call("DELETE", f"/api/studies/{key}").status_code == 204
    assert served.get(f"/api/studies/{key}").status_code == 404
    assert [
        file.name for file in served.store.rglob("*") if file.is_file() and b"qzxqzx" in file.read_bytes().lower()
    ] == []


def test_a_reading_from_other_settings_is_marked_and_read_again_unless_it_was_reviewed(film, tmp_path):
    with ThreadServer(tmp_path / "store", operating_point="balanced") as server:
        reviewed, opened, other = (server.add(film(number)) for number in range(3))
        server.review(reviewed)
    with ThreadServer(tmp_path / "store") as server:
        assert [study["is_outdated"] for study in listed(server)] == [True] * 3
        again = server.call("POST", f"/api/studies/{opened}/read").json()
        assert "indeterminate" in {finding["state"] for finding in again["reading"]["findings"]}
        assert server.call("POST", "/api/outdated/read").json() == 1
        assert [server.study(key)["is_outdated"] for key in (reviewed, opened, other)] == [True, False, False]


@pytest.mark.parametrize("kept_bytes", [200, 30_000])
def test_a_cut_file_is_listed_apart_until_the_whole_one_replaces_it(served, film, tmp_path, kept_bytes):
    whole = film(3)
    (cut := tmp_path / whole.name).write_bytes(whole.read_bytes()[:kept_bytes])
    (added,) = served.upload("/api/studies", cut).json()
    assert added["key"] is None and "cut short" in added["reason"]
    (entry,) = listed(served, show="unreadable")
    assert entry["summary"]["title"] == whole.name and not listed(served, show="unreviewed")
    assert served.review(entry["key"]).status_code == 400
    key = served.add(whole)
    assert [(study["key"], study["summary"]["is_limited"]) for study in listed(served)] == [(key, False)]


def test_an_upload_in_parts_is_listed_only_when_it_is_finished(served, data):
    slices = sorted((data / "dicom" / "ct_series").iterdir())
    finished, cancelled = (f"/api/uploads/{served.call('POST', '/api/uploads').json()}" for _ in range(2))
    for route, part in ((finished, slices[:2]), (finished, slices[2:]), (cancelled, [CT])):
        assert served.upload(route, *part, method="PUT").status_code == 204
    assert listed(served) == []
    (added,) = served.call("POST", f"{finished}/finish").json()
    assert len(served.study(added["key"])["pictures"]) == len(slices)
    served.call("DELETE", cancelled)
    assert not list((served.store / "incoming").iterdir())


def test_an_upload_to_a_full_disk_says_so_and_the_next_one_works(film, isolated, tmp_path):
    (store := tmp_path / "store").mkdir()
    small_disk = ["unshare", "-m", "sh", "-c", 'mount -t tmpfs -o size=2m none "$0" && exec "$@"', store]
    with Server(store, prefix=small_disk) as server:
        response = server.upload("/api/studies", film(side=1600))
        assert (response.status_code, "disk is full" in response.text) == (507, True)
        assert server.add(film())


def test_the_store_syncs_only_writable_files_and_uses_no_sql_newer_than_3_34(served, film, monkeypatch):
    fsync, statements = os.fsync, []

    def as_on_windows(descriptor):
        if not os.path.isdir(descriptor):  # noqa: PTH112
            os.write(descriptor, b"")  # It fails on a file that is open only for reading.
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", as_on_windows)
    served.service.store._database._connection.set_trace_callback(statements.append)
    assert served.review(served.add(film())).ok
    assert not [sql for sql in statements if "RETURNING" in sql or "ON CONFLICT DO" in sql] and statements


def test_the_viewer_gets_hounsfield_units_and_presets_only_for_ct(served, film):
    ct, radiograph = served.add(CT), served.add(film())
    response = served.get(f"/api/studies/{ct}/pictures/0/values")
    about, (high, low) = json.loads(response.headers["x-values"]), np.frombuffer(response.content, "u1").reshape(2, -1)
    dataset = pydicom.dcmread(CT)
    expected = dataset.pixel_array.ravel() * dataset.RescaleSlope + dataset.RescaleIntercept
    assert np.array_equal(about["lowest"] + (high * 256.0 + low) * about["step"], expected)
    for key, has_presets in ((ct, True), (radiograph, False)):
        picture = json.loads(served.get(f"/api/studies/{key}/pictures/0").headers["x-picture"])
        assert ("lung" in picture["presets"]) == has_presets
