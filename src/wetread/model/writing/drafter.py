"""Asking a bundle's writers for text, and checking what they propose against what was found."""

from collections.abc import Sequence
from dataclasses import replace

from wetread.domain import Clinical, Report, Sentence
from wetread.model.writing.base import Writer, WriterInputs
from wetread.model.writing.caption import Subject, checked_caption, write_caption
from wetread.model.writing.grounded_writer import GroundedCaptionWriter, GroundedReportWriter
from wetread.model.writing.grounds import Grounds
from wetread.model.writing.report import checked, raw_report, sentences_of, write_report
from wetread.model.writing.template import Template


class Drafter:
    """Turns the writers' proposals into checked drafts. The vocabulary's wording covers whatever they leave out."""

    def __init__(self, writers: Sequence[Writer]) -> None:
        self._writers = writers
        self._report_style = next((w.style for w in writers if isinstance(w, GroundedReportWriter)), None)
        self._caption_style = next((w.style for w in writers if isinstance(w, GroundedCaptionWriter)), None)

    def report(
        self,
        inputs: WriterInputs,
        grounds: Grounds,
        *,
        template: Template,
        clinical: Clinical,
        technique: str | None,
        raw: bool,
    ) -> Report:
        proposals = (writer.propose_report(inputs, grounds) for writer in self._writers)
        proposal = next((proposal for proposal in proposals if proposal is not None), ())
        if isinstance(proposal, str):
            if raw:
                return raw_report(proposal, grounds, template, clinical, technique)
            proposal = list(checked(proposal, grounds))
        return write_report(
            grounds, proposal, style=self._report_style, template=template, clinical=clinical, technique=technique
        )

    def caption(self, inputs: WriterInputs, subject: Subject, *, raw: bool) -> Sequence[Sentence]:
        if self._caption_style:
            subject = replace(subject, names=self._caption_style.names)
        for writer in self._writers:
            proposal = writer.propose_caption(inputs, subject)
            if isinstance(proposal, str):
                if raw:
                    return [Sentence(text=text, supports=(), section="caption") for text in sentences_of(proposal)]
                proposal = checked_caption(proposal, subject)
            if proposal:
                return proposal
        return write_caption(subject)
