"""Synthetic audio in which each phoneme is a unique pair of sine tones."""

from collections.abc import Sequence

import numpy as np

from vsr_htk.corpus.synthetic.language import CLASS_BY_PHONEME

SAMPLE_RATE = 16_000

_LOW_HZ, _HIGH_HZ = (300, 520, 800), (1200, 1650, 2200, 2900, 3800, 5000)
_FREQUENCIES_BY_PHONEME = {
    phoneme: (_LOW_HZ[index % len(_LOW_HZ)], _HIGH_HZ[index // len(_LOW_HZ)])
    for index, phoneme in enumerate(CLASS_BY_PHONEME)
}
_TONE_AMPLITUDE, _NOISE_STD = 6000, 80


def synthesise_audio(
    phonemes: Sequence[str], end_times: np.ndarray, duration: float, generator: np.random.Generator
) -> np.ndarray:
    """Return int16 samples of shape (sample_count,). Silence is low-level Gaussian noise.

    `end_times` has shape (phoneme_count,). It and `duration` are in seconds.
    """
    samples = generator.normal(0, _NOISE_STD, round(duration * SAMPLE_RATE))
    stops = np.minimum(np.rint(end_times * SAMPLE_RATE).astype(int), len(samples))
    for phoneme, start, stop in zip(phonemes, [0, *stops[:-1]], stops, strict=True):
        phase = np.arange(stop - start, dtype=np.float32) * np.float32(2 * np.pi / SAMPLE_RATE)
        for frequency in _FREQUENCIES_BY_PHONEME.get(phoneme, ()):
            tone = np.sin(phase * frequency * generator.normal(1, 0.015))
            samples[start:stop] += _TONE_AMPLITUDE * generator.uniform(0.7, 1) * tone
    return samples.astype(np.int16)
