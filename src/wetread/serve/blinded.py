"""Blinded comparison: two texts for a study, in an order that only the server knows."""

import hashlib
import json
import math
import re
from dataclasses import dataclass
from pathlib import Path
from sqlite3 import Row
from typing import Literal

from wetread.datasets.reports import load_reports
from wetread.domain import ConflictError, Reading, UsageError
from wetread.language.sections import split_sections
from wetread.model.reader import Model
from wetread.serve.messages import Draft, Pair, Picture, Tally
from wetread.serve.service import Service, settings_of
from wetread.serve.store.rows import reader_key

REFERENCE = "reference"
Choice = Literal["first", "second", "neither"]
_LIST_NUMBER = re.compile(r"^\d+[.)]\s+")


@dataclass(frozen=True)
class Rival:
    """What the served model is compared with: another model, a file of texts, or else each study's own report."""

    name: str = REFERENCE
    model: Model | None = None
    texts: dict[str, str] | None = None

    @classmethod
    def of_texts(cls, path: Path) -> "Rival":
        return cls(path.name, texts=load_reports(path))


class Blinded:
    def __init__(self, service: Service, rival: Rival) -> None:
        self._service, self._rival, self._pairs = service, rival, service.store.pairs
        rival_settings = REFERENCE
        if rival.model:
            rival_settings = settings_of(rival.model, service.options)
        elif rival.texts:
            rival_settings = f"texts {hashlib.sha256(repr(sorted(rival.texts.items())).encode()).hexdigest()[:16]}"
        self.comparison = f"{service.settings} against {rival_settings}"

    def next_pair(self, name: str) -> Pair | None:
        """Return the pair that this reader left open, or else one for a study drawn at random."""
        reader = _reader(name)
        if self._pairs.has_finished(self.comparison, reader):
            return None
        for key in self._pairs.unjudged_studies(self.comparison, reader):
            if pair := self._pairs.find(self.comparison, key, reader) or self._new_pair(key, reader):
                return self._shown(pair)
        return None

    def study_of(self, pair: str) -> str:
        return str(self._pairs.get(self.comparison, pair)["study"])

    def vote(self, pair: str, choice: Choice) -> None:
        with self._service.store.transaction():
            row = self._pairs.get(self.comparison, pair)
            if row["preferred"]:
                raise ConflictError("this pair was already judged")
            self._check_not_finished(row["reader"])
            prefers_model = (choice == "first") == bool(row["own_first"])
            self._pairs.set_vote(pair, "neither" if choice == "neither" else "model" if prefers_model else "rival")

    def undo(self, name: str) -> Pair:
        """Take back this reader's last vote, and return its pair."""
        reader = _reader(name)
        with self._service.store.transaction():
            self._check_not_finished(reader)
            if not (row := self._pairs.last_vote(self.comparison, reader)):
                raise ConflictError("there is no vote to undo")
            self._pairs.set_vote(row["key"], None)
        return self._shown(row)

    def finish(self, name: str) -> Tally:
        """End this reader's voting, and return their own tally."""
        self._pairs.finish(self.comparison, reader := _reader(name))
        return self.tally(reader)

    def finish_all(self) -> None:
        """End the voting of all who have begun. Raise ConflictError while one of them has a pair left to judge."""
        readers = self._pairs.active_readers(self.comparison)
        if any(map(self.next_pair, readers)):
            raise ConflictError("the results are shown once every reader who has voted has finished")
        for reader in readers:
            self._pairs.finish(self.comparison, reader)

    def tally(self, reader: str | None = None) -> Tally:
        """Count the votes. The sign test leaves out ties, and takes each vote as independent."""
        counts = self._pairs.counts(self.comparison, reader)
        decided, fewer = counts["model"] + counts["rival"], min(counts["model"], counts["rival"])
        p = min(1.0, 2 * sum(math.comb(decided, count) for count in range(fewer + 1)) / 2**decided)
        return Tally(
            rival_name=self._rival.name, model=counts["model"], rival=counts["rival"], neither=counts["neither"], p=p
        )

    def _check_not_finished(self, reader: str) -> None:
        if self._pairs.has_finished(self.comparison, reader):
            raise ConflictError("this reader has seen the tally, so their votes are final")

    def _shown(self, pair: Row) -> Pair:
        texts = (pair["own"], pair["other"]) if pair["own_first"] else (pair["other"], pair["own"])
        stored = json.loads(self._service.store.studies.get(pair["study"])["pictures"])
        pictures = [Picture(**picture | {"file": ""}) for picture in stored]  # A file's name could lead to its report.
        judged = self._pairs.counts(self.comparison, pair["reader"]).total()
        return Pair(pair=pair["key"], texts=texts, pictures=pictures, judged=judged)

    def _new_pair(self, key: str, reader: str) -> Row | None:
        other = self._rival_text(key)
        if not (other.findings or other.impression) or not (own := self._draft(self._service.model, key)).findings:
            return None
        self._pairs.add(self.comparison, key, reader, *same_form(own, other))
        return self._pairs.find(self.comparison, key, reader)

    def _rival_text(self, key: str) -> Draft:
        if self._rival.model:
            return self._draft(self._rival.model, key)
        study = self._service.store.studies.get(key)
        if self._rival.texts is not None:
            return _sections(self._rival.texts.get(study["id"], ""))
        text = _sections(study["reference"])
        if impression := study["reference_impression"]:
            text.impression = _sections(impression).findings or _sections(impression).impression
        return text

    def _draft(self, model: Model, key: str) -> Draft:
        reading = model.examine(self._service.store.studies.sources(key), self._service.options).reading
        return _without_fixed_sentences(reading)


def same_form(own: Draft, other: Draft) -> tuple[str, str]:
    """Lay out two texts with the same sections, so that their form does not tell them apart.

    >>> same_form(Draft(findings="Clear."), Draft(findings="No opacity.", impression="Normal."))
    ('Clear.', 'No opacity.')
    """
    if not (other.findings and other.impression and own.impression):
        return own.findings, other.findings or other.impression
    first, second = (f"Findings: {text.findings}\nImpression: {text.impression}" for text in (own, other))
    return first, second


def _without_fixed_sentences(reading: Reading) -> Draft:
    """Return a draft's text. Of its impression, only what states a finding is kept: the rest is fixed wording."""
    if not reading.report:
        return Draft(findings=reading.caption or "")
    present = {finding.name for finding in reading.findings if finding.state == "present"}
    stating = [
        _LIST_NUMBER.sub("", sentence.text)
        for sentence in reading.report.sentences
        if sentence.section == "impression" and sentence.supports and present.issuperset(sentence.supports)
    ]
    return Draft(findings=reading.report.findings, impression=" ".join(stating))


def _sections(text: str) -> Draft:
    """Take a report's findings and impression, without headings, list numbers or any other section."""
    sentences: dict[str, list[str]] = {"findings": [], "impression": []}
    for section in split_sections(text):
        kept = sentences.get("findings" if section.name == "body" else section.name, [])
        kept += [_LIST_NUMBER.sub("", " ".join(text[start:end].split())) for start, end in section.sentences]
    return Draft.model_construct(findings=" ".join(sentences["findings"]), impression=" ".join(sentences["impression"]))


def _reader(name: str) -> str:
    if not (reader := reader_key(name)):
        raise UsageError("a reader needs a name")
    return reader
