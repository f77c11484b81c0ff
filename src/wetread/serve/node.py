"""The DICOM node: it takes images from allowed senders, and has them on disk before it says so."""

import errno
import ipaddress
import shutil
import socket
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from pydicom.uid import UID
from pynetdicom import AE, ALL_TRANSFER_SYNTAXES, AllStoragePresentationContexts, evt

from wetread.domain import UsageError
from wetread.imaging.dicom.header import OWN_RESULT
from wetread.imaging.listing import StudySources
from wetread.imaging.sources import identify
from wetread.pacs.sending import Destination, check_title, no_delay
from wetread.serve.dispatch import Dispatcher
from wetread.serve.guard import log
from wetread.serve.service import Service
from wetread.serve.store import Store
from wetread.system.network import is_loopback

_SUCCESS, _OUT_OF_RESOURCES, _CANNOT_UNDERSTAND, _PROCESSING_FAILURE = 0x0000, 0xA700, 0xC000, 0x0110
_PERMANENT, _BY_SERVICE_USER, _UNKNOWN_CALLER = 1, 1, 3
_VERIFICATION = UID("1.2.840.10008.1.1")
_MOST_ASSOCIATIONS = 32
_LARGEST_PDU = 2**20
_THIS_MACHINE = ("127.0.0.0/8", "::1")


@dataclass(frozen=True)
class Sender:
    title: str
    networks: Sequence[ipaddress.IPv4Network | ipaddress.IPv6Network]

    @classmethod
    def named(cls, text: str) -> "Sender":
        """`AE`, `AE@HOST` or `AE@NETWORK/BITS`. A title of `*` is any."""
        title, _, place = text.partition("@")
        try:
            places = (
                [place]
                if "/" in place
                else [str(info[4][0]) for info in socket.getaddrinfo(place, None)]
                if place
                else _THIS_MACHINE
            )
            return cls(check_title(title), [ipaddress.ip_network(one, strict=False) for one in places])
        except (OSError, ValueError) as error:
            raise UsageError(f"the sender '{text}' has no known host, address or network") from error

    def covers(self, title: str, address: str) -> bool:
        return self.title in ("*", title.strip()) and any(ipaddress.ip_address(address) in net for net in self.networks)


@dataclass(frozen=True, kw_only=True)
class NodeSettings:
    host: str
    port: int
    title: str
    senders: Sequence[Sender]
    destination: Destination | None
    overlay: bool
    quiet_seconds: float
    keep_seconds: float
    reserve_bytes: int

    @classmethod
    def given(
        cls, *, host: str, title: str, senders: Sequence[str], destination: str | None, **others: Any
    ) -> "NodeSettings":
        if not senders and not is_loopback(host):
            raise UsageError(f"to take images on {host}, name who may send them with --allow-sender AE@ADDRESS")
        return cls(
            host=host,
            title=check_title(title),
            senders=[Sender.named(sender) for sender in senders or ["*"]],
            destination=Destination(destination, title) if destination else None,
            **others,
        )


@contextmanager
def running_node(service: Service, settings: NodeSettings) -> Iterator[None]:
    entity = AE(settings.title)
    entity.require_called_aet, entity.maximum_associations, entity.maximum_pdu_size = (
        True,
        _MOST_ASSOCIATIONS,
        _LARGEST_PDU,
    )
    entity.add_supported_context(_VERIFICATION)
    # A lossless syntax comes first, so that a sender who offers a choice is never asked to compress.
    syntaxes = sorted(
        ALL_TRANSFER_SYNTAXES, key=lambda syntax: syntax not in ("1.2.840.10008.1.2.1", "1.2.840.10008.1.2")
    )
    for context in AllStoragePresentationContexts:
        entity.add_supported_context(str(context.abstract_syntax), syntaxes)
    handlers: Any = [
        (evt.EVT_CONN_OPEN, no_delay),
        (evt.EVT_REQUESTED, _admit, [settings.senders]),
        (evt.EVT_C_STORE, _receive, [service.store, settings.reserve_bytes]),
    ]
    dispatcher = Dispatcher(
        service, settings.destination, settings.quiet_seconds, settings.keep_seconds, overlay=settings.overlay
    )
    try:
        server = entity.start_server((settings.host, settings.port), block=False, evt_handlers=handlers)
    except (OSError, OverflowError) as error:
        raise UsageError(f"cannot listen on {settings.host}, port {settings.port}: {error}") from error
    assert server is not None
    log.info("DICOM node %s on %s:%d", settings.title, settings.host, server.server_address[1])
    try:
        with dispatcher.running():
            yield
    finally:
        entity.shutdown()


def _admit(event: Any, senders: Sequence[Sender]) -> None:
    caller = event.assoc.requestor
    if not any(sender.covers(caller.primitive.calling_ae_title, caller.address) for sender in senders):
        log.warning(
            "Refused %r at %s, which is not an allowed sender.", caller.primitive.calling_ae_title, caller.address
        )
        event.assoc.acse.send_reject(_PERMANENT, _BY_SERVICE_USER, _UNKNOWN_CALLER)
        event.assoc.kill()


def _receive(event: Any, store: Store, reserve_bytes: int) -> int:
    content = event.encoded_dataset()
    try:
        # The reserve lets the studies that were already acknowledged be read and delivered.
        if shutil.disk_usage(store.folder).free - len(content) < reserve_bytes:
            raise OSError(errno.ENOSPC, "the disk is nearly full")
        with store.scratch() as folder:
            (path := folder / "instance").write_bytes(content)
            source = identify(path, f"{event.request.AffectedSOPInstanceUID}.dcm")
            if source.header is None or not source.header.study:
                return _CANNOT_UNDERSTAND
            if source.header.not_an_image != OWN_RESULT:
                store.add(StudySources(source.header.study, (source,)), "dicom")
    except (OSError, sqlite3.Error) as error:
        is_full = (
            getattr(error, "errno", 0) in (errno.ENOSPC, errno.EDQUOT)
            or getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_FULL
        )
        log.error("Refused an image: %s.", "the disk is full" if is_full else "it could not be stored")
        return _OUT_OF_RESOURCES if is_full else _PROCESSING_FAILURE
    return _SUCCESS
