"""What DICOM headers add to a collection's cases: the check that each is one patient's, the patient, and attributes."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from wetread.datasets.collection import Case, CaseImage, Collection
from wetread.domain import Patient
from wetread.imaging.identity import patient_conflict
from wetread.imaging.sources import Source, identify
from wetread.storage.folders import walk_files
from wetread.system.parallel import usual_workers
from wetread.system.progress import Progress

if TYPE_CHECKING:
    from wetread.imaging.dicom.header import Header

_PICTURE_SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".nii", ".gz"})
_MIN_FILES_FOR_PROCESSES = 2000
_PLACEHOLDER = re.compile(r"(anon[a-z]*+|unknown|none|null|n/?a|no_?id|patient|removed|redacted|[\W_0x])*+", re.I)


class Headers:
    """Reads each file's header once, however many layouts and checks ask for it."""

    def __init__(self, progress: Progress | None = None) -> None:
        self._sources: dict[Path, Source] = {}
        self._progress = progress or Progress(quiet=True)

    def read_ahead(self, files: Iterable[Path]) -> None:
        """Read many headers on every core. pydicom parses in Python, so threads would gain nothing."""
        unread = [file for file in files if file not in self._sources and not _is_picture(file)]
        if len(unread) < _MIN_FILES_FOR_PROCESSES:
            return
        # Unlike multiprocessing, joblib does not run the caller's script again in each worker.
        from joblib import Parallel, delayed

        work = (delayed(identify)(file, str(file)) for file in unread)
        sources = Parallel(usual_workers(), return_as="generator", batch_size=200, max_nbytes=None)(work)
        self._sources |= zip(unread, self._progress.track(sources, len(unread), "Reading headers"), strict=True)

    def source(self, path: Path) -> Source:
        if path not in self._sources:
            self._sources[path] = Source(str(path), path, "picture") if _is_picture(path) else identify(path, str(path))
        return self._sources[path]

    def sources(self, path: Path) -> list[Source]:
        return [self.source(file) for file in self.files(path)]

    def files(self, path: Path) -> Iterable[Path]:
        """Return the file itself, or each file in a folder."""
        is_folder = not _is_picture(path) and path not in self._sources and path.is_dir()
        return walk_files(path) if is_folder else [path]


def _is_picture(path: Path) -> bool:
    """Go by the name: to open every picture of a large collection would only show that it has no header."""
    return path.suffix.lower() in _PICTURE_SUFFIXES


def image_headers(sources: Iterable[Source]) -> list["Header"]:
    return [source.header for source in sources if source.header and not source.header.not_an_image]


def patient_key(patient: Patient) -> str:
    """Return what groups a patient's studies, or "" if the header identifies nobody."""
    if not _PLACEHOLDER.fullmatch(patient.id):
        return patient.id
    if _PLACEHOLDER.fullmatch(patient.name):
        return ""
    words = re.findall(r"\w+", patient.name.casefold())[:2]
    return hashlib.sha256(repr((words, patient.birth_date)).encode()).hexdigest()[:24]


def apply_headers(collection: Collection, headers: Headers) -> None:
    """Drop each case whose files are of several patients, and complete the others from their headers."""
    headers.read_ahead(file for case in collection.cases for image in case.images for file in headers.files(image.path))
    kept: list[tuple[Case, str]] = []
    for case in collection.cases:
        sources = [source for image in case.images for source in headers.sources(image.path)]
        if conflict := patient_conflict(sources):
            collection.drop(case.id, conflict)
        elif found := image_headers(sources):
            patient = patient_key(Patient.merged(header.patient for header in found))
            kept.append((_completed(case, found, headers), patient))
        else:
            kept.append((case, ""))
    # A case that is its own group was given no patient. It joins the table's patient who has the same header.
    given = {patient: case.group for case, patient in kept if patient and case.group != case.id}
    sizes = Counter(case.group for case, _ in kept)
    collection.cases = [
        replace(case, group=given.get(patient, patient))
        if patient and case.group == case.id and sizes[case.id] == 1
        else case
        for case, patient in kept
    ]


def _completed(case: Case, found: Sequence["Header"], headers: Headers) -> Case:
    """Fill in what the table did not say."""
    views = [header.view for header in found if header.view]
    age = next((header.clinical.age_years for header in found if header.clinical.age), None)
    attributes = {
        "age": f"{age:.3g}" if age is not None else "",
        "sex": _first(header.patient.sex for header in found),
        "view": _first(view for view in views if view in ("PA", "AP")) or _first(views),
        "site": _first(header.institution for header in found),
        "manufacturer": _first(header.manufacturer for header in found),
        "date": _first(header.date for header in found),
        "accession": _first(header.accession_number for header in found),
        "study_uid": _first(header.study for header in found),
    }
    return replace(
        case,
        images=tuple(_with_acquisition(image, headers) for image in case.images),
        age=age if case.age is None else case.age,
        attributes={name: value for name, value in attributes.items() if value} | dict(case.attributes),
    )


def _with_acquisition(image: CaseImage, headers: Headers) -> CaseImage:
    found = image_headers(headers.sources(image.path))
    if not found or image.acquisition.modality:
        return image
    recorded = found[0].acquisition
    return replace(image, acquisition=replace(recorded, view=image.acquisition.view or recorded.view))


def _first(values: Iterable[str]) -> str:
    return next(filter(None, values), "")
