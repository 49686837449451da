"""The expectation step, over the concatenated models of each utterance.

The backward pass runs first. The forward pass then only propagates occupancy along the arcs, so it
visits only the few nodes that have any.

A long utterance is processed in blocks of frames. The backward pass stores one row per block, and
is repeated within each block for the nodes that the forward pass can reach there.
"""

import math
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from vsr_htk.engine.builtin.likelihoods import compute_log_likelihoods, select_states
from vsr_htk.engine.builtin.model_arrays import (
    LOG_ZERO,
    MIN_LOG_PROBABILITY,
    Components,
    Gaussians,
    Topology,
    to_int64,
)
from vsr_htk.engine.builtin.training.backward import run_backward_pass
from vsr_htk.engine.builtin.training.composite import CompositeHmm, concatenate_models
from vsr_htk.engine.builtin.training.moments import MIN_OCCUPANCY, accumulate_block
from vsr_htk.runtime.jit import compile_cached

MAX_BLOCK_CELL_COUNT = 1 << 25
"""The maximum frame count of a block times its cells per frame. A component is one 4-byte cell."""
_CELLS_PER_NODE = 16  # Splitting repeats all the likelihoods but few betas, so betas get less room.
_MIN_PROPAGATED_OCCUPANCY = 1e-9


class SufficientStatistics(NamedTuple):
    moments: np.ndarray
    """Shape (component_count, 2 * dimension + 2).

    A row has the summed deviations from the mean, the occupancy, the summed squared deviations, and
    the occupancy again.
    """
    transition_counts: np.ndarray
    """The expected count of each transition, with the shape of `Topology.log_transitions`."""
    example_counts: np.ndarray
    """Shape (model_count,): the number of occurrences of each model."""


