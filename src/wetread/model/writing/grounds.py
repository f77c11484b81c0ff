"""What a study's findings let a draft say."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from wetread.domain import Finding, OperatingPoint, State
from wetread.domain.reading import Measurement, Priority
from wetread.language.statements import Statement
from wetread.vocabulary import Vocabulary

POSSIBLE_BELOW = 0.5


class Item(NamedTuple):
    """One thing for a draft to state: a finding, together with the narrower ones that describe it."""

    finding: Finding
    details: tuple[Finding, ...] = ()
    """Its present children, likeliest first."""

    @property
    def members(self) -> tuple[Finding, ...]:
        return (self.finding, *self.details)

    @property
    def is_plain(self) -> bool:
        """Whether its name says all that is known of it, so that another report's sentence can state it."""
        finding = self.finding
        return not (self.details or finding.side or finding.zone or finding.severity or finding.kind)


class Grounds:
    """The findings and measurements behind a draft. Every proposed sentence is checked against them.

    Args:
        findings: The study's findings, with their flags and qualifiers.
        vocabulary: The model's vocabulary.
        priority: Only a low one lets a draft call the study normal.
        measurements: No sentence may contradict these.
        never_absent: The findings for which the model has no rule-out threshold.
        operating_point: How the findings were decided.
    """

    def __init__(
        self,
        findings: Sequence[Finding],
        vocabulary: Vocabulary,
        *,
        priority: Priority | None = None,
        measurements: Sequence[Measurement] = (),
        never_absent: Collection[str] = (),
        operating_point: OperatingPoint = "cautious",
    ) -> None:
        self.findings = {finding.name: finding for finding in findings}
        self.vocabulary = vocabulary
        self.priority, self.never_absent, self.operating_point = priority, never_absent, operating_point
        self.is_low = priority is not None and priority.level == "low"
        self.values = {measurement.name: measurement.value for measurement in reversed(measurements)}
        """The first value of each measurement."""
        self.contradicted = {
            finding.name
            for name, measure in vocabulary.measurements.items()
            for measurement in measurements
            if measurement.name == name
            and (finding := self.findings.get(measure.finding or ""))
            and measure.contradicts(finding.state, measurement.value)
        }
        """The findings whose state a measurement speaks against."""

        self.deniable = set(self.names("absent")) - self.contradicted
        self._open = self.findings.keys() - self.deniable
        for parent, children in vocabulary.children.items():
            # A draft cannot state "a nodule or mass" and go on to deny both.
            if vocabulary[parent].sum_of_children and self._open & {parent, *children} == {parent}:
                self.deniable -= set(children)
        self._unlisted_organs = {vocabulary[name].organ for name in self._open - vocabulary.in_normal_phrases}

    def names(self, state: State) -> tuple[str, ...]:
        return tuple(name for name, finding in self.findings.items() if finding.state == state)

    def is_hedged(self, finding: Finding) -> bool:
        """Whether a present finding is worded as possible."""
        return finding.probability < POSSIBLE_BELOW or finding.name in self.contradicted

    def is_duplicate(self, name: str) -> bool:
        """Whether a finding only repeats its stand-in's result."""
        nearest = self.findings.get(self.vocabulary.stand_ins.get(name, ""))
        return nearest is not None and self.findings[name].state in (nearest.state, "indeterminate")

    def present(self, said: Collection[str] = ()) -> list[Item]:
        """Return what is left to state, once the findings in `said` have been."""
        vocabulary = self.vocabulary
        stated = {name: self.findings[name] for name in self.names("present") if self._is_stated(name)}
        roots = [name for name in stated if stated.keys().isdisjoint(vocabulary.ancestors(name))]
        return [item for name in roots for item in self._family(stated[name], stated, said)]

    def flagged(self) -> list[Item]:
        return [Item(finding) for finding in self.findings.values() if finding.flagged]

    def denials(self) -> list[str]:
        """Return the absent findings that are worth denying: the acute ones that no broader finding covers."""
        vocabulary = self.vocabulary
        # To name one class of an exclusive group is to deny the others.
        settled = {name for group in vocabulary.exclusive if set(group) & set(self.names("present")) for name in group}
        return [
            name
            for name in self.findings
            if name in self.deniable - settled
            and vocabulary.is_acute(name)
            and not self.is_duplicate(name)
            and self.findings.keys().isdisjoint(vocabulary.ancestors(name))
        ]

    def allow(self, statement: Statement) -> bool:
        return self.objection(statement) is None

    def objection(self, statement: Statement) -> str | None:
        """Return why a statement may not stand, or None if the findings bear out all that it states and denies."""
        if not (statement.denies <= self.deniable and statement.implies_absent.isdisjoint(self._open)):
            return "it denies a finding that was not ruled out"
        if statement.calls_study_normal and not self.is_low:
            return "it calls a study normal whose priority is not low"
        if statement.calls_organ_normal and self._unlisted_organs:
            # A user's own finding belies "normal" in its organ, or anywhere if it has none.
            organs = {None, *(self.vocabulary[name].organ for name in statement.denies)}
            if organs & self._unlisted_organs:
                return "it calls an organ normal in which a finding was not ruled out"
        for name in statement.positive:
            finding = self.findings.get(name)
            if finding is None or finding.state != "present":
                return "it states a finding that the model did not find"
            if self.is_hedged(finding) != (name in statement.doubts):
                return "it is more or less sure of a finding than the model is"
        return None

    def supports(self, statement: Statement) -> tuple[str, ...]:
        """Return the findings behind an allowed statement."""
        return self.behind(statement.positive | statement.denies | statement.implies_absent)

    def behind(self, names: Collection[str]) -> tuple[str, ...]:
        """Return these findings, and those in the same state that a mention of them speaks for."""
        vocabulary, states = self.vocabulary, {name: finding.state for name, finding in self.findings.items()}
        found = {name for name in names if name in states}
        for name in list(found):
            related = vocabulary.ancestors(name) if states[name] == "present" else vocabulary.children.get(name, ())
            found.update(other for other in related if states.get(other) == states[name])
        for name, nearest in vocabulary.stand_ins.items():
            if nearest in found and states.get(name) == states[nearest]:
                found.add(name)
        return tuple(name for name in states if name in found)

    def _is_stated(self, name: str) -> bool:
        """Whether a present finding is neither a duplicate nor the less likely of two opposites."""
        vocabulary, own = self.vocabulary, self.findings[name]
        opposites = (
            self.findings[other]
            for other in self.names("present")
            if vocabulary[name].opposite == other or vocabulary[other].opposite == name
        )
        return not self.is_duplicate(name) and all(other.probability <= own.probability for other in opposites)

    def _family(self, root: Finding, stated: dict[str, Finding], said: Collection[str]) -> Iterator[Item]:
        children = [stated[name] for name in self.vocabulary.children.get(root.name, ()) if name in stated]
        children.sort(key=lambda child: -child.probability)
        unsaid = [child for child in children if child.name not in said]
        if root.name in said:
            yield from map(Item, unsaid)
        elif not self.vocabulary[root.name].sum_of_children:
            yield Item(root, tuple(unsaid))
        else:
            # "Nodule or mass" adds nothing to "nodule", so it is stated only if no child is.
            yield from map(Item, unsaid if children else [root])
