"""A corpus of supplied vectors, in which each phoneme is a distinct point plus noise.

It reaches every step of a plan in a second or two, since no video is read.
"""

import csv
import itertools
import json
import zlib
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from vsr_htk import train
from vsr_htk.htk.labels import Label

LEXICON = {
    "bee": ["b iy"],
    "me": ["m iy"],
    "far": ["f aa"],
    "to": ["t uw"],
    "moo": ["m uw"],
    "tea": ["t iy"],
}
DIMENSION = 6
RATE = 50


def compute_phoneme_mean(phoneme):
    return np.random.default_rng(zlib.crc32(phoneme.encode())).normal(0, 3, DIMENSION)


@dataclass
class ToyCorpus:
    directory: Path
    lexicon: dict = field(default_factory=lambda: dict(LEXICON))
    rows: dict = field(default_factory=dict)
    sets: dict = field(default_factory=lambda: {"train": [], "dev": [], "test": []})
    times: dict = field(default_factory=dict)
    grammar_words: list = field(default_factory=lambda: list(LEXICON))

    @classmethod
    def create_standard(cls, directory):
        corpus = cls(directory)
        sentences = list(itertools.permutations(LEXICON, 3))[::2]
        for number, words in enumerate(sentences):
            subset = {0: "dev", 1: "test"}.get(number % 7, "train")
            corpus.add(f"speaker{number % 3}/clip{number}", " ".join(words), subset)
        return corpus

    def add(self, id_, text, subset, frames=None, phonemes=None):
        """`phonemes` generate the vectors, in place of the words' first pronunciations."""
        generator = np.random.default_rng(len(self.rows))
        observed = phonemes or " ".join(self.lexicon[word][0] for word in text.split())
        units = ["sil", *observed.split(), "sil"]
        lengths = generator.integers(5, 9, len(units))
        vectors = generator.normal(
            np.repeat([compute_phoneme_mean(unit) for unit in units], lengths, axis=0)
        )
        self.get_vector_path(id_).parent.mkdir(parents=True, exist_ok=True)
        np.save(self.get_vector_path(id_), vectors[:frames])
        ends = np.cumsum(lengths) * 10_000_000 // RATE
        self.times[id_] = [
            Label(unit, int(start), int(end))
            for unit, start, end in zip(units, [0, *ends], ends, strict=False)
        ]
        self.rows[id_] = text
        self.sets[subset].append(id_)

    def get_vector_path(self, id_):
        return self.directory / "vectors" / f"{id_}.npy"

    def write_recipe(self):
        with (self.directory / "manifest.csv").open("w", newline="", encoding="utf-8") as file:
            rows = [(id_, id_.split("/")[0], "", text) for id_, text in self.rows.items()]
            csv.writer(file).writerows([("id", "speaker", "video", "text"), *rows])
        entries = [f"{w} {phones}\n" for w, variants in self.lexicon.items() for phones in variants]
        (self.directory / "words.dict").write_text("".join(entries), encoding="utf-8")
        grammar = f"$word = {' | '.join(self.grammar_words)};\n( < $word > )\n"
        (self.directory / "grammar.txt").write_text(grammar, encoding="utf-8")
        recipe = {
            "corpus": {"kind": "manifest", "root": "manifest.csv"},
            "lexicon": {"dictionary": "words.dict", "cmudict": False},
            "split": self.sets,
            "features": {"sets": "files", "files": {"root": "vectors", "rate": RATE}},
            "hmm": {"mixtures": 2, "tying": {"outlier_threshold": 20, "split_threshold": 50}},
            "decode": {"words": {"grammar": "grammar.txt"}, "phones": {"penalty": -10}},
        }
        path = self.directory / "toy.yaml"
        path.write_text(json.dumps(recipe, ensure_ascii=False), encoding="utf-8")
        return path

    def train(self, overrides=None, out="run", engine="builtin", jobs=1, **execution):
        out = self.directory / out
        return train(self.write_recipe(), out, overrides, engine=engine, jobs=jobs, **execution)
