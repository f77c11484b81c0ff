"""QIDO-RS and WADO-RS. Both raise a PeerError when the server's answer is incomplete."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import requests
from python_multipart.multipart import MultipartParser, parse_options_header

from wetread.domain import PeerError
from wetread.pacs import web

Record = dict[str, Any]
"""A dataset in the DICOM JSON model."""

_PATIENT_ID = "00100020"
_PAGE_SIZE = 100
_CHUNK_BYTES = 2**20
_UID = re.compile(r"[0-9.]{1,64}")
# PS3.18 words it "There are N additional results that can be requested". Older editions say "exceeded the maximum".
_MORE_RESULTS = re.compile(r"additional|exceed|more results|truncat|remaining", re.IGNORECASE)
_AS_STORED = 'multipart/related; type="application/dicom"; transfer-syntax=*'


def search(url: str, uid_tag: str, query: Sequence[tuple[str, str]] = ()) -> dict[tuple[str, str], Record]:
    """Return every match by its UID and patient ID. A server may cap its pages, so only an empty page ends the list."""
    found: dict[tuple[str, str], Record] = {}
    offset, has_more = 0, False
    with web.peer_errors():
        while True:
            paging = [("limit", str(_PAGE_SIZE)), ("offset", str(offset))]
            response = _get(url, "application/dicom+json, application/json", [*query, *paging])
            page = response.json() if response.content else []
            page = [page] if isinstance(page, dict) else page
            records = {(first_value(record, uid_tag), first_value(record, _PATIENT_ID)): record for record in page}
            if not all(_UID.fullmatch(uid) for uid, _ in records):
                raise PeerError("the server lists something that has no valid UID")
            is_first_page_again = bool(page) and records.keys() <= found.keys()
            if is_first_page_again and (has_more or len(page) >= _PAGE_SIZE):
                raise PeerError("the server ignores paging, so some results would be missed; narrow the search")
            if not page or is_first_page_again:
                return found
            found |= records
            offset += len(page)
            has_more = response.status_code == 206 or bool(_MORE_RESULTS.search(response.headers.get("Warning", "")))


def retrieve(url: str) -> Iterator[bytes]:
    """Yield each whole instance at a WADO-RS URL, in its stored transfer syntax."""
    with web.peer_errors(), _get(url, _AS_STORED) as response:
        media_type, parameters = parse_options_header(response.headers.get("Content-Type", ""))
        if b"boundary" in parameters:
            yield from _parts(response, parameters[b"boundary"])
        elif media_type.lower() in (b"application/dicom", b"multipart/related"):
            yield response.content  # Some servers send a single instance bare.
        elif response.content:
            raise PeerError("the server's reply is not DICOMweb")
        if response.status_code == 206:
            raise PeerError("the server sent only part of the study (206)")


def first_value(record: Record, tag: str) -> str:
    return str((record.get(tag, {}).get("Value") or [""])[0])


def _get(url: str, accept: str, query: Sequence[tuple[str, str]] = ()) -> requests.Response:
    response = web.session().get(
        url, params=query, headers={"Accept": accept}, timeout=web.TIMEOUT_SECONDS, stream=True
    )
    response.raise_for_status()
    return response


def _parts(response: requests.Response, boundary: bytes) -> Iterator[bytes]:
    part, whole_parts, is_closed = bytearray(), [], False

    def end_part() -> None:
        whole_parts.append(bytes(part))
        part.clear()

    def end_message() -> None:
        nonlocal is_closed
        is_closed = True

    parser = MultipartParser(
        boundary,
        {
            "on_part_data": lambda data, start, end: part.extend(data[start:end]),
            "on_part_end": end_part,
            "on_end": end_message,
        },
    )
    for chunk in response.iter_content(_CHUNK_BYTES):
        parser.write(chunk)
        yield from whole_parts
        whole_parts.clear()
    if not is_closed:
        raise PeerError("the server's reply is cut short")
