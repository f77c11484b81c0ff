"""`label` and `inspect`, from the command line and from a notebook."""

import csv
import io
import json

import pandas as pd
import pytest
from makers import dicom, noise, picture, write_csv

import wetread

EFFUSION = "Small right effusion."


def present(labels):
    return [(one.id, {found.name for found in one.findings if found.state == "present"}) for one in labels]


@pytest.mark.parametrize(
    ("name", "content", "report_id"),
    [
        ("t.csv", f"Findings,Impression\nThe heart is normal.,{EFFUSION}", "1"),
        ("t.csv", f'"{EFFUSION}"', "1"),
        ("t.csv", f"Report Impression\n{EFFUSION}", "1"),
        ("t.csv", f"Report;Impression\nNormal heart.;{EFFUSION}", "1"),
        ("t.csv", f"path_to_image,section_findings,section_impression\na.jpg,,{EFFUSION}", "a.jpg"),
        ("t.csv", f"study,impression,findings,last_paragraph\ns1,,,{EFFUSION}", "s1"),
        ("t.csv", f"id,findings,report\ns1,cardiomegaly,{EFFUSION}", "s1"),
        ("t.csv", f"Accession #,MRN,Report Text\n007,1,No effusion.\n007,1,ADDENDUM: {EFFUSION}", "007"),
        ("t.csv", f"MRN,Report\n007,{EFFUSION}", "007"),
        ("t.tsv", f"F1\t{EFFUSION}", "F1"),
        ("t.txt", f"ID\tReport\nr1\t{EFFUSION}", "r1"),
        ("t.txt", f"FINDINGS:\t{EFFUSION}\nIMPRESSION:\tAs above.", "t"),
        ("t.jsonl", f'{{"id": "a", "findings": NaN, "impression": "{EFFUSION}"}}', "a"),
        ("t.jsonl", f'{{"id": "a", "findings": [], "report": {{"findings": "{EFFUSION}"}}}}', "a"),
        ("t.json", f'{{"val": [{{"id": "a", "report": "{EFFUSION}", "image_path": ["0.png", "1.png"]}}]}}', "a"),
    ],
)
def test_label_reads_the_usual_tables_and_keeps_their_ids(tmp_path, name, content, report_id):
    (tmp_path / name).write_text(content, "utf-16" if name == "t.txt" else "utf-8")
    assert present(wetread.label(str(tmp_path / name))) == [(report_id, {"pleural_effusion"})]


def test_an_unknown_heading_is_listed_and_can_be_named(cli, tmp_path):
    table = write_csv(tmp_path / "t.csv", [("Nr", "Befund"), ("7", EFFUSION)])
    assert "Its headings are: Nr, Befund" in cli("label", table).err
    assert json.loads(cli("label", table, "--column", "report=Befund", "--column", "id=nr").out)["id"] == "7"
    assert "ROLE=HEADING" in cli("label", table, "--column", "Befund").err


def test_label_takes_what_a_notebook_has():
    frame = pd.DataFrame({"Report Text": [EFFUSION, None], "age": [1, 2]}, index=[10, 30])
    for reports in (frame, frame["Report Text"], frame["Report Text"].astype("string"), {10: EFFUSION, 30: None}):
        labels = wetread.label(reports)
        assert present(labels) == [("10", {"pleural_effusion"}), ("30", set())]
        assert frame.join(labels.to_pandas()).loc[10, "pleural_effusion"] == "present"
    assert [one.id for one in wetread.label(frame.assign(accession=["A", "A"]))] == ["A", "A"]
    assert len(wetread.label(text for text in [EFFUSION, float("nan")])) == 2
    for wrong in (7, None, b"text", [7], {EFFUSION}, frame[["age"]], "missing.csv"):
        with pytest.raises(wetread.WetreadError, match=r"expected|no column of reports|no such file"):
            wetread.label(wrong)


@pytest.mark.parametrize(
    ("report", "filled"),
    [
        ("Cardiomegaly. Clear lungs.", {"Cardiomegaly": "1.0"}),
        ("Pneumonia and atelectasis.", {"Pneumonia": "1.0", "Atelectasis": "1.0"}),
        ("Left opacity, possibly consolidation.", {"Lung Opacity": "1.0", "Consolidation": "-1.0"}),
        ("No opacity.", {"No Finding": "1.0", "Lung Opacity": "0.0"}),
    ],
)
def test_the_chexpert_format_raises_no_parent(cli, tmp_path, report, filled):
    (path := tmp_path / "a.txt").write_text(report)
    (row,) = csv.DictReader(io.StringIO(cli("label", path, "--format", "chexpert").out))
    assert {column: cell for column, cell in row.items() if cell} == {"Reports": report, **filled}


def test_unrecognised_sentences_are_counted(cli, tmp_path):
    table = write_csv(tmp_path / "t.csv", [("Report",), (f"Zebra sign. {EFFUSION}",), ("Zebra sign.",)])
    assert json.loads(cli("label", table, "--unrecognised").out) == {"reports": 2, "sentence": "Zebra sign."}
    assert cli("label", table, "--unrecognised", "--format", "csv").out == "reports,sentence\n2,Zebra sign.\n"
    assert cli("label", table, "--unrecognised", "--deidentify").code == 2


def test_no_output_replaces_an_input(cli, tmp_path):
    picture(tmp_path / "a.png")
    (report := tmp_path / "a.txt").write_text(EFFUSION)
    assert cli("label", tmp_path, "-o", report).code == 2
    assert cli("inspect", tmp_path, "--save-splits", report).code == 2
    assert report.read_text() == EFFUSION


@pytest.fixture
def export(tmp_path):
    for number in (1, 2):
        header = {"AccessionNumber": f"secret{number}", "PatientID": "secret", "InstitutionName": "secret clinic"}
        dicom(noise(), tmp_path / f"export/secret-{number}.dcm", **header)
    rows = [("Accession", "Report"), ("secret1", "Possible secret small effusion."), ("secret3", "Normal.")]
    return write_csv(tmp_path / "export/reports.csv", rows).parent


def test_inspect_prints_and_gives_a_table(cli, export):
    summary = wetread.inspect(export)
    assert (summary["unmatched_rows"], summary["unmatched_studies"]) == (["secret3"], ["secret2"])
    assert cli("inspect", export).out.strip() == str(summary)
    assert json.loads(cli("inspect", export, "--json").out) == summary.to_dict()
    frame = summary.to_pandas()
    assert frame[["id", "site", "pleural_effusion"]].to_numpy().tolist() == [["secret1", "secret clinic", 1]]
    assert wetread.inspect(frame)["findings"] == summary["findings"]


def test_deidentified_results_name_nobody(cli, export, tmp_path, monkeypatch):
    monkeypatch.setenv("WETREAD_KEY", "a key for tests")
    outputs = [cli("label", export, "--deidentify", "--format", name).out for name in ("jsonl", "csv", "chexpert")]
    outputs.append(cli("inspect", export, "--deidentify", "--json", "--save-splits", tmp_path / "s.csv").out)
    outputs += [(tmp_path / "s.csv").read_text(), str(wetread.inspect(export, deidentify=True).to_table())]
    assert all(output and "secret" not in output for output in outputs)
    assert json.loads(outputs[0].splitlines()[0])["id"] in outputs[-2]
