"""The results of a sweep, with the folds of each setting pooled, and model selection on dev."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from vsr_htk.analysis.bootstrap import Difference, Scores
from vsr_htk.analysis.confusion import Confusion
from vsr_htk.analysis.folds import compare_fold_accuracy, pool_folds, summarise_folds
from vsr_htk.analysis.outcome import PublishedResult, Unit
from vsr_htk.htk.scoring import Counts, Score, score
from vsr_htk.lang.map_files import load_map
from vsr_htk.utils.display import Summarised

if TYPE_CHECKING:
    from vsr_htk.storage.results import AudioRecord, TuningRecord

TASKS = ("phones", "words")


@dataclass(frozen=True, eq=False)
class TaskResult:
    """One task under one setting. The statistics are computed on first use."""

    values: dict[str, str]
    """The label of each axis."""
    task: str
    unit: Unit
    map_name: str | None
    class_count: int | None
    split: str
    """The reported set: test, or dev if there is no test set."""
    folds: Sequence[Score]
    """The alignments of `split`, one per finished fold."""
    dev_folds: Sequence[Score]
    """Empty unless every finished fold scored a dev set."""
    phoneme_folds: Sequence[Score]
    """For viseme models: the phoneme models of the same folds and other settings, if all exist."""
    correct_by_mixture_count: dict[int, float]
    """Percentage correct on dev."""
    published: Sequence[PublishedResult]
    resubstitution: bool
    has_all_folds: bool
    audio: AudioRecord | None = None
    audio_weights: Sequence[float] = ()
    """The chosen weight of each finished fold, if the models have two streams."""

    @cached_property
    def counts(self) -> Counts:
        return pool_folds(self.folds).counts

    @cached_property
    def scores(self) -> Scores:
        return summarise_folds(self.folds)

    @cached_property
    def dev_counts(self) -> Counts:
        return pool_folds(self.dev_folds).counts

    @cached_property
    def dev_scores(self) -> Scores | None:
        return summarise_folds(self.dev_folds) if self.dev_counts.N else None

    @cached_property
    def confusion(self) -> Confusion:
        return Confusion.from_pairs(pool_folds(self.folds).confusions)

    @cached_property
    def mapped_scores(self) -> Scores | None:
        """The scores of `phoneme_folds` under this result's map."""
        return summarise_folds(self._mapped_folds, chance=False) if self._mapped_folds else None

    @cached_property
    def gain(self) -> Difference | None:
        """The accuracy of these viseme models minus that of `mapped_scores`."""
        return compare_fold_accuracy(self.folds, self._mapped_folds) if self._mapped_folds else None

    @cached_property
    def _mapped_folds(self) -> list[Score]:
        """`phoneme_folds` with both transcripts converted to visemes and aligned again."""
        if not (self.map_name and self.phoneme_folds and self.counts.N):
            return []
        viseme_map = load_map(self.map_name)
        mapped_folds = []
        for fold in self.phoneme_folds:
            references, hypotheses = (
                {id_: viseme_map.transcribe(labels) for id_, labels in transcripts.items()}
                for transcripts in fold.extract_transcripts()
            )
            mapped_folds.append(score(references, hypotheses))
        return mapped_folds


@dataclass(frozen=True)
class Setting:
    """One combination of axis values. Its cells are its folds."""

    values: dict[str, str]
    cell_directories: tuple[str, ...]
    errors: dict[str, str]
    """By cell directory."""
    results: tuple[TaskResult, ...]


@dataclass(frozen=True, repr=False)
class Sweep(Summarised):
    name: str
    keys: tuple[str, ...]
    settings: tuple[Setting, ...]
    set_name: str
    """The display name of the reported set or sets."""
    synthetic: bool
    resubstitution: bool
    """Whether any cell scored its training data."""
    map_key: str | None
    """The key that determines the viseme map, if one does."""
    warnings: tuple[str, ...]

    def summarise_fields(self) -> dict[str, object]:
        return {"name": self.name, "keys": " ".join(self.keys), "settings": len(self.settings)}

    def select_results(self, task: str) -> list[TaskResult]:
        """Return the results of `task` that have reference labels, in the order of the sweep."""
        results = (result for setting in self.settings for result in setting.results)
        return [result for result in results if result.task == task and result.counts.N]


def select_best_on_dev(results: Sequence[TaskResult]) -> TaskResult | None:
    """Return the result with the highest dev accuracy, or None if none has a dev set."""
    candidates = _select_candidates(results)
    return max(candidates, key=lambda result: result.dev_counts.accuracy or 0, default=None)


def select_best_above_chance(results: Sequence[TaskResult]) -> TaskResult | None:
    """Return, of each map's best result on dev, the one furthest above chance on dev.

    Chance accuracy also falls with the insertion rate, so the margin is used only between maps.
    """
    results_by_map = defaultdict(list)
    for result in _select_candidates(results):
        results_by_map[result.map_name].append(result)
    best_by_map = filter(None, map(select_best_on_dev, results_by_map.values()))
    return max(best_by_map, key=lambda result: compute_margin(result.dev_scores), default=None)


def _select_candidates(results: Sequence[TaskResult]) -> list[TaskResult]:
    """A setting with a failed fold has another dev set, so it competes only if all have one."""
    with_dev = [result for result in results if result.dev_counts.N]
    return [result for result in with_dev if result.has_all_folds] or with_dev


def compute_margin(scores: Scores | None) -> float:
    """Return accuracy minus chance accuracy, in percentage points. Undefined values count as 0."""
    return (scores.accuracy or 0) - (scores.chance_accuracy or 0) if scores else 0


def group_results(
    results: Iterable[TaskResult], keys: Sequence[str]
) -> dict[str, list[TaskResult]]:
    """Group `results` by `format_setting`, in order of first appearance."""
    groups = defaultdict(list)
    for result in results:
        groups[format_setting(result, keys)].append(result)
    return dict(groups)


def format_setting(result: TaskResult, keys: Sequence[str]) -> str:
    """Join the values of `keys`. A value without letters is preceded by its key's last part."""
    return ", ".join(
        value if any(map(str.isalpha, value)) else f"{key.rpartition('.')[2]} {value}"
        for key, value in ((key, result.values[key]) for key in keys)
    )


def select_best_by_mixture_count(
    trials: Iterable[TuningRecord], task: str
) -> dict[int, TuningRecord]:
    """Return the most accurate dev trial of `task` at each mixture count, in ascending order."""
    counted = [
        (trial.mixtures, trial)
        for trial in trials
        if trial.task == task and isinstance(trial.mixtures, int)
    ]
    return dict(sorted(counted, key=lambda item: (item[0], item[1].H - item[1].I)))
