"""The errors that wetread raises on purpose. Each message is fit to show to a user."""


class WetreadError(Exception):
    """Base of every expected error."""


class UsageError(WetreadError):
    """The call itself was wrong: an unknown option value, a missing path, an output that cannot be written."""


class TableError(UsageError):
    """A table is malformed or ambiguous."""


class CollectionError(UsageError):
    """A collection is in no known layout, or holds nothing to learn from."""


class BundleError(UsageError):
    """A model bundle is missing, damaged or of a newer format."""


class MissingExtraError(UsageError):
    """An optional dependency is not installed."""

    def __init__(self, extra: str, module: str | None) -> None:
        super().__init__(
            f"this needs the '{extra}' extra ({module} is not installed). "
            f'In the wetread folder, run: pip install ".[{extra}]"'
        )


class UnreadableError(WetreadError):
    """A file is cut, damaged, foreign or past a limit."""


class NotAnImageError(WetreadError):
    """A file is sound but holds no picture, such as a structured report."""
