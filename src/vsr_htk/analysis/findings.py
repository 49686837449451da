"""The complete viseme analysis of one confusion matrix."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from vsr_htk.analysis.bootstrap import resample_matrices
from vsr_htk.analysis.chance import (
    NullDistribution,
    compute_family_p_values,
    permute_labels,
    shuffle_substitutions,
)
from vsr_htk.analysis.clustering import Clustering, build_classes, cluster_labels
from vsr_htk.analysis.confusion import Array, Confusion
from vsr_htk.analysis.criteria import evaluate_criteria
from vsr_htk.analysis.grouping import group_by_trustworthiness, split_classes
from vsr_htk.analysis.map_results import (
    MapResult,
    Origin,
    StudyContext,
    count_intra_substitutions,
    measure_map,
)
from vsr_htk.analysis.pairs import ConfusedPair, PairCounts, count_pairs, find_confused_pairs
from vsr_htk.analysis.recogniser_chance import compare_with_chance
from vsr_htk.analysis.search import search_assignments
from vsr_htk.analysis.settings import AnalysisSettings
from vsr_htk.analysis.trust import (
    LabelTrustworthiness,
    rank_by_trustworthiness,
    summarise_trustworthiness,
)
from vsr_htk.analysis.verdict import MIN_SUBSTITUTIONS, Cut, Verdict, choose_cut, decide_verdict
from vsr_htk.htk.scoring import Score
from vsr_htk.lang.viseme_map import VisemeMap
from vsr_htk.utils.errors import VsrError

MAX_LABELS = 100
DERIVED_NAMES = ("clustered", "own_split", "own_noisiest", "best")
_SEARCH_COUNT = 5
_SEARCHED_SHUFFLE_COUNT = 19


@dataclass(frozen=True)
class Findings:
    """The results of `study`.

    `focus` names the map that orders the figures and supplies the class sizes of the derived maps.
    """

    confusion: Confusion
    verdict: Verdict
    focus: str
    maps: dict[str, MapResult]
    pairs: list[ConfusedPair]
    pair_counts: PairCounts
    trust: list[LabelTrustworthiness]
    trust_summary: dict[str, float | None]
    clustering: Clustering
    cuts: list[Cut]
    settings: AnalysisSettings


def study(
    confusion: Confusion,
    given: Sequence[VisemeMap] = (),
    published: Sequence[VisemeMap] = (),
    settings: AnalysisSettings | None = None,
    utterances: Score | None = None,
) -> Findings:
    """Test the `given` and `published` maps, and maps derived from `confusion` itself.

    `utterances`, the alignments behind `confusion`, adds bootstrap intervals and lets the
    recogniser be tested against chance by permutation instead of simulation.
    """
    settings = settings or AnalysisSettings()
    if not 2 <= len(confusion.labels) <= MAX_LABELS:
        raise VsrError(f"confusion has {len(confusion.labels)} labels; expected 2 to {MAX_LABELS}")
    rng = np.random.default_rng(settings.seed)
    context = _build_context(confusion, settings, utterances, rng)
    tree = cluster_labels(confusion, context.shuffled)
    fixed: list[tuple[VisemeMap, Origin]] = [(viseme_map, "given") for viseme_map in given]
    fixed += [(viseme_map, "published") for viseme_map in published]
    tests, cuts = _run_family_tests(context, [viseme_map for viseme_map, _ in fixed], tree)
    cut = choose_cut(cuts, context.thresholds)

    clustered = VisemeMap("clustered", cut.classes, "Clustering of these confusions")
    focus = fixed[0][0] if fixed else clustered
    entries: list[tuple[VisemeMap, Origin, NullDistribution, float | None]]
    entries = [(*entry, *test) for entry, test in zip(fixed, tests, strict=True)]
    entries.append((clustered, "derived", cut.shuffled, cut.family_p))
    entries += [
        (viseme_map, "derived", chance, None)
        for viseme_map, chance in _derive_maps(context, focus, rng)
    ]
    clustered_assignment = _assign_labels(confusion, clustered)
    maps = {
        viseme_map.name: measure_map(context, viseme_map, origin, chance, p, clustered_assignment)
        for viseme_map, origin, chance, p in entries
    }
    recogniser = None
    if confusion.counts.S >= MIN_SUBSTITUTIONS:
        recogniser = compare_with_chance(confusion, utterances, settings.seed)
    return Findings(
        confusion,
        decide_verdict(maps, cuts, recogniser, settings.thresholds),
        focus.name,
        maps,
        find_confused_pairs(confusion, context.shuffled, context.resampled),
        count_pairs(confusion, context.shuffled, np.ones_like(confusion.matrix)),
        rank_by_trustworthiness(confusion, context.resampled),
        summarise_trustworthiness(confusion),
        tree,
        cuts,
        settings,
    )


def _build_context(
    confusion: Confusion,
    settings: AnalysisSettings,
    utterances: Score | None,
    rng: np.random.Generator,
) -> StudyContext:
    draw_count = settings.shuffles
    return StudyContext(
        confusion,
        shuffle_substitutions(confusion.substitutions, draw_count, rng),
        permute_labels(confusion.substitutions, draw_count, rng),
        resample_matrices(utterances, confusion.labels, draw_count, rng) if utterances else None,
        settings.thresholds,
    )


def _assign_labels(confusion: Confusion, viseme_map: VisemeMap) -> Array:
    return confusion.assign_classes(viseme_map.partition_labels(confusion.labels))


def _count_observed_and_null(context: StudyContext, viseme_map: VisemeMap) -> tuple[float, Array]:
    """Return the map's intra-viseme substitution count, as observed and in each shuffle."""
    assignment = _assign_labels(context.confusion, viseme_map)
    observed = float(count_intra_substitutions(context.confusion.matrix, assignment))
    return observed, count_intra_substitutions(context.shuffled, assignment)


