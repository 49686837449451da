"""Statements that qualify a run's scores: resubstitution, model size and unused training data."""

from collections.abc import Iterator
from pathlib import PurePath
from typing import TYPE_CHECKING

from vsr_htk.analysis.resubstitution import RESUBSTITUTION_LABEL
from vsr_htk.utils.messages import format_truncated_list

if TYPE_CHECKING:
    from vsr_htk.analysis.outcome import Analysis
    from vsr_htk.storage.results import ModelSize, RunResults

SYNTHETIC_SCORES = "The data is synthetic: these scores say nothing about real speech."
THIS_RUN = "this run scored its training data"
SOME_CELLS = "cells of this sweep scored their training data"
_OTHER_RUN = "the other run scored its training data"
_BOTH_RUNS = "both runs scored their training data"
_SET_DESCRIPTIONS = {
    "train": "training data",
    "dev": "dev set, on which it was tuned",
    "adaptation": "adaptation data",
}

# Each decision tree has at least one leaf, and a monophone system has exactly one per tree.
_MIN_STATES_PER_TREE = 1.25
_MIN_TRAINING_FRACTION = 0.9


def get_resubstitution_clause(analysis: Analysis) -> str:
    """Return which of the analysed and compared runs scored its training data, or ''."""
    if analysis.against_resubstitution:
        return _BOTH_RUNS if analysis.resubstitution else _OTHER_RUN
    return THIS_RUN if analysis.resubstitution else ""


def format_resubstitution_notice(clause: str) -> str:
    """Return the first line of a summary or page, or '' if `clause` is empty."""
    return clause and (
        f"{RESUBSTITUTION_LABEL}: {clause}. "
        "Scores on training data do not estimate performance on unseen data."
    )


def compute_training_fraction(results: RunResults) -> float | None:
    """Return the fraction of the training utterances that were used, or None if there are none."""
    if results.training_data_used:
        return results.training_data_used.utterances
    counts = results.utterances.get("train")
    return counts.used / counts.given if counts and counts.given else None


def format_training_usage(results: RunResults) -> str:
    """Return, for example, "53.4% of utterances, 48.0% of phonemes", or ''."""
    fraction, usage = compute_training_fraction(results), results.training_data_used
    if fraction is None:
        return ""
    return f"{fraction:.1%} of utterances" + (
        f", {usage.phonemes:.1%} of phonemes" if usage else ""
    )


def format_word_scores(wer: float | None, sentence_accuracy: float | None) -> str:
    """Return, for example, "word error rate 12.5%, sentence accuracy 40.0%"."""
    values = {"word error rate": wer, "sentence accuracy": sentence_accuracy}
    return ", ".join(f"{name} {value:.1f}%" for name, value in values.items() if value is not None)


def format_coverage(results: RunResults, subset: str) -> str:
    """Return, for example, "out-of-vocabulary rate 2.0%, perplexity 91.3", or ''."""
    coverage = results.language_model.sets.get(subset) if results.language_model else None
    if coverage is None or coverage.oov_rate is None:
        return ""
    perplexity = f", perplexity {coverage.perplexity:.1f}" if coverage.perplexity else ""
    return f"out-of-vocabulary rate {coverage.oov_rate:.1f}%{perplexity}"


def format_model_size(model: ModelSize) -> str:
    return f"{model.states} distinct states, {model.gaussians} Gaussians"


def collect_training_warnings(results: RunResults) -> list[str]:
    """Warn of evaluated training data, of tying that left few states, and of skipped data."""
    warnings = list(_describe_overlap(results))
    model = results.model
    if (
        model
        and model.trees
        and model.tied_states is not None
        and model.tied_states < _MIN_STATES_PER_TREE * model.trees
    ):
        warnings.append(
            f"Tying left the triphones almost monophones: {model.tied_states} states from "
            f"{model.trees} trees. Lower thresholds in hmm.tying, or more training data, give "
            "more states."
        )
    fraction = compute_training_fraction(results)
    if fraction is not None and fraction < _MIN_TRAINING_FRACTION:
        warnings.append(
            f"Much of the training set was skipped: {1 - fraction:.0%} of its utterances."
        )
    return warnings


def _describe_overlap(results: RunResults) -> Iterator[str]:
    if (pretraining := results.pretraining_overlap) and pretraining.utterances:
        yield (
            f"{len(pretraining.utterances)} of the {results.utterances['test'].given} test clips "
            "were in the network's pretraining data, so the scores overstate its performance on "
            f"new data: {format_truncated_list(pretraining.utterances)}."
        )
    if pretraining and pretraining.speakers:
        yield (
            "These test speakers were in the network's pretraining data, so their scores are not "
            f"those of unseen speakers: {format_truncated_list(pretraining.speakers)}."
        )
    overlaps = results.evaluation.overlap if results.evaluation else None
    for subset, overlap in (overlaps or {}).items():
        if overlap.utterances:
            yield (
                f"{len(overlap.utterances)} of the {results.utterances['test'].given} evaluated "
                f"clips were in the model's {_SET_DESCRIPTIONS.get(subset, subset)}, so the scores "
                f"overstate its performance on new data: "
                f"{format_truncated_list(overlap.utterances)}."
            )
        if overlap.speakers and subset == "train":
            yield (
                "The model's training data has speakers with the same names, so their scores are "
                f"speaker-dependent: {format_truncated_list(overlap.speakers)}."
            )


def format_audio(results: RunResults) -> str:
    """Return the noise of the dev and test audio, and the audio weights that were chosen."""
    audio = results.audio
    assert audio is not None
    parts = ["clean audio"]
    if not isinstance(audio.snr, str):
        parts = [f"{PurePath(audio.noise).name} at an SNR of {audio.snr:g} dB"]
    parts += [
        f"audio weight {chosen.audio_weight:g} for {task}"
        for task, chosen in results.chosen.items()
        if chosen.audio_weight is not None
    ]
    return "; ".join(parts)
