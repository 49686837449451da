"""The speech region of an utterance, from the energy of its audio or the motion of its lips."""

import numpy as np

_SMOOTHING_SECONDS = 0.1
# A frame is active above this fraction of the range from the 10th to the 95th percentile.
_ENERGY_THRESHOLD, _MOTION_THRESHOLD = 0.5, 0.3
# An active frame inside the region scores 1, and an inactive one minus this.
_LOW_ENERGY_PENALTY, _LOW_MOTION_PENALTY = 0.3, 1.0
_MIN_ACTIVE_FRACTION = 0.75
# As a fraction of the 95th percentile. In a tightly cut clip, even the slowest frames are speech.
_MAX_RESTING_SPEED = 0.4


def find_audible_region(mfccs: np.ndarray) -> tuple[int, int]:
    """Return the start and stop frame indices, given MFCCs whose first column is the energy."""
    low, high = np.percentile(mfccs[:, 0], [10, 95])
    is_active = mfccs[:, 0] >= low + _ENERGY_THRESHOLD * (high - low)
    return _find_active_region(is_active, _LOW_ENERGY_PENALTY)


def find_moving_region(vectors: np.ndarray, frame_period: float) -> tuple[int, int]:
    """Return the start and stop frame indices, given visual features (frame_count, dimension)."""
    from scipy.ndimage import uniform_filter1d

    if len(vectors) < 2:
        return 0, len(vectors)
    standardised = vectors / np.maximum(vectors.std(axis=0), np.finfo(np.float32).tiny)
    speed = np.linalg.norm(np.gradient(standardised, axis=0), axis=1)
    smoothed = uniform_filter1d(speed, max(round(_SMOOTHING_SECONDS / frame_period), 1))
    low, high = np.percentile(smoothed, [10, 95])
    low = min(low, _MAX_RESTING_SPEED * high)
    is_active = smoothed >= low + _MOTION_THRESHOLD * (high - low)
    return _find_active_region(is_active, _LOW_MOTION_PENALTY)


def _find_active_region(is_active: np.ndarray, penalty: float) -> tuple[int, int]:
    """Return the maximum-sum subarray of the frame scores.

    It spans short pauses and excludes isolated clicks. If long pauses leave much of the activity
    outside it, the region runs from the first active frame to the last.
    """
    cumulative_scores = np.r_[0, np.cumsum(np.where(is_active, 1, -penalty))]
    stop = int(np.argmax(cumulative_scores - np.minimum.accumulate(cumulative_scores)))
    start = int(np.argmin(cumulative_scores[:stop]))
    if is_active[start:stop].sum() >= _MIN_ACTIVE_FRACTION * is_active.sum():
        return start, stop
    active_indices = np.flatnonzero(is_active)
    return int(active_indices[0]), int(active_indices[-1]) + 1
