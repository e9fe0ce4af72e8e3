"""Running a pack's network on the CPU, with ONNX Runtime."""

import os
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from cxrviewer.analysis.packs.loading import GRAPH, WEIGHTS, Pack
from cxrviewer.analysis.preprocess import Greys
from cxrviewer.analysis.runtimes.prepared_graphs import PreparedGraph

Floats = NDArray[np.float32]

# Read when ONNX Runtime loads; without it, official builds report their use to Microsoft.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


class Runtime(Protocol):
    def __call__(self, square: Greys) -> list[Floats]:
        """The network's outputs for one film."""


def open_session(
    graph: bytes | Path, threads: int = 0, weights: bytes | None = None, save_as: Path | None = None
) -> Any:
    """An ONNX Runtime session on the CPU. It copies what it needs of `weights`.

    `save_as` gets the graph as prepared for this processor. A graph that is given by its path is such a one.
    """
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = threads
    # The planned block would come on top of the working memory that the first film has left.
    options.enable_mem_pattern = False
    # Threads that spin between films would take the processor from decoding and from the window.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    if weights:
        options.add_external_initializers_from_files_in_memory([WEIGHTS], [weights], [len(weights)])
    if save_as:
        options.optimized_model_filepath = str(save_as)
    if isinstance(graph, Path):
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"], enable_fallback=False)


class OnnxRuntime:
    _session: Any

    def __init__(self, pack: Pack[Any], threads: int = 0, cached: bool = False) -> None:
        import onnxruntime

        prepare = partial(open_session, pack.read(GRAPH), threads, pack.read(WEIGHTS))
        if cached:
            graph = PreparedGraph(pack.card.checksums, onnxruntime.__version__)
            # A cache that is full or locked costs only time. ONNX Runtime's errors have no narrower base class.
            with suppress(Exception):
                self._session = open_session(path, threads) if (path := graph.find()) else graph.keep(prepare)
                return
        self._session = prepare()

    def __call__(self, square: Greys) -> list[Floats]:
        return [output[0] for output in self._session.run(None, {"films": square.astype(np.float32)[None, None]})]


def sigmoid(logits: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -logits))


def softmax(logits: Floats) -> Floats:
    return np.exp(logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True))
