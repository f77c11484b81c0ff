"""The rule of identity, applied to files: they form a study only if their headers agree on the patient.

Only images count. A report, a DICOMDIR or another object that is never read cannot split a study or have it refused.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import astuple
from itertools import combinations

from wetread.domain import Patient
from wetread.imaging.sources import Source


def patient_conflict(sources: Iterable[Source]) -> str | None:
    """Say why these files cannot form one study, or return None if they can.

    The message names the attributes that differ and never their values. A file without a DICOM header agrees with any.
    """
    for first, second in combinations(_patients(sources), 2):
        if differences := first.differences(second):
            return f"the files are not of one patient: their headers differ in the patient's {', '.join(differences)}"
    return None


def split_by_patient(sources: Sequence[Source]) -> list[tuple[Source, ...]]:
    """Split files into groups that each agree on the patient, in the order of their first files.

    A file that could belong to more than one group, because its header says too little, joins none of them.
    """
    leaders = _group_leaders(_patients(sources))
    groups = set(leaders.values())
    parts: dict[Patient | None, list[Source]] = defaultdict(list)
    for source in sources:
        patient = source.header.patient if source.header else None
        if patient and patient in leaders:
            parts[leaders[patient]].append(source)
            continue
        # No image to read: it goes with the images of its patient ID, or with the only ones that there are.
        candidates = [leader for leader in groups if not patient or patient.id in ("", leader.id)]
        parts[candidates[0] if len(candidates) == 1 else patient].append(source)
    return [tuple(part) for part in parts.values()]


def may_be_one_patient(parts: Sequence[Sequence[Source]]) -> list[bool]:
    """For each part of a split study, say whether another part may hold images of the same patient."""
    patients = {index: Patient.merged(found) for index, part in enumerate(parts) if (found := _patients(part))}
    id_counts = Counter(patient.id for patient in patients.values())
    doubtful: set[int] = set()
    for index, patient in patients.items():
        if patient.id and id_counts[patient.id] == 1:
            continue  # Thousands of patients can share a study UID, and need not be compared in pairs.
        for other_index, other in patients.items():
            if other_index != index and patient.may_be(other):
                doubtful |= {index, other_index}
    return [index in doubtful for index in range(len(parts))]


def _patients(sources: Iterable[Source]) -> list[Patient]:
    headers = (source.header for source in sources if source.header and not source.header.not_an_image)
    return list(dict.fromkeys(header.patient for header in headers))


def _group_leaders(patients: Iterable[Patient]) -> dict[Patient, Patient]:
    """Group headers that all agree with each other, and map each to the fullest header of its group."""
    groups_by_id: dict[str, list[list[Patient]]] = defaultdict(list)
    # The fullest go first, so that the result does not depend on the order of the files.
    for patient in sorted(patients, key=lambda patient: (-len("".join(astuple(patient))), astuple(patient))):
        groups = groups_by_id[patient.id]
        matches = [group for group in groups if not any(map(patient.differences, group))]
        if len(matches) == 1:
            matches[0].append(patient)
        else:
            groups.append([patient])
    return {patient: group[0] for groups in groups_by_id.values() for group in groups for patient in group}
