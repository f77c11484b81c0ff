"""The UMLS concepts that say what kind of image something is: its modality, region and view."""

from typing import Literal

XRAY = "C1306645"
CT = "C0040405"
MRI = "C0024485"
ULTRASOUND = "C0041618"
ANGIOGRAM = "C0002978"
PET = "C0032743"
PET_CT = "C1699633"
NUCLEAR = "C0034606"
SLICED = (CT, MRI, PET)

HEAD = "C0018670"
CRANIUM = "C0037303"
NECK = "C0027530"
CHEST = "C0817096"
BREAST = "C0006141"
ABDOMEN = "C0000726"
PELVIS = "C0030797"
SPINE = "C0037949"
ARM = "C1140618"
LEG = "C0023216"

AP = "C1999039"
PA = "C1996865"
SAGITTAL = "C0205129"  # ROCOv2 also gives this to lateral radiographs
AXIAL = "C0205131"
CORONAL = "C0205123"

Facet = Literal["modality", "region", "view"]

FACETS: dict[Facet, dict[str, str]] = {
    "modality": {
        XRAY: "Plain x-ray",
        CT: "X-Ray Computed Tomography",
        MRI: "Magnetic Resonance Imaging",
        ULTRASOUND: "Ultrasonography",
        ANGIOGRAM: "angiogram",
        PET: "Positron-Emission Tomography",
        NUCLEAR: "Radionuclide Imaging",
    },
    "region": {
        HEAD: "Head",
        NECK: "Neck",
        CHEST: "Chest",
        BREAST: "Breast",
        ABDOMEN: "Abdomen",
        PELVIS: "Pelvis",
        SPINE: "Vertebral column",
        ARM: "Upper Extremity",
        LEG: "Lower Extremity",
    },
    "view": {
        AP: "Anterior-Posterior",
        PA: "Postero-Anterior",
        SAGITTAL: "Sagittal",
        AXIAL: "Axial",
        CORONAL: "Coronal",
    },
}

FACET_NAMES = {cui: name for names in FACETS.values() for cui, name in names.items()}

# Collections have their own words for some facets: ROCOv2 files every head radiograph under the cranium.
_SAME_FACET = {CRANIUM: HEAD, PET_CT: PET}


def facet_value(cui: str, facet: Facet) -> str | None:
    """Return the modality, region or view that a concept names, or None."""
    cui = _SAME_FACET.get(cui, cui)
    return cui if cui in FACETS[facet] else None


def is_facet(cui: str) -> bool:
    return cui in FACET_NAMES or cui in _SAME_FACET
