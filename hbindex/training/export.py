"""Exporting a trained network to an ONNX file, which runs without PyTorch and contains no code."""

import logging
import warnings
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import onnx
import torch
from onnxruntime import quantization
from torch import Tensor, nn

from hbindex.models.calibration import CALIBRATION_METADATA_KEY, Calibration
from hbindex.models.training_set import encode_training_set
from hbindex.structure.sequence_identity import TrainingChains
from hbindex.support.files import open_atomic_writer


def convert_to_onnx(
    network: nn.Module, example_inputs: Mapping[str, Tensor], training_chains: TrainingChains
) -> onnx.ModelProto:
    """Trace ``network`` on ``example_inputs``, whose keys become the ONNX input names.

    Every input of the result accepts any number of rows. ``training_chains`` is stored in its metadata, so that
    evaluation can exclude those chains.
    """
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            network.eval(),
            tuple(example_inputs.values()),
            input_names=list(example_inputs),
            dynamic_shapes=[{0: torch.export.Dim.DYNAMIC}] * len(example_inputs),
            verbose=False,
        )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    graph = model.graph
    for element in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        del element.metadata_props[:]  # source paths and stack traces
    del graph.value_info[:]
    onnx.helper.set_model_props(model, encode_training_set(training_chains))
    return model


def quantise_model(model: onnx.ModelProto, typical_inputs: Mapping[str, Tensor]) -> onnx.ModelProto:
    """Return ``model`` with 8-bit arithmetic in every linear layer whose name does not contain ``head``.

    The scales are fixed from ``typical_inputs``, since dynamic scales would make a chain's result depend on the other
    chains in its batch. The weights use 7 bits, since 8 overflow on x86 processors without VNNI.
    """
    linear_nodes = [node for node in model.graph.node if node.op_type == "Gemm" and "head" not in node.input[1]]
    node_names = [node.name for node in linear_nodes]
    quantised_tensors = {node.input[0] for node in linear_nodes}
    for node in reversed(model.graph.node):  # the gathers that feed those layers copy bytes too
        if node.op_type in ("Reshape", "Gather") and node.output[0] in quantised_tensors:
            node_names.append(node.name)
            quantised_tensors.add(node.input[0])
    batch_stack = [None, {name: tensor.numpy() for name, tensor in typical_inputs.items()}]  # None ends the data
    with TemporaryDirectory() as temp_directory:
        path = Path(temp_directory, "model.onnx")
        quantization.quant_pre_process(model, path, skip_optimization=True, skip_symbolic_shape=True)
        quantization.quantize_static(
            path,
            path,
            SimpleNamespace(get_next=batch_stack.pop),
            per_channel=True,
            reduce_range=True,
            activation_type=quantization.QuantType.QUInt8,
            nodes_to_quantize=node_names,
            extra_options={"OpTypesToExcludeOutputQuantization": ["Gemm"], "ForceQuantizeNoInputCheck": True},
        )
        return onnx.load(path)


def save_model(model: onnx.ModelProto, path: Path, calibration: Calibration | None = None) -> None:
    """Write ``model`` to ``path`` atomically, after storing any ``calibration`` in its metadata."""
    if calibration is not None:
        metadata = {entry.key: entry.value for entry in model.metadata_props}
        onnx.helper.set_model_props(model, metadata | {CALIBRATION_METADATA_KEY: calibration.to_json()})
    with open_atomic_writer(path) as stream:
        stream.write(model.SerializeToString())
