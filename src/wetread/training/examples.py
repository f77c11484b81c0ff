"""The images that a run learns from and calibrates on: a row per picture or chosen frame."""

import hashlib
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wetread.datasets import Box, Case, CaseImage, Collection
from wetread.datasets.leaks import file_digests
from wetread.datasets.splits import VALID_SHARE, group_position, is_held_back
from wetread.domain import Acquisition, CollectionError, Floats, Image, Pixels, UsageError
from wetread.imaging.listing import study_at
from wetread.imaging.prepare import detail_needed, prepare
from wetread.imaging.studies import load_study
from wetread.model.encoder import Encoder
from wetread.model.manifest import EncoderInfo
from wetread.model.writing.writer import stacked
from wetread.storage.folders import IMAGE_SUFFIX, walk_files
from wetread.system.parallel import ordered_map
from wetread.system.progress import Progress
from wetread.training.cache import feature_cache

NOT_RADIOLOGY = -1
"""The site of photographs and documents."""


@dataclass(frozen=True)
class File:
    case: Case
    site: int
    """Which of the collections it came from."""
    path: Path
    digest: str
    acquisition: Acquisition
    boxes: tuple[Box, ...] = ()
    frames: int = 1


class Examples:
    def __init__(self, files: Sequence[File]) -> None:
        self.files = files
        self.rows = [file for file in files for _ in range(file.frames)]
        self.held_back = np.array([is_held_back(row.case) for row in self.rows], bool)
        self.sites = np.array([row.site for row in self.rows], int)
        if (self.sites == NOT_RADIOLOGY).all():
            raise CollectionError(
                "there is no readable image outside the test split; `wetread inspect` shows what was dropped"
            )

    def fingerprint(self, site: int) -> str:
        """A hash of the images, labels and folds, from which none of them can be recovered."""
        lines = (
            (file.digest, is_held_back(case), sorted(case.concepts or ()), sorted(case.findings.items()), case.text)
            for file in self.files
            if file.site == site
            for case in [file.case]
        )
        return hashlib.sha256(repr(sorted(lines)).encode()).hexdigest()


def usable_files(collections: Sequence[Collection], not_radiology: str | None, progress: Progress) -> list[File]:
    """Every image outside the test splits, less those whose patient, article or picture is in a later fold."""
    cases = [(site, case) for site, collection in enumerate(collections) for case in collection.cases]
    cases += [(NOT_RADIOLOGY, case) for case in _unlabelled_cases(Path(not_radiology))] if not_radiology else []
    digests = file_digests([case for _, case in cases])

    def marks(case: Case) -> list[str]:
        return [case.group, *(digests[image.path] for image in case.images if image.path in digests)]

    def fold(case: Case) -> int:
        return 2 if case.split == "test" else int(is_held_back(case))

    last_fold = {mark: fold(case) for _, case in sorted(cases, key=lambda item: fold(item[1])) for mark in marks(case)}
    candidates = [(site, case) for site, case in cases if case.split != "test"]
    kept = [(site, case) for site, case in candidates if all(last_fold[mark] == fold(case) for mark in marks(case))]
    if leaked := len(candidates) - len(kept):
        progress.say(f"Left out {leaked} cases that share a patient, article or picture with held-back or test data.")
    return [
        File(case, site, image.path, digests.get(image.path, ""), image.acquisition, image.boxes)
        for site, case in kept
        for image in case.images
    ]


def _unlabelled_cases(folder: Path) -> list[Case]:
    if not folder.is_dir():
        raise UsageError(f"the recipe's not_radiology folder, {folder}, does not exist")
    paths = [path for path in walk_files(folder) if IMAGE_SUFFIX.search(path.name)]
    # Crops of one photograph share the part of their name before "--".
    groups = [f"not-radiology:{path.stem.split('--')[0]}" for path in paths]
    return [
        Case(
            id=path.stem,
            group=group,
            images=(CaseImage(path),),
            split="valid" if group_position(group) < VALID_SHARE else "train",
        )
        for path, group in zip(paths, groups, strict=True)
    ]


