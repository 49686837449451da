"""The part of a large word network that competes with one hypothesis."""

from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np

from vsr_htk.htk.dictionary import Pronunciation
from vsr_htk.htk.network import Arc, Network
from vsr_htk.lang.contexts import get_centre_unit
from vsr_htk.lang.silence import SILENCES
from vsr_htk.transcription.task_models import TaskModels, Word

MAX_WORD_COUNT = 100
"""A network with more distinct words is restricted to about this many competitors."""
_MIN_COMPETITORS_PER_WORD = 3


class CompetitorSelector:
    def __init__(
        self, models: TaskModels, dictionary: Sequence[Pronunciation], network: Network
    ) -> None:
        self._unit_states = list(models.unit_states.values())
        self._network, self._terminal_nodes = network, network.find_terminal_nodes()
        self._starts, self._ends, self._scores = network.arc_table.columns
        # In a back-off bigram, the lowest score into a word is about its unigram score.
        node_priors = np.zeros(len(network.words))
        np.minimum.at(node_priors, self._ends, self._scores)
        priors = dict(zip(network.words, node_priors.tolist(), strict=True))
        unit_indices = {unit: index for index, unit in enumerate(models.unit_states)}
        self._silence_words: set[str | None] = {None}
        rows = defaultdict(list)
        for word, _, names in dictionary:
            units = [unit for unit in map(get_centre_unit, names) if unit not in SILENCES]
            if not units:
                self._silence_words.add(word)
            elif word in priors and unit_indices.keys() >= set(units):
                rows[len(units)].append((word, [unit_indices[unit] for unit in units]))
        self._words = [word for group in rows.values() for word, _ in group]
        self._priors = np.array([priors[word] for word in self._words])
        # One array of shape (word_count, length) for each length of pronunciation.
        self._pronunciations = [np.array([units for _, units in group]) for group in rows.values()]

    def select_network(self, hypothesis: Sequence[Word], log_likelihoods: np.ndarray) -> Network:
        """Keep `hypothesis`, and the words that best match the frames of each of its words.

        `log_likelihoods` has shape (state_count, frame_count), and is already scaled.
        """
        unit_scores = np.array([log_likelihoods[states].max(0) for states in self._unit_states])
        totals = np.pad(unit_scores, ((0, 0), (1, 0))).cumsum(axis=1, dtype=float)
        vocabulary = self._silence_words | {word.symbol for word in hypothesis}
        spoken_words = [word for word in hypothesis if word.speech_segments]
        for word in spoken_words:
            count = max(MAX_WORD_COUNT // len(spoken_words), _MIN_COMPETITORS_PER_WORD)
            scores = self._priors + self._score_uniform_segmentations(totals, word)
            vocabulary |= {self._words[index] for index in np.argsort(-scores)[:count]}
        return self._restrict_network(vocabulary)

    def _score_uniform_segmentations(self, totals: np.ndarray, word: Word) -> np.ndarray:
        """Score each pronunciation with an equal part of the frames of `word` for each unit."""
        scores = []
        for units in self._pronunciations:
            boundaries = np.linspace(word.start, word.end, units.shape[1] + 1).round().astype(int)
            scores.append(np.diff(totals[:, boundaries])[units, range(units.shape[1])].sum(axis=1))
        return np.concatenate(scores)

    def _restrict_network(self, vocabulary: Collection[str | None]) -> Network:
        """Return the complete paths whose words are all in `vocabulary`."""
        is_kept = np.array([word in vocabulary for word in self._network.words])
        arcs = np.flatnonzero(is_kept[self._starts] & is_kept[self._ends])
        starts, ends = self._starts[arcs], self._ends[arcs]
        for node, tails, heads in zip(
            self._terminal_nodes, (starts, ends), (ends, starts), strict=True
        ):
            is_reached = np.arange(len(is_kept)) == node
            while len(frontier := heads[is_reached[tails] & ~is_reached[heads]]):
                is_reached[frontier] = True
            is_kept &= is_reached
        indices = np.cumsum(is_kept) - 1
        arcs = arcs[is_kept[starts] & is_kept[ends]]
        columns = (indices[self._starts[arcs]], indices[self._ends[arcs]], self._scores[arcs])
        return Network(
            tuple(self._network.words[node] for node in np.flatnonzero(is_kept)),
            tuple(map(Arc, *(column.tolist() for column in columns), strict=True)),
        )
