"""Comparison of phoneme confusion costs with uniform costs and with viseme costs."""

from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from vsr_htk.analysis.bootstrap import Difference, Scores, compare_systems, summarise_scores
from vsr_htk.fitting.costs import Classes, Costs, build_uniform_costs, confusion_costs
from vsr_htk.fitting.fit import choose_word_cost, fit_words, phonemes_of, strip_positions
from vsr_htk.fitting.graph import Pronunciations
from vsr_htk.htk.network import Network
from vsr_htk.htk.scoring import Transcripts, score
from vsr_htk.lang.viseme_map import SILENCES

_PHONEME_CONFUSIONS = "phoneme confusions"
_DRAW_COUNT = 2000


class SetTranscripts(NamedTuple):
    """The reference words, reference phonemes and recognised phonemes of one set."""

    words: Transcripts
    phonemes: Transcripts
    recognised: Transcripts


@dataclass(frozen=True)
class CostsResult:
    """The test scores of one kind of costs. The field names are JSON keys.

    `lead` is the word accuracy of phoneme confusion costs minus that of these costs.
    """

    costs: str
    word_cost: float
    scores: Scores
    lead: Difference | None
    words: dict[str, list[str]]


def compare_costs(
    dev: SetTranscripts,
    test: SetTranscripts,
    lexicon: Pronunciations,
    visemes: Classes,
    network: Network | None,
) -> list[CostsResult]:
    """Estimate four kinds of costs and their word costs on `dev`, and score them on `test`."""
    recognised_phonemes = chain(*dev.recognised.values(), *test.recognised.values())
    phonemes = (phonemes_of(lexicon) | set(recognised_phonemes)) - SILENCES
    confusions = score(dev.phonemes, dev.recognised, ignore=SILENCES).confusions
    costs_by_name: dict[str, Costs] = {
        _PHONEME_CONFUSIONS: confusion_costs(phonemes, confusions),
        "uniform phonemes": build_uniform_costs(phonemes),
        "viseme confusions": confusion_costs(phonemes, confusions, visemes),
        "uniform visemes": build_uniform_costs(phonemes, visemes),
    }
    results, scored = [], {}
    for name, untuned in costs_by_name.items():
        costs = choose_word_cost(dev.recognised, dev.words, lexicon, untuned, network)
        words = strip_positions(fit_words(test.recognised, lexicon, costs, network))
        scored[name] = score(test.words, words)
        lead = (
            None
            if name == _PHONEME_CONFUSIONS
            else compare_systems(scored[_PHONEME_CONFUSIONS], scored[name], _DRAW_COUNT)[1]
        )
        scores = summarise_scores(scored[name], _DRAW_COUNT, include_chance=False)
        results.append(CostsResult(name, costs.word, scores, lead, words))
    return results
