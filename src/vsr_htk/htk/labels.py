"""Master label files (MLF)."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from vsr_htk.htk.strings import quote_name, split_fields
from vsr_htk.utils.errors import InputError
from vsr_htk.utils.files import read_text

_HEADER = "#!MLF!#"
_TIME_IN_SECONDS = re.compile(r"(\d+\s+)?\d*[.,]\d+\s+\S")
_HTK_TIME = re.compile(r"[0-9]{1,18}")


class Label(NamedTuple):
    name: str
    start: int | None = None
    """In HTK time units of 100 ns, as is `end`."""
    end: int | None = None
    score: float | None = None
    word: str | None = None
    """In a model-level alignment, the word that starts at this label."""


def read_mlf(path: Path) -> dict[str, list[Label]]:
    """Return `parse_mlf` of the file at `path`."""
    return parse_mlf(read_text(path), path)


def parse_mlf(text: str, path: Path) -> dict[str, list[Label]]:
    """Return each entry's labels, keyed by its pattern as written, such as `*/name.lab`.

    Of an N-best list, only the first alternative is returned.
    """
    lines = [(n, line.strip()) for n, line in enumerate(text.split("\n"), 1)]
    lines = [(line_number, line) for line_number, line in lines if line]
    if not lines or lines[0][1].upper() != _HEADER:
        raise InputError(path, f"is not a master label file: its first line must be {_HEADER}")
    entries: dict[str, list[Label]] = {}
    labels: list[Label] | None = None
    for line_number, line in lines[1:]:
        if labels is None:
            if line.upper() != _HEADER:  # Files joined with `cat` repeat the header.
                labels = _start_entry(entries, line, path, line_number)
        elif line == ".":
            labels = None
        elif line == "///":
            labels = []  # This list is not in `entries`, so later alternatives are discarded.
        elif line.startswith('"') and line.endswith(('.lab"', '.rec"')):
            raise InputError(path, "the previous entry lacks its terminating '.' line", line_number)
        elif _TIME_IN_SECONDS.match(line):
            raise InputError(
                path, f"times must be integers in units of 100 ns: {line!r}", line_number
            )
        else:
            labels.append(parse_label(line))
    if labels is not None:
        raise InputError(path, "is truncated: its last entry lacks the terminating '.' line")
    return entries


def read_mlf_by_stem(path: Path) -> dict[str, list[Label]]:
    """Return each entry's labels, keyed by its file name without directory or extension."""
    entries: dict[str, list[Label]] = {}
    for pattern, labels in read_mlf(path).items():
        stem = PurePosixPath(pattern).stem
        if stem in entries:
            raise InputError(path, f"has two entries named {stem}")
        entries[stem] = labels
    return entries


def format_mlf(entries: Mapping[str, Iterable[Label | str]], extension: str = "lab") -> str:
    """Return the text of an MLF that has the entry `*/STEM.EXTENSION` for each stem."""
    lines = [_HEADER]
    for stem, labels in entries.items():
        lines.append(f'"*/{stem}.{extension}"')
        lines.extend(_format_label(label) for label in labels)
        lines.append(".")
    return "\n".join(lines) + "\n"


def _start_entry(
    entries: dict[str, list[Label]], line: str, path: Path, line_number: int
) -> list[Label]:
    if re.search(r"\s[-=]>\s", line):
        raise InputError(
            path,
            "directory references (-> and =>) are not supported; list the labels inline",
            line_number,
        )
    pattern = line.strip("\"'")
    if pattern in entries:
        raise InputError(path, f"has a second entry for {pattern}", line_number)
    return entries.setdefault(pattern, [])


@lru_cache(maxsize=1 << 14)  # The same lines recur in files that have no times.
def parse_label(line: str) -> Label:
    """Parse a non-empty line of the form `[start [end]] name [score] [word]`."""
    fields = split_fields(line)
    times: list[int | None] = []
    while len(times) < 2 and len(fields) > 1 and _HTK_TIME.fullmatch(fields[0]):
        times.append(int(fields.pop(0)))
    start, end = [*times, None, None][:2]
    name, *extra_fields = fields
    try:
        score = float(extra_fields[0]) if extra_fields else None
    except ValueError:
        return Label(name, start, end, None, extra_fields[0])
    return Label(name, start, end, score, extra_fields[1] if len(extra_fields) > 1 else None)


def _format_label(label: Label | str) -> str:
    if isinstance(label, str):
        return quote_name(label)
    fields = [str(time) for time in (label.start, label.end) if time is not None]
    fields.append(quote_name(label.name))
    if label.score is not None:
        fields.append(f"{label.score:.6f}")
    if label.word is not None:
        fields.append(quote_name(label.word))
    return " ".join(fields)
