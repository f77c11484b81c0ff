"""What a reading's findings let a draft say."""

from collections.abc import Sequence

from wetread.domain import Finding, State
from wetread.language.statements import Statement
from wetread.vocabulary import chest

POSSIBLE_BELOW = 0.5

Spoken = tuple[Finding, tuple[str, ...]]
"""A finding worth a mention, with the names of all that its mention speaks for."""


def is_hedged(finding: Finding) -> bool:
    return finding.probability < POSSIBLE_BELOW


class Grounds:
    def __init__(self, findings: Sequence[Finding]) -> None:
        self.findings = {finding.name: finding for finding in findings}
        self._absent = set(self.names("absent"))
        self._not_absent = self.findings.keys() - self._absent
        # A draft cannot state "a nodule or mass" and go on to deny both.
        if self._not_absent & {"nodule_or_mass", "nodule", "mass"} == {"nodule_or_mass"}:
            self._absent -= {"nodule", "mass"}
        # Nothing says where in the chest a site's own finding lies, so it may belie any "normal".
        self._has_own_finding = bool(self._not_absent - chest().cuis.keys())
        self._spoken = self._fold()

    def names(self, state: State) -> tuple[str, ...]:
        return tuple(name for name, finding in self.findings.items() if finding.state == state)

    def spoken(self, state: State) -> list[Spoken]:
        return [spoken for spoken in self._spoken if spoken[0].state == state]

    def allow(self, statement: Statement) -> bool:
        """Whether all that it denies is absent, and all that it states is present and as sure as it is worded."""
        return (
            statement.denies <= self._absent
            and statement.sweeps.isdisjoint(self._not_absent)
            and not (statement.is_sweeping and self._has_own_finding)
            and all(
                (finding := self.findings.get(name))
                and finding.state == "present"
                and is_hedged(finding) == (name in statement.doubts)
                for name in statement.positive
            )
        )

    def supports(self, statement: Statement) -> tuple[str, ...]:
        named = statement.positive | statement.denies | statement.sweeps
        named |= {name for finding, names in self._spoken if finding.name in named for name in names}
        return tuple(name for name in self.findings if name in named)

    def _fold(self) -> list[Spoken]:
        by_name = self.findings
        speaks_for = {name: [name] for name in by_name}

        def fold(name: str, into: str) -> None:
            speaks_for[into] += speaks_for.pop(name)

        for name, nearest in chest().stand_ins.items():
            if name in by_name and nearest in by_name and by_name[name].state == by_name[nearest].state:
                fold(name, into=nearest)
        for broader, narrower in chest().children.items():
            if (finding := by_name.get(broader)) is None:
                continue
            alike = [by_name[name] for name in narrower if name in by_name and by_name[name].state == finding.state]
            if finding.state == "absent":
                for included in alike:
                    fold(included.name, into=broader)
            elif alike:
                likeliest = max(alike, key=lambda included: included.probability)
                # "Nodule or mass" adds nothing to "nodule", but a sure opacity does to a possible pneumonia.
                if is_hedged(likeliest) and not is_hedged(finding):
                    continue
                if finding.state == "present" or (broader == "nodule_or_mass" and len(alike) == len(narrower)):
                    fold(broader, into=likeliest.name)
        said = self._absent | self._not_absent
        return [(by_name[name], tuple(names)) for name, names in speaks_for.items() if name in said]
