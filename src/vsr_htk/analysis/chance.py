"""Null distributions and p-values for the hypothesis that substitutions ignore visemes."""

from dataclasses import dataclass

import numpy as np

from vsr_htk.analysis.confusion import Array

_CHAIN_COUNT = 100
_BURN_IN_STEPS = 24
_THINNING_STEPS = 3


@dataclass(frozen=True)
class NullDistribution:
    """The null distribution of a statistic. The field names are JSON keys.

    `p` is the probability of a value at least as high as the observed one.
    """

    mean: float
    sd: float
    p: float | None

    @classmethod
    def from_draws(cls, observed: float, draws: Array) -> NullDistribution:
        return cls(float(draws.mean()), float(draws.std()), compute_p_value(observed, draws))


def compute_p_value(observed: float, draws: Array) -> float:
    """Return the one-sided p-value. `observed` counts as a draw, so the result is never zero."""
    return float((1 + np.count_nonzero(draws >= observed - 1e-6)) / (1 + len(draws)))


def compute_family_p_values(observed: Array, draws: Array) -> Array:
    """Return p-values adjusted for multiple tests, by Westfall and Young's min-p method.

    `observed` has shape (test_count,) and `draws` (draw_count, test_count).
    """
    values = np.vstack([observed, draws]).round(6)
    ranks = np.column_stack([np.searchsorted(np.sort(column), column) for column in values.T])
    deviations = values.std(axis=0)
    z_scores = (values - values.mean(axis=0)) / np.where(deviations > 0, deviations, np.inf)
    scores = ranks + np.arctan(z_scores) / np.pi  # The z-score only breaks ties.
    max_scores = scores[1:].max(axis=1)
    return np.array([compute_p_value(score, max_scores) for score in scores[0]])


def shuffle_substitutions(substitutions: Array, draw_count: int, rng: np.random.Generator) -> Array:
    """Sample matrices with the row totals, column totals and zero diagonal of `substitutions`.

    The result has shape (draw_count, label_count, label_count). A Gibbs sampler works on the table
    of counts, so the time does not grow with the counts.
    """
    rows = np.flatnonzero(substitutions.sum(axis=1))
    chains = np.repeat(substitutions[None].astype(np.int32), min(_CHAIN_COUNT, draw_count), axis=0)
    samples: list[Array] = []
    while len(samples) * len(chains) < draw_count:
        for _ in range(_THINNING_STEPS if samples else _BURN_IN_STEPS):
            _resample_row_pairs(chains, rows, rng)
        samples.append(chains.copy())
    return np.concatenate(samples)[:draw_count]


def _resample_row_pairs(chains: Array, rows: Array, rng: np.random.Generator) -> None:
    """Run one Gibbs step in place: pair the rows at random and resample each pair's counts."""
    order = rng.permuted(np.tile(rows, (len(chains), 1)), axis=1)
    pair_count = len(rows) // 2
    first, second = order[:, :pair_count].ravel(), order[:, pair_count : 2 * pair_count].ravel()
    chain, pair = np.repeat(np.arange(len(chains)), pair_count), np.arange(len(first))
    first_rows = chains[chain, first]
    pair_totals = first_rows + chains[chain, second]
    # The pair's own two columns are fixed, because exchanging them would fill the diagonal.
    exchangeable = pair_totals.T.astype(np.int64, order="C")
    exchangeable[first, pair] = exchangeable[second, pair] = 0
    sampled = np.zeros_like(exchangeable)
    sample_size, remaining = (
        first_rows.sum(axis=1) - first_rows[pair, second],
        exchangeable.sum(axis=0),
    )
    for available, column_sample in zip(exchangeable, sampled, strict=True):
        remaining -= available
        (active,) = (available * sample_size > 0).nonzero()
        if len(active):
            column_sample[active] = rng.hypergeometric(
                available[active], remaining[active], sample_size[active]
            )
            sample_size -= column_sample
    sampled[second, pair] = first_rows[pair, second]
    chains[chain, first], chains[chain, second] = sampled.T, pair_totals - sampled.T


def permute_labels(substitutions: Array, draw_count: int, rng: np.random.Generator) -> Array:
    """Permute the labels at random, so that any map scores as a random map of its class sizes.

    The result has shape (draw_count, label_count, label_count).
    """
    orders = rng.permuted(np.tile(np.arange(len(substitutions)), (draw_count, 1)), axis=1)
    return substitutions.astype(np.int32)[orders[:, :, None], orders[:, None, :]]
