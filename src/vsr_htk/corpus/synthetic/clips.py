"""The clips of a synthetic corpus: their words, phoneme alignments and paths."""

import random
from dataclasses import dataclass
from pathlib import Path

from vsr_htk.corpus.settings import SyntheticSettings
from vsr_htk.corpus.synthetic.language import LEXICON, SLOTS, VOWEL_CLASSES
from vsr_htk.htk.labels import Label
from vsr_htk.htk.parameters import HTK_TIME_UNITS_PER_SECOND
from vsr_htk.lang.silence import SIL

# Part of the directory name. Increment it whenever the same settings would give different clips.
CLIP_FORMAT_VERSION = 1

_VOWELS = {phoneme for phonemes in VOWEL_CLASSES.values() for phoneme in phonemes}
_SILENCE_MS, _VOWEL_MS, _CONSONANT_MS = (240, 360), (170, 230), (140, 190)


@dataclass(frozen=True)
class Clip:
    """These fields determine a clip, so a larger corpus is a superset of a smaller one."""

    root: Path
    seed: int
    speaker_number: int
    number: int

    @property
    def speaker(self) -> str:
        return f"drawn{self.speaker_number}"

    @property
    def id(self) -> str:
        return f"{self.speaker}/{self.number:03d}"

    @property
    def video(self) -> Path:
        return self.root / f"v{CLIP_FORMAT_VERSION}-seed{self.seed}" / f"{self.id}.mov"

    @property
    def contour_file(self) -> Path:
        return self.video.with_suffix(".csv")

    @property
    def label_file(self) -> Path:
        return self.video.with_suffix(".mlf")

    def generate_words(self) -> tuple[str, ...]:
        generator = self._create_generator("words")
        return tuple(words[int(generator.random() * len(words))] for words in SLOTS.values())

    def generate_labels(self) -> list[Label]:
        """Return the ground-truth phoneme alignment. Each word is set on its first phoneme."""
        phonemes_with_words = [
            (phoneme, None if index else word)
            for word in self.generate_words()
            for index, phoneme in enumerate(LEXICON[word][0])
        ]
        generator = self._create_generator("times")
        labels, start = [], 0
        for phoneme, word in [(SIL, None), *phonemes_with_words, (SIL, None)]:
            milliseconds = round(generator.uniform(*_get_duration_range_ms(phoneme)))
            end = start + milliseconds * HTK_TIME_UNITS_PER_SECOND // 1000
            labels.append(Label(phoneme, start, end, word=word))
            start = end
        return labels

    def _create_generator(self, purpose: str) -> random.Random:
        return random.Random(f"{self.seed} {self.id} {purpose}")


def plan_clips(settings: SyntheticSettings, root: Path) -> list[Clip]:
    return [
        Clip(root, settings.seed, speaker, number)
        for speaker in range(1, settings.speakers + 1)
        for number in range(1, settings.clips + 1)
    ]


def list_pending_clips(settings: SyntheticSettings, root: Path) -> list[Clip]:
    """Return the planned clips whose video does not exist yet."""
    return [clip for clip in plan_clips(settings, root) if not clip.video.exists()]


def _get_duration_range_ms(phoneme: str) -> tuple[int, int]:
    if phoneme == SIL:
        return _SILENCE_MS
    return _VOWEL_MS if phoneme in _VOWELS else _CONSONANT_MS
