"""What a DICOM header says that its image shows: modality, body part, view, and any limitation."""

import re

from pydicom import Dataset

from wetread.domain import Acquisition, concepts
from wetread.imaging.dicom.files import sop_class_of, text_of, values_of
from wetread.imaging.dicom.geometry import frame_count, orientation_of, plane_of, spacing_of

FOR_PROCESSING = "an image is raw detector data (FOR PROCESSING), not meant for viewing"
DECUBITUS = "an image is a decubitus view"
QUALITY_CONTROL = "an image is marked as a quality-control image"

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
_HUMAN = re.compile(r"homo sapiens|human|^$", re.IGNORECASE)


def acquisition_of(dataset: Dataset) -> Acquisition:
    code = text_of(dataset, "Modality").upper()
    part = re.sub("[^A-Z]", "", text_of(dataset, "BodyPartExamined").upper()) or ("BREAST" if code == "MG" else "")
    return Acquisition(
        modality=_MODALITIES.get(code),
        region=next((region for region, parts in _BODY_PARTS.items() if re.fullmatch(parts, part)), None),
        view=plane_of(dataset) if code in _SLICED else _VIEWS.get(view_position(dataset)),
        is_volume=code in _SLICED or frame_count(dataset) > 1,
        from_scanner=code in _SCANNERS and "Secondary Capture" not in sop_class_of(dataset).name,
        is_animal=not _HUMAN.search(text_of(dataset, "PatientSpeciesDescription")),
        spacing=spacing_of(dataset),
        orientation=orientation_of(dataset),
        limitations=_limitations(dataset),
    )


def view_position(dataset: Dataset) -> str:
    return text_of(dataset, "ViewPosition").upper()


def _limitations(dataset: Dataset) -> tuple[str, ...]:
    intent = f"{text_of(dataset, 'PresentationIntentType')} {sop_class_of(dataset).name}".upper()
    views = " ".join(text_of(item, "CodeMeaning") for item in values_of(dataset, "ViewCodeSequence"))
    applies = {
        FOR_PROCESSING: "FOR PROCESSING" in intent,
        DECUBITUS: view_position(dataset) in ("LLD", "RLD") or "decub" in views.lower(),
        QUALITY_CONTROL: text_of(dataset, "QualityControlImage").upper() in ("YES", "BOTH"),
    }
    return tuple(limitation for limitation, is_so in applies.items() if is_so)
