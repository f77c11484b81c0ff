"""Asking a bundle's writers for text, and checking what they propose against what was found."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from wetread.domain import Report, Sentence
from wetread.domain.reading import Removed
from wetread.model.writing.base import Proposal, Writer, WriterError, WriterInputs
from wetread.model.writing.caption import Subject, checked_caption, write_caption
from wetread.model.writing.checking import check_text, sentences_of
from wetread.model.writing.grounded_writer import GroundedCaptionWriter, GroundedReportWriter
from wetread.model.writing.grounds import Grounds
from wetread.model.writing.report import raw_report, write_report
from wetread.model.writing.template import Template, with_sections

_CAPTION_REASON = "a caption keeps only its opening words on the modality, view, region and anatomy that were found"
_REWORDED = "the draft says this in other words"


@dataclass
class Draft:
    """A study's text, and what happened on the way to it."""

    caption: Sequence[Sentence] = ()
    report: Report | None = None
    removed: list[Removed] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    @property
    def note(self) -> str | None:
        if not self.failures:
            return None
        return f"The writer failed ({'; '.join(dict.fromkeys(self.failures))}), so standard wording is used."


class Drafter:
    """Turns the writers' proposals into checked drafts. The vocabulary's wording covers whatever they leave out."""

    def __init__(self, writers: Sequence[Writer]) -> None:
        self._writers = writers
        self._report_style = next((w.style for w in writers if isinstance(w, GroundedReportWriter)), None)
        self._caption_style = next((w.style for w in writers if isinstance(w, GroundedCaptionWriter)), None)

    def draft(
        self, inputs: WriterInputs, subject: Subject, *, template: Template, technique: str | None, raw: bool
    ) -> Draft:
        """Write a caption, and a report if the study has findings. With `raw`, free text is not checked."""
        draft = Draft()
        draft.caption = self._caption(draft, inputs, subject, raw=raw)
        if subject.grounds.findings:
            draft.report = report = self._report(draft, inputs, subject.grounds, template, technique, raw=raw)
            if draft.note:
                draft.report = with_sections(report, [*report.sections, ("Note", draft.note)])
        return draft

    def _proposals(self, draft: Draft, ask: Callable[[Writer], Proposal]) -> Iterator[str | Sequence[Sentence]]:
        for writer in self._writers:
            try:
                proposal = ask(writer)
            except WriterError as error:
                draft.failures.append(str(error))
                continue
            if proposal is not None:
                yield proposal

    def _report(
        self,
        draft: Draft,
        inputs: WriterInputs,
        grounds: Grounds,
        template: Template,
        technique: str | None,
        *,
        raw: bool,
    ) -> Report:
        proposal = next(self._proposals(draft, lambda writer: writer.propose_report(inputs, grounds)), ())
        is_free_text = isinstance(proposal, str)
        if isinstance(proposal, str):
            if raw:
                return raw_report(proposal, grounds, template, inputs.clinical, technique)
            proposal, removed = check_text(proposal, grounds)
            draft.removed += removed
        report = write_report(
            grounds,
            proposal,
            style=self._report_style,
            template=template,
            clinical=inputs.clinical,
            technique=technique,
        )
        if is_free_text:
            unused = (sentence.text for sentence in proposal if sentence.text.rstrip(".") not in report.findings)
            draft.removed += [Removed(text=text, reason=_REWORDED) for text in unused]
        return report

    def _caption(self, draft: Draft, inputs: WriterInputs, subject: Subject, *, raw: bool) -> Sequence[Sentence]:
        if self._caption_style:
            subject = replace(subject, names=self._caption_style.names)
        for proposal in self._proposals(draft, lambda writer: writer.propose_caption(inputs, subject)):
            if not isinstance(proposal, str):
                return proposal
            if not (texts := sentences_of(proposal)):
                continue
            if raw:
                return [Sentence(text=text, supports=(), section="caption") for text in texts]
            kept = checked_caption(texts[0], subject)
            is_whole = kept is not None and kept[0].text.lower().rstrip(".") == texts[0].lower().rstrip(".")
            cut = texts[1:] if is_whole else texts
            draft.removed += [Removed(text=text, reason=_CAPTION_REASON, section="caption") for text in cut]
            if kept:
                return kept
        return write_caption(subject)
