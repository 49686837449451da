"""Viseme maps: partitions of the phonemes into visually similar classes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from vsr_htk.lang.silence import SILENCES
from vsr_htk.utils.errors import VsrError

Classes = dict[str, tuple[str, ...]]


class Span(NamedTuple):
    """A class label that covers `phonemes[start:stop]`."""

    label: str
    start: int
    stop: int


@dataclass(frozen=True)
class VisemeMap:
    """Named classes of phonemes. Silence needs no class.

    A phoneme in `joins_next` has no class of its own: it is absorbed by the viseme after it.
    """

    name: str
    classes: Mapping[str, Sequence[str]]
    source: str = ""
    note: str = ""
    joins_next: frozenset[str] = frozenset()
    caveat: str = ""
    """A word, such as `rebuilt`, for a map that is not an exact copy of its source."""

    def __post_init__(self) -> None:
        label_by_phoneme: dict[str, str] = {}
        for label, members in self.classes.items():
            for phoneme in members:
                if phoneme in label_by_phoneme:
                    raise VsrError(
                        f"the map {self.name} lists /{phoneme}/ twice, "
                        f"in {label_by_phoneme[phoneme]} and in {label}: keep one"
                    )
                label_by_phoneme[phoneme] = label

    @cached_property
    def _class_by_phoneme(self) -> dict[str, str]:
        exact_case = {
            phoneme: label for label, members in self.classes.items() for phoneme in members
        }
        return {phoneme.lower(): label for phoneme, label in exact_case.items()} | exact_case

    def class_of(self, phoneme: str) -> str | None:
        """Return the class label of `phoneme`, or None. An exact-case match takes precedence."""
        classes = self._class_by_phoneme
        return classes.get(phoneme, classes.get(phoneme.lower()))

    def find_missing_phonemes(self, phonemes: Iterable[str]) -> list[str]:
        """Return the distinct `phonemes` that need a class and have none."""
        exempt = SILENCES | self.joins_next
        return [
            phoneme
            for phoneme in dict.fromkeys(phonemes)
            if self.class_of(phoneme) is None and phoneme.lower() not in exempt
        ]

    def require_phonemes(self, phonemes: Iterable[str]) -> None:
        """Raise a `VsrError` that lists the `phonemes` that need a class and have none."""
        if missing_phonemes := self.find_missing_phonemes(phonemes):
            raise VsrError(
                f"the map {self.name} does not list {' '.join(missing_phonemes)}: "
                "add each to a class, or give it a class of its own"
            )

    def compute_spans(self, phonemes: Sequence[str]) -> list[Span]:
        """Return the visemes of a phoneme sequence, each with the range of phonemes it covers.

        `sil` and `sp` are unchanged, and repeated labels are not merged. A `joins_next` phoneme
        at the end of the sequence joins the previous viseme.
        """
        self.require_phonemes(phonemes)
        spans: list[Span] = []
        start = 0
        for stop, phoneme in enumerate(phonemes, start=1):
            if phoneme.lower() not in self.joins_next:
                label = None if phoneme in SILENCES else self.class_of(phoneme)
                spans.append(Span(label or phoneme, start, stop))
                start = stop
        if spans:
            spans[-1] = spans[-1]._replace(stop=len(phonemes))
        return spans

    def transcribe(self, phonemes: Sequence[str]) -> list[str]:
        """Return the class labels of a phoneme sequence."""
        return [span.label for span in self.compute_spans(phonemes)]

    def partition_labels(self, labels: Sequence[str]) -> Classes:
        """Restrict the classes to `labels`. A label without a class gets a singleton class."""
        members: dict[str, list[str]] = {name: [] for name in self.classes}
        for label in labels:
            name = self.class_of(label)
            if name is None:
                name = label
                while name in members:
                    name += "'"
            members.setdefault(name, []).append(label)
        return {name: tuple(phonemes) for name, phonemes in members.items() if phonemes}
