"""Confidence: the estimated probability that a token of a path was really spoken.

Each estimate is a logistic function of evidence that does not depend on the scale of a model's
likelihoods. The weights are logistic regressions on the dev sets of GRID and Lombard GRID.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vsr_htk.transcription.frame_weights import split_stream_weights
from vsr_htk.transcription.task_models import TaskModels, Word

# The scaled log likelihood by which a second of speech prefers its best states to its median ones.
_SCALED_SPREAD_PER_SECOND = 50.0
_MIN_SPREAD = 1e-6
_MIN_POSTERIOR = 1e-3
_MAX_WORD_SECONDS = 0.6  # Beyond this, a word's duration is no further evidence.
_CONTEXT_SECONDS = 2.0


class ScoredSpan(NamedTuple):
    """A token in the frames from `start` up to `end`."""

    text: str
    start: int
    end: int
    confidence: float

    def shift_frames(self, offset: int) -> ScoredSpan:
        return self._replace(start=self.start + offset, end=self.end + offset)


class FrameScores:
    """The likelihoods of `vectors`, of shape (frame_count, dimension), under every state."""

    def __init__(self, models: TaskModels, vectors: np.ndarray) -> None:
        self._models = models
        self._log_likelihoods = models.score_states(*split_stream_weights(models, vectors))
        sorted_scores = np.sort(self._log_likelihoods, axis=0)  # Faster than np.median.
        self._medians = sorted_scores[len(sorted_scores) // 2].copy()
        self._spreads = np.maximum(sorted_scores[-1] - self._medians, _MIN_SPREAD)

    def compute_fits(self, path: Sequence[Word]) -> np.ndarray:
        """Return shape (frame_count,): 1 where `path` has the best model, and 0 a median one."""
        scores = self._medians.copy()
        for word in path:
            for _, start, end, model_index in word.segments:
                states = self._models.packed.topology.states[model_index]
                scores[start:end] = self._log_likelihoods[states[states >= 0], start:end].max(0)
        return np.maximum((scores - self._medians) / self._spreads, -1)

    def compute_speech_mask(self, path: Sequence[Word]) -> np.ndarray:
        is_speech = np.zeros(len(self._medians), bool)
        for word in path:
            is_speech[word.start : word.end] = bool(word.speech_segments)
        return is_speech

    def scale_log_likelihoods(self, path: Sequence[Word]) -> np.ndarray:
        """Return shape (state_count, frame_count), times an acoustic scale that suits the model."""
        spread = np.median(self._spreads[self.compute_speech_mask(path)])
        scale = _SCALED_SPREAD_PER_SECOND * self._models.frame_period / spread
        return scale * self._log_likelihoods


def estimate_word_confidence(posterior: float, fit: float, seconds: float) -> float:
    """Combine a recognised word's posterior, its mean `compute_fits` and its duration."""
    posterior = min(max(posterior, _MIN_POSTERIOR), 1 - _MIN_POSTERIOR)
    log_odds = math.log(posterior / (1 - posterior))
    log_duration = math.log(min(seconds, _MAX_WORD_SECONDS))
    return _compute_logistic(-0.03 + 0.61 * log_odds + 1.6 * fit + 0.97 * log_duration)


def estimate_unit_confidence(fit: float) -> float:
    """Convert the mean `compute_fits` of a recognised phoneme or viseme."""
    return _compute_logistic(-8.35 + 9.9 * fit)


def estimate_alignment_confidence(
    fit_differences: np.ndarray, start: int, end: int, frame_period: float
) -> float:
    """Return the confidence of the token that is aligned to the frames from `start` up to `end`.

    `fit_differences` is the alignment's `compute_fits` minus that of a free recognition.
    """
    radius = round(_CONTEXT_SECONDS / frame_period)
    context = fit_differences[max(start - radius, 0) : end + radius]
    return _compute_logistic(4.9 + 6.6 * fit_differences[start:end].mean() + 24 * context.mean())


def _compute_logistic(log_odds: float) -> float:
    return 1 / (1 + math.exp(-log_odds))
