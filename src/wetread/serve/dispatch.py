"""What follows once the node has a study: reading it, delivering its results, and deleting it in time.

All that is owed stands in the database, so a new process carries on where a killed one stopped.
"""

import os
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from wetread.domain import Reading, UnreadableError
from wetread.export.dicom import result_objects, save_object
from wetread.export.dicom.common import Instance
from wetread.export.origin import origin_of
from wetread.pacs.sending import Destination
from wetread.serve.guard import log
from wetread.serve.service import Service
from wetread.storage.atomic import move_durably
from wetread.vocabulary import chest

_TICK_SECONDS, _SECONDS_BETWEEN_PURGES = 0.02, 5
_LONGEST_WAIT_SECONDS = 300
_MOST_PER_DELIVERY = 100


def backoff(attempts: int) -> float:
    return float(min(2 ** min(attempts, 20), _LONGEST_WAIT_SECONDS))


class Dispatcher:
    def __init__(
        self,
        service: Service,
        destination: Destination | None,
        quiet_seconds: float,
        keep_seconds: float,
        *,
        overlay: bool,
    ) -> None:
        self._service, self._store, self._database = service, service.store, service.store.database
        self._destination, self._overlay = destination, overlay
        self._quiet_seconds, self._keep_seconds = quiet_seconds, keep_seconds
        self._stopping = threading.Event()
        self._reading: set[str] = set()
        self._failures: dict[str, tuple[int, float]] = {}
        """Attempts so far, and when to try again."""
        service.after_reading = self._prepare_results if destination else None

    @contextmanager
    def running(self) -> Iterator[None]:
        self._database.rows("UPDATE results SET due = 0 WHERE NOT is_sent")
        chores = {
            self._read_quiet_studies: _TICK_SECONDS,
            self._deliver: _TICK_SECONDS,
            self._purge: _SECONDS_BETWEEN_PURGES,
        }
        for chore, pause in chores.items():
            threading.Thread(target=self._repeat, args=(chore, pause), daemon=True).start()
        try:
            yield
        finally:
            self._stopping.set()

    def _repeat(self, chore: Callable[[], None], pause: float) -> None:
        while not self._stopping.is_set():
            try:
                chore()
            except Exception as error:  # A full disk, say. Its message could quote a header.
                log.error("The node's background work failed with %s, and will be tried again.", type(error).__name__)
                self._stopping.wait(_SECONDS_BETWEEN_PURGES)
            self._stopping.wait(pause)

    def _read_quiet_studies(self) -> None:
        now, most = time.time(), 2 * self._service.model.workers
        if len(self._reading) >= most:
            return
        query = (
            "SELECT key FROM studies WHERE read_revision < revision AND arrived <= ? AND origin = 'dicom' "
            "ORDER BY arrived LIMIT ?"
        )
        for (key,) in self._database.rows(query, now - self._quiet_seconds, most + len(self._failures)):
            if key not in self._reading and self._failures.get(key, (0, 0))[1] <= now:
                self._reading.add(key)
                self._service.pool.submit(self._read, key)

    def _read(self, key: str) -> None:
        try:
            self._service.read_stored(key)
            self._failures.pop(key, None)
        except Exception as error:
            attempts = self._failures.get(key, (0, 0))[0]
            self._failures[key] = attempts + 1, time.time() + backoff(attempts)
            log.error("Reading a study failed with %s, and will be tried again.", type(error).__name__)
        finally:
            self._reading.discard(key)

    def _path(self, key: str, uid: str) -> Path:
        return self._store.files_of(key) / "results" / f"{uid}.dcm"

    def _prepare_results(self, key: str, reading: Reading) -> Callable[[], None] | None:
        if reading.status != "read":
            return None
        locate = self._store.paths(key).__getitem__
        rows = self._database.rows("SELECT * FROM results WHERE study = ? ORDER BY rowid", key)
        earlier = [Instance(row["uid"], row["series"], row["class"]) for row in rows]
        try:
            origin = origin_of(reading, locate)
            if rows and rows[-1]["digest"] == origin.digest:  # What came late was no image.
                return None
            objects = result_objects(reading, origin, locate, chest(), overlay=self._overlay, earlier=earlier)
        except UnreadableError:
            log.error(
                "A study's header is too damaged for a result to be filed under it. Its reading is in the worklist."
            )
            return None
        with self._store.scratch() as folder:
            for dataset in objects:
                save_object(dataset, path := folder / "result")
                with path.open("rb") as file:
                    os.fsync(file.fileno())
                move_durably(path, self._path(key, dataset.SOPInstanceUID))

        def owe() -> None:
            for dataset in objects:
                row = map(
                    str, (dataset.SOPInstanceUID, key, origin.digest, dataset.SeriesInstanceUID, dataset.SOPClassUID)
                )
                self._database.rows(
                    "INSERT OR IGNORE INTO results (uid, study, digest, series, class) VALUES (?, ?, ?, ?, ?)", *row
                )

        return owe

    def _deliver(self) -> None:
        if not self._destination:
            return
        query = "SELECT * FROM results WHERE NOT is_sent AND due <= ? ORDER BY due, rowid LIMIT ?"
        owed = {
            self._path(row["study"], row["uid"]): row
            for row in self._database.rows(query, time.time(), _MOST_PER_DELIVERY)
        }
        if not owed:
            return
        receipts = list(self._destination.send(list(owed)))
        with self._database.transaction():
            for file, problem in receipts:
                update = "UPDATE results SET is_sent = ?, attempts = attempts + 1, due = ? WHERE uid = ?"
                self._database.rows(
                    update, problem is None, time.time() + backoff(owed[file]["attempts"]), owed[file]["uid"]
                )
        for problem, count in Counter(problem for _, problem in receipts if problem).items():
            log.warning("%d results will be sent again: %s.", count, problem)

    def _purge(self) -> None:
        """A study that is unread or has an undelivered result stays, however old."""
        with self._database.transaction():
            expired = self._database.rows(
                "SELECT key FROM studies WHERE origin = 'dicom' AND has_images AND arrived < ? "
                "AND read_revision = revision AND key NOT IN (SELECT study FROM results WHERE NOT is_sent) LIMIT 100",
                time.time() - self._keep_seconds,
            )
            for (key,) in expired:
                self._store.discard(key)
