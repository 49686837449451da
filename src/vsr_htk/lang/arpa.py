"""Read the unigrams and bigrams of an n-gram model in ARPA format."""

import math
import re
from pathlib import Path
from typing import NamedTuple

from vsr_htk.lang.bigram import MIN_LOG_PROBABILITY, BackoffBigram
from vsr_htk.utils.errors import InputError

MAX_WORD_COUNT = 250_000
MAX_BIGRAM_COUNT = 5_000_000
ARPA_HEADER = re.compile(r"^\s*?\\data\\[ \t]*$", re.MULTILINE | re.IGNORECASE)

_COUNT = re.compile(r"ngram\s*(\d{1,3})\s*=\s*(\d{1,18})", re.IGNORECASE)
_SECTION = re.compile(r"^[ \t]*\\(?:(\d{1,3})-grams:|end\\)[ \t]*$", re.MULTILINE | re.IGNORECASE)
_LOG_10 = math.log(10)


class ArpaModel(NamedTuple):
    bigram: BackoffBigram
    """With the words as the file spells them, and only the sentence boundaries that it has."""
    order: int


def parse_arpa(text: str, path: Path) -> ArpaModel:
    """Parse `text`, which may end at the heading `\\3-grams:`. `path` is for error messages."""
    headings = list(_SECTION.finditer(text))
    counts = parse_arpa_counts(text[: headings[0].start()] if headings else text, path)
    unigrams: dict[str, float] = {}
    weights: dict[str, float] = {}
    bigrams: dict[tuple[str, str], float] = {}
    entry_counts = {1: 0, 2: 0}
    ends = [*(heading.start() for heading in headings[1:]), len(text)]
    for heading, end in zip(headings, ends, strict=False):
        if (order := int(heading[1] or 0)) not in entry_counts:
            continue
        first_line = text.count("\n", 0, heading.end()) + 1
        for line_number, line in enumerate(text[heading.end() : end].split("\n"), first_line):
            # Only ASCII white space separates fields: a word may contain a no-break space.
            fields = line.split() if line.isascii() else re.findall(r"[^ \t]+", line)
            if not fields:
                continue
            try:
                if not 1 <= len(fields) - order <= 2:
                    raise ValueError
                score = _parse_log(fields[0], max_value=1e-3)
                if order == 2:
                    bigrams[fields[1], fields[2]] = score
                else:
                    unigrams[fields[1]] = score
                    weights[fields[1]] = _parse_log(fields[2], 100) if fields[2:] else 0.0
            except ValueError:
                cause = (
                    f"expected a log10 probability of at most 0, {order} word(s) and an optional "
                    f"back-off weight, not {line[:80]!r}"
                )
                raise InputError(path, cause, line_number) from None
            entry_counts[order] += 1
    for order, count in entry_counts.items():
        if count != counts.get(order, 0):
            cause = f"has {count:,} {order}-grams, but its header says {counts.get(order, 0):,}"
            raise InputError(path, f"{cause}; the file is truncated or was edited")
    if unknown_words := {word for pair in bigrams for word in pair} - unigrams.keys():
        raise InputError(path, f"has {min(unknown_words)!r} in a 2-gram but not in a 1-gram")
    return ArpaModel(BackoffBigram(unigrams, weights, bigrams), max(counts))


def parse_arpa_counts(header: str, path: Path) -> dict[int, int]:
    """Return the count of each order. Raise `InputError` if one exceeds its limit."""
    counts = {int(order): int(count) for order, count in _COUNT.findall(header)}
    if 1 not in counts:
        raise InputError(path, "has no line `ngram 1=COUNT` after `\\data\\`")
    for order, limit in ((1, MAX_WORD_COUNT), (2, MAX_BIGRAM_COUNT)):
        if counts.get(order, 0) > limit:
            cause = f"has {counts[order]:,} {order}-grams, over the limit of {limit:,}; prune it"
            raise InputError(path, cause)
    return counts


def _parse_log(field: str, max_value: float) -> float:
    """Convert a log10 value to a natural log."""
    if not (value := float(field)) <= max_value:
        raise ValueError(field)
    return max(value * _LOG_10, MIN_LOG_PROBABILITY)
