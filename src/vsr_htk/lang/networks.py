"""Edits of word networks."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable

from vsr_htk.htk.network import Arc, Network
from vsr_htk.lang.silence import PAUSE, SENTENCE_END, SENTENCE_START

SILENCE_WORDS = frozenset({SENTENCE_START, SENTENCE_END, PAUSE})


def list_vocabulary(network: Network) -> tuple[str, ...]:
    return tuple(sorted(set(filter(None, network.words)) - SILENCE_WORDS))


def rename_vocabulary(network: Network, rename: Callable[[str], str]) -> Network:
    names = {word: rename(word) for word in list_vocabulary(network)}
    return Network(tuple(word and names.get(word, word) for word in network.words), network.arcs)


def restrict_network(network: Network, vocabulary: Container[str]) -> Network | None:
    """Keep the paths whose non-silence words are all in `vocabulary`. Return None if empty."""
    nodes = {
        node
        for node, word in enumerate(network.words)
        if word is None or word in SILENCE_WORDS or word in vocabulary
    }
    if len(nodes) == len(network.words):
        return network if list_vocabulary(network) else None
    start_node, end_node = network.find_terminal_nodes()
    arcs = [arc for arc in network.arcs if arc.start in nodes and arc.end in nodes]
    nodes &= _find_reachable_nodes(start_node, ((arc.start, arc.end) for arc in arcs))
    nodes &= _find_reachable_nodes(end_node, ((arc.end, arc.start) for arc in arcs))
    indices = {node: index for index, node in enumerate(sorted(nodes))}
    restricted = Network(
        tuple(network.words[node] for node in indices),
        tuple(
            Arc(indices[s], indices[e], score) for s, e, score in arcs if s in nodes and e in nodes
        ),
    )
    return restricted if list_vocabulary(restricted) else None


def add_sentence_boundaries(network: Network) -> Network:
    """Start and end every path with silence, unless the network already does."""
    words, arcs = list(network.words), list(network.arcs)
    start_node, end_node = network.find_terminal_nodes()
    for boundary, node in ((SENTENCE_START, start_node), (SENTENCE_END, end_node)):
        is_start = boundary == SENTENCE_START
        edges = ((arc.start, arc.end) if is_start else (arc.end, arc.start) for arc in network.arcs)
        null_edges = (edge for edge in edges if network.words[edge[0]] is None)
        outer_words = {network.words[n] for n in _find_reachable_nodes(node, null_edges)} - {None}
        if not outer_words <= SILENCE_WORDS:
            arcs.append(Arc(len(words), node) if is_start else Arc(node, len(words)))
            words.append(boundary)
    return Network(tuple(words), tuple(arcs))


def _find_reachable_nodes(first_node: int, edges: Iterable[tuple[int, int]]) -> set[int]:
    successors = defaultdict(list)
    for start, end in edges:
        successors[start].append(end)
    reached, frontier = {first_node}, {first_node}
    while frontier := {end for node in frontier for end in successors[node]} - reached:
        reached |= frontier
    return reached
