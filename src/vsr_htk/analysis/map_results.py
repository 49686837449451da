"""The statistics of one viseme map."""

from dataclasses import dataclass
from typing import Literal

from vsr_htk.analysis.bootstrap import Interval, compute_percentile_interval
from vsr_htk.analysis.chance import NullDistribution
from vsr_htk.analysis.clustering import compute_adjusted_rand_index
from vsr_htk.analysis.confusion import Array, Confusion, build_same_class_mask, compute_percentage
from vsr_htk.analysis.criteria import Criteria, evaluate_criteria
from vsr_htk.analysis.grouping import ClassErrors, count_class_errors
from vsr_htk.analysis.pairs import PairCounts, count_pairs
from vsr_htk.analysis.settings import Thresholds
from vsr_htk.lang.viseme_map import VisemeMap

Origin = Literal["given", "published", "derived"]


@dataclass(frozen=True)
class StudyContext:
    """A confusion matrix, the random matrices that it is compared with, and the thresholds.

    `shuffled` and `relabelled` have shape (draw_count, label_count, label_count). `resampled` has a
    further row and column, and is None without utterances.
    """

    confusion: Confusion
    shuffled: Array
    relabelled: Array
    resampled: Array | None
    thresholds: Thresholds


@dataclass(frozen=True)
class MapResult:
    """A row of the thesis's Table 6.17, with chance levels. The field names are JSON keys.

    `shuffled` and `random_maps` are two null distributions of `intra`. `family_p` is adjusted for
    all maps tested, and is None for a map that is excluded from the verdict. `agreement` is the
    adjusted Rand index with the clustered map.
    """

    name: str
    origin: Origin
    source: str
    note: str
    caveat: str
    visemes: int
    responses: int
    correct: int
    intra: int
    inter: int
    correctness: float | None
    accuracy: float | None
    correctness_interval: Interval | None
    correctness_by_chance: float | None
    shuffled: NullDistribution
    random_maps: NullDistribution
    family_p: float | None
    agreement: float
    criteria: Criteria
    pairs: PairCounts
    classes: tuple[ClassErrors, ...]

    def get_class_name(self, label: str) -> str:
        return next(group.name for group in self.classes if label in group.members)


def count_intra_substitutions(matrices: Array, assignment: Array) -> Array:
    """Count the intra-class substitutions of matrices of shape (..., label_count, label_count)."""
    return matrices[..., build_same_class_mask(assignment)].sum(axis=-1)


def measure_map(
    context: StudyContext,
    viseme_map: VisemeMap,
    origin: Origin,
    shuffled: NullDistribution,
    family_p: float | None,
    clustered: Array,
) -> MapResult:
    """Compute the statistics of `viseme_map`. `clustered` is the clustered map's assignment."""
    confusion, counts = context.confusion, context.confusion.counts
    classes = viseme_map.partition_labels(confusion.labels)
    assignment = confusion.assign_classes(classes)
    intra = int(count_intra_substitutions(confusion.matrix, assignment))
    random_maps = NullDistribution.from_draws(
        intra, count_intra_substitutions(context.relabelled, assignment)
    )
    # A derived map is fitted to these counts, so its p-value against random maps is invalid.
    derived = origin == "derived"
    return MapResult(
        viseme_map.name,
        origin,
        viseme_map.source,
        viseme_map.note,
        viseme_map.caveat,
        visemes=len(classes),
        responses=int(confusion.outputs.sum()),
        correct=counts.H,
        intra=intra,
        inter=counts.S - intra,
        correctness=compute_percentage(counts.H + intra, counts.N),
        accuracy=compute_percentage(
            counts.H + intra - counts.I, counts.N * confusion.has_insertions
        ),
        correctness_interval=_compute_correctness_interval(context.resampled, assignment),
        correctness_by_chance=compute_percentage(counts.H + shuffled.mean, counts.N),
        shuffled=shuffled,
        random_maps=NullDistribution(
            random_maps.mean, random_maps.sd, None if derived else random_maps.p
        ),
        family_p=family_p,
        agreement=compute_adjusted_rand_index(assignment, clustered),
        criteria=evaluate_criteria(confusion, assignment, context.thresholds, context.shuffled),
        pairs=count_pairs(confusion, context.shuffled, build_same_class_mask(assignment)),
        classes=tuple(
            count_class_errors(confusion, name, members) for name, members in classes.items()
        ),
    )


def _compute_correctness_interval(resampled: Array | None, assignment: Array) -> Interval | None:
    if resampled is None:
        return None
    matrices, reference_counts = resampled[:, :-1, :-1], resampled[:, :-1].sum(axis=(1, 2))
    hits = matrices.trace(axis1=1, axis2=2) + count_intra_substitutions(matrices, assignment)
    return compute_percentile_interval(
        100 * hits[reference_counts > 0] / reference_counts[reference_counts > 0]
    )
