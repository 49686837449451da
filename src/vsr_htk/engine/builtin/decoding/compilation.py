"""Compilation of a word network into the trellis that the search runs on."""

import numpy as np

from vsr_htk.engine.builtin.decoding.expansion import (
    Instances,
    ModelNetwork,
    add_instances,
    connect_instances,
    propagate_contexts,
)
from vsr_htk.engine.builtin.decoding.graph import build_state_graph
from vsr_htk.engine.builtin.decoding.lexicon import Lexicon
from vsr_htk.engine.builtin.decoding.minimisation import minimise_graph, share_context_classes
from vsr_htk.engine.builtin.decoding.trellis import Trellis, build_trellis
from vsr_htk.engine.builtin.decoding.word_models import NetworkBuffer
from vsr_htk.engine.builtin.limits import MAX_NETWORK_SIZE
from vsr_htk.engine.builtin.model_arrays import Topology
from vsr_htk.htk.network import Network
from vsr_htk.lang.contexts import format_model_name
from vsr_htk.utils.errors import VsrError

_INITIAL_CAPACITY_PER_WORD = 16


def compile_network(
    network: Network, lexicon: Lexicon, topology: Topology, model_labels: bool
) -> Trellis:
    """With `model_labels`, the end of each model is labelled as well as the end of each word."""
    models = expand_network(network, lexicon)
    # A linear word sequence gains little from minimisation.
    if len(network.arcs) < len(network.words):
        graph = build_state_graph(models, topology, model_labels)
    else:
        models = share_context_classes(models)
        graph = minimise_graph(build_state_graph(models, topology, model_labels))
    try:
        return build_trellis(graph, max(int(graph.states.max()), 0) + 1)
    except ValueError:
        raise VsrError("the network has a loop of only null nodes and tee models") from None


def expand_network(network: Network, lexicon: Lexicon) -> ModelNetwork:
    tables, (starts, ends, scores) = lexicon.tables, network.arc_table.columns
    terminals = network.find_terminal_nodes()
    offsets, words = lexicon.list_pronunciations(network.words)
    context_count = len(tables.pair_rows) if lexicon.mode == "cross-word" else 1
    instances = Instances(
        offsets,
        words,
        np.zeros((len(words), 2), np.int32),
        np.zeros((len(network.words), 2, context_count), bool),
        np.zeros((len(words), 2, context_count), np.int32),
    )
    propagate_contexts(tables, instances, starts, ends, terminals)
    node_capacity = arc_capacity = _INITIAL_CAPACITY_PER_WORD * len(words) + len(starts)
    while True:
        buffer = NetworkBuffer(
            np.array([2, 0]),
            np.full((node_capacity, 2), -1, np.int32),
            np.empty((arc_capacity, 2), np.int32),
            np.empty(arc_capacity, np.float32),
            np.zeros(3, np.int32),
            np.empty((3, context_count), np.int64),
        )
        add_instances(buffer, tables, instances)
        connect_instances(buffer, tables, instances, starts, ends, scores, terminals)
        node_count, arc_count = buffer.counts.tolist()
        if node_count <= node_capacity and arc_count <= arc_capacity:
            break
        if node_count + arc_count > MAX_NETWORK_SIZE:
            raise VsrError(
                f"the network expands to {node_count:,} nodes and {arc_count:,} arcs, and the "
                f"built-in engine's limit is {MAX_NETWORK_SIZE:,} in all; use fewer words or "
                "bigrams, or word-internal contexts"
            )
        node_capacity, arc_capacity = node_count, arc_count
    left, phone, right = (lexicon.phones[index] for index in buffer.missing_triphone)
    if phone:
        is_dependent = tables.is_context_dependent[buffer.missing_triphone[1]]
        name = format_model_name(left, phone, right) if is_dependent else phone
        raise VsrError(f"the model {name} is required, but is not in the model list")
    models, word_ends = buffer.nodes[:node_count].T.copy()
    sources, targets = buffer.arcs[:arc_count].T.copy()
    return ModelNetwork(models, word_ends, sources, targets, buffer.scores[:arc_count])
