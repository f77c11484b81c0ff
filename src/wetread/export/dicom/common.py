"""What every result object says of itself: whose it is, who made it, and which result it follows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from pydicom import Dataset

from wetread.export.origin import VERSION, Origin, uid_for
from wetread.imaging.dicom.header import OWN_MANUFACTURER

_SERIES = {
    "source": (9900, "wetread source picture"),
    "coded": (9901, "wetread findings (research, preliminary, unverified)"),
    "text": (9902, "wetread draft (research, preliminary, unverified)"),
    "overlay": (9903, "wetread overlay (research, preliminary, unverified)"),
}


class Earlier(NamedTuple):
    uid: str
    series: str
    sop_class: str


def identity(kind: str, origin: Origin, earlier: Sequence[Earlier] = ()) -> tuple[dict[str, Any], Earlier | None]:
    """The arguments that highdicom's objects share, and the result that this one supersedes."""
    study, (number, description) = origin.header.StudyInstanceUID, _SERIES[kind]
    series = uid_for(kind, study)
    before = [result for result in earlier if result.series == series]
    arguments = {
        "series_instance_uid": series,
        "series_number": number,
        "series_description": description,
        "sop_instance_uid": uid_for(kind, origin.digest, before[-1].uid if before else None),
        "instance_number": len(before) + 1,
        "manufacturer": OWN_MANUFACTURER,
        "manufacturer_model_name": "wetread",
        "software_versions": (VERSION, f"model {origin.model}"),
        "specific_character_set": "ISO_IR 192",
    }
    return arguments, before[-1] if before else None


def finished(dataset: Dataset, origin: Origin) -> Dataset:
    for name in ("IssuerOfPatientID", "StudyDescription"):
        if value := origin.header.get(name):
            setattr(dataset, name, value)
    # highdicom adds itself with the time, which only makes two runs differ.
    dataset.pop("ContributingEquipmentSequence", None)
    return dataset
