"""wetread reads radiology images into UMLS concepts, findings and draft reports. For research, not diagnosis."""

from wetread.api import calibrate, compare, evaluate, label, load, read, score, train
from wetread.domain import Concept, Finding, Reading, Report, Sentence, WetreadError

__all__ = [
    "Concept",
    "Finding",
    "Reading",
    "Report",
    "Sentence",
    "WetreadError",
    "calibrate",
    "compare",
    "evaluate",
    "label",
    "load",
    "read",
    "score",
    "train",
]
