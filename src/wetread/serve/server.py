"""Starting and stopping the server."""

import logging
import shutil
import socket
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import uvicorn
from filelock import FileLock, Timeout

from wetread.domain import UsageError
from wetread.imaging.listing import StudySources
from wetread.imaging.sources import identify
from wetread.search.archive import Archived, archived
from wetread.serve.app import build_app
from wetread.serve.blinded import Rival
from wetread.serve.guard import log
from wetread.serve.service import Service
from wetread.serve.store import image_suffix
from wetread.system.network import is_loopback

if TYPE_CHECKING:
    from wetread.serve.node import NodeSettings

_SHORTEST_TOKEN = 16


@dataclass(frozen=True, kw_only=True)
class WebSettings:
    host: str
    port: int
    token: str | None
    other_hosts: Sequence[str]
    most_bytes: int
    certificate: Path | None = None
    """A PEM file with the certificate and its key."""

    def __post_init__(self) -> None:
        if not is_loopback(self.host) and len(self.token or "") < _SHORTEST_TOKEN:
            raise UsageError(
                f"to listen on {self.host}, set WETREAD_TOKEN to a secret of {_SHORTEST_TOKEN} characters or more"
            )


def serve(
    service: Service, web: WebSettings, paths: Sequence[Path], rival: Rival | None, node: "NodeSettings | None"
) -> None:
    logging.basicConfig(level=logging.CRITICAL, format="wetread: %(message)s")
    log.setLevel(logging.INFO)
    store = service.store
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(store.folder / "lock", timeout=0, mode=0o600))
        except Timeout as error:
            raise UsageError(f"another server is using {store.folder}; choose another with --store") from error
        listener = stack.enter_context(_listening(web))
        store.clear_incoming()
        names = [] if is_loopback(web.host) else [web.host, socket.gethostname()]
        app = build_app(
            service, hosts=[*names, *web.other_hosts], token=web.token, most_bytes=web.most_bytes, rival=rival
        )
        config = uvicorn.Config(
            app,
            log_config=None,
            access_log=False,
            lifespan="off",
            ws="none",
            server_header=False,
            ssl_certfile=web.certificate,
            timeout_graceful_shutdown=5,
        )
        try:
            config.load()
        except OSError as error:
            raise UsageError(f"cannot use the certificate {web.certificate}: {error.strerror}") from error
        if node:
            from wetread.serve.node import running_node

            stack.enter_context(running_node(service, node))
        stack.callback(service.pool.shutdown, cancel_futures=True)
        unread = store.database.rows("SELECT key FROM studies WHERE read_revision < revision AND origin = 'upload'")
        list(service.pool.map(service.read_stored, [key for (key,) in unread]))
        if paths:
            log.info(
                "Added %d studies.", len(list(service.pool.map(lambda item: _take(service, item), archived(paths))))
            )
        host = f"[{web.host}]" if ":" in web.host else web.host
        log.info("Serving on %s://%s:%d", "https" if web.certificate else "http", host, listener.getsockname()[1])
        uvicorn.Server(config).run([listener])


def _listening(web: WebSettings) -> socket.socket:
    try:
        listener = socket.create_server(
            (web.host, web.port), family=socket.AF_INET6 if ":" in web.host else socket.AF_INET
        )
    except (OSError, OverflowError) as error:
        raise UsageError(f"cannot listen on {web.host}, port {web.port}: {error}") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _take(service: Service, item: Archived) -> None:
    with service.store.scratch() as folder:
        copies = [
            identify(Path(shutil.copyfile(source.name, folder / f"{number}{image_suffix(source.name)}")), source.name)
            for number, source in enumerate(item.study.sources)
            if Path(source.name).is_file()
        ]
        if copies:
            service.read_stored(service.store.add(StudySources(item.study.id, tuple(copies)), "upload", item.report))
