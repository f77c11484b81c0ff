"""ONNX Runtime, with its telemetry off."""

import os
from typing import Any

# ONNX Runtime sends telemetry unless this is set before it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

from wetread.domain import BundleError

onnxruntime.disable_telemetry_events()


def session(graph: bytes, role: str) -> Any:
    """Safe to call from many threads, each of which uses one core."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    try:
        return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no base class
        raise BundleError(f"the bundle is damaged: ONNX Runtime cannot load its {role}") from error
