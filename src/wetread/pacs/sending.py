"""Delivering DICOM files by C-STORE or STOW-RS, with the destination's word on each."""

import logging
import re
import secrets
import socket
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from pydicom.uid import UID, ExplicitVRLittleEndian, ImplicitVRLittleEndian
from pynetdicom import AE, _config, evt
from pynetdicom.status import STORAGE_SERVICE_CLASS_STATUS, code_to_category

from wetread.domain import PeerError, UnreadableError, UsageError
from wetread.imaging.dicom.files import open_dataset, parsing, quietly, text_of
from wetread.pacs import web

# pynetdicom logs whole headers.
logging.getLogger("pynetdicom").setLevel(logging.CRITICAL + 1)
_config.LOG_HANDLER_LEVEL = "none"

_NODE = re.compile(r"(?:dicom://)?(?P<title>[^@]+)@\[?(?P<host>[^@\[\]]+?)\]?:(?P<port>\d{1,5})/?")
_TITLE = re.compile(r"(?=.*\S)[ -\[\]-~]{1,16}")
_MOST_KINDS = 60  # Each takes two of an association's 128 presentation contexts.
_MOST_PER_REQUEST, _MOST_BYTES_PER_REQUEST = 50, 64 * 2**20
_STORED, _FAILED, _INSTANCE, _REASON = "00081199", "00081198", "00081155", "00081197"


class Receipt(NamedTuple):
    file: Path
    problem: str | None
    """None if the destination confirmed that it stored the object."""


class _Object(NamedTuple):
    file: Path
    uid: str
    sop_class: UID
    syntax: UID


def check_title(title: str) -> str:
    if not _TITLE.fullmatch(title):
        raise UsageError(f"'{title}' is not an AE title, which is 1 to 16 ASCII characters without a backslash")
    return title.strip()


def no_delay(event: Any) -> None:
    """Otherwise each small message waits 40 ms for the acknowledgement of the last."""
    event.assoc.dul.socket.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


