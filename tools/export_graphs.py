"""Export the Keras definitions to the weightless ONNX graphs in `vsr_htk/nn/graphs`.

    pip install -e '.[export]'
    python tools/export_graphs.py

Each network gets NAME.onnx, and NAME.json with the shapes of the arrays that it needs.
"""

import json
import os
from typing import Any

import numpy as np
import onnx

from vsr_htk.nn import unet
from vsr_htk.nn.architectures import DILATED, PRETRAINED, SMALL
from vsr_htk.nn.definitions import build_tandem, build_unet, get_arrays, set_arrays
from vsr_htk.nn.inference import GRAPH_DIRECTORY, Shape, has_fixed_shape, to_onnx_layout
from vsr_htk.nn.tensorflow_loader import load_tensorflow

OPSET_VERSION = 18
PLACEHOLDER_CLASS_COUNT = 997  # differs from every other dimension, so it can be made symbolic


def make_shape_symbolic(shape: tuple[int, ...]) -> Shape:
    return ["class_count" if size == PLACEHOLDER_CLASS_COUNT else size for size in shape]


def convert_model(model: Any) -> onnx.ModelProto:
    """Convert without tf2onnx's transpose optimiser, which `Model.export` cannot disable.

    In tf2onnx 1.18 it corrupts the square in RMS normalisation. ONNX Runtime removes the
    transposes itself when it creates a session.
    """
    from tf2onnx import convert, optimizer

    optimisers = {
        "fold_constants": optimizer.ConstFoldOptimizer,
        "remove_identity": optimizer.IdentityOptimizer,
        "remove_back_to_back": optimizer.BackToBackOptimizer,
    }
    signature = [load_tensorflow().TensorSpec(model.input_shape, name="images")]
    return convert.from_keras(model, signature, OPSET_VERSION, optimizers=optimisers)[0]


def strip_weights(graph: onnx.GraphProto, arrays: dict[str, np.ndarray]) -> None:
    """Replace each weight with an empty initialiser or an input, named after its array."""
    constants = [(tensor, onnx.numpy_helper.to_array(tensor)) for tensor in graph.initializer]
    for name, array in arrays.items():
        weight = to_onnx_layout(array)
        # The converter does not keep variable names, so the weight is identified by its values.
        [tensor] = [tensor for tensor, values in constants if np.array_equal(values, weight)]
        for node in graph.node:
            node.input[:] = [name if source == tensor.name else source for source in node.input]
        graph.initializer.remove(tensor)
        shape = make_shape_symbolic(weight.shape)
        if has_fixed_shape(shape):
            placeholder = graph.initializer.add(name=name, data_type=tensor.data_type, dims=shape)
            placeholder.data_location = onnx.TensorProto.EXTERNAL
            placeholder.external_data.add(key="location", value="bound-at-load-time")
        else:
            graph.input.append(onnx.helper.make_tensor_value_info(name, tensor.data_type, shape))
    graph.ClearField("value_info")
    graph.output[0].type.tensor_type.ClearField("shape")


def use_asymmetric_resize(graph: onnx.GraphProto) -> None:
    """Select the coordinate mode for which ONNX Runtime keeps its blocked channel layout.

    It gives the same result for nearest-neighbour upsampling by an integer factor.
    """
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.name == "coordinate_transformation_mode":
                attribute.s = b"asymmetric"


def split_depth_to_space(graph: onnx.GraphProto) -> None:
    """Replace DepthToSpace by two transposes that each move one axis, which is faster.

    The channels are ordered by row in the cell, then column in the cell, then map.
    """
    cell_count = unet.MAP_COUNT * unet.HEIGHT // 2 * unet.WIDTH // 2
    operations = [
        ("Reshape", [-1, 2, cell_count]),
        ("Transpose", [0, 2, 1]),
        ("Reshape", [-1, 2, unet.MAP_COUNT * unet.HEIGHT // 2, unet.WIDTH]),
        ("Transpose", [0, 2, 1, 3]),
        ("Reshape", [-1, unet.MAP_COUNT, unet.HEIGHT, unet.WIDTH]),
    ]
    for node in [each for each in graph.node if each.op_type == "DepthToSpace"]:
        position, source = list(graph.node).index(node), node.input[0]
        for index, (kind, values) in enumerate(operations):
            target = node.output[0] if index == len(operations) - 1 else f"{node.name}/{index}"
            if kind == "Transpose":
                replacement = onnx.helper.make_node(kind, [source], [target], perm=values)
            else:
                shape = onnx.numpy_helper.from_array(np.array(values), f"{target}/shape")
                graph.initializer.append(shape)
                replacement = onnx.helper.make_node(kind, [source, shape.name], [target])
            graph.node.insert(position + index, replacement)
            source = target
        graph.node.remove(node)


def export_graph(model: Any) -> None:
    rng = np.random.default_rng(0)
    arrays = {name: rng.random(array.shape, "f4") for name, array in get_arrays(model).items()}
    set_arrays(model, arrays)
    exported = convert_model(model)
    use_asymmetric_resize(exported.graph)
    split_depth_to_space(exported.graph)
    strip_weights(exported.graph, arrays)
    (GRAPH_DIRECTORY / f"{model.name}.onnx").write_bytes(exported.SerializeToString())
    entries = [
        f'  "{name}": {json.dumps(make_shape_symbolic(array.shape))}'
        for name, array in arrays.items()
    ]
    (GRAPH_DIRECTORY / f"{model.name}.json").write_text("{\n" + ",\n".join(entries) + "\n}\n")


def main() -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # in case the converter imports ONNX Runtime
    export_graph(build_unet())
    for architecture in (SMALL, DILATED, PRETRAINED):
        export_graph(build_tandem(architecture, PLACEHOLDER_CLASS_COUNT))


if __name__ == "__main__":
    main()
