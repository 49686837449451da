"""Frame times, and linear interpolation between them. Times are in seconds."""

import numpy as np

_TOLERANCE_FRAMES = 1e-4


def compute_frame_centres(frame_indices: range, rate: float) -> np.ndarray:
    """Return the centre time of each frame, at `rate` frames per second."""
    return (np.array(frame_indices) + 0.5) / rate


def interpolate_frames(
    frames: np.ndarray, times: np.ndarray, target_times: np.ndarray
) -> np.ndarray:
    """Resample `frames`, of shape (len(times), ...), to float32 of shape (len(target_times), ...).

    A target time outside the range of `times` gets the first or last frame.
    """
    positions = np.interp(target_times, times, np.arange(len(times)))
    indices = np.floor(positions + _TOLERANCE_FRAMES).astype(int)
    fractions = (positions - indices).astype(np.float32).reshape(-1, *[1] * (frames.ndim - 1))
    left = frames[indices].astype(np.float32, copy=False)
    if not (fractions > _TOLERANCE_FRAMES).any():
        return left
    right = frames[np.minimum(indices + 1, len(frames) - 1)].astype(np.float32, copy=False)
    return left + fractions * (right - left)
