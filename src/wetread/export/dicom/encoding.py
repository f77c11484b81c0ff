"""Content items that are encoded once and reused as bytes. Encoding is most of the time that a report takes."""

from collections.abc import Iterable

from pydicom import Dataset
from pydicom.dataelem import RawDataElement
from pydicom.filebase import DicomBytesIO
from pydicom.filewriter import write_sequence_item
from pydicom.tag import Tag

from wetread.export.origin import dataset_of

_CONTENT_SEQUENCE = Tag("ContentSequence")


def encoded(item: Dataset) -> bytes:
    """Encode a sequence item as results are written: in explicit VR little endian, and UTF-8."""
    buffer = DicomBytesIO()
    buffer.is_implicit_VR, buffer.is_little_endian = False, True
    write_sequence_item(buffer, item, ["UTF8"])
    return buffer.getvalue()


def set_content(dataset: Dataset, items: Iterable[bytes]) -> Dataset:
    """Give a dataset a Content Sequence of encoded items, which pydicom then writes as they are."""
    content = b"".join(items)
    dataset[_CONTENT_SEQUENCE] = RawDataElement(_CONTENT_SEQUENCE, "SQ", len(content), content, 0, False, True)
    dataset.set_original_encoding(False, True, dataset._character_set)
    return dataset


def changed(shared: Dataset, **elements: object) -> Dataset:
    """Copy a dataset with some elements replaced. Setting them on a shallow copy would change the original too."""
    return Dataset({**dict(shared.items()), **dict(dataset_of(**elements).items())})
