"""Posterior probabilities of word ends, by the forward-backward algorithm over a word network."""

from typing import NamedTuple

import numpy as np

from vsr_htk.engine.builtin.decoding.compilation import expand_network
from vsr_htk.engine.builtin.decoding.graph import END, START, build_state_graph
from vsr_htk.engine.recogniser import Recogniser
from vsr_htk.htk.network import Network
from vsr_htk.runtime.jit import compile_cached

_MIN_LOG_EMISSION = -12.0  # Relative to the frame's best state. It limits an outlier's influence.
_MIN_MASS = 1e-250  # Smaller values become 0, because subnormal arithmetic is slow.


class _Pass(NamedTuple):
    """A graph's arcs in one direction: those into emitting nodes, then those into null nodes."""

    first_node: int
    emitting_arc_count: int
    sources: np.ndarray
    targets: np.ndarray
    probabilities: np.ndarray


class WordPosteriors:
    """`network` has log probabilities on its arcs, and each word adds `log_word_weight`."""

    def __init__(self, recogniser: Recogniser, network: Network, log_word_weight: float) -> None:
        model_network = expand_network(network, recogniser.lexicon)
        graph = build_state_graph(model_network, recogniser.models.topology, False)
        self._states, sources, targets = graph.states, graph.sources, graph.targets
        self._word_ends = np.flatnonzero(graph.labels >= 0)
        entries = recogniser.lexicon.entries
        self._words = np.array(
            [entries[label // 2].word for label in graph.labels[self._word_ends]]
        )
        weights = graph.log_transitions + graph.scores
        probabilities = np.exp(
            weights + log_word_weight * (graph.labels[targets] >= 0), dtype=float
        )
        depths = _compute_null_depths(graph.states, sources, targets)

        def build_pass(label: int, tails: np.ndarray, heads: np.ndarray, sign: int) -> _Pass:
            is_null = graph.states[heads] < 0
            order = np.lexsort((sign * depths[heads], is_null))
            first_node, count = int(np.argmax(graph.labels == label)), int((~is_null).sum())
            tails, heads = tails[order].astype(np.uint32), heads[order].astype(np.uint32)
            return _Pass(first_node, count, tails, heads, probabilities[order])

        self._forward = build_pass(START, sources, targets, 1)
        self._backward = build_pass(END, targets, sources, -1)

    def compute_end_posteriors(
        self, log_likelihoods: np.ndarray, words: set[str]
    ) -> dict[str, np.ndarray]:
        """Return, for each of `words`, the probability that it ends after each number of frames.

        `log_likelihoods` has shape (state_count, frame_count), and is already scaled. Each result
        has shape (frame_count + 1,).
        """
        lags = np.maximum(log_likelihoods - log_likelihoods.max(axis=0), _MIN_LOG_EMISSION)
        emissions = np.exp(lags.T, order="C")
        is_selected = np.isin(self._words, list(words))
        nodes = np.r_[self._backward.first_node, self._word_ends[is_selected]]
        forward = _run_pass(self._forward, self._states, emissions, nodes)
        backward = _run_pass(self._backward, self._states, emissions[::-1].copy(), nodes)[::-1]
        if not np.isfinite(log_total := forward[-1, 0]):
            return {word: np.zeros(len(forward)) for word in words}
        posteriors = np.exp(forward[:, 1:] + backward[:, 1:] - log_total)
        return {word: posteriors[:, self._words[is_selected] == word].sum(1) for word in words}


def _compute_null_depths(
    states: np.ndarray, sources: np.ndarray, targets: np.ndarray
) -> np.ndarray:
    """Return the length of the longest path of null nodes into each node. There is no such loop."""
    is_null_arc = (states[sources] < 0) & (states[targets] < 0)
    sources, targets = sources[is_null_arc], targets[is_null_arc]
    depths = np.zeros(len(states), np.int64)
    while (depths[targets] <= depths[sources]).any():
        np.maximum.at(depths, targets, depths[sources] + 1)
    return depths


@compile_cached(nogil=True)
def _run_pass(
    arcs: _Pass, states: np.ndarray, emissions: np.ndarray, nodes: np.ndarray
) -> np.ndarray:
    """Return the log probability mass at the null `nodes`, of shape (frame_count + 1, node_count).

    `emissions` has shape (frame_count, state_count).
    """
    log_masses = np.empty((len(emissions) + 1, len(nodes)))
    masses, previous_masses = np.zeros(len(states)), np.zeros(len(states))
    masses[arcs.first_node], log_scale = 1.0, 0.0
    for frame in range(len(log_masses)):
        if frame:
            masses, previous_masses, total = previous_masses, masses, _MIN_MASS
            for node in range(len(states)):
                masses[node] = 0.0
                total += previous_masses[node]
            for arc in range(np.uint64(arcs.emitting_arc_count)):
                mass = previous_masses[arcs.sources[arc]] * arcs.probabilities[arc]
                masses[arcs.targets[arc]] += mass
            log_scale, factor = log_scale + np.log(total), 1 / total
            for node in range(len(states)):
                if states[node] >= 0:
                    mass = masses[node] * emissions[frame - 1, states[node]] * factor
                    masses[node] = mass if mass > _MIN_MASS else 0.0
        for arc in range(arcs.emitting_arc_count, len(arcs.sources)):
            masses[arcs.targets[arc]] += masses[arcs.sources[arc]] * arcs.probabilities[arc]
        for index, node in enumerate(nodes):
            log_masses[frame, index] = np.log(masses[node]) + log_scale
    return log_masses
