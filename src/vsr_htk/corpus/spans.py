"""Parse and check the start and end times of an utterance in a longer recording."""

import re
from collections.abc import Collection

from vsr_htk.corpus.utterance import Span

_SECONDS = re.compile(r"(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,2})?")
_CLOCK_TIME = re.compile(r"(?:(\d+):(?=[0-5]?\d:))?(\d+):([0-5]?\d(?:[.,]\d+)?)")
_SECONDS_UNIT = re.compile(r"\s*s(ec(ond)?s?)?$")
_TIME_HEADING = (
    r"({})[\s_-]*(?:time)?[\s_(\[-]*(?P<unit>|s|secs?|seconds|ms|msec|frames?|samples?)[)\]]?"
)
_EXAMPLES = "62.5, 1:02.5 or 0:01:02,500"


def find_span_columns(columns: Collection[str]) -> tuple[str, str]:
    """Return the start and end columns among lower-case `columns`, such as `start time (s)`."""

    def find_column(name: str, synonyms: str) -> str:
        if name in columns:
            return name
        for column in columns:
            if match := re.fullmatch(_TIME_HEADING.format(synonyms), column):
                if match["unit"] not in ("", "s", "sec", "secs", "seconds"):
                    raise ValueError(f"replace the column {column!r} by `{name}`, in seconds")
                return column
        return name

    return find_column("start", "start|begin"), find_column("end", "end|stop")


def parse_time(text: str) -> float:
    """Return the seconds in `text`: S, M:SS or H:MM:SS, with a decimal point or comma."""
    time = _SECONDS_UNIT.sub("", text.lower())
    if len(time) < 40:
        if _SECONDS.fullmatch(time):
            return float(time.replace(",", "."))
        if match := _CLOCK_TIME.fullmatch(time):
            hours, minutes, seconds = match.groups("0")
            return round(3600 * int(hours) + 60 * int(minutes) + parse_time(seconds), 9)
    raise ValueError(f"{text!r} is not a time in seconds, such as {_EXAMPLES}")


def parse_span(start: str, end: str) -> Span | None:
    """Return the span of two cells, or None if both are empty. Raise ValueError if invalid."""
    if not start and not end:
        return None
    if not start or not end:
        raise ValueError("give both start and end, or neither for the whole video")
    span = Span(parse_time(start), parse_time(end))
    if span.end <= span.start:
        raise ValueError(f"end={end} is not after start={start}")
    return span
