"""Who a file says that its patient is, and the rule of identity: when two files are of one patient."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field, fields


@dataclass(frozen=True, kw_only=True)
class Patient:
    """The identifying attributes of a DICOM header. One that is missing is empty.

    They are left out of the `repr`, so that they do not reach a log or a traceback.
    """

    id: str = field(default="", repr=False)
    issuer: str = field(default="", repr=False)
    name: str = field(default="", repr=False)
    birth_date: str = field(default="", repr=False)
    """YYYYMMDD."""
    sex: str = field(default="", repr=False)
    """M, F or O."""

    def differences(self, other: Patient) -> list[str]:
        """Name the attributes on which two headers disagree. With none, their files may form one study.

        The IDs must be equal, so a file without one never joins a file with one. Any other attribute counts only
        where both headers give it. Names are compared without case, accents or punctuation.

        >>> Patient(id="7", name="DOE^JO", sex="F").differences(Patient(id="7", name="Doe^Jo^A"))
        []
        >>> Patient(name="Doe^Jo", sex="F").differences(Patient(name="Roe^Al", sex="M"))
        ['name', 'sex']
        """
        differs = {
            "ID": self.id != other.id,
            "ID issuer": _conflict(self.issuer.casefold(), other.issuer.casefold()),
            "name": _names_conflict(self.name, other.name),
            "birth date": _conflict(self.birth_date, other.birth_date),
            "sex": _conflict(self.sex, other.sex),
        }
        return [attribute for attribute, is_different in differs.items() if is_different]

    def may_be(self, other: Patient) -> bool:
        """Whether two headers may be one patient's: they share an ID, or differ only in an ID that one lacks.

        >>> Patient(id="7", name="Test").may_be(Patient(id="7", name="Tset")), Patient(id="7").may_be(Patient(id="8"))
        (True, False)
        """
        if self.id and other.id:
            return self.id == other.id
        return self.differences(other) in ([], ["ID"])

    @classmethod
    def merged(cls, patients: Iterable[Patient]) -> Patient:
        """Combine headers that agree, taking each attribute from the one that gives it most fully."""
        patients = list(patients)
        names = [attribute.name for attribute in fields(cls)]
        return cls(**{name: max((getattr(p, name) for p in patients), key=len, default="") for name in names})


def _conflict(first: str, second: str) -> bool:
    return bool(first and second and first != second)


def _names_conflict(first: str, second: str) -> bool:
    # A DICOM name has up to three spellings (alphabetic, ideographic, phonetic), and may omit its last words.
    spellings = zip(first.split("="), second.split("="), strict=False)
    return any(a != b for one, other in spellings for a, b in zip(_words(one), _words(other), strict=False))


def _words(name: str) -> list[str]:
    without_accents = re.sub("[\u0300-\u036f'\u2019]", "", unicodedata.normalize("NFKD", name))
    return re.findall(r"[^\s^,.\-_]+", without_accents.casefold())
