"""Labelling reports and captions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from wetread.api.arguments import Location, as_paths

if TYPE_CHECKING:
    from wetread.domain.labels import Labels


def label(
    reports: str | Sequence[str] | Mapping[str, str] | PathLike[str], *, phrases: Sequence[Location] = ()
) -> list[Labels]:
    """The findings and concepts in one text, in several, in a mapping of ids to texts, or in the file at a `Path`.

    >>> (labels,) = label("Small left effusion. No pneumothorax.")
    >>> [(finding.name, finding.state, finding.side) for finding in labels.findings]
    [('pleural_effusion', 'present', 'left'), ('pneumothorax', 'absent', None)]
    """
    from wetread.language.labeller import Labeller, default_labeller

    if isinstance(reports, PathLike):
        from wetread.evaluation.runs import load_texts

        reports = load_texts(Path(reports))
    if not isinstance(reports, Mapping):
        reports = {
            str(number): text for number, text in enumerate([reports] if isinstance(reports, str) else reports, start=1)
        }
    labeller = Labeller(as_paths(phrases)) if phrases else default_labeller()
    return [labeller.label(text, name) for name, text in reports.items()]
