"""The rule of identity, applied to files: they form a study only if their headers agree on the patient."""

from collections import Counter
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
    patients = _patients(sources)
    if len(patients) <= 1:
        return [tuple(sources)] if sources else []
    group_of: dict[Patient | None, int] = {}
    groups_by_id: dict[str, list[list[Patient]]] = {}
    # The fullest headers go first, so that the result does not depend on the order of the files.
    for number, patient in enumerate(sorted(patients, key=lambda p: (-len("".join(astuple(p))), astuple(p)))):
        groups = groups_by_id.setdefault(patient.id, [])
        matches = [group for group in groups if not any(map(patient.differences, group))]
        if len(matches) == 1:
            group_of[patient] = group_of[matches[0][0]]
            matches[0].append(patient)
        else:
            group_of[patient] = number
            groups.append([patient])
    distinct = set(group_of.values())
    group_of[None] = distinct.pop() if len(distinct) == 1 else -1
    parts: dict[int, list[Source]] = {}
    for source in sources:
        parts.setdefault(group_of[source.header.patient if source.header else None], []).append(source)
    return [tuple(part) for part in parts.values()]


def may_be_one_patient(parts: Sequence[Sequence[Source]]) -> list[bool]:
    """For each part of a split study, say whether another part may be the same patient's.

    That is so if they share an ID, or if nothing tells them apart but an ID that one of them lacks.
    """
    patients = [Patient.merged(_patients(part)) for part in parts]
    id_counts = Counter(patient.id for patient in patients)
    doubtful = [bool(patient.id) and id_counts[patient.id] > 1 for patient in patients]
    for index, patient in enumerate(patients):
        if patient.id:
            continue
        for other_index, other in enumerate(patients):
            if other_index != index and patient.differences(other) in ([], ["ID"]):
                doubtful[index] = doubtful[other_index] = True
    return doubtful


def _patients(sources: Iterable[Source]) -> list[Patient]:
    return list(dict.fromkeys(source.header.patient for source in sources if source.header))
