"""Turning readings into tables and files."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from wetread.api.arguments import Location
from wetread.domain import Reading, Readings, UsageError


def table(readings: Reading | Iterable[Reading]) -> list[dict[str, Any]]:
    """Flatten readings into rows with the columns of `--format csv`, among them a probability for each finding.

    Args:
        readings: One reading or several.

    Returns:
        A dictionary for each reading, which `pandas.DataFrame` takes. A value that does not apply is None.

    >>> import wetread
    >>> from pydicom import examples
    >>> (row,) = table(wetread.read(examples.ct))
    >>> row["status"], row["pneumothorax"]
    ('read', None)
    """
    return _as_readings(readings).to_table()


def write(
    readings: Reading | Iterable[Reading], output: Location | None, *, format: str = "jsonl", deidentify: bool = False
) -> list[str]:
    """Write readings in any format of the `read` command. The file appears whole or not at all.

    Args:
        readings: One reading or several.
        output: The file, or for `dicom-sr` the folder. None is standard output.
        format: One of `wetread.FORMATS`.
        deidentify: Give keyed pseudonyms for ids, and leave out paths, UIDs, dates, header text and images.

    Returns:
        The studies that the format could not hold, each with the reason.

    >>> import wetread
    >>> from pydicom import examples
    >>> readings = wetread.read(examples.get_path("ct"), per_image=True)
    >>> write(readings, None, format="imageclef-concepts")  # doctest: +ELLIPSIS
    ID,CUIs
    CT_small,C0040405...
    []
    """
    from wetread.export import Export
    from wetread.export.deidentifying import deidentified
    from wetread.pacs.inputs import locating
    from wetread.storage.pseudonyms import Pseudonyms

    listed = _as_readings(readings)
    is_deidentified = deidentify or not all(reading.context.shows_images for reading in listed)
    export = Export(format, None if output is None else Path(output), deidentify=is_deidentified)
    export.check_output(Path(file) for reading in listed for file in reading.files)
    if export.format.identifies and any(reading.context.images for reading in listed):
        raise UsageError(f"{format} refers to the images' files, and these were read from memory; save them first")
    if deidentify:
        pseudonyms = Pseudonyms()
        listed = Readings(deidentified(reading, pseudonyms) for reading in listed)
    with locating() as locate:
        return export.write(listed, locate)


def pseudonym(identifier: str) -> str:
    """Return the pseudonym that `deidentify` gives a study's id, an accession number or a patient's ID.

    Args:
        identifier: The real value.

    Returns:
        Its pseudonym under the key in `$WETREAD_KEY`, or else under this user's own key.
    """
    from wetread.storage.pseudonyms import Pseudonyms

    return Pseudonyms()(identifier)


def _as_readings(readings: Reading | Iterable[Reading]) -> Readings:
    listed = Readings(readings if isinstance(readings, Iterable) else [readings])
    if other := next((type(item) for item in listed if not isinstance(item, Reading)), None):
        raise UsageError(f"expected readings from wetread.read, but got a {other.__name__}")
    return listed
