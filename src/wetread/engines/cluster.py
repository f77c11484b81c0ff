"""Work on Ray Data. Workers need wetread, and the files at the same paths."""

import logging
import os
import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
# Without it, a Ray that is started here listens on every interface, and runs whatever it is sent.
os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")

import ray
import ray.data

from wetread.domain import PeerError
from wetread.model.reader import Model
from wetread.system.parallel import core_count

Item = TypeVar("Item")
Result = TypeVar("Result")

_STUDIES_PER_TASK, _TASKS_PER_ROUND = 32, 2000


def on_ray(work: Callable[[Item, Model], Result], items: Iterable[Item], model: Model) -> Iterator[Result]:
    """Ray does a task again if its worker dies."""
    remaining = iter(items)
    tasks = iter(lambda: list(islice(remaining, _STUDIES_PER_TASK)), [])
    with _connected():
        job = [ray.put((work, model.bundles, model.device, Path.cwd()))]  # In a list, it is passed by reference.
        gpus = 0.25 if model.device == "cuda" else 0
        while rows := [{"studies": pickle.dumps(task)} for task in islice(tasks, _TASKS_PER_ROUND)]:
            dataset = ray.data.from_items(rows, override_num_blocks=len(rows))
            try:
                for row in dataset.map(_do_task, fn_args=(job,), num_gpus=gpus).iter_rows():
                    yield from pickle.loads(row["results"])
            except ray.exceptions.RayError as error:
                raise PeerError(
                    f"Ray could not finish ({type(error).__name__}); repeat the command to resume"
                ) from error


@lru_cache(maxsize=1)
def _job(reference: Any) -> tuple[Any, Model, Path]:
    work, bundles, device, folder = ray.get(reference)
    return work, Model(*bundles, device=device), folder


def _do_task(row: dict[str, Any], job: list[Any]) -> dict[str, bytes]:
    work, model, folder = _job(job[0])
    if folder.is_dir():
        os.chdir(folder)  # Paths are relative to where the command was given.
    return {"results": pickle.dumps([work(item, model) for item in pickle.loads(row["studies"])])}


@contextmanager
def _connected() -> Iterator[None]:
    """To the caller's own Ray, to RAY_ADDRESS, or to a new one whose files go when it does."""
    is_ours = not ray.is_initialized()
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as folder:
        if is_ours:
            local = {"address": "local", "num_cpus": core_count(), "include_dashboard": False, "_temp_dir": folder}
            try:
                ray.init(
                    **({} if os.environ.get("RAY_ADDRESS") else local),
                    logging_level=logging.CRITICAL,
                    log_to_driver=False,
                )
            except ConnectionError as error:
                raise PeerError("the Ray cluster at RAY_ADDRESS does not answer") from error
        logging.getLogger("ray.data").setLevel(logging.CRITICAL)
        context = ray.data.DataContext.get_current()
        context.execution_options.preserve_order = True
        context.enable_progress_bars = context.print_on_execution_start = False
        try:
            yield
        finally:
            if is_ours:
                ray.shutdown()