@compile_cached(nogil=True, error_model="numpy")
def accumulate_statistics(
    vectors: np.ndarray,
    frame_starts: np.ndarray,
    models: np.ndarray,
    model_starts: np.ndarray,
    topology: Topology,
    gaussians: Gaussians,
    components: Components,
    statistics: SufficientStatistics,
    max_block_cell_count: int,
    stream_count: int,
    state_occupancies: np.ndarray,
) -> np.ndarray:
    """Add a batch to `statistics`, and return log likelihoods of shape (utterance_count,).

    `vectors` (frame_count, dimension) and `models` are concatenated over the utterances, at the
    offsets `frame_starts` and `model_starts`. An utterance with no path gets LOG_ZERO. As in
    HERest, every stream has the weight 1. Unless `state_occupancies` is empty, it has shape
    (frame_count, state_count), and gets the occupancies in place of `statistics.moments`.
    """
    log_likelihoods = np.empty(len(frame_starts) - 1)
    for index in range(len(log_likelihoods)):
        utterance = vectors[frame_starts[index] : frame_starts[index + 1]]
        sequence = models[model_starts[index] : model_starts[index + 1]]
        hmm = concatenate_models(sequence, topology, len(utterance))
        log_likelihoods[index] = LOG_ZERO
        if hmm.earliest_frames[-1] > len(utterance):
            continue
        state_indices, local_gaussians = _select_mixtures(hmm.states, gaussians, stream_count)
        node_count = len(state_indices)
        max_length = max_block_cell_count // (
            _CELLS_PER_NODE * node_count + len(local_gaussians.terms)
        )
        block_length = max(max_length, int(math.sqrt(len(utterance))), 1)
        block_count = -(-len(utterance) // block_length)
        # Row `b` has the betas of the frame after block `b`.
        checkpoints = np.full((block_count, node_count), LOG_ZERO)
        checkpoints[-1, -1] = 0
        occupancies = np.zeros((2, node_count))
        occupancies[0, 0] = 1
        low, high = to_int64(0), to_int64(1)
        # The blocks are visited from the last to the first, and then forwards again.
        for step in range(1 - block_count, block_count):
            block = abs(step)
            start = block * block_length
            frames = utterance[start : start + block_length]
            scores, component_scores = compute_log_likelihoods(frames, local_gaussians)
            if stream_count > 1:
                scores = _sum_streams(scores, stream_count)
            active_range = (low, high if step > 0 else node_count)
            betas = run_backward_pass(
                hmm, state_indices, scores, start, checkpoints[block], active_range
            )
            if step < 0:
                for node in range(node_count):
                    checkpoints[block - 1, node] = betas[0, node]
                continue
            if step == 0:
                if not MIN_LOG_PROBABILITY < betas[0, 0] < -MIN_LOG_PROBABILITY:
                    break
                log_likelihoods[index] = betas[0, 0]
                for model in sequence:
                    statistics.example_counts[model] += 1
            transition_counts = statistics.transition_counts.reshape(-1)
            active_ranges = np.empty((len(frames) + 1, 2), np.int64)
            active_ranges[0, 0], active_ranges[0, 1] = low, high
            odds = np.empty(len(hmm.log_transitions))
            _run_forward_pass(
                hmm, betas, transition_counts, occupancies, start, active_ranges, odds
            )
            low, high = active_ranges[-1, 0], active_ranges[-1, 1]
            if len(state_occupancies):
                first_frame = frame_starts[index] + start
                _add_occupancies(betas, active_ranges, hmm.states, state_occupancies[first_frame:])
                continue
            accumulate_block(
                frames,
                betas,
                active_ranges,
                (hmm.states, gaussians.starts),
                (state_indices, local_gaussians.starts),
                component_scores,
                components,
                statistics.moments,
                np.empty(len(component_scores)),
                stream_count,
            )
    return log_likelihoods


@register_jitable(error_model="numpy")
def _select_mixtures(
    states: np.ndarray, gaussians: Gaussians, stream_count: int
) -> tuple[np.ndarray, Gaussians]:
    """As `select_states`, with `stream_count` consecutive mixtures for each selected state."""
    mixtures = np.empty(len(states) * stream_count, np.int64)
    for node, state in enumerate(states):
        for stream in range(stream_count):
            mixtures[node * stream_count + stream] = state * stream_count + stream
    mixture_indices, selected = select_states(mixtures, gaussians)
    state_indices = np.empty(len(states), np.int64)
    for node in range(len(states)):
        state_indices[node] = mixture_indices[node * stream_count] // stream_count
    return state_indices, selected


@register_jitable(error_model="numpy")
def _sum_streams(mixture_scores: np.ndarray, stream_count: int) -> np.ndarray:
    """Return the states' log likelihoods, of shape (state_count, frame_count)."""
    scores = np.zeros((len(mixture_scores) // stream_count, mixture_scores.shape[1]), np.float32)
    for mixture in range(len(mixture_scores)):
        source, target = mixture_scores[mixture], scores[mixture // stream_count]
        for frame in range(len(target)):
            target[frame] += source[frame]
    return scores


@register_jitable(error_model="numpy", _nrt=False)
def _add_occupancies(
    occupancies: np.ndarray, active_ranges: np.ndarray, states: np.ndarray, totals: np.ndarray
) -> None:
    """Add the `occupancies` of nodes to the `totals` of their states. Rows are frames."""
    for frame in range(len(active_ranges) - 1):
        for node in range(active_ranges[frame, 0], active_ranges[frame, 1]):
            if states[node] >= 0 and occupancies[frame, node] > MIN_OCCUPANCY:
                totals[frame, states[node]] += occupancies[frame, node]


@register_jitable(error_model="numpy", _nrt=False)
def _run_forward_pass(
    hmm: CompositeHmm,
    betas: np.ndarray,
    transition_counts: np.ndarray,
    occupancies: np.ndarray,
    start: int,
    active_ranges: np.ndarray,
    odds: np.ndarray,
) -> None:
    """Accumulate `transition_counts`, and fill `active_ranges` (frame_count + 1, 2) from row 0.

    Within those ranges, `betas` is overwritten with occupancies. `occupancies` (2, node_count)
    carries those of the even and the odd frames between blocks. `odds` is workspace, one per arc.
    """
    frame_count, node_count = len(betas) - 1, len(hmm.states)
    log_transitions = hmm.log_transitions
    targets = hmm.targets
    low, high = active_ranges[0, 0], active_ranges[0, 1]
    for frame in range(frame_count):
        parity = (start + frame) & 1
        next_low, next_high = node_count, 0
        node = low
        while node < high:
            occupancy, occupancies[parity, node] = occupancies[parity, node], 0
            if occupancy > _MIN_PROPAGATED_OCCUPANCY:
                emits = hmm.states[node] >= 0
                first, end = hmm.arc_offsets[node], hmm.arc_offsets[node + 1]
                total = _compute_arc_odds(
                    first, end, log_transitions, targets, betas, frame + emits, odds
                )
                for arc in range(first, end):
                    arc_occupancy = odds[arc] * occupancy / total
                    if arc_occupancy > _MIN_PROPAGATED_OCCUPANCY:
                        target = targets[arc]
                        transition_counts[hmm.count_indices[arc]] += arc_occupancy
                        occupancies[parity ^ emits, target] += arc_occupancy
                        if emits:
                            next_low, next_high = min(next_low, target), max(next_high, target + 1)
                        else:
                            high = max(high, target + 1)
            betas[frame, node] = occupancy
            node += 1
        active_ranges[frame, 0], active_ranges[frame, 1] = low, high
        first, last = _compute_beam(
            hmm, betas[frame, low:high], low, occupancies[1 - parity], next_high
        )
        for node in range(next_low, next_high):
            if not first <= node < last:
                occupancies[1 - parity, node] = 0
        low, high = next_low, next_high
    active_ranges[frame_count, 0], active_ranges[frame_count, 1] = low, high


@compile_cached(error_model="numpy", inline="always")
def _compute_beam(
    hmm: CompositeHmm, occupancies: np.ndarray, low: int, next_occupancies: np.ndarray, high: int
) -> tuple[int, int]:
    """Return the node range of the whole models that HERest keeps for the next frame.

    Whatever its options, HERest prunes models of negligible occupancy at both ends of the range,
    unless one is about to be entered.
    """
    first, last = len(next_occupancies), 0
    for index, occupancy in enumerate(occupancies):
        if occupancy >= MIN_OCCUPANCY and hmm.states[low + index] >= 0:
            first, last = min(first, low + index), low + index
    if first > last:
        return 0, len(next_occupancies)
    for node in range(last, min(high, len(next_occupancies) - 1)):
        if hmm.states[node] < 0 and next_occupancies[node] >= MIN_OCCUPANCY:
            last = node
    while hmm.states[first] >= 0:
        first -= 1
    frames_before = hmm.earliest_frames[last]
    # A tee model is skipped together with the next model.
    while hmm.earliest_frames[last] == frames_before:
        last += 1
    return first, last


@compile_cached(error_model="numpy", inline="always")
def _compute_arc_odds(
    first: int,
    end: int,
    log_transitions: np.ndarray,
    targets: np.ndarray,
    betas: np.ndarray,
    frame: int,
    odds: np.ndarray,
) -> float:
    """Set `odds` for one node's arcs, relative to its best arc, and return their sum."""
    best, total = LOG_ZERO, 0.0
    for arc in range(first, end):
        odds[arc] = log_transitions[arc] + betas[frame, targets[arc]]
        best = max(best, odds[arc])
    for arc in range(first, end):
        difference = odds[arc] - best
        odds[arc] = 1.0 if difference == 0 else math.exp(difference) if difference > -25 else 0.0
        total += odds[arc]
    return total
