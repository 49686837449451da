"""Scores and paired comparisons over the folds of a cross-validation.

Under resubstitution, several folds score the same utterance. Each repeat adds to the counts, but
the repeats are correlated, so the bootstrap resamples them together as one cluster.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from vsr_htk.analysis.bootstrap import Difference, Scores, compare_systems, summarise_scores
from vsr_htk.analysis.settings import AnalysisSettings
from vsr_htk.htk.scoring import Pair, Score

_DRAW_COUNT = AnalysisSettings.shuffles


def pool_folds(folds: Sequence[Score]) -> Score:
    """Return one alignment per utterance and fold. A repeated id gets the fold's index appended."""
    alignments = {}
    for index, fold in enumerate(folds):
        for id_, pairs in fold.alignments.items():
            alignments[f"{id_} {index}" if id_ in alignments else id_] = pairs
    return Score(alignments)


def summarise_folds(folds: Sequence[Score], chance: bool = True) -> Scores:
    """Return the pooled scores with intervals and, if `chance` is true, chance levels."""
    pooled, clusters = pool_folds(folds), _concatenate_repeats(folds)
    scores = summarise_scores(pooled, _DRAW_COUNT, include_chance=chance)
    if len(clusters.alignments) == len(pooled.alignments):
        return scores
    clustered = summarise_scores(clusters, _DRAW_COUNT, include_chance=False)
    return replace(
        scores,
        correct_interval=clustered.correct_interval,
        accuracy_interval=clustered.accuracy_interval,
    )


def compare_fold_accuracy(first: Sequence[Score], second: Sequence[Score]) -> Difference:
    """Return the paired difference in pooled accuracy, `first` minus `second`."""
    _, accuracy = compare_systems(
        _concatenate_repeats(first), _concatenate_repeats(second), _DRAW_COUNT
    )
    return accuracy


def _concatenate_repeats(folds: Sequence[Score]) -> Score:
    """Return one alignment per utterance id: its alignments in all folds, concatenated."""
    alignments: dict[str, list[Pair]] = defaultdict(list)
    for fold in folds:
        for id_, pairs in fold.alignments.items():
            alignments[id_] += pairs
    return Score(dict(alignments))
