"""The pictures that the segmenter learns from, decoded and sorted into pools by what each can teach."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image as Pil

from wetread.datasets.collection import Anatomy, Case, CaseImage
from wetread.domain import CollectionError, Pixels
from wetread.domain.concepts import AP, CHEST, PA, SAGITTAL, XRAY, facet_value
from wetread.imaging.listing import study_at
from wetread.imaging.prepare import Box, content_box, reduced
from wetread.imaging.studies import load_study
from wetread.model.anatomy.masks import ORGANS, Masks
from wetread.model.anatomy.segmenter import Layout
from wetread.system.parallel import ordered_map
from wetread.system.progress import Progress
from wetread.training.segmenter import targets

Pool = Literal["hearts", "lungs", "adults", "children", "children_elsewhere", "laterals", "others"]
"""`hearts` have masks of all three organs, and `lungs` a mask or boxes of the lungs. `children` come from the same
collections as adults. `children_elsewhere` come from a collection of children alone, whose look gives them away."""

Pools = dict[Pool, list["Film"]]

# Teenagers' chests look like adults', so the network is taught nothing about their age.
_MAX_CHILD_AGE, _MIN_ADULT_AGE = 12, 18


@dataclass(frozen=True, eq=False)
class Film:
    """An upright, positive picture without its borders, squeezed to a square, with what is known of it."""

    picture: Pil.Image
    layout: Layout
    is_child: bool | None = None
    target: "Pixels | None" = None
    has_boxes_only: bool = False


def load_pools(
    cases: Sequence[Sequence[Case]], side: int, max_per_pool: int, children: Path | None, progress: Progress
) -> Pools:
    """Decode the pictures of these cases.

    Args:
        cases: The cases of each collection.
        side: The side of the square that each picture is kept at.
        max_per_pool: The most unmarked pictures that one collection gives to one pool.
        children: A folder that holds only children's films.
        progress: Where to report.
    """
    found: dict[tuple[int, Pool], list[tuple[Case, CaseImage]]] = defaultdict(list)
    for site, site_cases in enumerate(cases):
        for case, image in ((each, image) for each in site_cases for image in each.images):
            if pool := _pool_of(case, image, children):
                found[site, pool].append((case, image))
    chosen = []
    for (_, pool), members in found.items():
        count = len(members) if pool in ("hearts", "lungs") else min(len(members), max_per_pool)
        chosen += [(pool, *members[index * len(members) // count]) for index in range(count)]

    pools: Pools = defaultdict(list)
    films = ordered_map(lambda choice: _decode(*choice, side), chosen)
    for (pool, _, _), film in zip(chosen, progress.track(films, len(chosen), "Decoding"), strict=True):
        if film:
            pools["hearts" if film.target is not None and targets.has_heart(film.target) else pool].append(film)
    return dict(pools)


def _pool_of(case: Case, image: CaseImage, children: Path | None) -> Pool | None:
    acquisition = image.acquisition
    if image.anatomy and any(image.anatomy):
        return "lungs"
    if case.concepts and not acquisition.region:
        # A caption's concepts are too rough to say that a figure is a frontal chest film, but can say that it is not.
        modalities, regions = ({facet_value(cui, facet) for cui in case.concepts} for facet in ("modality", "region"))
        is_other_modality = XRAY not in modalities and any(modalities)
        return "others" if is_other_modality or (CHEST not in regions and any(regions)) else None
    if acquisition.region == CHEST and acquisition.view == SAGITTAL:
        return "laterals"
    if children and image.path.resolve().is_relative_to(children):
        return "children_elsewhere"
    if acquisition.region == CHEST or acquisition.view in (AP, PA):
        return "children" if case.age is not None and case.age <= _MAX_CHILD_AGE else "adults"
    return None


def _decode(pool: Pool, case: Case, image: CaseImage, side: int) -> Film | None:
    study = load_study(study_at(case.id, [image.path]), side)
    if not study.images:
        return None
    grey = reduced(study.images[0].pixels, side)
    content = content_box(grey)
    picture = Pil.fromarray(grey).resize((side, side), Pil.Resampling.BILINEAR, content)
    if pool == "others":
        return Film(picture, "other")
    if pool == "laterals":
        return Film(picture, "lateral")
    if image.anatomy and any(image.anatomy):
        target = _target(image.anatomy, grey.shape, content, side)
        return Film(picture, "frontal", target=target, has_boxes_only=not image.anatomy.mask)
    is_teenager = case.age is not None and _MAX_CHILD_AGE < case.age < _MIN_ADULT_AGE
    return Film(picture, "frontal", is_child=None if is_teenager else pool != "adults")


def _target(anatomy: Anatomy, shape: tuple[int, ...], content: Box, side: int) -> Pixels:
    height, width = shape
    if anatomy.mask:
        labels = _read_mask(anatomy.mask).resize((width, height), Pil.Resampling.NEAREST)
    else:
        labels = Pil.new("L", (width, height))
        for name, x, y, w, h in anatomy.lung_boxes:
            corners = round(x * width), round(y * height), round((x + w) * width), round((y + h) * height)
            labels.paste(ORGANS.index(name) + 1, corners)
    masks = Masks.from_labels(np.asarray(labels.resize((side, side), Pil.Resampling.NEAREST, content)))
    if not masks.right_lung.area or not masks.left_lung.area:
        raise CollectionError(f"{anatomy.mask or 'a pair of boxes'} does not mark both lungs, as 1 and 2")
    return targets.from_masks(masks) if anatomy.mask else targets.from_boxes(masks)


def _read_mask(path: Path) -> Pil.Image:
    try:
        with Pil.open(path) as mask:
            # A palette's indices are the labels, whatever colours they stand for.
            return Pil.fromarray(np.asarray(mask if mask.mode == "P" else mask.convert("L")))
    except OSError as error:
        raise CollectionError(f"{path}: the mask cannot be read") from error
