"""Labelled studies: any published layout, table or hospital export as one list of cases, with splits."""

from wetread.datasets.collection import SPLITS, Box, Case, CaseImage, Collection, Qualifiers, Split
from wetread.datasets.options import LoadOptions

__all__ = ["SPLITS", "Box", "Case", "CaseImage", "Collection", "LoadOptions", "Qualifiers", "Split"]
