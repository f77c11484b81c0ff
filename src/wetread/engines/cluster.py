"""Running work on Ray Data. Workers need wetread, and the files at the same paths."""

import logging
import os
import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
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
_WORKERS_PER_GPU = 4
# Ray's sockets lie about 80 characters below the temporary folder, and a socket's path may have only 103.
_MAX_TEMP_PATH = 20


def on_ray(work: Callable[[Item, Model], Result], items: Iterable[Item], model: Model) -> Iterator[Result]:
    """Yield `work(item, model)` for each item, in order. Ray repeats a task if its worker dies."""
    remaining = iter(items)
    tasks = iter(lambda: list(islice(remaining, _STUDIES_PER_TASK)), [])
    with _connected():
        job = [ray.put((work, model.bundles, model.device, Path.cwd()))]  # In a list, it is passed by reference.
        resources, on_gpu = ray.cluster_resources(), model.device == "cuda"
        capacity = resources.get("GPU", 0) * _WORKERS_PER_GPU if on_gpu else resources.get("CPU", 0)
        while rows := [{"studies": pickle.dumps(task)} for task in islice(tasks, _TASKS_PER_ROUND)]:
            results = ray.data.from_items(rows, override_num_blocks=len(rows)).map(
                _Worker,
                fn_constructor_args=(job,),
                compute=ray.data.ActorPoolStrategy(
                    min_size=1, initial_size=max(1, min(int(capacity), len(rows))), max_size=len(rows)
                ),
                num_gpus=1 / _WORKERS_PER_GPU if on_gpu else 0,
                num_cpus=1,
            )
            try:
                for row in results.iter_rows():
                    yield from pickle.loads(row["results"])
            except ray.exceptions.RayError as error:
                raise PeerError(
                    f"Ray could not finish ({type(error).__name__}); repeat the command to resume"
                ) from error


class _Worker:
    """An actor, which loads the model once. A plain task that uses a GPU would get a new process each time."""

    def __init__(self, job: list[Any]) -> None:
        self._work, bundles, device, folder = ray.get(job[0])
        self._model = Model(*bundles, device=device)
        if folder.is_dir():
            os.chdir(folder)  # Paths are relative to where the command was given.

    def __call__(self, row: dict[str, Any]) -> dict[str, bytes]:
        return {"results": pickle.dumps([self._work(item, self._model) for item in pickle.loads(row["studies"])])}


@contextmanager
def _connected() -> Iterator[None]:
    """Use the caller's own Ray, or the one at RAY_ADDRESS, or start one whose files are deleted afterwards."""
    is_ours = not ray.is_initialized()
    parent = "/tmp" if os.name == "posix" and len(os.fsencode(tempfile.gettempdir())) > _MAX_TEMP_PATH else None
    with tempfile.TemporaryDirectory(prefix="ray", dir=parent, ignore_cleanup_errors=True) as folder:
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
            except Exception as error:  # A slow start raises a plain Exception.
                raise PeerError(f"Ray could not start: {str(error).partition('.')[0]}") from error
        logging.getLogger("ray.data").setLevel(logging.CRITICAL)
        context = ray.data.DataContext.get_current()
        context.execution_options.preserve_order = True
        context.enable_progress_bars = context.print_on_execution_start = False
        try:
            yield
        finally:
            if is_ours:
                ray.shutdown()
