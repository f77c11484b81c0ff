"""The columns of a user's own table: which heading plays which role, in a CSV, xlsx, JSON file or DataFrame."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from wetread.datasets.inventory import split_named_in
from wetread.domain import TableError
from wetread.imaging.listing import ID_COLUMN, PATH_COLUMN
from wetread.storage.in_memory import Records, is_missing
from wetread.storage.tables import Row, Table, column_name, headings_seen, squashed, table_under_header
from wetread.storage.text import json_lines, read_json

TableSource = Path | Records

_HEADINGS = {
    "path": ("path", *PATH_COLUMN["path"], "path_to_image", "path_to_dcm", "dicom_path"),
    "id": ("id", *ID_COLUMN["id"], "dicom_id", "uid", "figure_id", "case_id", "exam_id", "report_id"),
    "accession": (
        *("accession_number", "accession", "accession_no", "accession_num", "accession_nbr", "accession_id"),
        *("acc", "acc_no", "acc_num", "acc_nbr", "acc_number", "accn", "accn_no", "exam_accession"),
    ),
    "study_uid": ("study_instance_uid", "study_uid", "suid", "study_iuid", "dicom_study_uid"),
    "patient": (
        *("mrn", "patient_mrn", "pat_mrn_id", "medical_record_number", "patient_id", "pat_id", "patient_number"),
        *("patient_no", "hospital_number", "hospital_no", "nhs_number", "deid_patient_id", "patient", "subject_id"),
        *("subject", "group", "article", "pmcid"),
    ),
    "split": ("split", "set", "subset", "partition"),
    "report": (
        *("report_text", "report_body", "full_report", "radiology_report", "report", "reports", "final_report"),
        *("report_content", "rad_report", "result_text", "narrative", "note_text", "caption", "captions", "text"),
        *("prediction", "reference"),
    ),
    "findings": ("findings", "section_findings", "report_findings", "findings_text", "finding"),
    "impression": (
        *("impression", "section_impression", "report_impression", "impression_text", "impressions", "conclusion"),
        "conclusions",
    ),
    "last_paragraph": ("last_paragraph",),
    "addendum": ("addendum", "addenda", "addendum_text", "report_addendum"),
    "line": ("line", "line_number", "line_no", "line_num", "report_line", "seq", "seq_no", "sequence_number"),
    "section": ("section", "section_name", "report_section"),
    "status": ("report_status", "result_status", "status", "report_type", "note_type"),
    "labels": ("labels", "finding_labels", "label"),
    "class": ("class", "class_name"),
    "cuis": ("cuis", "concepts", "cui", "concept_ids"),
    "view": ("view", "view_position", "projection"),
    "age": ("age", "patient_age"),
    "sex": ("sex", "patient_sex", "gender", "patient_gender"),
    "site": ("site", "institution_name", "institution", "facility", "hospital"),
}
"""The headings that each role goes by, the preferred first."""

ROLES = tuple(_HEADINGS)
TEXT_ROLES = frozenset({"report", "findings", "impression", "last_paragraph", "addendum"})
JOIN_ROLES = frozenset({"accession", "study_uid"})
IGNORED, FINDING = "ignored:", "finding:"
"""Prefixes of the names of columns that the user said to ignore, or said to be findings."""
STRUCTURED = ("sides", "boxes")
"""Keys of a JSON record whose values stay JSON."""
JSON_SUFFIXES = (".json", ".jsonl")


def find_user_table(source: TableSource, chosen: Mapping[str, str], needs: Callable[[set[str]], bool]) -> Table | None:
    """Read a table with its columns named by their roles, or return None if it lacks the ones that are needed.

    Args:
        source: A CSV, TSV, xlsx, JSON or JSONL file, or a table in memory.
        chosen: The user's heading for a role, for `ignore`, or for the name of a finding.
        needs: Whether a header with these roles will do.
    """

    def score(names: Iterable[str]) -> int:
        roles = {name for name in names if name in _HEADINGS or name.startswith(FINDING)}
        return len(roles) if needs(roles) else 0

    if isinstance(source, Path) and source.suffix.lower() not in JSON_SUFFIXES:
        table = table_under_header(source, lambda cells: _names(cells, chosen), score)
    else:
        table = _table_of_records(source, chosen)
    if table is None or not score(table.headings):
        return None
    written = set(map(squashed, table.headings.values()))
    for role, heading in _choices(chosen):
        if squashed(heading) not in written:
            headings = ", ".join(filter(None, table.headings.values()))
            raise TableError(f"{source}: --column {role}={heading} names no column. Its headings are: {headings}")
    return table


def id_roles(table: Table) -> list[str]:
    """Return the roles that can name a study in this table, the best first."""
    # Beside an accession number, "Study" is often the procedure's name, and "Report ID" differs for an addendum.
    is_weak = column_name(table.headings.get("id", "")) in ("study", "report_id")
    order = ("accession", "study_uid", "id", "path") if is_weak else ("id", "accession", "study_uid", "path")
    return [role for role in order if role in table.headings]


def describe_headings(source: TableSource) -> str:
    """Return a sentence that lists a table's headings, for an error."""
    if isinstance(source, Path) and source.suffix.lower() not in JSON_SUFFIXES:
        return headings_seen(source)
    return f"Its keys are: {', '.join(_table_of_records(source, {}).headings.values())}"


