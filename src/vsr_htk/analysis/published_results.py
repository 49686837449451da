"""Read the published results that a run names, and keep those of the run's own units."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from vsr_htk.analysis.bootstrap import Scores
from vsr_htk.analysis.confusion import Confusion
from vsr_htk.analysis.matrix_chance import VIDTIMIT_PHONEMES_PER_UTTERANCE, estimate_matrix_chance
from vsr_htk.analysis.matrix_files import read_confusion_csv
from vsr_htk.analysis.outcome import PublishedResult
from vsr_htk.analysis.published.matrices import MATRICES
from vsr_htk.analysis.sources import infer_unit
from vsr_htk.lang.viseme_map import SILENCES
from vsr_htk.utils.errors import VsrError

if TYPE_CHECKING:
    from vsr_htk.storage.results import RunResults, UnitInventory

# The viseme map of each packaged matrix; None for phonemes.
_PACKAGED_MAPS = {"cappelletta2012_jeffers": "jeffers", "cappelletta2012_neti": "neti"}
# A CSV file names no map, so its labels are compared with the run's, by the Jaccard index. The
# threshold is below 1 because a matrix may add a silence label or omit classes that never occur.
_MIN_LABEL_SIMILARITY = 0.75


@dataclass(frozen=True)
class _Matrix:
    """A packaged matrix, if `name` is a key of `MATRICES`, or else the CSV file `name`."""

    name: str
    confusion: Confusion

    def matches_units(self, units: UnitInventory) -> bool:
        if self.name in MATRICES:
            return _PACKAGED_MAPS.get(self.name) == (units.map and units.map.lower())
        if units.kind == "phonemes":
            return infer_unit(self.confusion.labels) == "phonemes"
        return _compute_similarity(self.confusion.labels, units.labels) >= _MIN_LABEL_SIMILARITY

    @cached_property
    def result(self) -> PublishedResult:
        counts, has_insertions = self.confusion.counts, self.confusion.has_insertions
        if packaged := MATRICES.get(self.name):
            name, citation = self.name, packaged.citation
            utterance_count, silence_label = packaged.utterance_count, packaged.silence_label
        else:
            name, citation = Path(self.name).name, f"Confusion matrix in {self.name}"
            utterance_count = max(round(counts.N / VIDTIMIT_PHONEMES_PER_UTTERANCE), 1)
            silence_label = None
        chance = estimate_matrix_chance(self.confusion, utterance_count, silence_label)
        scores = Scores(
            counts,
            counts.correct,
            counts.accuracy if has_insertions else None,
            chance_correct=chance.correct,
            chance_accuracy=chance.accuracy if has_insertions else None,
        )
        return PublishedResult(name, citation, scores)


class PublishedResultReader:
    """Reads and simulates each matrix once, however many runs name it."""

    def __init__(self) -> None:
        self._matrices: dict[str, _Matrix | None] = {}
        self.warnings: list[str] = []
        """One message for each file that could not be read."""

    def read_comparable_results(self, results: RunResults) -> tuple[PublishedResult, ...]:
        """Return those of `results.published` that have the units of `results`."""
        if not any("phones" in tasks for tasks in results.scores.values()):
            return ()
        for name in results.published:
            if name not in self._matrices:
                self._matrices[name] = self._read_matrix(name)
        matrices = filter(None, (self._matrices[name] for name in results.published))
        return tuple(matrix.result for matrix in matrices if matrix.matches_units(results.units))

    def _read_matrix(self, name: str) -> _Matrix | None:
        # A stored run must open even if a file that its recipe names was moved or damaged.
        try:
            confusion = read_confusion_csv(MATRICES[name].file if name in MATRICES else Path(name))
        except VsrError as error:
            self.warnings.append(f"A published result is omitted from the comparison: {error}")
            return None
        return _Matrix(name, confusion)


def _compute_similarity(first_labels: Collection[str], second_labels: Collection[str]) -> float:
    """Return the Jaccard index of two label sets, without silences."""
    first, second = set(first_labels) - SILENCES, set(second_labels) - SILENCES
    return len(first & second) / max(len(first | second), 1)
