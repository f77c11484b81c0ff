"""A site's template: the sections of its reports, its own wording, and its follow-up advice."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from wetread.domain import Clinical, Finding, Report, Sentence, UsageError
from wetread.language.statements import read_statement
from wetread.model.writing.grounds import Grounds
from wetread.model.writing.impression import limitations
from wetread.model.writing.wording import location
from wetread.storage.text import read_toml
from wetread.vocabulary import Vocabulary

Part = Literal["priority", "history", "technique", "findings", "impression", "advice", "limitations"]
_UNCHECKED = ("Warning", "This text was not checked against the findings, and may be false.")


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    title: str
    holds: Part | None = None
    text: str = ""


_LIMITATIONS = Section("Limitations", "limitations")


class Wording(Struct, frozen=True, forbid_unknown_fields=True):
    present: str = ""
    possible: str = ""
    absent: str = ""
    advice: str = ""


class Template(Struct, frozen=True, forbid_unknown_fields=True):
    sections: tuple[Section, ...] = (
        Section("History", "history"),
        Section("Priority", "priority"),
        Section("Technique", "technique"),
        Section("Findings", "findings"),
        Section("Impression", "impression"),
        Section("Recommendation", "advice"),
        _LIMITATIONS,
    )
    findings: dict[str, Wording] = {}

    def sentences(self, grounds: Grounds) -> Iterator[Sentence]:
        """Yield the site's sentence for each finding that has one, unless it says more than the findings allow."""
        if not self.findings:
            return
        present = [finding for item in grounds.present() for finding in item.members]
        # "Nodule or mass" is worded for a nodule too, unless the nodule has its own wording.
        present += [grounds.findings[name] for name in grounds.behind([finding.name for finding in present])]
        absent = [finding for finding in grounds.findings.values() if finding.name in grounds.deniable]
        said: set[str] = set()
        covered: set[str] = set()
        for finding in [*sorted(present, key=lambda f: f.name in grounds.vocabulary.children), *absent]:
            text = self._wording_of(finding, grounds)
            if not text or text in said or finding.name in covered:
                continue
            statement = read_statement(text, grounds.vocabulary, strict=False)
            if statement is None or grounds.allow(statement):
                supports = (
                    finding.name,
                    *grounds.behind([finding.name]),
                    *(grounds.supports(statement) if statement else ()),
                )
                said.add(text)
                covered.update(supports)
                if where := location(finding, grounds.vocabulary):
                    text = f"{text.rstrip('.')} ({where})."
                yield Sentence(text=text, supports=tuple(dict.fromkeys(supports)))

    def fill(
        self,
        sentences: Sequence[Sentence],
        grounds: Grounds,
        *,
        clinical: Clinical,
        technique: str | None,
        checked: bool = True,
    ) -> Report:
        """Return the report that puts these sentences into the template's sections."""
        advice = (self.findings[name].advice for name in grounds.names("present") if name in self.findings)
        parts: dict[Part | None, str] = {
            "priority": grounds.priority.level if grounds.priority else "",
            "history": clinical.text,
            "technique": technique or "",
            "findings": " ".join(sentence.text for sentence in sentences if sentence.section == "findings"),
            "impression": " ".join(sentence.text for sentence in sentences if sentence.section == "impression"),
            "advice": " ".join(filter(None, dict.fromkeys(advice))),
            "limitations": limitations(grounds),
        }
        layout = list(self.sections)
        if all(section.holds != "limitations" for section in layout):
            layout.insert(max(i for i, section in enumerate(layout) if section.holds) + 1, _LIMITATIONS)
        report = Report(
            findings=parts["findings"],
            impression=parts["impression"],
            sentences=tuple(sentences),
            clinical=clinical,
            technique=technique,
            advice=parts["advice"] or None,
            limitations=parts["limitations"],
            checked=checked,
        )
        filled = [(section.title, parts.get(section.holds, section.text)) for section in layout]
        return with_sections(report, filled if checked else [_UNCHECKED, *filled])

    def check(self, vocabulary: Vocabulary, assessed: Iterable[str]) -> None:
        """Refuse a template that names an unknown finding, or whose wording reads as something else."""
        if unknown := sorted(self.findings.keys() - {*assessed, *vocabulary.findings}):
            raise UsageError(f"the template names the finding '{unknown[0]}', which the model does not know")
        if problem := next(_wording_problems(self, vocabulary), None):
            raise UsageError(f"in the template, {problem}")

    def _wording_of(self, finding: Finding, grounds: Grounds) -> str:
        own = self.findings.get(finding.name, Wording())
        if finding.state == "absent":
            return own.absent
        return own.possible if grounds.is_hedged(finding) else own.present


def with_sections(report: Report, sections: Iterable[tuple[str, str]]) -> Report:
    """Return the report with these titles and texts, less the empty ones, as its `sections` and its `text`."""
    kept = tuple((title, text) for title, text in sections if text)
    return replace(report, sections=kept, text="\n".join(f"{title}: {text}" for title, text in kept))


def load_template(path: Path) -> Template:
    """Load a template and check its layout. `Template.check` checks its wording, once the model is known."""
    try:
        template = msgspec.convert(read_toml(path), Template)
    except msgspec.ValidationError as error:
        raise UsageError(f"{path}: {error}") from error
    if problem := next(_layout_problems(template), None):
        raise UsageError(f"{path}: {problem}")
    return template


def _layout_problems(template: Template) -> Iterator[str]:
    held = {section.holds for section in template.sections}
    for part in ("findings", "technique"):
        if part not in held:
            yield f'one section needs holds = "{part}"'
    if "advice" not in held and any(own.advice for own in template.findings.values()):
        yield 'there is advice, but no section with holds = "advice"'
    for section in template.sections:
        if bool(section.holds) == bool(section.text):
            yield f"the section '{section.title}' needs either `holds` or `text`"


def _wording_problems(template: Template, vocabulary: Vocabulary) -> Iterator[str]:
    for section in template.sections:
        if section.text and read_statement(section.text, vocabulary, strict=False):
            yield f"the fixed text of '{section.title}' speaks of findings, and would do so whatever the image shows"
    for name, own in template.findings.items():
        family = {name, *vocabulary.ancestors(name)}
        for key, text in msgspec.structs.asdict(own).items():
            if (said := read_statement(text, vocabulary, strict=False)) is None:
                continue
            is_wrong = {
                "present": said.denies or said.doubts or said.affirms - family,
                "possible": said.denies or said.affirms or said.doubts - family,
                "absent": said.positive,
                "advice": said.denies,
            }[key]
            if is_wrong:
                yield f"findings.{name}.{key} reads as {said}"
