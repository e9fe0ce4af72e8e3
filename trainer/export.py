"""Writing a trained network as a model pack."""

import json
import logging
import warnings
from pathlib import Path
from typing import Any

import onnx
import safetensors.torch
import torch
from onnxscript import optimizer, rewriter
from onnxscript.rewriter.rules.common import remove_optional_bias_from_conv_rule
from torch import nn

from cxrviewer.analysis.packs.loading import FORMAT_VERSION, GRAPH, WEIGHTS, file_checksum
from cxrviewer.analysis.preprocess import PREPROCESSING
from trainer.errors import TrainingError


def export_network(network: nn.Module, card: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Write the fp16 weights and the graph that points into them. Returns the card with their checksums."""
    tensors = {
        name: (tensor.half() if tensor.is_floating_point() else tensor).contiguous()
        for name, tensor in network.state_dict().items()
    }
    if overflowed := [name for name, tensor in tensors.items() if not tensor.isfinite().all()]:
        raise TrainingError(f"These weights do not fit in fp16: {', '.join(overflowed)}")
    weights = safetensors.torch.save(tensors)
    files = {WEIGHTS: weights, GRAPH: _point_into(_trace(network, card["input_size"]), weights).SerializeToString()}
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    checksums = {name: file_checksum(content) for name, content in files.items()}
    return {"format_version": FORMAT_VERSION, **card, "preprocessing": PREPROCESSING, "checksums": checksums}


def _trace(network: Any, input_size: int) -> onnx.ModelProto:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network.eval().to(memory_format=torch.contiguous_format),
            (torch.zeros(1, 1, input_size, input_size),),
            input_names=["films"],
            output_names=list(network.outputs),
            # The optimiser would fold batch norms into new weights, a second copy. ONNX Runtime folds them on loading.
            optimize=False,
            verbose=False,
        )
    assert program is not None
    # The raw graph computes its zero biases and clip limits at run time, which stops that folding.
    optimizer.fold_constants(program.model, onnx_shape_inference=True)
    rewriter.rewrite(program.model, [remove_optional_bias_from_conv_rule])
    model = program.model_proto
    # These hold stack traces, with the paths of the machine that trained.
    graph = model.graph
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer]
    for part in parts:
        part.ClearField("metadata_props")
    graph.ClearField("value_info")
    return model


def _point_into(model: onnx.ModelProto, weights: bytes) -> onnx.ModelProto:
    """Replace each weight in the graph by a cast of its fp16 bytes in the safetensors file."""
    data_start = 8 + int.from_bytes(weights[:8], "little")
    header = json.loads(weights[8:data_start])
    for tensor in model.graph.initializer:
        name = tensor.name
        if header.get(name, {}).get("dtype") != "F16":
            continue
        start, end = header[name]["data_offsets"]
        tensor.name, tensor.data_type, tensor.data_location = f"{name}.fp16", tensor.FLOAT16, tensor.EXTERNAL
        tensor.ClearField("raw_data")
        for key, value in {"location": WEIGHTS, "offset": data_start + start, "length": end - start}.items():
            tensor.external_data.add(key=key, value=str(value))
        model.graph.node.insert(0, onnx.helper.make_node("Cast", [tensor.name], [name], to=tensor.FLOAT))
    return model
