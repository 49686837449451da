"""The layout of a graph for token passing.

Emitting nodes come first, then null nodes in topological order. Both are divided into blocks, and
the search skips a block that has no token in the beam. A self-loop, and an arc to the next node of
the same block, are properties of the node; only the other arcs are listed.
"""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from vsr_htk.engine.builtin.decoding.graph import START, UNLABELLED, Graph, group_arcs
from vsr_htk.engine.builtin.model_arrays import to_int64
from vsr_htk.runtime.jit import compile_cached

BLOCK_SIZE = 16


class Trellis(NamedTuple):
    kinds: np.ndarray
    """Shape (emitting_count,), padded to whole blocks: indices into the two arrays below."""
    kind_states: np.ndarray
    """Shape (kind_count,): state indices. Kind 0 is the padding, which no token enters."""
    kind_transitions: np.ndarray
    """Shape (kind_count, 2): the log probability of the self-loop and of the step, or -inf."""
    labels: np.ndarray
    """Shape (null_count,), padded to whole blocks: as `Graph.labels`."""
    start: int
    arc_offsets: np.ndarray
    """The listed arcs out of node `n` are `range(arc_offsets[n], arc_offsets[n + 1])`."""
    source_positions: np.ndarray
    """Shape (arc_count,): the index of each arc's source within its block."""
    targets: np.ndarray
    log_transitions: np.ndarray
    scores: np.ndarray


@register_jitable
def _sort_nodes(graph: Graph, offsets: np.ndarray, arcs: np.ndarray) -> tuple[np.ndarray, int]:
    """Return the nodes in search order, with -1 as padding, and the first null node's index."""
    states, _, sources, targets, _, _ = graph
    in_degrees = np.zeros(len(states), np.int32)
    for arc, source in enumerate(sources):
        in_degrees[targets[arc]] += states[source] < 0
    order, count = np.full(len(states) + 2 * BLOCK_SIZE, -1, np.int32), 0
    for node, state in enumerate(states):
        if state >= 0:
            order[count] = node
            count += 1
    padding = -count % BLOCK_SIZE
    visited_count = first_null = count = count + padding
    for node, state in enumerate(states):
        if state < 0 and not in_degrees[node]:
            order[count] = node
            count += 1
    while visited_count < count:
        node = order[visited_count]
        for position in range(offsets[node], offsets[node + 1]):
            target = targets[arcs[position]]
            in_degrees[target] -= 1
            if states[target] < 0 and not in_degrees[target]:
                order[count] = target
                count += 1
        visited_count += 1
    if count - padding < len(states):
        raise ValueError("the graph has a cycle of non-emitting nodes")
    return order[: count + -count % BLOCK_SIZE], first_null


@compile_cached(nogil=True)
def build_trellis(graph: Graph, state_count: int) -> Trellis:
    """Lay out `graph`. Raise ValueError if a cycle consumes no frame."""
    offsets, arcs = group_arcs(graph.sources, len(graph.states))
    order, first_null = _sort_nodes(graph, offsets, arcs)
    ranks, start = np.empty(len(graph.states), np.uint32), 0
    labels = np.full(len(order) - first_null, UNLABELLED, np.int32)
    for rank, node in enumerate(order):
        if node >= 0:
            ranks[node] = rank
            if rank >= first_null:
                labels[rank - first_null] = graph.labels[node]
                start = rank if graph.labels[node] == START else start
    kinds, kind_count = np.zeros(first_null, np.uint32), 1
    kind_states = np.empty(first_null + 1, np.int64)
    kind_transitions = np.empty((first_null + 1, 2), np.float32)
    kind_states[0], kind_transitions[0, 0], kind_transitions[0, 1] = 0, -np.inf, -np.inf
    # The kinds of each state form a linked list.
    last_kinds, previous_kinds = np.zeros(state_count, np.uint32), np.empty_like(kind_states)
    arc_offsets, arc_count = np.zeros(len(order) + 1, np.uint32), 0
    source_positions, targets = np.empty(len(arcs), np.uint8), np.empty(len(arcs), np.uint32)
    log_transitions, scores = np.empty(len(arcs), np.float32), np.empty(len(arcs), np.float32)
    for rank, node in enumerate(order):
        loop = step = -np.inf
        for position in range(offsets[node], offsets[node + 1] if node >= 0 else offsets[node]):
            arc = arcs[position]
            target, transition = ranks[graph.targets[arc]], graph.log_transitions[arc]
            is_implicit = rank < first_null and graph.scores[arc] == 0
            if is_implicit and target == rank:
                loop = max(loop, transition)
            elif is_implicit and target == rank + 1 and target % BLOCK_SIZE:
                step = max(step, transition)
            else:
                source_positions[arc_count], targets[arc_count] = rank % BLOCK_SIZE, target
                log_transitions[arc_count], scores[arc_count] = transition, graph.scores[arc]
                arc_count += 1
        arc_offsets[rank + 1] = arc_count
        if rank < first_null and node >= 0:
            state = graph.states[node]
            kind = to_int64(last_kinds[state])
            while kind and (kind_transitions[kind, 0] != loop or kind_transitions[kind, 1] != step):
                kind = previous_kinds[kind]
            if not kind:
                kind, kind_count = kind_count, kind_count + 1
                kind_states[kind] = state
                kind_transitions[kind, 0], kind_transitions[kind, 1] = loop, step
                previous_kinds[kind], last_kinds[state] = last_kinds[state], kind
            kinds[rank] = kind
    kind_states[0] = kind_states[kind_count - 1]
    return Trellis(
        kinds,
        kind_states[:kind_count],
        kind_transitions[:kind_count],
        labels,
        start,
        arc_offsets,
        source_positions[:arc_count],
        targets[:arc_count],
        log_transitions[:arc_count],
        scores[:arc_count],
    )
