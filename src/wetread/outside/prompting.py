"""What every outside writer shares: the request that it is sent, and how its answer becomes a proposal."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from PIL import Image as Pil

from wetread.domain import Clinical, Finding
from wetread.model.writing.base import Proposal, Writer, WriterError, WriterInputs
from wetread.model.writing.caption import Subject
from wetread.model.writing.grounds import Grounds
from wetread.outside.specs import WriterKind

_REPORT_PROMPT = (
    "You are a radiologist. Write the Findings section of the report for this study, in short plain sentences. "
    "Describe only what these images show. There is no earlier study to compare with."
)
_CAPTION_PROMPT = "Write a caption of one sentence for this radiology image: its modality, region and view."


@dataclass(frozen=True)
class WriterRequest:
    """All that an outside writer is told of a study. It holds no header text but the age, sex and indication.

    Attributes:
        images: The study's pictures, frontal first.
        prompt: The instruction, with the age, sex and indication, and the findings if they were asked for.
        clinical: The age, sex and indication.
        findings: The calibrated findings. It is empty where a caption is wanted.
    """

    images: Sequence[Pil.Image]
    prompt: str
    clinical: Clinical
    findings: Sequence[Finding]


class OutsideWriter(Writer):
    """Asks a vision-language model for a report, or for a caption where there are no findings."""

    def __init__(self, ask: Callable[[WriterRequest], str], settings: WriterKind, concurrency: int = 0) -> None:
        self._ask, self._settings, self.concurrency = ask, settings, concurrency
        self.detail = settings.image_size

    def propose_report(self, inputs: WriterInputs, grounds: Grounds) -> Proposal:
        lines = [self._settings.prompt or _REPORT_PROMPT]
        if inputs.clinical.text:
            lines.append(f"Patient and indication: {inputs.clinical.text}")
        if self._settings.give_findings:
            lines += _findings_lines(grounds)
        return self._answer(inputs, "\n".join(lines), tuple(grounds.findings.values()))

    def propose_caption(self, inputs: WriterInputs, subject: Subject) -> Proposal:
        return None if subject.grounds.findings else self._answer(inputs, _CAPTION_PROMPT, ())

    def _answer(self, inputs: WriterInputs, prompt: str, findings: Sequence[Finding]) -> str:
        series = [each for group in inputs.films.values() for each in group][: self._settings.max_images]
        pictures = [Pil.fromarray(each.images[len(each.images) // 2].pixels) for each in series]
        for picture in pictures:
            picture.thumbnail((self._settings.image_size,) * 2)
        text = self._ask(WriterRequest(pictures, prompt, inputs.clinical, findings))
        if not isinstance(text, str) or not text.strip():
            raise WriterError("its reply was empty")
        return text.strip()


def _findings_lines(grounds: Grounds) -> list[str]:
    present, absent = [], []
    for finding in grounds.findings.values():
        text = " ".join(filter(None, (finding.side, grounds.vocabulary.text_of(finding.name))))
        if finding.state == "present":
            present.append(f"{text} (probability {finding.probability:.2f})")
        elif finding.state == "absent":
            absent.append(text)
    return [
        f"A classifier found: {', '.join(present) or 'nothing'}.",
        f"It ruled out: {', '.join(absent) or 'nothing'}.",
        "State or deny no other finding.",
    ]
