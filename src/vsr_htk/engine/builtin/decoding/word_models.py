"""The model nodes of one pronunciation, with one copy of its ends per class of contexts.

The kernels allocate nothing, so they are compiled without reference counting (`_nrt=False`).
"""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from vsr_htk.engine.builtin.model_arrays import to_int64

_HASH_MULTIPLIER = 0x2545F4914F6CDD1D


class LexiconTables(NamedTuple):
    """Phone 0 is no context. The phones that can be a context come next, in sorted order."""

    offsets: np.ndarray
    """Pronunciation `p` has the positions `offsets[p] : offsets[p + 1]` of `triphones`."""
    triphones: np.ndarray
    """Shape (position_count, 3): the left context within the word, the phone, the right context."""
    boundaries: np.ndarray
    """Shape (entry_count, 2): the first and last position that is a cross-word context, or -1."""
    monophones: np.ndarray
    """Shape (phone_count,): the index of the model without context, or -1."""
    is_context_dependent: np.ndarray
    """Shape (phone_count,)."""
    pair_rows: np.ndarray
    """Shape (context_count, context_count): the row of `models` for a left context and a phone."""
    models: np.ndarray
    """Shape (pair_count, context_count): the model index for each right context, or -1."""
    context_order: np.ndarray
    """The contexts in HVite's order."""
    monophone_fallback: bool


class NetworkBuffer(NamedTuple):
    """A model network under construction. Nodes and arcs past its capacity are only counted."""

    counts: np.ndarray
    """The number of nodes and of arcs."""
    nodes: np.ndarray
    """Shape (node_capacity, 2): a model index and a pronunciation index, each -1 if absent."""
    arcs: np.ndarray
    """Shape (arc_capacity, 2): source and target."""
    scores: np.ndarray
    missing_triphone: np.ndarray
    """Shape (3,): the phones of a required model that is not in the list; otherwise zeros."""
    keys: np.ndarray
    """Shape (3, context_count): workspace for the keys that divide contexts into classes."""


@register_jitable(_nrt=False)
def add_arc(buffer: NetworkBuffer, source: int, target: int, score: float) -> None:
    arc = buffer.counts[1]
    if arc < len(buffer.arcs):
        buffer.arcs[arc, 0], buffer.arcs[arc, 1], buffer.scores[arc] = source, target, score
    buffer.counts[1] += 1


@register_jitable(_nrt=False)
def _get_model(
    buffer: NetworkBuffer, tables: LexiconTables, left: int, phone: int, right: int
) -> int:
    model = tables.monophones[phone]
    if tables.is_context_dependent[phone]:
        triphone = tables.models[tables.pair_rows[left, phone], right]
        model = model if triphone < 0 and tables.monophone_fallback else triphone
    if model < 0 and not buffer.missing_triphone[1]:
        buffer.missing_triphone[0] = left
        buffer.missing_triphone[1] = phone
        buffer.missing_triphone[2] = right
    return model


@register_jitable(_nrt=False)
def add_chain(
    buffer: NetworkBuffer,
    tables: LexiconTables,
    positions: tuple[int, int],
    contexts: tuple[int, int],
    word: int,
) -> int:
    """Add the models of `range(*positions)`, then the end of `word` if it is not -1.

    `contexts` apply where the word itself has none. An empty chain is one null node. Return the
    first node.
    """
    start, end = positions
    first = buffer.counts[0]
    for position in range(start, end + (word >= 0 or start == end)):
        model, node = -1, buffer.counts[0]
        if position < end:
            left = tables.triphones[position, 0] or contexts[0]
            right = tables.triphones[position, 2] or contexts[1]
            model = _get_model(buffer, tables, left, tables.triphones[position, 1], right)
        if node < len(buffer.nodes):
            buffer.nodes[node, 0], buffer.nodes[node, 1] = model, word if position == end else -1
        if node > first:
            add_arc(buffer, node - 1, node, 0.0)
        buffer.counts[0] += 1
    return first


@register_jitable(_nrt=False)
def _find_class(keys: np.ndarray, is_present: np.ndarray, context: int) -> int:
    """Return the first present context that has the same key as the present `context`."""
    for other in range(context):
        if keys[other] == keys[context] and is_present[other]:
            return other
    return context


@register_jitable(_nrt=False)
def _find_fixed_right_context(
    tables: LexiconTables, models: np.ndarray, keys: np.ndarray, rights: np.ndarray
) -> int:
    """Return the right context whose model HVite uses for all of `rights`, or 0.

    `models` and `keys` give a word's last model for each context, without and with fallback. HVite
    3.4.1 uses one model if every context except the dictionary's last gives the same model.
    """
    common_model = -1
    for context in tables.context_order[:-1]:
        if common_model >= 0 and models[context] != common_model:
            return 0
        common_model = models[context]
    first = second = class_count = 0
    for context in range(len(rights)):
        if rights[context]:
            class_count += _find_class(keys, rights, context) == context
            first, second = first or context, second or (first and context)
    if common_model < 0 or rights[0] or class_count != 2:
        return 0
    return second if first == tables.context_order[-1] else first


