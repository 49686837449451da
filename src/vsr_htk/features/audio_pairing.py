"""Which utterances of an audio or audio-visual system can be used, and with which streams."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from vsr_htk.corpus.utterance import Utterance
from vsr_htk.features.audio import AudioFeatures, extract_audio_features
from vsr_htk.features.feature_set import VectorLoader, VisualFeatures
from vsr_htk.features.frontend import Frontend
from vsr_htk.features.inputs.sources import Source
from vsr_htk.features.inputs.track_cache import MouthTrackCache
from vsr_htk.features.settings import AUDIO_STREAM, VIDEO_STREAM, FeatureSettings
from vsr_htk.runtime.cache import Cache
from vsr_htk.runtime.workers import Workers


def pair_with_audio(
    utterances: Sequence[Utterance],
    train_ids: Collection[str],
    visual: VisualFeatures,
    standalone_streams: Collection[str],
    workers: Workers,
) -> tuple[VisualFeatures, AudioFeatures]:
    """Read the audio, and return `visual` with the skips and warnings of both streams.

    A training utterance needs both. Any other may have only one of `standalone_streams`.
    """
    settings = visual.frontend.settings
    audio = extract_audio_features(
        *(utterances, visual.tracks.cache, workers, visual, settings.locator.folder_rate),
        video_ids=visual.frame_counts if settings.needs_video else (),
        keeps_samples=True,
    )
    skip_reasons, warnings = {}, dict(visual.video_warnings)
    for id_ in (utterance.id for utterance in utterances):
        video_error, audio_error = visual.skip_reasons.get(id_), audio.skip_reasons.get(id_)
        if not (error := video_error or audio_error):
            continue
        stream = AUDIO_STREAM if video_error else VIDEO_STREAM
        if (video_error and audio_error) or id_ in train_ids or stream not in standalone_streams:
            skip_reasons[id_] = error
            warnings.pop(id_, None)
        else:
            messages = (warnings.get(id_), f"recognised from {stream} alone: {error}")
            warnings[id_] = "; ".join(filter(None, messages))
    return replace(visual, skip_reasons=skip_reasons, video_warnings=warnings), audio


def read_audio_alone(
    utterances: Sequence[Utterance], settings: FeatureSettings, cache: Cache, workers: Workers
) -> tuple[VisualFeatures, AudioFeatures]:
    """Read the audio of a system without a visual set, whose visual vectors have dimension 0."""
    audio = extract_audio_features(utterances, cache, workers, video_ids=(), keeps_samples=True)
    frontend = Frontend(settings, 25.0, (settings.region.width, settings.region.height))
    frame_counts = {id_: count_frames(audio, id_, frontend) for id_ in audio.frame_counts}
    visual = VisualFeatures(
        frame_period=frontend.frame_period,
        dimension=0,
        frame_counts=frame_counts,
        start_times=audio.start_times,
        cache_keys=audio.cache_keys,
        skip_reasons=audio.skip_reasons,
        load_vectors=VectorLoader(partial(create_zeros, 0), frame_counts),
        frontend=frontend,
        tracks=MouthTrackCache(settings.tracking_settings, None, {}, cache),
        sources={
            each.id: Source(each.id, each.speaker, None, None, audio.sources[each.id].file)
            for each in utterances
            if each.id in audio.sources
        },
        tracking_counts={},
    )
    return visual, audio


def count_frames(audio: AudioFeatures, utterance_id: str, frontend: Frontend) -> int:
    """Return the number of `frontend`'s vectors that the utterance's audio spans."""
    duration = audio.frame_counts[utterance_id] * audio.frame_period
    return max(round(duration * frontend.vector_rate), 1)


def create_zeros(dimension: int, frame_count: int) -> np.ndarray:
    return np.zeros((frame_count, dimension), np.float32)
