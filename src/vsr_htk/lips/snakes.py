"""Traditional, wrapping, and pinching and cutting snakes (Ramage 2013, chapter 4)."""

from functools import cache
from typing import NamedTuple

import numpy as np

from vsr_htk.lips.contours import (
    compute_normals,
    compute_segment_lengths,
    normalise_vector,
    resample_contour,
    sample_bilinear,
)
from vsr_htk.lips.settings import SnakeSettings
from vsr_htk.runtime.jit import compile_cached

# Pinch points are treated as adjacent if the arc between them is shorter than this many pinch
# distances. With a limit on point indices, pinching would act as extra tension on a short snake.
_MIN_PINCH_ARC = 3.0


class SnakeFit(NamedTuple):
    contour: np.ndarray
    iteration_count: int
    cut_count: int


# Interval, distance, force and cut distance. Numba dispatches plain tuples faster than named ones.
_PinchParameters = tuple[int, float, float, float]


class Snake:
    def __init__(self, settings: SnakeSettings) -> None:
        self._settings = settings
        self._inverse = _invert_step_matrix(settings)
        self._pinching = (
            settings.pinch_every,
            settings.pinch_distance,
            settings.pinch_force,
            settings.cut_distance,
        )

    def fit(self, force: np.ndarray, initial_contour: np.ndarray) -> SnakeFit:
        """Iterate from `initial_contour` to convergence, under a `compute_image_force` field."""
        settings = self._settings
        return SnakeFit(
            *_iterate_snake(
                resample_contour(initial_contour, settings.points, 0.0),
                force,
                self._inverse,
                settings.gamma,
                settings.weight,
                settings.kind != "traditional",
                settings.kind == "pinching",
                self._pinching,
                settings.iterations,
                settings.tolerance,
            )
        )


@cache
def _invert_step_matrix(settings: SnakeSettings) -> np.ndarray:
    return np.linalg.inv(build_step_matrix(settings)).astype(np.float32)


def build_step_matrix(settings: SnakeSettings) -> np.ndarray:
    """Return A + gamma I of equation 4.3: pentadiagonal, and cyclic as the snake is closed."""
    identity = np.eye(settings.points)
    second_difference = 2 * identity - np.roll(identity, 1, axis=0) - np.roll(identity, -1, axis=0)
    return (
        settings.tension * second_difference
        + settings.rigidity * second_difference @ second_difference
        + settings.gamma * identity
    )


@compile_cached(nogil=True, fastmath={"reassoc", "contract"})
def _iterate_snake(
    snake: np.ndarray,
    force: np.ndarray,
    inverse: np.ndarray,
    gamma: float,
    weight: float,
    use_wrapping: bool,
    use_pinching: bool,
    pinching: _PinchParameters,
    max_iterations: int,
    tolerance: float,
) -> tuple[np.ndarray, int, int]:
    """Return the final contour, the iteration count and the cut count."""
    point_count, cut_count = len(snake), 0
    right_hand_side = np.empty((2, point_count), np.float32)
    solution = np.empty_like(right_hand_side)
    field_x, field_y = force[0], force[1]
    for iteration in range(1, max_iterations + 1):
        normals = compute_normals(snake)
        for index in range(point_count):
            x, y = snake[index, 0], snake[index, 1]
            force_x, force_y = sample_bilinear(field_x, x, y), sample_bilinear(field_y, x, y)
            if use_wrapping:
                normal_x, normal_y = normals[0, index], normals[1, index]
                normal_force = force_x * normal_x + force_y * normal_y
                force_x, force_y = normal_force * normal_x, normal_force * normal_y
            # The thesis prints this without gamma, which is valid only for gamma = 1.
            right_hand_side[0, index] = gamma * x + weight * force_x
            right_hand_side[1, index] = gamma * y + weight * force_y
        if use_pinching:
            first, last = _apply_pinching(snake, right_hand_side, pinching)
            if first != last:
                snake = _keep_longer_loop(snake, first, last)
                cut_count += 1
                continue
        solution[:] = 0
        for other in range(point_count):
            for index in range(point_count):
                solution[0, index] += inverse[other, index] * right_hand_side[0, other]
                solution[1, index] += inverse[other, index] * right_hand_side[1, other]
        max_displacement = 0.0
        for index in range(point_count):
            x, y = solution[0, index], solution[1, index]
            # Tangential motion can continue after the shape has converged, so it is ignored.
            step_x, step_y = x - snake[index, 0], y - snake[index, 1]
            max_displacement = max(
                max_displacement, abs(step_x * normals[0, index] + step_y * normals[1, index])
            )
            snake[index, 0], snake[index, 1] = x, y
        if max_displacement < tolerance:
            return snake, iteration, cut_count
    return snake, max_iterations, cut_count


@compile_cached()
def _apply_pinching(
    snake: np.ndarray, right_hand_side: np.ndarray, pinching: _PinchParameters
) -> tuple[int, int]:
    """Add the pinching forces to `right_hand_side`.

    Return the indices of two pinch points within the cut distance, or (0, 0).
    """
    interval, distance, force, cut_distance = pinching
    arc_lengths = np.empty(0)
    for first in range(0, len(snake), interval):
        for last in range(first + 2 * interval, len(snake), interval):
            x, y = snake[last, 0] - snake[first, 0], snake[last, 1] - snake[first, 1]
            if x * x + y * y >= distance**2:
                continue
            if not len(arc_lengths):
                arc_lengths = np.cumsum(compute_segment_lengths(snake))
            arc = arc_lengths[last - 1] - (arc_lengths[first - 1] if first else 0.0)
            if min(arc, arc_lengths[-1] - arc) < _MIN_PINCH_ARC * distance:
                continue
            if x * x + y * y < cut_distance**2:
                return first, last
            x, y = normalise_vector(x, y)
            right_hand_side[0, first] += force * x
            right_hand_side[1, first] += force * y
            right_hand_side[0, last] -= force * x
            right_hand_side[1, last] -= force * y
    return 0, 0


@compile_cached()
def _keep_longer_loop(snake: np.ndarray, first: int, last: int) -> np.ndarray:
    lengths = compute_segment_lengths(snake)
    if 2 * lengths[first:last].sum() >= lengths.sum():
        return resample_contour(snake[first : last + 1], len(snake), 0.0)
    return resample_contour(np.concatenate((snake[last:], snake[: first + 1])), len(snake), 0.0)
