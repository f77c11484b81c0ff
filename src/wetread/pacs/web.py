"""An HTTP session for DICOMweb: with the bearer token, verified TLS, retries, and no redirects."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter
from urllib3 import Retry

from wetread.domain import PeerError, UsageError, WetreadError
from wetread.system.network import is_loopback

TOKEN_VARIABLE = "WETREAD_DICOMWEB_TOKEN"
TIMEOUT_SECONDS = 60
_BUSY = (408, 429, 503, 504)
# STOW-RS is safe to repeat, because an object keeps its UID.
_RETRY = Retry(
    total=4,
    connect=0,
    read=False,
    other=0,
    status_forcelist=_BUSY,
    allowed_methods=None,
    backoff_factor=0.2,
    retry_after_max=120,
    raise_on_status=False,
)

# It logs the URLs that it asks for, which name studies and patients.
logging.getLogger("urllib3").setLevel(logging.CRITICAL)
_sessions = threading.local()


def check_url(url: str) -> None:
    """Refuse a URL that is malformed, holds a password, or would expose the token."""
    try:
        parts = urlsplit(url)
        is_valid = bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid:
        raise UsageError("that is not a valid DICOMweb URL")
    if parts.username:
        raise UsageError(f"a URL must not hold a password, because results quote it. Put a token in {TOKEN_VARIABLE}")
    if os.environ.get(TOKEN_VARIABLE) and parts.scheme != "https" and not is_loopback(parts.hostname or ""):
        raise UsageError(f"the token in {TOKEN_VARIABLE} would cross the network unencrypted; use https")


def session() -> requests.Session:
    """Return this thread's session. It takes no proxy from the environment, which could lead out of the hospital."""
    if not hasattr(_sessions, "session"):
        _sessions.session = requests.Session()
        for scheme in ("http://", "https://"):
            _sessions.session.mount(scheme, HTTPAdapter(max_retries=_RETRY))
    own: requests.Session = _sessions.session
    own.trust_env = False
    own.max_redirects = 0
    own.verify = os.environ.get("REQUESTS_CA_BUNDLE") or True
    own.headers.pop("Authorization", None)
    if token := os.environ.get(TOKEN_VARIABLE, "").strip():
        own.headers["Authorization"] = f"Bearer {token}"
    return own


@contextmanager
def peer_errors() -> Iterator[None]:
    """Turn any failure into a PeerError. The libraries' own messages quote the URL, and with it UIDs."""
    try:
        yield
    except WetreadError:
        raise
    except requests.exceptions.SSLError as error:
        raise PeerError(
            "the server's certificate cannot be verified; name your authority's in REQUESTS_CA_BUNDLE"
        ) from error
    except requests.TooManyRedirects as error:
        raise PeerError("the server redirects; give the URL that it leads to") from error
    except requests.HTTPError as error:
        raise PeerError(_status_message(error.response.status_code if error.response is not None else 0)) from error
    except (requests.ConnectionError, requests.Timeout) as error:
        raise PeerError("the server does not answer") from error
    except requests.exceptions.ChunkedEncodingError as error:
        raise PeerError("the server's reply is cut short") from error
    except Exception as error:  # Parsing a reply can raise anything.
        if isinstance(error, OSError) and error.strerror:
            raise PeerError(f"a local file cannot be read or written: {error.strerror.lower()}") from error
        raise PeerError(f"the server's reply is not DICOMweb ({type(error).__name__})") from error


def _status_message(status: int) -> str:
    if status in (401, 403):
        return f"the server answered {status}; check {TOKEN_VARIABLE}"
    if status in _BUSY:
        return f"the server is busy: it answered {status} to every try"
    return f"the server answered {status}"
