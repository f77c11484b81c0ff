"""What every result object says of itself: whose it is, what made it, and which result it supersedes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from pydicom import Dataset

from wetread.export.codes import PRIVATE_SCHEME
from wetread.export.origin import VERSION, Origin, dataset_of, uid_for
from wetread.imaging.dicom.header import OWN_MANUFACTURER

_SERIES = {
    "source": (9900, "wetread source picture"),
    "coded": (9901, "wetread findings (research, preliminary, unverified)"),
    "text": (9902, "wetread draft (research, preliminary, unverified)"),
    "overlay": (9903, "wetread overlay (research, preliminary, unverified)"),
    "marks": (9905, "wetread marks (research, preliminary, unverified)"),
    "pdf": (9904, "wetread PDF (research, preliminary, unverified)"),
}
_SCHEMES = (
    ("UMLS", "Unified Medical Language System", "2.16.840.1.113883.6.86"),
    (PRIVATE_SCHEME, "wetread findings", uid_for("findings")),
)


class Instance(NamedTuple):
    """A reference to a DICOM object."""

    uid: str
    series: str
    sop_class: str


def common_arguments(
    kind: str, origin: Origin, earlier: Sequence[Instance] = ()
) -> tuple[dict[str, Any], Instance | None]:
    """Return the arguments that highdicom's objects share, and the earlier result that this one supersedes."""
    number, description = _SERIES[kind]
    series = origin.series_uid(kind)
    # The second UID is the one that this series had in worklists of format 1.
    before = [result for result in earlier if result.series in (series, uid_for(kind, origin.header.StudyInstanceUID))]
    predecessor = before[-1] if before else None
    arguments = {
        "series_instance_uid": series,
        "series_number": number,
        "series_description": description,
        "sop_instance_uid": uid_for(kind, origin.digest, predecessor.uid if predecessor else None),
        "instance_number": len(before) + 1,
        "manufacturer": OWN_MANUFACTURER,
        "manufacturer_model_name": "wetread",
        "software_versions": _software(origin),
        "specific_character_set": "ISO_IR 192",
    }
    return arguments, predecessor


def device_uid(model: str) -> str:
    return uid_for("device", model)


def finished(dataset: Dataset, origin: Origin) -> Dataset:
    """Add what highdicom leaves out."""
    for name in ("IssuerOfPatientID", "StudyDescription"):
        if value := origin.header.get(name):
            setattr(dataset, name, value)
    purpose = dataset_of(CodeValue="109102", CodingSchemeDesignator="DCM", CodeMeaning="Processing Equipment")
    # IHE AI Results names the algorithm here. This replaces highdicom's own item, whose time makes two runs differ.
    dataset.ContributingEquipmentSequence = [
        dataset_of(
            PurposeOfReferenceCodeSequence=[purpose],
            Manufacturer=OWN_MANUFACTURER,
            ManufacturerModelName="wetread",
            SoftwareVersions=_software(origin),
            DeviceUID=device_uid(origin.model),
        )
    ]
    if dataset.Modality == "SR":
        dataset.CodingSchemeIdentificationSequence = [
            dataset_of(CodingSchemeDesignator=designator, CodingSchemeName=name, CodingSchemeUID=scheme_uid)
            for designator, name, scheme_uid in _SCHEMES
        ]
    return dataset


def _software(origin: Origin) -> list[str]:
    return [VERSION, f"model {origin.model}"]
