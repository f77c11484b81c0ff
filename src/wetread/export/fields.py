"""A reading as titled paragraphs for people. The terminal, the HTML page and the notebook show the same ones."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import PurePath

from wetread.domain import Concept, Correction, Finding, Measurement, Reading

Field = tuple[str, str]
"""A title and its text."""

_MAX_FILES_SHOWN = 5


def draft_fields(reading: Reading) -> list[Field]:
    """Return what a reader wants first: the priority and the draft, or else the caption, or why there is neither."""
    fields: list[tuple[str, str | None]] = list(reading.header.items())
    report = reading.report
    if reading.status != "read":
        fields += [(reading.status.capitalize(), reading.reason), ("Technique", reading.technique)]
    elif report is None:
        fields += [("Caption", reading.caption), ("Technique", reading.technique)]
    else:
        if reading.priority and all(text != reading.priority.level for _, text in report.sections):
            fields.append(("Priority", reading.priority.level))  # A site's template need not have that section.
        fields += report.sections
    return _filled(fields)


def named_findings(reading: Reading) -> list[Finding]:
    """Return the present findings, then the flagged, likeliest first, without mere other names for one of them."""
    named = {finding.name: finding for finding in reading.findings if finding.state == "present" or finding.flagged}
    vocabulary = reading.context.vocabulary

    def is_repeat(name: str) -> bool:
        if vocabulary is None:
            return False
        members = vocabulary.children.get(name, ()) if vocabulary[name].sum_of_children else ()
        twins = (named[other] for other in (vocabulary[name].stand_in, *members) if other in named)
        return any(twin.state == named[name].state for twin in twins)

    kept = (finding for name, finding in named.items() if not is_repeat(name))
    return sorted(kept, key=lambda finding: (finding.flagged, -finding.probability))


def label_fields(reading: Reading) -> list[Field]:
    """Return the findings that the draft names, and the concepts, with their probabilities."""
    ranked = named_findings(reading)
    return _filled(
        [
            ("Present", _listed(finding for finding in ranked if finding.state == "present")),
            ("Flagged", _listed(finding for finding in ranked if finding.flagged)),
            ("Concepts", _listed(reading.concepts)),
            ("Suggestions", _listed(reading.suggestions)),
        ]
    )


def source_fields(reading: Reading) -> list[Field]:
    """Return the text that was removed, the measurements, and the images that were used, corrected and skipped."""
    if reading.status != "read":
        names = [file_name(file) for file in reading.files[:_MAX_FILES_SHOWN]]
        return _filled([("Files", ", ".join(names) + (", ..." if len(reading.files) > len(names) else ""))])
    return _filled(
        [
            ("Writer", None if reading.report else reading.writer_note),  # A report has it as a section.
            ("Removed", " ".join(f'"{item.text}" ({item.reason})' for item in reading.removed)),
            ("Measured", "; ".join(map(measurement_text, reading.measurements))),
            ("Corrected", "; ".join(map(_correction_text, reading.corrections))),
            ("Read from", _frames_text(reading)),
            ("Skipped", "; ".join(f"{file_name(item.file)} ({item.reason})" for item in reading.skipped)),
        ]
    )


def label_text(label: Finding | Concept) -> str:
    """Return a finding's name with its qualifiers, or a concept's with its CUI."""
    if isinstance(label, Concept):
        return f"{label.name} ({label.cui})"
    qualifiers = " ".join(filter(None, (label.severity, label.side, label.zone, label.kind)))
    return (f"{label.name} ({qualifiers})" if qualifiers else label.name).replace("_", " ")


def measurement_text(measurement: Measurement) -> str:
    return f"{measurement.name.replace('_', ' ')} {measurement.value:.2f}"


def file_name(file: str) -> str:
    return PurePath(file).name


def _filled(fields: Iterable[tuple[str, str | None]]) -> list[Field]:
    return [(title, text) for title, text in fields if text]


def _listed(labels: Iterable[Finding | Concept]) -> str:
    return "; ".join(f"{label_text(label)} {label.probability:.2f}" for label in labels)


def _correction_text(correction: Correction) -> str:
    def steps() -> Iterator[str]:
        if correction.rotation:
            yield f"rotated {correction.rotation} degrees clockwise"
        if correction.mirrored:
            yield "mirrored"
        if correction.inverted:
            yield "inverted"

    return f"{file_name(correction.file)} ({', '.join(steps())})"


def _frames_text(reading: Reading) -> str:
    frames = defaultdict(list)
    for frame in reading.frames:
        frames[frame.file].append(frame.frame)
    parts = (
        file_name(file) + ("" if numbers == [0] else f", frames {', '.join(map(str, numbers))}")
        for file, numbers in frames.items()
    )
    return "; ".join(parts) + (f" (of {len(reading.files)} files)" if len(reading.files) > len(frames) else "")
