from collections import Counter
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from support.planted import (
    convert_to_sets,
    draw_planted_matrix,
    draw_planted_transcripts,
    draw_random_classes,
)
from vsr_htk.analysis.bootstrap import compare_systems, summarise_scores
from vsr_htk.analysis.chance import shuffle_substitutions
from vsr_htk.analysis.clustering import cluster_labels, compute_adjusted_rand_index
from vsr_htk.analysis.confusion import Confusion
from vsr_htk.analysis.findings import study
from vsr_htk.analysis.search import search_assignments
from vsr_htk.analysis.settings import AnalysisSettings
from vsr_htk.htk.scoring import score
from vsr_htk.lang.published_maps import load_published_maps
from vsr_htk.lang.viseme_map import VisemeMap
from vsr_htk.utils.errors import VsrError

FAST_SETTINGS = AnalysisSettings(shuffles=100)
count_matrices = st.integers(2, 6).flatmap(
    lambda n: arrays(np.int64, (n, n), elements=st.integers(0, 30))
)


def make_confusion(matrix):
    matrix = np.array(matrix)
    zeros = np.zeros(len(matrix), int)
    return Confusion(tuple("abcdefghijkl"[: len(matrix)]), matrix, zeros, zeros)


@pytest.mark.parametrize("seed", range(4))
def test_planted_classes_are_recovered_and_accepted(seed):
    rng = np.random.default_rng(seed)
    classes = draw_random_classes(rng)
    findings = study(
        draw_planted_matrix(rng, classes), (), [*load_published_maps().values()], FAST_SETTINGS
    )
    clustered = findings.maps["clustered"]
    assert convert_to_sets(group.members for group in clustered.classes) == convert_to_sets(
        classes.values()
    )
    assert (findings.verdict.answer, findings.verdict.map) == ("yes", "clustered")
    assert clustered.criteria.met == 3


def test_the_search_finds_planted_classes_from_their_sizes():
    rng = np.random.default_rng(0)
    classes, others = draw_random_classes(rng), draw_random_classes(rng)
    maps = [VisemeMap("other", others), VisemeMap("true", classes)]
    results = study(draw_planted_matrix(rng, classes), maps, settings=FAST_SETTINGS).maps
    assert results["best"].intra >= results["true"].intra
    assert results["true"].random_maps.p < 0.01 < results["other"].random_maps.p


def test_weakly_confounded_classes_fail_the_second_criterion():
    matrix = (
        400 * np.eye(8, dtype=int) + 20 * np.kron(np.eye(4, dtype=int), np.ones((2, 2), int)) + 1
    )
    findings = study(make_confusion(matrix), settings=FAST_SETTINGS)
    criteria = findings.maps["clustered"].criteria
    assert findings.verdict.answer == "partly"
    assert (criteria.c1.met, criteria.c2.met, criteria.c3.met) == (True, False, True)


def test_one_way_confusions_fail_the_third_criterion():
    matrix = np.kron(np.eye(4, dtype=int), [[40, 60], [0, 100]]) + 1
    criteria = study(make_confusion(matrix), settings=FAST_SETTINGS).maps["clustered"].criteria
    assert (criteria.c1.met, criteria.c2.met, criteria.c3.met) == (True, True, False)


def test_structureless_matrices_are_significant_no_more_often_than_the_level():
    rng = np.random.default_rng(0)
    maps = [VisemeMap("thirds", {"1": "abc", "2": "def", "3": "ghij"})]
    verdicts = []
    for seed in range(40):
        expected = np.outer(rng.uniform(0.2, 3, 10), rng.uniform(0.2, 3, 10)) + 20 * np.eye(10)
        settings = AnalysisSettings(100, seed)
        verdicts.append(study(make_confusion(rng.poisson(expected)), maps, (), settings).verdict)
    answers = Counter(verdict.answer for verdict in verdicts)
    assert answers["yes"] == answers["undecided"] == 0
    assert answers["partly"] <= 5  # a true rate of 5% gives more in under 2% of such experiments
    assert 0.4 < np.mean([verdict.p for verdict in verdicts]) < 0.6


def test_too_few_substitutions_give_an_undecided_verdict():
    verdict = study(make_confusion([[9, 3], [2, 9]]), settings=FAST_SETTINGS).verdict
    assert (verdict.answer, verdict.reason) == ("undecided", "too_few_substitutions")


def test_balanced_directionality_is_zero_for_identical_phonemes_of_unequal_frequency():
    (pair,) = study(make_confusion([[200, 100], [100, 50]]), settings=FAST_SETTINGS).pairs
    assert (pair.directionality, pair.balanced_directionality) == pytest.approx((-60, 0))


def test_ratios_without_a_divisor_are_undefined():
    findings = study(make_confusion([[5, 0, 0], [3, 0, 0], [0, 0, 2]]), settings=FAST_SETTINGS)
    assert (findings.pairs[0].confoundedness, findings.pairs[0].directionality) == (None, None)
    assert (findings.trust[-1].label, findings.trust[-1].trustworthiness) == ("b", None)


