"""Choosing decoding parameters by their dev scores. A tie goes to the one tried first."""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import groupby

from vsr_htk.htk.scoring import Score
from vsr_htk.plan.steps import DecodingParameters

DevScores = Mapping[DecodingParameters, Score]


def choose_parameters(scores: DevScores) -> DecodingParameters:
    """Return the parameters with the highest accuracy at the audio weight that is chosen first."""
    costs = {each: score.counts.I - score.counts.H for each, score in scores.items()}
    best_by_weight: dict[float, DecodingParameters] = {}
    for each in sorted(scores, key=costs.__getitem__):
        best_by_weight.setdefault(float(each.audio_weight or 0), each)
    weight = choose_stream_weight({key: costs[each] for key, each in best_by_weight.items()})
    return best_by_weight[weight]


def choose_stream_weight(error_counts: Mapping[float, float]) -> float:
    """Return the weight with the fewest errors, after smoothing them with the kernel (1, 2, 1).

    On a small dev set, the raw minimum can be an accident, or at the edge of a plateau. Of the
    longest run of weights that tie, this takes the middle.
    """
    weights = sorted(error_counts)
    padded = [error_counts[weight] for weight in (weights[0], *weights, weights[-1])]
    smoothed = {w: sum(padded[i : i + 3]) + padded[i + 1] for i, w in enumerate(weights)}
    minimum = min(smoothed.values())
    runs = [list(run) for value, run in groupby(weights, smoothed.get) if value == minimum]
    plateau = max(runs, key=len)
    return plateau[(len(plateau) - 1) // 2]


def choose_mixtures_per_class(scores: DevScores, units: Iterable[str]) -> dict[str, int]:
    """Return, for each unit, the mixture count that gives it the highest F-measure.

    Recall alone would reward a model that is output everywhere. A unit that is never recognised
    correctly gets the count that is best overall.
    """
    best_overall = choose_parameters(scores)
    ranked = sorted(scores, key=lambda parameters: parameters != best_overall)
    f_measures = {parameters: _compute_f_measures(scores[parameters]) for parameters in ranked}
    return {
        unit: int(max(ranked, key=lambda parameters: f_measures[parameters].get(unit, 0)).mixtures)
        for unit in sorted(units)
    }


def _compute_f_measures(score: Score) -> dict[str, float]:
    totals = Counter[str | None]()
    for (reference, hypothesis), count in score.confusions.items():
        totals[reference] += count
        totals[hypothesis] += count
    return {unit: 2 * score.confusions[unit, unit] / totals[unit] for unit in totals if unit}
