"""Header values without pixels, for joining images to a hospital's tables and for adding to results."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING

from wetread.domain import UsageError
from wetread.imaging.sources import Source, identify

if TYPE_CHECKING:
    from wetread.imaging.dicom.header import Header


def read_record(path: Path, keywords: Sequence[str] = ()) -> Header | None:
    """Read a file's DICOM header, and stop before its pixels.

    Args:
        path: Any file.
        keywords: More attributes to put in the record's `values`, as `checked_keywords` gives them.

    Returns:
        The record, or None if the file is not DICOM or its header cannot be parsed.
    """
    return identify(path, str(path), keywords).header


def study_values(sources: Iterable[Source], keywords: Sequence[str]) -> dict[str, str]:
    """Return each attribute's value in a study's image files, as text.

    An attribute that no file has is empty. Where the files differ, as in ViewPosition, their values are joined by "|".
    """
    images = (source for source in sources if source.header and not source.header.not_an_image)
    headers = [header for source in images if (header := identify(source.content, source.name, keywords).header)]
    return {
        keyword: "|".join(dict.fromkeys(header.values[keyword] for header in headers if header.values[keyword]))
        for keyword in keywords
    }


def checked_keywords(names: Iterable[str]) -> tuple[str, ...]:
    """Return DICOM keywords in their standard spelling. Raise UsageError for one that is unknown or is not text.

    >>> checked_keywords(["accession number", "StudyDate"])
    ('AccessionNumber', 'StudyDate')
    """
    from pydicom.datadict import dictionary_VR, keyword_dict

    known = {keyword.lower(): keyword for keyword in keyword_dict if keyword}
    keywords = []
    for name in names:
        simplified = "".join(filter(str.isalnum, name)).lower()
        if simplified not in known:
            hint = "".join(f"; did you mean {known[close]}?" for close in get_close_matches(simplified, known, 1))
            raise UsageError(f"'{name}' is not a DICOM keyword{hint}")
        vr = dictionary_VR(known[simplified])
        if vr in ("SQ", "UN") or "O" in vr.replace("LO", ""):
            raise UsageError(f"{known[simplified]} is a sequence or binary data, not text or a number")
        keywords.append(known[simplified])
    return tuple(dict.fromkeys(keywords))
