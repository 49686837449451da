"""The values that `analyse` returns and that the reports display."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from vsr_htk.analysis.bootstrap import Difference, Scores
from vsr_htk.analysis.findings import Findings
from vsr_htk.htk.scoring import Pair, Score
from vsr_htk.utils.display import Summarised

if TYPE_CHECKING:
    from vsr_htk.storage.results import RunResults

Unit = Literal["phonemes", "visemes", "words", "labels"]


@dataclass(frozen=True)
class RunRecord:
    """The files of a run that its report displays."""

    directory: Path
    results: RunResults
    recipe_text: str
    overlays: dict[str, bytes]
    """JPEG images by file stem."""


@dataclass(frozen=True)
class PublishedResult:
    """The scores of a published confusion matrix, with simulated chance levels."""

    name: str
    citation: str
    scores: Scores


@dataclass(frozen=True, repr=False)
class Analysis(Summarised):
    """Scores by unit, and the findings on visemes if the input has confusions to study."""

    title: str
    source: str
    unit: Unit
    """The unit of `findings` and of `published`."""
    scores: dict[Unit, Scores]
    findings: Findings | None
    most_common_errors: dict[Unit, list[tuple[Pair, int]]] = field(default_factory=dict)
    speakers: dict[str, dict[Unit, Scores]] = field(default_factory=dict)
    against: str = ""
    comparison: dict[Unit, list[Difference]] = field(default_factory=dict)
    run: RunRecord | None = None
    notes: tuple[str, ...] = ()
    split: str = ""
    """The key of the analysed set in results.json; empty unless the input is a run."""
    resubstitution: bool = False
    """Whether the input comes from a run that scored its training data."""
    against_resubstitution: bool = False
    """The same for the run named by `against`."""
    published: tuple[PublishedResult, ...] = ()
    utterances: dict[Unit, Score] = field(default_factory=dict)
    """The alignment of each utterance, words first; empty if the input has only counts."""
    system_names: tuple[str, str] = ("", "")
    """Distinct names for the two systems of `comparison`."""
    input_paths: tuple[Path, ...] = ()
    """The paths that were read, which an export never replaces."""

    def summarise_fields(self) -> dict[str, object]:
        fields: dict[str, object] = {"title": self.title}
        for unit, scores in self.scores.items():
            fields |= {f"{unit} correct": scores.correct, f"{unit} accuracy": scores.accuracy}
        return fields | ({"visemes": self.findings.verdict.answer} if self.findings else {})

    @property
    def synthetic(self) -> bool:
        return bool(self.run and self.run.results.synthetic)
