"""wetread reads radiology images into UMLS concepts, findings and draft reports. For research, not diagnosis."""

from wetread.api import load, read, train
from wetread.domain import Concept, Finding, Reading, Report, Sentence, WetreadError

__all__ = ["Concept", "Finding", "Reading", "Report", "Sentence", "WetreadError", "load", "read", "train"]
