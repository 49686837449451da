"""Bootstrap confidence intervals over utterances, and the paired test of two systems."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np

from vsr_htk.analysis.chance import compute_p_value
from vsr_htk.analysis.confusion import Array
from vsr_htk.htk.scoring import Counts, Score, score
from vsr_htk.utils.errors import VsrError

Interval = tuple[float, float]

_MAX_WEIGHTS_PER_BATCH = 2_000_000
_MISMATCHED_LABEL_COUNT = 20_000
_MAX_MISMATCH_ROUNDS = 20


@dataclass(frozen=True)
class Scores:
    """Counts and percentages. The field names are JSON keys.

    The fields from `utterances` on are None for a matrix whose utterances are not available.
    """

    counts: Counts
    correct: float | None
    accuracy: float | None
    utterances: int | None = None
    correct_interval: Interval | None = None
    accuracy_interval: Interval | None = None
    chance_correct: float | None = None
    chance_accuracy: float | None = None
    sentence_accuracy: float | None = None

    @property
    def wer(self) -> float | None:
        """The error rate, which is undefined wherever accuracy is."""
        return None if self.accuracy is None else self.counts.wer


@dataclass(frozen=True)
class Difference:
    """One measure of two systems on the same utterances; `p` is two-sided."""

    measure: str
    utterances: int
    first: float
    second: float
    difference: float
    interval: Interval | None
    p: float


def compute_percentile_interval(draws: Array) -> Interval | None:
    """Return the central 95% of `draws`, or None if more than 2.5% of them are not finite."""
    finite = np.sort(draws[np.isfinite(draws)])
    if not len(finite) or len(finite) < 0.975 * len(draws):
        return None
    tail_count = int(0.025 * len(finite))
    return float(finite[tail_count]), float(finite[-1 - tail_count])


def resample_totals(values: Array, draw_count: int, rng: np.random.Generator) -> Array:
    """Return the column totals of bootstrap resamples of the rows of `values`.

    `values` has shape (utterance_count, column_count), and the result (draw_count, column_count).
    The result has no rows if there are fewer than two utterances.
    """
    utterance_count = len(values)
    totals = [np.empty((0, values.shape[1]), values.dtype)]
    batch_size = max(1, _MAX_WEIGHTS_PER_BATCH // max(utterance_count, 1))
    for start in range(0, draw_count if utterance_count > 1 else 0, batch_size):
        indices = rng.integers(
            utterance_count,
            size=(min(batch_size, draw_count - start), utterance_count),
            dtype=np.int32,
        )
        weights = np.array(
            [np.bincount(row, minlength=utterance_count) for row in indices], values.dtype
        )
        totals.append(weights @ values)
    return np.concatenate(totals)


def resample_matrices(
    scored: Score, labels: Sequence[str], draw_count: int, rng: np.random.Generator
) -> Array:
    """Return bootstrap confusion matrices of shape (draw_count, label_count + 1, label_count + 1).

    The last row holds insertions and the last column deletions.
    """
    label_indices = {label: index for index, label in enumerate([*labels, None])}
    pair_indices = {pair: index for index, pair in enumerate(scored.confusions)}
    values = np.zeros((len(scored.alignments), len(pair_indices)), np.float32)
    for row, pairs in zip(values, scored.alignments.values(), strict=True):
        row[:] = np.bincount([pair_indices[pair] for pair in pairs], minlength=len(pair_indices))
    totals = resample_totals(values, draw_count, rng)
    matrices = np.zeros((len(totals), len(label_indices), len(label_indices)), np.float32)
    matrices[
        :, [label_indices[a] for a, _ in pair_indices], [label_indices[b] for _, b in pair_indices]
    ] = totals
    return matrices


def summarise_scores(
    scored: Score, draw_count: int, seed: int = 0, include_chance: bool = True
) -> Scores:
    """Compute the scores, their 95% intervals and, unless disabled, their chance levels."""
    rng, counts = np.random.default_rng(seed), scored.counts
    correct, accuracy = _compute_percentages(
        resample_totals(_count_outcomes(scored), draw_count, rng)
    )
    chance_counts = _score_mismatched_pairs(scored, rng) if include_chance else Counts()
    return Scores(
        counts,
        counts.correct,
        counts.accuracy,
        len(scored.alignments),
        compute_percentile_interval(correct),
        compute_percentile_interval(accuracy),
        chance_counts.correct,
        chance_counts.accuracy,
        scored.sentence_accuracy,
    )


def compare_systems(
    first: Score, second: Score, draw_count: int = 2000, seed: int = 0
) -> list[Difference]:
    """Return `first` minus `second`, in correctness and accuracy, on their common utterances."""
    ids = [name for name in first.alignments if name in second.alignments]
    first_counts, second_counts = (
        _count_outcomes(Score({key: side.alignments[key] for key in ids}))
        for side in (first, second)
    )
    if not (first_counts[:, :3].any() and second_counts[:, :3].any()):
        raise VsrError("the two results have no utterance in common, so they cannot be paired")
    rng = np.random.default_rng(seed)
    resampled = resample_totals(np.hstack([first_counts, second_counts]), draw_count, rng)
    differences = _compute_percentages(resampled[:, :4]) - _compute_percentages(resampled[:, 4:])
    # Under the null hypothesis, the two results of an utterance are exchangeable.
    swapped_counts = np.array(
        [rng.integers(2, size=len(ids)) @ (second_counts - first_counts) for _ in range(draw_count)]
    )
    null_differences = _compute_percentages(
        first_counts.sum(axis=0) + swapped_counts
    ) - _compute_percentages(second_counts.sum(axis=0) - swapped_counts)
    observed = [
        _compute_percentages(side.sum(axis=0)).tolist() for side in (first_counts, second_counts)
    ]
    return [
        Difference(
            name,
            len(ids),
            a,
            b,
            a - b,
            compute_percentile_interval(draws),
            compute_p_value(abs(a - b), abs(null)),
        )
        for name, a, b, draws, null in zip(
            ("correct", "accuracy"), *observed, differences, null_differences, strict=True
        )
    ]


def _count_outcomes(scored: Score) -> Array:
    """Return H, S, D and I of each utterance, of shape (utterance_count, 4)."""
    outcome_indices = {
        pair: astuple(Counts.from_confusions({pair: 1})).index(1) for pair in scored.confusions
    }
    outcomes = ([outcome_indices[pair] for pair in pairs] for pairs in scored.alignments.values())
    return np.array(
        [[indices.count(index) for index in range(4)] for indices in outcomes], float
    ).reshape(-1, 4)


def _compute_percentages(totals: Array) -> Array:
    """Return correctness and accuracy, of shape (2, ...), from counts of shape (..., 4)."""
    hits, substitutions, deletions, insertions = totals.T
    with np.errstate(divide="ignore", invalid="ignore"):
        return 100 * np.array([hits, hits - insertions]) / (hits + substitutions + deletions)


def _score_mismatched_pairs(scored: Score, rng: np.random.Generator) -> Counts:
    """Score each reference against the hypotheses of other utterances."""
    round_count = min(-(-_MISMATCHED_LABEL_COUNT // max(scored.counts.N, 1)), _MAX_MISMATCH_ROUNDS)
    order = rng.permutation(list(scored.alignments)).tolist()
    references, hypotheses = (
        [side[name] for name in order] for side in scored.extract_transcripts()
    )
    shifts = range(1, min(round_count, len(order) - 1) + 1)
    pairs = [
        (labels, hypotheses[index - shift])
        for shift in shifts
        for index, labels in enumerate(references)
    ]
    paired_references, paired_hypotheses = (
        {str(index): pair[side] for index, pair in enumerate(pairs)} for side in (0, 1)
    )
    return score(paired_references, paired_hypotheses).counts
