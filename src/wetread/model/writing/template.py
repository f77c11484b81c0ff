"""A site's template: the sections of its reports, its own wording, and its follow-up advice."""

import tomllib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from wetread.domain import Clinical, Report, Sentence, UsageError
from wetread.language.statements import read_statement
from wetread.model.writing.grounds import Grounds, is_hedged
from wetread.storage.tables import read_text
from wetread.vocabulary import chest

Part = Literal["history", "technique", "findings", "impression", "advice"]
_UNCHECKED = ("Warning", "This text was not checked against the findings, and may be false.")


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    title: str
    holds: Part | None = None
    text: str = ""


class Wording(Struct, frozen=True, forbid_unknown_fields=True):
    present: str = ""
    possible: str = ""
    absent: str = ""
    advice: str = ""


class Template(Struct, frozen=True, forbid_unknown_fields=True):
    sections: tuple[Section, ...] = (
        Section("History", "history"),
        Section("Technique", "technique"),
        Section("Findings", "findings"),
        Section("Impression", "impression"),
        Section("Recommendation", "advice"),
    )
    findings: dict[str, Wording] = {}

    def sentences(self, grounds: Grounds) -> Iterator[Sentence]:
        """The site's sentence for each finding that has one, unless it says more than this reading allows."""
        said = set()
        for finding, names in [*grounds.spoken("present"), *grounds.spoken("absent")] if self.findings else ():
            own = self.findings.get(finding.name, Wording())
            text = own.absent if finding.state == "absent" else own.possible if is_hedged(finding) else own.present
            statement = read_statement(text, strict=False)
            if text and text not in said and (statement is None or grounds.allow(statement)):
                said.add(text)
                supports = (*names, *(grounds.supports(statement) if statement else ()))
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
        advice = (self.findings[name].advice for name in grounds.names("present") if name in self.findings)
        parts: dict[Part | None, str] = {
            "history": clinical.text,
            "technique": technique or "",
            "findings": " ".join(sentence.text for sentence in sentences if sentence.section == "findings"),
            "impression": " ".join(sentence.text for sentence in sentences if sentence.section == "impression"),
            "advice": " ".join(filter(None, dict.fromkeys(advice))),
        }
        filled = ((section.title, parts.get(section.holds, section.text)) for section in self.sections)
        sections = tuple((title, text) for title, text in [*([] if checked else [_UNCHECKED]), *filled] if text)
        return Report(
            findings=parts["findings"],
            impression=parts["impression"],
            sentences=tuple(sentences),
            clinical=clinical,
            technique=technique,
            advice=parts["advice"] or None,
            sections=sections,
            text="\n".join(f"{title}: {text}" for title, text in sections),
            checked=checked,
        )

    def check_names(self, known: Iterable[str]) -> None:
        if unknown := sorted(self.findings.keys() - {*known, *chest().cuis}):
            raise UsageError(f"the template names the finding '{unknown[0]}', which the model does not know")


def load_template(path: Path) -> Template:
    try:
        template = msgspec.convert(tomllib.loads(read_text(path)), Template)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise UsageError(f"{path}: {error}") from error
    if problem := next(_problems(template), None):
        raise UsageError(f"{path}: {problem}")
    return template


def _problems(template: Template) -> Iterator[str]:
    held = {section.holds for section in template.sections}
    for part in ("findings", "technique"):
        if part not in held:
            yield f'one section needs holds = "{part}"'
    if "advice" not in held and any(own.advice for own in template.findings.values()):
        yield 'there is advice, but no section with holds = "advice"'
    for section in template.sections:
        if bool(section.holds) == bool(section.text):
            yield f"the section '{section.title}' needs either `holds` or `text`"
        if read_statement(section.text, strict=False):
            yield f"the fixed text of '{section.title}' speaks of findings, and would do so whatever the image shows"
    for name, own in template.findings.items():
        family = {name, chest().parents.get(name, name)}
        for key, text in msgspec.structs.asdict(own).items():
            if (said := read_statement(text, strict=False)) is None:
                continue
            is_wrong = {
                "present": said.denies or said.doubts or said.affirms - family,
                "possible": said.denies or said.affirms or said.doubts - family,
                "absent": said.positive,
                "advice": said.denies,
            }[key]
            if is_wrong:
                yield f"findings.{name}.{key} reads as {said}"
