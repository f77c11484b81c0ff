"""Running a model on a split and scoring it, beside two baselines that do not read the image."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from wetread.datasets import SPLITS, Case, Collection
from wetread.datasets.inventory import split_named_in
from wetread.domain import CollectionError, OperatingPoint, Reading, UsageError
from wetread.evaluation.baselines import best_constant, shuffled
from wetread.evaluation.items import Claim, Item
from wetread.evaluation.measures import Scorecard
from wetread.evaluation.protocols import Protocol
from wetread.evaluation.run_records import item_of
from wetread.evaluation.scoring import Settings, score_items
from wetread.imaging.listing import study_at
from wetread.model.options import Options
from wetread.model.reader import Model
from wetread.system.progress import Progress


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    collection: Collection
    split: str
    operating_point: OperatingPoint
    settings: Settings
    cases: Sequence[Case]
    readings: Sequence[Reading]
    references: Sequence[Item]
    predictions: Sequence[Item]
    cards: dict[str, Scorecard]
    """`model`, `constant` and `shuffled`."""

    @cached_property
    def scores(self) -> dict[str, Any]:
        """As `score` gives them, with the baselines' scores under `constant_` and `shuffled_`."""
        result: dict[str, Any] = {
            "protocol": self.settings.protocol,
            "layout": self.collection.layout,
            "split": self.split,
            "operating_point": self.operating_point,
            "items": len(self.cases),
            "dropped": len(self.collection.dropped),
            **{status: sum(reading.status == status for reading in self.readings) for status in ("declined", "failed")},
            **self.cards["model"].flat(),
        }
        for baseline in ("constant", "shuffled"):
            scores = self.cards[baseline].flat()
            result |= {
                f"{baseline}_{key}": value
                for key, value in scores.items()
                if key in result and not key.endswith("_note")
            }
        return result


def usual_protocol(collection: Collection) -> Protocol:
    if collection.layout.startswith("IU X-Ray"):
        return "r2gen"
    return "coco" if any(case.findings for case in collection.cases) else "imageclef"


def evaluate(
    model: Model,
    collection: Collection,
    settings: Settings,
    split: str,
    options: Options,
    progress: Progress,
) -> Evaluation:
    """A study that is declined or fails stays in, with an empty answer."""
    cases = cases_of(collection, split)
    readings = read_cases(model, cases, options, progress)
    references, settings = references_of(cases), settings_for(collection, cases, settings)
    predictions = [item_of(reading.to_dict()) for reading in readings]
    # Chosen on the training split, as a real system's answer would be.
    constant = best_constant(settings.training or references, prefer_report=True)
    runs = {
        "model": predictions,
        "constant": [replace(constant, id=case.id) for case in cases],
        "shuffled": shuffled(predictions),
    }
    return Evaluation(
        collection=collection,
        split=split_named_in(split) or split,
        operating_point=options.operating_point,
        settings=settings,
        cases=cases,
        readings=readings,
        references=references,
        predictions=predictions,
        cards={system: score_items(references, run, settings) for system, run in runs.items()},
    )


def cases_of(collection: Collection, split: str) -> list[Case]:
    name = split_named_in(split)
    if name is None:
        raise UsageError(f"unknown split '{split}'; choose from {', '.join(SPLITS)}")
    cases = collection.split(name)
    if not cases:
        raise CollectionError(f"the collection has no case in its {name} split; `wetread inspect` shows what it has")
    return cases


def read_cases(model: Model, cases: Sequence[Case], options: Options, progress: Progress) -> list[Reading]:
    studies = (study_at(case.id, (image.path for image in case.images)) for case in cases)
    return list(progress.track(model.stream(studies, options), len(cases), "Reading"))


def settings_for(collection: Collection, cases: Sequence[Case], settings: Settings) -> Settings:
    manual = [Item(case.id, concepts=case.manual_concepts) for case in cases]
    return replace(
        settings,
        training=references_of(collection.split("train")) or None,
        manual=manual if any(item.concepts for item in manual) else None,
        images={case.id: case.images[0].path for case in cases},
    )


def references_of(cases: Sequence[Case]) -> list[Item]:
    names = list(dict.fromkeys(name for case in cases for name in case.findings))
    states = {True: Claim("present"), False: Claim("absent"), None: Claim(None)}
    return [
        Item(
            case.id,
            concepts=case.concepts,
            caption=case.text or None,
            findings={name: states[case.findings.get(name)] for name in names} or None,
        )
        for case in cases
    ]
