"""Studies at a DICOMweb address. Each is on this disk only while it is being read."""

import re
import secrets
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from dicomweb_client import DICOMwebClient

from wetread.domain import PeerError, Skipped, UsageError
from wetread.imaging.dicom.files import quietly, text_of
from wetread.imaging.listing import StudySources
from wetread.imaging.sources import Source, identify
from wetread.pacs import web

_PAGE = 100
_STUDY, _PATIENT, _INSTANCE = "0020000D", "00100020", "00080018"
_ADDRESS = re.compile(r"(?P<base>.*?)(?:/studies(?:/(?P<study>[^/]+))?)?/?")
_INSTANCE_ADDRESS = re.compile(r"(.*)/studies/([^/]+)/series/([^/]+)/instances/([^/]+)")
_UID = re.compile(r"[0-9.]{1,64}")
_AS_STORED = (("application/dicom", "*"),)


def _client(base: str) -> DICOMwebClient:
    client = DICOMwebClient(base, session=web.session(), timeout=web.TIMEOUT_SECONDS, permissive_uid=True)
    client.set_http_retry_params(max_attempts=3, wait_exponential_multiplier=100)
    return client


@dataclass(frozen=True, kw_only=True)
class RemoteStudy(StudySources):
    base: str
    patient: str

    def identity(self) -> str:
        return f"{self.id} {self.patient}"

    def contents(self) -> list[Any]:
        try:
            with web.explained():
                return sorted(_paged(partial(_client(self.base).search_for_instances, self.id), _INSTANCE))
        except PeerError:
            return [secrets.token_hex()]  # Unknown, so like nothing before.

    @contextmanager
    def opened(self) -> Iterator[StudySources]:
        sources, address = [], f"{self.base}/studies/{self.id}"
        with tempfile.TemporaryDirectory() as folder:
            try:
                with web.explained(), quietly():
                    for number, dataset in enumerate(_client(self.base).iter_study(self.id, _AS_STORED)):
                        dataset.save_as(path := Path(folder, str(number)))
                        series, instance = (text_of(dataset, name) for name in ("SeriesInstanceUID", "SOPInstanceUID"))
                        sources.append(identify(path, f"{address}/series/{series}/instances/{instance}"))
                if not sources:
                    raise PeerError("the server sent no instance")
            except PeerError as error:
                sources.append(
                    Source(address, Path(folder), problem=Skipped(file=address, reason=str(error), failed=True))
                )
            yield StudySources(self.id, tuple(sorted(sources, key=lambda source: source.name)))


def remote_studies(address: str) -> list[RemoteStudy]:
    """All of a service's studies, those that `/studies?KEY=VALUE` matches, or the one at `/studies/UID`."""
    web.check_address(address)
    parts = urlsplit(address)
    named = _ADDRESS.fullmatch(parts.path)
    if named is None or "/studies/" in named["base"]:
        raise UsageError("name a DICOMweb service or a study, not a series or an instance")
    base = f"{parts.scheme}://{parts.netloc}{named['base']}"
    filters = dict(parse_qsl(parts.query)) | ({"StudyInstanceUID": named["study"]} if named["study"] else {})
    if filters.keys() & {"limit", "offset"}:
        raise UsageError("leave limit and offset out of the address: every page is fetched")
    with web.explained():
        found = _paged(partial(_client(base).search_for_studies, search_filters=filters), _STUDY)
    if not found:
        raise UsageError("the DICOMweb server has no such study")
    return [RemoteStudy(uid, (), base=base, patient=_value(record, _PATIENT)) for uid, record in found.items()]


def fetch_instance(address: str, path: Path) -> Path:
    """One file of a reading, again, for a format that needs its header or its pixels."""
    named = _INSTANCE_ADDRESS.fullmatch(address)
    assert named is not None
    with web.explained(), quietly():
        _client(named[1]).retrieve_instance(named[2], named[3], named[4], _AS_STORED).save_as(path)
    return path


def _paged(search: Callable[..., list[dict[str, Any]]], tag: str) -> dict[str, dict[str, Any]]:
    """A server may give fewer than were asked for and still have more, so only an empty page ends the list."""
    found: dict[str, dict[str, Any]] = {}
    offset = 0
    while page := search(limit=_PAGE, offset=offset):
        records = {_value(record, tag): record for record in page}
        if not all(map(_UID.fullmatch, records)):
            raise PeerError("the server lists something that has no valid UID")
        if records.keys() <= found.keys():
            if len(page) >= _PAGE:
                raise PeerError("the server ignores paging, so some studies would be missed; narrow the search")
            break
        found |= records
        offset += len(page)
    return found


def _value(record: dict[str, Any], tag: str) -> str:
    return str((record.get(tag, {}).get("Value") or [""])[0])
