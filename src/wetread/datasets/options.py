"""How to load a collection: one value that every command passes down unchanged."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from wetread.vocabulary import Vocabulary


@dataclass(frozen=True, kw_only=True)
class LoadOptions:
    columns: Mapping[str, str] = field(default_factory=dict)
    """`--column`: the user's heading for a role, such as `{"report": "Report Text"}`."""
    vocabulary: Path | Vocabulary | None = None
    """`--vocabulary`: the findings. By default the chest's, unless the DICOM headers name another region."""
    phrases: tuple[Path, ...] = ()
    """`--phrases`: more phrases for the labeller."""

    @property
    def files(self) -> tuple[Path, ...]:
        """The files that these options name, which no output may replace."""
        return (self.vocabulary, *self.phrases) if isinstance(self.vocabulary, Path) else self.phrases
