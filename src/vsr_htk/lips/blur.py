"""A Gaussian blur that numba code can call, which avoids the per-call overhead of OpenCV.

`benchmarks/blur.py` compares it with `cv2.GaussianBlur`.
"""

import math

import numpy as np

from vsr_htk.runtime.jit import compile_cached


@compile_cached(fastmath=True)
def gaussian_blur(image: np.ndarray, sigma: float, border: int = 0) -> np.ndarray:
    """Return the blurred float32 image, extended by `border` pixels on each side.

    Edge pixels are replicated outside `image`.
    """
    radius = max(1, int(3 * sigma + 0.5))
    weights = np.empty(2 * radius + 1, np.float32)
    for tap in range(len(weights)):
        weights[tap] = math.exp(-0.5 * ((tap - radius) / sigma) ** 2)
    weights /= weights.sum()
    padded = _pad_edges(image, radius + border)
    height, width = padded.shape[0] - 2 * radius, padded.shape[1] - 2 * radius
    # Filtering the flattened array vectorises well. Invalid values at row ends are cropped below.
    vertical = _convolve_symmetric(
        padded.ravel(), weights, padded.shape[1], height * padded.shape[1]
    )
    horizontal = _convolve_symmetric(vertical, weights, 1, len(vertical) - 2 * radius)
    result = np.empty((height, width), np.float32)
    for row in range(height):
        for column in range(width):
            result[row, column] = horizontal[np.uint64(row * padded.shape[1] + column)]
    return result


@compile_cached()
def _pad_edges(image: np.ndarray, margin: int) -> np.ndarray:
    height, width = image.shape
    padded = np.empty((height + 2 * margin, width + 2 * margin), np.float32)
    for row in range(len(padded)):
        source = min(max(row - margin, 0), height - 1)
        for column in range(margin):
            padded[row, column] = image[source, 0]
            padded[row, margin + width + column] = image[source, width - 1]
        for column in range(width):
            padded[row, np.uint64(margin + column)] = image[source, column]
    return padded


@compile_cached(fastmath=True)
def _convolve_symmetric(
    values: np.ndarray, weights: np.ndarray, stride: int, count: int
) -> np.ndarray:
    """Return `count` outputs of a symmetric filter whose taps are `stride` elements apart."""
    radius = len(weights) // 2
    result = values[radius * stride :][:count] * weights[radius]
    for tap in range(radius):
        before, after, weight = (
            values[tap * stride :],
            values[(2 * radius - tap) * stride :],
            weights[tap],
        )
        for index in range(count):
            result[index] += weight * (before[index] + after[index])
    return result
