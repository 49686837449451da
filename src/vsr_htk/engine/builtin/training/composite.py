"""The concatenated models of one utterance.

They form a sequence of nodes: a junction, a model's emitting states, a junction, and so on. A
junction is both the exit state of one model and the entry state of the next.
"""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from vsr_htk.engine.builtin.model_arrays import MIN_LOG_PROBABILITY, Topology


class CompositeHmm(NamedTuple):
    states: np.ndarray
    """Shape (node_count,): state indices, with -1 at junctions."""
    earliest_frames: np.ndarray
    """The minimum number of frames before the node's model."""
    latest_frames: np.ndarray
    """The maximum number of frames up to the end of the node's model."""
    arc_offsets: np.ndarray
    targets: np.ndarray
    log_transitions: np.ndarray
    count_indices: np.ndarray
    """Each arc's index into the flattened `SufficientStatistics.transition_counts`."""


@register_jitable(error_model="numpy")
def concatenate_models(models: np.ndarray, topology: Topology, frame_count: int) -> CompositeHmm:
    max_size = topology.log_transitions.shape[1]
    node_count, slack_frames = 1, frame_count
    for model in models:
        node_count += topology.sizes[topology.matrix_indices[model]] - 1
        slack_frames -= topology.min_frame_counts[topology.matrix_indices[model]]
    table = np.empty((4, node_count + 1), np.int64)
    states, earliest_frames, latest_frames, arc_offsets = table[0], table[1], table[2], table[3]
    targets = np.empty(node_count * max_size, np.int64)
    count_indices = np.empty(node_count * max_size, np.int64)
    log_transitions = np.empty(node_count * max_size)
    node = arc = frames_before = 0
    for model in models:
        matrix = topology.matrix_indices[model]
        size = topology.sizes[matrix]
        frames_after = frames_before + topology.min_frame_counts[matrix]
        for i in range(size - 1):
            states[node], arc_offsets[node] = topology.states[model, i], arc
            earliest_frames[node], latest_frames[node] = frames_before, frames_after + slack_frames
            for j in range(size):
                if topology.log_transitions[matrix, i, j] > MIN_LOG_PROBABILITY:
                    targets[arc] = node + j - i
                    log_transitions[arc] = topology.log_transitions[matrix, i, j]
                    count_indices[arc] = (matrix * max_size + i) * max_size + j
                    arc += 1
            node += 1
        frames_before = frames_after
    states[node] = -1
    earliest_frames[node] = frames_before
    arc_offsets[node] = arc
    arc_offsets[node_count] = arc
    return CompositeHmm(
        states[:node_count],
        earliest_frames[:node_count],
        latest_frames[:node_count],
        arc_offsets,
        targets,
        log_transitions,
        count_indices,
    )
