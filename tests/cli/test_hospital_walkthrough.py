"""The commands of docs/hospital.md, on an export made of IU X-Ray's test studies, which the starter has not seen."""

import json

import openpyxl
import pytest
from makers import chest_dicom

import wetread
from wetread.datasets.loading import load_collection
from wetread.domain.concepts import PA

COUNT = 40


@pytest.fixture(scope="module")
def studies(data):
    """By accession number. Every other one has a large heart."""
    cases = load_collection(data / "iu-xray").split("test")
    cases = [case for case in cases if case.findings and case.images[0].acquisition.view == PA]
    large = [case for case in cases if case.findings["cardiomegaly"]]
    normal = [case for case in cases if not any(case.findings.values())]
    chosen = [case for pair in zip(large, normal, strict=False) for case in pair][:COUNT]
    return {f"{number:06}": case for number, case in enumerate(chosen, start=1)}


@pytest.fixture(scope="module")
def export(studies, tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    workbook = openpyxl.Workbook()
    workbook.active.append(["Chest radiographs"])
    workbook.active.append(["Accession #", "MRN", "Inpatient", "Report Text"])
    for accession, case in studies.items():
        number = int(accession)
        header = {"AccessionNumber": accession, "PatientID": f"MRN-{number}", "ViewPosition": "PA"}
        site = "North" if number <= COUNT // 2 else "South"
        chest_dicom(case.images[0].path, folder / f"DICOM/{number}/IM0", InstitutionName=site, **header)
        workbook.active.append(
            [number, f"MRN-{number}", number % 2, f"FINDINGS: {case.text}\nIMPRESSION: {case.impression}"]
        )
    workbook.active.append([2, "MRN-2", 0, "ADDENDUM: There is a small right pneumothorax."])
    workbook.active.append([999, "MRN-999", 0, "Normal."])
    workbook.save(folder / "reports.xlsx")
    return folder


def test_inspect_and_label(cli, export, studies):
    summary = json.loads(cli("inspect", export, "--json").out)
    assert (summary["cases"], summary["unmatched_rows"], summary["with_addendum"]) == (COUNT, ["999"], 1)
    assert summary["attributes"]["site"] == {"North": COUNT // 2, "South": COUNT // 2}
    positives = {finding["name"]: finding["cases"] for finding in summary["findings"]}
    assert positives["pneumothorax"] >= 1 and abs(positives["cardiomegaly"] - COUNT // 2) <= 3
    assert len(cli("label", export / "reports.xlsx").out.splitlines()) == COUNT + 1


def test_an_audit_of_every_study_by_site(cli, export, tmp_path):
    options = "--split", "all", "--by", "site", "--html", tmp_path / "audit.html", "--metrics", "clinical"
    scores = json.loads(cli("eval", export, *options, "--json").out)
    assert (scores["items"], scores["truth"], scores["by.site.North.items"]) == (COUNT, "labeller", COUNT // 2)
    assert scores["findings.cardiomegaly.auc"] > 0.75
    assert "South" in (tmp_path / "audit.html").read_text()


def test_a_site_model_keeps_the_starters_findings_and_names_no_patient(cli, export, tmp_path):
    assert cli("train", export, "-o", tmp_path / "site").code == 0
    assert set(wetread.load(tmp_path / "site").finding_names) >= set(wetread.load().finding_names)
    assert "MRN-" in (tmp_path / "site.splits.csv").read_text()
    assert not any(b"MRN-" in file.read_bytes() for file in (tmp_path / "site").iterdir())


def test_a_second_read_ranks_large_hearts_first_when_every_report_is_normal(cli, export, studies, tmp_path):
    drafts = tmp_path / "drafts.csv"
    drafts.write_text("Accession,Report\n" + "".join(f"{number},Normal heart. Clear lungs.\n" for number in studies))
    result = cli("check", export, "--reports", drafts, "--format", "jsonl", "--top", 10)
    ranked = [json.loads(line)["id"] for line in result.out.splitlines()]
    assert sum(studies[number].findings["cardiomegaly"] for number in ranked) >= 8, result.err
