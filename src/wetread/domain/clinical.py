"""What is known of the patient before the image is read. It heads a report and never sways a finding."""

from __future__ import annotations

from dataclasses import dataclass

from wetread.domain.errors import UsageError

_SEXES = {"f": "female", "female": "female", "m": "male", "male": "male", "o": "other", "other": "other"}
_UNITS = {"D": "day", "W": "week", "M": "month", "Y": "year"}
_OLDEST = 130
_LONGEST_INDICATION = 1000


@dataclass(frozen=True, kw_only=True)
class Clinical:
    age: str | None = None
    sex: str | None = None
    indication: str | None = None

    @classmethod
    def given(cls, age: int | str | None = None, sex: str | None = None, indication: str | None = None) -> Clinical:
        """From what a user typed.

        >>> Clinical.given("3m", "F")
        Clinical(age='3 months', sex='female', indication=None)
        """
        clinical = cls.found("" if age is None else str(age), sex or "", indication or "")
        if age not in (None, "") and not clinical.age:
            raise UsageError(f"the age must be a number of years up to {_OLDEST}, or like 3M, 2W or 5D")
        if sex and not clinical.sex:
            raise UsageError("the sex must be female, male or other")
        if len(indication or "") > _LONGEST_INDICATION:
            raise UsageError(f"the indication is longer than {_LONGEST_INDICATION} characters")
        return clinical

    @classmethod
    def found(cls, age: str, sex: str, indication: str) -> Clinical:
        """From a header, where a value that makes no sense counts as missing."""
        age = age.strip().upper()
        count, unit = (age[:-1].strip(), age[-1]) if age[-1:] in _UNITS else (age, "Y")
        is_age = count.isdecimal() and len(count) <= 3 and (unit != "Y" or int(count) <= _OLDEST)
        return cls(
            age=f"{int(count)} {_UNITS[unit]}{'s' * (int(count) != 1)}" if is_age else None,
            sex=_SEXES.get(sex.strip().lower()),
            indication=" ".join(indication.split())[:_LONGEST_INDICATION] or None,
        )

    @property
    def text(self) -> str:
        patient = ", ".join(filter(None, (self.age, self.sex)))
        # With its colons, an indication such as "Findings: mass" would open a section of its own.
        indication = (self.indication or "").replace(":", " -").rstrip(". ")
        return " ".join(f"{part[0].upper()}{part[1:]}." for part in (patient, indication) if part)

    def over(self, other: Clinical) -> Clinical:
        """These values, and the other's where these are missing."""
        return Clinical(
            age=self.age or other.age, sex=self.sex or other.sex, indication=self.indication or other.indication
        )
