"""The search through one word network: its best path, and the posteriors of that path's words."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from vsr_htk.htk.dictionary import Pronunciation
from vsr_htk.htk.network import Network
from vsr_htk.transcription.competitors import MAX_WORD_COUNT, CompetitorSelector
from vsr_htk.transcription.frame_weights import decode_weighted
from vsr_htk.transcription.posteriors import WordPosteriors
from vsr_htk.transcription.task_models import TaskModels, Word

_PENALTY_SCALE = 0.1  # A typical acoustic scale: the penalty is in acoustic log likelihood.


class WordSearch:
    def __init__(
        self, models: TaskModels, dictionary: Sequence[Pronunciation], network: Network
    ) -> None:
        self._models, self._dictionary, self._network = models, dictionary, network
        self._recogniser = models.build_recogniser(dictionary)
        self._decoder = self._recogniser.decoder(network, model_labels=True)
        self._is_large = len(set(network.words)) > MAX_WORD_COUNT

    def find_best_path(self, vectors: np.ndarray) -> list[Word] | None:
        """Return the words, silences included, or None if no path fits `vectors`."""
        parameters = self._models.parameters
        for beam in dict.fromkeys([parameters.beam or 0.0, 0.0]):
            labels = decode_weighted(
                *(self._decoder, self._models, vectors),
                penalty=parameters.penalty,
                scale=parameters.scale,
                beam=beam,
            )
            if labels is not None:
                return self._models.group_into_words(labels)
        return None

    def compute_posteriors(self, path: Sequence[Word], log_likelihoods: np.ndarray) -> np.ndarray:
        """Return, for each word of `path`, the posterior probability that it ends near there.

        `log_likelihoods` has shape (state_count, frame_count), and is already scaled.
        """
        if self._is_large:
            network = self._competitor_selector.select_network(path, log_likelihoods)
            posteriors = self._build_posteriors(network)
        else:
            posteriors = self._full_posteriors
        ends = posteriors.compute_end_posteriors(log_likelihoods, {word.symbol for word in path})
        totals = []
        for word, next_word in zip(path, [*path[1:], path[-1]], strict=True):
            last_frame = next_word.segments[-1].end
            if next_word is not word and next_word.symbol == word.symbol:
                last_frame = (next_word.start + next_word.end) // 2
            totals.append(ends[word.symbol][word.start + 1 : last_frame + 1].sum())
        return np.minimum(totals, 1)

    @cached_property
    def _competitor_selector(self) -> CompetitorSelector:
        return CompetitorSelector(self._models, self._dictionary, self._network)

    @cached_property
    def _full_posteriors(self) -> WordPosteriors:
        return self._build_posteriors(self._network)

    def _build_posteriors(self, network: Network) -> WordPosteriors:
        if not any(arc.score for arc in network.arcs):
            # Without probabilities, a loop's sum over paths would favour many short words.
            counts = Counter(arc.start for arc in network.arcs)
            arcs = tuple(arc._replace(score=-math.log(counts[arc.start])) for arc in network.arcs)
            network = Network(network.words, arcs)
        log_word_weight = _PENALTY_SCALE * self._models.parameters.penalty
        return WordPosteriors(self._recogniser, network, log_word_weight)
