"""The costs of editing reference phonemes into recognised phonemes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from vsr_htk.htk.scoring import Pair
from vsr_htk.utils.errors import VsrError

COSTS_VERSION = 1
# Each phoneme's counts are smoothed with this many pseudo-observations of the average phoneme.
_PSEUDOCOUNT = 5.0

Classes = Mapping[str, Sequence[str]]


@dataclass(frozen=True, eq=False)
class Costs:
    """Edit costs, indexed by position in `phonemes`. The field names are stored array names.

    They are `substitute[reference, hypothesis]`, `delete[reference]`, `insert[hypothesis]`, and
    `word` for each fitted word.
    """

    phonemes: tuple[str, ...]
    substitute: np.ndarray
    delete: np.ndarray
    insert: np.ndarray
    word: float = 0.0

    def __post_init__(self) -> None:
        phoneme_count = len(self.phonemes)
        tables = (self.substitute, self.delete, self.insert, np.asarray(self.word))
        if [table.shape for table in tables] != [
            (phoneme_count, phoneme_count),
            (phoneme_count,),
            (phoneme_count,),
            (),
        ]:
            raise VsrError(f"the word fitter's costs do not match its {phoneme_count} phonemes")
        # A negative cost would allow a negative cycle, on which the search does not terminate.
        if not all(np.isfinite(table).all() and (table >= 0).all() for table in tables):
            raise VsrError("the word fitter's costs must be finite and not negative")

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Return arrays that `numpy.savez` stores without pickling."""
        names = ("phonemes", "substitute", "delete", "insert", "word")
        return {"version": np.array(COSTS_VERSION)} | {
            name: np.array(getattr(self, name)) for name in names
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Costs:
        try:
            if (version := int(arrays["version"])) != COSTS_VERSION:
                raise VsrError(
                    f"the word fitter's costs have version {version}, not {COSTS_VERSION}"
                )
            substitute, delete, insert = (
                np.asarray(arrays[name], np.float64) for name in ("substitute", "delete", "insert")
            )
            phonemes = tuple(map(str, arrays["phonemes"]))
            return cls(phonemes, substitute, delete, insert, float(arrays["word"]))
        except (KeyError, TypeError, ValueError) as error:
            raise VsrError(f"the word fitter's costs are damaged ({error!r})") from error


def build_uniform_costs(phonemes: Iterable[str], classes: Classes | None = None) -> Costs:
    """Return costs of 1 per edit. With `classes`, a substitution within a viseme costs 0."""
    unit_indices = _index_units(phonemes, classes)
    units = np.array(list(unit_indices.values()))
    ones = np.ones(len(units))
    return Costs(tuple(unit_indices), (units[:, None] != units).astype(np.float64), ones, ones)


def confusion_costs(
    phonemes: Iterable[str], confusions: Mapping[Pair, int], classes: Classes | None = None
) -> Costs:
    """Return the negative log of the smoothed probability of each edit in `confusions`.

    With `classes`, the counts are first merged by viseme, so its phonemes have equal costs.
    """
    observed_phonemes = {phoneme for pair in confusions for phoneme in pair if phoneme is not None}
    unit_indices = _index_units({*phonemes, *observed_phonemes}, classes)
    units = np.array(list(unit_indices.values()), np.intp)
    unit_count = int(units.max(initial=0)) + 1
    # The last row holds insertions and the last column deletions.
    counts = np.zeros((unit_count + 1, unit_count + 1))
    for pair, count in confusions.items():
        counts[
            tuple(unit_count if phoneme is None else unit_indices[phoneme] for phoneme in pair)
        ] += count
    outcomes, insertions = _estimate_probabilities(counts)
    outcome_costs = -np.log(outcomes[units])
    return Costs(
        tuple(unit_indices),
        outcome_costs[:, units],
        outcome_costs[:, unit_count],
        -np.log(insertions[units]),
    )


def _estimate_probabilities(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Estimate a model in which each step inserts a unit or consumes the next reference unit.

    `counts` has shape (unit_count + 1, unit_count + 1). Return the outcome probabilities, of shape
    (unit_count, unit_count + 1) with deletion last, and the insertion probabilities, of shape
    (unit_count,).
    """
    outcome_counts, insertion_counts = counts[:-1], counts[-1, :-1]
    unit_count = len(outcome_counts)
    is_hit = np.eye(unit_count, unit_count + 1)
    # The average unit has the pooled hit rate and the pooled distribution of errors.
    hit_rate = (np.trace(outcome_counts) + 1) / (outcome_counts.sum() + 2)
    errors = ((outcome_counts * (1 - is_hit)).sum(axis=0) + 1) * (1 - is_hit)
    average = hit_rate * is_hit + (1 - hit_rate) * errors / errors.sum(axis=1, keepdims=True)
    outcomes = outcome_counts + _PSEUDOCOUNT * average
    outcomes /= outcomes.sum(axis=1, keepdims=True)
    insertion_rate = (insertion_counts.sum() + 1) / (counts.sum() + 2)
    insertions = insertion_rate * (insertion_counts + 1) / (insertion_counts.sum() + unit_count)
    return (1 - insertion_rate) * outcomes, insertions


def _index_units(phonemes: Iterable[str], classes: Classes | None) -> dict[str, int]:
    """Return the unit index of each phoneme. The members of a class have the same index."""
    classes_by_phoneme = {
        phoneme: tuple(members) for members in (classes or {}).values() for phoneme in members
    }
    class_indices: dict[tuple[str, ...], int] = {}
    return {
        phoneme: class_indices.setdefault(
            classes_by_phoneme.get(phoneme, (phoneme,)), len(class_indices)
        )
        for phoneme in sorted(set(phonemes))
    }
