"""What a writer is given, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wetread.domain import Clinical, Floats, Sentence, WetreadError
from wetread.model.encoder import Encoder
from wetread.model.series import Films, Series
from wetread.model.writing.caption import Subject
from wetread.model.writing.grounds import Grounds

Proposal = str | Sequence[Sentence] | None
"""Free text, which is checked sentence by sentence; sentences that name their support; or nothing to say."""


class WriterError(WetreadError):
    """A writer could not give text. The next one is asked, and the reading shows this message."""


@dataclass(frozen=True)
class WriterInputs:
    films: Films
    """The study's images by view. An image that is no lateral chest film counts as frontal."""
    clinical: Clinical = Clinical()

    @property
    def first(self) -> Series:
        """The image that stands for the study."""
        return next(iter(self.films.values()))[0]

    def features(self, encoder: Encoder) -> dict[str, Floats]:
        """The mean features of each view."""
        return {
            view: np.concatenate([series.features(encoder) for series in group]).mean(axis=0)
            for view, group in self.films.items()
        }


class Writer:
    """A part that proposes text. Of a bundle's writers, the first that proposes any is used."""

    concurrency = 0
    """How many studies it can wait for at once, if it asks a server."""

    def propose_report(self, inputs: WriterInputs, grounds: Grounds) -> Proposal:
        """Propose the Findings section."""
        return None

    def propose_caption(self, inputs: WriterInputs, subject: Subject) -> Proposal:
        return None
