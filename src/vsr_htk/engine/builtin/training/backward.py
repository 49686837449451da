"""The backward pass, in logs: lip features have a wider dynamic range than scaling can represent.

Most nodes are emitting states with a self-loop and an arc to the next node. Each frame is computed
for a whole range of nodes on that assumption, in a vectorised loop, and the others are then redone.
"""

import numpy as np
from numba.extending import register_jitable

from vsr_htk.engine.builtin.likelihoods import approximate_exp
from vsr_htk.engine.builtin.model_arrays import LOG_ZERO, to_int64, to_uint64
from vsr_htk.engine.builtin.training.composite import CompositeHmm
from vsr_htk.runtime.jit import compile_cached

_VECTOR_LENGTH = 8  # Ranges are padded to a multiple of this, to avoid a scalar remainder loop.
_TABLE_STEPS_PER_NAT = 128
_MAX_LOG_DIFFERENCE = 18
_LOG_ADD_TABLE = np.log1p(
    np.exp(-np.arange(_MAX_LOG_DIFFERENCE * _TABLE_STEPS_PER_NAT + 2) / _TABLE_STEPS_PER_NAT)
)
_LOG_ADD_TABLE[-2:] = 0


@register_jitable(fastmath={"contract", "nsz"}, error_model="numpy")
def run_backward_pass(
    hmm: CompositeHmm,
    state_indices: np.ndarray,
    scores: np.ndarray,
    start: int,
    last_row: np.ndarray,
    active_range: tuple[int, int],
) -> np.ndarray:
    """Return log betas of shape (frame_count + 1, node_count + padding).

    Each includes its own frame. They cover the nodes that can be reached from those in
    `active_range` at the frame `start`, and their successors. The rest of a row is undefined,
    except in the first and the last.
    """
    frame_count, node_count = scores.shape[1], len(state_indices)
    width = node_count + _VECTOR_LENGTH
    betas = np.empty((frame_count + 1, width))
    for node in range(width):
        betas[0, node] = LOG_ZERO
        betas[frame_count, node] = last_row[node] if node < node_count else LOG_ZERO
    min_node, last_node = min(active_range[0], node_count - 1), active_range[1]
    while state_indices[min_node] >= 0:
        min_node -= 1
    while last_node < node_count and state_indices[last_node] >= 0:
        last_node += 1
    reach = min(start, hmm.earliest_frames[min(last_node, node_count - 1)])
    weights = np.full((2, width), LOG_ZERO)
    score_rows = np.zeros(width, np.uint32)
    # The ranks of nodes in `irregular_nodes`, which are the nodes that have any other arc.
    irregular_nodes, ranks = np.empty(node_count, np.uint32), np.zeros(node_count, np.int64)
    for node in range(node_count - 1):
        is_irregular = state_indices[node] < 0
        score_rows[node] = max(state_indices[node], 0)
        for arc in range(hmm.arc_offsets[node], hmm.arc_offsets[node + 1]):
            distance = hmm.targets[arc] - node
            if state_indices[node] >= 0 and distance in (0, 1):
                weights[distance, node] = hmm.log_transitions[arc]
            else:
                is_irregular = True
        irregular_nodes[ranks[node]] = node
        ranks[node + 1] = ranks[node] + is_irregular
    node_tables = (state_indices, score_rows, weights, irregular_nodes, ranks)
    bounds = (start, reach, min_node)
    _fill_betas(hmm, node_tables, scores, bounds, betas.reshape(-1), np.empty(width, np.float32))
    return betas


@register_jitable(fastmath={"contract", "nsz", "nnan"}, error_model="numpy", _nrt=False)
def _fill_betas(
    hmm: CompositeHmm,
    node_tables: tuple[np.ndarray, ...],
    scores: np.ndarray,
    bounds: tuple[int, int, int],
    flat_betas: np.ndarray,
    gains: np.ndarray,
) -> None:
    """Run the recursion on the arrays of `run_backward_pass`. `gains` is workspace for one row."""
    state_indices, score_rows, weights, irregular_nodes, ranks = node_tables
    (start, reach, min_node), width = bounds, len(gains)
    arc_offsets, targets, log_transitions = hmm.arc_offsets, hmm.targets, hmm.log_transitions
    low = high = len(state_indices) - 1
    for frame in range(scores.shape[1] - 1, -1, -1):
        while hmm.earliest_frames[high - 1] > reach + frame:
            high -= 1
        while low > min_node and hmm.latest_frames[low - 1] >= start + frame:
            low -= 1
            if frame + 1 < scores.shape[1]:
                flat_betas[(frame + 1) * width + low] = LOG_ZERO
        row, count = frame * width, high - low + (low - high) % _VECTOR_LENGTH
        betas, next_betas = flat_betas[row + low :], flat_betas[row + width + low :]
        loops, steps, rows = weights[0, low:], weights[1, low:], score_rows[low:]
        # Separate loops let the float32 part use vectors of twice as many elements.
        for index in range(count):
            loop, step = loops[index] + next_betas[index], steps[index] + next_betas[index + 1]
            betas[index], gains[index] = max(loop, step), -abs(loop - step)
        for index in range(count):
            gains[index] = _approximate_log1p(approximate_exp(gains[index]))
        for index in range(count):
            betas[index] += np.float64(gains[index]) + scores[rows[index], to_uint64(frame)]
        for index in range(count, high - low + _VECTOR_LENGTH + 1):
            betas[index] = LOG_ZERO
        for rank in range(ranks[high] - 1, ranks[low] - 1, -1):
            node = to_int64(irregular_nodes[to_uint64(rank)])
            state_index = state_indices[to_uint64(node)]
            offset = row + (state_index >= 0) * width
            arc, end = arc_offsets[to_uint64(node)], arc_offsets[to_uint64(node + 1)]
            total = flat_betas[to_uint64(offset + targets[to_uint64(arc)])]
            total += log_transitions[to_uint64(arc)]
            for other in range(arc + 1, end):
                target_beta = flat_betas[to_uint64(offset + targets[to_uint64(other)])]
                total = _add_logs(total, log_transitions[to_uint64(other)] + target_beta)
            if state_index >= 0:
                total += scores[to_uint64(state_index), to_uint64(frame)]
            flat_betas[to_uint64(row + node)] = total


@compile_cached(fastmath={"contract"}, inline="always")
def _approximate_log1p(x: np.float32) -> np.float32:
    """Return log(1 + x) for x from 0 to 1, from the atanh series."""
    ratio = x / (x + np.float32(2))
    square = ratio * ratio
    series = np.float32(2 / 7) + square * (np.float32(2 / 9) + square * np.float32(2 / 10))
    return ratio * (
        np.float32(2)
        + square * (np.float32(2 / 3) + square * (np.float32(2 / 5) + square * series))
    )


@compile_cached(fastmath={"contract", "nsz"}, error_model="numpy", inline="always")
def _add_logs(a: float, b: float) -> float:
    """Return log(exp(a) + exp(b)), by linear interpolation in a lookup table."""
    difference = abs(a - b)
    # This comparison keeps the table index in range even for NaN.
    clipped = difference if difference < _MAX_LOG_DIFFERENCE else _MAX_LOG_DIFFERENCE
    position = clipped * _TABLE_STEPS_PER_NAT
    step = to_int64(position)
    lower_value = _LOG_ADD_TABLE[to_uint64(step)]
    upper_value = _LOG_ADD_TABLE[to_uint64(step + 1)]
    return max(a, b) + lower_value + (position - step) * (upper_value - lower_value)
