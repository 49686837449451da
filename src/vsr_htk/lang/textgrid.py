"""Derive word alignments from phoneme alignments, and format them as a Praat TextGrid."""

from collections.abc import Mapping, Sequence

from vsr_htk.htk.labels import Label
from vsr_htk.htk.parameters import HTK_TIME_UNITS_PER_SECOND
from vsr_htk.lang.silence import SIL


def derive_word_labels(phonemes: Sequence[Label]) -> list[Label]:
    """Return a label for each word that spans its phonemes, excluding the silence after it."""
    words: list[Label] = []
    for label in phonemes:
        if label.word:
            words.append(Label(label.word, label.start, label.end))
        elif words and label.name != SIL:
            words[-1] = words[-1]._replace(end=label.end)
    return words


def format_textgrid(tiers: Mapping[str, Sequence[Label]], duration: float = 0) -> str:
    """Return `tiers` in Praat's long text format, lasting at least `duration` seconds."""
    end_times = [
        (label.end or 0) / HTK_TIME_UNITS_PER_SECOND for tier in tiers.values() for label in tier
    ]
    duration = max([duration, *end_times])
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', ""]
    lines += [
        "xmin = 0",
        f"xmax = {duration}",
        "tiers? <exists>",
        f"size = {len(tiers)}",
        "item []:",
    ]
    for tier_number, (name, labels) in enumerate(tiers.items(), 1):
        intervals = _build_intervals(labels, duration)
        lines += [f"    item [{tier_number}]:", '        class = "IntervalTier"']
        lines += [
            f"        name = {_quote_text(name)}",
            "        xmin = 0",
            f"        xmax = {duration}",
        ]
        lines.append(f"        intervals: size = {len(intervals)}")
        for index, (start, end, text) in enumerate(intervals, 1):
            lines += [f"        intervals [{index}]:", f"            xmin = {start}"]
            lines += [f"            xmax = {end}", f"            text = {_quote_text(text)}"]
    return "\n".join(lines) + "\n"


def _build_intervals(labels: Sequence[Label], duration: float) -> list[tuple[float, float, str]]:
    """Return (start, end, text) in seconds. Praat allows no gaps, so they get empty text."""
    intervals, covered_until = [], 0.0
    for label in labels:
        start, end = (
            (label.start or 0) / HTK_TIME_UNITS_PER_SECOND,
            (label.end or 0) / HTK_TIME_UNITS_PER_SECOND,
        )
        if start > covered_until:
            intervals.append((covered_until, start, ""))
        if end > max(start, covered_until):
            intervals.append((max(start, covered_until), end, label.name))
        covered_until = max(covered_until, end)
    return [*intervals, (covered_until, duration, "")] if covered_until < duration else intervals


def _quote_text(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
