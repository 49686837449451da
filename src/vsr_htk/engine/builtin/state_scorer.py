"""Log likelihoods of states: the weighted sum of the log likelihoods of their streams."""

import hashlib
from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from vsr_htk.engine.builtin.caches import LruCache
from vsr_htk.engine.builtin.likelihoods import compute_log_likelihoods, select_states
from vsr_htk.engine.builtin.model_arrays import Gaussians
from vsr_htk.engine.builtin.packed import PackedModels
from vsr_htk.utils.errors import VsrError


class StateScorer:
    def __init__(
        self, models: PackedModels, states: np.ndarray, cache: LruCache | None = None
    ) -> None:
        """`states` has distinct state indices. `cache` serves other penalties and weights."""
        self._weights, self._cache = models.stream_weights[states], cache
        self._streams = [
            _StreamScorer(models.gaussians, states * models.stream_count + index, columns)
            for index, (_, columns) in enumerate(models.stream_blocks)
        ]
        self.component_count = sum(len(stream.gaussians.terms) for stream in self._streams)

    def split_frames(
        self, vectors: np.ndarray, stream_weights: ArrayLike | None, block_length: int
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        """Return the `vectors` and `weights` for `compute_scores` of each block of frames.

        `stream_weights` has shape (stream_count,) or (frame_count, stream_count). None selects the
        states' own weights.
        """
        weights = self._expand_weights(stream_weights, len(vectors))
        starts = range(0, max(len(vectors), 1), block_length)
        return [
            (vectors[frames], weights[:, :, frames] if weights.shape[2] > 1 else weights)
            for frames in (slice(start, start + block_length) for start in starts)
        ]

    def _expand_weights(self, stream_weights: ArrayLike | None, frame_count: int) -> np.ndarray:
        """Return weights of shape (stream_count, state_count or 1, frame_count or 1)."""
        stream_count = len(self._streams)
        if stream_weights is None and stream_count == 1:
            return np.ones((1, 1, 1), np.float32)
        if stream_weights is None:
            return self._weights.T[:, :, None]
        weights = np.asarray(stream_weights, np.float32)
        if weights.shape not in ((stream_count,), (frame_count, stream_count)):
            raise VsrError(
                f"stream_weights has shape {weights.shape}, but the models have {stream_count} "
                f"stream(s) and there are {frame_count} frames"
            )
        if not (np.isfinite(weights) & (weights >= 0)).all():
            raise VsrError("stream_weights must be finite and at least 0")
        return weights.T.reshape(stream_count, 1, -1)

    def compute_scores[Result](
        self,
        vectors: np.ndarray,
        weights: np.ndarray,
        finish: Callable[[np.ndarray], Result],
    ) -> Result:
        """Return `finish(scores)`, for scores of shape (state_count, frame_count).

        A stream whose weights are all zero is not read.
        """
        if weights.shape == (1, 1, 1) and weights.item() == 1:
            return self._streams[0].compute_scores(vectors, self._cache, finish)
        scores = np.zeros((len(self._weights), len(vectors)), np.float32)
        for stream, stream_weights in zip(self._streams, weights, strict=True):
            if stream_weights.any():
                scores += stream_weights * stream.compute_scores(vectors, self._cache, np.asarray)
        return finish(scores)


class _StreamScorer:
    def __init__(self, gaussians: Gaussians, mixtures: np.ndarray, columns: slice) -> None:
        starts, terms, centre = select_states(mixtures, gaussians)[1]
        indices = np.arange(len(centre))[columns]
        if len(indices) < len(centre):
            terms = terms.take(np.r_[indices, len(centre) + indices, -1], axis=1)
        self.gaussians, self._columns = Gaussians(starts, terms, centre[columns]), columns

    @cached_property
    def _cache_key(self) -> tuple[bytes, ...]:
        return tuple(map(_hash_array, self.gaussians))

    def compute_scores[Result](
        self, vectors: np.ndarray, cache: LruCache | None, finish: Callable[[np.ndarray], Result]
    ) -> Result:
        vectors = np.ascontiguousarray(vectors[:, self._columns])

        def compute_result() -> Result:
            return finish(compute_log_likelihoods(vectors, self.gaussians)[0])

        if cache is None:
            return compute_result()
        key = (self._cache_key, _hash_array(vectors), finish)
        byte_count = 4 * len(vectors) * len(self.gaussians.starts)
        return cache.get_or_compute(key, compute_result, byte_count)


def _hash_array(values: np.ndarray) -> bytes:
    return hashlib.sha256(values.data).digest()
