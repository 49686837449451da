"""Expansion of a model network into a graph of HMM states."""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from vsr_htk.engine.builtin.decoding.expansion import ModelNetwork
from vsr_htk.engine.builtin.model_arrays import MIN_LOG_PROBABILITY, Topology, to_int64
from vsr_htk.runtime.jit import compile_cached

UNLABELLED, START, END = -1, -2, -3


class Graph(NamedTuple):
    states: np.ndarray
    """Shape (node_count,): the index of each node's state, with -1 at null nodes."""
    labels: np.ndarray
    """Shape (node_count,): UNLABELLED, START or END; 2p at the end of pronunciation p; or 2m + 1 at
    the end of model m.
    """
    sources: np.ndarray
    targets: np.ndarray
    log_transitions: np.ndarray
    """Shape (arc_count,): log transition probabilities."""
    scores: np.ndarray
    """Shape (arc_count,): language model log probabilities."""


@register_jitable
def allocate_graph(node_count: int, arc_count: int) -> Graph:
    return Graph(
        np.empty(node_count, np.int32),
        np.empty(node_count, np.int32),
        np.empty(arc_count, np.int32),
        np.empty(arc_count, np.int32),
        np.empty(arc_count, np.float32),
        np.empty(arc_count, np.float32),
    )


@compile_cached(nogil=True)
def group_arcs(nodes: np.ndarray, node_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return offsets of shape (node_count + 1,), and the arc indices stably sorted by `nodes`."""
    offsets, arcs = np.zeros(node_count + 2, np.uint32), np.empty(len(nodes), np.uint32)
    for node in nodes:
        offsets[node + 2] += 1
    for node in range(node_count):
        offsets[node + 2] += offsets[node + 1]
    for arc, node in enumerate(nodes):
        arcs[offsets[node + 1]] = arc
        offsets[node + 1] += 1
    return offsets[:-1], arcs


@register_jitable
def _trim_matrix(
    log_transitions: np.ndarray, size: int, label_models: bool
) -> tuple[int, int, int]:
    """Return the first and last position that needs a node, and the number of arcs between them.

    An entry state that leads only to the next state needs none, nor does an unlabelled exit state
    that follows only the previous one.
    """
    first, last, arc_count = 1, size - 2 + label_models, 0
    for i in range(size):
        if i != 1 and log_transitions[0, i] > MIN_LOG_PROBABILITY:
            first = 0
        if i != size - 2 and log_transitions[i, size - 1] > MIN_LOG_PROBABILITY:
            last = size - 1
    for i in range(first, last + 1):
        for j in range(first, last + 1):
            arc_count += log_transitions[i, j] > MIN_LOG_PROBABILITY
    return first, last, arc_count


@compile_cached(nogil=True)
def build_state_graph(network: ModelNetwork, topology: Topology, label_models: bool) -> Graph:
    """Replace each model by its emitting states, and its entry and exit state where needed."""
    model_states, matrix_indices, sizes, matrices, _ = topology
    spans = np.zeros((len(sizes), 3), np.int64)
    node_offsets = np.zeros(len(network.models) + 1, np.uint32)
    arc_count = len(network.sources)
    for node, model in enumerate(network.models):
        node_offsets[node + 1] = node_offsets[node] + 1
        if model >= 0:
            matrix = matrix_indices[model]
            if not spans[matrix, 1]:
                span = _trim_matrix(matrices[matrix], sizes[matrix], label_models)
                spans[matrix, 0], spans[matrix, 1], spans[matrix, 2] = span
            node_offsets[node + 1] += spans[matrix, 1] - spans[matrix, 0]
            arc_count += spans[matrix, 2]
    graph = allocate_graph(to_int64(node_offsets[-1]), arc_count)
    states, labels, sources, targets, log_transitions, scores = graph
    border_weights = np.zeros((len(network.models), 2), np.float32)
    arc = len(network.sources)
    for node, model in enumerate(network.models):
        if model < 0:
            states[node_offsets[node]] = -1
            labels[node_offsets[node]] = max(2 * network.words[node], UNLABELLED)
            continue
        matrix = matrix_indices[model]
        first, last = spans[matrix, 0], spans[matrix, 1]
        offset = node_offsets[node] - first
        if first:
            border_weights[node, 0] = matrices[matrix, 0, 1]
        if last < sizes[matrix] - 1:
            border_weights[node, 1] = matrices[matrix, last, last + 1]
        for i in range(first, last + 1):
            states[offset + i], labels[offset + i] = model_states[model, i], UNLABELLED
            for j in range(first, last + 1):
                if matrices[matrix, i, j] > MIN_LOG_PROBABILITY:
                    sources[arc], targets[arc] = offset + i, offset + j
                    log_transitions[arc], scores[arc] = matrices[matrix, i, j], 0
                    arc += 1
        if label_models:
            labels[offset + last] = 2 * model + 1
    for arc in range(len(network.sources)):
        source, target = network.sources[arc], network.targets[arc]
        sources[arc], targets[arc] = node_offsets[source + 1] - 1, node_offsets[target]
        log_transitions[arc] = border_weights[source, 1] + border_weights[target, 0]
        scores[arc] = network.scores[arc]
    labels[0], labels[1] = START, END
    return graph
