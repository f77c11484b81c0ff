"""Free text, as a language model writes it, against the findings; and a writer that fails."""

import pytest

from wetread.domain import Concept, Finding, concepts
from wetread.model.writing.base import Writer, WriterError, WriterInputs
from wetread.model.writing.caption import Subject
from wetread.model.writing.drafter import Drafter
from wetread.model.writing.grounds import Grounds
from wetread.model.writing.template import Template
from wetread.vocabulary import chest

FINDINGS = [
    Finding(name="pleural_effusion", cui=None, state="present", probability=0.9, side="left", severity="mild"),
    Finding(name="atelectasis", cui=None, state="present", probability=0.9),
    Finding(name="cardiomegaly", cui=None, state="absent", probability=0.01),
    Finding(name="edema", cui=None, state="absent", probability=0.01),
    Finding(name="pneumothorax", cui=None, state="indeterminate", probability=0.05),
]
FACETS = {
    "modality": Concept(cui=concepts.XRAY, name="Plain x-ray", probability=1),
    "region": Concept(cui=concepts.CHEST, name="Chest", probability=1),
}
TEXT = """Sure! Here is the report.

**Clinical history:** Known cardiomegaly.

## FINDINGS:
* **Heart:** Normal size
* **Lungs:** There is mild atelectasis. No pulmonary edema
- there is a small left-sided pleural effusion
- No pneumothorax

**IMPRESSION:**
1. Small left pleural effusion.
2. Pneumonia.
"""


class Saying(Writer):
    def __init__(self, report=None, caption=None):
        self._report, self._caption = report, caption

    def propose_report(self, inputs, grounds):
        if isinstance(self._report, Exception):
            raise self._report
        return self._report

    def propose_caption(self, inputs, subject):
        return self._caption


def draft(*writers):
    subject = Subject(FACETS, [], Grounds(FINDINGS, chest()))
    return Drafter(writers).draft(WriterInputs({}), subject, template=Template(), technique=None, raw=False)


def test_supported_sentences_survive_markdown_and_each_other_has_its_reason():
    result = draft(Saying(TEXT))
    assert result.report.findings == (
        "There is atelectasis. No pulmonary edema. There is a small left-sided pleural effusion. Heart normal size."
    )
    reasons = {removed.text: removed.reason for removed in result.removed}
    assert "not part of the findings" in reasons["Known cardiomegaly."]
    assert "none of the model's findings" in reasons["Here is the report."]
    assert "the rest was kept" in reasons["Lungs: There is mild atelectasis."]
    assert "not ruled out" in reasons["No pneumothorax"]
    assert "repeats" in reasons["Small left pleural effusion."]
    assert "did not find" in reasons["Pneumonia."]


@pytest.mark.parametrize(
    "text", ["Right effusion.", "Bilateral pleural effusions.", "Large left effusion.", "There is an effusion."]
)
def test_a_wrong_or_missing_side_gives_way_to_the_models(text):
    result = draft(Saying(text))
    assert result.report.findings == draft().report.findings
    assert "Small left pleural effusion." in result.report.findings
    assert [removed.text for removed in result.removed] == [text]


def test_a_caption_keeps_its_supported_start():
    result = draft(Saying(caption="**X-ray of the chest**. It shows a large tumour."))
    assert result.caption[0].text == "X-ray of the chest."
    assert [(removed.text, removed.section) for removed in result.removed] == [("It shows a large tumour.", "caption")]


def test_a_failed_writer_is_noted_and_the_next_is_asked():
    result = draft(Saying(WriterError("no reply in 60 s")), Saying("There is atelectasis."))
    assert result.report.findings.startswith("There is atelectasis.")
    assert "no reply in 60 s" in result.note and result.report.text.endswith(result.note)
    assert draft().note is None
