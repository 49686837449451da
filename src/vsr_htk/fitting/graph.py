"""The graph of phoneme sequences that a lexicon and an optional word network accept."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from vsr_htk.htk.network import Network
from vsr_htk.lang.viseme_map import SILENCES
from vsr_htk.utils.errors import VsrError

EPSILON = -1

Pronunciations = Mapping[str, Sequence[Sequence[str]]]


class Graph(NamedTuple):
    """A weighted transducer from phonemes to words, whose start state is 0.

    `arcs` has shape (arc_count, 4): source state, target state, phoneme index and word index.
    Either index may be `EPSILON`. `arc_costs` has shape (arc_count,).
    """

    arcs: np.ndarray
    arc_costs: np.ndarray
    state_count: int
    final_state: int
    words: list[str]


def build_graph(
    lexicon: Pronunciations, phoneme_indices: Mapping[str, int], network: Network | None
) -> Graph:
    """Build the graph of the word sequences that `network` accepts, or of all if it is None."""
    builder = _GraphBuilder(lexicon, phoneme_indices)
    if network is None:
        for word in lexicon:
            builder.add_word(word, 0, 0)
        return builder.to_graph(final_state=0)
    labels = [None if word in SILENCES else word for word in network.words]
    if unknown := {word for word in labels if word is not None and not lexicon.get(word)}:
        raise VsrError(f"the grammar has words with no pronunciation: {', '.join(sorted(unknown))}")
    entry_states = [builder.add_state() for _ in labels]
    arcs_from = defaultdict(list)
    for arc in network.arcs:
        arcs_from[arc.start].append(arc)
    first, last = network.find_terminal_nodes()
    builder.add_arc(0, entry_states[first])
    exit_states = list(entry_states)
    for node, label in enumerate(labels):
        if label is not None:
            exit_states[node] = builder.add_state()
            builder.add_word(label, entry_states[node], exit_states[node])
        for arc in arcs_from[node]:
            builder.add_arc(exit_states[node], entry_states[arc.end], cost=max(-arc.score, 0.0))
    return builder.to_graph(final_state=exit_states[last])


class _GraphBuilder:
    def __init__(self, lexicon: Pronunciations, phoneme_indices: Mapping[str, int]) -> None:
        self._lexicon, self._phoneme_indices = lexicon, phoneme_indices
        self._arcs: list[tuple[int, int, int, int]] = []
        self._costs: list[float] = []
        self._words: list[str] = []
        self._state_count = 1
        self._next_states: dict[tuple[int, str], int] = {}

    def add_state(self) -> int:
        self._state_count += 1
        return self._state_count - 1

    def add_arc(
        self, start: int, end: int, phoneme: int = EPSILON, word: int = EPSILON, cost: float = 0.0
    ) -> None:
        self._arcs.append((start, end, phoneme, word))
        self._costs.append(cost)

    def add_word(self, word: str, start: int, end: int) -> None:
        """Add each pronunciation of `word`. Words with the same `start` share a prefix tree."""
        for pronunciation in self._lexicon[word]:
            state = start
            for phoneme in pronunciation:
                if (state, phoneme) not in self._next_states:
                    self._next_states[state, phoneme] = self.add_state()
                    self.add_arc(
                        state, self._next_states[state, phoneme], self._phoneme_indices[phoneme]
                    )
                state = self._next_states[state, phoneme]
            self.add_arc(state, end, word=len(self._words))
        self._words.append(word)

    def to_graph(self, final_state: int) -> Graph:
        arcs = np.array(self._arcs, np.int32).reshape(-1, 4)
        return Graph(
            arcs, np.array(self._costs, np.float64), self._state_count, final_state, self._words
        )