@given(count_matrices)
def test_shuffles_preserve_the_marginals_and_the_zero_diagonal(matrix):
    substitutions = make_confusion(matrix).substitutions
    shuffled = shuffle_substitutions(substitutions, 7, np.random.default_rng(0))
    assert shuffled.shape == (7, *matrix.shape) and shuffled.min() >= 0
    assert (shuffled.sum(axis=1) == substitutions.sum(axis=0)).all()
    assert (shuffled.sum(axis=2) == substitutions.sum(axis=1)).all()
    assert not shuffled.trace(axis1=1, axis2=2).any()


def test_shuffles_follow_the_exact_distribution():
    references, hypotheses = (0, 0, 0, 1, 1, 2, 3), (1, 1, 2, 0, 3, 0, 2)

    def count_cells(columns):
        return np.bincount(4 * np.array(references) + columns, minlength=16)

    exact = Counter(
        tuple(count_cells(p)) for p in permutations(hypotheses) if all(np.array(p) != references)
    )
    shuffled = shuffle_substitutions(
        count_cells(hypotheses).reshape(4, 4), 20_000, np.random.default_rng(0)
    )
    drawn = Counter(map(tuple, shuffled.reshape(-1, 16)))
    for key in exact | drawn:
        assert drawn[key] / 20_000 == pytest.approx(exact[key] / exact.total(), abs=0.015)


def test_burn_in_suffices_for_a_large_structured_matrix():
    rng = np.random.default_rng(0)
    classes = draw_random_classes(rng)
    confusion = draw_planted_matrix(rng, classes, total=5_000_000)
    indices = confusion.get_indices(classes["c0"])
    intra_counts = shuffle_substitutions(confusion.substitutions, 600, rng)[:, indices][
        :, :, indices
    ].sum(axis=(1, 2))
    assert (
        abs(intra_counts[:100].mean() - intra_counts[-100:].mean())
        < 0.5 * intra_counts[-100:].std()
    )


def test_clustering_is_average_linkage():
    from scipy.cluster.hierarchy import linkage

    confusion = draw_planted_matrix(np.random.default_rng(0), {}, noise=0.7)
    fractions = confusion.matrix / confusion.matrix.sum(axis=1, keepdims=True)
    distances = linkage(fractions, "average", "cityblock")[:, 2]
    merges = cluster_labels(confusion, confusion.substitutions[None]).merges
    assert [merge.overlap for merge in merges] == pytest.approx(100 - 50 * distances, abs=1e-3)


def test_agreement_is_the_adjusted_rand_index():
    assert compute_adjusted_rand_index(
        np.array([0, 0, 1, 1]), np.array([0, 0, 1, 2])
    ) == pytest.approx(4 / 7)


@given(count_matrices)
def test_the_search_matches_brute_force(matrix):
    substitutions, start = make_confusion(matrix).substitutions, np.arange(len(matrix)) // 2
    best = max((substitutions * np.equal.outer(p, p)).sum() for p in set(permutations(start)))
    assignments, totals = search_assignments(substitutions[None], start, np.random.default_rng(0))
    assert totals[0] == best and sorted(assignments[0]) == sorted(start)


def test_intervals_resample_whole_utterances():
    references = {str(n): "a" * 50 for n in range(100)}
    scores = summarise_scores(score(references, {str(n): "a" * 50 for n in range(50)}), 2000)
    assert scores.correct_interval == pytest.approx((40, 60), abs=1.1)


def test_one_utterance_has_no_interval_or_chance_level():
    scores = summarise_scores(score({"u": "ab"}, {"u": "ab"}), 100)
    assert (scores.correct, scores.correct_interval, scores.chance_correct) == (100, None, None)


def test_fewer_classes_have_a_higher_chance_level():
    rng = np.random.default_rng(0)
    levels = []
    for size in (3, 30):
        transcripts = {str(n): rng.integers(size, size=12).astype(str).tolist() for n in range(50)}
        levels.append(summarise_scores(score(transcripts, transcripts), 100).chance_correct)
    assert levels[0] > 45 and levels[1] < 20


def test_a_paired_comparison_distinguishes_a_better_system_from_an_equal_one():
    good, equal, poor = (
        score(*draw_planted_transcripts({}, n, seed=s)) for s, n in enumerate((0.2, 0.2, 0.3))
    )
    better, same = compare_systems(good, poor)[0], compare_systems(good, equal)[0]
    assert better.difference == pytest.approx(good.counts.correct - poor.counts.correct)
    assert better.p < 0.01 and better.interval[0] > 0
    assert same.p > 0.05 and same.interval[0] < 0 < same.interval[1]
    assert compare_systems(good, good)[1].p == 1


def test_results_without_a_common_utterance_cannot_be_paired():
    with pytest.raises(VsrError, match="no utterance in common"):
        compare_systems(score({"u": "a"}, {}), score({"v": "a"}, {}))
