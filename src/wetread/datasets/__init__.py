"""Published layouts as one table of cases, with splits."""

from wetread.datasets.collection import SPLITS, Case, CaseImage, Collection, Split

__all__ = ["SPLITS", "Case", "CaseImage", "Collection", "Split"]
