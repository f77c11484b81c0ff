"""The list of descriptors, and finding them in text."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from wetread.domain import concepts

Role = Literal["kind", "organ", "sequence", "contrast", "flow", "hardware"]

_MODALITIES = {"XR": concepts.XRAY, "XA": concepts.ANGIOGRAM, "CT": concepts.CT, "MR": concepts.MRI}
_MODALITIES["US"] = concepts.ULTRASOUND


class Descriptor(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One entry of `descriptors.toml`."""

    name: str
    role: Role
    text: str
    pattern: str
    modalities: tuple[str, ...]
    regions: tuple[str, ...] = ()
    from_colour: bool = False
    """Whether it is told by the red and blue in the image, and not by the encoder, which sees grey."""

    @property
    def group(self) -> str:
        """A caption names at most one of each group."""
        return "subject" if self.role in ("kind", "organ") else self.role

    def fits_modality(self, cui: str | None) -> bool:
        return any(_MODALITIES[code] == cui for code in self.modalities)

    def fits_region(self, cui: str) -> bool:
        return not self.regions or concepts.FACET_NAMES[cui].lower() in self.regions

    def is_in(self, text: str) -> bool:
        return re.search(self.pattern, text, re.IGNORECASE) is not None


@cache
def descriptors() -> dict[str, Descriptor]:
    """Return every descriptor by name."""
    tables = tomllib.loads(Path(__file__).with_name("descriptors.toml").read_text(encoding="utf-8"))
    return {
        name: msgspec.convert({"name": name, "role": role, **entry}, Descriptor)
        for role, entries in tables.items()
        for name, entry in entries.items()
    }


def named_in(text: str, modality: str | None = None) -> set[str]:
    """Return the names of the descriptors that a text has.

    Args:
        text: A caption or a series description.
        modality: If given, only the descriptors that this modality's CUI can have.

    >>> sorted(named_in("Non-contrast CT of the brain"))
    ['brain', 'unenhanced']
    """
    if not text:  # Most images have no description, and then need not wait for the patterns to compile.
        return set()
    found = (each for each in descriptors().values() if modality is None or each.fits_modality(modality))
    return {each.name for each in found if each.is_in(text)}
