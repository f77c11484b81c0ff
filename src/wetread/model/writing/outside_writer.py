"""The place of an outside writer among a model's parts. The writer comes from the user, never from a bundle."""

from wetread.domain import BundleError
from wetread.model.part import LoadContext, Part, PartId, PartSettings
from wetread.model.writing.base import Writer


class OutsideWriterSettings(PartSettings, frozen=True, kw_only=True, tag="outside-writer"):
    id: PartId = "outside-writer"
    identity: str
    """A hash of its settings, so that the model's fingerprint changes with them."""

    def load(self, part: Part, context: LoadContext) -> Writer:
        if not isinstance(part.attached, Writer):
            raise BundleError("a bundle cannot name an outside writer; give its TOML file to --writer")
        return part.attached
