"""What a DICOM header says that its image shows: modality, body part, view, species, and any limitation."""

import re

from pydicom import Dataset

from wetread.domain import Acquisition, concepts
from wetread.imaging.dicom.body_parts import region_of
from wetread.imaging.dicom.files import holders, sop_class_of, text_of, values_of
from wetread.imaging.dicom.geometry import frame_count, orientation_of, plane_of, spacing_of
from wetread.imaging.limitations import DECUBITUS, FOR_PROCESSING, QUALITY_CONTROL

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
_VIEWS = {"AP": concepts.AP, "PA": concepts.PA, **dict.fromkeys(("LL", "RL", "LAT", "LATERAL"), concepts.SAGITTAL)}
_OBLIQUE_VIEWS = ("RLO", "LLO", "RAO", "LAO", "RPO", "LPO", "OBLIQUE")
# Each concept has a SNOMED CT code, and the SNOMED RT code that older devices write. Meanings may be translated.
_CODED_VIEWS = {
    **dict.fromkeys(("399348003", "R-10206", "anteroposterior", "ap"), "AP"),
    **dict.fromkeys(("272479007", "R-10214", "posteroanterior", "pa"), "PA"),
    **dict.fromkeys(("399173006", "R-10236", "leftlateral"), "LL"),
    **dict.fromkeys(("399198007", "R-10232", "rightlateral"), "RL"),
    **dict.fromkeys(("399067008", "R-102CD", "lateral"), "LATERAL"),
}
_DECUBITUS_CODES = frozenset({"32185000", "F-10316", "102535000", "F-10317", "102536004", "F-10319"})
_HUMAN_CODES = frozenset({"337915000", "L-85003", "30996001", "L-85B00"})
_HUMAN = re.compile(r"homo sapiens|human", re.IGNORECASE)


def acquisition_of(dataset: Dataset) -> Acquisition:
    code = text_of(dataset, "Modality").upper()
    position = view_position(dataset)
    is_decubitus = _MODALITIES.get(code) in (concepts.XRAY, None) and _is_decubitus(dataset, position)
    has_other_view = is_decubitus or position in _OBLIQUE_VIEWS
    view = plane_of(dataset) if code in _SLICED else _VIEWS.get(position)
    intent = f"{text_of(dataset, 'PresentationIntentType')} {sop_class_of(dataset).name}".upper()
    limitations = {
        FOR_PROCESSING: "FOR PROCESSING" in intent,
        DECUBITUS: is_decubitus,
        QUALITY_CONTROL: text_of(dataset, "QualityControlImage").upper() in ("YES", "BOTH"),
    }
    return Acquisition(
        modality=_MODALITIES.get(code),
        region=_region(dataset) or (concepts.BREAST if code == "MG" else None),
        view=None if has_other_view else view,
        has_other_view=has_other_view,
        is_volume=code in _SLICED or frame_count(dataset) > 1,
        from_scanner=code in _SCANNERS and "Secondary Capture" not in sop_class_of(dataset).name,
        is_animal=_is_animal(dataset),
        description=_description(dataset),
        spacing=spacing_of(dataset),
        orientation=orientation_of(dataset),
        limitations=tuple(limitation for limitation, applies in limitations.items() if applies),
    )


def _description(dataset: Dataset) -> str:
    # The study's description is left out: "CT with contrast" heads its unenhanced series too.
    words = f"{text_of(dataset, 'SeriesDescription')} {text_of(dataset, 'BodyPartExamined')}"
    if text_of(dataset, "Modality").upper() == "MG":
        words += " mammogram"
    return words.replace("_", " ").strip()


def view_position(dataset: Dataset) -> str:
    """Return ViewPosition, or else the same from ViewCodeSequence, or nothing."""
    if stated := text_of(dataset, "ViewPosition").upper():
        return stated
    for code, meaning in _codes(dataset, "ViewCodeSequence"):
        if view := _CODED_VIEWS.get(code) or _CODED_VIEWS.get(re.sub("[^a-z]", "", meaning)):
            return view
        if "oblique" in meaning:
            return "OBLIQUE"
    return ""


def _region(dataset: Dataset) -> str | None:
    if region := region_of(text_of(dataset, "BodyPartExamined")):
        return region
    for holder in holders(dataset, 0, "FrameAnatomySequence"):
        for _, meaning in _codes(holder, "AnatomicRegionSequence"):
            if region := region_of(meaning):
                return region
    return None


def _is_decubitus(dataset: Dataset, position: str) -> bool:
    codes = _codes(dataset, "ViewCodeSequence")
    for keyword, modifiers in (
        ("ViewCodeSequence", "ViewModifierCodeSequence"),
        ("PatientOrientationCodeSequence", "PatientOrientationModifierCodeSequence"),
    ):
        codes += [code for item in values_of(dataset, keyword) for code in _codes(item, modifiers)]
    words = " ".join([position, text_of(dataset, "SeriesDescription"), *(meaning for _, meaning in codes)]).lower()
    # In French and Spanish, a patient who lies on the back is in dorsal or supine decubitus.
    is_named = re.search(r"d[eé]c[uú]b(?!\w*\W+(dorsal|supin|ventral|pron))", words) is not None
    return is_named or position in ("LLD", "RLD") or any(code in _DECUBITUS_CODES for code, _ in codes)


def _is_animal(dataset: Dataset) -> bool:
    species = _codes(dataset, "PatientSpeciesCodeSequence")
    if description := text_of(dataset, "PatientSpeciesDescription"):
        species.append(("", description))
    if species:
        return not any(code in _HUMAN_CODES or _HUMAN.search(meaning) for code, meaning in species)
    return text_of(dataset, "AnatomicalOrientationType").upper() == "QUADRUPED"


def _codes(dataset: Dataset, keyword: str) -> list[tuple[str, str]]:
    """Return each item's code value and lower-case meaning."""
    items = (item for item in values_of(dataset, keyword) if isinstance(item, Dataset))
    codes = ((text_of(item, "CodeValue"), text_of(item, "CodeMeaning").lower()) for item in items)
    return [code for code in codes if any(code)]
