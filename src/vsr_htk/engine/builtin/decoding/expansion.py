"""Expansion of a word network into a network of context-dependent models.

At a word boundary, the models on both sides depend on the pair of adjacent phones. Each instance of
a pronunciation therefore has entry and exit ports for such pairs, and an arc between words connects
the ports of equal pairs. A null node or a context-free word is transparent: it has a copy per pair.
"""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from vsr_htk.engine.builtin.decoding.word_models import (
    LexiconTables,
    NetworkBuffer,
    add_arc,
    add_chain,
    add_cross_word_models,
)
from vsr_htk.engine.builtin.model_arrays import to_int64
from vsr_htk.runtime.jit import compile_cached


class ModelNetwork(NamedTuple):
    """Node 0 is the start node and node 1 the end node."""

    models: np.ndarray
    """Shape (node_count,): model indices, with -1 at null nodes."""
    words: np.ndarray
    """Shape (node_count,): the index of the pronunciation that ends at the node, or -1."""
    sources: np.ndarray
    targets: np.ndarray
    scores: np.ndarray
    """Shape (arc_count,), like `sources` and `targets`: language model log probabilities."""


class Instances(NamedTuple):
    """The pronunciations at each node of a word network. Axes of length 2 are left and right."""

    offsets: np.ndarray
    """Node `n` has the instances `offsets[n] : offsets[n + 1]`."""
    words: np.ndarray
    """Shape (instance_count,): pronunciation indices, with -1 at null nodes."""
    outer_phones: np.ndarray
    """Shape (instance_count, 2): the contexts that it gives its neighbours; 0 if transparent."""
    contexts: np.ndarray
    """Shape (node_count, 2, context_count): whether each context reaches the node."""
    ports: np.ndarray
    """Shape (instance_count, 2, context_count): the entry and exit node for each context.

    For a transparent instance, the sum of a left and a right context's values is the entry node.
    """


@compile_cached(nogil=True, _nrt=False)
def propagate_contexts(
    tables: LexiconTables,
    instances: Instances,
    starts: np.ndarray,
    ends: np.ndarray,
    terminals: tuple[int, int],
) -> None:
    """Fill `outer_phones` and `contexts`. Contexts pass through transparent instances."""
    offsets, words, outer_phones, contexts, _ = instances
    for side in range(2):
        for index, word in enumerate(words):
            if word >= 0 and tables.boundaries[word, 0] >= 0:
                outer_phones[index, 1 - side] = tables.triphones[
                    tables.boundaries[word, 1 - side], 1
                ]
        contexts[terminals[side], side, 0] = True
        is_changed, is_reversed = True, side == 1
        while is_changed:
            is_changed = False
            for step in range(len(starts)):
                arc = len(starts) - 1 - step if is_reversed else step
                source, target = (ends[arc], starts[arc]) if side else (starts[arc], ends[arc])
                for index in range(offsets[source], offsets[source + 1]):
                    phone = outer_phones[index, 1 - side]
                    for context in range(phone, phone + 1 if phone else contexts.shape[2]):
                        is_passed = phone > 0 or contexts[source, side, context]
                        if is_passed and not contexts[target, side, context]:
                            contexts[target, side, context] = is_changed = True
            is_reversed = not is_reversed


@compile_cached(nogil=True, _nrt=False)
def add_instances(buffer: NetworkBuffer, tables: LexiconTables, instances: Instances) -> None:
    """Add the model nodes of every instance, and fill `instances.ports`."""
    for node in range(len(instances.contexts)):
        lefts, rights = instances.contexts[node, 0], instances.contexts[node, 1]
        for index in range(instances.offsets[node], instances.offsets[node + 1]):
            word, ports = to_int64(instances.words[index]), instances.ports[index]
            if instances.outer_phones[index, 0]:
                add_cross_word_models(buffer, tables, word, lefts, rights, ports)
                continue
            no_context = to_int64(0)
            positions = (tables.offsets[max(word, 0)], tables.offsets[word + 1])
            for left in range(len(lefts)):
                ports[0, left] = buffer.counts[0]
                for right in range(len(rights) * lefts[left]):
                    if rights[right]:
                        first = add_chain(buffer, tables, positions, (no_context, no_context), word)
                        ports[1, right] = first - ports[0, left]


@register_jitable(_nrt=False)
def _get_port(
    tables: LexiconTables, instances: Instances, index: int, side: int, left: int, right: int
) -> int:
    """Return an instance's entry node (`side` 0) or exit node (`side` 1) for a pair of phones."""
    if instances.outer_phones[index, 0]:
        return to_int64(instances.ports[index, side, right if side else left])
    word = instances.words[index]
    length = tables.offsets[word + 1] - tables.offsets[max(word, 0)]
    return instances.ports[index, 0, left] + instances.ports[index, 1, right] + side * length


@compile_cached(nogil=True, _nrt=False)
def connect_instances(
    buffer: NetworkBuffer,
    tables: LexiconTables,
    instances: Instances,
    starts: np.ndarray,
    ends: np.ndarray,
    scores: np.ndarray,
    terminals: tuple[int, int],
) -> None:
    """Add the arcs between instances, and those from node 0 and to node 1."""
    offsets, _, outer_phones, contexts, _ = instances
    context_count, entry_side, exit_side = contexts.shape[2], to_int64(0), to_int64(1)
    for arc in range(len(starts)):
        start, end, score = starts[arc], ends[arc], np.float64(scores[arc])
        for before in range(to_int64(offsets[start]), offsets[start + 1]):
            last = to_int64(outer_phones[before, 1])
            for after in range(to_int64(offsets[end]), offsets[end + 1]):
                first = to_int64(outer_phones[after, 0])
                for left in range(last, last + 1 if last else context_count):
                    if not (last or contexts[start, 0, left]):
                        continue
                    for right in range(first, first + 1 if first else context_count):
                        if first or contexts[end, 1, right]:
                            source = _get_port(tables, instances, before, exit_side, left, right)
                            target = _get_port(tables, instances, after, entry_side, left, right)
                            add_arc(buffer, source, target, score)
    no_context = to_int64(0)
    for side in range(2):
        node = terminals[side]
        for index in range(to_int64(offsets[node]), offsets[node + 1]):
            phone = to_int64(outer_phones[index, side])
            for context in range(phone, phone + 1 if phone else context_count):
                if phone or contexts[node, 1 - side, context]:
                    left, right = (context, no_context) if side else (no_context, context)
                    port = _get_port(tables, instances, index, side, left, right)
                    source, target = (port, side) if side else (side, port)
                    add_arc(buffer, source, target, 0.0)
