"""An outside classifier in ONNX. A graph cannot run code, so a bundle may hold it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from wetread.domain import BundleError, Floats, UsageError
from wetread.model.part import LoadContext, Part
from wetread.model.predictors.outside import OutsidePredictor, OutsideSettings
from wetread.model.predictors.tensor_model import TensorFormat, TensorModel
from wetread.model.runtime import run, session

GRAPH_FILE = "outside.onnx"


class OnnxSettings(OutsideSettings, frozen=True, kw_only=True, tag="onnx-classifier"):
    format: TensorFormat

    def __post_init__(self) -> None:
        if not set(self.outputs.values()) <= set(range(len(self.format.labels))):
            raise ValueError("a finding of the ONNX classifier has no output")

    def file_names(self) -> tuple[str, ...]:
        return (GRAPH_FILE,)

    def load(self, part: Part, context: LoadContext) -> OutsidePredictor:
        model = part.attached
        if not isinstance(model, OnnxModel):
            model = OnnxModel(part.files[GRAPH_FILE], self.format, self.identity, context.device)
        return OutsidePredictor(model, self.outputs)


class OnnxModel(TensorModel):
    def __init__(self, graph: bytes | Path, tensor_format: TensorFormat, identity: str, device: str = "cpu") -> None:
        """A graph that is given by its path may keep its weights in files beside it."""
        super().__init__(tensor_format, identity)
        self.graph, self._device = graph, device
        self._session: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        return OnnxModel, (self.graph, self.format, self.identity, self._device)

    def load(self) -> Any:
        """Return the ONNX Runtime session, which is started on first use."""
        self._session = self._session or session(self.graph, "outside model", self._device)
        return self._session

    def run(self, tensor: Floats) -> Sequence[Floats]:
        loaded = self.load()
        given, outputs = loaded.get_inputs()[0], [output.name for output in loaded.get_outputs()]
        feed = tensor.astype("float16") if given.type == "tensor(float16)" else tensor
        try:
            return run(loaded, outputs, {given.name: feed})
        except BundleError as error:
            raise UsageError(
                f"the ONNX model cannot run on a tensor of shape {list(tensor.shape)}; its input is {given.type} "
                f"of shape {given.shape}. Check size, channels and channels_last"
            ) from error
