"""The data types that every annotation format is read into."""

from typing import NamedTuple

from vsr_htk.corpus.utterance import Span


class Cue(NamedTuple):
    """A subtitle cue, TextGrid interval or ELAN annotation, with its text free of markup."""

    span: Span
    text: str
    skip_reason: str | None = None


class Tier(NamedTuple):
    """The cues of one tier, or of one voice in a subtitle file."""

    name: str
    cues: list[Cue]
    participant: str = ""
