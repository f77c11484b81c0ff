"""Running an encoder with ONNX Runtime."""

import os

# ONNX Runtime sends telemetry unless this is set before it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime

from wetread.domain import BundleError, Floats, Pixels
from wetread.imaging.prepare import detail_needed, prepare
from wetread.model.manifest import EncoderInfo

onnxruntime.disable_telemetry_events()


class Encoder:
    """Safe to call from many threads. Each call takes one image on one core, so no result depends on its batch."""

    def __init__(self, graph: bytes, info: EncoderInfo) -> None:
        self.size = info.size
        self.detail = detail_needed(info.size)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise BundleError("the bundle is damaged: ONNX Runtime cannot load its encoder") from error

    def __call__(self, pixels: Pixels) -> Floats:
        batch = prepare(pixels, self.size)[None, None] * np.float32(1 / 255)
        features: Floats = self._session.run(["features"], {"pixels": batch})[0][0]
        return features
