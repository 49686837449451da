"""sclite's input formats: trn, stm and ctm."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vsr_htk.htk.scoring import SCLITE_COSTS
from vsr_htk.utils.errors import InputError

_TRN_LINE = re.compile(r"(.*)\(\s*([^\s()]+)[^()]*\)")  # Sphinx adds a score after the id.
_TIME = r"(\d+\.?\d*(?:[eE][-+]?\d+)?|\.\d+)"
_STM_LINE = re.compile(rf"(\S+)\s+(\S+)\s+(\S+)\s+{_TIME}\s+{_TIME}(?:\s+<\S*>(?!\S))?(\s.*|)")
_CTM_LINE = re.compile(rf"(\S+)\s+(\S+)\s+{_TIME}\s+{_TIME}\s+(\S+)(?:\s+\S+){{0,3}}")
_LINE_FORMATS = {
    "trn": (_TRN_LINE, "word word ... (id)"),
    "ctm": (_CTM_LINE, "file channel start duration word [confidence]"),
    "stm": (_STM_LINE, "file channel speaker start end [<labels>] word word ..."),
}
_IGNORED_SEGMENT = "ignore_time_segment_in_scoring"
_NULL_WORD = "@"
_NULL_WORD_COST = 2**-10  # sclite prefers words to `@` where their costs are equal.

Channel = tuple[str, str]
"""A recording's name and its channel, in lower case."""


class Segment(NamedTuple):
    """One line of an stm file. Times are in seconds."""

    channel: Channel
    speaker: str
    start: float
    end: float
    words: list[str]

    @property
    def id(self) -> str:
        return f"{self.speaker}/{'-'.join(self.channel)}-{self.start:.3f}"

    @property
    def is_ignored(self) -> bool:
        return any(word.lower() == _IGNORED_SEGMENT for word in self.words)


class TimedWord(NamedTuple):
    start: float
    duration: float
    word: str


def detect_nist_format(text: str, path: Path) -> str | None:
    """Return `trn`, `ctm` or `stm` if the extension of `path` or most lines of `text` say so."""
    if (extension := path.suffix.lower()[1:]) in _LINE_FORMATS:
        return extension
    lines = [line for _, line in _iterate_lines(text)]
    for name, (pattern, _) in _LINE_FORMATS.items():
        # Integers alone could be the labels of `id label label ...`.
        has_evidence = name == "trn" or re.search(r"\s\d+\.\d+\s", text)
        if has_evidence and sum(bool(pattern.fullmatch(line)) for line in lines) > len(lines) / 2:
            return name
    return None


def parse_trn(text: str, path: Path) -> list[tuple[int, str, list[str]]]:
    """Return the line number, id and words of each utterance."""
    return [
        (number, match[2], _split_words(match[1]))
        for number, match in _match_lines(text, path, "trn")
    ]


def parse_stm(text: str, path: Path) -> list[Segment]:
    return [
        Segment(
            (match[1].lower(), match[2].lower()),
            match[3].lower(),
            float(match[4]),
            float(match[5]),
            _split_words(match[6]),
        )
        for _, match in _match_lines(text, path, "stm")
    ]


def parse_ctm(text: str, path: Path) -> dict[Channel, list[TimedWord]]:
    """Return the words of each channel, in order of start time."""
    words: dict[Channel, list[TimedWord]] = defaultdict(list)
    for _, match in _match_lines(text, path, "ctm"):
        word = TimedWord(float(match[3]), float(match[4]), match[5])
        words[match[1].lower(), match[2].lower()].append(word)
    return {channel: sorted(each, key=lambda word: word.start) for channel, each in words.items()}


def assign_words(segments: Sequence[Segment], words: Sequence[TimedWord]) -> list[list[str]]:
    """Return the words of each of one channel's `segments`, which are in order of start time.

    As in sclite, a word belongs to the first remaining segment that ends after its midpoint, or
    else to the last segment.
    """
    assigned: list[list[str]] = [[] for _ in segments]
    index = 0
    for start, duration, word in words:
        # sclite holds segment times in single precision, which decides a midpoint on a boundary.
        while index < len(segments) - 1 and start + duration / 2 >= float(
            np.float32(segments[index].end)
        ):
            index += 1
        assigned[index].append(word)
    return assigned


def has_alternatives(words: Sequence[str]) -> bool:
    """Without a slash, `{`, `}` and `@` are labels: all three are X-SAMPA vowels."""
    return "/" in words and words.count("{") == words.count("}") > 0


def resolve_alternatives(reference: Sequence[str], hypothesis: Sequence[str]) -> list[str]:
    """Replace each `{ a / b c / @ }` of `reference` by the alternative that fits best."""
    if not has_alternatives(reference):
        return list(reference)
    substitution_cost, gap_cost = SCLITE_COSTS.substitution, SCLITE_COSTS.gap
    # For each prefix of the hypothesis: the minimum cost so far, and the words on that path.
    row = [(float(gap_cost * length), tuple[str, ...]()) for length in range(len(hypothesis) + 1)]
    open_groups = []  # The row at the opening brace, and the rows of the finished alternatives.
    for word in reference:
        if word == "{":
            open_groups.append((row, list[list[tuple[float, tuple[str, ...]]]]()))
        elif word == "/" and open_groups:
            open_groups[-1][1].append(row)
            row = open_groups[-1][0]
        elif word == "}" and open_groups:
            rows = [*open_groups.pop()[1], row]
            row = [min(cells, key=lambda cell: cell[0]) for cells in zip(*rows, strict=True)]
        elif word == _NULL_WORD:
            row = [(cost + _NULL_WORD_COST, words) for cost, words in row]
        else:
            previous, row = row, [(row[0][0] + gap_cost, (*row[0][1], word))]
            for index, label in enumerate(hypothesis):
                (diagonal_cost, diagonal), (upper_cost, upper) = previous[index : index + 2]
                candidates = (
                    (diagonal_cost + substitution_cost * (label != word), (*diagonal, word)),
                    (row[-1][0] + gap_cost, row[-1][1]),
                    (upper_cost + gap_cost, (*upper, word)),
                )
                row.append(min(candidates, key=lambda cell: cell[0]))
    return list(row[-1][1])


def _split_words(text: str) -> list[str]:
    """Split at whitespace and, inside braces, at the braces and slashes of alternatives."""
    words: list[str] = []
    depth = 0
    has_markup = has_alternatives(text)
    for token in text.split():
        is_markup = has_markup and (depth or token.startswith("{"))
        parts = re.findall(r"[{}/]|[^{}/]+", token) if is_markup else [token]
        depth += parts.count("{") - parts.count("}") if is_markup else 0
        words += parts
    return words


def _iterate_lines(text: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(map(str.strip, text.split("\n")), start=1):
        if line and not line.startswith(";;"):
            yield number, line


def _match_lines(text: str, path: Path, name: str) -> Iterator[tuple[int, re.Match[str]]]:
    pattern, layout = _LINE_FORMATS[name]
    for number, line in _iterate_lines(text):
        if not (match := pattern.fullmatch(line)):
            raise InputError(path, f"expected `{layout}`, as in any {name} file", number)
        yield number, match
