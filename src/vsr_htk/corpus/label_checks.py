"""Check that an utterance's timed labels fit its video and its transcript."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from statistics import median

import numpy as np

from vsr_htk.corpus.dataset import Dataset
from vsr_htk.corpus.timed_labels import Alignments
from vsr_htk.htk.labels import Label
from vsr_htk.htk.parameters import HTK_TIME_UNITS_PER_SECOND
from vsr_htk.lang.dictionary import Lexicon
from vsr_htk.lang.silence import SIL
from vsr_htk.lang.text import normalise_text
from vsr_htk.utils.errors import VsrError

_MAX_OVERLAP_SECONDS = 0.021  # Rounded times can overlap by an analysis frame.
_MAX_EXCESS_SECONDS = 0.3  # An audio stream is often a little longer than its video.
_MAX_UNLABELLED_SECONDS = 0.4
_MAX_UNLABELLED_FRACTION = 0.12
_MIN_MEAN_PHONEME_SECONDS = 0.02
_MAX_PHONEME_ERROR_RATE = 0.4
_MAX_IGNORED_PHONEME_ERRORS = 2
_UNIT_NAMES = {
    1: "seconds",
    25: "frames at 25 Hz",
    100: "10 ms frames",
    1000: "milliseconds",
    16_000: "samples at 16 kHz",
    25_000: "1/25000 s, as GRID's .align files are",
    44_100: "samples at 44.1 kHz",
    48_000: "samples at 48 kHz",
    10**6: "microseconds",
    10**8: "10 ns",
    10**9: "nanoseconds",
}
"""By the number of units per second."""


def find_label_mismatches(
    source: str, alignments: Alignments, dataset: Dataset, durations: Mapping[str, float]
) -> dict[str, str]:
    """Return, by id, why a training utterance's labels are wrong. Raise VsrError if most are.

    `alignments` count from each utterance's first frame, and `durations` are in seconds.
    """
    ids = [x.id for x in dataset.get_usable("train") if x.id in alignments and x.id in durations]
    label_words = [label.word for id_ in ids for label in alignments[id_] if label.word]
    # The field after a label's name may hold another level, such as syllables.
    has_words = 2 * sum(word.lower() in dataset.lexicon for word in label_words) > len(label_words)
    causes, end_ratios = {}, []
    for id_ in ids:
        labels, words = alignments[id_], dataset.transcripts[id_]
        if not labels:
            causes[id_] = "end before its span or its video starts"
            continue
        length_error = _find_length_error(labels, durations[id_])
        if cause := (
            _find_order_error(labels)
            or length_error
            or (_find_word_error(labels, words) if has_words else None)
            or _find_phoneme_error(labels, words, dataset.lexicon)
        ):
            causes[id_] = cause
        if cause and cause == length_error:
            end_ratios.append(_get_seconds(labels[-1])[1] / durations[id_])
    if 2 * len(causes) > len(ids):
        lines = [f"{source}: the labels do not fit {len(causes)} of {len(ids)} training utterances"]
        if 2 * len(end_ratios) > len(causes):
            lines[0] += f". {_describe_time_unit(median(end_ratios))}"
        lines += [f"{id_}: its labels {causes[id_]}" for id_ in list(causes)[:3]]
        raise VsrError("\n  ".join(lines))
    return {id_: f"its labels in {source} {cause}" for id_, cause in causes.items()}


def count_phoneme_errors(phonemes: Sequence[str], words: Sequence[str], lexicon: Lexicon) -> int:
    """Return the edit distance from `phonemes` to the closest pronunciation of `words`."""
    names, insertions = np.array(phonemes, str), np.arange(len(phonemes) + 1)

    def extend_costs(costs: np.ndarray, pronunciation: Sequence[str]) -> np.ndarray:
        for phoneme in pronunciation:
            substitutions, costs = costs[:-1] + (names != phoneme), costs + 1
            np.minimum(costs[1:], substitutions, out=costs[1:])
            costs = np.minimum.accumulate(costs - insertions) + insertions
        return costs

    costs = insertions
    for word in words:
        costs = np.minimum.reduce([extend_costs(costs, variant) for variant in lexicon[word]])
    return int(costs[-1])


def _get_seconds(label: Label) -> tuple[float, float]:
    start, end = ((time or 0) / HTK_TIME_UNITS_PER_SECOND for time in (label.start, label.end))
    return start, end


def _find_order_error(labels: Sequence[Label]) -> str | None:
    for previous, label in pairwise(labels):
        (previous_start, previous_end), (start, _) = _get_seconds(previous), _get_seconds(label)
        if start < max(previous_start, previous_end - _MAX_OVERLAP_SECONDS):
            return (
                f"are out of order or overlap: {label.name} starts at {start:g} s, but "
                f"{previous.name} before it ends at {previous_end:g} s"
            )
    return None


def _find_length_error(labels: Sequence[Label], duration: float) -> str | None:
    end = _get_seconds(labels[-1])[1]
    speech = [_get_seconds(label) for label in labels if label.name != SIL]
    if labels[-1].name == SIL:
        max_shortfall = max(_MAX_UNLABELLED_SECONDS, _MAX_UNLABELLED_FRACTION * duration)
        is_short = end < duration - max_shortfall
    else:  # The final silence need not be labelled.
        is_short = sum(b - a for a, b in speech) < _MIN_MEAN_PHONEME_SECONDS * len(speech)
    if is_short or end > duration + _MAX_EXCESS_SECONDS:
        return f"end at {end:.4g} s, but its video lasts {duration:.4g} s"
    return None


def _find_word_error(labels: Sequence[Label], words: Sequence[str]) -> str | None:
    def extract_letters(text: str) -> str:
        return "".join(filter(str.isalpha, "".join(normalise_text(text))))

    label_text = " ".join(label.word for label in labels if label.word and label.name != SIL)
    if label_text and extract_letters(label_text) != extract_letters(" ".join(words)):
        return f"have the words {label_text!r}, but its transcript is {' '.join(words)!r}"
    return None


def _find_phoneme_error(
    labels: Sequence[Label], words: Sequence[str], lexicon: Lexicon
) -> str | None:
    phonemes = [label.name for label in labels if label.name != SIL]
    error_count = count_phoneme_errors(phonemes, words, lexicon)
    expected_count = sum(len(lexicon[word][0]) for word in words)
    if error_count > max(_MAX_IGNORED_PHONEME_ERRORS, _MAX_PHONEME_ERROR_RATE * expected_count):
        return (
            f"are for other words: /{' '.join(phonemes[:40])}/ differs in {error_count} phonemes "
            f"from the transcript {' '.join(words[:12])!r}"
        )
    return None


def _describe_time_unit(end_ratio: float) -> str:
    """Explain labels that end at `end_ratio` times their video's duration."""
    units_per_second = end_ratio * HTK_TIME_UNITS_PER_SECOND
    closest = min(_UNIT_NAMES, key=lambda count: abs(units_per_second / count - 1))
    observation = f"They last {end_ratio:.3g} times as long as the videos"
    if abs(units_per_second / closest - 1) < 0.15:
        observation = f"Their time unit seems to be {_UNIT_NAMES[closest]}"
    return f"{observation}; the time unit of an MLF is 100 ns, so that 1 s is 10000000"
