"""The audio stream in `evaluate`: its noise, and each utterance's weight from its estimated SNR."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median

from vsr_htk.corpus.utterance import Utterance
from vsr_htk.features.arrays import BABBLE_ARRAY
from vsr_htk.features.audio_pairing import pair_with_audio, read_audio_alone
from vsr_htk.features.audio_stream import Mixture, StreamFeatures, combine_streams
from vsr_htk.features.extract import apply_frontend
from vsr_htk.features.frontend import Frontend
from vsr_htk.features.noise import Noise, read_noise_halves
from vsr_htk.features.noise_settings import CLEAN, NoiseSettings, Snr
from vsr_htk.features.settings import AUDIO_STREAM
from vsr_htk.plan.decode_settings import Task
from vsr_htk.plan.resources import Resources
from vsr_htk.runtime.workers import Workers
from vsr_htk.storage.model_file import ModelFile
from vsr_htk.storage.results import StreamUsage
from vsr_htk.transcription.stream_selection import select_streams
from vsr_htk.transcription.streaming_decoder import StreamingDecoder
from vsr_htk.utils.errors import UsageError


def load_noise(settings: NoiseSettings, frontend: Frontend) -> Noise | None:
    """Return the noise of a run's dev and test sets. Babble comes from the model file."""
    if settings.snr == CLEAN:
        return None
    if isinstance(settings.kind, Path):
        return Noise(read_noise_halves(settings.kind)[1], settings.seed)
    if settings.kind == "white":
        return Noise(None, settings.seed)
    if BABBLE_ARRAY not in frontend.arrays:
        raise UsageError(
            "noise.kind=babble: the model holds no babble, because it was trained with another "
            "`noise.kind`; use `white` or an audio file"
        )
    return Noise(frontend.arrays[BABBLE_ARRAY], settings.seed)


def extract_stream_features(
    frontend: Frontend,
    utterances: Sequence[Utterance],
    resources: Resources,
    *,
    standalone_streams: Sequence[str],
    snr: Snr,
    noise: Noise | None,
) -> StreamFeatures:
    cache, workers = resources.cache, resources.workers
    if frontend.settings.visual_sets:
        visual = apply_frontend(utterances, frontend, cache, workers)
        visual, audio = pair_with_audio(utterances, (), visual, standalone_streams, workers)
    else:
        visual, audio = read_audio_alone(utterances, frontend.settings, cache, workers)
        visual = replace(visual, frontend=frontend)
    ids = (each.id for each in utterances if each.id not in visual.skip_reasons)
    return combine_streams(visual, audio, {id_: Mixture(id_, snr, noise) for id_ in ids}, workers)


def select_utterance_streams(
    model: ModelFile, task: Task, features: StreamFeatures, streams: Sequence[str], workers: Workers
) -> dict[str, StreamUsage]:
    """Choose as `transcribe` does: from the estimated SNR, never from `noise.snr`."""
    decoder = StreamingDecoder(model, task, features.frame_period)

    def select_for_utterance(id_: str) -> StreamUsage:
        available = [each for each in streams if each != features.missing_streams.get(id_)]
        has_audio = AUDIO_STREAM in available
        log_energies = features.load_audio_frames(id_).log_energies if has_audio else None
        return select_streams(decoder, features.load_vectors(id_), log_energies, available)

    ids = list(features.frame_counts)
    usages = workers.map(select_for_utterance, ids, "Estimate the SNR", threads=True)
    return dict(zip(ids, usages, strict=True))


def describe_stream_usage(usages: Sequence[StreamUsage]) -> str:
    names = [" and ".join(usage.streams) for usage in usages]
    text = ", ".join(f"{name} {names.count(name)}" for name in dict.fromkeys(names))
    if snrs := [usage.snr for usage in usages if usage.snr is not None]:
        text += f". The median estimated SNR is {median(snrs):.0f} dB"
    return f"Utterances by the streams that were used: {text}."
