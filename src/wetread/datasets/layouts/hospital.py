"""A hospital's export: a folder of DICOM files, and a table that names studies by accession number or study UID."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from wetread.datasets.collection import CaseImage, Collection
from wetread.datasets.headers import image_headers, patient_key
from wetread.datasets.inventory import Inventory, image_key
from wetread.datasets.table_cases import TableCases
from wetread.domain import CollectionError, Patient
from wetread.imaging.identity import patient_conflict, split_by_patient
from wetread.imaging.sources import Source
from wetread.storage.tables import Row, Table
from wetread.vocabulary import Vocabulary

LAYOUT = "hospital export"

_ROUNDED_NUMBER = re.compile(r"\d[.,]\d+E\+\d+", re.IGNORECASE)
_NO_KEY = "the row has no accession number or study UID"
_ROUNDED = "a spreadsheet has rounded the accession number, as in 1.23E+11; export that column as text"
_NO_STUDY = "no image has the row's accession number or study UID"
_OTHER_PATIENT = "the row's patient is not the one in the images' headers"
_SEVERAL_PATIENTS = "the row matches the studies of several patients"
_SEVERAL_NUMBERS = "the row matches several accession numbers that differ only in leading zeros"


@dataclass(eq=False)
class _Study:
    """The image files of one patient under one study UID."""

    sources: Sequence[Source]
    patient: Patient = field(default_factory=Patient)
    uid: str = ""
    accessions: Sequence[str] = ()
    names: Sequence[str] = ()
    """The names of its file and folder, which stand in for an accession number that the header lacks."""

    @property
    def name(self) -> str:
        return next(iter(self.accessions), "") or self.uid or self.sources[0].name


def load(table: Table, inventory: Inventory, vocabulary: Vocabulary) -> Collection:
    cases = TableCases(table, vocabulary, LAYOUT)
    collection = cases.collection
    studies = _studies(inventory, collection)
    index = _StudyIndex(studies)

    # Rows join each other through their study, so an addendum joins its report even under another spelling of the id.
    joined: dict[_Study, tuple[list[_Study], list[Row]]] = {}
    first_of: dict[_Study, _Study] = {}
    unmatched: dict[str, str] = {}
    for row in table.rows:
        found = index.match(row)
        if isinstance(found, str):
            unmatched.setdefault(_row_name(row), found)
            continue
        first = next((first_of[study] for study in found if study in first_of), found[0])
        members, rows = joined.setdefault(first, ([], []))
        members += [study for study in found if study not in first_of]
        first_of |= dict.fromkeys(members, first)
        rows.append(row)
    if not joined:
        raise CollectionError(_nothing_matched(table, inventory, studies, Counter(unmatched.values())))

    taken: Counter[str] = Counter()
    for members, rows in joined.values():
        name = _case_id(rows[0], members[0])
        taken[name] += 1
        images = [CaseImage(Path(source.name)) for study in members for source in study.sources]
        patient = patient_key(members[0].patient) or rows[0]["patient"]
        collection.add(cases.case(name if taken[name] == 1 else f"{name}#{taken[name]}", rows, images, patient))
    for name, reason in unmatched.items():
        collection.drop(name, reason, unmatched="row")
    for study in studies:
        if study not in first_of:
            collection.drop(study.name, "the study has no row in the table", unmatched="study")
    return collection


class _StudyIndex:
    def __init__(self, studies: Iterable[_Study]) -> None:
        self._by_uid: dict[str, list[_Study]] = defaultdict(list)
        self._by_accession: dict[str, list[_Study]] = defaultdict(list)
        for study in studies:
            self._by_uid[study.uid].append(study)
            for accession in dict.fromkeys(map(_comparable, study.accessions or study.names)):
                self._by_accession[accession].append(study)
        # Excel drops the leading zeros of whatever looks like a number.
        self._spellings: dict[str, list[str]] = defaultdict(list)
        for accession in self._by_accession:
            self._spellings[accession.lstrip("0")].append(accession)

    def match(self, row: Row) -> list[_Study] | str:
        """Return the studies that a row is about, or the reason why it has none."""
        uid, accession = _keys(row)
        if not uid and not accession:
            return _NO_KEY
        found = self._by_uid.get(uid) if uid else None
        if not found and accession:
            spellings = [accession] if accession in self._by_accession else self._spellings[accession.lstrip("0")]
            if len(spellings) > 1:
                return _SEVERAL_NUMBERS
            found = self._by_accession[spellings[0]] if spellings else None
        if not found:
            return _ROUNDED if _ROUNDED_NUMBER.fullmatch(accession) else _NO_STUDY
        found = [study for study in found if _may_be(row["patient"], study.patient)]
        if not found:
            return _OTHER_PATIENT
        if len(found) > 1 and patient_conflict(source for study in found for source in study.sources):
            return _SEVERAL_PATIENTS
        return found


def _keys(row: Row) -> tuple[str, str]:
    """Return a row's study UID and accession number. In a table with neither column, its id may be either."""
    if "accession" in row.cells or "study_uid" in row.cells:
        return _comparable(row["study_uid"]), _comparable(row["accession"])
    return _comparable(row["id"]), _comparable(row["id"])


