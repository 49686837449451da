"""Graph minimisation that preserves the score and the labels of every path.

Tied-state triphones have states in common. Nodes with the same state and the same outgoing arcs are
merged; then, on the reversed graph, so are those with the same incoming arcs. No score moves past
an emitting node, so a beam prunes the same paths as in the original graph.
"""

import numpy as np
from numba.extending import register_jitable

from vsr_htk.engine.builtin.decoding.expansion import ModelNetwork
from vsr_htk.engine.builtin.decoding.graph import UNLABELLED, Graph, allocate_graph, group_arcs
from vsr_htk.engine.builtin.model_arrays import to_int64
from vsr_htk.runtime.jit import compile_cached

_MAX_ROUND_COUNT = 30
_MAX_NODE_VISITS = 400_000  # A larger graph gets one round, which makes nearly all the merges.
_CONVERGED_FRACTION = 0.99  # Stop once a round keeps more than this fraction of the nodes.
_SIGNATURE_TABLE_SIZE = 1 << 16  # Equivalent nodes are mostly close, so old entries are replaced.


def minimise_graph(graph: Graph) -> Graph:
    """Return an equivalent, smaller graph. A cycle of null nodes remains a cycle."""
    for _ in range(min(_MAX_ROUND_COUNT, 1 + _MAX_NODE_VISITS // len(graph.states))):
        previous_node_count = len(graph.states)
        for is_descending in (True, False):
            graph = _merge_nodes(graph, is_descending)
            graph = graph._replace(sources=graph.targets, targets=graph.sources)
        if len(graph.states) > _CONVERGED_FRACTION * previous_node_count:
            break
    return graph


def share_context_classes(network: ModelNetwork) -> ModelNetwork:
    """Give each class of a null node's copies one node, which all words of that class share.

    A bigram's back-off node has a copy per pair of phones. A word then needs one arc to it per
    class of contexts that its tied states distinguish, instead of one per context.
    """
    for _ in range(2):
        network = _join_null_sources(network)
        network = network._replace(sources=network.targets, targets=network.sources)
    return network


@register_jitable(_nrt=False)
def _mix_hash(value: int, addend: int) -> int:
    """Return a 64-bit hash, mixed so that neither hashes nor their sums collide in practice."""
    mixed = np.uint64(value + addend)
    mixed = (mixed ^ (mixed >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(31))) * np.uint64(0x94D049BB133111EB)
    return to_int64(mixed ^ (mixed >> np.uint64(29)))


@compile_cached(nogil=True)
def _hash_runs(nodes: np.ndarray, run_offsets: np.ndarray) -> np.ndarray:
    hashes = np.zeros(len(run_offsets) - 1, np.int64)
    for run in range(len(hashes)):
        for node in nodes[run_offsets[run] : run_offsets[run + 1]]:
            hashes[run] += _mix_hash(to_int64(node), to_int64(1))
    return hashes


def _join_null_sources(network: ModelNetwork) -> ModelNetwork:
    """Route arcs of one score, from a recurring set of null nodes to a node, through a new node."""
    models, words, sources, targets, scores = network
    arcs = np.flatnonzero(((models < 0) & (words < 0))[sources])
    arcs = arcs[group_arcs(targets[arcs], len(models))[1]]
    is_run_start = np.ones(len(arcs) + 1, bool)
    is_run_start[1:-1] = (np.diff(targets[arcs]) != 0) | (np.diff(scores[arcs]) != 0)
    run_offsets = np.flatnonzero(is_run_start)
    run_lengths = np.diff(run_offsets)
    _, first_runs, classes, counts = np.unique(
        _hash_runs(sources[arcs], run_offsets),
        return_index=True,
        return_inverse=True,
        return_counts=True,
    )
    is_shared = (counts > 2) & (run_lengths[first_runs] > 2)
    run_nodes = (len(models) + np.cumsum(is_shared, dtype=np.int32) - 1)[classes]
    is_replaced, is_first = is_shared[classes], np.zeros(len(classes), bool)
    is_first[first_runs[is_shared]] = True
    incoming, outgoing = arcs[is_first.repeat(run_lengths)], arcs[run_offsets[:-1][is_replaced]]
    is_kept = np.ones(len(sources), bool)
    is_kept[arcs[is_replaced.repeat(run_lengths)]] = False
    class_nodes = run_nodes[is_first].repeat(run_lengths[is_first])
    new_nodes = np.full(np.count_nonzero(is_shared), -1, np.int32)
    return ModelNetwork(
        np.concatenate([models, new_nodes]),
        np.concatenate([words, new_nodes]),
        np.concatenate([sources[is_kept], sources[incoming], run_nodes[is_replaced]]),
        np.concatenate([targets[is_kept], class_nodes, targets[outgoing]]),
        np.concatenate([scores[is_kept], np.zeros_like(scores[incoming]), scores[outgoing]]),
    )


@compile_cached(nogil=True)
def _merge_nodes(graph: Graph, is_descending: bool) -> Graph:
    """Merge nodes with equal outgoing arcs, and bypass unlabelled null nodes with only one.

    Successors mostly come first in the order that `is_descending` selects, so one pass merges whole
    chains.
    """
    states, labels, sources, targets, log_transitions, scores = graph
    node_count = len(states)
    offsets, arcs = group_arcs(sources, node_count)
    # A removed node forwards its incoming arcs to another, and adds these two weights to them.
    forwards = np.arange(node_count, dtype=np.int32)
    weights = np.zeros((node_count, 2), np.float32)
    table = np.zeros((_SIGNATURE_TABLE_SIZE, 2), np.int64)
    result = allocate_graph(node_count, len(sources))
    _, _, new_sources, new_targets, new_transitions, new_scores = result
    last_arcs = np.zeros(node_count, np.uint32)
    # The first pass decides on the nodes, and the second writes the arcs of those that remain.
    arc_count = 0
    for is_final in (False, True):
        for step in range(node_count):
            node = node_count - 1 - step if is_descending and not is_final else step
            if forwards[node] != node:
                continue
            first_arc = arc_count
            signature = _mix_hash(to_int64(states[node]) << 32, to_int64(labels[node]))
            for position in range(offsets[node], offsets[node + 1]):
                arc = arcs[position]
                target, transition, score = targets[arc], log_transitions[arc], scores[arc]
                while forwards[target] != target:
                    transition += weights[target, 0]
                    score += weights[target, 1]
                    target = forwards[target]
                other = last_arcs[target]
                if (
                    first_arc <= other < arc_count
                    and new_targets[other] == target
                    and new_transitions[other] == transition
                    and new_scores[other] == score
                ):
                    continue
                new_sources[arc_count], new_targets[arc_count] = node, target
                new_transitions[arc_count], new_scores[arc_count] = transition, score
                last_arcs[target] = arc_count
                arc_count += 1
                if not is_final:
                    bits = to_int64(np.float32(transition).view(np.int32)) << 32
                    bits += np.float32(score).view(np.uint32)
                    end = to_int64(-1 if target == node else target)
                    signature += _mix_hash(bits, end * 0x2545F4914F6CDD1D)
            if is_final:
                continue
            slot = signature & (_SIGNATURE_TABLE_SIZE - 1)
            is_plain = states[node] < 0 and labels[node] == UNLABELLED
            if is_plain and arc_count == 1 and new_targets[0] != node:
                forwards[node] = new_targets[0]
                weights[node, 0], weights[node, 1] = new_transitions[0], new_scores[0]
            elif table[slot, 0] == signature:
                forwards[node] = table[slot, 1]
            else:
                table[slot, 0], table[slot, 1] = signature, node
            arc_count = 0
    kept_count = 0
    for node in range(node_count):
        if forwards[node] == node:
            result.states[kept_count], result.labels[kept_count] = states[node], labels[node]
            forwards[node] = kept_count
            kept_count += 1
    for arc in range(arc_count):
        new_sources[arc], new_targets[arc] = forwards[new_sources[arc]], forwards[new_targets[arc]]
    return Graph(
        result.states[:kept_count],
        result.labels[:kept_count],
        new_sources[:arc_count],
        new_targets[:arc_count],
        new_transitions[:arc_count],
        new_scores[:arc_count],
    )
