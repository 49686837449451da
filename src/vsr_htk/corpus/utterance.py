"""The data types that corpus readers produce."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from vsr_htk.htk.labels import Label
from vsr_htk.lang.dictionary import Lexicon


class Span(NamedTuple):
    """Part of a recording, in seconds on the file's timeline."""

    start: float
    end: float


@dataclass(frozen=True)
class Utterance:
    """One clip. `id` has no whitespace. `audio` equals `video` if the audio is in that file."""

    id: str
    speaker: str
    video: Path
    audio: Path | None
    words: tuple[str, ...]
    span: Span | None = None  # None for the whole file.
    text: str = ""  # The transcript as written, if `words` were derived from one.


class UnusableUtterance(NamedTuple):
    """An utterance that belongs to the corpus but cannot be used."""

    id: str
    skip_reason: str
    words: tuple[str, ...]  # Empty if the transcript is unknown.
    text: str = ""


@dataclass
class Corpus:
    """The usable and unusable utterances of a corpus, with its grammar and pronunciations."""

    utterances: list[Utterance] = field(default_factory=list)
    unusable_utterances: list[UnusableUtterance] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)  # Corpus-level errors, which prevent a run.
    speaker_by_id: dict[str, str] = field(default_factory=dict)  # Includes unusable utterances.
    video_by_id: dict[str, Path] = field(default_factory=dict)  # Likewise.
    excluded_ids: set[str] = field(default_factory=set)
    """Unusable by design, such as a misread prompt. `skipping.limit` does not count them."""
    label_readers: dict[str, Callable[[], list[Label]]] = field(default_factory=dict)
    """By id, a function that reads the corpus's own phoneme times for the utterance."""
    genders: dict[str, str] = field(default_factory=dict)  # By speaker, where known.
    grammar: str | None = None  # HParse notation, without silences.
    pronunciations: Lexicon = field(default_factory=dict)  # These override CMUdict.
    planted_classes: Mapping[str, tuple[str, ...]] | None = (
        None  # Ground-truth phonemes by viseme class.
    )
    synthetic: bool = False
    needs_video: bool = True  # False if the recipe supplies the features.
    needs_text: bool = True  # False for unsupervised adaptation.

    def add_utterance(self, utterance: Utterance, skip_reason: str | None = None) -> None:
        """Add `utterance`. It is unusable if it has a `skip_reason`, no video or no words."""
        # Unlike Path.exists, os.path.exists does not raise on an overlong or unreadable path.
        if skip_reason is None and self.needs_video and not os.path.exists(utterance.video):  # noqa: PTH110
            skip_reason = f"the video is missing: {utterance.video}"
        if skip_reason is None and self.needs_text and not utterance.words:
            skip_reason = "the transcript is empty"
        self.speaker_by_id[utterance.id] = utterance.speaker
        self.video_by_id[utterance.id] = utterance.video
        if skip_reason is None:
            self.utterances.append(utterance)
        else:
            self.unusable_utterances.append(
                UnusableUtterance(utterance.id, skip_reason, utterance.words, utterance.text)
            )

    def exclude_utterance(self, utterance: Utterance, reason: str) -> None:
        """Add an `utterance` that is unusable by design, and so is no sign of an error."""
        self.add_utterance(utterance, reason)
        self.excluded_ids.add(utterance.id)
