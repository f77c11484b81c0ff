"""The clinical details at the head of a report: age, sex and indication."""

from __future__ import annotations

import re
from dataclasses import dataclass

from wetread.domain.errors import UsageError

_SEXES = {"f": "female", "female": "female", "m": "male", "male": "male", "o": "other", "other": "other"}
_HEADING_END = re.compile(r" ?(?:[:;=\u2013\u2014](?!\d)|--+|-(?= )) ?")
_UNITS = {"D": "day", "W": "week", "M": "month", "Y": "year"}
_UNITS_PER_YEAR = {"day": 365.25, "week": 365.25 / 7, "month": 12, "year": 1}
_MAX_AGE = 130
_MAX_INDICATION_LENGTH = 1000


@dataclass(frozen=True, kw_only=True)
class Clinical:
    """What is known of the patient before the images are read."""

    age: str | None = None
    """In words, such as "62 years" or "3 months"."""
    sex: str | None = None
    indication: str | None = None

    @classmethod
    def given(cls, age: int | str | None = None, sex: str | None = None, indication: str | None = None) -> Clinical:
        """Parse what a user typed, and raise UsageError for a value that makes no sense.

        >>> Clinical.given("3m", "F")
        Clinical(age='3 months', sex='female', indication=None)
        """
        clinical = cls.found("" if age is None else str(age), sex or "", indication or "")
        if age not in (None, "") and not clinical.age:
            raise UsageError(f"the age must be a number of years up to {_MAX_AGE}, or like 3M, 2W or 5D")
        if sex and not clinical.sex:
            raise UsageError("the sex must be female, male or other")
        if len(indication or "") > _MAX_INDICATION_LENGTH:
            raise UsageError(f"the indication is longer than {_MAX_INDICATION_LENGTH} characters")
        return clinical

    @classmethod
    def found(cls, age: str, sex: str, indication: str) -> Clinical:
        """Parse values from a header or a table. One that makes no sense counts as missing."""
        age = age.strip().upper()
        count, unit = (age[:-1].strip(), age[-1]) if age[-1:] in _UNITS else (age, "Y")
        is_age = count.isdecimal() and len(count) <= 3 and (unit != "Y" or int(count) <= _MAX_AGE)
        return cls(
            age=f"{int(count)} {_UNITS[unit]}{'s' * (int(count) != 1)}" if is_age else None,
            sex=_SEXES.get(sex.strip().lower()),
            indication=" ".join(indication.split())[:_MAX_INDICATION_LENGTH] or None,
        )

    @property
    def age_years(self) -> float | None:
        """The age as a number of years, or None if it is unknown.

        >>> Clinical.given("18M").age_years
        1.5
        """
        if not self.age:
            return None
        count, unit = self.age.split()
        return int(count) / _UNITS_PER_YEAR[unit.removesuffix("s")]

    @property
    def text(self) -> str:
        """The details as a report's history section states them."""
        patient = ", ".join(filter(None, (self.age, self.sex)))
        # With its colon or dash, an indication such as "Findings: mass" would open a section of its own.
        indication = _HEADING_END.sub(", ", self.indication or "").rstrip("., ")
        return " ".join(f"{part[0].upper()}{part[1:]}." for part in (patient, indication) if part)

    def over(self, other: Clinical) -> Clinical:
        """Return these details, with any that are missing taken from `other`."""
        return Clinical(
            age=self.age or other.age, sex=self.sex or other.sex, indication=self.indication or other.indication
        )
