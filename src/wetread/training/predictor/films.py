"""The training films as the base model presents them to a predictor: hung, cropped, and with a view."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wetread.domain import CollectionError, Floats, Pixels
from wetread.domain.concepts import SAGITTAL
from wetread.imaging.prepare import detail_needed, prepare
from wetread.model.member import Member
from wetread.model.series import Series
from wetread.system.parallel import ordered_map
from wetread.system.progress import Progress
from wetread.training.examples import Examples, File
from wetread.training.predictor.extents import Rectangle

_SMALL_SIDE = 200


@dataclass(frozen=True)
class Films:
    """A row per film."""

    examples: Examples
    pixels: Pixels
    """Cropped and prepared."""
    crops: Sequence[Rectangle]
    is_lateral: NDArray[np.bool_]
    is_small: NDArray[np.bool_]
    """Whether it has far fewer pixels than users' films will."""
    main_features: Floats
    """From the base model's main encoder."""

    @property
    def sources(self) -> NDArray[np.intp]:
        """A number for each collection, and another for its small images, which may have been chosen differently."""
        return np.unique(self.examples.sites * 2 + self.is_small, return_inverse=True)[1]


class _Film(NamedTuple):
    file: File
    crop: Rectangle
    is_lateral: bool
    is_small: bool
    main_features: Floats


def load_films(files: Sequence[File], base: Member, side: int, progress: Progress) -> Films:
    """Decode the labelled images that the base model has findings for. Pixels lie in an unnamed temporary file."""

    def load(file: File) -> tuple[_Film, Pixels] | None:
        images = file.load(max(base.detail, detail_needed(side)))
        if len(images) != 1 or images[0].acquisition.is_volume:
            return None
        series = base.classify(Series(images))
        # What a collection says of its view outranks the classifier.
        stated = file.acquisition.view and ("lateral" if file.acquisition.view == SAGITTAL else "frontal")
        if not (view := stated or base.view_of(series)):
            return None
        pixels = series.images[0].pixels
        if pixels.shape != images[0].pixels.shape or not np.array_equal(pixels, images[0].pixels):
            file = replace(file, boxes=())  # They were drawn before it was hung.
        rows, columns = pixels.shape[:2]
        left, top, right, bottom = series.crop or (0, 0, columns, rows)
        film = _Film(
            file,
            crop=(left / columns, top / rows, right / columns, bottom / rows),
            is_lateral=view == "lateral",
            is_small=max(rows, columns) < _SMALL_SIDE,
            main_features=series.features(base.concepts.encoder)[0],
        )
        return film, prepare(pixels[top:bottom, left:right], side)

    labelled, films = [file for file in files if file.case.findings], []
    with tempfile.TemporaryFile() as store:
        for film, pixels in filter(None, progress.track(ordered_map(load, labelled), len(labelled), "Cropping")):
            films.append(film)
            store.write(pixels.tobytes())
        if not films:
            raise CollectionError("there is no labelled image of the kind that the base model has findings for")
        if lost := len(labelled) - len(films):
            progress.say(f"Left out {lost} images that are unreadable, or of a kind that has no findings.")
        store.flush()
        return Films(
            examples=Examples([film.file for film in films]),
            pixels=np.memmap(store, np.uint8, "r", shape=(len(films), side, side)),
            crops=[film.crop for film in films],
            is_lateral=np.array([film.is_lateral for film in films]),
            is_small=np.array([film.is_small for film in films]),
            main_features=np.array([film.main_features for film in films]),
        )
