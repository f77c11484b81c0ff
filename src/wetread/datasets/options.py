"""How to load a collection: one value that every command passes down unchanged."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class LoadOptions:
    columns: Mapping[str, str] = field(default_factory=dict)
    """`--column`: the user's heading for a role, such as `{"report": "Report Text"}`."""
    vocabulary: Path | None = None
    """`--vocabulary`: a TOML file that defines the findings."""
    phrases: tuple[Path, ...] = ()
    """`--phrases`: more phrases for the labeller."""

    @property
    def files(self) -> tuple[Path, ...]:
        """The files that these options name, which no output may replace."""
        return (self.vocabulary, *self.phrases) if self.vocabulary else self.phrases
