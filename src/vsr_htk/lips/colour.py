"""The `colour` classifier: the 15-9-1 pixel network of Ramage 2013, chapter 3."""

import numpy as np

from vsr_htk.lips.blur import gaussian_blur
from vsr_htk.lips.maps import MAP
from vsr_htk.lips.weights import Arrays
from vsr_htk.runtime.jit import compile_cached

INPUT_COUNT = 15
LAYER_COUNT = 3

# Equation 3.1. Each component is then scaled from its stated range to [-1, 1].
_RGB_TO_YCBCR = np.array(
    [[0.299, 0.587, 0.114, 0], [-0.169, -0.331, 0.499, 128], [0.499, -0.418, -0.0813, 128]]
)
_YCBCR_MIN, _YCBCR_MAX = np.array([[0], [14], [14]]), np.array([[255], [240], [240]])
_RGB_TO_FEATURES = (
    (2 * _RGB_TO_YCBCR - (_YCBCR_MIN + _YCBCR_MAX) * [0, 0, 0, 1]) / (_YCBCR_MAX - _YCBCR_MIN)
).astype(np.float32)


@compile_cached(fastmath=True)
def compute_pixel_features(image: np.ndarray, offset: int, blur: float) -> np.ndarray:
    """Return features of shape (15, pixel_count) for an RGB image.

    They are the pixel's YCbCr, then the blurred YCbCr `offset` pixels above, below, left and right.
    """
    height, width = image.shape[:2]
    features = np.empty((5, 3, height, width), np.float32)
    origins = ((0, offset), (2 * offset, offset), (offset, 0), (offset, 2 * offset))
    rgb = image.ravel()
    for component in range(3):
        plane = features[0, component].ravel()
        red, green, blue, constant = _RGB_TO_FEATURES[component]
        for pixel in range(len(plane)):
            start = 3 * pixel
            plane[pixel] = (
                red * rgb[start] + green * rgb[start + 1] + blue * rgb[start + 2] + constant
            )
        blurred = gaussian_blur(features[0, component], blur, offset)
        for neighbour in range(4):
            top, left = origins[neighbour]
            for row in range(height):
                for column in range(width):
                    value = blurred[top + row, np.uint64(left + column)]
                    features[neighbour + 1, component, row, column] = value
    return features.reshape(INPUT_COUNT, height * width)


@compile_cached(fastmath=True, error_model="numpy")
def _apply_bias_and_tanh(sums: np.ndarray, bias: np.ndarray) -> None:
    """Add `bias` and apply tanh in place, by a continued fraction accurate to 1e-4."""
    f = np.float32
    for unit in range(len(sums)):
        unit_bias = bias[unit]
        for pixel in range(sums.shape[1]):
            x = min(max(sums[unit, pixel] + unit_bias, f(-4.97)), f(4.97))
            square = x * x
            numerator = f(135135) + square * (f(17325) + square * (f(378) + square))
            denominator = f(135135) + square * (f(62370) + square * (f(3150) + square * f(28)))
            sums[unit, pixel] = x * numerator / denominator


class ColourNetwork:
    region = MAP

    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays
        self._offset, self._blur = int(arrays["offset"]), float(arrays["blur"])
        if not (0 < self._offset <= MAP.height and 0 < self._blur <= MAP.height):
            raise ValueError(
                f"offset={self._offset} or blur={self._blur} is out of range (0, {MAP.height}]"
            )
        self._layers = _prepare_layers(arrays)

    def predict_pixels(self, inputs: np.ndarray) -> np.ndarray:
        """Map features (15, pixel_count) to outputs from -1 for skin to +1 for lips."""
        for weights, bias in self._layers:
            inputs = weights @ inputs
            _apply_bias_and_tanh(inputs, bias)
        return inputs[0]

    def predict_maps(self, images: np.ndarray, opening: bool = False) -> np.ndarray:
        """Return lip maps (batch, 1, height, width) for RGB crops of `region`.

        `opening` is ignored, since this network does not segment the mouth opening.
        """
        outputs = [
            self.predict_pixels(compute_pixel_features(p, self._offset, self._blur)) for p in images
        ]
        return (0.5 + 0.5 * np.stack(outputs)).reshape(len(images), 1, *images.shape[1:3])


def _prepare_layers(arrays: Arrays) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return each layer's float32 weights (output_count, input_count) and bias."""
    layers, input_count = [], INPUT_COUNT
    for index in range(LAYER_COUNT):
        weights, bias = arrays[f"layer{index}.weights"], arrays[f"layer{index}.bias"]
        output_count = 1 if index == LAYER_COUNT - 1 else bias.size
        shapes = weights.shape, bias.shape
        expected = (input_count, output_count), (output_count,)
        if shapes != expected:
            raise ValueError(f"layer{index} has weights and bias {shapes}, expected {expected}")
        layers.append((weights.T.astype(np.float32, order="C"), bias.astype(np.float32)))
        input_count = output_count
    return layers
