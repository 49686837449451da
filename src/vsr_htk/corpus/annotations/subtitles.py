"""SRT and WebVTT files. Each voice becomes a tier."""

import html
import re
import warnings
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import pysubs2

from vsr_htk.corpus.annotations.cue import Cue, Tier
from vsr_htk.corpus.utterance import Span
from vsr_htk.utils.errors import InputError
from vsr_htk.utils.files import read_text

_TIMING_LINE = re.compile(r".*-->|\s*(\d+:)?\d+:\d+[.,:]\d+\W+(\d+:)?\d+:\d+")
_WEBVTT_METADATA = re.compile(r"(NOTE|STYLE|REGION)(\s|$)")
_INLINE_TIMESTAMP = re.compile(r"<[\d:]+\.\d+>")
_MARKUP = re.compile(
    r"<rt\b.*?</rt>|</?\s*(?:[bciusv]|em|strong|font|lang|ruby|span)(?:[\s.][^<>]*)?>"
    rf"|{_INLINE_TIMESTAMP.pattern}|\{{\\[^{{}}]*\}}|\{{/?[biu]\}}",
    re.IGNORECASE,
)
_LINE_BREAK = re.compile(r"<br\s*/?>|\\N", re.IGNORECASE)
_VOICE_TAG = re.compile(r"<v(?:\.[^\s<>]*)?\s+([^<>]+)>", re.IGNORECASE)
_TURN_MARKER = re.compile(r"^\s*(?:>>+|[-\u2013\u2014](?![-\d]))\s*", re.MULTILINE)
_SPEAKER_LABEL = re.compile(r"^\s*(\w[\w.'-]*(?: [\w.'-]+){0,2}):(?=\s)", re.MULTILINE)
_SOUND_DESCRIPTION = re.compile(r"\[[^\[\]]*\]|\([^()]*\)|[\u2669-\u266c]")
_MISSING_SPEECH = re.compile(r"inaudible|unintelligible|indistinct|crosstalk|__", re.IGNORECASE)


def read_subtitles(path: Path) -> list[Tier]:
    """Return a tier for each voice, or one tier if the file names at most one voice."""
    text = read_text(path)
    is_webvtt = path.suffix.lower() == ".vtt" or text.lstrip().startswith("WEBVTT")
    events = list(_read_events(path, text.split("\n"), is_webvtt))
    if _INLINE_TIMESTAMP.search(text):
        events = _remove_rolled_lines(events)
    cues = [_parse_cue(span, cue_text) for span, cue_text in events]
    names = list(dict.fromkeys(voice for _, voices in cues for voice in voices))
    if len(names) <= 1:
        return [Tier("".join(names), [cue for cue, _ in cues])]
    tiers = {name: Tier(name, []) for name in names}
    for cue, voices in cues:
        reason = None if voices or not cue.text else "it names no voice, and the file has several"
        for name in voices or names:
            tiers[name].cues.append(cue._replace(skip_reason=cue.skip_reason or reason))
    return list(tiers.values())


def _read_events(path: Path, lines: list[str], is_webvtt: bool) -> Iterator[tuple[Span, str]]:
    """Yield each cue's span and marked-up text.

    pysubs2 gets one cue at a time. Given a whole file, it appends identifiers, comments and cues
    with an invalid timing line to the text of the cue before them.
    """
    starts = [index for index, line in enumerate(lines) if _TIMING_LINE.match(line)]
    # Before the first cue, anything may be a title, except a numbered cue without its timing line.
    for index, line in enumerate(lines[: max(starts[0] - 2, 0)] if starts else ()):
        if line.strip().isdecimal() and lines[index + 1].strip():
            raise InputError(path, "this cue has no timing line", index + 1)
    for start, stop in pairwise([*starts, len(lines)]):
        try:
            text = _extract_cue_text(lines[start + 1 : stop], is_webvtt, stop < len(lines))
        except ValueError as error:
            raise InputError(path, str(error), start + 1) from error
        with warnings.catch_warnings(action="ignore"):  # The error below replaces its warning.
            events = pysubs2.SSAFile.from_string(lines[start], "vtt" if is_webvtt else "srt")
        if len(events) != 1:
            example = "00:01:02,500 --> 00:01:05,000".replace(",", "." if is_webvtt else ",")
            raise InputError(path, f"expected a timing line such as {example}", start + 1)
        yield Span(events[0].start / 1000, events[0].end / 1000), text


def _extract_cue_text(lines: list[str], is_webvtt: bool, has_next_cue: bool) -> str:
    """Return the text among the `lines` between two timing lines."""
    if not is_webvtt:
        lines = "\n".join(lines).rstrip().split("\n")
    if has_next_cue and len(lines) > 1:
        is_number, starts_block = lines[-1].strip().isdecimal(), not lines[-2].strip()
        if is_number or (is_webvtt and starts_block):
            lines = lines[:-1]  # The next cue's number or identifier.
    # In WebVTT, a line of spaces is part of the cue.
    separator = r"\n\n+" if is_webvtt else r"\n\s*\n"
    text, *blocks = re.split(separator, "\n" + "\n".join(lines))
    for block in filter(None, map(str.strip, blocks)):
        first_line = block.partition("\n")[0].strip()
        if is_webvtt and _WEBVTT_METADATA.match(block):
            continue
        if is_webvtt or (first_line.isdecimal() and block != first_line):
            raise ValueError(f"the cue after this one, at {first_line!r}, has no timing line")
        text += f"\n{block}"
    return _LINE_BREAK.sub("\n", text).strip()


def _remove_rolled_lines(events: list[tuple[Span, str]]) -> list[tuple[Span, str]]:
    """Remove the first line where it repeats the previous cue's last, as automatic captions do."""
    result, previous_line = [], None
    for span, text in events:
        first_line, _, other_lines = text.partition("\n")
        result.append((span, other_lines if first_line.strip() == previous_line else text))
        previous_line = _MARKUP.sub("", text.rpartition("\n")[2]).strip()
    return result


def _parse_cue(span: Span, marked_up_text: str) -> tuple[Cue, list[str]]:
    """Return the cue without markup, speaker labels and sound descriptions, and its voices."""
    voices = [html.unescape(name).strip() for name in _VOICE_TAG.findall(marked_up_text)]
    text, turn_count = _TURN_MARKER.subn("", html.unescape(_MARKUP.sub("", marked_up_text)))
    skip_reason = None
    if any(map(_MISSING_SPEECH.search, _SOUND_DESCRIPTION.findall(text))):
        skip_reason = "part of its speech is not transcribed"
    text = _SOUND_DESCRIPTION.sub(" ", text)
    if not text.isupper():  # Otherwise a label cannot be told from speech.
        labels = [match for match in _SPEAKER_LABEL.finditer(text) if match[1].isupper()]
        voices += [label[1] for label in labels]
        text = _SPEAKER_LABEL.sub(lambda match: "" if match[1].isupper() else match[0], text)
    voices = list(dict.fromkeys(voice.casefold() for voice in voices))
    if len(voices) > 1 or turn_count > 1:
        skip_reason = "it contains several speakers"
    return Cue(span, " ".join(text.split()), skip_reason), voices
