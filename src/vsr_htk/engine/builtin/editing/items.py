"""Item lists, such as `{(*-a+*,a).state[2-4].mix}`, and the name patterns inside them."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from vsr_htk.utils.errors import UnsupportedError, VsrError

_NAME = r"""(?:"[^"]+"|'[^']+'|[^\s.,(){}"']+)"""
_RANGE = r"[0-9]{1,6}(?:-[0-9]{1,6})?"
_ITEM_SET = re.compile(
    rf"(?:(?P<name>{_NAME})|\((?P<names>{_NAME}(?:,{_NAME})*)\))"
    rf"(?:\.(?P<transP>transP)|\.state\[(?P<state>{_RANGE}(?:,{_RANGE})*)\]"
    rf"(?P<mix>(?:\.stream\[(?P<stream>{_RANGE}(?:,{_RANGE})*)\])?\.mix)?)?(?:,|$)",
    re.IGNORECASE,
)


class ItemSet(NamedTuple):
    patterns: tuple[str, ...]
    kind: str
    """One of "model", "transP", "state" and "mix"."""
    states: tuple[range, ...] = ()
    streams: tuple[range, ...] = ()
    """Stream numbers. As in HHEd, an item that names none means stream 1."""


def parse_items(text: str) -> list[ItemSet]:
    body = re.sub(r"\s+", "", text)
    if len(body) < 3 or body[0] + body[-1] != "{}":
        raise VsrError(f"expected an item list in braces, not {text!r}")
    item_sets, position = [], 1
    while position < len(body) - 1:
        if not (match := _ITEM_SET.match(body, position, len(body) - 1)):
            item = body[position:-1]
            raise UnsupportedError(f"the built-in HHEd does not support the item {item}")
        names = re.findall(_NAME, match["name"] or match["names"])
        kind = next((kind for kind in ("mix", "state", "transP") if match[kind]), "model")
        patterns = tuple(name.strip("\"'") for name in names)
        states, streams = _parse_ranges(match["state"] or ""), _parse_ranges(match["stream"] or "1")
        item_sets.append(ItemSet(patterns, kind, states, streams))
        position = match.end()
    return item_sets


def _parse_ranges(text: str) -> tuple[range, ...]:
    bounds = [part.split("-") for part in text.split(",") if part]
    return tuple(range(int(ends[0]), int(ends[-1]) + 1) for ends in bounds)


class NameIndex:
    """Matches wildcard patterns against many names at once, by searching their concatenation."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self._text = "\n" + "\n".join(names) + "\n"
        self._starts = np.cumsum([0, *(len(name) + 1 for name in names)])
        self._matches: dict[str, np.ndarray] = {}

    def match_patterns(self, patterns: Iterable[str]) -> np.ndarray:
        """Return a boolean mask of shape (name_count,): the names that match any pattern."""
        mask = np.zeros(len(self.names), bool)
        for pattern in patterns:
            if pattern not in self._matches:
                self._matches[pattern] = self._find_matches(pattern)
            mask[self._matches[pattern]] = True
        return mask

    def _find_matches(self, pattern: str) -> np.ndarray:
        # A leading or trailing star only removes the anchor, which allows a fast literal search.
        if not (core := pattern.strip("*")):
            return np.arange(len(self.names))
        parts = [re.escape(part).replace(r"\?", ".") for part in re.split(r"\*+", core)]
        # Atomic groups commit each inner part to its first match, to avoid exponential
        # backtracking.
        inner = "".join(f"(?>.*?{part})" for part in parts[1:-1])
        body = parts[0] + (f"{inner}.*{parts[-1]}" if len(parts) > 1 else "")
        head, tail = "\n" * (pattern[0] != "*"), "(?=\n)" * (pattern[-1] != "*")
        offsets = [match.start() for match in re.finditer(head + body + tail, self._text)]
        return np.searchsorted(self._starts, offsets, side="right") - 1
