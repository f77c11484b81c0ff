"""Reading studies, and ranking them by how much they disagree with their reports."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from wetread.checking.disagreements import Comparison
from wetread.checking.pairing import Pair
from wetread.checking.results import Check
from wetread.datasets import Case
from wetread.datasets.text_labels import describes_images
from wetread.domain import Reading
from wetread.imaging.listing import study_at
from wetread.language.labeller import Labeller
from wetread.model.options import Options
from wetread.model.reader import Model
from wetread.system.parallel import ordered_map
from wetread.system.progress import Progress


class Ranked(NamedTuple):
    check: Check
    report: str
    pair: Pair | None = None
    reading: Reading | None = None
    """Only once it is explained. To keep every reading of a large archive would take too much memory."""


def rank(pairs: Sequence[Pair], model: Model, labeller: Labeller, progress: Progress) -> list[Ranked]:
    """Check every pair, and return them with the most worrying first and the unchecked last."""
    checks = ordered_map(lambda pair: _check(pair, model, labeller), pairs, model.workers)
    ranked = [
        Ranked(check, pair.report, pair)
        for check, pair in zip(progress.track(checks, len(pairs), "Checking"), pairs, strict=True)
    ]
    return sorted(ranked, key=lambda item: (item.check.status != "checked", -item.check.score))


def explained(ranked: Iterable[Ranked], model: Model) -> list[Ranked]:
    """Read the studies that have disagreements again, for their heat maps, which the others do not need."""

    def explain(item: Ranked) -> Ranked:
        if not item.check.disagreements or item.pair is None:
            return item
        reading = _read(item.pair, model, Options(explain=True))
        evidence = {finding.name: finding.evidence for finding in reading.findings}
        disagreements = tuple(replace(each, evidence=evidence.get(each.name)) for each in item.check.disagreements)
        return item._replace(check=replace(item.check, disagreements=disagreements), reading=reading)

    return list(ordered_map(explain, ranked, model.workers))


def written_drafts(cases: Sequence[Case], model: Model, progress: Progress) -> dict[str, str]:
    """Return the unchecked draft of the model's writer for each case's id. It is empty where that wrote none."""
    studies = (study_at(case.id, [image.path for image in case.images]) for case in cases)
    drafts = {}
    for reading in progress.track(model.stream(studies, Options(raw=True)), len(cases), "Drafting"):
        report = reading.report  # A checked one is in wetread's own wording, which stands in for the writer.
        drafts[reading.id] = (
            f"{report.findings}\n\n{report.impression}".strip() if report and not report.checked else ""
        )
    return drafts


def counts_of(checks: Iterable[Check]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for check in checks:
        counts[check.status] += 1
        counts["disagreeing"] += bool(check.disagreements)
        counts["partly_failed"] += check.has_failure and check.status == "checked"
    return counts


def _check(pair: Pair, model: Model, labeller: Labeller) -> Check:
    labels = labeller.label(pair.report)
    unchecked = Check(id=pair.case.id, status="unchecked", files=tuple(str(image.path) for image in pair.case.images))
    if not pair.report.strip():
        return replace(unchecked, reason="the study has no report")
    # "No change" describes nothing, but in a draft with no prior it is a fault.
    is_silent = not describes_images(pair.report, labels)
    if is_silent and not (pair.lacks_prior and labels.comparisons):
        return replace(unchecked, reason="the report does not describe the images")
    reading = _read(pair, model, Options())
    if not reading.findings:
        reason = reading.reason or "the model has no findings for this kind of image"
        return replace(unchecked, status="failed" if reading.has_failure else "unchecked", reason=reason)
    comparison = Comparison(reading, pair.report, labels, labeller.vocabulary)
    score, disagreements = comparison.result(lacks_prior=pair.lacks_prior)
    return Check(
        id=pair.case.id,
        score=score,
        disagreements=disagreements,
        reason=next((f"{file.file}: {file.reason}" for file in reading.skipped if file.failed), None),
        technique=reading.technique,
        files=reading.files,
    )


def _read(pair: Pair, model: Model, options: Options) -> Reading:
    return model.examine(study_at(pair.case.id, [image.path for image in pair.case.images]), options).reading
