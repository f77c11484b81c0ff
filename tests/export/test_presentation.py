"""What a person sees of a reading: in the terminal, in the table, and on the page in a real browser."""

from dataclasses import replace

import pypdfium2
import pytest
from makers import picture
from playwright.sync_api import sync_playwright

import wetread
from wetread.domain import Evidence, Finding, Frame, Measurement, Outline, Priority, Reading, ReadingContext, Report
from wetread.vocabulary import chest

LIMITATIONS = "What is not mentioned is not excluded."


@pytest.fixture
def reading(tmp_path):
    file = str(picture(tmp_path / "film.png"))
    box = (5, 5, 20, 20)
    evidence = Evidence(file=file, frame=0, peak=(9, 9), box=box, extent=box, heat=[[0, 100], [50, 0]])

    def finding(name, state, probability, **more):
        return Finding(name=name, cui=None, state=state, probability=probability, **more)

    sections = (("Findings", "Left effusion. " * 9), ("Impression", "Effusion."), ("Limitations", LIMITATIONS))
    return Reading(
        id="first-study",
        files=(file,),
        status="read",
        priority=Priority(level="high", probability=0.9),
        findings=(
            finding("pleural_effusion", "present", 0.81, side="left", zone="lower", evidence=evidence),
            *(finding(name, "present", 0.6) for name in ("lung_lesion", "nodule_or_mass", "mass")),
            finding("atelectasis", "indeterminate", 0.2, flagged=True),
            finding("hernia", "indeterminate", 0.03),
        ),
        measurements=(Measurement(name="cardiothoracic_ratio", value=0.44, file=file, lines=((5, 9, 30, 12),)),),
        outlines=(Outline(name="heart", file=file, points=((1, 1), (20, 4), (9, 30))),),
        report=Report(findings="", impression="", sentences=(), limitations=LIMITATIONS, sections=sections),
        frames=(Frame(file=file),),
    ).with_context(ReadingContext(vocabulary=chest()))


def test_the_terminal_leads_with_the_draft_and_names_only_what_matters(reading, capsys):
    wetread.write(reading, None, format="text")
    text = " ".join(capsys.readouterr().out.split())
    assert text.startswith("first-study Priority high Findings Left effusion.") and "hernia" not in text
    assert (
        f"Limitations {LIMITATIONS} Present pleural effusion (left lower) 0.81; mass 0.60 "
        "Flagged atelectasis 0.20 Measured cardiothoracic ratio 0.44"
    ) in text


def test_the_table_has_priority_flags_sides_and_measurements(reading):
    (row,) = wetread.table(reading)
    expected = {"priority": "high", "flagged": "atelectasis", "sides": "pleural_effusion=left", "hernia": 0.03}
    assert row.items() >= (expected | {"cardiothoracic_ratio": 0.44, "limitations": LIMITATIONS}).items()


def test_the_page_fits_a_phone_prints_each_study_apart_and_hides_its_overlay(reading, tmp_path, program):
    second = replace(reading, id="second-study")
    wetread.write([reading, second], tmp_path / "page.html", format="html")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program("chromium")).new_page()
        page.set_viewport_size({"width": 390, "height": 800})
        page.goto((tmp_path / "page.html").as_uri())
        study = page.locator("article").first
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        assert study.get_by_text("Left effusion.").bounding_box()["width"] > 340

        def drawn():
            return [study.locator(shape).is_visible() for shape in (".mark rect", "line", "polygon")]

        assert drawn() == [True, True, True]
        study.get_by_label("No heat map").check()
        study.get_by_label("Measurements and outlines").uncheck()
        assert drawn() == [False, False, False]
        with pypdfium2.PdfDocument(page.pdf()) as sheets:
            texts = [sheet.get_textpage().get_text_range() for sheet in sheets]
    assert [("first-study" in text, "second-study" in text, "0.81" in text) for text in texts] == [
        (True, False, True),
        (False, True, True),
    ]
