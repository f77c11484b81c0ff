"""Rows of the store as the worklist shows them."""

import json
from sqlite3 import Row

from wetread.export.identity import iso_date, readable_name
from wetread.serve.messages import Entry, Summary
from wetread.serve.service import Service
from wetread.serve.store.rows import labels_in, patient_of


def entries(service: Service, keys: list[str]) -> list[Entry]:
    return [_entry(row, service.settings) for row in service.store.listing.rows(keys)]


def _entry(row: Row, settings: str) -> Entry:
    patient, summary, date = patient_of(row), json.loads(row["summary"]), iso_date(row["date"])
    name, is_reviewed = readable_name(patient.name), row["state"] == "reviewed"
    title = " · ".join(filter(None, (name, patient.id, date))) if name or patient.id else row["id"]
    return Entry(
        key=row["key"],
        id=row["id"],
        patient_name=name,
        patient_id=patient.id,
        accession_number=row["accession_number"],
        date=date,
        arrived=row["arrived"],
        level=row["level"] or None,
        priority=row["priority"],
        state=row["state"],
        is_reviewed=is_reviewed,
        is_outdated=row["settings"] != settings,
        summary=Summary(
            title=summary.get("file", title) if row["state"] == "unreadable" else title,
            status=row["status"],
            text=summary["text"],
            present=labels_in(row["findings"]),
            flagged=[] if is_reviewed else summary.get("flagged", []),
            is_limited=summary["is_limited"],
        ),
    )
