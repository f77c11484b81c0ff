"""The record of a DICOM file's header: whose study it is, what it shows, and where the slice lies."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from pydicom import Dataset

from wetread.domain import Acquisition, Clinical, Patient, UnreadableError
from wetread.imaging.dicom.acquisition import acquisition_of, view_position
from wetread.imaging.dicom.files import numbers_of, open_dataset, parsing, sop_class_of, text_of, values_of
from wetread.imaging.dicom.geometry import frame_count, slice_position

OWN_MANUFACTURER = "wetread"
OWN_RESULT = "not an image to read: it is one of wetread's own results"

_NOT_RADIOLOGY = {
    **dict.fromkeys(("ES", "XC", "GM", "SM", "OP", "OPT", "DMS"), "a visible-light image"),
    "SEG": "a segmentation",
    "RTDOSE": "a dose map",
    "DOC": "a document",
}
_INDICATION_KEYWORDS = (
    "ReasonForTheRequestedProcedure",
    "ReasonForStudy",
    "AdmittingDiagnosesDescription",
    "AdditionalPatientHistory",
)
_NO_IMAGE = "the DICOM file describes no image (it lacks Rows): it is only part of a header, or it is cut short"


@dataclass(frozen=True, kw_only=True, repr=False)
class Header:
    """What wetread takes from a header. Text that the header lacks is empty."""

    patient: Patient
    clinical: Clinical
    """Age, sex and indication."""
    study: str
    """StudyInstanceUID."""
    accession_number: str
    date: str
    """StudyDate, as YYYYMMDD."""
    institution: str
    manufacturer: str
    series: str
    """SeriesInstanceUID."""
    instance: str
    """SOPInstanceUID."""
    number: float
    """InstanceNumber."""
    frames: int
    position: float | None
    """Distance along the slice's normal, in millimetres."""
    view: str
    """ViewPosition, such as PA, AP or LL, or the same from ViewCodeSequence."""
    acquisition: Acquisition
    is_scout: bool
    not_an_image: str | None
    """Why this sound file is no image to read."""
    damage: str | None
    """Why this file cannot be read, though enough of its header is left to tell its study."""
    values: Mapping[str, str] = field(default_factory=dict)
    """The attributes that were asked for by keyword. Several values are joined by a backslash, as in DICOM."""


def read_header(source: Path | Dataset, keywords: Sequence[str] = ()) -> Header:
    """Read a file's header, up to its pixel data. Raise UnreadableError if it does not even give its study."""
    with parsing():
        dataset = open_dataset(source, header_only=True)
        study = text_of(dataset, "StudyInstanceUID")
        not_an_image = _why_not_an_image(dataset)
        damage = None if not_an_image or numbers_of(dataset, "Rows") else _NO_IMAGE
        if damage and not study:
            raise UnreadableError(damage)
        return Header(
            patient=_patient_of(dataset),
            clinical=_clinical_of(dataset),
            study=study,
            accession_number=text_of(dataset, "AccessionNumber"),
            date=_date_text(dataset, "StudyDate"),
            institution=text_of(dataset, "InstitutionName"),
            manufacturer=text_of(dataset, "Manufacturer"),
            series=text_of(dataset, "SeriesInstanceUID"),
            instance=text_of(dataset, "SOPInstanceUID"),
            number=next(iter(numbers_of(dataset, "InstanceNumber")), 0),
            frames=frame_count(dataset),
            position=slice_position(dataset, 0),
            view=view_position(dataset),
            acquisition=acquisition_of(dataset),
            is_scout=bool(re.search("LOCALIZER|SCOUT|TOPOGRAM", text_of(dataset, "ImageType"))),
            not_an_image=not_an_image,
            damage=damage,
            values={keyword: _value_text(dataset, keyword) for keyword in keywords},
        )


def _value_text(dataset: Dataset, keyword: str) -> str:
    values = values_of(dataset, keyword) or values_of(getattr(dataset, "file_meta", Dataset()), keyword)
    return "\\".join(str(value).strip() for value in values)


def _patient_of(dataset: Dataset) -> Patient:
    sex = text_of(dataset, "PatientSex").upper()[:1]
    return Patient(
        id=text_of(dataset, "PatientID"),
        issuer=text_of(dataset, "IssuerOfPatientID"),
        name=text_of(dataset, "PatientName").rstrip("^= "),
        birth_date=_date_text(dataset, "PatientBirthDate"),
        sex=sex if sex in ("M", "F", "O") else "",
    )


def _date_text(dataset: Dataset, keyword: str) -> str:
    """Return a date without the separators that old or careless software writes."""
    return re.sub(r"[./-]", "", text_of(dataset, keyword))


def _clinical_of(dataset: Dataset) -> Clinical:
    requests = [dataset, *values_of(dataset, "RequestAttributesSequence")]
    indications = (text for name in _INDICATION_KEYWORDS for request in requests if (text := text_of(request, name)))
    stated = Clinical.found(text_of(dataset, "PatientAge"), text_of(dataset, "PatientSex"), next(indications, ""))
    # "000Y" is written both for infants and for an unknown age.
    if stated.age_years:
        return stated
    return Clinical.found(_age_from_dates(dataset), "", "").over(stated)


def _age_from_dates(dataset: Dataset) -> str:
    """Return the age on the day of the study, like DICOM's "5D", "18M" or "62Y", or nothing if a date is missing."""
    keywords = ("StudyDate", "SeriesDate", "AcquisitionDate", "ContentDate")
    try:
        born = date.fromisoformat(_date_text(dataset, "PatientBirthDate"))
        examined = date.fromisoformat(next((text for name in keywords if (text := _date_text(dataset, name))), ""))
    except ValueError:
        return ""
    months = 12 * (examined.year - born.year) + examined.month - born.month - (examined.day < born.day)
    if months < 1:
        # Anonymisers set every date to one day, such as 1 January 1900. No newborn was imaged digitally then.
        return f"{(examined - born).days}D" if born <= examined and born.year > 1970 else ""
    return f"{months}M" if months < 24 else f"{months // 12}Y"


def _why_not_an_image(dataset: Dataset) -> str | None:
    if text_of(dataset, "Manufacturer") == OWN_MANUFACTURER:
        return OWN_RESULT
    if kind := _NOT_RADIOLOGY.get(text_of(dataset, "Modality").upper()):
        return f"not a radiology image: the DICOM header says that it is {kind}"
    if numbers_of(dataset, "Rows"):
        return None
    sop_class = sop_class_of(dataset)
    if sop_class.is_private and text_of(dataset, "SeriesInstanceUID"):
        return "not an image: a private DICOM object without pixels"
    if not sop_class.keyword or "Image Storage" in sop_class.name:
        return None
    return f"not an image: a DICOM object of the class {sop_class.name}"
