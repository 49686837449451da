"""The one list of stages, which `train`, `sweep`, `validate` and `audit` all read."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from vsr_htk.config.schema import Recipe
from vsr_htk.corpus.skips import LENGTH_STAGE, label_skips
from vsr_htk.features.audio import extract_audio_features
from vsr_htk.features.inputs.timeline import convert_to_utterance_times
from vsr_htk.pipeline import limits, previews
from vsr_htk.pipeline.audio_stages import add_audio_stream, tune_weights_by_snr
from vsr_htk.pipeline.feature_stages import (
    compute_features,
    train_feature_transform,
    validate_videos,
)
from vsr_htk.pipeline.label_stages import check_labels, read_labels, uses_given_labels
from vsr_htk.pipeline.leak_check import check_leaks
from vsr_htk.pipeline.run_state import RunContext, RunState, StageResult
from vsr_htk.pipeline.speech_stages import check_audio, find_speech
from vsr_htk.plan.audio_alignment import align_audio
from vsr_htk.plan.htk_settings import HtkSettings
from vsr_htk.plan.htk_setup import load_htk_setup
from vsr_htk.plan.settings import HmmSettings
from vsr_htk.plan.steps import Plan
from vsr_htk.plan.trainer import (
    AcousticModelTrainer,
    count_transcript_states,
    find_short_utterances,
)
from vsr_htk.storage.plan_file import record_executed_plan
from vsr_htk.storage.run_files import AUDIO_DIRECTORY, BOOTSTRAP_DIRECTORY, HTK_DIRECTORY
from vsr_htk.utils.messages import raise_errors

StageFunction = Callable[[RunContext, RunState], StageResult]


@dataclass(frozen=True)
class Stage:
    name: str
    run: StageFunction
    sections: tuple[str, ...]
    """The recipe keys that it reads. Sweep cells that agree on them share its results."""
    is_used: Callable[[Recipe], bool] = lambda recipe: True
    validate: StageFunction | None = None
    """For `validate`: finds the same skips as `run`, without training."""
    preview: Callable[[Recipe], Plan[object]] | None = None
    """For `audit`: its HTK steps, without data."""
    directory: str | None = None
    """The work directory of those steps."""
    timer: str | None = None
    """The key of `seconds` in results.json that gets its wall time."""


def _convert_label_times(context: RunContext, state: RunState) -> StageResult:
    start_times = state.features.start_times if state.features else {}
    utterances = context.dataset.utterances.values()
    alignments = convert_to_utterance_times(state.alignments, utterances, start_times)
    return StageResult(replace(state, alignments=alignments))


def _align_audio(context: RunContext, state: RunState) -> StageResult:
    directory, settings = context.directory / AUDIO_DIRECTORY, context.recipe.timed_labels
    frame_rate = context.recipe.features.locator.folder_rate
    result = align_audio(
        directory, context.resources, context.dataset, settings, state.features, frame_rate
    )
    if result.executor:
        record_executed_plan(result.executor)
    state = replace(state, alignments=result.alignments, start_times=result.start_times)
    return StageResult(replace(state, unaligned=result.unaligned))


def _validate_audio(context: RunContext, state: RunState) -> StageResult:
    utterances, resources = list(context.dataset.utterances.values()), context.resources
    frame_rate = context.recipe.features.locator.folder_rate
    audio = extract_audio_features(
        utterances, resources.cache, resources.workers, state.features, frame_rate
    )
    return StageResult(replace(state, unaligned=audio.skip_reasons))


def _check_lengths(context: RunContext, state: RunState) -> StageResult:
    if state.features is None:  # `validate` continues after the features stage has failed.
        return StageResult(state)
    features, hmm, engine = state.features, context.recipe.hmm, context.resources.engine.name
    raise_errors(
        [
            *limits.check_vector_limits(None, 1 / features.frame_period, engine),
            *limits.check_trellis_limit(
                count_transcript_states(context.dataset, hmm), features, engine
            ),
        ]
    )
    reasons = find_short_utterances(context.dataset, hmm, features)
    return StageResult(state, label_skips(LENGTH_STAGE, reasons), ("train",))


def _train_bootstrap(context: RunContext, state: RunState) -> StageResult:
    hmm = context.recipe.build_bootstrap_hmm()
    trainer = _create_trainer(context, state, BOOTSTRAP_DIRECTORY, hmm, ["train"])
    models, skipped = trainer.train_models(context.recipe.first_start)
    state = replace(state, bootstrap_alignments=trainer.align_sets(models, ["train"]))
    record_executed_plan(trainer.executor)
    state = _add_seconds(state, "hmm", sum(trainer.executor.step_seconds.values()))
    return StageResult(state, skipped, ("train",))


def _train_models(context: RunContext, state: RunState) -> StageResult:
    trainer = _create_trainer(
        context, state, HTK_DIRECTORY, context.recipe.hmm, context.dataset.sets
    )
    models, skipped = trainer.train_models(context.recipe.final_start)
    skipped = {id_: skip for id_, skip in skipped.items() if id_ not in state.training_copies}
    return StageResult(replace(state, trainer=trainer, models=models), skipped, ("train",))


def _decode_sets(context: RunContext, state: RunState) -> StageResult:
    trainer = state.get_trainer()
    assert state.models is not None
    state = replace(state, systems=trainer.decode_sets(state.models, context.recipe.decode))
    if context.recipe.tunes_stream_weights:
        state = tune_weights_by_snr(context, state)
    record_executed_plan(trainer.executor)
    return StageResult(_add_seconds(state, "hmm", sum(trainer.executor.step_seconds.values())))


AUDIO_ALIGNMENT = Stage(
    "audio_alignment",
    _align_audio,
    ("timed_labels",),
    is_used=lambda recipe: recipe.timed_labels.source == "audio",
    validate=_validate_audio,
    preview=previews.preview_audio_alignment,
    directory=AUDIO_DIRECTORY,
    timer="audio",
)
AUDIO_STREAM_STAGE = Stage(
    "audio_stream",
    add_audio_stream,
    ("features", "noise.kind", "noise.train_snrs", "noise.talkers", "noise.seed"),
    is_used=lambda recipe: recipe.features.uses_audio,
    timer="features",
)
PREPARATION_STAGES = (
    Stage(
        "label_file",
        read_labels,
        ("timed_labels",),
        is_used=uses_given_labels,
        validate=read_labels,
    ),
    Stage("features", compute_features, ("features",), validate=validate_videos, timer="features"),
    Stage(
        "label_times",
        _convert_label_times,
        ("timed_labels",),
        is_used=uses_given_labels,
        validate=_convert_label_times,
    ),
    Stage(
        "leaks",
        check_leaks,
        ("features",),
        is_used=lambda recipe: not recipe.split.resubstitution,
        validate=check_leaks,
    ),
    Stage(
        "timed_labels",
        check_labels,
        ("timed_labels",),
        is_used=uses_given_labels,
        validate=check_labels,
    ),
    Stage(
        "audio_check",
        check_audio,
        ("timed_labels",),
        is_used=lambda recipe: recipe.starts_from_speech and not recipe.features.uses_audio,
        validate=check_audio,
        timer="features",
    ),
    AUDIO_ALIGNMENT,
)
"""These read the corpus's files. Their results are in the cache."""
TRAINING_STAGES = (
    Stage(LENGTH_STAGE, _check_lengths, ("hmm",), validate=_check_lengths),
    Stage(
        "speech_activity",
        find_speech,
        ("hmm",),
        is_used=lambda recipe: recipe.starts_from_speech,
        timer="features",
    ),
    Stage(
        "bootstrap",
        _train_bootstrap,
        ("bootstrap", "hmm"),
        is_used=lambda recipe: recipe.needs_bootstrap,
        preview=previews.preview_bootstrap,
        directory=BOOTSTRAP_DIRECTORY,
    ),
    Stage(
        "learned_features",
        train_feature_transform,
        ("features",),
        is_used=lambda recipe: recipe.features.needs_alignments,
        timer="features",
    ),
    AUDIO_STREAM_STAGE,
    Stage(
        "training",
        _train_models,
        ("hmm", "htk"),
        preview=previews.preview_training,
        directory=HTK_DIRECTORY,
    ),
)
DECODING_STAGES = (
    Stage(
        "decoding",
        _decode_sets,
        ("decode", "noise"),
        preview=previews.preview_decoding,
        directory=HTK_DIRECTORY,
    ),
)
STAGES = (*PREPARATION_STAGES, *TRAINING_STAGES, *DECODING_STAGES)


