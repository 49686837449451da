"""The three criteria that a set of visemes must meet (Ramage 2013, section 2.1)."""

from dataclasses import dataclass

import numpy as np

from vsr_htk.analysis.confusion import Array, Confusion, build_same_class_mask
from vsr_htk.analysis.pairs import compute_balanced_directionality, compute_pair_measures
from vsr_htk.analysis.settings import Thresholds


@dataclass(frozen=True)
class Criterion:
    """The number of classes or pairs that pass, of those tested. The field names are JSON keys.

    `met` is None if none was frequent enough to test.
    """

    met: bool | None
    passing: int
    judged: int
    passing_by_chance: float | None


@dataclass(frozen=True)
class Criteria:
    c1: Criterion
    """Most substitutions stay inside classes, and each class keeps enough of its inputs."""
    c2: Criterion
    """Pairs inside classes are highly confounded."""
    c3: Criterion
    """Pairs inside classes are confused about as readily in both directions."""

    @property
    def met(self) -> int:
        return sum(bool(criterion.met) for criterion in (self.c1, self.c2, self.c3))


def evaluate_criteria(
    confusion: Confusion, assignment: Array, thresholds: Thresholds, shuffled: Array | None = None
) -> Criteria:
    """Evaluate C1 to C3 for `assignment`. The `shuffled` substitutions give the chance levels."""
    a, b = np.nonzero(np.tril(build_same_class_mask(assignment)))
    ab, ba = confusion.matrix[None, a, b], confusion.matrix[None, b, a]
    if shuffled is not None:
        ab, ba = np.vstack([ab, shuffled[:, a, b]]), np.vstack([ba, shuffled[:, b, a]])
    membership = np.eye(assignment.max() + 1)[assignment]
    inputs = confusion.inputs @ membership
    intra_class = (ab + ba) @ membership[a] + confusion.hits @ membership
    class_passes = (100 * intra_class >= thresholds.within * inputs)[:, inputs >= thresholds.inputs]
    mostly_intra = 2 * (ab[0] + ba[0]).sum() > confusion.counts.S

    # A label that is never correct counts as correct once, so that its pairs can be tested.
    hits = np.maximum(confusion.hits, 1)
    cells, reference_counts = (ab, ba, hits[a], hits[b]), (confusion.inputs[a], confusion.inputs[b])
    frequent = np.minimum(*reference_counts) >= thresholds.inputs
    confounded = compute_pair_measures(*cells)[0] >= thresholds.confoundedness
    symmetric = (
        np.abs(compute_balanced_directionality(*cells, *reference_counts))
        < thresholds.directionality
    )
    return Criteria(
        _evaluate_criterion(class_passes, 100, mostly_intra),
        _evaluate_criterion(confounded[:, frequent], thresholds.pairs),
        _evaluate_criterion(symmetric[:, frequent], thresholds.pairs),
    )


def _evaluate_criterion(
    passes: Array, min_percentage: float, precondition: bool = True
) -> Criterion:
    """Count the rows of the boolean `passes`: row 0 is observed, and the others are null draws."""
    pass_counts, tested_count = passes.sum(axis=1), passes.shape[1]
    return Criterion(
        bool(precondition and 100 * pass_counts[0] >= min_percentage * tested_count)
        if tested_count
        else None,
        int(pass_counts[0]),
        tested_count,
        float(pass_counts[1:].mean()) if len(pass_counts) > 1 else None,
    )
