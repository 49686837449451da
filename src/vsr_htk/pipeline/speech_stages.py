"""The stages that find each training utterance's speech region, when there are no timed labels."""

from collections.abc import Sequence
from dataclasses import replace

from vsr_htk.corpus.utterance import Utterance
from vsr_htk.features.audio import AudioFeatures, extract_audio_features
from vsr_htk.pipeline.run_state import RunContext, RunState, StageResult
from vsr_htk.plan.initial_segments import segment_training_set


def check_audio(context: RunContext, state: RunState) -> StageResult:
    """Name each utterance whose audio does not fit its video."""
    if not (features := state.features):  # `validate` continues after the features stage fails.
        return StageResult(state)
    warnings = dict(features.video_warnings)
    for id_, reason in _extract_audio(
        context, state, context.dataset.get_usable()
    ).mismatches.items():
        messages = (warnings.get(id_), f"its audio is not used: {reason}")
        warnings[id_] = "; ".join(filter(None, messages))
    return StageResult(replace(state, features=replace(features, video_warnings=warnings)))


def find_speech(context: RunContext, state: RunState) -> StageResult:
    dataset, hmm = context.dataset, context.recipe.hmm
    audio = state.audio or _extract_audio(context, state, dataset.get_usable("train"))
    segments = segment_training_set(
        context.resources.cache, dataset, audio, state.get_features(), hmm.optional_silence
    )
    return StageResult(replace(state, initial_segments=segments))


def _extract_audio(
    context: RunContext, state: RunState, utterances: Sequence[Utterance]
) -> AudioFeatures:
    resources, visual = context.resources, state.get_features()
    return extract_audio_features(
        [each for each in utterances if each.audio and each.id in visual.frame_counts],
        resources.cache,
        resources.workers,
        visual,
        context.recipe.features.locator.folder_rate,
    )
