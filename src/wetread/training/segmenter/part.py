"""The `segmenter` kind of training: add a newly trained segmenter to the base model."""

import numpy as np
from msgspec.structs import replace

from wetread.model.anatomy.masks import Masks
from wetread.model.anatomy.part import SegmenterSettings
from wetread.model.anatomy.segmenter import Segmenter
from wetread.model.bundle import Bundle
from wetread.model.member import Member
from wetread.model.part import Part
from wetread.system.progress import Progress
from wetread.training.job import Job
from wetread.training.segmenter.films import Pool
from wetread.training.segmenter.fitting import TrainedSegmenter, train_segmenter
from wetread.training.segmenter.gate import fit_gate

_ADULTS_KEPT = 0.99
_MIN_CHILD_THRESHOLD, _MAX_CHILD_THRESHOLD = 0.5, 0.95


def fit_segmenter(job: Job) -> Bundle:
    """Return the base with a new segmenter. Its other parts and its calibration are kept."""
    folds = ({case.key for case in fold} for fold in (job.folds.fit, job.folds.validation))
    fit, validation = ([[case for case in c.cases if case.key in keys] for c in job.collections] for keys in folds)
    recipe = job.recipe.segmenter
    runs = [job.run(f"segmenter round {number}") for number in range(recipe.rounds)]
    return with_segmenter(job.base, train_segmenter(fit, validation, recipe, runs), recipe.size, job.progress)


def with_segmenter(base: Bundle, trained: TrainedSegmenter, size: int, progress: Progress) -> Bundle:
    """Add a trained network to a bundle, with its gate and a threshold that spares 99 in 100 validation adults."""
    graph, validation = trained.graph, trained.validation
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

    encoder = Member(base).classifier.encoder
    gate = fit_gate(trained.fitted, encoder, progress)
    # What the findings take from the ratio was fitted with them, so it outlives the network.
    earlier = next(iter(base.manifest.parts_of(SegmenterSettings)), SegmenterSettings(size=size, min_child=min_child))
    settings = replace(earlier, size=size, min_child=min_child, gate_encoder=encoder.info.id if gate else None)
    bundle = base.with_parts(Part(settings, {"gate": gate} if gate else {}, {settings.graph_file: graph}))
    return bundle.with_manifest(validation=base.manifest.validation | metrics, history=trained.history)
