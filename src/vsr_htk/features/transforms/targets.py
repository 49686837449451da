"""Frame-level classes for supervised transforms: the first, middle or last third of a phoneme."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from vsr_htk.htk.labels import Label
from vsr_htk.htk.parameters import HTK_TIME_UNITS_PER_SECOND
from vsr_htk.nn.settings import MAX_TRIPHONES, SILENCE_CLASS

_SILENCE_LABELS = ("sil", "sp")
_CLASSES_PER_UNIT = 3
_MIN_TRIPHONE_OCCURRENCES = 8

# (left, centre, right) for a triphone, (centre,) for a monophone and () for silence.
Unit = tuple[str, ...]


class TargetClasses:
    """Each frequent triphone has its own classes. The others back off to their monophone's."""

    def __init__(
        self, alignments: Iterable[Sequence[Label]], max_triphones: int = MAX_TRIPHONES
    ) -> None:
        counts = Counter(
            unit for labels in alignments for unit in _convert_to_triphones(labels) if unit
        )
        triphones = [
            unit
            for unit, count in counts.most_common(max_triphones)
            if count >= _MIN_TRIPHONE_OCCURRENCES
        ]
        monophones = {unit[1:2] for unit in counts.keys() - set(triphones)}
        self._first_classes = {
            unit: 1 + _CLASSES_PER_UNIT * index
            for index, unit in enumerate(sorted([*triphones, *monophones]))
        }
        self.class_count = 1 + _CLASSES_PER_UNIT * len(self._first_classes)

    def label_frames(self, labels: Sequence[Label], times: np.ndarray) -> np.ndarray:
        """Return the class index at each of `times`, in seconds, given an utterance's alignment."""
        classes = np.full(len(times), SILENCE_CLASS)
        for label, unit in zip(labels, _convert_to_triphones(labels), strict=True):
            start, end = (
                (label.start or 0) / HTK_TIME_UNITS_PER_SECOND,
                (label.end or 0) / HTK_TIME_UNITS_PER_SECOND,
            )
            if unit and end > start:
                mask = (times >= start) & (times < end)
                first = self._first_classes.get(unit) or self._first_classes[unit[1:2]]
                classes[mask] = first + _CLASSES_PER_UNIT * (times[mask] - start) / (end - start)
        return classes


def _convert_to_triphones(labels: Sequence[Label]) -> list[Unit]:
    """Return a unit for each label. Contexts stop at silences and at marked word boundaries."""
    names = ["" if label.name in _SILENCE_LABELS else label.name for label in labels]
    starts_word = [label.word is not None for label in labels]
    count = len(labels)
    left = ["" if starts_word[i] or i == 0 else names[i - 1] for i in range(count)]
    right = ["" if i == count or starts_word[i] else names[i] for i in range(1, count + 1)]
    return [unit if unit[1] else () for unit in zip(left, names, right, strict=True)]
