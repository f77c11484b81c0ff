"""One piece of work per study, in order, wherever it runs."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TypeVar

from wetread.domain import Reading, UsageError
from wetread.domain.errors import needing
from wetread.imaging.listing import StudySources
from wetread.model.options import Options
from wetread.model.reader import Model
from wetread.system.parallel import ordered_map

Item = TypeVar("Item")
Result = TypeVar("Result")


def run_on(engine: str, work: Callable[[Item, Model], Result], items: Iterable[Item], model: Model) -> Iterator[Result]:
    if engine == "local":
        return ordered_map(lambda item: work(item, model), items, model.workers)
    if engine != "ray":
        raise UsageError(f"unknown engine '{engine}'; choose local or ray")
    with needing("ray"):
        from wetread.engines.cluster import on_ray
    return on_ray(work, items, model)


def read_on(engine: str, studies: Iterable[StudySources], *, model: Model, options: Options) -> Iterator[Reading]:
    return run_on(engine, partial(_read, options), studies, model)


def _read(options: Options, study: StudySources, model: Model) -> Reading:
    return model.examine(study, options).reading
