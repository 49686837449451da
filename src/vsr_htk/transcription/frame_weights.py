"""Stream weights that vary by frame.

For two-stream models, every array of vectors in this package has one more column than the models:
the frame's audio weight. It thereby stays with its frame through buffers and windows.
"""

import numpy as np
from numpy.typing import ArrayLike

from vsr_htk.engine.recogniser import Decoder
from vsr_htk.htk.labels import Label
from vsr_htk.plan.streams import expand_to_htk_streams
from vsr_htk.transcription.task_models import TaskModels


def append_audio_weights(
    models: TaskModels, vectors: np.ndarray, audio_weights: ArrayLike = 0.5
) -> np.ndarray:
    """Return `vectors`, of shape (..., dimension), with the weight column if `models` need it."""
    if not models.has_separate_streams:
        return vectors
    column = np.broadcast_to(audio_weights, vectors.shape[:-1])[..., None]
    return np.concatenate([vectors, column], axis=-1, dtype=np.float32)


def split_stream_weights(
    models: TaskModels, vectors: np.ndarray
) -> tuple[np.ndarray, np.ndarray | None]:
    """Invert `append_audio_weights`. The weights have shape (frame_count, 2): video, then audio."""
    if not models.has_separate_streams:
        return vectors, None
    return vectors[:, :-1], np.column_stack([1 - vectors[:, -1], vectors[:, -1]])


def decode_weighted(
    decoder: Decoder, models: TaskModels, vectors: np.ndarray, **options: float
) -> list[Label] | None:
    """Call `decoder.decode` with the weights that `vectors` carry."""
    vectors, weights = split_stream_weights(models, vectors)
    stream_weights = None if weights is None else expand_to_htk_streams(weights)
    return decoder.decode(vectors, models.frame_period, stream_weights=stream_weights, **options)