def decode_pixels(files: Sequence[File], info: EncoderInfo, progress: Progress) -> tuple[Examples, Pixels]:
    """The readable files, and their prepared pixels, kept in an unnamed temporary file to spare memory."""
    size = info.size

    def decode(file: File) -> tuple[NDArray[Any], bool]:
        return _per_frame(
            file, detail_needed(size), lambda image: prepare(image.pixels, size, info.enhancement, info.gamma)
        )

    outcomes = []
    with tempfile.TemporaryFile() as store:
        for pixels, is_volume in progress.track(ordered_map(decode, files), len(files), "Decoding"):
            store.write(pixels.tobytes())
            outcomes.append((len(pixels), is_volume))
        examples = _readable(files, outcomes, progress)
        store.flush()
        return examples, np.memmap(store, np.uint8, "r", shape=(len(examples.rows), size, size))


def encode(
    files: Sequence[File],
    encoder: Callable[[Pixels], Floats],
    *,
    key: str,
    detail: int,
    progress: Progress,
    workers: int = 0,
) -> tuple[Examples, Floats]:
    """The readable files and their features, of which only those not yet cached under `key` are computed."""
    with feature_cache(key) as cache:
        found = {file.digest: cached for file in files if (cached := cache.get(file.digest))}
        missing = list({file.digest: file for file in files if file.digest not in found}.values())
        progress.say(f"Encoding {len(missing)} images; {len(found)} are cached.")
        computed = ordered_map(
            lambda file: _per_frame(file, detail, lambda image: encoder(image.pixels)), missing, workers
        )
        for result, file in zip(progress.track(computed, len(missing), "Encoding"), missing, strict=True):
            found[file.digest] = result
            if len(result[0]):
                cache.put(file.digest, *result)
    results = [found[file.digest] for file in files]
    examples = _readable(files, [(len(features), is_volume) for features, is_volume in results], progress)
    return examples, np.concatenate([features for features, _ in results if len(features)])


def encode_with(
    files: Sequence[File], graph: bytes, info: EncoderInfo, progress: Progress, device: str = "cpu"
) -> tuple[Examples, Floats]:
    """The same, by a bundle's encoder."""
    encoder = Encoder(graph, info, device)
    key = _cache_key(graph, info)
    return encode(
        files,
        lambda pixels: encoder(pixels).features,
        key=key,
        detail=encoder.detail,
        progress=progress,
        workers=encoder.workers,
    )


def encode_regions(
    files: Sequence[File], graph: bytes, info: EncoderInfo, grid: int, progress: Progress, device: str = "cpu"
) -> tuple[Examples, Floats, Floats]:
    """The features, and each image's vector and regions as a neural writer takes them."""
    encoder = Encoder(graph, info, device)
    if not encoder.has_regions:
        raise UsageError("this encoder is of bundle format 1, which has no regions; train it again")

    def both(pixels: Pixels) -> Floats:
        sight = encoder(pixels)
        return np.concatenate([sight.features, stacked(sight, grid).ravel()])

    key = f"{_cache_key(graph, info)} {grid}"
    examples, joined = encode(files, both, key=key, detail=encoder.detail, progress=progress, workers=encoder.workers)
    width = len(encoder(np.zeros((info.size, info.size), np.uint8)).features)
    return examples, joined[:, :width].copy(), joined[:, width:].reshape(len(joined), 1 + grid**2, -1)


def _cache_key(graph: bytes, info: EncoderInfo) -> str:
    return f"{hashlib.sha256(graph).hexdigest()} {info.size} {info.preprocessing} {info.enhancement} {info.gamma}"


def _per_frame(file: File, detail: int, work: Callable[[Image], NDArray[Any]]) -> tuple[NDArray[Any], bool]:
    images = load_study(study_at(file.case.id, [file.path]), detail).images
    return np.array([work(image) for image in images]), any(image.acquisition.is_volume for image in images)


def _readable(files: Sequence[File], outcomes: Sequence[tuple[int, bool]], progress: Progress) -> Examples:
    readable = [
        replace(file, frames=frames, acquisition=replace(file.acquisition, is_volume=is_volume))
        for file, (frames, is_volume) in zip(files, outcomes, strict=True)
        if frames
    ]
    if lost := len(files) - len(readable):
        progress.say(f"Left out {lost} blank or unreadable images; `wetread read` gives the reason for each.")
    return Examples(readable)
