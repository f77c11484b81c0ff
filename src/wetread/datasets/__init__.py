"""Published layouts as one table of cases, with splits."""

from wetread.datasets.collection import SPLITS, Box, Case, CaseImage, Collection, Split

__all__ = ["SPLITS", "Box", "Case", "CaseImage", "Collection", "Split"]
