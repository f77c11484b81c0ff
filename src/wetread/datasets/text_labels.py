"""Labels for a collection that has text and nothing else."""

import re
from dataclasses import replace

from wetread.datasets.collection import Case, Collection, Qualifiers
from wetread.domain import CollectionError
from wetread.domain.labels import Labels
from wetread.language.labeller import Labeller
from wetread.language.sections import REPORTING_SECTIONS

# Reports nearly always name or deny some finding, or call the study normal. Captions of mixed figures seldom do.
_MIN_REPORT_SHARE = 0.5
_NORMAL = re.compile(
    r"\b(?:normal|unremarkable|clear|negative|nad|wnl"
    r"|n(?:o|il) (?:acute|active|focal|(?:significant )?(?:abnormal|finding)\w*))\b",
    re.I,
)
_NOT_REPORTED = re.compile(
    r"\b(?:pending|cancell?ed|unreported|not (?:yet )?(?:reported|performed|read)|no (?:formal )?report|to follow"
    r"|non-?diagnostic|auto-?(?:reported|finali[sz]ed)|see |refer to|reported (?:with|under|separately|elsewhere)"
    r"|outside (?:study|film|image)|no (?:significant |interval )*change|unchanged)",
    re.IGNORECASE,
)
_OTHER_LANGUAGE = re.compile(
    r"\b(?:keine?[nr]?|und|ohne|sans|pas d[e']|avec|sin|senza|geen|n[aã]o|sem|ingen|bez)\b", re.I
)


def check_english(collection: Collection) -> None:
    """Refuse reports in another language, in which the labeller would know "pneumothorax" but not its denial."""
    texts = [case.report for case in collection.cases if case.report]
    if 2 * sum(bool(_OTHER_LANGUAGE.search(text)) for text in texts) > len(texts):
        raise CollectionError(
            "the reports are not in English, so their findings cannot be read. "
            "Add a column of 1 and 0 for each finding, or give that language's phrases and cues with --phrases"
        )


def label_from_text(collection: Collection, labeller: Labeller, *, are_reports: bool = False) -> None:
    """Read findings from reports, or concepts from captions. What a report does not mention counts as absent."""
    texts = [case.report for case in collection.cases]
    labels = {text: labeller.label(text) for text in dict.fromkeys(texts) if text}
    if not labels:
        return
    like_reports = [bool(labels[text].findings or _NORMAL.search(text)) for text in texts if text]
    are_reports = are_reports or sum(like_reports) >= _MIN_REPORT_SHARE * len(like_reports)
    are_reports &= any(found.findings for found in labels.values())
    for index, (case, text) in enumerate(zip(collection.cases, texts, strict=True)):
        if not text:
            continue
        found = labels[text]
        if not are_reports:
            collection.cases[index] = replace(case, concepts=found.positive_cuis, labelled_from_text=True)
        elif describes_images(text, found) and _may_show(case, labeller.vocabulary.region_cui):
            collection.cases[index] = _with_findings(case, found, labeller)
        collection.concept_names |= {concept.cui: concept.name for concept in found.concepts}
    collection.labelled_from_text = "findings" if are_reports else "concepts"


def _may_show(case: Case, region: str | None) -> bool:
    """Whether the headers allow that the case is of this region. A knee among chest films has another effusion."""
    return region is None or any(image.acquisition.region in (None, region) for image in case.images)


def describes_images(text: str, labels: Labels) -> bool:
    """Whether silence means absence. "Report to follow", "No change" and a history alone deny nothing."""
    if labels.findings:
        return True
    body = " ".join(
        text[slice(*span)]
        for section in labels.sections
        if section.name in REPORTING_SECTIONS
        for span in section.sentences
    )
    names_something = any(concept.span for concept in labels.concepts)
    return bool(_NORMAL.search(body)) or (names_something and not _NOT_REPORTED.search(body))


def _with_findings(case: Case, labels: Labels, labeller: Labeller) -> Case:
    positive = labels.positive_findings
    qualifiers = {
        mention.name: Qualifiers(
            side=mention.side, zone=mention.zone, severity=mention.severity, kinds=frozenset(mention.kinds)
        )
        for mention in labels.findings
        if mention.name in positive
    }
    return replace(
        case,
        findings={name: name in positive for name in labeller.vocabulary.findings},
        qualifiers={name: given for name, given in qualifiers.items() if given != Qualifiers()},
        labelled_from_text=True,
    )
