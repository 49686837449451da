"""Distribution of a state's occupancy over its components, and accumulation of their moments."""

import math

import numpy as np
from numba.extending import register_jitable

from vsr_htk.engine.builtin.model_arrays import LOG_ZERO, Components

MIN_OCCUPANCY = math.exp(-10)
"""HERest ignores occupancies below this."""
_COMPONENT_BEAM = 15
_FASTMATH_FLAGS = {"contract", "reassoc", "nsz"}


@register_jitable(error_model="numpy", _nrt=False)
def accumulate_block(
    vectors: np.ndarray,
    occupancies: np.ndarray,
    active_ranges: np.ndarray,
    model_rows: tuple[np.ndarray, np.ndarray],
    score_rows: tuple[np.ndarray, np.ndarray],
    component_scores: np.ndarray,
    components: Components,
    moments: np.ndarray,
    scores: np.ndarray,
    stream_count: int,
) -> None:
    """Add each of `vectors` to the moments of the nodes in its row of `active_ranges`.

    `model_rows` is each node's state, and each mixture's first row in `components`. `score_rows` is
    the same for `component_scores`, of shape (component_count, frame_count). `scores` is workspace
    for one of its columns.
    """
    (states, model_starts), (state_indices, score_starts) = model_rows, score_rows
    for frame in range(len(vectors)):
        for node in range(active_ranges[frame, 0], active_ranges[frame, 1]):
            occupancy, index = occupancies[frame, node], state_indices[node]
            if occupancy > MIN_OCCUPANCY and index >= 0:
                for stream in range(stream_count):
                    mixture = index * stream_count + stream
                    low, high = score_starts[mixture], score_starts[mixture + 1]
                    for row in range(low, high):
                        scores[row] = component_scores[row, frame]
                    first = model_starts[states[node] * stream_count + stream]
                    _accumulate_frame(
                        vectors[frame], occupancy, scores[low:high], first, components, moments
                    )


@register_jitable(error_model="numpy", _nrt=False)
def _accumulate_frame(
    vector: np.ndarray,
    occupancy: float,
    scores: np.ndarray,
    first_component: int,
    components: Components,
    moments: np.ndarray,
) -> None:
    """Add `vector` to the moments of the mixture whose components start at `first_component`.

    `scores` has their log likelihoods from the matrix product, and is overwritten. Those can be off
    by 1e-3 for a narrow Gaussian far from the others, so all within `_COMPONENT_BEAM` of the best
    are recomputed in direct form.
    """
    best = LOG_ZERO
    for value in scores:
        best = max(best, value)
    active_count = 0
    for value in scores:
        active_count += value > best - _COMPONENT_BEAM
    total = 0.0
    for index in range(len(scores)):
        if scores[index] <= best - _COMPONENT_BEAM:
            scores[index] = 0
        elif active_count == 1:
            scores[index] = 1
        else:
            row = first_component + index
            distance = _compute_squared_distance(
                vector, components.means[row], components.inverse_variances[row]
            )
            difference = components.peak_log_densities[row] - distance / 2 - best
            scores[index] = math.exp(min(max(difference, -500), 500))
        total += scores[index]
    for index in range(len(scores)):
        weight = occupancy * scores[index] / total
        if weight > MIN_OCCUPANCY:
            _accumulate_moments(
                vector,
                components.means[first_component + index],
                weight,
                moments[first_component + index],
            )


@register_jitable(fastmath=_FASTMATH_FLAGS, error_model="numpy", _nrt=False)
def _compute_squared_distance(
    vector: np.ndarray, mean: np.ndarray, inverse_variance: np.ndarray
) -> float:
    total = np.float32(0)
    for column in range(len(vector)):
        deviation = vector[column] - mean[column]
        total += deviation * deviation * inverse_variance[column]
    return float(total)


@register_jitable(fastmath={"contract"}, error_model="numpy", _nrt=False)
def _accumulate_moments(
    vector: np.ndarray, mean: np.ndarray, weight: float, moments: np.ndarray
) -> None:
    dimension = len(vector)
    first_moments, second_moments = moments[: dimension + 1], moments[dimension + 1 :]
    for column in range(dimension):
        deviation = np.float64(vector[column] - mean[column])
        first_moments[column] += weight * deviation
        second_moments[column] += weight * deviation * deviation
    first_moments[dimension] += weight
    second_moments[dimension] += weight
