"""The inner loops of the Viterbi search.

A token is one 64-bit integer. Its high bits are a fixed-point score relative to the best of the
previous frame, and its low bits identify its last record of a labelled node. One integer maximum
therefore selects both, without a branch. Of two equal scores, the earlier record wins.
"""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from vsr_htk.engine.builtin.decoding.graph import END
from vsr_htk.engine.builtin.decoding.trellis import BLOCK_SIZE, Trellis
from vsr_htk.engine.builtin.model_arrays import to_int64, to_uint64
from vsr_htk.runtime.jit import compile_cached

RECORD_BITS = 24
RECORD_MASK = (1 << RECORD_BITS) - 1
"""`RECORD_MASK - (token & RECORD_MASK)` is the token's record index. Record 0 is the start."""
MAX_SCORE = 1 << 60
"""The magnitude of any live token or weight is below this."""
NO_ARC = -(1 << 61) - MAX_SCORE
NO_TOKEN = -(1 << 62)


class SearchState(NamedTuple):
    """Scores and weights are fixed-point numbers, shifted left by RECORD_BITS."""

    tokens: np.ndarray
    """Shape (node_count,): the best token that enters each node, before it emits."""
    block_bounds: np.ndarray
    """Shape (block_count,): an upper bound of each block's tokens; NO_TOKEN if it has none."""
    arc_weights: np.ndarray
    kind_weights: np.ndarray
    """Shape (kind_count, 3): the frame's emission score, then the self-loop and the step."""
    emitted: np.ndarray
    """Shape (BLOCK_SIZE,): workspace for a block's tokens after they emit."""
    pending: np.ndarray
    """Shape (2, emitting arc count + 1): workspace for tokens in transit, and their targets."""
    score_offsets: np.ndarray
    """Shape (frame_count + 1,): the log likelihood of a token of score 0, after each frame."""
    registers: np.ndarray
    """The record count, the threshold, the best token and the token at the end node."""
    steps_per_nat: float
    penalty: int
    beam: int


@register_jitable(_nrt=False)
def _convert_weight(value: float, steps_per_nat: float) -> int:
    return to_int64(np.rint(value * steps_per_nat)) << RECORD_BITS if value > -np.inf else NO_ARC


