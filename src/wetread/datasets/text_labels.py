"""Labels for a collection that has text and nothing else."""

from dataclasses import replace

from wetread.datasets.collection import Collection
from wetread.language.labeller import Labeller

# Reports nearly always name or deny some finding; captions of mixed figures seldom do.
_LEAST_REPORT_SHARE = 0.5


def label_from_text(collection: Collection, labeller: Labeller) -> None:
    """Findings from reports, or concepts from captions. What a report does not mention counts as absent."""
    labels = {text: labeller.label(text) for text in {case.text for case in collection.cases} if text}
    if not labels:
        return
    mentions = [bool(labels[case.text].findings) for case in collection.cases if case.text]
    are_reports = sum(mentions) >= _LEAST_REPORT_SHARE * len(mentions)
    names = labeller.lexicon.cuis
    for place, case in enumerate(collection.cases):
        if found := labels.get(case.text):
            positive = found.positive_findings
            collection.cases[place] = (
                replace(case, findings={name: name in positive for name in names}, labelled_from_text=True)
                if are_reports
                else replace(case, concepts=found.positive_cuis, labelled_from_text=True)
            )
            collection.concept_names |= {concept.cui: concept.name for concept in found.concepts}
    collection.labelled_from_text = "findings" if are_reports else "concepts"
