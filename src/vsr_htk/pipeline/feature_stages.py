"""The stages that compute the visual features, and learn a transform of them."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from vsr_htk.corpus.skips import label_skips
from vsr_htk.corpus.timed_labels import Alignments
from vsr_htk.corpus.utterance import Utterance
from vsr_htk.features.extract import extract_features
from vsr_htk.features.settings import FeatureSettings
from vsr_htk.pipeline.audio_stages import read_audio
from vsr_htk.pipeline.run_state import RunContext, RunState, StageResult


def compute_features(context: RunContext, state: RunState) -> StageResult:
    dataset = context.dataset
    train_ids = [utterance.id for utterance in dataset.get_usable("train")]
    return _read_streams(context, state, dataset.get_usable(), train_ids, context.recipe.features)


def validate_videos(context: RunContext, state: RunState) -> StageResult:
    """Every utterance counts as training, so that one unusable set hides no other set's errors."""
    utterances = context.dataset.utterances
    settings = context.recipe.features.reduce_for_validation()
    return _read_streams(context, state, list(utterances.values()), utterances, settings)


def _read_streams(
    context: RunContext,
    state: RunState,
    utterances: Sequence[Utterance],
    train_ids: Collection[str],
    settings: FeatureSettings,
) -> StageResult:
    if not settings.visual_sets:
        return read_audio(context, state, utterances, None)
    resources = context.resources
    features = extract_features(utterances, train_ids, settings, resources.cache, resources.workers)
    if settings.uses_audio:
        return read_audio(context, state, utterances, features)
    return StageResult(
        replace(state, features=features), label_skips("features", features.skip_reasons)
    )


def train_feature_transform(context: RunContext, state: RunState) -> StageResult:
    from vsr_htk.features.learn import learn_features

    source = state.bootstrap_alignments or state.alignments
    train_ids = (utterance.id for utterance in context.dataset.get_usable("train"))
    targets: Alignments = {id_: source[id_] for id_ in train_ids if id_ in source}
    resources, settings = context.resources, context.recipe.features
    features = learn_features(
        state.get_features(), targets, settings, resources.cache, resources.workers
    )
    # Without other times, these are a better start for the final models than a flat one.
    state = replace(state, features=features, alignments=state.alignments or targets)
    return StageResult(state, label_skips("features", features.skip_reasons))