def _unwrapped(cell: str) -> str:
    """Return an id without what keeps it text in a spreadsheet, as in ="007", or the ".0" that pandas gives it."""
    return re.sub(r"""^(?:'|="(.*)"$|(\d+)\.0$)""", r"\1\2", cell)


def _comparable(identifier: str) -> str:
    return _unwrapped(identifier).strip().casefold()


def _may_be(cell: str, patient: Patient) -> bool:
    """Whether the table's patient, given by number or by name, agrees with a header's."""
    if not cell or patient_key(patient) != patient.id or not patient.id or _ROUNDED_NUMBER.fullmatch(cell):
        return True
    numbers = (re.sub(r"[\W_]", "", _comparable(number)).lstrip("0") for number in (cell, patient.id))
    name_words = [set(re.findall(r"\w+", name.casefold())) for name in (cell, patient.name)]
    return len(set(numbers)) == 1 or len(set.intersection(*name_words)) > 1


def _row_name(row: Row) -> str:
    name = _unwrapped(row["accession"] or row["study_uid"] or row["id"])
    return name if name and not _ROUNDED_NUMBER.fullmatch(name) else f"line {row.line}"


def _case_id(row: Row, study: _Study) -> str:
    """Return the table's id for the study, as the header spells it if the table has lost its leading zeros."""
    name = _row_name(row)
    same = (number for number in study.accessions if _comparable(number).lstrip("0") == _comparable(name).lstrip("0"))
    return next(same, name)


def _studies(inventory: Inventory, collection: Collection) -> list[_Study]:
    """Group the export's images into studies. Objects without pixels, such as SRs, are passed over."""
    groups: dict[str, list[Source]] = defaultdict(list)
    for source in inventory.image_sources():
        header = source.header
        if source.problem and not header:
            collection.drop(inventory.relative(Path(source.name)), source.problem.reason)
        else:
            groups[(header and (header.study or header.accession_number)) or source.name].append(source)
    return [_study(part) for sources in groups.values() for part in split_by_patient(sources)]


def _study(sources: Sequence[Source]) -> _Study:
    path, headers = Path(sources[0].name), image_headers(sources)
    names = (image_key(path.name), path.parent.name)
    if not headers:
        return _Study(sources, names=names)
    if len(sources) > 1:  # An export often holds a second copy of a file.
        distinct: dict[object, Source] = {}
        for source in sources:
            distinct.setdefault(((source.header and source.header.instance) or source.name, source.stamp[:1]), source)
        sources = list(distinct.values())
    return _Study(
        sources,
        patient=Patient.merged(header.patient for header in headers),
        uid=headers[0].study,
        accessions=list(dict.fromkeys(header.accession_number for header in headers if header.accession_number)),
        names=names,
    )


def _nothing_matched(table: Table, inventory: Inventory, studies: Sequence[_Study], reasons: Counter[str]) -> str:
    if not table.rows:
        return f"{inventory.root}: the table has a header but no rows"
    start = f"{table.rows[0].file}: no row matches a study"
    if not studies:
        return f"{start}, as there are no images in {inventory.root} or below it. Put the table beside the images"
    reason = reasons.most_common(1)[0][0]
    if _OTHER_PATIENT in reasons:
        heading = table.headings["patient"]
        return f'{start}: {_OTHER_PATIENT}. If the images were given new patient ids, say --column ignore="{heading}"'
    numbered = sum(bool(study.accessions) for study in studies)
    return (
        f"{start}: {reason}. Of the {len(studies)} studies in {inventory.root}, {numbered} have an accession number. "
        f'Name the column to join by with --column accession="HEADING" or --column study_uid="HEADING". '
        f"Its headings are: {', '.join(filter(None, table.headings.values()))}"
    )
