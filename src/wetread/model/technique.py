"""The technique note: why a chest study cannot clear anything."""

from collections.abc import Sequence

from wetread.model.writing.wording import listed

_DISGUISING = ("blurred", "noisy")


def technique_note(faults: Sequence[str], *, views: Sequence[str], unassessed: bool, unreadable: bool) -> str | None:
    """`views` are those of the films that were assessed, and `faults` what is wrong with them."""
    film = "a film" if len(views) + unassessed > 1 else "the film"
    limits = [f"{film} is {listed(faults)}"] if faults else []
    if unassessed:
        limits.append(f"{film} could not be assessed, as it does not look like a whole, upright chest")
    if views and "frontal" not in views:
        limits.append("there is no frontal view")
    if unreadable:
        limits.append("a file could not be read")
    return f"Limited study: {'; '.join(limits)}. Nothing can be excluded." if limits else None


def declined_note(faults_by_image: Sequence[Sequence[str]]) -> str | None:
    """A radiograph that is poor enough is no longer known for one."""
    faults = [fault for faults in faults_by_image for fault in faults if fault in _DISGUISING]
    return f"Limited study: if this is a radiograph, it is too {listed(faults)} to read." if faults else None
