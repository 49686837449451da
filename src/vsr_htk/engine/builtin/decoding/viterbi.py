"""Viterbi search through a trellis, exact or with HVite's beam.

After each frame, the threshold is the best score of any emitting state minus the beam. A token that
falls to the threshold on its way to the next emitting state is dropped.
"""

import numpy as np
from numpy.typing import ArrayLike

from vsr_htk.engine.builtin.caches import LruCache
from vsr_htk.engine.builtin.decoding.token_passing import (
    MAX_SCORE,
    NO_TOKEN,
    RECORD_BITS,
    RECORD_MASK,
    SearchState,
    collect_records,
    create_state,
    pass_tokens,
)
from vsr_htk.engine.builtin.decoding.trellis import Trellis
from vsr_htk.engine.builtin.packed import PackedModels
from vsr_htk.engine.builtin.state_scorer import StateScorer
from vsr_htk.utils.errors import VsrError

MAX_BLOCK_BYTES = 64 << 20
"""The size of the likelihoods that are held at once."""
MIN_RECORD_CAPACITY = 1 << 16
_MAX_LOG_SCORE = 1e12
# Likelihoods are floored this far below a frame's best, so that one outlier among the vectors
# cannot use up the fixed-point range of a whole utterance.
_MAX_FRAME_RANGE = 1e7
_MAX_WEIGHTS_PER_FRAME = 4  # An allowance for the null nodes that a path crosses between frames.
PathStep = tuple[int, int, float]
"""A labelled node on a path: its label, the number of preceding frames, and the total score."""


class ViterbiSearch:
    def __init__(
        self, trellis: Trellis, models: PackedModels, likelihood_cache: LruCache | None
    ) -> None:
        """`likelihood_cache` serves other penalties, and other networks with the same states."""
        self._trellis = trellis
        used_states = np.flatnonzero(np.bincount(trellis.kind_states))
        self._state_indices = np.searchsorted(used_states, trellis.kind_states)
        self._scorer = StateScorer(models, used_states, likelihood_cache)
        self._max_language_score = float(np.abs(trellis.scores).max(initial=0))
        self._max_transition_cost = -sum(
            float(values.min(initial=0, where=values > -np.inf))
            for values in (trellis.log_transitions, trellis.kind_transitions)
        )

    def find_best_path(
        self,
        vectors: np.ndarray,
        penalty: float,
        scale: float,
        beam: float = 0.0,
        stream_weights: ArrayLike | None = None,
    ) -> list[PathStep] | None:
        """Return the best path for `vectors` (frame_count, dimension), or None if none survives.

        A `beam` of 0 is an exact search. `stream_weights` is as for `StateScorer.split_frames`.
        """
        max_weight = abs(penalty) + abs(scale) * self._max_language_score
        if not max_weight < _MAX_LOG_SCORE:
            raise VsrError(
                f"the penalty and the scaled language model scores must be under "
                f"{_MAX_LOG_SCORE:g} (penalty={penalty:g}, scale={scale:g})"
            )
        if not beam >= 0:
            raise VsrError(f"the beam must be positive, or 0 for an exact search (beam={beam:g})")
        block_length = max(MAX_BLOCK_BYTES // (4 * self._scorer.component_count), 1)
        blocks = self._scorer.split_frames(vectors, stream_weights, block_length)

        def score_block(start: int) -> tuple[np.ndarray, ...]:
            return self._scorer.compute_scores(*blocks[start // block_length], _limit_score_range)

        starts = range(0, max(len(vectors), 1), block_length)
        # The fixed-point resolution follows from how far a token can fall behind the best.
        frame_cost = 1 + _MAX_WEIGHTS_PER_FRAME * (max_weight + self._max_transition_cost)
        total_lag = max_frame_lag = frame_cost
        for start in reversed(starts):
            block = score_block(start)
            lags = block[2] + frame_cost
            total_lag, max_frame_lag = total_lag + lags.sum(), lags.max(initial=max_frame_lag)
        beam = min(beam or total_lag, total_lag)
        steps_per_nat = (MAX_SCORE >> RECORD_BITS) / (beam + 2 * max_frame_lag)

        trellis, frame = self._trellis, -1
        state = create_state(trellis, len(vectors), steps_per_nat, penalty, scale, beam)
        capacity = MIN_RECORD_CAPACITY + 2 * len(state.tokens)
        records = np.empty((min(capacity, RECORD_MASK), 2), np.int64)
        for start in starts:
            if start:
                block = score_block(start)
            arguments = (self._state_indices, block[0], block[1], start)
            end = start + len(block[1])
            while (frame := pass_tokens(trellis, state, records, *arguments, frame)) < end:
                records = self._reserve_records(state, records)
        return _trace_back(state, records)

    def _reserve_records(self, state: SearchState, records: np.ndarray) -> np.ndarray:
        """Return `records`, or a larger copy, with unreachable rows removed."""
        collect_records(state, records)
        capacity = 2 * (int(state.registers[0]) + len(self._trellis.labels))
        if capacity > RECORD_MASK:
            raise VsrError(
                f"the search holds over {RECORD_MASK // 2:,} word and model boundaries; "
                "set a beam, or cut the input"
            )
        if capacity <= len(records):
            return records
        return np.resize(records, (min(2 * capacity, RECORD_MASK), 2))


def _limit_score_range(scores: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return floored `scores` (state_count, frame_count), and each frame's maximum and range."""
    maxima, minima = scores.max(axis=0).astype(np.float64), scores.min(axis=0)
    if not (np.isfinite(minima).all() and maxima.max(initial=0) < _MAX_LOG_SCORE):
        raise VsrError("the features are not finite, or are far too large for the models")
    if (maxima - minima).max(initial=0) > _MAX_FRAME_RANGE:
        floors = (maxima - _MAX_FRAME_RANGE).astype(np.float32)
        scores, minima = np.maximum(scores, floors), np.maximum(minima, floors)
    return scores, maxima, maxima - minima


def _trace_back(state: SearchState, records: np.ndarray) -> list[PathStep] | None:
    if (token := state.registers.item(3)) == NO_TOKEN:
        return None
    path = []
    while index := ~token & RECORD_MASK:
        token, position = records[index].tolist()
        frame, label = divmod(position, 1 << 32)
        score = state.score_offsets.item(frame) + (token >> RECORD_BITS) / state.steps_per_nat
        path.append((label, frame, score))
    return path[::-1]
