"""The Keras definitions of the lip U-net and the tandem network.

After changing one, run `tools/export_graphs.py` to regenerate the ONNX graphs that inference uses.
Layer names are part of the stored formats: a layer's arrays are NAME.kernel and NAME.bias.

Images are channels-first, as in ONNX. TensorFlow convolves only channels-last on a CPU, so the
models permute them; ONNX Runtime cancels those permutations against its own.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from vsr_htk.nn import unet
from vsr_htk.nn.architectures import CHANNELS, STEPS_PER_FRAME, Architecture
from vsr_htk.nn.tensorflow_loader import load_keras

keras = load_keras()

_UNET_CHANNELS = (16, 32, 48, 64)  # at 1/2, 1/4, 1/8 and 1/16 of the input resolution
_RMS_EPSILON = 1e-3


def build_unet() -> Any:
    """Map normalised images (batch, 3, HEIGHT, WIDTH) to logits (batch, 2, HEIGHT, WIDTH)."""
    images = keras.Input((3, unet.HEIGHT, unet.WIDTH), name="images")
    activations = keras.layers.Permute((2, 3, 1))(images)
    skips = []
    for depth, channels in enumerate(_UNET_CHANNELS):
        kernel_size = 3 if depth else 4
        activations = _build_conv(f"down{depth}", channels, kernel_size, "relu", 2)(activations)
        activations = _build_conv(f"encode{depth}", channels, 3, "relu")(activations)
        skips.append(activations)
    for depth, channels in reversed(list(enumerate(_UNET_CHANNELS[:-1]))):
        coarse = _build_conv(f"up{depth}", channels)(activations)
        upsampled = keras.layers.Resizing(*skips[depth].shape[1:3], "nearest")(coarse)
        activations = _build_conv(f"decode{depth}", channels, 3, "relu")(skips[depth] + upsampled)
    # Each half-resolution cell predicts the logits of its 2x2 pixels.
    cells = _build_conv("maps", 4 * unet.MAP_COUNT)(activations)
    logits = keras.layers.Permute((3, 1, 2))(keras.ops.depth_to_space(cells, 2))
    return keras.Model(images, logits, name="unet")


def build_tandem(
    architecture: Architecture,
    class_count: int,
    window_length: int | None = None,
    dropout_rate: float = 0.0,
    dropout_seed: int = 0,
) -> Any:
    """Map (frame_count, CHANNELS, height, width) to logits (window_count, 1, steps, class_count).

    The frames are consecutive windows of `window_length` frames, or one window if that is None.
    A window has STEPS_PER_FRAME output steps per frame.
    """
    seed_rng = np.random.default_rng(dropout_seed)

    def split_windows(activations: Any, rows_per_frame: int, channels: int) -> Any:
        shape = (1, 1, -1) if window_length is None else (-1, 1, rows_per_frame * window_length)
        return keras.ops.reshape(activations, (*shape, channels))

    def apply_rms_norm(activations: Any) -> Any:
        return keras.ops.rms_normalization(activations, epsilon=_RMS_EPSILON)

    def apply_dropout(activations: Any) -> Any:
        return keras.layers.Dropout(dropout_rate, seed=int(seed_rng.integers(2**30)))(activations)

    images = keras.Input((CHANNELS, *architecture.input_size), name="images")
    activations = keras.layers.Permute((2, 3, 1))(images)
    for index, (kernel_size, channels, stride) in enumerate(architecture.spatial_layers):
        outputs = _build_conv(f"picture{index}", channels, kernel_size, "relu", stride)(activations)
        activations = outputs if stride > 1 else activations + outputs
    activations = split_windows(activations, 1, int(np.prod(activations.shape[1:])))
    channels, width = architecture.temporal_channels, architecture.temporal_kernel_size
    activations = apply_rms_norm(_build_conv("frame", channels)(activations))
    for index, dilation in enumerate(architecture.dilations):
        layer = _build_conv(f"time{index}", channels, (1, width), "relu", dilation=dilation)
        activations = apply_rms_norm(activations + layer(apply_dropout(activations)))
    bottleneck = _build_conv("bottleneck", STEPS_PER_FRAME * architecture.bottleneck_size)
    activations = bottleneck(apply_dropout(activations))
    activations = split_windows(activations, STEPS_PER_FRAME, architecture.bottleneck_size)
    logits = _build_conv("scores", class_count)(activations)
    return keras.Model(images, logits, name=architecture.name)


def get_arrays(model: Any) -> dict[str, np.ndarray]:
    """Return the model's weights under their stored names."""
    return {name: variable.numpy() for name, variable in _get_variables(model).items()}


def set_arrays(model: Any, arrays: Mapping[str, np.ndarray]) -> None:
    """Assign all of the model's weights from arrays named as by `get_arrays`."""
    for name, variable in _get_variables(model).items():
        variable.assign(arrays[name])


def _get_variables(model: Any) -> dict[str, Any]:
    return {
        f"{layer.name}.{variable.name}": variable
        for layer in model.layers
        for variable in layer.trainable_variables
    }


def _build_conv(
    name: str,
    channels: int,
    kernel_size: int | tuple[int, int] = 1,
    activation: str | None = None,
    stride: int = 1,
    dilation: int = 1,
) -> Any:
    return keras.layers.Conv2D(
        channels,
        kernel_size,
        stride,
        "same",
        dilation_rate=(1, dilation),
        activation=activation,
        name=name,
    )
