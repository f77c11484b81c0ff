"""Asking any server that has OpenAI's `/chat/completions`."""

import base64
import io
import os
from typing import Any

import msgspec
import urllib3
from PIL import Image as Pil
from urllib3.exceptions import HTTPError, LocationParseError, MaxRetryError, NewConnectionError, SSLError

from wetread.domain import UsageError
from wetread.model.writing.base import WriterError
from wetread.outside.prompting import WriterRequest
from wetread.outside.specs import OpenAi
from wetread.system.network import is_loopback

_BUSY = (429, 500, 502, 503, 504)
_MAX_WAIT_SECONDS = 30


class _Message(msgspec.Struct):
    content: str | None = None
    refusal: str | None = None


class _Choice(msgspec.Struct):
    message: _Message
    finish_reason: str | None = None


class _Reply(msgspec.Struct):
    choices: list[_Choice]


class ChatClient:
    """Sends each request to the one URL that the user named: it follows no redirect, and uses no proxy."""

    def __init__(self, spec: OpenAi) -> None:
        self._spec, self._url = spec, _checked_url(spec.url)
        retries = urllib3.Retry(
            total=spec.retries,
            read=False,
            redirect=False,
            allowed_methods=["POST"],
            status_forcelist=_BUSY,
            backoff_factor=1,
            raise_on_status=False,
            retry_after_max=_MAX_WAIT_SECONDS,
        )
        trusted: dict[str, Any] = {"ca_certs": spec.ca_file} if spec.ca_file else {}
        self._pool = urllib3.PoolManager(
            maxsize=spec.concurrency, block=True, retries=retries, timeout=spec.timeout, **trusted
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return ChatClient, (self._spec,)

    def __call__(self, request: WriterRequest) -> str:
        content = [{"type": "image_url", "image_url": {"url": _data_url(image)}} for image in request.images]
        body = {
            "model": self._spec.model,
            "messages": [{"role": "user", "content": [*content, {"type": "text", "text": request.prompt}]}],
            "max_tokens": self._spec.max_tokens,
            "temperature": 0,
        }
        key = os.environ.get(self._spec.api_key_env, "").strip()
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        # No message quotes the error or the reply, as either could hold the key or the indication.
        try:
            response = self._pool.request("POST", self._url, json=body, headers=headers, redirect=False)
        except HTTPError as error:
            raise WriterError(_failure(error)) from None
        except ValueError:
            raise UsageError(f"the key in {self._spec.api_key_env} holds a character that no header may") from None
        if response.status != 200:
            raise WriterError(f"its server answered with status {response.status}")
        return _text_of(response.data)


def _checked_url(url: str) -> str:
    try:
        parts = urllib3.util.parse_url(url)
    except LocationParseError:
        raise UsageError("the writer's url is not a URL") from None
    if parts.scheme not in ("http", "https") or not parts.host:
        raise UsageError("the writer's url must start with http:// or https://")
    if parts.auth:
        raise UsageError("the writer's url cannot hold a password; put the key in the environment")
    if parts.scheme == "http" and not is_loopback(parts.host.strip("[]")):
        raise UsageError(f"images leave this machine only over TLS; use an https:// URL for {parts.host}")
    path = (parts.path or "").rstrip("/").removesuffix("/chat/completions")
    return parts._replace(path=f"{path}/chat/completions").url


def _data_url(picture: Pil.Image) -> str:
    picture.save(content := io.BytesIO(), "PNG", compress_level=1)
    return f"data:image/png;base64,{base64.b64encode(content.getvalue()).decode()}"


def _failure(error: HTTPError) -> str:
    cause = error.reason if isinstance(error, MaxRetryError) else error
    if isinstance(cause, SSLError):
        return "its server's certificate could not be verified"
    if isinstance(cause, urllib3.exceptions.TimeoutError) and not isinstance(cause, NewConnectionError):
        return "its server did not answer in time"
    return "its server could not be reached"


def _text_of(content: bytes) -> str:
    try:
        choice = msgspec.json.decode(content, type=_Reply).choices[0]
    except (ValueError, IndexError):
        raise WriterError("its server's reply is not a chat completion") from None
    if choice.message.refusal or choice.finish_reason == "content_filter":
        raise WriterError("it refused")
    if choice.finish_reason == "length":
        raise WriterError("its reply was cut off at max_tokens")
    return choice.message.content or ""
