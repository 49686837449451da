"""The array types of a model set, as the compiled kernels take them.

A kernel is recompiled when any module that it imports changes, so this one imports none.
"""

from typing import Any, NamedTuple

import numpy as np

to_int64: Any = np.int64
"""A cast for kernels, which keeps numba from compiling a callee once per integer type."""
to_uint64: Any = np.uint64
"""A cast for indices: unsigned ones skip numba's negative-index check."""
LOG_ZERO = -1e30
"""The log of zero. It is finite, so that differences of logs are never NaN."""
MIN_LOG_PROBABILITY = -1e20
"""Every attainable log likelihood exceeds this threshold."""


class Gaussians(NamedTuple):
    """Weighted log densities as a matrix product: `terms @ [x, x * x, 1]` for a centred `x`."""

    starts: np.ndarray
    """Shape (mixture_count + 1,): the index of each mixture's first component.

    Stream `s` of state `i` is the mixture `i * stream_count + s`.
    """
    terms: np.ndarray
    """Shape (component_count, 2 * dimension + 1)."""
    centre: np.ndarray
    """Shape (dimension,): the vector to subtract from each frame."""


class Components(NamedTuple):
    """The same densities in direct form, which is slower and has less rounding error."""

    means: np.ndarray
    """Shape (component_count, dimension), like `inverse_variances`."""
    inverse_variances: np.ndarray
    """Zero in the columns of other streams."""
    peak_log_densities: np.ndarray
    """Shape (component_count,): the weighted log density at the mean."""


class Topology(NamedTuple):
    """Model structure, padded to the largest model. Position 0 is the entry state."""

    states: np.ndarray
    """Shape (model_count, max_size): state indices, with -1 at the entry, exit and padding."""
    matrix_indices: np.ndarray
    """Shape (model_count,): each model's index into the three arrays below."""
    sizes: np.ndarray
    """Shape (matrix_count,): the number of states, entry and exit included."""
    log_transitions: np.ndarray
    """Shape (matrix_count, max_size, max_size)."""
    min_frame_counts: np.ndarray
    """Shape (matrix_count,): the minimum number of frames; 0 for a tee model."""
