"""Writing a reading's draft again, after a person has accepted or rejected its findings."""

from collections.abc import Mapping
from dataclasses import replace

from wetread.domain import Clinical, Finding, Reading, Report
from wetread.domain.reading import Priority, Side
from wetread.model.writing.grounds import Grounds
from wetread.model.writing.report import write_report
from wetread.model.writing.template import Template, with_sections
from wetread.vocabulary import Vocabulary


def redraft(
    reading: Reading,
    verdicts: Mapping[str, bool],
    vocabulary: Vocabulary,
    *,
    sides: Mapping[str, Side | None] | None = None,
    template: Template = Template(),
) -> Report:
    """Return the draft that follows from a person's verdicts, in the template's or the vocabulary's words.

    Args:
        reading: The model's reading. What has no verdict stays as the model had it.
        verdicts: True for a finding that is there, even one that the model does not assess; False for one that is not.
        vocabulary: The model's vocabulary.
        sides: The person's side for a finding, or None to take the model's side away.
        template: A site's sections and wording.
    """
    settled = _with_implications(verdicts, vocabulary)
    findings = {finding.name: finding for finding in reading.findings}
    for name, is_there in settled.items():
        judged = Finding(name=name, cui=vocabulary[name].cui, state="absent", probability=0.0)
        if is_there:
            judged = replace(findings.get(name, judged), state="present", probability=1.0, flagged=False)
        findings[name] = judged
    for name, side in (sides or {}).items():
        for member in (name, *vocabulary.ancestors(name)):
            if member in findings and (member == name or member not in (sides or {})):
                findings[member] = replace(findings[member], side=side)

    # The person's word stands against a measurement.
    measurements = [
        measurement
        for measurement in reading.measurements
        if (measure := vocabulary.measurements.get(measurement.name))
        and not (measure.finding in settled and measure.contradicts(findings[measure.finding].state, measurement.value))
    ]
    priority = _priority(reading.priority, findings, vocabulary)
    grounds = Grounds(list(findings.values()), vocabulary, priority=priority, measurements=measurements)
    clinical = reading.report.clinical if reading.report else Clinical()
    report = write_report(grounds, template=template, clinical=clinical, technique=reading.technique)
    return _with_limitations(report, reading.report.limitations) if reading.report else report


def _with_limitations(report: Report, limitations: str | None) -> Report:
    """Put back the model's own sentence, since a reading does not say which findings have no rule-out threshold."""
    if not limitations or not report.limitations:
        return report
    sections = [(title, limitations if text == report.limitations else text) for title, text in report.sections]
    return with_sections(replace(report, limitations=limitations), sections)


def _with_implications(verdicts: Mapping[str, bool], vocabulary: Vocabulary) -> dict[str, bool]:
    """To reject a finding rejects what it includes, and to accept one accepts what includes it."""
    rejected = (name for name, is_there in verdicts.items() if not is_there)
    settled = {child: False for name in rejected for child in vocabulary.children.get(name, ())} | dict(verdicts)
    settled = vocabulary.with_parents(settled)
    for parent, children in vocabulary.children.items():
        if vocabulary[parent].sum_of_children and all(settled.get(child) is False for child in children):
            settled.setdefault(parent, False)
    return {name: settled[nearest] for name, nearest in vocabulary.stand_ins.items() if nearest in settled} | settled


def _priority(before: Priority | None, findings: Mapping[str, Finding], vocabulary: Vocabulary) -> Priority | None:
    """A verdict can raise the priority or take `high` away. Only the model's threshold makes a study low."""
    if before is None:
        return None
    present = {vocabulary[name].urgency for name, finding in findings.items() if finding.state == "present"}
    if "urgent" in present:
        return replace(before, level="high")
    return before if before.level == "low" and "acute" not in present else replace(before, level="routine")
