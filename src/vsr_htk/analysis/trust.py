"""Trustworthiness: the causes of each output label (Ramage 2013, section 7.1)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from vsr_htk.analysis.bootstrap import Interval, compute_percentile_interval
from vsr_htk.analysis.confusion import Array, Confusion, compute_percentage

_SUMMARY_STATISTICS: dict[str, Callable[[Array], float]] = {
    "min": np.min,
    "median": np.median,
    "max": np.max,
}

Cause = tuple[str | None, float]
"""The reference label (None for an insertion) and its percentage of the outputs."""


@dataclass(frozen=True)
class LabelTrustworthiness:
    """The trustworthiness of one label, as a percentage. The field names are JSON keys.

    `chance` is its expected value if the label is output independently of the reference.
    """

    label: str
    outputs: int
    correct: int
    trustworthiness: float | None
    interval: Interval | None
    chance: float | None
    causes: tuple[Cause, ...]

    @property
    def substitutions(self) -> list[float]:
        """The percentage of outputs due to each substitution, in descending order."""
        return [percentage for cause, percentage in self.causes if cause not in (self.label, None)]


def rank_by_trustworthiness(
    confusion: Confusion, resampled: Array | None = None
) -> list[LabelTrustworthiness]:
    """Return an entry per label by ascending trustworthiness, with labels never output last."""
    table = np.vstack([confusion.matrix, confusion.insertions])
    causes = [*confusion.labels, None]
    entries = []
    for index, label in enumerate(confusion.labels):
        column, outputs = table[:, index], int(confusion.outputs[index])
        ranked = [row for row in np.argsort(-column, kind="stable") if column[row]]
        entries.append(
            LabelTrustworthiness(
                label,
                outputs,
                int(column[index]),
                compute_percentage(column[index], outputs),
                None
                if resampled is None
                else _compute_trust_interval(resampled[:, :, index], index),
                compute_percentage(table[index].sum(), table.sum()),
                tuple((causes[row], float(100 * column[row] / outputs)) for row in ranked),
            )
        )
    return sorted(entries, key=lambda entry: (not entry.outputs, entry.trustworthiness))


def _compute_trust_interval(columns: Array, row: int) -> Interval | None:
    with np.errstate(invalid="ignore"):
        return compute_percentile_interval(100 * columns[:, row] / columns.sum(axis=1))


def summarise_trustworthiness(confusion: Confusion) -> dict[str, float | None]:
    """Return the medians and extremes of section 7.1, as percentages of each label's outputs.

    The keys are JSON keys.
    """
    is_output = confusion.outputs > 0
    trust = 100 * confusion.hits[is_output] / confusion.outputs[is_output]
    percentages = 100 * confusion.substitutions[:, is_output] / confusion.outputs[is_output]
    ranked = np.sort(percentages, axis=0)[:0:-1]  # Drops the diagonal's zero.
    first, second = ranked[:1].sum(axis=0), ranked[1:2].sum(axis=0)
    groups = {
        "trustworthiness": trust,
        "substitution_share": percentages.sum(axis=0),
        "single_substitution": ranked,
        "first_substitution": first,
        "second_substitution": second,
        "top_two_substitutions": first + second,
    }
    return {
        f"{prefix}_{name}": float(statistic(values)) if values.size else None
        for name, values in groups.items()
        for prefix, statistic in _SUMMARY_STATISTICS.items()
    } | {"fully_trustworthy_phonemes": int((trust == 100).sum())}