@dataclass(frozen=True)
class Destination:
    address: str
    """A DICOMweb URL, or `AE@HOST:PORT`."""
    own_title: str = "WETREAD"

    def __post_init__(self) -> None:
        check_title(self.own_title)
        if self._is_web:
            web.check_address(self.address)
        elif (node := _NODE.fullmatch(self.address)) and 0 < int(node["port"]) < 2**16:
            check_title(node["title"])
        else:
            raise UsageError(
                "a destination is AE@HOST:PORT, or a DICOMweb address that starts with https:// or http://"
            )

    @property
    def _is_web(self) -> bool:
        return self.address.startswith(("http://", "https://"))

    def send(self, files: Sequence[Path]) -> Iterator[Receipt]:
        """A receipt for every file."""
        objects = []
        for file in files:
            try:
                objects.append(_described(file))
            except UnreadableError:
                yield Receipt(file, "not a DICOM file, or a damaged one")
        for batch in self._batches(objects):
            done: set[Path] = set()
            try:
                for receipt in self._stow(batch) if self._is_web else self._store(batch):
                    done.add(receipt.file)
                    yield receipt
            except PeerError as error:
                yield from (Receipt(item.file, str(error)) for item in batch if item.file not in done)

    def _batches(self, objects: Sequence[_Object]) -> Iterator[list[_Object]]:
        batch: list[_Object] = []
        kinds, size = set(), 0
        for item in objects:
            batch.append(item)
            kinds.add((item.sop_class, item.syntax))
            size += item.file.stat().st_size
            if (
                (len(batch) == _MOST_PER_REQUEST or size > _MOST_BYTES_PER_REQUEST)
                if self._is_web
                else len(kinds) == _MOST_KINDS
            ):
                yield batch
                batch, kinds, size = [], set(), 0
        yield from [batch] if batch else []

    def _store(self, batch: Sequence[_Object]) -> Iterator[Receipt]:
        node, entity = _NODE.fullmatch(self.address), AE(self.own_title)
        assert node is not None
        entity.connection_timeout, entity.dimse_timeout = 10, web.TIMEOUT_SECONDS
        # A context for each syntax: given a choice in one, a peer may pick one that a compressed object cannot take.
        for sop_class, syntax in dict.fromkeys(
            (o.sop_class, s) for o in batch for s in (o.syntax, ImplicitVRLittleEndian)
        ):
            entity.add_requested_context(sop_class, syntax)
        try:
            link: Any = entity.associate(
                node["host"], int(node["port"]), ae_title=node["title"], evt_handlers=[(evt.EVT_CONN_OPEN, no_delay)]
            )
        except OSError as error:
            raise PeerError("the destination's host name is not known") from error
        if link.is_rejected:
            raise PeerError(f"the destination rejected the association: {link.acceptor.primitive.reason_str}")
        if not link.is_established and not link.rejected_contexts:
            raise PeerError("the destination does not answer")
        try:
            yield from (Receipt(item.file, _store_one(link, item)) for item in batch)
        finally:
            link.release()

    def _stow(self, batch: Sequence[_Object]) -> Iterator[Receipt]:
        boundary = secrets.token_hex(16)
        opening = f"--{boundary}\r\nContent-Type: application/dicom\r\n\r\n".encode()
        headers = {
            "Content-Type": f'multipart/related; type="application/dicom"; boundary={boundary}',
            "Accept": "application/dicom+json",
        }
        with web.explained():
            body = b"".join(
                [*(opening + item.file.read_bytes() + b"\r\n" for item in batch), f"--{boundary}--".encode()]
            )
            address = f"{self.address.rstrip('/').removesuffix('/studies')}/studies"
            response = web.session().post(address, body, headers=headers, timeout=web.TIMEOUT_SECONDS)
            if response.status_code != 409:
                response.raise_for_status()
            reply = response.json() if response.content else {}
            reply = reply[0] if isinstance(reply, list) else reply
            stored, failed = (
                {item[_INSTANCE]["Value"][0]: item for item in reply.get(tag, {}).get("Value", ()) if _INSTANCE in item}
                for tag in (_STORED, _FAILED)
            )
        for item in batch:
            if item.uid in failed:
                yield Receipt(item.file, _refusal(failed[item.uid].get(_REASON, {}).get("Value", [0x0110])[0]))
            else:
                yield Receipt(item.file, None if item.uid in stored else "the destination's reply does not confirm it")


def _described(file: Path) -> _Object:
    with parsing():
        header = open_dataset(file, header_only=True)
        syntax = header.file_meta.get("TransferSyntaxUID")
        if not (syntax and header.SOPInstanceUID and header.SOPClassUID):
            raise ValueError("an identifier is missing")
        return _Object(file, text_of(header, "SOPInstanceUID"), UID(header.SOPClassUID), UID(syntax))


def _store_one(link: Any, item: _Object) -> str | None:
    accepted = {
        context.transfer_syntax[0] for context in link.accepted_contexts if context.abstract_syntax == item.sop_class
    }
    if not accepted:
        return (
            f"the destination does not accept {item.sop_class.name}, as {item.syntax.name} or as implicit little endian"
        )
    is_plain = item.syntax.is_transfer_syntax and not item.syntax.is_compressed and item.syntax.is_little_endian
    if item.syntax not in accepted and not (is_plain and accepted & {ImplicitVRLittleEndian, ExplicitVRLittleEndian}):
        return f"the destination does not accept {item.sop_class.name} as {item.syntax.name}"
    try:
        with quietly():
            status = link.send_c_store(item.file).get("Status") if link.is_established else None
    except (AttributeError, OSError, ValueError):
        return "the file is damaged, and cannot be encoded"
    if status is None:
        raise PeerError("the destination broke off")
    return None if code_to_category(status) in ("Success", "Warning") else _refusal(status)


def _refusal(status: int) -> str:
    _, meaning = STORAGE_SERVICE_CLASS_STATUS.get(status, ("", ""))
    return f"the destination refused it with status 0x{int(status):04X} {meaning}".strip()
