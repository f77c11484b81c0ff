"""Every phrase that the labeller knows: the vocabulary's, the general cues, and a site's own."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec
from msgspec.structs import replace

from wetread.domain import UsageError
from wetread.domain.labels import Change
from wetread.language import kinds
from wetread.language.phrases import PhraseIndex, expand, keys_of
from wetread.language.spelling import Speller
from wetread.storage.text import read_toml
from wetread.vocabulary import FindingType, Vocabulary, chest
from wetread.vocabulary.entries import Description

DATA = Path(__file__).parent / "data"
_FINDING_LISTS = ("phrases", "denials", "subjects", "abnormal")
_YEARS = "|".join(map(str, range(1950, 2050)))
_MONTHS = "january|february|march|april|may|june|july|august|september|october|november|december"
_JOINS = (",", "and", "or", "/", "+/-", "(", ")", ":")


class Role(NamedTuple):
    """One meaning of a phrase."""

    kind: str
    """The list that it comes from: a kind of cue, or a key of the vocabulary."""
    value: str = ""
    """The finding, side or other thing that it stands for."""
    rule: int = -1
    """For the words of a description, its index in `Lexicon.descriptions`."""


class Term(msgspec.Struct, frozen=True, gc=False):
    """A known phrase in a sentence. `start` and `end` count words."""

    start: int
    end: int
    kinds: int
    """The bits of `kinds` for all of its roles."""
    roles: tuple[Role, ...]


class _Finding(msgspec.Struct, forbid_unknown_fields=True):
    phrases: list[str] = []
    denials: list[str] = []
    subjects: list[str] = []
    abnormal: list[str] = []
    cui: str | None = None


class _PhraseFile(msgspec.Struct, forbid_unknown_fields=True):
    ignore: list[str] = []
    cues: dict[str, list[str]] = {}
    sides: dict[str, list[str]] = {}
    zones: dict[str, list[str]] = {}
    severities: dict[str, list[str]] = {}
    changes: dict[Change, list[str]] = {}
    comparisons: dict[Literal["phrases", "ambiguous", "no_prior"], list[str]] = {}
    not_qualifiers: list[str] = []
    findings: dict[str, _Finding] = {}


_Lists = Iterable[tuple[Role, Sequence[str]]]
_Roles = dict[tuple[str, ...], list[Role]]


class Lexicon:
    """The phrases of a vocabulary (the chest's by default) and of a site's own files.

    >>> [term.roles[0].kind for term in Lexicon().terms(["without", "any", "nodule"])]
    ['denies_after', 'idle', 'phrases']
    """

    def __init__(self, site_files: Sequence[Path] = (), vocabulary: Vocabulary | None = None) -> None:
        self._files = [_general_phrases(), *map(_read, site_files)]
        base = vocabulary or chest()
        self.vocabulary = _with_site_findings(base, self._files)
        self.cuis = self.vocabulary.cuis
        self.descriptions = list(_descriptions(self.vocabulary))
        """Each finding that can be stated as a subject and an adjective, with those words."""

        roles = _roles_by_phrase([*_cue_lists(self._files), *_vocabulary_lists(self.vocabulary, self.descriptions)])
        for word in _JOINS:
            roles[word,].append(Role("joins"))
        for keys, qualifiers in _roles_by_phrase(self._qualifier_lists()).items():
            if len(keys) == 1 or "/" in keys:
                roles[keys] += qualifiers
        _keep_site_findings(roles, self._files, base)
        self._roles = roles
        self._index: PhraseIndex[tuple[int, tuple[Role, ...]]] = PhraseIndex()
        for keys, found in roles.items():
            self._index.add(keys, _meaning(tuple(found)))

    def terms(self, keys: Sequence[str]) -> list[Term]:
        """Return the known phrases of a sentence, in order."""
        return [Term(start, end, *meanings[0]) for start, end, meanings in self._index.find(keys)]

    @cached_property
    def speller(self) -> Speller:
        """Corrects the words that name a finding by themselves."""
        alone = (
            keys[0]
            for keys, roles in self._roles.items()
            if len(keys) == 1 and any(role.kind == "phrases" for role in roles)
        )
        return Speller(set(alone), {key for keys in self._roles for key in keys})

    @cached_property
    def qualifiers(self) -> PhraseIndex[Role]:
        """Sides, zones, severities, changes and kinds. They have their own index, since they overlap other phrases."""
        ignored = [(Role("ignore"), file.not_qualifiers) for file in self._files]
        kind_lists = [
            (Role("kind", kind), patterns)
            for finding in self.vocabulary.findings.values()
            for kind, patterns in finding.kind_phrases.items()
        ]
        return _index_of(
            [*self._qualifier_lists(), *ignored, (Role("ignore"), self.vocabulary.not_qualifiers), *kind_lists]
        )

    @cached_property
    def comparisons(self) -> PhraseIndex[Role]:
        """The phrases that refer to an earlier study, or say that there is none."""
        lists = [(Role(kind), patterns) for file in self._files for kind, patterns in file.comparisons.items()]
        lists += [(Role("phrases"), patterns) for file in self._files for patterns in file.changes.values()]
        return _index_of(lists)

    def _qualifier_lists(self) -> _Lists:
        sources: list[_PhraseFile | Vocabulary] = [*self._files, self.vocabulary]
        for source in sources:
            yield from ((Role("side", side), patterns) for side, patterns in source.sides.items())
            yield from ((Role("zone", zone), patterns) for zone, patterns in source.zones.items())
        for file in self._files:
            yield from ((Role("severity", severity), patterns) for severity, patterns in file.severities.items())
            yield from ((Role("change", change), patterns) for change, patterns in file.changes.items())


@cache
def _general_phrases() -> _PhraseFile:
    return _read(DATA / "phrases.toml")


def _read(path: Path) -> _PhraseFile:
    try:
        file = msgspec.convert(read_toml(path), _PhraseFile)
    except msgspec.ValidationError as error:
        raise UsageError(f"{path}: {error}") from error
    if unknown := file.cues.keys() - kinds.CUE_LISTS:
        raise UsageError(
            f"{path}: [cues] has no list '{min(unknown)}'. The lists are: {', '.join(sorted(kinds.CUE_LISTS))}"
        )
    return file


def _roles_by_phrase(lists: _Lists) -> _Roles:
    roles: _Roles = defaultdict(list)
    for role, patterns in lists:
        for keys in {keys for pattern in patterns for keys in expand(pattern)}:
            roles[keys].append(role)
    return roles


def _index_of(lists: _Lists) -> PhraseIndex[Role]:
    index: PhraseIndex[Role] = PhraseIndex()
    for keys, roles in _roles_by_phrase(lists).items():
        for role in roles:
            index.add(keys, role)
    return index


@cache
def _meaning(roles: tuple[Role, ...]) -> tuple[int, tuple[Role, ...]]:
    bits = sum({kinds.BIT_OF_LIST[role.kind] for role in roles})
    return (kinds.IGNORED, ()) if bits & kinds.IGNORED else (bits, roles)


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


def _keep_site_findings(roles: _Roles, files: Sequence[_PhraseFile], base: Vocabulary) -> None:
    """Let a site's phrase count inside a longer built-in one too, which would otherwise hide it."""
    findings = [(base.name_of(label), own) for file in files for label, own in file.findings.items()]
    if not findings:
        return
    index = _index_of((Role("phrases", name), own.phrases) for name, own in findings)
    site_lists = [file.ignore for file in files[1:]] + [own.phrases + own.denials for _, own in findings]
    from_site = _roles_by_phrase((Role(""), patterns) for patterns in site_lists)
    for keys in roles.keys() - from_site.keys():
        if inside := [role for _, _, found in index.find(keys) for role in found if role not in roles[keys]]:
            is_new = any(role.value not in base for role in inside)
            roles[keys] = [role for role in roles[keys] if not (is_new and role.kind == "ignore")] + inside


def _cue_lists(files: Sequence[_PhraseFile]) -> _Lists:
    yield Role("past_before"), [f"in {_YEARS}", f"in {_MONTHS}"]
    for file in files:
        yield Role("ignore"), file.ignore
        yield from ((Role(kind), patterns) for kind, patterns in file.cues.items())


def _descriptions(vocabulary: Vocabulary) -> Iterator[tuple[str, Description]]:
    for name, finding in vocabulary.findings.items():
        if finding.subjects:
            yield name, Description(subjects=finding.subjects, abnormal=finding.abnormal, denied_if_normal=True)
        yield from ((name, description) for description in finding.descriptions)


def _vocabulary_lists(vocabulary: Vocabulary, descriptions: Sequence[tuple[str, Description]]) -> _Lists:
    for kind in ("ignore", "nouns", "other_sites", "mimics"):
        yield Role(kind), getattr(vocabulary, kind)
    for name, finding in vocabulary.findings.items():
        yield Role("phrases", name), _naming_phrases(vocabulary, name)
        for kind in ("implied_by", "suggested_by", "denials"):
            yield Role(kind, name), getattr(finding, kind)
        yield from ((Role("implied_by", name), patterns) for patterns in finding.kind_phrases.values())
    for rule, (name, description) in enumerate(descriptions):
        yield Role("subjects", name, rule), description.subjects
        yield Role("abnormal", name, rule), description.abnormal
        yield Role("healthy", name, rule), description.normal
    for name, measure in vocabulary.measurements.items():
        yield Role("measurement", name), measure.phrases


def _naming_phrases(vocabulary: Vocabulary, name: str) -> Sequence[str]:
    """Return a finding's phrases. One that has none is found by its name, unless its children speak for it."""
    finding = vocabulary[name]
    if finding.phrases or finding.subjects or finding.sum_of_children or finding.urgency == "normal":
        return finding.phrases
    return [" ".join(keys_of(words)) for words in (name, vocabulary.text_of(name), *finding.aliases)]
