"""Fitting dictionary words to recognised phonemes (Ramage 2013, section 8.4)."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from vsr_htk.fitting.costs import Costs
from vsr_htk.fitting.graph import EPSILON, Graph, Pronunciations, build_graph
from vsr_htk.fitting.search import find_best_words
from vsr_htk.htk.network import Network
from vsr_htk.htk.scoring import Transcripts, score
from vsr_htk.lang.viseme_map import SILENCES
from vsr_htk.utils.errors import VsrError

# In units of the mean deletion cost, so that one list suits every kind of costs.
_WORD_COST_FACTORS = (0.0, 0.25, 0.5, 0.75, 1.0, 1.5, 2.0, 3.0)


class FittedWord(NamedTuple):
    """A word aligned with `phonemes[start:stop]`, which is empty if the whole word was deleted."""

    word: str
    start: int
    stop: int


def fit_words(
    recognised: Transcripts, lexicon: Pronunciations, costs: Costs, network: Network | None = None
) -> dict[str, list[FittedWord]]:
    """Return the minimum-cost words for each utterance: any sequence, or a path of `network`.

    Silence labels are ignored, and an utterance that contains nothing else gets no words.
    """
    graph = build_graph(lexicon, _index_phonemes(costs, lexicon, recognised), network)
    return _fit_utterances(recognised, graph, costs)


def choose_word_cost(
    recognised: Transcripts,
    references: Transcripts,
    lexicon: Pronunciations,
    costs: Costs,
    network: Network | None = None,
) -> Costs:
    """Return `costs` with the word cost that maximises word accuracy against `references`.

    `recognised` and `references` should be those of a dev set.
    """
    graph = build_graph(lexicon, _index_phonemes(costs, lexicon, recognised), network)

    def compute_accuracy(candidate: Costs) -> float:
        fitted = strip_positions(_fit_utterances(recognised, graph, candidate))
        return score(references, fitted).counts.accuracy or 0.0

    unit = float(costs.delete.mean())
    return max(
        (replace(costs, word=unit * factor) for factor in _WORD_COST_FACTORS), key=compute_accuracy
    )


def strip_positions(fitted: Mapping[str, Iterable[FittedWord]]) -> dict[str, list[str]]:
    """Return the fitted words of each utterance without their positions."""
    return {
        utterance_id: [fitted_word.word for fitted_word in words]
        for utterance_id, words in fitted.items()
    }


def phonemes_of(lexicon: Pronunciations) -> set[str]:
    """Return the phonemes that occur in `lexicon`."""
    return set(chain.from_iterable(chain.from_iterable(lexicon.values())))


def _index_phonemes(
    costs: Costs, lexicon: Pronunciations, recognised: Transcripts
) -> dict[str, int]:
    required = phonemes_of(lexicon) | (set(chain.from_iterable(recognised.values())) - SILENCES)
    if unknown := required - set(costs.phonemes):
        raise VsrError(f"the word fitter has no costs for {', '.join(sorted(unknown))}")
    return {phoneme: index for index, phoneme in enumerate(costs.phonemes)}


def _fit_utterances(
    recognised: Transcripts, graph: Graph, costs: Costs
) -> dict[str, list[FittedWord]]:
    phoneme_indices = {phoneme: index for index, phoneme in enumerate(costs.phonemes)}
    deletions = np.append(costs.delete, 0.0)  # Index EPSILON (-1) selects the zero.
    skip_costs = (
        graph.arc_costs + deletions[graph.arcs[:, 2]] + costs.word * (graph.arcs[:, 3] != EPSILON)
    )
    substitute = np.ascontiguousarray(costs.substitute)
    fitted: dict[str, list[FittedWord]] = {}
    for utterance_id, phonemes in recognised.items():
        positions = [
            position for position, phoneme in enumerate(phonemes) if phoneme not in SILENCES
        ]
        fitted[utterance_id] = []
        if not positions:
            continue
        hypothesis = np.array([phoneme_indices[phonemes[position]] for position in positions])
        path = find_best_words(
            hypothesis,
            graph.arcs,
            skip_costs,
            substitute,
            costs.insert,
            graph.state_count,
            graph.final_state,
        )
        start = 0
        for word, end in reversed(path):
            stop = positions[end - 1] + 1 if end else positions[0]
            first = positions[start] if start < end else stop
            fitted[utterance_id].append(FittedWord(graph.words[word], first, stop))
            start = end
    return fitted
