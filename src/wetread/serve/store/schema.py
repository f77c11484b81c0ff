"""The worklist's tables, and the upgrade from each earlier format."""

import json
from pathlib import Path

from wetread.domain import Patient
from wetread.imaging.sources import identify
from wetread.serve.store.rows import identity_columns, label_list, reader_key, update
from wetread.serve.verdicts import implied
from wetread.storage.database import Database
from wetread.vocabulary import chest

FORMAT_VERSION = 2

_FORMAT_1 = """
CREATE TABLE studies (
  key TEXT PRIMARY KEY, id TEXT, patient TEXT, origin TEXT, reference TEXT, arrived REAL, revision INTEGER,
  read_revision INTEGER DEFAULT 0, has_images INTEGER DEFAULT 1, priority REAL DEFAULT -1, summary TEXT
);
CREATE INDEX unread ON studies (arrived) WHERE read_revision < revision;
CREATE TABLE readings (study TEXT PRIMARY KEY, reading TEXT, pictures TEXT, vector BLOB, model TEXT);
CREATE TABLE files (study TEXT, digest TEXT, name TEXT, stored TEXT, PRIMARY KEY (study, digest));
CREATE TABLE reviews (
  study TEXT, version INTEGER, revision INTEGER, reviewer TEXT, saved REAL, verdicts TEXT, findings TEXT,
  impression TEXT, PRIMARY KEY (study, version)
);
CREATE TABLE pairs (
  key TEXT PRIMARY KEY, comparison TEXT, study TEXT, reader TEXT, own TEXT, other TEXT, own_first INTEGER,
  preferred TEXT, UNIQUE (comparison, study, reader)
);
CREATE TABLE results (
  uid TEXT PRIMARY KEY, study TEXT, digest TEXT, series TEXT, class TEXT, is_sent INTEGER DEFAULT 0,
  attempts INTEGER DEFAULT 0, due REAL DEFAULT 0
);
CREATE INDEX results_of ON results (study);
CREATE INDEX unsent ON results (due) WHERE NOT is_sent
"""
_ADDED_BY_FORMAT_2 = {
    "studies": (
        "uid TEXT DEFAULT ''",  # StudyInstanceUID. `patient` is PatientID, and `details` the whole Patient as JSON.
        "details TEXT DEFAULT '{}'",
        "accession_number TEXT DEFAULT ''",
        "date TEXT DEFAULT ''",
        "search_text TEXT DEFAULT ''",
        "may_be_partial INTEGER DEFAULT 0",  # Another study of this UID may be the same patient's.
        "reference_impression TEXT DEFAULT ''",
        "settings TEXT DEFAULT ''",  # The model and options of its reading.
        "status TEXT DEFAULT ''",
        "level TEXT DEFAULT ''",
        "model_findings TEXT DEFAULT ''",
        "reviewed_revision INTEGER DEFAULT 0",
        "reader_findings TEXT DEFAULT ''",
        "disagreement REAL",  # The score that `wetread check` gave it.
        "disagreements TEXT DEFAULT '[]'",
    ),
    "files": ("revision INTEGER DEFAULT 0",),  # The study's revision that the file arrived with.
    "reviews": (
        "reader TEXT DEFAULT ''",  # `reviewer`, normalised.
        "labels TEXT DEFAULT '{}'",  # `verdicts`, and all that they imply.
        "marks TEXT DEFAULT '{}'",
    ),
    "pairs": ("voted REAL",),
}
_TO_FORMAT_2 = [
    *(
        f"ALTER TABLE {table} ADD COLUMN {column}"
        for table, columns in _ADDED_BY_FORMAT_2.items()
        for column in columns
    ),
    "CREATE INDEX studies_by_uid ON studies (uid)",
    "CREATE INDEX studies_by_patient ON studies (patient)",
    "CREATE INDEX studies_by_id ON studies (id)",
    "CREATE INDEX reviews_by_reader ON reviews (reader)",
    "CREATE INDEX pairs_by_study ON pairs (study)",
    "CREATE TABLE finished_readers (comparison TEXT, reader TEXT, PRIMARY KEY (comparison, reader))",
]


def open_database(folder: Path, *, create: bool) -> Database:
    """Open or create the worklist's database. An older one is upgraded in one transaction."""
    schema = ";".join([_FORMAT_1, *_TO_FORMAT_2])
    database = Database(folder / "worklist.sqlite", schema, FORMAT_VERSION, "a worklist", create=create)
    if _version(database) < FORMAT_VERSION:
        with database.transaction():
            if _version(database) == 1:  # Another process may have upgraded it meanwhile.
                _upgrade_to_2(database, folder)
    return database


def _version(database: Database) -> int:
    return int(database.rows("PRAGMA user_version")[0][0])


def _upgrade_to_2(database: Database, folder: Path) -> None:
    for statement in _TO_FORMAT_2:
        database.rows(statement)
    # When each file arrived was not recorded, so none counts as older than the study's last change.
    database.rows("UPDATE files SET revision = (SELECT revision FROM studies WHERE key = study)")
    for study in database.rows("SELECT * FROM studies"):
        key = study["key"]
        files = database.rows("SELECT stored FROM files WHERE study = ? ORDER BY rowid", key)
        sources = (identify(folder / "studies" / key / stored, stored) for (stored,) in files)
        header = next((source.header for source in sources if source.header), None)
        columns = identity_columns(study["id"], header.patient if header else Patient(id=study["patient"]), header)
        if study["summary"]:
            summary = json.loads(study["summary"])
            columns |= {"status": summary["status"], "model_findings": label_list(summary["present"])}
            columns["priority"] = study["priority"] + 1  # Below 1 now means low priority.
        for review in database.rows("SELECT * FROM reviews WHERE study = ? ORDER BY version", key):
            verdicts = json.loads(review["verdicts"])
            database.rows(
                "UPDATE reviews SET reader = ?, labels = ? WHERE study = ? AND version = ?",
                reader_key(review["reviewer"]),
                json.dumps(implied(verdicts, chest())),  # Format 1 knew no other vocabulary.
                key,
                review["version"],
            )
            accepted = [name for name, is_there in verdicts.items() if is_there]
            columns |= {"reviewed_revision": review["revision"], "reader_findings": label_list(accepted)}
        update(database, key, columns)
    database.rows("PRAGMA user_version = 2")
