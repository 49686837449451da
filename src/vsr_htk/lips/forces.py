"""Image forces that attract a snake to the edges of a lip map (Ramage 2013, section 4.3).

They are scaled so that one set of snake coefficients converges on a clean edge under all three.
"""

import cv2
import numpy as np

from vsr_htk.lips.blur import gaussian_blur
from vsr_htk.lips.settings import SnakeSettings
from vsr_htk.runtime.jit import compile_cached


def compute_image_force(lip_map: np.ndarray, settings: SnakeSettings) -> np.ndarray:
    """Return the x and y components at every pixel, of shape (2, height, width)."""
    if settings.force == "gaussian":
        blur = settings.blur
        return _compute_gradient(
            _compute_edge_map(gaussian_blur(lip_map, blur)), 2 * (blur * blur + 1)
        )
    edges = _compute_edge_map(lip_map)
    if settings.force == "gradient":
        return _compute_gradient(edges, 0.4)
    return 0.3 * compute_gradient_vector_flow(
        2 * edges, settings.gvf_smoothness, settings.gvf_iterations
    )


def compute_gradient_vector_flow(
    edges: np.ndarray, smoothness: float, iterations: int
) -> np.ndarray:
    """Minimise equation 4.4 by Jacobi iteration, which is stable for any smoothness."""
    gradient = _compute_gradient(edges, 1.0)
    squared_magnitude = (gradient**2).sum(axis=0)
    denominator = squared_magnitude + 4 * smoothness
    kernel = smoothness * np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]], np.float32)
    flow = gradient.copy()
    for component, data_term in zip(flow, squared_magnitude * gradient, strict=True):
        for _ in range(iterations):
            neighbour_sum = cv2.filter2D(component, -1, kernel, borderType=cv2.BORDER_REPLICATE)
            np.divide(neighbour_sum + data_term, denominator, out=component)
    return flow


@compile_cached(fastmath=True)
def _compute_edge_map(lip_map: np.ndarray) -> np.ndarray:
    gradient = _compute_gradient(lip_map, 1.0)
    gradient_x, gradient_y = gradient[0].ravel(), gradient[1].ravel()
    for index in range(len(gradient_x)):
        gradient_x[index] = np.sqrt(
            gradient_x[index] * gradient_x[index] + gradient_y[index] * gradient_y[index]
        )
    return gradient[0]


@compile_cached(fastmath=True)
def _compute_gradient(image: np.ndarray, scale: float) -> np.ndarray:
    """Return central differences (2, height, width) times `scale`; zero across the border."""
    height, width = image.shape
    gradient = np.zeros((2, height, width), np.float32)
    half_scale = np.float32(scale / 2)
    for row in range(height):
        for column in range(width - 2):
            gradient[0, row, column + 1] = half_scale * (
                image[row, column + 2] - image[row, column]
            )
    for row in range(height - 2):
        for column in range(width):
            gradient[1, row + 1, column] = half_scale * (
                image[row + 2, column] - image[row, column]
            )
    return gradient