@register_jitable(_nrt=False)
def add_cross_word_models(
    buffer: NetworkBuffer,
    tables: LexiconTables,
    word: int,
    lefts: np.ndarray,
    rights: np.ndarray,
    ports: np.ndarray,
) -> None:
    """Add pronunciation `word` for the contexts in the masks `lefts` and `rights`.

    It has a head per class of left contexts, a body, and a tail per class of right contexts. Set
    `ports`, of shape (2, context_count), to each context's entry node and exit node.
    """
    start, end = tables.offsets[word], tables.offsets[word + 1]
    head, tail = to_int64(tables.boundaries[word, 0]), to_int64(tables.boundaries[word, 1])
    first_phone, second = tables.triphones[head, 1], to_int64(tables.triphones[head, 2])
    penultimate, last_phone = to_int64(tables.triphones[tail, 0]), tables.triphones[tail, 1]
    left_keys, right_keys, is_single = buffer.keys[0], buffer.keys[1], head == tail
    for context in range(len(lefts)):
        left_keys[context] = right_keys[context] = 0
        if lefts[context] and not is_single:
            left_keys[context] = _get_model(buffer, tables, context, first_phone, second)
        if rights[context] and not is_single:
            right_keys[context] = _get_model(buffer, tables, penultimate, last_phone, context)
    fixed_right = 0
    if is_single:
        for left in range(len(lefts)):
            for right in range(len(rights) * lefts[left]):
                if rights[right]:
                    model = _get_model(buffer, tables, left, first_phone, right)
                    left_keys[left] = left_keys[left] * _HASH_MULTIPLIER + model
                    right_keys[right] = right_keys[right] * _HASH_MULTIPLIER + model
    else:
        models = tables.models[tables.pair_rows[penultimate, last_phone]]
        fixed_right = _find_fixed_right_context(tables, models, right_keys, rights)

    no_word = to_int64(-1)
    head_end, tail_start = head + 1 - is_single, tail + is_single
    head_length, first_head = max(head_end - start, 1), buffer.counts[0]
    for left in range(len(lefts)):
        if lefts[left]:
            other = _find_class(left_keys, lefts, left)
            ports[0, left] = (
                ports[0, other]
                if other < left
                else add_chain(buffer, tables, (start, head_end), (left, second), no_word)
            )
    body_first = body_last = buffer.counts[0]
    if not is_single:
        add_chain(buffer, tables, (head_end, tail_start), (second, second), no_word)
        body_last = buffer.counts[0] - 1
        for node in range(first_head + head_length - 1, body_first, head_length):
            add_arc(buffer, node, body_first, 0.0)
    for right in range(len(rights)):
        if rights[right]:
            right_keys[right] *= not fixed_right
            other = _find_class(right_keys, rights, right)
            if other < right:
                ports[1, right] = ports[1, other]
                continue
            if is_single:
                body_last = _add_centres(buffer, tables, head, lefts, right, ports[0], head_length)
            contexts = (penultimate, fixed_right or right)
            first = add_chain(buffer, tables, (tail_start, end), contexts, word)
            add_arc(buffer, body_last, first, 0.0)
            ports[1, right] = buffer.counts[0] - 1


@register_jitable(_nrt=False)
def _add_centres(
    buffer: NetworkBuffer,
    tables: LexiconTables,
    position: int,
    lefts: np.ndarray,
    right: int,
    heads: np.ndarray,
    head_length: int,
) -> int:
    """Add a one-phone word's distinct models before `right`. Return the node that joins them."""
    no_word, models = to_int64(-1), buffer.keys[2]
    first_centre, last_head = buffer.counts[0], -1
    for left in range(len(lefts)):
        if lefts[left] and heads[left] > last_head:
            last_head = heads[left]
            model = _get_model(buffer, tables, left, tables.triphones[position, 1], right)
            index, centre_count = 0, buffer.counts[0] - first_centre
            while index < centre_count and models[index] != model:
                index += 1
            if index == centre_count:
                models[index] = model
                add_chain(buffer, tables, (position, position + 1), (left, right), no_word)
            add_arc(buffer, last_head + head_length - 1, first_centre + index, 0.0)
    junction = add_chain(buffer, tables, (position, position), (right, right), no_word)
    for node in range(first_centre, junction):
        add_arc(buffer, node, junction, 0.0)
    return junction
