"""Reading each study that the node receives, once no more of it is arriving."""

import time

from wetread.domain import NotFoundError
from wetread.serve.chores import backoff
from wetread.serve.guard import log
from wetread.serve.service import Service


class Arrivals:
    def __init__(self, service: Service, quiet_seconds: float) -> None:
        self._service, self._quiet_seconds = service, quiet_seconds
        self._reading: set[str] = set()
        self._failures: dict[str, tuple[int, float]] = {}
        """By study: the attempts so far, and when to try again."""

    def read_quiet_studies(self) -> None:
        now, max_queued = time.time(), 2 * self._service.model.workers
        if len(self._reading) >= max_queued:
            return
        limit = max_queued + len(self._failures)
        for key in self._service.store.studies.unread(arrived_by=now - self._quiet_seconds, limit=limit):
            if key not in self._reading and self._failures.get(key, (0, 0))[1] <= now:
                self._reading.add(key)
                self._service.pool.submit(self._read, key)

    def _read(self, key: str) -> None:
        attempts, _ = self._failures.pop(key, (0, 0))
        try:
            self._service.read_stored(key)
        except NotFoundError:
            pass  # A reader removed it.
        except Exception as error:
            self._failures[key] = attempts + 1, time.time() + backoff(attempts)
            log.error("Reading a study failed with %s, and will be tried again.", type(error).__name__)
        finally:
            self._reading.discard(key)
