"""The phrase lists for findings, with a site's own added."""

import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from wetread.domain import UsageError
from wetread.language.phrases import PhraseIndex, expand, keys_of
from wetread.storage.tables import read_text
from wetread.vocabulary import chest

DATA = Path(__file__).parent / "data"

CueKind = Literal[
    "denies_after", "denies_before", "denies_either", "doubts_after", "doubts_before", "doubts_either", "doubts_list",
    "sets_aside", "breaks", "normal",
]  # fmt: skip


class Role(NamedTuple):
    kind: str
    """A kind of cue, a field of `_Finding`, `side`, `severity`, `joins` or `ignore`."""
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
    def __init__(self, site_files: Sequence[Path] = ()) -> None:
        self.index: PhraseIndex[Role] = PhraseIndex()
        self.cuis = dict(chest().cuis)
        for word in (",", "and", "or", "/"):
            self.index.add([word], Role("joins", word))
        for path in (DATA / "phrases.toml", *site_files):
            try:
                lists = msgspec.convert(tomllib.loads(read_text(path)), _PhraseFile)
            except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
                raise UsageError(f"{path}: {error}") from error
            for name, finding in lists.findings.items():
                self.cuis[chest().name_of(name)] = finding.cui or self.cuis.get(chest().name_of(name))
            for role, patterns in _roles(lists):
                for phrase in {phrase for pattern in patterns for phrase in expand(pattern)}:
                    self.index.add(keys_of(phrase), role)


def _roles(lists: _PhraseFile) -> Iterator[tuple[Role, list[str]]]:
    yield Role("ignore"), lists.ignore
    yield from ((Role(kind), patterns) for kind, patterns in lists.cues.items())
    yield from ((Role("side", side), patterns) for side, patterns in lists.sides.items())
    yield from ((Role("severity", severity), patterns) for severity, patterns in lists.severities.items())
    for name, finding in lists.findings.items():
        for kind in ("phrases", "denials", "subjects", "abnormal"):
            yield Role(kind, chest().name_of(name)), getattr(finding, kind)
