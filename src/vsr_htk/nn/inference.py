"""Inference on ONNX Runtime, without TensorFlow or Keras.

The graphs in `graphs/` are exported from `definitions.py` and contain no weights. A model file
supplies only arrays, which are validated and bound to a shipped graph, so it cannot add operators
or reference other files.
"""

import json
import os
from collections.abc import Mapping
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

GRAPH_DIRECTORY = Path(__file__).with_name("graphs")

_MAX_CACHED_SESSIONS = 20  # a lip classifier and the largest tandem ensemble

# A dimension is a size, or the name of a size that the arrays determine.
type Shape = list[int | str]


class OnnxNetwork:
    """A shipped graph with its weights. Picklable; each process creates its session on first use.

    Raises ValueError if `arrays` does not have exactly the graph's array names and shapes.
    """

    def __init__(self, graph_name: str, arrays: Mapping[str, np.ndarray]) -> None:
        shapes = _read_shapes(graph_name)
        _validate_arrays(arrays, shapes)
        self._graph_name = graph_name
        # Bytes are hashable, so equal weights share one session however often they are unpickled.
        self._initialisers = tuple(
            (name, array.shape, array.tobytes())
            for name, shape in shapes.items()
            if has_fixed_shape(shape)
            for array in [to_onnx_layout(arrays[name])]
        )
        self._weight_inputs = {
            name: to_onnx_layout(arrays[name])
            for name, shape in shapes.items()
            if not has_fixed_shape(shape)
        }

    def predict(self, images: np.ndarray) -> np.ndarray:
        """Return the output of the Keras definition for float32 `images`."""
        session, _ = _create_session(self._graph_name, self._initialisers)
        return session.run(None, {"images": images, **self._weight_inputs})[0]


def has_fixed_shape(shape: Shape) -> bool:
    """Return whether an array is an initialiser of its graph, as opposed to an input."""
    return all(isinstance(size, int) for size in shape)


def to_onnx_layout(array: np.ndarray) -> np.ndarray:
    """Convert to float32, and a kernel from Keras's HWIO axis order to ONNX's OIHW."""
    return np.ascontiguousarray(array.transpose(3, 2, 0, 1) if array.ndim == 4 else array, "f4")


@cache
def _read_shapes(graph_name: str) -> dict[str, Shape]:
    return json.loads((GRAPH_DIRECTORY / f"{graph_name}.json").read_bytes())


def _validate_arrays(arrays: Mapping[str, np.ndarray], shapes: Mapping[str, Shape]) -> None:
    if unexpected := arrays.keys() - shapes.keys():
        raise ValueError(f"array {min(unexpected)!r} is not a weight of the network")
    named_sizes: dict[str, int] = {}
    for name, shape in shapes.items():
        if name not in arrays:
            raise ValueError(f"array {name!r} is missing")
        array = arrays[name]
        if array.dtype.kind not in "fiu":
            raise ValueError(f"array {name!r} has dtype {array.dtype}, expected real numbers")
        for size, actual_size in zip(shape, array.shape, strict=False):
            if isinstance(size, str) and actual_size > 0:
                named_sizes.setdefault(size, actual_size)
        expected = tuple(named_sizes.get(str(size), size) for size in shape)
        if array.shape != expected:
            raise ValueError(f"array {name!r} has shape {array.shape}, expected {expected}")


@lru_cache(_MAX_CACHED_SESSIONS)
def _create_session(
    graph_name: str, initialisers: tuple[tuple[str, tuple[int, ...], bytes], ...]
) -> tuple[Any, list[Any]]:
    """Return a single-threaded session, and the weight buffers that must outlive it."""
    # ONNX Runtime uploads usage events unless this is set before it is imported.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3  # errors only
    # An arena per session would retain the activations of the longest clip for each network.
    options.enable_cpu_mem_arena = False
    values = [
        onnxruntime.OrtValue.ortvalue_from_numpy(np.frombuffer(data, np.float32).reshape(shape))
        for _, shape, data in initialisers
    ]
    options.add_external_initializers([name for name, _, _ in initialisers], values)
    graph = (GRAPH_DIRECTORY / f"{graph_name}.onnx").read_bytes()
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"]), values