@compile_cached(nogil=True)
def create_state(
    trellis: Trellis,
    frame_count: int,
    steps_per_nat: float,
    penalty: float,
    scale: float,
    beam: float,
) -> SearchState:
    """Return the state before the first frame, with one token at the start node."""
    tokens = np.full(len(trellis.arc_offsets) - 1, NO_TOKEN)
    block_bounds = np.full(len(tokens) // BLOCK_SIZE, NO_TOKEN)
    tokens[trellis.start] = block_bounds[trellis.start // BLOCK_SIZE] = RECORD_MASK
    arc_weights = np.empty(len(trellis.targets), np.int64)
    for arc in range(len(arc_weights)):
        weight = trellis.log_transitions[arc] + scale * trellis.scores[arc]
        arc_weights[arc] = _convert_weight(weight, steps_per_nat)
    kind_weights = np.empty((len(trellis.kind_states), 3), np.int64)
    for kind in range(len(kind_weights)):
        for column in range(2):
            weight = np.float64(trellis.kind_transitions[kind, column])
            kind_weights[kind, column + 1] = _convert_weight(weight, steps_per_nat)
    registers = np.zeros(4, np.int64)
    registers[0], registers[1] = 1, -MAX_SCORE
    return SearchState(
        tokens,
        block_bounds,
        arc_weights,
        kind_weights,
        np.empty(BLOCK_SIZE, np.int64),
        np.empty((2, trellis.arc_offsets[len(trellis.kinds)] + 1), np.int64),
        np.zeros(frame_count + 1),
        registers,
        steps_per_nat,
        _convert_weight(penalty, steps_per_nat),
        _convert_weight(beam, steps_per_nat),
    )


@compile_cached(nogil=True, _nrt=False)
def pass_tokens(
    trellis: Trellis,
    state: SearchState,
    records: np.ndarray,
    state_indices: np.ndarray,
    likelihoods: np.ndarray,
    maxima: np.ndarray,
    first_frame: int,
    frame: int,
) -> int:
    """Advance from `frame` until `likelihoods` ends or `records` may overflow; return the frame.

    `likelihoods` has shape (state_count, frame_count), starts at `first_frame`, and has the column
    maxima `maxima`. Frame -1 has no emission. A row of `records` is the token that reached a
    labelled node, and the frame count times 2**32 plus the label.
    """
    while frame - first_frame < len(maxima):
        if state.registers[0] + len(trellis.labels) > len(records):
            break
        if frame >= 0:
            column, best = frame - first_frame, state.registers[2] & ~RECORD_MASK
            for kind, index in enumerate(state_indices):
                score = np.float64(likelihoods[index, column]) - maxima[column]
                state.kind_weights[kind, 0] = _convert_weight(score, state.steps_per_nat) - best
            shift = maxima[column] + (best >> RECORD_BITS) / state.steps_per_nat
            state.score_offsets[frame + 1] = state.score_offsets[frame] + shift
            _advance_emitting_nodes(trellis, state)
        frame += 1
        _advance_null_nodes(trellis, state, records, frame)
    return frame


@register_jitable(_nrt=False)
def _advance_emitting_nodes(trellis: Trellis, state: SearchState) -> None:
    """Emit a frame from each token above the threshold, pass it on, and set the next threshold."""
    tokens, bounds, kinds = state.tokens, state.block_bounds, trellis.kinds
    kind_weights, arc_weights, emitted = state.kind_weights, state.arc_weights, state.emitted
    pending_tokens, pending_targets = state.pending[0], state.pending[1]
    threshold, best, pending_count = state.registers[1], -MAX_SCORE, to_uint64(0)
    for block in range(len(kinds) // BLOCK_SIZE):
        first = block * BLOCK_SIZE
        if bounds[block] <= threshold:
            if bounds[block] > NO_TOKEN:
                bounds[block] = NO_TOKEN
                for position in range(BLOCK_SIZE):
                    tokens[to_uint64(first + position)] = NO_TOKEN
            continue
        bound, stepping = NO_TOKEN + 1, NO_TOKEN
        for position in range(BLOCK_SIZE):
            node = to_uint64(first + position)
            kind, token = kinds[node], tokens[node]
            # The mask is all ones for a pruned token. A conditional would compile to a branch.
            mask = (token - threshold - 1) >> 63
            token = (token + kind_weights[kind, 0]) & ~mask | NO_TOKEN & mask
            emitted[position], bound = token, max(bound, token)
            tokens[node] = max(token + kind_weights[kind, 1], stepping)
            stepping = token + kind_weights[kind, 2]
        bounds[block], best = bound, max(best, bound)
        # The best token so far gives a lower bound of the next threshold.
        min_token = best - state.beam - RECORD_MASK
        arc = to_uint64(trellis.arc_offsets[to_uint64(first)])
        end = to_uint64(trellis.arc_offsets[to_uint64(first + BLOCK_SIZE)])
        while arc < end:
            token = emitted[trellis.source_positions[arc]] + arc_weights[arc]
            pending_tokens[pending_count] = token
            pending_targets[pending_count] = trellis.targets[arc]
            pending_count += to_uint64(token > min_token)
            arc += to_uint64(1)
    for index in range(pending_count):
        token, target = pending_tokens[index], to_uint64(pending_targets[index])
        tokens[target] = max(tokens[target], token)
        block = target // to_uint64(BLOCK_SIZE)
        bounds[block] = max(bounds[block], token)
    state.registers[1] = max(best - state.beam, -MAX_SCORE) | RECORD_MASK
    state.registers[2] = best


@register_jitable(_nrt=False)
def _advance_null_nodes(
    trellis: Trellis, state: SearchState, records: np.ndarray, frame_count: int
) -> None:
    """Pass each token above the threshold through the null nodes, and record labelled ones."""
    tokens, bounds, arc_weights = state.tokens, state.block_bounds, state.arc_weights
    first_null, record_count, threshold = len(trellis.kinds), state.registers[0], state.registers[1]
    state.registers[3] = NO_TOKEN
    for block in range(first_null // BLOCK_SIZE, len(bounds)):
        if bounds[to_uint64(block)] == NO_TOKEN:
            continue
        for node in range(block * BLOCK_SIZE, (block + 1) * BLOCK_SIZE):
            token, tokens[to_uint64(node)] = min(tokens[to_uint64(node)], MAX_SCORE), NO_TOKEN
            if token <= threshold:
                continue
            label = trellis.labels[to_uint64(node - first_null)]
            if label >= 0:
                token += 0 if label & 1 else state.penalty
                records[to_uint64(record_count), 0] = token
                records[to_uint64(record_count), 1] = frame_count << 32 | label
                token = (token | RECORD_MASK) - record_count
                record_count += 1
            elif label == END:
                state.registers[3] = token
            arc = to_uint64(trellis.arc_offsets[to_uint64(node)])
            end = to_uint64(trellis.arc_offsets[to_uint64(node + 1)])
            while arc < end:
                passed = token + arc_weights[arc]
                if passed > threshold:
                    target = to_uint64(trellis.targets[arc])
                    tokens[target] = max(tokens[target], passed)
                    target_block = target // to_uint64(BLOCK_SIZE)
                    bounds[target_block] = max(bounds[target_block], passed)
                arc += to_uint64(1)
        bounds[to_uint64(block)] = NO_TOKEN
    state.registers[0] = record_count


@compile_cached(nogil=True)
def collect_records(state: SearchState, records: np.ndarray) -> None:
    """Remove the records that no token above the threshold descends from, keeping their order."""
    tokens, record_count, threshold = state.tokens, state.registers[0], state.registers[1]
    new_indices = np.zeros(record_count, np.uint32)
    for token in tokens:
        if token > threshold:
            new_indices[~token & RECORD_MASK] = 1
    for index in range(record_count - 1, 0, -1):
        if new_indices[index]:
            new_indices[~records[index, 0] & RECORD_MASK] = 1
    new_indices[0], kept_count = 0, 1
    for index in range(1, record_count):
        if new_indices[index]:
            token = records[index, 0]
            records[kept_count, 0] = (token | RECORD_MASK) - new_indices[~token & RECORD_MASK]
            records[kept_count, 1] = records[index, 1]
            new_indices[index] = kept_count
            kept_count += 1
    for node, token in enumerate(tokens):
        if token > threshold:
            tokens[node] = (token | RECORD_MASK) - new_indices[~token & RECORD_MASK]
    state.registers[0] = kept_count
