"""The test of a recogniser against chance, and its effect on the verdict."""

from dataclasses import replace

import numpy as np
import pytest

from vsr_htk.analysis.bootstrap import summarise_scores
from vsr_htk.analysis.confusion import Confusion
from vsr_htk.analysis.findings import study
from vsr_htk.analysis.matrix_chance import estimate_matrix_chance, simulate_chance_alignments
from vsr_htk.analysis.matrix_files import read_confusion_csv
from vsr_htk.analysis.outcome import Analysis
from vsr_htk.analysis.published.matrices import MATRICES
from vsr_htk.analysis.recogniser_chance import compare_with_chance
from vsr_htk.analysis.settings import AnalysisSettings
from vsr_htk.htk.scoring import score
from vsr_htk.lang.viseme_map import VisemeMap
from vsr_htk.report import wording
from vsr_htk.utils.errors import VsrError

FAST_SETTINGS = AnalysisSettings(shuffles=100)
LABELS = list("abcdefghijkl")
FREQUENCIES = np.arange(1, 13) / 78


def simulate_recogniser(seed, copy_probability, utterance_count=40, max_length=30):
    """Score hypotheses that copy each label with `copy_probability`, and otherwise guess it.

    The length of a hypothesis follows that of its reference, as a decoder's does.
    """
    rng = np.random.default_rng(seed)
    references, hypotheses = {}, {}
    for index in range(utterance_count):
        length = rng.integers(1, max_length + 1)
        reference, guesses = rng.choice(LABELS, (2, length), p=FREQUENCIES)
        hypothesis = np.where(rng.random(length) < copy_probability, reference, guesses)
        references[f"u{index}"], hypotheses[f"u{index}"] = reference.tolist(), hypothesis.tolist()
    return score(references, hypotheses)


def compute_p_value(scored):
    return compare_with_chance(Confusion.from_pairs(scored.confusions), scored).p


@pytest.mark.parametrize("max_length", [1, 30])
def test_guesses_of_the_correct_length_beat_chance_at_most_at_the_nominal_rate(max_length):
    p_values = [compute_p_value(simulate_recogniser(n, 0, 24, max_length)) for n in range(100)]
    # A true rate of 5% gives more than 9 in under 3% of such experiments.
    assert sum(p <= 0.05 for p in p_values) <= 9
    assert min(p_values) < 0.2


def test_a_weak_recogniser_beats_chance():
    assert compute_p_value(simulate_recogniser(0, 0.2)) < 0.01


def test_isolated_labels_sorted_by_reference_beat_chance():
    transcripts = {f"{label}{index}": [label] for label in LABELS for index in range(8)}
    assert compute_p_value(score(transcripts, transcripts)) < 1e-6


def test_a_constant_hypothesis_does_not_beat_chance():
    references, _ = simulate_recogniser(0, 0).extract_transcripts()
    assert compute_p_value(score(references, dict.fromkeys(references, LABELS))) == 1


def test_too_few_utterances_to_permute_are_tested_by_simulation():
    scored = simulate_recogniser(0, 0.7, utterance_count=2, max_length=100)
    result = compare_with_chance(Confusion.from_pairs(scored.confusions), scored)
    assert result.method == "simulation" and result.p < 0.01


def test_a_matrix_without_gaps_is_compared_with_isolated_guesses():
    zeros = np.zeros(2, int)
    result = compare_with_chance(
        Confusion(("a", "b"), np.array([[60, 40], [40, 60]]), zeros, zeros)
    )
    assert result.chance_correct == pytest.approx(50, abs=2)
    assert result.standard_error == pytest.approx(50 / 200**0.5, rel=0.05)


@pytest.mark.parametrize("has_utterances", [True, False])
def test_a_recogniser_at_chance_is_undecided_and_the_text_gives_the_reason(has_utterances):
    scored = simulate_recogniser(0, 0, max_length=60)
    confusion = Confusion.from_pairs(scored.confusions)
    findings = study(confusion, (), (), FAST_SETTINGS, scored if has_utterances else None)
    verdict = findings.verdict
    assert (verdict.answer, verdict.reason) == ("undecided", "recogniser_at_chance")
    assert verdict.recogniser.method == ("permutation" if has_utterances else "simulation")
    statement = wording.build_verdict_statement(
        Analysis("title", "source", "phonemes", {}, findings)
    )
    assert statement.headline == "Undecided: the recogniser does not beat chance."
    assert f"{verdict.recogniser.chance_correct:.1f}%" in statement.text


def test_the_closest_map_has_the_smallest_p_value_whatever_criteria_it_meets():
    # Labels a and b are confused no more than others, but symmetrically, which meets C3.
    matrix = 4 + 100 * np.eye(12, dtype=int)
    matrix[2, 3], matrix[3, 2] = 13, 3
    zeros = np.zeros(12, int)
    maps = [VisemeMap("symmetric", {"1": "ab"}), VisemeMap("one_way", {"1": "cd"})]
    findings = study(Confusion(tuple(LABELS), matrix, zeros, zeros), maps, (), FAST_SETTINGS)
    closest, symmetric = findings.maps[findings.verdict.map], findings.maps["symmetric"]
    assert findings.verdict.answer == "no"
    assert symmetric.criteria.met > closest.criteria.met
    assert closest.family_p == min(each.family_p or 1 for each in findings.maps.values()) < 1


def test_the_matrix_estimate_agrees_with_mismatched_utterances():
    rng = np.random.default_rng(0)
    references = {
        str(index): rng.choice(LABELS, round(length), p=FREQUENCIES).tolist()
        for index, length in enumerate(rng.gamma(9, 30 / 9, 200))
    }
    scored = score(references, {key: labels[3:] for key, labels in references.items()})
    expected = summarise_scores(scored, 10)
    estimate = estimate_matrix_chance(Confusion.from_pairs(scored.confusions), len(references))
    assert estimate.correct == pytest.approx(expected.chance_correct, abs=1)
    assert estimate.accuracy == pytest.approx(expected.chance_accuracy, abs=2)


def test_simulated_utterances_have_the_matrix_marginals_and_silence_at_both_ends():
    published = MATRICES["cappelletta2012_jeffers"]
    confusion = read_confusion_csv(published.file)
    scored = simulate_chance_alignments(
        confusion, published.utterance_count, published.silence_label, length_variation=0.3
    )
    for transcripts in scored.extract_transcripts():
        assert all(labels[0] == labels[-1] == "S" for labels in transcripts.values())
    simulated = Confusion.from_pairs(scored.confusions, confusion.labels)
    scale = published.utterance_count / len(scored.alignments)
    assert scale * simulated.inputs == pytest.approx(confusion.inputs, abs=1)
    assert scale * simulated.outputs == pytest.approx(confusion.outputs, abs=1)


def test_a_matrix_of_deletions_has_a_chance_level_of_zero():
    confusion = Confusion.from_pairs({("a", None): 30, ("b", None): 10})
    assert estimate_matrix_chance(confusion, 4).correct == 0
    assert estimate_matrix_chance(replace(confusion, deletions=np.zeros(2, int)), 4).N == 0


@pytest.mark.parametrize(
    ("arguments", "message"), [((0,), "utterance_count=0"), ((1, "S"), "silence_label='S'")]
)
def test_invalid_simulation_parameters_are_named(arguments, message):
    with pytest.raises(VsrError, match=message):
        estimate_matrix_chance(Confusion.from_pairs({("a", "b"): 3}), *arguments)
