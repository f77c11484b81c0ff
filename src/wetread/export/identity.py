"""Names and dates of a DICOM header, as people write them."""

import re


def iso_date(digits: str) -> str:
    return re.sub(r"^(\d{4})(\d\d)", r"\1-\2-", digits)


def readable_name(dicom_name: str) -> str:
    """Turn a DICOM person name into "Family, Given".

    >>> readable_name("Doe^Jo^A==")
    'Doe, Jo A'
    """
    family, *others = next(filter(None, dicom_name.split("=")), "").split("^")
    return ", ".join(filter(None, (family, " ".join(filter(None, others)))))
