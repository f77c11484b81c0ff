"""`model.json`: all of a bundle but its weights."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from wetread.calibration import FindingRule, Probability, Scaling
from wetread.imaging.enhancement import USUAL_GAMMA, Enhancement

FORMAT_VERSION = 2

Choice = Literal["expected-f1", "half", "per-concept"]


class EncoderInfo(Struct, frozen=True, kw_only=True):
    name: str
    """The timm or transformers model that it started from."""
    size: Annotated[int, Meta(ge=16, le=2048)]
    preprocessing: str
    enhancement: Enhancement = "none"
    gamma: float = USUAL_GAMMA
    architecture: str | dict[str, Any] | None = None
    """A timm name or a transformers configuration, for training it further."""


class Triage(Struct, frozen=True, kw_only=True):
    """The head that says whether an image is radiology, and of what kind."""

    labels: list[str]
    least_radiology: Probability
    encoder: EncoderInfo | None = None
    """Set where triage has an encoder of its own, in `triage.onnx`."""


class Vocabulary(Struct, frozen=True, kw_only=True):
    names: dict[str, str] = {}
    """By CUI, in the order of the head's outputs."""
    facet_scaling: Scaling = Scaling()
    other_scaling: Scaling = Scaling()
    choose: Choice = "expected-f1"
    thresholds: list[Probability] = []
    """One per concept, unless they are chosen by expected F1."""


class Mixture(Struct, frozen=True, kw_only=True):
    """What is mixed into the concept head's opinion."""

    modalities: list[str] = []
    specialist_weight: Probability = 0
    neighbours: Annotated[int, Meta(ge=0)] = 0
    """How many vote; 0 if the bundle keeps none."""
    neighbour_weight: Probability = 0


class Findings(Struct, frozen=True, kw_only=True):
    rules: dict[str, FindingRule] = {}
    """By finding name, in the order of the heads' outputs."""
    for_chest_films: bool = True
    kinds: list[str] = []
    """Otherwise, the modalities and regions that the findings were learnt on."""
    located: list[str] = []
    """The findings that boxes taught it to point at."""


class ReportStyle(Struct, frozen=True, kw_only=True):
    """A collection's way of reporting. Every text here was seen in five patients or more."""

    sentences: list[str]
    phrases: list[str]
    """Noun phrases for findings."""
    impressions: list[str]
    """Normal ones, the commonest first."""
    places: dict[str, float]
    """Where in a report, from 0 to 1, each finding or organ comes up."""
    grams: list[str]
    """The outputs of the `grams` head. A word sequence that is listed again stands for its next occurrence."""
    word_cost: float


class CaptionStyle(Struct, frozen=True, kw_only=True):
    units: list[str]
    """The outputs of the `words` head."""
    names: dict[str, str]
    """The collection's own words, by CUI."""


class NeuralInfo(Struct, frozen=True, kw_only=True):
    kind: str
    writes: Literal["reports", "captions"]
    tokens: list[str]
    """A token that starts a word starts with a space."""
    views: Literal[1, 2]
    grid: Annotated[int, Meta(ge=1, le=32)]
    beam: Annotated[int, Meta(ge=1, le=32)]
    longest: Annotated[int, Meta(ge=1, le=1024)]


class Writing(Struct, frozen=True, kw_only=True):
    reports: ReportStyle | None = None
    captions: CaptionStyle | None = None
    neural: NeuralInfo | None = None
    from_neighbour: bool = False


class DataInfo(Struct, frozen=True, kw_only=True):
    layout: str
    fitted: int
    held_back: int
    fingerprint: str


class Manifest(Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    licence: str
    recipe: dict[str, Any]
    encoder: EncoderInfo
    triage: Triage
    vocabulary: Vocabulary
    mixture: Mixture = Mixture()
    findings: Findings
    writing: Writing = Writing()
    gives_back_text: bool = False
    """Whether it can reproduce text of its training data that fewer than five patients had."""
    data: list[DataInfo]
    inherited: list[DataInfo] = []
    """What its encoder had seen before, if that came from the starter or another bundle."""
    calibrated_on: DataInfo | None = None
    validation: dict[str, float] = {}
    history: list[dict[str, float]] = []
    checksums: dict[str, int] = {}
    """CRC-32 of each other file."""
