"""A collection's labels under the names of a vocabulary."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import msgspec

from wetread.datasets.collection import Case, Collection
from wetread.vocabulary import Vocabulary


def shows_another_region(collection: Collection, vocabulary: Vocabulary) -> bool:
    """Whether the DICOM headers name a body region for most cases, and next to never the vocabulary's."""
    regions = Counter(case.images[0].acquisition.region for case in collection.cases)
    unknown = regions.pop(None, 0)
    return regions.total() > unknown and regions[vocabulary.region_cui] * 20 < regions.total()


def name_findings(collection: Collection, vocabulary: Vocabulary) -> None:
    """Give labels the vocabulary's names, and the collection a vocabulary that has an entry for each label."""
    labels = dict.fromkeys(label for case in collection.cases for label in case.findings)
    vocabulary = vocabulary.with_findings(labels)
    classes = tuple(dict.fromkeys(map(vocabulary.name_of, collection.classes)))
    if len(classes) > 1 and set(classes).isdisjoint(name for group in vocabulary.exclusive for name in group):
        vocabulary = msgspec.structs.replace(
            vocabulary.with_findings(classes), exclusive=(*vocabulary.exclusive, classes)
        )
    collection.vocabulary = vocabulary
    names = {label: vocabulary.name_of(label) for label in labels}
    cases, collection.cases = collection.cases, []
    for case in cases:
        findings = _completed(case.findings, names, vocabulary)
        if any(sum(findings.get(name, False) for name in group) > 1 for group in vocabulary.exclusive):
            collection.drop(case.id, "it has more than one of the classes that exclude each other")
        else:
            collection.cases.append(case if findings == case.findings else _renamed(case, findings, vocabulary))


def _completed(labels: Mapping[str, bool], names: Mapping[str, str], vocabulary: Vocabulary) -> dict[str, bool]:
    findings: dict[str, bool] = {}
    for label, is_true in labels.items():
        findings[names[label]] = is_true or findings.get(names[label], False)
    for group in vocabulary.exclusive:
        if any(findings.get(name) for name in group):
            findings = dict.fromkeys(group, False) | findings
    for parent, children in vocabulary.children.items():
        if parent in findings and not any(parent in group for group in vocabulary.exclusive):
            findings[parent] |= any(findings.get(child) for child in children)
    return findings


def _renamed(case: Case, findings: Mapping[str, bool], vocabulary: Vocabulary) -> Case:
    images = tuple(
        replace(image, boxes=tuple(box._replace(finding=vocabulary.name_of(box.finding)) for box in image.boxes))
        for image in case.images
    )
    qualifiers = {vocabulary.name_of(label): given for label, given in case.qualifiers.items()}
    return replace(case, findings=findings, qualifiers=qualifiers, images=images)
