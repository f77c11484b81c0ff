"""An HTTP session for DICOMweb: with the bearer token, verified TLS, and no redirects."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

import requests

from wetread.domain import PeerError, UsageError, WetreadError
from wetread.system.network import is_loopback

TOKEN_VARIABLE = "WETREAD_DICOMWEB_TOKEN"
TIMEOUT_SECONDS = 60

# Both log the addresses that they ask for, which name studies and patients.
for _name in ("dicomweb_client", "urllib3"):
    logging.getLogger(_name).setLevel(logging.CRITICAL)
_sessions = threading.local()


def check_address(address: str) -> None:
    try:
        parts = urlsplit(address)
        is_valid = bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid:
        raise UsageError("that is not a valid DICOMweb address")
    if parts.username:
        raise UsageError(f"an address must not hold a password, as results name it. Put a token in {TOKEN_VARIABLE}")
    if os.environ.get(TOKEN_VARIABLE) and parts.scheme != "https" and not is_loopback(parts.hostname or ""):
        raise UsageError(f"the token in {TOKEN_VARIABLE} would cross the network unencrypted; use https")


def session() -> requests.Session:
    """This thread's. It takes no proxy from the environment, which could lead out of the hospital."""
    if not hasattr(_sessions, "own"):
        _sessions.own = requests.Session()
    own: requests.Session = _sessions.own
    own.trust_env, own.max_redirects, own.verify = False, 0, os.environ.get("REQUESTS_CA_BUNDLE") or True
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    own.headers.update({"Authorization": f"Bearer {token}"}) if token else own.headers.pop("Authorization", None)
    return own


@contextmanager
def explained() -> Iterator[None]:
    """The libraries' own messages quote the address, and with it UIDs."""
    try:
        yield
    except WetreadError:
        raise
    except requests.exceptions.SSLError as error:
        raise PeerError(
            "the server's certificate cannot be verified; name your authority's in REQUESTS_CA_BUNDLE"
        ) from error
    except requests.TooManyRedirects as error:
        raise PeerError("the server redirects; give the address that it leads to") from error
    except requests.HTTPError as error:
        status = error.response.status_code if error.response is not None else 0
        raise PeerError(
            f"the server answered {status}" + f"; check {TOKEN_VARIABLE}" * (status in (401, 403))
        ) from error
    except (requests.ConnectionError, requests.Timeout) as error:
        raise PeerError("the server does not answer") from error
    except Exception as error:  # Parsing a reply can raise anything.
        raise PeerError(f"the server's reply is cut short or is not DICOMweb ({type(error).__name__})") from error
