"""Seeded additive noise: white, babble from training utterances, or a recording."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from vsr_htk.corpus.utterance import Span
from vsr_htk.features.audio import Waveform, load_waveform
from vsr_htk.features.inputs.audio_sources import AudioSource
from vsr_htk.features.inputs.sources import require_readable
from vsr_htk.features.mfcc import SAMPLE_RATE
from vsr_htk.runtime.cache import Cache, compute_cache_key
from vsr_htk.runtime.hashing import hash_values
from vsr_htk.utils.errors import InputError, VsrError
from vsr_htk.video.limits import MAX_VIDEO_SECONDS

_BABBLE_SECONDS = 30
_BABBLE_RMS = 2000  # As int16, which leaves 24 dB for peaks.
_MIN_FILE_SECONDS, _MAX_USED_FILE_SECONDS = 1.0, 240.0
# An excerpt with less than this fraction of its recording's power is a pause, not noise.
_MIN_EXCERPT_POWER = 0.01
_MAX_EXCERPT_DRAWS = 1000


@dataclass(frozen=True, eq=False)
class Noise:
    """A looped `recording` at `SAMPLE_RATE`, or white noise if that is None."""

    recording: np.ndarray | None
    seed: int

    @cached_property
    def cache_key(self) -> str:
        return compute_cache_key(self.recording, self.seed)

    def add_to(self, waveform: Waveform, snr: float, draw_key: object) -> np.ndarray:
        """Return the samples plus noise that is `snr` dB weaker over `waveform.speech`.

        The excerpt of the noise depends on `draw_key` and on `seed`, and not on `snr`.
        """
        samples, _, speech = waveform
        generator = np.random.default_rng(int(hash_values(self.seed, draw_key), 16))
        noise = self._draw_excerpt(len(samples), speech, generator)
        gain = np.sqrt(samples[speech].var() / noise[speech].var() / 10 ** (snr / 10))
        return (samples + gain * noise).astype(np.float32)

    @cached_property
    def _min_power(self) -> float:
        return 0.0 if self.recording is None else _MIN_EXCERPT_POWER * float(self.recording.var())

    def _draw_excerpt(
        self, sample_count: int, speech: slice, generator: np.random.Generator
    ) -> np.ndarray:
        if self.recording is None:
            return generator.standard_normal(sample_count)
        for offset in generator.integers(len(self.recording), size=_MAX_EXCERPT_DRAWS):
            excerpt = self.recording.take(offset + np.arange(sample_count), mode="wrap")
            if excerpt[speech].var() > self._min_power:
                return excerpt - excerpt.mean(dtype=float)
        raise VsrError("noise.kind: the recording is silent almost throughout")


def read_noise_halves(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Return the samples for training, and those for dev and test."""
    from vsr_htk.video.audio import open_audio

    with open_audio(require_readable(path), SAMPLE_RATE, MAX_VIDEO_SECONDS) as track:
        start, end = track.extent
        samples, _ = track.read_samples(Span(start, min(end, start + _MAX_USED_FILE_SECONDS)))
    if end - start < _MIN_FILE_SECONDS:
        raise InputError(path, f"lasts {end - start:.2f} s; the minimum is {_MIN_FILE_SECONDS} s")
    first, second = np.array_split(samples, 2)
    for name, half in (("first", first), ("second", second)):
        if not np.isfinite(half).all() or half.min() == half.max():
            raise InputError(path, f"its {name} half is silent or has non-finite samples")
    return first, second


def load_babble(
    cache: Cache, sources: Sequence[AudioSource], talker_count: int, seed: int
) -> np.ndarray:
    """Return int16 samples in which `talker_count` of `sources` speak at once, equally loud."""

    def mix_babble() -> dict[str, np.ndarray]:
        generator = np.random.default_rng(seed)
        order, sample_count = generator.permutation(len(sources)), _BABBLE_SECONDS * SAMPLE_RATE
        total, used_count = np.zeros(sample_count), 0
        for _ in range(talker_count):
            regions: list[np.ndarray] = []
            while sum(map(len, regions)) < sample_count:
                samples, _, speech = load_waveform(cache, sources[order[used_count % len(order)]])
                region, used_count = samples[speech] - samples[speech].mean(), used_count + 1
                regions.append(region / max(region.std(), 1e-9))
            talker = np.concatenate(regions)[:sample_count]
            total += np.roll(talker, generator.integers(sample_count))
        scaled = np.clip(total * _BABBLE_RMS / total.std(), -32767, 32767)
        return {"samples": scaled.round().astype(np.int16)}

    key = compute_cache_key([source.cache_key for source in sources], talker_count, seed)
    babble: np.ndarray = cache.get_or_compute("babble", key, mix_babble)["samples"]
    return babble
