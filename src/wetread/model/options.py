"""How to read."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

from wetread.domain import Clinical, OperatingPoint, UsageError
from wetread.model.writing.template import Template, load_template


@dataclass(frozen=True, kw_only=True)
class Options:
    operating_point: OperatingPoint = "cautious"
    explain: bool = False
    raw: bool = False
    """Give a neural or nearest-neighbour writer's text unchecked."""
    template: Template = field(default_factory=Template)
    clinical: Clinical = field(default_factory=Clinical)
    """It beats what a header or a table says."""

    def __post_init__(self) -> None:
        if self.operating_point not in get_args(OperatingPoint):
            raise UsageError(f"unknown operating point '{self.operating_point}'; choose cautious or balanced")

    @classmethod
    def given(
        cls,
        *,
        template: str | Path | None = None,
        age: int | str | None = None,
        sex: str | None = None,
        indication: str | None = None,
        **others: Any,
    ) -> "Options":
        return cls(
            template=load_template(Path(template)) if template else Template(),
            clinical=Clinical.given(age, sex, indication),
            **others,
        )
