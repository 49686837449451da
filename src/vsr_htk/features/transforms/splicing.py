"""Frame splicing. Arrays have shape (frame_count, dimension)."""

import numpy as np


def shift_frames(vectors: np.ndarray, offset: int) -> np.ndarray:
    """Return an array whose row i is `vectors[i + offset]`, with the index clamped to its range."""
    return vectors[np.clip(np.arange(len(vectors)) + offset, 0, len(vectors) - 1)]


def splice_frames(vectors: np.ndarray, context: int, stride: int = 1) -> np.ndarray:
    """Concatenate each row with `context` rows on each side, taken `stride` rows apart."""
    return np.hstack([shift_frames(vectors, lag * stride) for lag in range(-context, context + 1)])
