"""The streams and the audio weight with which an utterance of unknown SNR is decoded."""

from collections.abc import Collection, Sequence

import numpy as np

from vsr_htk.features.settings import AUDIO_STREAM, VIDEO_STREAM, FeatureSettings
from vsr_htk.storage.model_file import SearchHeader
from vsr_htk.storage.results import SnrWeight, StreamUsage
from vsr_htk.transcription.frame_weights import append_audio_weights
from vsr_htk.transcription.streaming_decoder import StreamingDecoder
from vsr_htk.utils.errors import UsageError

MIN_SNR, MAX_SNR = -20.0, 60.0  # The range of estimates, in dB.
_CLEAN_SNR = 30.0  # From this SNR on, the weight of clean audio applies.
_SMOOTHING_SECONDS = 0.1
_FLOOR_PERCENTILE = 10
# The mean power of babble is less than this multiple of its floor.
_MAX_NOISE_TO_FLOOR_RATIO = 3.0


def list_model_streams(
    settings: FeatureSettings, search: SearchHeader, only_stream: str | None = None
) -> list[str]:
    """Return the streams that a search may read: all that it was tested with, or `only_stream`."""
    streams = list(settings.stream_widths)
    if only_stream:
        if only_stream not in streams:
            raise UsageError(f"stream={only_stream}: the model has only {' and '.join(streams)}")
        if len(streams) > 1 and search.audio_weight is None:
            raise UsageError(f"stream={only_stream}: the model's streams are concatenated")
        return [only_stream]
    if search.audio_weight in (0, 1) and not search.weights_by_snr:
        return [AUDIO_STREAM if search.audio_weight else VIDEO_STREAM]
    return streams


def select_streams(
    decoder: StreamingDecoder,
    vectors: np.ndarray,
    log_energies: np.ndarray | None,
    streams: Collection[str],
) -> StreamUsage:
    """Weight the available `streams` of `vectors`, of shape (frame_count, dimension).

    A first pass finds the speech, from the lips if they are available. `log_energies`, of shape
    (frame_count,), is needed if `streams` has the audio.
    """
    models, has_video, snr = decoder.models, VIDEO_STREAM in streams, None
    search, weight = models.parameters, float(not has_video)
    if AUDIO_STREAM in streams:
        assert log_energies is not None
        is_speech = np.zeros(len(vectors), bool)
        for word in decoder.find_best_path(append_audio_weights(models, vectors, weight)):
            is_speech[word.start : word.end] = bool(word.speech_segments)
        snr = round(estimate_snr(log_energies, is_speech, models.frame_period), 1)
    if search.audio_weight is None:
        return StreamUsage(streams=list(streams), snr=snr, audio_weight=None)
    if has_video and snr is not None:
        weight = round(interpolate_weight(search.weights_by_snr, search.audio_weight, snr), 3)
    used_streams = [VIDEO_STREAM] * (weight < 1) + [AUDIO_STREAM] * (weight > 0)
    return StreamUsage(streams=used_streams, snr=snr, audio_weight=weight)


def estimate_snr(log_energies: np.ndarray, is_speech: np.ndarray, frame_period: float) -> float:
    """Return the SNR in dB, from the power of the frames in speech and of those outside it.

    The quietest frames bound the noise, in case `is_speech` misses speech or leaves no pause.
    """
    powers = np.exp(log_energies.astype(float) - log_energies.max())
    length = min(max(round(_SMOOTHING_SECONDS / frame_period), 1), len(powers))
    smoothed = np.convolve(powers, np.ones(length) / length, "valid")
    noise = floor = np.percentile(smoothed, _FLOOR_PERCENTILE)
    if np.count_nonzero(~is_speech) >= length:
        noise = min(powers[~is_speech].mean(), _MAX_NOISE_TO_FLOOR_RATIO * floor)
    total = max(powers[is_speech].mean() if is_speech.any() else 0, powers.mean())
    ratio = np.clip(total / noise - 1, 10 ** (MIN_SNR / 10), 10 ** (MAX_SNR / 10))
    return float(10 * np.log10(ratio))


def interpolate_weight(rows: Sequence[SnrWeight], default_weight: float, snr: float) -> float:
    """Return the audio weight at `snr`. It falls to 0 at `MIN_SNR`, where no speech is audible."""
    weights = {row.snr: row.audio_weight for row in rows if not isinstance(row.snr, str)}
    for row in rows:
        if isinstance(row.snr, str):
            weights[max([_CLEAN_SNR, *(each + 10 for each in weights)])] = row.audio_weight
    weights = {MIN_SNR: 0.0} | (weights if len(rows) > 1 else {0.0: default_weight})
    snrs = sorted(weights)
    return float(np.interp(snr, snrs, [weights[each] for each in snrs]))
