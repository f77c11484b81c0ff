"""Reading images."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from wetread.api.arguments import Location
from wetread.api.models import as_model
from wetread.domain import OperatingPoint, Reading
from wetread.domain.devices import Device

if TYPE_CHECKING:
    from wetread.api.models import Models
    from wetread.imaging.listing import Input


def read(
    *inputs: Input | Sequence[Input],
    model: Models = None,
    per_image: bool = False,
    operating_point: OperatingPoint = "cautious",
    explain: bool = False,
    raw: bool = False,
    template: Location | None = None,
    age: int | str | None = None,
    sex: str | None = None,
    indication: str | None = None,
    device: Device = "auto",
) -> list[Reading]:
    """One reading per study among these paths, DICOMweb addresses, pydicom datasets, PIL images and arrays.

    >>> from pydicom import examples
    >>> (reading,) = read(examples.ct)
    >>> reading.modality.name
    'X-Ray Computed Tomography'
    """
    from wetread.pacs.inputs import with_remote_studies

    return as_model(model, device).read(
        *with_remote_studies(inputs),
        per_image=per_image,
        operating_point=operating_point,
        explain=explain,
        raw=raw,
        template=template,
        age=age,
        sex=sex,
        indication=indication,
    )
