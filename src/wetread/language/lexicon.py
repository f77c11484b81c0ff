"""One index of every phrase that the labeller knows: the vocabulary's, the general cues, and a site's own."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec
from msgspec.structs import replace

from wetread.domain import UsageError
from wetread.language.phrases import PhraseIndex, expand, keys_of
from wetread.storage.text import read_toml
from wetread.vocabulary import FindingType, Vocabulary, chest

DATA = Path(__file__).parent / "data"
_FINDING_LISTS = ("phrases", "denials", "subjects", "abnormal")

CueKind = Literal[
    "denies_after", "denies_before", "denies_either", "doubts_after", "doubts_before", "doubts_either", "doubts_list",
    "sets_aside", "breaks", "normal",
]  # fmt: skip


class Role(NamedTuple):
    kind: str
    """A kind of cue, one of `_FINDING_LISTS`, `side`, `severity`, `joins` or `ignore`."""
    value: str = ""


class _Finding(msgspec.Struct, forbid_unknown_fields=True):
    phrases: list[str] = []
    denials: list[str] = []
    subjects: list[str] = []
    abnormal: list[str] = []
    cui: str | None = None


class _PhraseFile(msgspec.Struct, forbid_unknown_fields=True):
    ignore: list[str] = []
    cues: dict[CueKind, list[str]] = {}
    sides: dict[str, list[str]] = {}
    severities: dict[str, list[str]] = {}
    findings: dict[str, _Finding] = {}


class Lexicon:
    """The phrases of a vocabulary (the chest's by default) and of a site's own files."""

    def __init__(self, site_files: Sequence[Path] = (), vocabulary: Vocabulary | None = None) -> None:
        files = [_read(path) for path in (DATA / "phrases.toml", *site_files)]
        base = vocabulary or chest()
        self.vocabulary = _with_site_findings(base, files)
        self.cuis = self.vocabulary.cuis
        self.other_nouns = frozenset(keys_of(" ".join(base.nouns)))
        self.index: PhraseIndex[Role] = PhraseIndex()
        for word in (",", "and", "or", "/"):
            self.index.add([word], Role("joins", word))
        for role, patterns in [*_general_roles(files), *_finding_roles(self.vocabulary)]:
            for keys in {tuple(keys_of(phrase)) for pattern in patterns for phrase in expand(pattern)}:
                self.index.add(keys, role)


def _read(path: Path) -> _PhraseFile:
    try:
        return msgspec.convert(read_toml(path), _PhraseFile)
    except msgspec.ValidationError as error:
        raise UsageError(f"{path}: {error}") from error


def _with_site_findings(vocabulary: Vocabulary, files: Sequence[_PhraseFile]) -> Vocabulary:
    findings = dict(vocabulary.findings)
    for file in files:
        for label, own in file.findings.items():
            name = vocabulary.name_of(label)
            known = findings.get(name, FindingType())
            lists = {key: (*getattr(known, key), *getattr(own, key)) for key in _FINDING_LISTS}
            if name in vocabulary:
                lists["phrases"] = (*_naming_phrases(vocabulary, name), *lists["phrases"])
            findings[name] = replace(known, cui=own.cui or known.cui, **lists)
    return vocabulary if findings == vocabulary.findings else replace(vocabulary, findings=findings)


def _general_roles(files: Sequence[_PhraseFile]) -> Iterator[tuple[Role, Sequence[str]]]:
    for file in files:
        yield Role("ignore"), file.ignore
        yield from ((Role(kind), patterns) for kind, patterns in file.cues.items())
        yield from ((Role("side", side), patterns) for side, patterns in file.sides.items())
        yield from ((Role("severity", severity), patterns) for severity, patterns in file.severities.items())


def _finding_roles(vocabulary: Vocabulary) -> Iterator[tuple[Role, Sequence[str]]]:
    yield Role("ignore"), vocabulary.ignore
    for name, finding in vocabulary.findings.items():
        yield Role("phrases", name), _naming_phrases(vocabulary, name)
        for kind in ("denials", "subjects", "abnormal"):
            yield Role(kind, name), getattr(finding, kind)


def _naming_phrases(vocabulary: Vocabulary, name: str) -> Sequence[str]:
    """Return a finding's phrases. One that has none is found by its name, unless its children speak for it."""
    finding = vocabulary[name]
    if finding.phrases or finding.subjects or finding.sum_of_children or finding.urgency == "normal":
        return finding.phrases
    return [" ".join(keys_of(words)) for words in (name, vocabulary.text_of(name), *finding.aliases)]
