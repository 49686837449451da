"""Log likelihoods of frames under Gaussian mixtures."""

import numpy as np
from numba.extending import register_jitable

from vsr_htk.engine.builtin.model_arrays import Gaussians
from vsr_htk.runtime.jit import compile_cached

_float32 = np.float32
_FASTMATH_FLAGS = {"contract", "nsz", "nnan", "ninf"}


@compile_cached(nogil=True, error_model="numpy")
def select_states(states: np.ndarray, gaussians: Gaussians) -> tuple[np.ndarray, Gaussians]:
    """Select the Gaussians of the distinct states in `states`, in order of first occurrence.

    `states` has shape (node_count,), with -1 at non-emitting nodes. Return each node's index among
    the selected states (or -1), and their Gaussians.
    """
    ranks = np.zeros(len(gaussians.starts), np.int64)
    state_indices = np.empty(len(states), np.int64)
    selected_states = np.empty(len(states), np.int64)
    starts = np.zeros(len(states) + 1, np.int64)
    selected_count = 0
    for node, state in enumerate(states):
        if state >= 0 and not ranks[state]:
            selected_states[selected_count] = state
            starts[selected_count + 1] = (
                starts[selected_count] + gaussians.starts[state + 1] - gaussians.starts[state]
            )
            selected_count += 1
            ranks[state] = selected_count
        state_indices[node] = ranks[state] - 1 if state >= 0 else -1
    terms = np.empty((starts[selected_count], gaussians.terms.shape[1]), np.float32)
    for index in range(selected_count):
        row_offset = gaussians.starts[selected_states[index]] - starts[index]
        for row in range(starts[index], starts[index + 1]):
            source, target = gaussians.terms[row + row_offset], terms[row]
            for column in range(len(target)):
                target[column] = source[column]
    return state_indices, Gaussians(starts[: selected_count + 1], terms, gaussians.centre)


@compile_cached(nogil=True, error_model="numpy")
def compute_log_likelihoods(
    vectors: np.ndarray, gaussians: Gaussians
) -> tuple[np.ndarray, np.ndarray]:
    """Return the log likelihoods of `vectors`, which has shape (frame_count, dimension).

    The results have shapes (state_count, frame_count) and, for the weighted mixture components,
    (component_count, frame_count).
    """
    frame_count, dimension = vectors.shape
    powers = np.empty((frame_count, 2 * dimension + 1), np.float32)
    _compute_powers(vectors, gaussians.centre, powers)
    components = np.dot(gaussians.terms, powers.T)
    if len(components) == len(gaussians.starts) - 1:
        return components, components
    return _sum_mixtures(components, gaussians.starts), components


@register_jitable(_nrt=False)
def _compute_powers(vectors: np.ndarray, centre: np.ndarray, powers: np.ndarray) -> None:
    """Set each row of `powers` to `[x, x * x, 1]` for the centred vector `x`."""
    dimension = len(centre)
    for frame in range(len(vectors)):
        vector, linear, square = vectors[frame], powers[frame], powers[frame, dimension:]
        for column in range(dimension):
            linear[column] = vector[column] - centre[column]
        for column in range(dimension):
            square[column] = linear[column] * linear[column]
        square[dimension] = 1


@register_jitable(fastmath=_FASTMATH_FLAGS, error_model="numpy")
def _sum_mixtures(components: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Return the log-sum-exp of each state's components, of shape (state_count, frame_count)."""
    frame_count = components.shape[1]
    scores = np.empty((len(starts) - 1, frame_count), np.float32)
    total = np.empty(frame_count, np.float32)
    for state in range(len(scores)):
        best = scores[state]
        for frame in range(frame_count):
            best[frame], total[frame] = components[starts[state], frame], 0
        for component in range(starts[state] + 1, starts[state + 1]):
            row = components[component]
            for frame in range(frame_count):
                best[frame] = max(best[frame], row[frame])
        for component in range(starts[state], starts[state + 1]):
            row = components[component]
            for frame in range(frame_count):
                total[frame] += approximate_exp(row[frame] - best[frame])
        for frame in range(frame_count):
            best[frame] += _approximate_log(total[frame])
    return scores


# The exp and log of libm are function calls, which prevent vectorisation of the loops above.


@compile_cached(fastmath=_FASTMATH_FLAGS, error_model="numpy", inline="always")
def approximate_exp(x: np.float32) -> np.float32:
    """Return exp(x) for x <= 0, as a power of two times a Taylor series of the remainder."""
    x = max(x, _float32(-40))
    exponent = np.floor(x * _float32(1.442695041) + _float32(0.5))
    remainder = x - exponent * _float32(0.6931471806)
    series = _float32(1 / 24) + remainder * (_float32(1 / 120) + remainder * _float32(1 / 720))
    series = _float32(1) + remainder * (
        _float32(1)
        + remainder * (_float32(1 / 2) + remainder * (_float32(1 / 6) + remainder * series))
    )
    return series * np.int32((np.int32(exponent) + 127) << 23).view(np.float32)


@compile_cached(fastmath=_FASTMATH_FLAGS, error_model="numpy", inline="always")
def _approximate_log(x: np.float32) -> np.float32:
    """Return log(x) for x >= 1, from the nearest power of two and the atanh series of the rest."""
    exponent = np.int32((_float32(x * _float32(1.414213562)).view(np.int32) >> 23) - 127)
    mantissa = x * np.int32((127 - exponent) << 23).view(np.float32)
    ratio = (mantissa - _float32(1)) / (mantissa + _float32(1))
    ratio_squared = ratio * ratio
    return _float32(exponent) * _float32(0.6931471806) + ratio * (
        _float32(2)
        + ratio_squared
        * (_float32(2 / 3) + ratio_squared * (_float32(2 / 5) + ratio_squared * _float32(2 / 7)))
    )
