"""What a DICOM header says: whose study it is, what it shows, and where the slice lies."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydicom import Dataset
from pydicom.uid import UID

from wetread.domain import Acquisition, Clinical, Floats, UnreadableError, concepts
from wetread.imaging.dicom.files import holders, numbers_of, open_dataset, parsing, text_of, values_of

OWN_MANUFACTURER = "wetread"
OWN_RESULT = "not an image to read: it is one of wetread's own results"

_MODALITIES = {
    **dict.fromkeys(("CR", "DX", "MG", "RG", "IO", "PX", "RF"), concepts.XRAY),
    **dict.fromkeys(("US", "IVUS"), concepts.ULTRASOUND),
    "CT": concepts.CT,
    "MR": concepts.MRI,
    "XA": concepts.ANGIOGRAM,
    "PT": concepts.PET,
    "NM": concepts.NUCLEAR,
}
_SLICED = frozenset({"CT", "MR", "PT"})
_SCANNERS = _SLICED | {"NM", "US", "IVUS"}
_NOT_RADIOLOGY = {
    **dict.fromkeys(("ES", "XC", "GM", "SM", "OP", "OPT", "DMS"), "a visible-light image"),
    "SEG": "a segmentation",
    "RTDOSE": "a dose map",
    "DOC": "a document",
}
_BODY_PARTS = {
    concepts.HEAD: "HEAD|BRAIN|SKULL|ORBIT|SINUS|FACE|JAW|MAXILLA|TMJ|IAC",
    concepts.NECK: "NECK|THYROID|CAROTID|LARYNX",
    concepts.CHEST: "CHEST|THORAX|LUNG|HEART|RIB|MEDIASTINUM",
    concepts.BREAST: "BREAST",
    concepts.ABDOMEN: "ABDOMEN|ABDOMENPELVIS|LIVER|KIDNEY|PANCREAS|SPLEEN|GALLBLADDER|STOMACH|COLON",
    concepts.PELVIS: "PELVIS|PROSTATE|UTERUS|BLADDER|OVARY|RECTUM",
    concepts.SPINE: "[CTLS]{0,2}SPINE|COCCYX",
    concepts.ARM: "SHOULDER|CLAVICLE|HUMERUS|ARM|ELBOW|FOREARM|WRIST|HAND|FINGER|THUMB",
    concepts.LEG: "HIP|FEMUR|THIGH|KNEE|LEG|CALF|ANKLE|FOOT|TOE",
}
_VIEWS = {"AP": concepts.AP, "PA": concepts.PA, **dict.fromkeys(("LL", "RL", "LAT", "LATERAL"), concepts.SAGITTAL)}
_PLANES = (concepts.SAGITTAL, concepts.CORONAL, concepts.AXIAL)
_LEAST_ALIGNMENT = 0.85  # cosine; anything further from an axis is oblique
_REASONS = (
    *("ReasonForTheRequestedProcedure", "ReasonForStudy", "AdmittingDiagnosesDescription", "AdditionalPatientHistory"),
)
_HUMAN = re.compile(r"homo sapiens|human|^$", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class Header:
    study: str
    patient: str
    date: str
    series: str
    instance: str
    number: float
    frames: int
    position: float | None
    """Distance along the slice's normal, in millimetres."""
    acquisition: Acquisition
    is_scout: bool
    not_an_image: str | None
    clinical: Clinical


def read_header(source: Path | Dataset) -> Header:
    with parsing():
        dataset = open_dataset(source, header_only=True)
        return Header(
            study=text_of(dataset, "StudyInstanceUID"),
            patient=text_of(dataset, "PatientID"),
            date=text_of(dataset, "StudyDate"),
            series=text_of(dataset, "SeriesInstanceUID"),
            instance=text_of(dataset, "SOPInstanceUID"),
            number=next(iter(numbers_of(dataset, "InstanceNumber")), 0),
            frames=frame_count(dataset),
            position=slice_position(dataset, 0),
            acquisition=acquisition_of(dataset),
            is_scout=bool(re.search("LOCALIZER|SCOUT|TOPOGRAM", text_of(dataset, "ImageType"))),
            not_an_image=_why_not_an_image(dataset),
            clinical=_clinical(dataset),
        )


