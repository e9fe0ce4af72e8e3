"""Writing a trained network as a model pack."""

import json
import logging
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import onnx
import safetensors.torch
import torch
from onnxscript import optimizer, rewriter
from onnxscript.rewriter.rules.common import remove_optional_bias_from_conv_rule
from torch import nn

from cxrviewer.analysis.packs.card import Card
from cxrviewer.analysis.packs.loading import FORMAT_VERSION, GRAPH, WEIGHTS, Pack, file_checksum
from cxrviewer.analysis.preprocess import Greys
from cxrviewer.analysis.runtimes.on_cpu import Floats
from cxrviewer.errors import UserError
from trainer.evaluation.answers import Predict, predictor

GPU_BATCH = 64


def export_network(network: nn.Module, card: dict[str, Any], folder: Path) -> tuple[dict[str, Any], Predict]:
    """Write the fp16 weights and the graph that points into them.

    Returns the card's fields with their checksums, and the network as those files have it.
    """
    tensors = {
        name: (tensor.half() if tensor.is_floating_point() else tensor).contiguous()
        for name, tensor in network.state_dict().items()
    }
    if overflowed := [name for name, tensor in tensors.items() if not tensor.isfinite().all()]:
        raise UserError(f"These weights do not fit in fp16: {', '.join(overflowed)}")
    weights = safetensors.torch.save(tensors)
    files = {WEIGHTS: weights, GRAPH: _point_into(_trace(network, card["input_size"]), weights).SerializeToString()}
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    checksums = {name: file_checksum(content) for name, content in files.items()}
    card = {"format_version": FORMAT_VERSION, **card, "checksums": checksums}
    if device := torch.accelerator.current_accelerator(check_available=True):
        network.load_state_dict(tensors)
        return card, partial(predict_in_batches, network.to(device), batch_size=GPU_BATCH)
    untagged = {key: value for key, value in card.items() if key != "task"}
    return card, predictor(Pack(folder, msgspec.convert(msgspec.to_builtins(untagged), Card)))


@torch.no_grad()
def predict_in_batches(network: nn.Module, squares: Greys, batch_size: int) -> list[Floats]:
    films = torch.tensor(squares, device=next(network.parameters()).device).float()[:, None]
    outputs = map(network, films.split(batch_size))
    return [torch.cat(output).float().cpu().numpy() for output in zip(*outputs, strict=True)]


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
    # A folded Transpose, though, would be a second copy of a linear layer's weights.
    optimizer.fold_constants(
        program.model,
        onnx_shape_inference=True,
        should_fold=lambda node: False if node.op_type == "Transpose" else None,
    )
    rewriter.rewrite(program.model, [remove_optional_bias_from_conv_rule])
    model = program.model_proto
    drop_stack_traces(model)
    return model


def drop_stack_traces(model: onnx.ModelProto) -> None:
    """The exporter's notes hold the paths of the machine that trained."""
    graph = model.graph
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer]
    for part in parts:
        part.ClearField("metadata_props")
    graph.ClearField("value_info")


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