def select_stages(recipe: Recipe, stages: Iterable[Stage] = STAGES) -> list[Stage]:
    return [stage for stage in stages if stage.is_used(recipe)]


def run_stages(stages: Iterable[Stage], context: RunContext, state: RunState) -> RunState:
    """Run `stages` in order. Raise VsrError as soon as their skips exceed `skipping.limit`."""
    for stage in stages:
        start_time = time.perf_counter()
        state, skipped, subsets = stage.run(context, state)
        if stage.timer:
            state = _add_seconds(state, stage.timer, time.perf_counter() - start_time)
        context.dataset.skips.add_skips(skipped, subsets)
        context.dataset.skips.check_limit()
    return state


def _create_trainer(
    context: RunContext, state: RunState, directory: str, hmm: HmmSettings, subsets: Iterable[str]
) -> AcousticModelTrainer:
    dataset = context.dataset
    is_final = directory == HTK_DIRECTORY
    setup = context.setup if is_final else load_htk_setup(HtkSettings(), hmm)
    ids = {subset: [each.id for each in dataset.get_usable(subset)] for subset in subsets}
    alignments = dict(state.alignments or state.initial_segments)
    if copies := state.training_copies:
        ids["train"] += copies
        alignments |= {name: alignments[id_] for name, id_ in copies.items() if id_ in alignments}
        transcripts = {name: dataset.transcripts[id_] for name, id_ in copies.items()}
        utterances = {name: dataset.utterances[id_] for name, id_ in copies.items()}
        dataset = replace(
            dataset,
            utterances=dataset.utterances | utterances,
            sets=dataset.sets | {"train": [*dataset.sets["train"], *copies]},
            transcripts=dataset.transcripts | transcripts,
        )
    return AcousticModelTrainer(
        context.directory / directory,
        context.resources,
        dataset,
        state.get_features(),
        hmm,
        ids,
        alignments,
        context.recipe.decode.phones.score_silence,
        setup,
    )


def _add_seconds(state: RunState, timer: str, seconds: float) -> RunState:
    return replace(state, seconds={**state.seconds, timer: state.seconds.get(timer, 0) + seconds})
