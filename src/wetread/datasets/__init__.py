"""Published layouts as one table of cases, with splits."""

from wetread.datasets.collection import SPLITS, Case, CaseImage, Collection, Split
from wetread.datasets.loading import load_collection

__all__ = ["SPLITS", "Case", "CaseImage", "Collection", "Split", "load_collection"]
