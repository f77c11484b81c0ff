"""The study and the instances that a reading came from, with a header that is valid whatever theirs was."""

import copy
import hashlib
import re
import uuid
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from importlib.metadata import version

from pydicom import Dataset
from pydicom.uid import SecondaryCaptureImageStorage

from wetread.domain import Frame, Reading
from wetread.export.pictures import Locate
from wetread.imaging.dicom.files import open_dataset, parsing, text_of
from wetread.imaging.dicom.geometry import frame_count
from wetread.imaging.sources import identify

VERSION = version("wetread")
_NAMESPACE = uuid.UUID("0d6c3c3e-6f0b-4a53-9a54-7d1f5e0b8a21")
_TEXT_LENGTHS = {"PatientID": 64, "IssuerOfPatientID": 64, "AccessionNumber": 16, "StudyID": 16, "StudyDescription": 64}
_TIME = re.compile(r"([01]\d|2[0-3])([0-5]\d(([0-5]\d|60)(\.\d{1,6})?)?)?")


def uuid_for(*parts: object) -> uuid.UUID:
    return uuid.uuid5(_NAMESPACE, repr(parts))


def uid_for(*parts: object) -> str:
    """The same parts always give the same UID, so that a result which is made twice is stored once."""
    return f"2.25.{uuid_for(*parts).int}"


@dataclass(frozen=True)
class Origin:
    instances: dict[Frame, Dataset]
    """A clean header for each frame that was read. A picture that is not DICOM gets one made up."""
    made_up: list[Frame]
    model: str
    """The fingerprint of the model."""
    digest: str
    """Of the images, the model and what it said."""

    @cached_property
    def header(self) -> Dataset:
        """The patient and the study, under a class that highdicom knows: a source's may be private."""
        header = copy.deepcopy(next(iter(self.instances.values())))
        header.SOPClassUID = SecondaryCaptureImageStorage
        return header

    @property
    def distinct(self) -> list[Dataset]:
        return list({header.SOPInstanceUID: header for header in self.instances.values()}.values())


def origin_of(reading: Reading, locate: Locate) -> Origin:
    sources = {file: identify(locate(file), file) for file in dict.fromkeys(frame.file for frame in reading.frames)}
    with parsing():
        headers = {file: open_dataset(locate(file), header_only=True) for file, s in sources.items() if s.header}
        uids = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID")
        headers = {file: header for file, header in headers.items() if all(text_of(header, name) for name in uids)}
        contents = {file: _content_digest(locate, file) for file in sources.keys() - headers.keys()}
        study = next(iter(headers.values())) if headers else _new_study(uid_for("study", sorted(contents.values())))
        instances = {}
        for frame in reading.frames:
            own = headers.get(frame.file) or _new_instance(study, contents[frame.file], frame.frame)
            # A table can join files of several studies. A result belongs to one, and to one patient.
            if text_of(own, "StudyInstanceUID") == text_of(study, "StudyInstanceUID"):
                instances[frame] = _cleaned(study, own)
    said = (
        reading.report.text if reading.report else None,
        reading.caption,
        [(f.name, f.state) for f in reading.findings],
    )
    images = sorted({header.SOPInstanceUID for header in instances.values()}), len(reading.files) - len(reading.skipped)
    model = reading.model or ""
    return Origin(
        instances, [frame for frame in instances if frame.file in contents], model, uid_for(images, model, said)
    )


def _content_digest(locate: Locate, file: str) -> str:
    with locate(file).open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def dataset_of(**elements: object) -> Dataset:
    dataset = Dataset()
    for name, value in elements.items():
        setattr(dataset, name, value)
    return dataset


def _new_study(uid: str) -> Dataset:
    # Under an empty ID, a PACS would file every such study as one patient's.
    return dataset_of(StudyInstanceUID=uid, PatientID=f"WETREAD-{uid[-12:]}")


def _new_instance(study: Dataset, content: str, frame: int) -> Dataset:
    return dataset_of(
        StudyInstanceUID=study.StudyInstanceUID,
        SeriesInstanceUID=uid_for("source", study.StudyInstanceUID),
        SOPInstanceUID=uid_for("source", study.StudyInstanceUID, content, frame),
        SOPClassUID=SecondaryCaptureImageStorage,
        Modality="OT",
    )


def _cleaned(study: Dataset, own: Dataset) -> Dataset:
    clean = Dataset()
    for name, length in _TEXT_LENGTHS.items():
        setattr(clean, name, one_line(text_of(study, name), length))
    for name in ("PatientName", "ReferringPhysicianName"):
        groups = text_of(study, name).split("=")[:3]
        setattr(clean, name, "=".join(one_line("^".join(group.split("^")[:5]), 64) for group in groups))
    for name in ("PatientBirthDate", "StudyDate"):
        setattr(clean, name, _date(text_of(study, name)))
    time, sex = text_of(study, "StudyTime").replace(":", ""), text_of(study, "PatientSex").upper()[:1]
    clean.StudyTime, clean.PatientSex = time if _TIME.fullmatch(time) else "", sex if sex in "MFO" else ""
    for name in ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID", "Modality"):
        setattr(clean, name, text_of(own, name))
    clean.NumberOfFrames = frame_count(own)
    return clean


def one_line(text: str, length: int) -> str:
    """Fit for a DICOM string of that length, which some validators count in bytes."""
    return (
        re.sub(r"[\x00-\x1f\x7f-\x9f\\]", " ", text).encode(errors="replace")[:length].decode(errors="ignore").strip()
    )


def _date(text: str) -> str:
    digits = re.sub(r"[.-]", "", text)
    try:
        return digits if datetime.strptime(digits, "%Y%m%d").strftime("%Y%m%d") == digits else ""
    except ValueError:
        return ""
