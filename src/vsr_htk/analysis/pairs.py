"""Confoundedness and directionality of phoneme pairs (the thesis's sections 7.2 to 7.4)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vsr_htk.analysis.bootstrap import Interval, compute_percentile_interval
from vsr_htk.analysis.chance import NullDistribution
from vsr_htk.analysis.confusion import Array, Confusion, replace_non_finite

HISTOGRAM_STEP = 10
"""Bins of absolute directionality: 0 to 10, ..., 90 to under 100, and then exactly 100."""


@dataclass(frozen=True)
class ConfusedPair:
    """Two labels with at least one substitution between them; `a` has the higher index.

    Positive directionality means that `a` is recognised as `b` more readily than the reverse. Both
    measures divide by hit counts, so they are None if either label has no hits. The field names are
    JSON keys.
    """

    a: str
    b: str
    a_as_b: int
    b_as_a: int
    confoundedness: float | None
    directionality: float | None
    balanced_directionality: float | None
    confoundedness_chance: NullDistribution | None
    confoundedness_interval: Interval | None
    directionality_interval: Interval | None


@dataclass(frozen=True)
class PairCounts:
    """Counts of confused pairs, with the histogram of the thesis's Figures 7.2 and 7.3.

    The field names are JSON keys.
    """

    pairs: int
    confused: int
    one_way: int
    histogram: tuple[int, ...]
    confused_chance: NullDistribution
    one_way_chance: NullDistribution
    histogram_chance: tuple[float, ...]


def compute_pair_measures(ab: Array, ba: Array, aa: Array, bb: Array) -> tuple[Array, Array]:
    """Return confoundedness and directionality, as percentages; `ab` counts a recognised as b."""
    with np.errstate(divide="ignore", invalid="ignore"):
        forward, backward = ab / bb, ba / aa
        return 50 * (forward + backward), 100 * ((forward - backward) / (forward + backward))


def compute_balanced_directionality(
    ab: Array, ba: Array, aa: Array, bb: Array, a_count: Array, b_count: Array
) -> Array:
    """Return directionality with each row divided by its reference count, `a_count` or `b_count`.

    The thesis's measure gives 60% for two visually identical phonemes if one is twice as frequent.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        return compute_pair_measures(ab / a_count, ba / b_count, aa / a_count, bb / b_count)[1]


def find_confused_pairs(
    confusion: Confusion, shuffled: Array, resampled: Array | None = None
) -> list[ConfusedPair]:
    """Return every confused pair by descending confoundedness, with undefined values last."""
    substitutions = confusion.substitutions
    pairs = [
        _measure_pair(confusion, a, b, shuffled, resampled)
        for a, b in zip(*np.nonzero(np.tril(substitutions + substitutions.T)), strict=True)
    ]
    return sorted(pairs, key=lambda pair: -(pair.confoundedness or 0))


def _get_pair_cells(matrices: Array, a: int, b: int) -> tuple[Array, Array, Array, Array]:
    return matrices[..., a, b], matrices[..., b, a], matrices[..., a, a], matrices[..., b, b]


def _measure_pair(
    confusion: Confusion, a: int, b: int, shuffled: Array, resampled: Array | None
) -> ConfusedPair:
    ab, ba, aa, bb = _get_pair_cells(confusion.matrix, a, b)
    confoundedness, directionality = map(
        replace_non_finite, map(float, compute_pair_measures(ab, ba, aa, bb))
    )
    null_draws = compute_pair_measures(shuffled[:, a, b], shuffled[:, b, a], aa, bb)[0]
    bootstrap_draws = (
        () if resampled is None else compute_pair_measures(*_get_pair_cells(resampled, a, b))
    )
    return ConfusedPair(
        confusion.labels[a],
        confusion.labels[b],
        int(ab),
        int(ba),
        confoundedness,
        directionality,
        replace_non_finite(
            float(compute_balanced_directionality(ab, ba, aa, bb, *confusion.inputs[[a, b]]))
        ),
        None if confoundedness is None else NullDistribution.from_draws(confoundedness, null_draws),
        *([compute_percentile_interval(draws) for draws in bootstrap_draws] or [None, None]),
    )


def count_pairs(confusion: Confusion, shuffled: Array, mask: Array) -> PairCounts:
    """Count the pairs selected by the symmetric `mask` of shape (label_count, label_count)."""
    a, b = np.nonzero(np.tril(mask, -1))
    ab, ba = (
        np.vstack([confusion.matrix[rows, columns], shuffled[:, rows, columns]])
        for rows, columns in ((a, b), (b, a))
    )
    confused, one_way = (ab + ba > 0).sum(axis=1), ((ab > 0) != (ba > 0)).sum(axis=1)
    magnitudes = np.abs(compute_pair_measures(ab, ba, confusion.hits[a], confusion.hits[b])[1])
    observed, expected = (_compute_histogram(part) for part in (magnitudes[0], magnitudes[1:]))
    return PairCounts(
        len(a),
        int(confused[0]),
        int(one_way[0]),
        tuple(observed.tolist()),
        NullDistribution.from_draws(confused[0], confused[1:]),
        NullDistribution.from_draws(one_way[0], one_way[1:]),
        tuple((expected / len(shuffled)).tolist()),
    )


def _compute_histogram(magnitudes: Array) -> Array:
    bins = (magnitudes[np.isfinite(magnitudes)] / HISTOGRAM_STEP).astype(int)
    return np.bincount(bins, minlength=100 // HISTOGRAM_STEP + 1)


def select_most_confounded(
    pairs: Sequence[ConfusedPair], percentage: float = 10
) -> list[ConfusedPair]:
    """Return the top `percentage` of the pairs by confoundedness (Table 7.3)."""
    measured = [pair for pair in pairs if pair.confoundedness is not None]
    measured.sort(key=lambda pair: -(pair.confoundedness or 0))
    return measured[: int(np.ceil(len(measured) * percentage / 100))]


def select_least_directional(
    pairs: Sequence[ConfusedPair], percentage: float = 15
) -> list[ConfusedPair]:
    """Return the bottom `percentage` of the pairs by absolute directionality (Table 7.5)."""
    measured = select_most_confounded(pairs, 100)
    measured.sort(key=lambda pair: abs(pair.directionality or 0))
    return measured[: int(np.ceil(len(measured) * percentage / 100))]


def select_candidate_pairs(
    pairs: Sequence[ConfusedPair], min_confoundedness: float = 10, max_directionality: float = 50
) -> list[ConfusedPair]:
    """Return the pairs above `min_confoundedness` and below `max_directionality` (Table 7.7)."""
    return [
        pair
        for pair in select_most_confounded(pairs, 100)
        if (pair.confoundedness or 0) > min_confoundedness
        and abs(pair.directionality or 0) < max_directionality
    ]


def select_ranked_candidate_pairs(
    pairs: Sequence[ConfusedPair], percentage: float = 15
) -> list[ConfusedPair]:
    """Return the pairs among both the most confounded and the least directional (Table 7.8)."""
    symmetric = set(select_least_directional(pairs, percentage))
    return [pair for pair in select_most_confounded(pairs, percentage) if pair in symmetric]