def _clinical(dataset: Dataset) -> Clinical:
    age, born, examined = (text_of(dataset, name) for name in ("PatientAge", "PatientBirthDate", "StudyDate"))
    if not age and re.fullmatch(r"\d{16}", born + examined) and len(born) == len(examined):
        age = str((int(examined) - int(born)) // 10_000 or "")
    requests = [dataset, *values_of(dataset, "RequestAttributesSequence")]
    reasons = (text for name in _REASONS for request in requests if (text := text_of(request, name)))
    return Clinical.found(age, text_of(dataset, "PatientSex"), next(reasons, ""))


def frame_count(dataset: Dataset) -> int:
    return max(1, int(next(iter(numbers_of(dataset, "NumberOfFrames")), 1)))


def acquisition_of(dataset: Dataset) -> Acquisition:
    code = text_of(dataset, "Modality").upper()
    part = re.sub("[^A-Z]", "", text_of(dataset, "BodyPartExamined").upper()) or ("BREAST" if code == "MG" else "")
    return Acquisition(
        modality=_MODALITIES.get(code),
        region=next((region for region, parts in _BODY_PARTS.items() if re.fullmatch(parts, part)), None),
        view=_plane(dataset) if code in _SLICED else _VIEWS.get(text_of(dataset, "ViewPosition").upper()),
        is_volume=code in _SLICED or frame_count(dataset) > 1,
        from_scanner=code in _SCANNERS and "Secondary Capture" not in _sop_class(dataset).name,
        is_animal=not _HUMAN.search(text_of(dataset, "PatientSpeciesDescription")),
    )


def slice_position(dataset: Dataset, frame: int) -> float | None:
    origin = _nearest_numbers(dataset, frame, "PlanePositionSequence", "ImagePositionPatient")
    normal = _normal(dataset, frame)
    return round(float(normal @ origin), 3) if normal is not None and len(origin) == 3 else None


def _plane(dataset: Dataset) -> str | None:
    normal = _normal(dataset, 0)
    if normal is None or np.abs(normal).max() < _LEAST_ALIGNMENT:
        return None
    return _PLANES[int(np.abs(normal).argmax())]


def _normal(dataset: Dataset, frame: int) -> "Floats | None":
    cosines = _nearest_numbers(dataset, frame, "PlaneOrientationSequence", "ImageOrientationPatient")
    return np.cross(cosines[:3], cosines[3:]) if len(cosines) == 6 else None


def _nearest_numbers(dataset: Dataset, frame: int, group: str, keyword: str) -> list[float]:
    return next((numbers for holder in holders(dataset, frame, group) if (numbers := numbers_of(holder, keyword))), [])


def _sop_class(dataset: Dataset) -> UID:
    meta = getattr(dataset, "file_meta", Dataset())
    return UID(text_of(dataset, "SOPClassUID") or text_of(meta, "MediaStorageSOPClassUID"))


def _why_not_an_image(dataset: Dataset) -> str | None:
    if text_of(dataset, "Manufacturer") == OWN_MANUFACTURER:
        return OWN_RESULT
    if kind := _NOT_RADIOLOGY.get(text_of(dataset, "Modality").upper()):
        return f"not a radiology image: the DICOM header says that it is {kind}"
    if numbers_of(dataset, "Rows"):
        return None
    sop_class = _sop_class(dataset)
    if sop_class.is_private and text_of(dataset, "SeriesInstanceUID"):
        return "not an image: a private DICOM object without pixels"
    if not sop_class.keyword or "Image Storage" in sop_class.name:
        raise UnreadableError("the DICOM file is cut short or damaged: it ends before its image")
    return f"not an image: a DICOM object of the class {sop_class.name}"
