"""The feature set `mfcc`: a corpus's audio in one noise condition, beside its visual vectors."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from vsr_htk.features.arrays import AUDIO_LDA_PREFIX, select_by_prefix
from vsr_htk.features.audio import AudioFeatures, load_waveform
from vsr_htk.features.audio_pairing import count_frames, create_zeros
from vsr_htk.features.feature_set import VisualFeatures
from vsr_htk.features.inputs.audio_sources import AudioSource
from vsr_htk.features.mfcc import AudioFrames, MfccSettings, compute_audio_frames
from vsr_htk.features.noise import Noise
from vsr_htk.features.noise_settings import Snr
from vsr_htk.features.settings import AUDIO_STREAM, VIDEO_STREAM
from vsr_htk.runtime.cache import Cache, compute_cache_key
from vsr_htk.runtime.workers import Workers


class Mixture(NamedTuple):
    """The utterance `id` with `noise` at `snr`. Each `copy_index` has another excerpt of it."""

    id: str
    snr: Snr = "clean"
    noise: Noise | None = None
    copy_index: int = 0


class _AudioInput(NamedTuple):
    source: AudioSource
    mixture: Mixture
    frame_count: int
    cache_key: str


@dataclass(frozen=True, eq=False)
class StreamFeatures(VisualFeatures):
    """Vectors that hold the visual columns, if there are any, and then the MFCCs."""

    load_audio_frames: Callable[[str], AudioFrames] = field(kw_only=True)
    """Returns the frames of an utterance's audio with its noise, before any LDA."""
    audio_keys: Mapping[str, str] = field(kw_only=True)
    """The cache keys of those frames, for the utterances that have audio."""


def combine_streams(
    visual: VisualFeatures, audio: AudioFeatures, mixtures: Mapping[str, Mixture], workers: Workers
) -> StreamFeatures:
    """Return the vectors of each of `mixtures`, under its key. A missing stream is zeros."""
    frontend, cache = visual.frontend, visual.tracks.cache
    settings, rate = frontend.settings.mfcc, frontend.vector_rate
    # Hashing the settings and arrays once is faster than for each of thousands of mixtures.
    settings_key = compute_cache_key(settings, rate)
    lda_key = compute_cache_key(select_by_prefix(AUDIO_LDA_PREFIX, frontend.arrays))
    frame_counts, start_times, keys, missing_streams, inputs = {}, {}, {}, {}, {}
    for name, mixture in mixtures.items():
        id_, snr, noise, copy_index = mixture
        if id_ in visual.frame_counts:
            frame_counts[name], start_times[name] = (
                visual.frame_counts[id_],
                visual.start_times[id_],
            )
        else:
            frame_counts[name] = count_frames(audio, id_, frontend)
            start_times[name], missing_streams[name] = audio.start_times[id_], VIDEO_STREAM
        audio_key = None
        if source := audio.sources.get(id_):
            condition = noise and snr != "clean" and (noise.cache_key, snr, copy_index)
            audio_key = compute_cache_key(
                audio.cache_keys[id_], settings_key, frame_counts[name], condition or None
            )
            inputs[name] = _AudioInput(source, mixture, frame_counts[name], audio_key)
        else:
            missing_streams[name] = AUDIO_STREAM
        keys[name] = compute_cache_key(
            visual.cache_keys.get(id_), visual.dimension, audio_key, lda_key
        )

    load_frames = partial(_load_frames, cache, settings, rate)
    pending = [x for x in inputs.values() if not cache.get_path("mfccs", x.cache_key).exists()]
    workers.map(partial(_store_frames, cache, settings, rate), pending, "Computing MFCCs")

    def load_vectors(name: str) -> np.ndarray:
        id_, frame_count = mixtures[name].id, frame_counts[name]
        if missing_streams.get(name) == VIDEO_STREAM:
            visual_vectors = create_zeros(visual.dimension, frame_count)
        else:
            visual_vectors = visual.load_vectors(id_)
        if name not in inputs:
            return np.hstack([visual_vectors, create_zeros(settings.dimension, frame_count)])
        return np.hstack(
            [visual_vectors, frontend.project_audio(load_frames(inputs[name]).vectors)]
        )

    widths = {VIDEO_STREAM: visual.dimension, AUDIO_STREAM: settings.dimension}
    combined = replace(
        visual,
        dimension=sum(widths.values()),
        frame_counts=frame_counts,
        start_times=start_times,
        cache_keys=keys,
        load_vectors=load_vectors,
        stream_widths={name: width for name, width in widths.items() if width},
        missing_streams=missing_streams,
    )
    return StreamFeatures(
        **vars(combined),
        load_audio_frames=lambda name: load_frames(inputs[name]),
        audio_keys={name: each.cache_key for name, each in inputs.items()},
    )


def _load_frames(
    cache: Cache, settings: MfccSettings, rate: float, audio_input: _AudioInput
) -> AudioFrames:
    source, (_, snr, noise, copy_index), frame_count, key = audio_input

    def compute_entry() -> dict[str, np.ndarray]:
        waveform = load_waveform(cache, source)
        if noise is None or isinstance(snr, str):
            samples, is_recorded = waveform.samples, waveform.is_recorded
            frames = compute_audio_frames(samples, is_recorded, settings, frame_count, rate)
        else:
            samples = noise.add_to(waveform, snr, (source.file.cache_key, copy_index))
            frames = compute_audio_frames(samples, None, settings, frame_count, rate)
        return frames._asdict()

    return AudioFrames(**cache.get_or_compute("mfccs", key, compute_entry))


def _store_frames(
    cache: Cache, settings: MfccSettings, rate: float, audio_input: _AudioInput
) -> None:
    _load_frames(cache, settings, rate, audio_input)
