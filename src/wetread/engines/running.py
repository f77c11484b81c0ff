"""Doing one piece of work per study, in order, on this machine or on Ray."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import TypeVar

from wetread.domain import Reading, UsageError
from wetread.domain.errors import needing
from wetread.export.deidentifying import deidentified
from wetread.imaging.listing import StudySources
from wetread.imaging.records import study_values
from wetread.model.options import Options
from wetread.model.reader import Model
from wetread.storage.pseudonyms import Pseudonyms
from wetread.system.parallel import ordered_map

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class ReadTask:
    """The work of `read` on one study. It can be pickled, for Ray."""

    options: Options = field(default_factory=Options)
    keep: tuple[str, ...] = ()
    """The DICOM keywords to copy to the reading's `header`."""
    pseudonyms: Pseudonyms | None = None
    """Given, the reading is de-identified."""

    def __call__(self, study: StudySources, model: Model) -> Reading:
        with study.opened() as local:
            reading = model.examine(local, self.options).reading
            if self.keep:
                reading = replace(reading, header=study_values(local.sources, self.keep))
        return deidentified(reading, self.pseudonyms) if self.pseudonyms else reading

    def settings(self) -> str:
        """Return a change token: it differs between any two tasks that could give different readings."""
        return f"{self.options} {self.keep} {self.pseudonyms and self.pseudonyms('key')}"


def run_on(engine: str, work: Callable[[Item, Model], Result], items: Iterable[Item], model: Model) -> Iterator[Result]:
    """Yield `work(item, model)` for each item, in order. The engine is `local` or `ray`."""
    if engine == "local":
        return ordered_map(lambda item: work(item, model), items, model.workers)
    if engine != "ray":
        raise UsageError(f"unknown engine '{engine}'; choose local or ray")
    with needing("ray"):
        from wetread.engines.cluster import on_ray
    return on_ray(work, items, model)
