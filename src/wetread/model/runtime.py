"""ONNX Runtime, with its telemetry off."""

import os
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any

# ONNX Runtime sends telemetry unless this is set before it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime

from wetread.domain import BundleError, Floats, UsageError
from wetread.domain.devices import check_device

onnxruntime.disable_telemetry_events()

_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
MAX_BATCH = 32


def session(graph: bytes | Path, role: str, device: str = "cpu") -> Any:
    """Safe to call from many threads, each of which uses one core."""
    check_device(device)
    has_cuda = device != "cpu" and _CUDA in onnxruntime.get_available_providers()
    if device == "cuda" and not has_cuda:
        raise UsageError("the GPU cannot be used: this ONNX Runtime has no CUDA. Install wetread's gpu extra")
    if has_cuda:
        # CUDA and cuDNN from pip lie in site-packages, where the system's loader does not look.
        onnxruntime.preload_dlls()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    # A graph can name other files to take its weights from. A stranger's must find none.
    if isinstance(graph, bytes):
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", os.devnull)
    providers = [(_CUDA, {"use_tf32": "1", "cudnn_conv_algo_search": "HEURISTIC"}), _CPU] if has_cuda else [_CPU]
    try:
        loaded = onnxruntime.InferenceSession(graph, options, providers=providers)
    except Exception as error:  # ONNX Runtime's errors share no base class
        raise BundleError(f"the bundle is damaged: ONNX Runtime cannot load its {role}") from error
    # Where CUDA fails to start, ONNX Runtime carries on without it.
    if device == "cuda" and not is_on_gpu(loaded):
        raise UsageError("the GPU cannot be used: ONNX Runtime could not start CUDA. Check the driver and cuDNN")
    loaded.disable_fallback()
    return loaded


def run(loaded: Any, outputs: Sequence[str], feed: Mapping[str, Any]) -> list[Any]:
    try:
        results: list[Any] = loaded.run(outputs, feed)
    except Exception as error:
        raise BundleError(
            "ONNX Runtime cannot run one of the bundle's graphs: it is damaged, or memory ran out"
        ) from error
    return results


def is_on_gpu(loaded: Any) -> bool:
    return _CUDA in loaded.get_providers()


class Batcher:
    """Runs as one batch the inputs that threads brought while the last batch was running. Nobody waits for more."""

    def __init__(self, run_batch: Callable[[Floats], Sequence[Floats]]) -> None:
        self._run = run_batch
        self._waiting: list[tuple[Floats, Future[list[Floats]]]] = []
        self._turn = threading.Lock()

    def __call__(self, batch_of_one: Floats) -> Sequence[Floats]:
        answer: Future[list[Floats]] = Future()
        self._waiting.append((batch_of_one, answer))
        while not answer.done():
            with self._turn:
                if not answer.done():
                    self._run_waiting()
        return answer.result()

    def _run_waiting(self) -> None:
        inputs, answers = zip(*(self._waiting.pop(0) for _ in self._waiting[:MAX_BATCH]), strict=True)
        try:
            outputs = self._run(np.concatenate(inputs))
        except Exception as error:
            for answer in answers:
                answer.set_exception(error)
            return
        for row, answer in enumerate(answers):
            answer.set_result([output[row : row + 1] for output in outputs])