def _run_family_tests(
    context: StudyContext, maps: list[VisemeMap], tree: Clustering
) -> tuple[list[tuple[NullDistribution, float]], list[Cut]]:
    """Test every fixed map and every cut of the clustering as one family of hypotheses."""
    counts = [_count_observed_and_null(context, viseme_map) for viseme_map in maps]
    family = compute_family_p_values(
        np.array([*(observed for observed, _ in counts), *tree.excess]),
        np.column_stack([*(draws for _, draws in counts), tree.excess_by_chance]),
    ).tolist()
    tests = [
        (NullDistribution.from_draws(*count), p) for count, p in zip(counts, family, strict=False)
    ]
    return tests, [
        _measure_cut(context, tree, step, p) for step, p in enumerate(family[len(maps) :])
    ]


def _measure_cut(context: StudyContext, tree: Clustering, step: int, family_p: float) -> Cut:
    """Measure the clustered map that results from the merge at index `step`."""
    confusion, class_count = context.confusion, len(tree.merges) - step
    assignment = tree.assign_classes(class_count)
    intra = int(count_intra_substitutions(confusion.matrix, assignment))
    next_merge = tree.merges[min(step + 1, len(tree.merges) - 1)]
    return Cut(
        class_count,
        build_classes(confusion.labels, assignment, tree.get_leaf_order()),
        intra,
        NullDistribution.from_draws(
            intra, intra - tree.excess[step] + tree.excess_by_chance[:, step]
        ),
        family_p,
        tree.merges[step].overlap - next_merge.overlap,
        evaluate_criteria(confusion, assignment, context.thresholds),
    )


def _derive_maps(
    context: StudyContext, focus: VisemeMap, rng: np.random.Generator
) -> Iterator[tuple[VisemeMap, NullDistribution]]:
    """Yield the maps derived from `focus` and the counts, each with its null distribution."""
    confusion = context.confusion
    classes = focus.partition_labels(confusion.labels)
    source = f"{focus.name}, split systematically on these confusions"
    split = VisemeMap("own_split", split_classes(confusion, classes), source)
    chance = NullDistribution.from_draws(*_count_observed_and_null(context, split))
    yield split, NullDistribution(chance.mean, chance.sd, None)

    size_description = f"in the class sizes of {focus.name}"
    noisiest = group_by_trustworthiness(confusion, [len(members) for members in classes.values()])
    by_noise = VisemeMap(
        "own_noisiest", noisiest, f"The noisiest phonemes here first, {size_description}"
    )
    yield by_noise, NullDistribution.from_draws(*_count_observed_and_null(context, by_noise))

    matrices = np.array(
        [confusion.substitutions] * _SEARCH_COUNT + [*context.shuffled[:_SEARCHED_SHUFFLE_COUNT]]
    )
    candidates, totals = search_assignments(matrices, confusion.assign_classes(classes), rng)
    assignment = candidates[totals[:_SEARCH_COUNT].argmax()]
    order = np.argsort(-np.bincount(assignment)[assignment], kind="stable").tolist()
    source = f"The most intra-viseme substitutions that a search found, {size_description}"
    best = VisemeMap("best", build_classes(confusion.labels, assignment, order), source)
    # Each shuffle is searched once, so an unbiased test uses one search of the observed matrix.
    yield best, NullDistribution.from_draws(totals[0], totals[_SEARCH_COUNT:])
