"""wetread reads radiology images into UMLS concepts, findings and draft reports. For research, not diagnosis."""

from wetread.api import calibrate, compare, evaluate, index, label, load, load_index, preview, read, score, send, train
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
    "index",
    "label",
    "load",
    "load_index",
    "preview",
    "read",
    "score",
    "send",
    "train",
]
