"""The confusion matrix: rows are reference labels and columns are hypothesis labels."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vsr_htk.htk.scoring import Counts, Pair
from vsr_htk.utils.display import Summarised

Array = NDArray[Any]


@dataclass(frozen=True, eq=False, repr=False)
class Confusion(Summarised):
    """Counts by label. `has_insertions` is false if the source has no insertion counts.

    `matrix` has shape (label_count, label_count); `deletions` and `insertions` (label_count,).
    """

    labels: tuple[str, ...]
    matrix: Array
    deletions: Array
    insertions: Array
    has_insertions: bool = True

    @classmethod
    def from_pairs(
        cls,
        pairs: Mapping[Pair, int],
        labels: Sequence[str] | None = None,
        has_insertions: bool = True,
    ) -> Confusion:
        """Build from counts of (reference, hypothesis); None marks an insertion or a deletion."""
        labels = tuple(sorted(list_labels(pairs)) if labels is None else labels)
        label_indices = {label: index for index, label in enumerate([*labels, None])}
        table = np.zeros((len(label_indices), len(label_indices)), np.int64)
        for (reference, hypothesis), count in pairs.items():
            table[label_indices[reference], label_indices[hypothesis]] += count
        return cls(labels, table[:-1, :-1], table[:-1, -1], table[-1, :-1], has_insertions)

    @property
    def hits(self) -> Array:
        return self.matrix.diagonal()

    @cached_property
    def substitutions(self) -> Array:
        """The matrix with a zero diagonal."""
        return self.matrix - np.diag(self.hits)

    @cached_property
    def inputs(self) -> Array:
        """The count of each label in the references."""
        return self.matrix.sum(axis=1) + self.deletions

    @cached_property
    def outputs(self) -> Array:
        """The count of each label in the hypotheses, insertions included."""
        return self.matrix.sum(axis=0) + self.insertions

    @cached_property
    def counts(self) -> Counts:
        parts = (self.hits, self.substitutions, self.deletions, self.insertions)
        return Counts(*(int(part.sum()) for part in parts))

    def summarise_fields(self) -> dict[str, object]:
        return {"labels": len(self.labels), "N": self.counts.N, "correct": self.counts.correct}

    def get_indices(self, labels: Iterable[str]) -> list[int]:
        return [self.labels.index(label) for label in labels]

    def get_submatrix(self, labels: Sequence[str]) -> Array:
        """Return the rows and columns of `labels`, in that order."""
        indices = self.get_indices(labels)
        return self.matrix[np.ix_(indices, indices)]

    def assign_classes(self, classes: Mapping[str, Sequence[str]]) -> Array:
        """Return the class index of each label. `classes` must contain every label once."""
        class_indices = {
            label: index for index, members in enumerate(classes.values()) for label in members
        }
        return np.array([class_indices[label] for label in self.labels])


def list_labels(pairs: Iterable[Pair]) -> list[str]:
    """Return the distinct labels of `pairs`, in order of first occurrence."""
    return list(dict.fromkeys(label for pair in pairs for label in pair if label is not None))


def build_same_class_mask(assignment: Array) -> Array:
    """Return a mask of the pairs of distinct labels that are in the same class.

    `assignment` has shape (..., label_count), and the result (..., label_count, label_count).
    """
    mask = assignment[..., :, None] == assignment[..., None, :]
    return mask & ~np.eye(assignment.shape[-1], dtype=bool)


def compute_percentage(part: float, whole: float) -> float | None:
    """Return 100 * part / whole, or None if `whole` is 0."""
    return float(100 * part / whole) if whole else None


def replace_non_finite(value: float) -> float | None:
    """Return `value`, or None if it is NaN or infinite."""
    return float(value) if np.isfinite(value) else None
