"""Reviews: their rules, the text that follows them, their export, and the first release's worklist."""

import csv
import json
import zipfile
from pathlib import Path

import pytest
from servers import ThreadServer

import wetread
from wetread.datasets.loading import load_collection


def exported(server, folder):
    wetread.export_reviews(folder, store=server.store)
    return [json.loads(line) for line in (folder / "reviews.jsonl").read_text().splitlines()]


@pytest.mark.parametrize(
    "verdicts",
    [
        {"nodule_or_mass": True, "nodule": False, "mass": False},
        {"nodule": True, "lung_lesion": False},
        {"no_such_finding": True},
    ],
)
def test_verdicts_that_cannot_be_true_are_refused(served, film, verdicts):
    assert served.review(served.add(film()), verdicts=verdicts).status_code == 400


def test_a_repeated_save_is_one_version_and_an_overwritten_reader_can_find_out(served, film):
    key = served.add(film())
    assert [served.review(key, reviewer="Reader A").json() for _ in range(2)] == [{"version": 1}] * 2
    served.review(key, 1, reviewer="Reader B", findings="Other.")
    counts = [served.get("/api/changes", params={"reader": name}).json()["counts"] for name in ("reader a", "Reader B")]
    assert [count["overwritten"] for count in counts] == [1, 0]
    assert [one["findings"] for one in served.get(f"/api/studies/{key}/reviews").json()] == ["Other.", "Seen."]


def test_the_draft_follows_the_verdicts_and_agrees_with_them(served, film):
    key = served.add(film())
    judgement = {"verdicts": {"cardiomegaly": False, "pneumothorax": True}, "sides": {"pneumothorax": "right"}}
    draft = served.call("POST", f"/api/studies/{key}/draft", json=judgement).json()
    assert "Right" in draft["impression"] and "cardiomegaly" not in draft["impression"].lower()

    def disagreements(text):
        return served.call("POST", "/api/disagreements", json=judgement | text).json()

    assert disagreements(draft) == []
    assert len(disagreements({"findings": "Cardiomegaly. Left pneumothorax."})) == 2
    assert "denies" in disagreements({"findings": "No pneumothorax."})[0]


def test_an_export_labels_only_the_films_that_the_reader_saw_with_their_sides_and_boxes(served, film, tmp_path):
    key = served.add(seen := film(0, StudyInstanceUID="1.2"))
    box = {"finding": "nodule", "file": seen.name, "box": [0.6, 0.2, 0.1, 0.1]}
    assert served.review(key, verdicts={"nodule": True}, sides={"nodule": "left"}, boxes=[box]).ok
    served.add(film(1, StudyInstanceUID="1.2"))
    exported(served, tmp_path / "out")
    (case,) = load_collection(tmp_path / "out").cases
    (image,) = case.images
    assert image.path.read_bytes() == seen.read_bytes()
    assert (case.findings["nodule_or_mass"], case.qualifiers["nodule"].side, len(image.boxes)) == (True, "left", 1)


def test_a_second_export_deletes_nothing(served, film, tmp_path):
    gone, stays = served.add(film(0)), served.add(film(1))
    for key in (gone, stays):
        served.review(key)
    exported(served, folder := tmp_path / "out")
    (folder / "images" / "mine.txt").write_text("The user's.")
    before = set(folder.rglob("*"))
    served.call("DELETE", f"/api/studies/{gone}")
    served.review(stays, 1, findings="Changed.")
    assert {record["id"]: record["report"] for record in exported(served, folder)} == {gone: "Seen.", stays: "Changed."}
    assert set(folder.rglob("*")) == before
    (folder / "reviews.jsonl").write_text("{}")
    for refused in (folder, tmp_path / "in", served.store):
        with pytest.raises(wetread.WetreadError, match="choose"):
            exported(served, refused)


def test_the_table_names_the_patient_and_date_unless_it_is_deidentified(served, film, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("WETREAD_KEY", "a key that is long enough for a test")
    served.review(served.add(film(StudyDate="20240102")), reviewer="Secret", findings="Secret", verdicts={"mass": True})
    command = ["reviews", "--store", served.store, "-o"]
    cli(*command, table := tmp_path / "r.csv")
    (row,) = csv.DictReader(table.read_text().splitlines())
    assert (row["patient_id"], row["patient_name"], row["date"]) == ("secret-id", "Secret, Name", "2024-01-02")
    cli(*command, table, "--deidentify")
    assert "mass" in (text := table.read_text()) and not any(part in text for part in ("ecret", "2024-", row["id"]))
    assert "cannot be de-identified" in cli(*command, tmp_path / "out", "--deidentify").err


def test_the_first_releases_worklist_opens_whole(tmp_path):
    zipfile.ZipFile(Path(__file__).parents[1] / "released" / "worklist-1.zip").extractall(tmp_path)
    before = json.loads((tmp_path / "served.json").read_text())
    with ThreadServer(tmp_path / "store") as server:
        studies = {study["id"]: study for study in server.get("/api/studies").json()}
        assert len(studies) == len(before["studies"]) and server.get("/health").json()["undelivered"] == 2
        for old in before["studies"]:
            new = server.study(old["key"])
            assert (new["reading"], new["revision"]) == (old["reading"], old["revision"])
            assert all(new["review"][name] == old["review"][name] for name in {*(old["review"] or ())} - {"study"})
            assert len(new["pictures"]) == len(old["pictures"])
        one = studies["one"]
        assert (one["patient_name"], one["summary"]["present"]) == ("Phantom, 1", ["pleural_effusion"])
        assert len(server.get(f"/api/studies/{one['key']}/reviews").json()) == 2
        assert [studies[name]["state"] for name in ("2.25.3", "2.25.4", "cut")] == [
            "unreviewed",
            "reviewed",
            "unreadable",
        ]
        # One review came before a later film, and another's images were deleted.
        assert [record["source"] for record in exported(server, tmp_path / "out")] == ["one"]
        wetread.export_reviews(tmp_path / "votes.csv", store=server.store, votes=True)
        assert len(list(csv.DictReader((tmp_path / "votes.csv").read_text().splitlines()))) == 2

        old_key = studies["2.25.3"]["key"]
        assert server.add(next((server.store / "studies" / old_key).iterdir())) == old_key
        assert server.review(old_key, 1, revision=2, verdicts={"edema": True}).ok
        assert server.call("POST", f"/api/studies/{one['key']}/draft", json={"verdicts": {"edema": True}}).ok
