"""A picture, or the chosen frames of one volume or cine, with what the model has found out about it so far."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from wetread.domain import Acquisition, Evidence, Floats, Image
from wetread.domain.reading import Correction
from wetread.imaging.prepare import Box
from wetread.model.anatomy.survey import Survey
from wetread.model.encoder import Encoder, EncoderOutput

ClassScores = Mapping[str, float]
"""The probability of each of the image classifier's labels, averaged over the frames."""


@dataclass(frozen=True, eq=False)
class Series:
    images: Sequence[Image]
    class_scores: ClassScores = field(default_factory=dict)
    crop: Box | None = None
    """Where the body part lies in the pixels, if a segmenter has found it."""
    survey: Survey | None = None
    """What the segmenter found in a chest film. `images` then holds the film as it was hung."""
    limitations: tuple[str, ...] = ()
    """Why it cannot rule a finding out, each as a clause of the technique note."""
    looks_like_child: bool = False
    _outputs: dict[tuple[Encoder, Image, Box | None], EncoderOutput] = field(default_factory=dict, repr=False)

    @property
    def acquisition(self) -> Acquisition:
        return self.images[0].acquisition

    @property
    def correction(self) -> Correction | None:
        """What was done to hang it, if anything."""
        return self.survey.hanging.correction(self.images[0].source) if self.survey and self.survey.hanging else None

    def on_source(self, evidence: Evidence) -> Evidence:
        """Return evidence that was found in these images, as it lies in the file that they came from."""
        if self.survey and self.survey.hanging:
            return self.survey.hanging.source_evidence(evidence, self.images[0].source_size)
        return evidence

    def encoded(self, encoder: Encoder) -> list[EncoderOutput]:
        """The encoder's output for each frame. It is computed when a part first asks, and shared by all parts."""
        crop = self.crop if encoder.info.cropped else None
        for image in self.images:
            if (encoder, image, crop) not in self._outputs:
                self._outputs[encoder, image, crop] = encoder(image.pixels, crop)
        return [self._outputs[encoder, image, crop] for image in self.images]

    def features(self, encoder: Encoder) -> Floats:
        """(frames, features)"""
        return np.array([output.features for output in self.encoded(encoder)])


Films = Mapping[str, Sequence[Series]]
"""The images of a study whose findings a model can judge, by view: `frontal` first, then `lateral`."""


def split_into_series(images: Sequence[Image]) -> list[Series]:
    """Frames of one volume or cine stay together; every other image stands alone."""
    groups: dict[object, list[Image]] = defaultdict(list)
    for image in images:
        acquisition, source = image.acquisition, image.source
        key = (source.series or source.file, acquisition.modality) if acquisition.is_volume else image
        groups[key].append(image)
    return [Series(group) for group in groups.values()]
