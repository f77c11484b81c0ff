"""The `segmenter` kind of training: add a newly trained segmenter to the base model."""

import numpy as np

from wetread.model.anatomy.masks import Masks
from wetread.model.anatomy.part import SegmenterSettings
from wetread.model.anatomy.segmenter import Segmenter
from wetread.model.bundle import Bundle
from wetread.model.part import Part
from wetread.training.job import Job
from wetread.training.segmenter.films import Pool, Pools
from wetread.training.segmenter.fitting import train_segmenter

_ADULTS_KEPT = 0.99
_MIN_CHILD_THRESHOLD, _MAX_CHILD_THRESHOLD = 0.5, 0.95


def fit_segmenter(job: Job) -> Bundle:
    """Return the base with a new segmenter. Its other parts and its calibration are kept."""
    folds = ({case.key for case in fold} for fold in (job.folds.fit, job.folds.validation))
    fit, validation = ([[case for case in c.cases if case.key in keys] for c in job.collections] for keys in folds)
    recipe = job.recipe.segmenter
    runs = [job.run(f"segmenter round {number}") for number in range(recipe.rounds)]
    trained = train_segmenter(fit, validation, recipe, runs)
    return with_segmenter(job.base, trained.graph, recipe.size, trained.validation).with_manifest(
        history=trained.history
    )


def with_segmenter(base: Bundle, graph: bytes, size: int, validation: Pools) -> Bundle:
    """Add a trained network to a bundle, with a threshold for children that spares 99 in 100 validation adults."""
    segmenter = Segmenter(graph, size)
    pools: tuple[Pool, ...] = ("adults", "children", "children_elsewhere")
    seen = {
        pool: [segmenter(np.asarray(film.picture)) for film in validation.get(pool, ()) if film.is_child is not None]
        for pool in pools
    }
    highest_adult = np.quantile([each.child for each in seen["adults"]] or [0], _ADULTS_KEPT)
    min_child = round(float(np.clip(highest_adult, _MIN_CHILD_THRESHOLD, _MAX_CHILD_THRESHOLD)), 3)
    metrics = {}
    for pool, outputs in seen.items():
        if outputs:
            plausible = [Masks.from_logits(each.organs, size).has_plausible_lungs for each in outputs]
            metrics[f"{pool}_with_plausible_lungs"] = round(float(np.mean(plausible)), 4)
            metrics[f"{pool}_taken_for_children"] = round(float(np.mean([o.child >= min_child for o in outputs])), 4)

    earlier = next(iter(base.manifest.parts_of(SegmenterSettings)), SegmenterSettings(size=size, min_child=min_child))
    settings = SegmenterSettings(
        size=size, min_child=min_child, ratio_weights=earlier.ratio_weights, ratio_centre=earlier.ratio_centre
    )
    bundle = base.with_parts(Part(settings, files={settings.graph_file: graph}))
    return bundle.with_manifest(validation=base.manifest.validation | metrics)
