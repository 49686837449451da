"""Per-utterance mean and variance normalisation (CMVN)."""

from typing import Literal

import numpy as np

Normalisation = Literal["none", "mean", "mean-variance"]

_MIN_STD = 1e-4


def compute_mean_std(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's mean and standard deviation, the latter floored for use as a divisor."""
    return vectors.mean(axis=0), np.maximum(vectors.std(axis=0), _MIN_STD)


def apply_cmvn(vectors: np.ndarray, method: Normalisation) -> np.ndarray:
    """Normalise each column of `vectors`, of shape (frame_count, dimension)."""
    if method == "none":
        return vectors
    mean, std = compute_mean_std(vectors)
    return vectors - mean if method == "mean" else (vectors - mean) / std
