"""DICOM files on their way out: what they are, and their content in a form that the destination takes."""

import io
from pathlib import Path
from typing import NamedTuple

from pydicom import Dataset
from pydicom.dataset import FileMetaDataset
from pydicom.uid import UID, ExplicitVRLittleEndian, ImplicitVRLittleEndian, JPEGBaseline8Bit, JPEGExtended12Bit

from wetread.domain import UnreadableError
from wetread.imaging.dicom.codecs import transfer_syntax
from wetread.imaging.dicom.files import open_dataset, parsing, text_of
from wetread.imaging.dicom.frames import Frames

_LOSSY_ONLY = (JPEGBaseline8Bit, JPEGExtended12Bit)


class Outgoing(NamedTuple):
    file: Path
    uid: str
    sop_class: UID
    syntax: UID
    has_meta_header: bool

    @classmethod
    def of(cls, file: Path) -> "Outgoing":
        """Read a file's header. Raise UnreadableError if it is no DICOM object."""
        with parsing():
            header = open_dataset(file, header_only=True)
            uid, sop_class = text_of(header, "SOPInstanceUID"), text_of(header, "SOPClassUID")
            if not (uid and sop_class):
                raise UnreadableError("it has no SOP Class UID or SOP Instance UID")
            has_meta_header = header.preamble is not None and "TransferSyntaxUID" in header.file_meta
            return cls(file, uid, UID(sop_class), _syntax_of(header), has_meta_header)

    @property
    def is_compressed(self) -> bool:
        return self.syntax.is_transfer_syntax and self.syntax.is_compressed

    def dataset(self, *, decompress: bool = False) -> Dataset:
        """Return the whole object, with a meta header."""
        with parsing():
            dataset = open_dataset(self.file)
            dataset.file_meta = FileMetaDataset()
            dataset.file_meta.TransferSyntaxUID = self.syntax
            if decompress:
                _decompress(dataset)
            return dataset

    def content(self, *, decompress: bool = False) -> bytes:
        """Return the object as a DICOM file. One that already is such a file goes byte for byte."""
        with parsing():
            if self.has_meta_header and not decompress:
                return self.file.read_bytes()
            self.dataset(decompress=decompress).save_as(content := io.BytesIO(), enforce_file_format=True)
            return content.getvalue()


def _syntax_of(header: Dataset) -> UID:
    if not header.file_meta.get("TransferSyntaxUID") and header.original_encoding[0]:
        return ImplicitVRLittleEndian
    return transfer_syntax(header)


def _decompress(dataset: Dataset) -> None:
    """Replace compressed pixel data by its values. The image is the same, so it keeps its UID."""
    if dataset.file_meta.TransferSyntaxUID in _LOSSY_ONLY:
        dataset.LossyImageCompression = "01"
    if "PixelData" in dataset:
        frames = Frames(dataset, dataset).all_stored()
        dataset.BitsAllocated = max(dataset.BitsAllocated, 8 * frames.itemsize)
        values = frames.astype(f"<{frames.dtype.kind}{dataset.BitsAllocated // 8}")
        for keyword in ("PixelData", "ExtendedOffsetTable", "ExtendedOffsetTableLengths", "IconImageSequence"):
            dataset.pop(keyword, None)  # An icon may be compressed too.
        dataset.add_new(
            "PixelData", "OB" if values.itemsize == 1 else "OW", values.tobytes() + bytes(values.nbytes % 2)
        )
        if dataset.SamplesPerPixel == 3:
            dataset.PhotometricInterpretation, dataset.PlanarConfiguration = "RGB", 0
    dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
