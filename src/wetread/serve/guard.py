"""What every request must pass: its Host and Origin, the token, and the limit on its size."""

import hmac
import logging
from collections.abc import Collection
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_LOOPBACK_NAMES = frozenset({"localhost", "127.0.0.1", "::1"})
_MAX_JSON_BYTES = 2**20
_POLICY = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; "
_HEADERS = [
    (b"content-security-policy", f"{_POLICY}base-uri 'none'; form-action 'none'; frame-ancestors 'none'".encode()),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"cache-control", b"no-store"),
]
log = logging.getLogger("wetread")


@dataclass(frozen=True)
class Guard:
    app: ASGIApp
    hosts: Collection[str]
    token: str | None
    max_bytes: int

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        headers, received, has_answered = Headers(scope=scope), 0, False
        is_upload = scope["path"] in ("/api/read", "/api/studies") or scope["path"].startswith("/api/uploads/")
        limit = self.max_bytes if is_upload else _MAX_JSON_BYTES
        too_large = 413, f"the request is past the limit of {limit // 2**20} MiB"

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise HTTPException(*too_large)
            return message

        async def send_with_headers(message: Message) -> None:
            nonlocal has_answered
            has_answered = True
            await send({**message, "headers": [*message["headers"], *_HEADERS]} if "headers" in message else message)

        refusal = self._refusal(scope, headers) or (
            too_large if int(headers.get("content-length", 0)) > limit else None
        )
        try:
            if refusal is None:
                await self.app(scope, receive_within_limit, send_with_headers)
        except Exception as error:  # Its message and traceback could quote a header or a report.
            log.error("A request failed with %s.", type(error).__name__)
            refusal = None if has_answered else (500, "the server failed")
        if refusal:
            challenge = {"www-authenticate": "Bearer"} if refusal[0] == 401 else None
            await JSONResponse({"detail": refusal[1]}, refusal[0], challenge)(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope, headers: Headers) -> tuple[int, str] | None:
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        try:
            name = urlsplit(f"//{host}").hostname if "@" not in host else None
        except ValueError:
            name = None
        if name not in {*_LOOPBACK_NAMES, *self.hosts, *(scope.get("server") or ())[:1]}:
            return 403, "this Host is not one of the server's names; see --allow-host"
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            return 403, "requests from other origins are refused"
        # These hold no data, and a browser cannot send the token when it opens them.
        if scope["method"] == "GET" and (scope["path"] in ("/", "/docs") or scope["path"].startswith("/page/")):
            return None
        if headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
            return 403, "requests from other sites are refused"
        given = headers.get("authorization", "").encode("latin-1")
        if self.token and not hmac.compare_digest(given, f"Bearer {self.token}".encode()):
            return 401, "the token is wrong" if given else "a bearer token is needed"
        return None
