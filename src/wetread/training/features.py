"""Running a model or an encoder over training files, with the results cached between runs."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import msgspec
import numpy as np

from wetread.domain import Floats, Image, Pixels
from wetread.model.classifier import CLASSES, class_scores
from wetread.model.encoder import Encoder
from wetread.model.member import Member
from wetread.model.predictors.base import Prediction, score_matrix
from wetread.model.series import ClassScores, Series
from wetread.model.writing.neural_writer import image_tokens
from wetread.system.parallel import ordered_map
from wetread.system.progress import Progress
from wetread.training.cache import FileResult, Frame, feature_cache
from wetread.training.examples import Examples, File, readable

_CLASSES_KEY = "class scores"  # No encoder's id has a space.


@dataclass(frozen=True)
class Observations:
    """What a model makes of each row of some examples, before calibration."""

    examples: Examples
    class_scores: Sequence[ClassScores]
    views: Sequence[str | None]
    """The view as which each row is judged, or None if the model has no findings for it."""
    predictions: Sequence[Prediction]
    features: Mapping[str, Floats]
    """By encoder. One that is only for the findings has zeros in the rows that are not judged."""

    def scores(self, findings: Sequence[str]) -> Floats:
        """(rows, findings), with 0 where there is none."""
        return score_matrix(self.predictions, findings)


def observe(files: Sequence[File], member: Member, progress: Progress) -> Observations:
    """Classify, hang, encode and predict for each readable file, by the same steps as reading does."""
    for_all = {member.classifier.encoder, member.concepts.encoder}

    def frame_of(image: Image) -> Frame:
        series = member.classify(Series([image]))
        view = member.view_of(series)
        encoders = {name: encoder for name, encoder in member.encoders.items() if view or encoder in for_all}
        vectors = {name: series.features(encoder)[0] for name, encoder in encoders.items()}
        vectors[_CLASSES_KEY] = np.array([series.class_scores[label] for label in CLASSES])
        return Frame.of(vectors, view, member.predict(series, view) if view else Prediction())

    workers = member.classifier.encoder.workers
    examples, frames = _run_cached(files, frame_of, _member_key(member), member.detail, progress, workers)
    return Observations(
        examples,
        [class_scores(row) for row in _stacked(frames, _CLASSES_KEY)],
        [frame.view for frame in frames],
        [frame.prediction for frame in frames],
        {name: _stacked(frames, name) for name in member.encoders},
    )


def encode(
    files: Sequence[File],
    network: Callable[[Pixels], Floats],
    *,
    key: str,
    detail: int,
    progress: Progress,
    workers: int = 0,
) -> tuple[Examples, Floats]:
    """The readable files and a vector for each row. Only those that are not yet cached under `key` are computed."""
    examples, frames = _run_cached(
        files, lambda image: Frame.of({"": network(image.pixels)}), key, detail, progress, workers
    )
    return examples, _stacked(frames, "")


def encode_features(files: Sequence[File], encoder: Encoder, progress: Progress) -> Floats:
    """The encoder's features for each row of these files, which must all be readable."""
    return encode_readable(files, encoder, progress)[1]


def encode_readable(files: Sequence[File], encoder: Encoder, progress: Progress) -> tuple[Examples, Floats]:
    """The readable files, and the encoder's features for each of their rows."""
    key, detail, workers = _encoder_key(encoder), encoder.detail, encoder.workers
    return encode(
        files, lambda pixels: encoder(pixels).features, key=key, detail=detail, progress=progress, workers=workers
    )


def encode_tokens(files: Sequence[File], encoder: Encoder, grid: int, progress: Progress) -> Floats:
    """(rows, tokens, channels): each image as a neural writer takes it."""

    def flat_tokens(pixels: Pixels) -> Floats:
        return image_tokens(encoder(pixels), grid).ravel()

    key = f"{_encoder_key(encoder)} {grid}"
    _, flat = encode(files, flat_tokens, key=key, detail=encoder.detail, progress=progress, workers=encoder.workers)
    return flat.reshape(len(flat), 1 + grid**2, -1)


def _run_cached(
    files: Sequence[File], frame_of: Callable[[Image], Frame], key: str, detail: int, progress: Progress, workers: int
) -> tuple[Examples, list[Frame]]:
    def result_of(file: File) -> FileResult:
        images = file.load(detail)
        return FileResult([frame_of(image) for image in images], any(image.acquisition.is_volume for image in images))

    with feature_cache(key) as cache:
        found = {file.digest: cached for file in files if (cached := cache.get(file.digest))}
        missing = list({file.digest: file for file in files if file.digest not in found}.values())
        progress.say(f"Encoding {len(missing)} images; {len(found)} are cached.")
        computed = ordered_map(result_of, missing, workers)
        for result, file in zip(progress.track(computed, len(missing), "Encoding"), missing, strict=True):
            found[file.digest] = result
            if result.frames:
                cache.put(file.digest, result)
    results = [found[file.digest] for file in files]
    examples = readable(files, [(len(result.frames), result.is_volume) for result in results], progress)
    return examples, [frame for result in results for frame in result.frames]


def _stacked(frames: Sequence[Frame], name: str) -> Floats:
    vectors = {row: frame.vector(name) for row, frame in enumerate(frames) if name in frame.vectors}
    stacked = np.zeros((len(frames), max(map(len, vectors.values()), default=0)), np.float32)
    for row, vector in vectors.items():
        stacked[row] = vector
    return stacked


def _encoder_key(encoder: Encoder) -> str:
    return f"{hashlib.sha256(encoder.graph).hexdigest()} {encoder.info.input_settings}"


def _member_key(member: Member) -> str:
    """A hash of all that `observe` depends on. Thresholds are no part of it, so a calibrated model shares the cache."""
    findings = member.manifest.findings
    digest = hashlib.sha256(repr((bool(findings.rules), findings.for_chest_films, findings.kinds)).encode())
    for name, part in member.bundle.parts.items():
        if member.parts[name] is not member.concepts:
            digest.update(msgspec.json.encode(part.settings))
            for file in part.settings.file_names():
                digest.update(part.files[file])
            for _, head in sorted(part.heads.items()):
                digest.update(head.weight.tobytes() + head.bias.tobytes())
    return digest.hexdigest()
