"""The stages of a recipe with the feature set `mfcc`: noise, and stream weights by SNR."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from vsr_htk.corpus.skips import label_skips
from vsr_htk.corpus.utterance import Utterance
from vsr_htk.features.arrays import BABBLE_ARRAY
from vsr_htk.features.audio_lda import fit_audio_lda
from vsr_htk.features.audio_pairing import pair_with_audio, read_audio_alone
from vsr_htk.features.audio_stream import Mixture, combine_streams
from vsr_htk.features.feature_set import VisualFeatures
from vsr_htk.features.noise import Noise, load_babble, read_noise_halves
from vsr_htk.features.noise_settings import CLEAN, Snr
from vsr_htk.pipeline.run_state import RunContext, RunState, StageResult
from vsr_htk.pipeline.tuning_conditions import fix_search_parameters, list_tuning_conditions
from vsr_htk.storage.results import SnrWeight
from vsr_htk.utils.errors import VsrError


def read_audio(
    context: RunContext,
    state: RunState,
    utterances: Sequence[Utterance],
    visual: VisualFeatures | None,
) -> StageResult:
    """Finish the features stage. `visual` is None if the recipe has no visual set."""
    recipe, resources = context.recipe, context.resources
    if visual:
        train_ids = set(context.dataset.sets["train"])
        visual, audio = pair_with_audio(
            utterances, train_ids, visual, recipe.standalone_streams, resources.workers
        )
    else:
        visual, audio = read_audio_alone(
            utterances, recipe.features, resources.cache, resources.workers
        )
    state = replace(state, features=visual, audio=audio)
    return StageResult(state, label_skips("features", visual.skip_reasons))


def add_audio_stream(context: RunContext, state: RunState) -> StageResult:
    """Append the MFCCs: at each of `noise.train_snrs` in train, and at `noise.snr` elsewhere."""
    dataset, settings = context.dataset, context.recipe.noise
    visual, noise = state.get_features(), _load_held_out_noise(context, state)
    if settings.kind == "babble" and noise.recording is not None:
        frontend = visual.frontend.add_arrays({BABBLE_ARRAY: noise.recording})
        visual = replace(visual, frontend=frontend)
    mixtures = _list_mixtures(dataset.get_usable("dev", "test"), settings.snr, noise)
    copies: dict[str, str] = {}
    for id_, train_noise in _assign_training_noise(context, state).items():
        for index, snr in enumerate(settings.train_snrs):
            name = f"{id_}/copy{index}" if index else id_
            if index and name in dataset.transcripts:
                raise VsrError(f"noise.train_snrs: the corpus already has the id {name}")
            mixtures[name] = Mixture(id_, snr, train_noise, index)
            copies |= {name: id_} if index else {}
    audio, workers = state.get_audio(), context.resources.workers
    if context.recipe.features.mfcc.lda_dimension:
        train_ids = {each.id for each in dataset.get_usable("train")} & state.alignments.keys()
        labelled = {name: each for name, each in mixtures.items() if each.id in train_ids}
        arrays = fit_audio_lda(
            combine_streams(visual, audio, labelled, workers),
            {name: state.alignments[each.id] for name, each in labelled.items()},
        )
        visual = replace(visual, frontend=visual.frontend.add_arrays(arrays))
    features = combine_streams(visual, audio, mixtures, workers)
    return StageResult(replace(state, features=features, visual=visual, training_copies=copies))


def tune_weights_by_snr(context: RunContext, state: RunState) -> RunState:
    """Decode dev at each of `noise.tuning_snrs`, with the penalty and scale that were chosen."""
    utterances, settings = context.dataset.get_usable("dev"), context.recipe.noise
    if not utterances:
        return state
    models, visual = state.models, state.visual
    assert models is not None and visual is not None
    trainer, noise = state.get_trainer(), _load_held_out_noise(context, state)
    decode = fix_search_parameters(context.recipe.decode, state.systems)
    chosen = {settings.snr: {task: system.parameters for task, system in state.systems.items()}}
    for name, snr in list_tuning_conditions(context.recipe).items():
        mixtures = _list_mixtures(utterances, snr, noise)
        features = combine_streams(visual, state.get_audio(), mixtures, context.resources.workers)
        chosen[snr] = trainer.decode_condition(name, features, models, decode, ("dev",)).parameters
    snrs = sorted(chosen, key=lambda snr: -math.inf if isinstance(snr, str) else -snr)
    weights = {
        task: [
            SnrWeight(snr=snr, audio_weight=float(chosen[snr][task].audio_weight or 0))
            for snr in snrs
        ]
        for task in state.systems
    }
    return replace(state, audio_weights=weights)


def _list_mixtures(utterances: Iterable[Utterance], snr: Snr, noise: Noise) -> dict[str, Mixture]:
    return {utterance.id: Mixture(utterance.id, snr, noise) for utterance in utterances}


def _load_held_out_noise(context: RunContext, state: RunState) -> Noise:
    settings = context.recipe.noise
    if settings.kind == "babble":
        return _load_babble(context, state, context.dataset.get_usable("train"))
    is_file = isinstance(settings.kind, Path)
    return Noise(read_noise_halves(Path(settings.kind))[1] if is_file else None, settings.seed)


def _assign_training_noise(context: RunContext, state: RunState) -> dict[str, Noise | None]:
    """Return each training utterance's noise. Its babble comes from the other half of the set."""
    settings, utterances = context.recipe.noise, context.dataset.get_usable("train")
    noises: list[Noise | None]
    if set(settings.train_snrs) == {CLEAN}:
        noises = [None]
    elif settings.kind == "white":
        noises = [Noise(None, settings.seed)]
    elif isinstance(settings.kind, Path):
        noises = [Noise(read_noise_halves(settings.kind)[0], settings.seed)]
    elif len(utterances) < 2:
        raise VsrError("noise.train_snrs: babble needs at least 2 training utterances")
    else:
        noises = [_load_babble(context, state, utterances[first::2]) for first in (1, 0)]
    return {each.id: noises[index % len(noises)] for index, each in enumerate(utterances)}


def _load_babble(context: RunContext, state: RunState, utterances: Iterable[Utterance]) -> Noise:
    settings, sources = context.recipe.noise, state.get_audio().sources
    talkers = [sources[utterance.id] for utterance in utterances]
    samples = load_babble(context.resources.cache, talkers, settings.talkers, settings.seed)
    return Noise(samples, settings.seed)
