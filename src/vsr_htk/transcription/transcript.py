"""Timed transcripts and their output formats."""

import html
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from vsr_htk.htk.labels import Label
from vsr_htk.htk.parameters import HTK_TIME_UNITS_PER_SECOND
from vsr_htk.lang.textgrid import format_textgrid
from vsr_htk.utils.display import Summarised

_MAX_CUE_PAUSE_SECONDS = 0.5
_MAX_CUE_CHARACTERS = 42
_MAX_DISPLAYED_TOKENS = 60
# SRT has no escapes. An invisible word joiner after the first character keeps these as text:
# formatting tags, and the override blocks and line breaks that players take from SubStation Alpha.
_SRT_MARKUP_START = re.compile(r"<(?=/?(?:[bisu]|br/?|font)[ >])|\{(?=\\|\w:)|\\(?=[nh])", re.I)
_WORD_JOINER = "\u2060"


class Token(NamedTuple):
    """A word or phoneme, with its start and end times in seconds on the file's timeline."""

    text: str
    start: float
    end: float
    confidence: float
    """The estimated probability, from 0 to 1, that the token was spoken there."""


@dataclass(frozen=True, repr=False)
class Transcript(Summarised):
    """Iterating over a transcript gives its `tokens`, so `pandas.DataFrame` accepts it."""

    video: Path
    duration: float
    """The end of the video, in seconds on the file's timeline."""
    tiers: dict[str, list[Token]]
    """The tokens of `words` or `phones`. A forced alignment has both tiers, `words` first."""
    warnings: tuple[str, ...] = ()
    streams: tuple[str, ...] = ("video",)
    """What the tokens were recognised from: `video`, `audio` or both."""
    snr: float | None = None
    """The estimated signal-to-noise ratio of the audio, in dB; None if no audio was read."""
    audio_weight: float | None = None
    """The audio stream's weight, from 0 to 1; None unless the model has two streams."""

    @property
    def tokens(self) -> list[Token]:
        """The word tier if there is one, and otherwise the phoneme tier."""
        return next(iter(self.tiers.values()))

    @property
    def text(self) -> str:
        return " ".join(token.text for token in self.tokens)

    def __iter__(self) -> Iterator[Token]:
        return iter(self.tokens)

    def summarise_fields(self) -> Mapping[str, object]:
        counts = {name: len(tokens) for name, tokens in self.tiers.items()}
        fields = {"video": self.video.name, "seconds": self.duration, **counts}
        return fields | {"warnings": len(self.warnings), "text": self.text}

    def _repr_html_(self) -> str:
        rows = [
            f"<tr><td>{html.escape(text)}</td>{''.join(f'<td>{n:.2f}</td>' for n in numbers)}</tr>"
            for text, *numbers in self.tokens[:_MAX_DISPLAYED_TOKENS]
        ]
        notes = [f"Warning: {warning}" for warning in self.warnings]
        if streams := self.describe_streams():
            notes.append(f"Streams: {streams}")
        if len(rows) < len(self.tokens):
            notes.append(f"The first {len(rows)} of {len(self.tokens)} tokens.")
        return (
            f"<table><caption>{html.escape(str(self.video))}</caption>"
            f"<tr>{''.join(f'<th>{field}</th>' for field in Token._fields)}</tr>{''.join(rows)}"
            f"</table>{''.join(f'<p>{html.escape(note)}</p>' for note in notes)}"
        )

    def as_dict(self) -> dict[str, Any]:
        tiers = {name: [token._asdict() for token in tokens] for name, tokens in self.tiers.items()}
        fields = {"video": str(self.video), "duration": self.duration, "text": self.text}
        usage = {"streams": list(self.streams), "snr": self.snr, "audio_weight": self.audio_weight}
        return fields | tiers | {"warnings": list(self.warnings)} | usage

    def describe_streams(self) -> str | None:
        """Return how the streams were used, or None if the model has no audio stream."""
        if self.snr is None and self.audio_weight is None:
            return None
        parts = [" and ".join(self.streams) if self.streams[1:] else f"{self.streams[0]} alone"]
        if self.snr is not None:
            parts.append(f"estimated SNR {self.snr:.0f} dB")
        if self.streams[1:] and self.audio_weight is not None:
            parts.append(f"audio weight {self.audio_weight:.2f}")
        return ", ".join(parts)

    def to_json(self) -> str:
        return json.dumps(self.as_dict(), ensure_ascii=False) + "\n"

    def to_text(self) -> str:
        width = max((len(token.text) for token in self.tokens), default=0)
        token_lines = (
            f"{start:8.2f} {end:8.2f}  {text:{width}}  {confidence:.2f}\n"
            for text, start, end, confidence in self.tokens
        )
        return f"{self.video}: {self.text}\n{''.join(token_lines)}"

    def to_srt(self) -> str:
        return "".join(
            f"{number}\n{_format_srt_time(cue[0].start)} --> {_format_srt_time(cue[-1].end)}\n"
            f"{_escape_srt_markup(' '.join(token.text for token in cue))}\n\n"
            for number, cue in enumerate(_split_into_cues(self.tokens), 1)
        )

    def to_textgrid(self) -> str:
        """The last tier, `confidence`, has the confidence of each of `tokens`."""
        confidences = [token._replace(text=f"{token.confidence:.2f}") for token in self.tokens]
        tiers = {
            name: [_convert_to_label(token) for token in tokens]
            for name, tokens in (self.tiers | {"confidence": confidences}).items()
        }
        return format_textgrid(tiers, self.duration)


# By format name: the file suffix and the formatter.
OUTPUT_FORMATS = {
    "text": (".txt", Transcript.to_text),
    "json": (".json", Transcript.to_json),
    "srt": (".srt", Transcript.to_srt),
    "textgrid": (".TextGrid", Transcript.to_textgrid),
}


def _split_into_cues(tokens: Sequence[Token]) -> Iterator[list[Token]]:
    """Group tokens into subtitle cues, starting a new cue at a long pause or a full line."""
    cue: list[Token] = []
    for token in tokens:
        character_count = sum(len(previous.text) + 1 for previous in cue) + len(token.text)
        if cue and (
            token.start - cue[-1].end > _MAX_CUE_PAUSE_SECONDS
            or character_count > _MAX_CUE_CHARACTERS
        ):
            yield cue
            cue = []
        cue.append(token)
    if cue:
        yield cue


def _format_srt_time(time_seconds: float) -> str:
    """Format a time as HH:MM:SS,mmm."""
    seconds, milliseconds = divmod(round(time_seconds * 1000), 1000)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02},{milliseconds:03}"


def _convert_to_label(token: Token) -> Label:
    """Convert a token in seconds to a label in HTK time units."""
    text, start, end, _ = token
    return Label(
        text, round(start * HTK_TIME_UNITS_PER_SECOND), round(end * HTK_TIME_UNITS_PER_SECOND)
    )


def _escape_srt_markup(text: str) -> str:
    return _SRT_MARKUP_START.sub(rf"\g<0>{_WORD_JOINER}", text)