def _choices(chosen: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    for role, heading in chosen.items():
        if column_name(role) == "ignore":
            yield from (("ignore", one) for one in heading.split(","))
        else:
            yield role, heading


def _role_named(word: str) -> str | None:
    return next((role for role, aliases in _HEADINGS.items() if squashed(word) in map(squashed, aliases)), None)


def _names(headings: Sequence[str], chosen: Mapping[str, str]) -> list[str]:
    """Name each column: by the user's choice, else by its usual role, else by its heading in snake case."""
    present = set(map(squashed, headings))
    names: dict[str, str] = {}
    for role, heading in _choices(chosen):
        if role == "ignore":
            names[squashed(heading)] = IGNORED + column_name(heading)
        else:
            names[squashed(heading)] = _role_named(role) or FINDING + column_name(role)
    for role, aliases in _HEADINGS.items():
        free = (key for key in map(squashed, aliases) if key in present and key not in names)
        if role not in names.values() and (key := next(free, None)):
            names[key] = role
    # A column such as "Patient" may have lost its role to a better one, such as "MRN".
    others = (IGNORED + name if name in _HEADINGS else name for name in map(column_name, headings))
    return [names.get(squashed(heading), other) for heading, other in zip(headings, others, strict=True)]


def _table_of_records(source: TableSource, chosen: Mapping[str, str]) -> Table:
    records = [(number, *_flattened(record)) for number, record in _records(source)]
    keys = list(dict.fromkeys(key for _, values, _ in records for key in values))
    names = dict(zip(keys, _names(keys, chosen), strict=True))
    headings = {name: key for key, name in names.items()}
    # Paths in a DataFrame are relative to the working folder, which is this name's parent.
    file = source if isinstance(source, Path) else Path(str(source))
    rows = []
    for number, values, findings in records:
        cells = {names[key]: _cell(value) for key, value in values.items() if value is not None}
        cells |= {FINDING + column_name(name): _cell(state) for name, state in findings.items()}
        headings |= {FINDING + column_name(name): name for name in findings}
        paths = values.get(headings.get("path", ""))
        if isinstance(paths, list | tuple) and paths:
            cells.setdefault("id", f"line {number}")
            headings.setdefault("id", "id")
            rows += [Row(file, number, {**cells, "path": str(path)}) for path in paths]
        else:
            rows.append(Row(file, number, cells))
    return Table(headings, rows)


def _records(source: TableSource) -> Iterable[tuple[int, Mapping[str, Any]]]:
    if isinstance(source, Records):
        return enumerate(source.rows, start=1)
    if source.suffix.lower() == ".jsonl":
        return json_lines(source)
    content = read_json(source)
    if isinstance(content, dict):  # Lists by split, as R2Gen keeps them, or COCO's annotations.
        parts = [part for name, part in content.items() if name == "annotations" or split_named_in(name)]
        content = [record for part in parts if isinstance(part, list) for record in part]
    if not isinstance(content, list) or not all(isinstance(record, dict) for record in content):
        raise TableError(f"{source}: not a JSON list of records, or an object of splits")
    return enumerate(content, start=1)


def _flattened(record: Mapping[str, Any]) -> tuple[dict[str, Any], Mapping[str, Any]]:
    """Return a record's plain values, and its findings if it gives them as an object of names and states."""
    values, findings = {}, {}
    sections = {}
    for key, value in record.items():
        name = column_name(key)
        if name in STRUCTURED:
            values[key] = json.dumps(value) if isinstance(value, dict | list) else value
        elif isinstance(value, dict) and name in ("findings", "labels"):
            findings = value
        elif isinstance(value, dict) and name == "report":  # A reading's draft.
            sections = {"report": value.get("findings"), "impression": value.get("impression")}
        elif not (isinstance(value, list) and value and isinstance(value[0], dict)):
            values[key] = value
    return values | sections, findings


def _cell(value: Any) -> str:
    if is_missing(value):
        return ""
    if isinstance(value, list | tuple | set | frozenset):
        return ";".join(map(str, value))
    # pandas turns a column of whole numbers into floats when one of them is missing.
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value).strip()
