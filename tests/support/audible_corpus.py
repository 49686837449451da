"""The toy corpus with a WAV file for each utterance, in which each phoneme is a tone."""

import csv
import wave
import zlib

import numpy as np

from support.toy_corpus import ToyCorpus

SAMPLE_RATE = 16_000


def write_wav(path, samples):
    """Write mono `samples` in [-1, 1]."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        file.writeframes((np.asarray(samples) * 32767).astype("<i2").tobytes())
    return path


class AudibleCorpus(ToyCorpus):
    def add(self, id_, text, subset, **options):
        super().add(id_, text, subset, **options)
        generator, segments = np.random.default_rng(len(self.rows)), []
        for name, start, end, *_ in self.times[id_]:
            times = np.arange((end - start) * SAMPLE_RATE // 10_000_000) / SAMPLE_RATE
            frequency = (300 + zlib.crc32(name.encode()) % 4000) * generator.normal(1, 0.01)
            tone = 0.2 * (name != "sil") * np.sin(2 * np.pi * frequency * times)
            segments.append(tone + generator.normal(0, 0.002, len(times)))
        write_wav(self.get_audio_path(id_), np.concatenate(segments))

    def get_audio_path(self, id_):
        return self.directory / "audio" / f"{id_}.wav"

    def write_recipe(self):
        path = super().write_recipe()
        with (self.directory / "manifest.csv").open("w", newline="", encoding="utf-8") as file:
            rows = [
                (id_, id_.split("/")[0], "", self.get_audio_path(id_), text)
                for id_, text in self.rows.items()
            ]
            csv.writer(file).writerows([("id", "speaker", "video", "audio", "text"), *rows])
        return path
