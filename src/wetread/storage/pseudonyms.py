"""Keyed pseudonyms, which every command's `--deidentify` uses."""

import hmac
import os
import secrets
from pathlib import Path

from wetread.domain import UsageError
from wetread.storage.atomic import write_errors

KEY_VARIABLE = "WETREAD_KEY"
_LENGTH = 20


class Pseudonyms:
    """Maps identifiers to pseudonyms. One key gives the same ones in every command, so that results can be joined.

    Without the key, a pseudonym cannot be traced back, even by trying every accession number.

    Args:
        key: The secret. Default: `$WETREAD_KEY`, or else a random one that is kept in the user's data folder.

    >>> pseudonym = Pseudonyms("a long secret")
    >>> pseudonym("ACC0001") == pseudonym("ACC0001") != pseudonym("ACC0002")
    True
    """

    def __init__(self, key: str | None = None) -> None:
        self._key = os.fsencode(key or os.environ.get(KEY_VARIABLE) or _stored_key())

    def __call__(self, identifier: object) -> str:
        """Return an identifier's pseudonym. An empty one stays empty."""
        text = "" if identifier is None else str(identifier).strip()
        # The letter keeps a spreadsheet from taking it for a number.
        return text and "p" + hmac.digest(self._key, text.encode(errors="backslashreplace"), "sha256").hex()[:_LENGTH]

    def __repr__(self) -> str:
        return "Pseudonyms()"


def key_file() -> Path:
    import platformdirs

    return platformdirs.user_data_path("wetread") / "pseudonym.key"


def _stored_key() -> str:
    path = key_file()
    try:
        if not path.exists():
            _create_key(path)
        key = path.read_text("utf-8").strip()
    except (UsageError, OSError, UnicodeDecodeError) as error:
        raise UsageError(f"cannot use the key in {path}; set {KEY_VARIABLE} to a long secret instead") from error
    if not key:
        raise UsageError(f"the key in {path} is empty; delete it to get a new one, which gives other pseudonyms")
    return key


def _create_key(path: Path) -> None:
    draft = path.with_name(f".{secrets.token_hex(4)}.partial")
    with write_errors(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.touch(0o600)
        try:
            draft.write_text(secrets.token_hex(32) + "\n", "utf-8")
            os.link(draft, path)  # Unlike a rename, it never replaces the key of a run that started a moment ago.
        except FileExistsError:
            pass
        finally:
            draft.unlink()
