"""An encoder as an ONNX graph."""

import copy
import logging
import warnings

import onnx
import torch
from onnx import helper, numpy_helper

from wetread.domain import UsageError
from wetread.training.encoders import TorchEncoder, halved


def export_encoder(encoder: TorchEncoder, size: int) -> bytes:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    plain = copy.deepcopy(encoder).eval().to(memory_format=torch.contiguous_format)
    with warnings.catch_warnings(action="ignore"):
        try:
            program = torch.onnx.export(
                plain,
                (torch.zeros(2, 1, size, size),),
                input_names=["pixels"],
                output_names=["features"],
                dynamic_shapes=({0: "images"},),
                opset_version=18,
                verbose=False,
            )
        except torch.onnx.OnnxExporterError as error:
            raise UsageError(f"the encoder {encoder.name} cannot be exported to ONNX") from error
    assert program is not None
    model = program.model_proto
    _remove_provenance(model.graph)
    _store_halved(model.graph)
    return bytes(model.SerializeToString())


def _remove_provenance(graph: onnx.GraphProto) -> None:
    """The exporter attaches stack traces, which hold paths of the training machine."""
    graph.ClearField("value_info")
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        part.ClearField("metadata_props")
        part.ClearField("doc_string")


def _store_halved(graph: onnx.GraphProto) -> None:
    """Halves the file. ONNX Runtime folds the casts as it loads, and computes in full precision."""
    for initializer in graph.initializer:
        if initializer.data_type != onnx.TensorProto.FLOAT:
            continue
        stored, name = halved(torch.tensor(numpy_helper.to_array(initializer))), initializer.name
        if stored.dtype == torch.float16:
            initializer.CopyFrom(numpy_helper.from_array(stored.numpy(), f"{name}.half"))
            graph.node.insert(0, helper.make_node("Cast", [f"{name}.half"], [name], to=onnx.TensorProto.FLOAT))
