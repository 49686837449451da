"""The stages that read timed labels from a file or the corpus, and check them against the video."""

from dataclasses import replace
from pathlib import Path

from vsr_htk.config.schema import Recipe
from vsr_htk.corpus.label_checks import find_label_mismatches
from vsr_htk.corpus.skips import label_skips
from vsr_htk.corpus.timed_labels import read_corpus_labels, read_timed_labels
from vsr_htk.pipeline.run_state import RunContext, RunState, StageResult


def uses_given_labels(recipe: Recipe) -> bool:
    source = recipe.timed_labels.source
    return isinstance(source, Path) or source == "corpus"


def read_labels(context: RunContext, state: RunState) -> StageResult:
    source = context.recipe.timed_labels.source
    if isinstance(source, Path):
        alignments, unaligned = read_timed_labels(source, context.dataset)
    else:
        alignments, unaligned = read_corpus_labels(context.dataset)
    return StageResult(replace(state, alignments=alignments, unaligned=unaligned))


def check_labels(context: RunContext, state: RunState) -> StageResult:
    """Skip the training utterances whose labels contradict their video or transcript."""
    if (features := state.features) is None:  # `validate` continues after a stage has failed.
        return StageResult(state)
    durations = {id_: count * features.frame_period for id_, count in features.frame_counts.items()}
    source = str(context.recipe.timed_labels.source)
    reasons = find_label_mismatches(source, state.alignments, context.dataset, durations)
    alignments = {id_: labels for id_, labels in state.alignments.items() if id_ not in reasons}
    skipped = label_skips("timed_labels", reasons)
    return StageResult(replace(state, alignments=alignments), skipped, ("train",))
