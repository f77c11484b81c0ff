"""The segmenter as a part of a model: it hangs and crops chest films, and measures the cardiothoracic ratio."""

from dataclasses import replace
from typing import Annotated

from msgspec import Meta, field

from wetread.calibration import Probability
from wetread.domain.concepts import AP, CHEST, PA, XRAY
from wetread.model.anatomy.cropping import area, blanked_outside
from wetread.model.anatomy.measuring import ratio_on_source
from wetread.model.anatomy.segmenter import Segmenter
from wetread.model.anatomy.survey import NOT_UPRIGHT, PARTIAL, Survey, survey
from wetread.model.classifier import ImageClassifier, chest_view_of, may_be_radiograph
from wetread.model.encoder import Encoder
from wetread.model.part import Head, LoadContext, Part, PartId, PartSettings
from wetread.model.predictors.base import Prediction
from wetread.model.series import Series

_MIN_GATE_LOGIT = -2
_MIN_CHEST = 0.4
_MAX_FILM_SHARE = 0.8
"""A film that fills less of what the encoders would be shown has its surroundings blanked."""
_MIN_PA_SHARE = 0.5


class SegmenterSettings(PartSettings, frozen=True, kw_only=True, tag="segmenter"):
    id: PartId = "segmenter"
    size: Annotated[int, Meta(ge=32, le=2048)]
    min_child: Probability
    """A film that is at least this likely to be a child's is taken for one."""
    gate_encoder: PartId | None = None
    """The encoder on whose features the `gate` head picks the pictures to segment. Without one, all are segmented."""
    ratio_weights: dict[str, float] = field(default_factory=dict)
    """A finding's score gains its weight times how far a measured ratio lies above `ratio_centre`."""
    ratio_centre: float = 0.5

    @property
    def graph_file(self) -> str:
        return f"{self.id}.onnx"

    def file_names(self) -> tuple[str, ...]:
        return (self.graph_file,)

    def head_sizes(self) -> dict[str, int]:
        return {"gate": 1} if self.gate_encoder else {}

    def encoder_ids(self) -> tuple[str, ...]:
        return (self.gate_encoder,) if self.gate_encoder else ()

    def load(self, part: Part, context: LoadContext) -> "ChestAnatomy":
        gate = (context.encoders[self.gate_encoder], part.heads["gate"]) if self.gate_encoder else None
        return ChestAnatomy(self, Segmenter(part.files[self.graph_file], self.size, context.device), gate)


class ChestAnatomy:
    """A `Hanger` and a `Predictor`."""

    def __init__(self, settings: SegmenterSettings, segmenter: Segmenter, gate: tuple[Encoder, Head] | None) -> None:
        self.settings, self._segmenter, self._gate = settings, segmenter, gate

    def hang(self, series: Series, classifier: ImageClassifier) -> Series:
        """Return a chest film hung, with its crop. Pixels change only if the classifier then sees a chest film."""
        scores, image = series.class_scores, series.images[0]
        is_known = chest_view_of(series) is not None
        if not (is_known or self._may_be_chest_film(series)):
            return series
        found = survey(image.pixels, self._segmenter, mirrored=image.orientation.is_mirrored, is_chest=is_known)
        if found is None:
            return series

        hung = found.hanging.hang(image) if found.hanging else image
        if area(found.film) < _MAX_FILM_SHARE * area(series.encoded(classifier.encoder)[0].content):
            hung = replace(hung, pixels=blanked_outside(hung.pixels, found.film))
        changed = series if hung is image else classifier.classify(Series([hung]))
        if chest_view_of(changed):
            return self._surveyed(changed, found)
        if found.hanging:
            return replace(series, limitations=(NOT_UPRIGHT,))
        if is_known:
            return self._surveyed(series, found)
        # A film of the spine or a shoulder also shows part of the chest, and is none the worse for it.
        limitations = tuple(limit for limit in found.limitations if limit != PARTIAL or scores[CHEST] >= _MIN_CHEST)
        return replace(series, limitations=limitations)

    def predict(self, series: Series, view: str) -> Prediction:
        """Measure the ratio, on a PA film with plausible masks. An AP film magnifies the heart."""
        ratio = ratio_on_source(series.images[0], series.survey) if series.survey and _is_pa(series) else None
        if view != "frontal" or ratio is None:
            return Prediction()
        excess = ratio.value - self.settings.ratio_centre
        scores = {name: weight * excess for name, weight in self.settings.ratio_weights.items()}
        return Prediction(scores=scores, measurements=(ratio,))

    def _may_be_chest_film(self, series: Series) -> bool:
        if not may_be_radiograph(series.acquisition):
            return False
        if series.acquisition.modality == XRAY or not self._gate:
            return True
        encoder, head = self._gate
        return bool(head(series.features(encoder))[0, 0] >= _MIN_GATE_LOGIT)

    def _surveyed(self, series: Series, found: Survey) -> Series:
        if chest_view_of(series) == "lateral":
            found = replace(found, masks=None, child=0)
        is_child = found.child >= self.settings.min_child
        return replace(series, survey=found, crop=found.crop, limitations=found.limitations, looks_like_child=is_child)


def _is_pa(series: Series) -> bool:
    acquisition, scores = series.acquisition, series.class_scores
    if acquisition.view or acquisition.has_other_view:
        return acquisition.view == PA
    return scores[PA] >= _MIN_PA_SHARE * (scores[PA] + scores[AP])
