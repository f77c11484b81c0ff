"""Choosing and decoding the frames that a study is read from."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import TypeVar

import numpy as np

from wetread.domain import Clinical, Frame, Image, Patient, Pixels, Skipped, Study, UnreadableError
from wetread.domain.concepts import XRAY
from wetread.imaging.identity import patient_conflict
from wetread.imaging.limitations import FOR_PROCESSING
from wetread.imaging.listing import StudySources
from wetread.imaging.prepare import is_blank, reduced
from wetread.imaging.sources import Source

Item = TypeVar("Item")

FRAMES_PER_SERIES = 5
_FRAMES_TRIED = 31
_BLANK = "the image is blank"
_RAW_COPY = "raw detector data (FOR PROCESSING) of a view that the study also has for presentation"


def load_study(study: StudySources, detail: int) -> Study:
    """Decode every radiograph and picture of a study, and a few frames of each other series.

    Args:
        study: The study's files. If their headers disagree on the patient, none is decoded, and each is skipped as
            failed with the cause.
        detail: The shortest side, in pixels, below which an image is not reduced.
    """
    files = tuple(source.name for source in study.sources)
    if conflict := patient_conflict(study.sources):
        refused = tuple(Skipped(file=file, reason=conflict, failed=True) for file in files)
        return Study(id=study.id, files=files, images=(), skipped=refused)
    loader = _Loader(detail, [source.problem for source in study.sources if source.problem])
    usable = [source for source in study.sources if not source.problem]
    scouts = [source for source in usable if source.header and source.header.is_scout]
    if len(scouts) < len(usable):
        loader.skipped += [Skipped(file=scout.name, reason="a scout view") for scout in scouts]
        usable = [source for source in usable if source not in scouts]
    raw_copies = _raw_copies(usable)
    loader.skipped += [Skipped(file=source.name, reason=_RAW_COPY) for source in raw_copies]
    usable = [source for source in usable if source not in raw_copies]
    series: dict[str, list[Source]] = defaultdict(list)
    for source in usable:
        if source.header and source.header.acquisition.modality not in (XRAY, None):
            series[source.header.series].append(source)
        else:
            loader.add_file(source, FRAMES_PER_SERIES)
    for sources in series.values():
        loader.add_series(sources)
    headers = [source.header for source in usable if source.header]
    of_images = (limitation for image in loader.images for limitation in image.acquisition.limitations)
    return Study(
        id=study.id,
        files=files,
        images=tuple(loader.images),
        skipped=tuple(loader.skipped),
        clinical=reduce(Clinical.over, (header.clinical for header in headers), Clinical()),
        patient=Patient.merged(header.patient for header in headers),
        accession_number=next((header.accession_number for header in headers if header.accession_number), ""),
        date=next((header.date for header in headers if header.date), ""),
        limitations=tuple(dict.fromkeys((*study.limitations, *of_images))),
    )


def _raw_copies(sources: Sequence[Source]) -> list[Source]:
    """Find the FOR PROCESSING images of each view that has at least as many images for presentation."""
    raw: dict[object, list[Source]] = defaultdict(list)
    presented: Counter[object] = Counter()
    for source in sources:
        if source.header:
            view = source.header.acquisition.modality, source.header.acquisition.region, source.header.view
            if FOR_PROCESSING in source.header.acquisition.limitations:
                raw[view].append(source)
            else:
                presented[view] += 1
    return [source for view, copies in raw.items() if presented[view] >= len(copies) for source in copies]


def spread(items: Sequence[Item], count: int) -> Iterator[Item]:
    """Yield `count` evenly spaced items, avoiding both ends, and then spares from between them."""
    steps = [(step + 1) / (parts + 1) for parts in (count, _FRAMES_TRIED) for step in range(parts)]
    return (items[index] for index in dict.fromkeys(int(step * len(items)) for step in steps))


@dataclass
class _Loader:
    detail: int
    skipped: list[Skipped]
    images: list[Image] = field(default_factory=list)

    def add_series(self, sources: Sequence[Source]) -> None:
        slices: dict[object, Source] = {}
        for source in sorted(sources, key=slice_order):
            assert source.header is not None
            key = (source.header.instance or source.name, source.header.position, source.header.number)
            if slices.setdefault(key, source) is not source:
                self.skipped.append(Skipped(file=source.name, reason="a duplicate"))
        ordered = list(slices.values())
        first, files_read = len(self.images), 0
        for source in spread(ordered, FRAMES_PER_SERIES):
            files_read += self.add_file(source, max(1, FRAMES_PER_SERIES // len(ordered)))
            if files_read == FRAMES_PER_SERIES:
                break
        if len(ordered) > 1:
            self.images[first:] = [
                replace(image, acquisition=replace(image.acquisition, is_volume=True)) for image in self.images[first:]
            ]

    def add_file(self, source: Source, max_frames: int) -> bool:
        try:
            images = self._frames(source, max_frames)
        except UnreadableError as error:
            self.skipped.append(Skipped(file=source.name, reason=str(error), failed=True))
            return False
        new = [image for image in images if not any(np.array_equal(image.pixels, old.pixels) for old in self.images)]
        if not new:
            self.skipped.append(Skipped(file=source.name, reason="a duplicate" if images else _BLANK))
        self.images += new
        return bool(new)

    def _frames(self, source: Source, max_frames: int) -> list[Image]:
        stack = source.open()
        series = (source.header.series or None) if source.header else None
        images = []
        for frame in spread(stack.frames, max_frames):
            pixels = reduced(stack.render(frame, "auto", self.detail), self.detail)
            if not is_blank(pixels):
                origin = Frame(file=source.name, frame=frame, series=series)
                image = Image(source=origin, pixels=pixels, acquisition=stack.acquisition, size=stack.size)
                images.append(replace(image, in_colour=partial(_in_colour, source, frame)))
            if len(images) == max_frames:
                break
        return images


def _in_colour(source: Source, frame: int) -> Pixels:
    return source.open().render(frame, "auto")


def slice_order(source: Source) -> tuple[float, float]:
    assert source.header is not None
    return source.header.position or 0, source.header.number
