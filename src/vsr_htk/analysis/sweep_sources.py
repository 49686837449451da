"""Read a sweep directory as a `Sweep`."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml

from vsr_htk.analysis.outcome import PublishedResult, Unit
from vsr_htk.analysis.published_results import PublishedResultReader
from vsr_htk.analysis.resubstitution import format_set_name
from vsr_htk.analysis.sources import read_run, score_run_set
from vsr_htk.analysis.sweep import Setting, Sweep, TaskResult, select_best_by_mixture_count
from vsr_htk.htk.scoring import Score
from vsr_htk.lang.viseme_map import SILENCES
from vsr_htk.storage.results import RunResults, TuningRecord
from vsr_htk.storage.sweep_index import read_sweep_index
from vsr_htk.utils.errors import InputError, VsrError

# Recipe keys that do not affect a cell's hypotheses.
_METADATA_KEYS = ("name", "description", "provenance", "published", "sweep")


@dataclass(frozen=True)
class _Cell:
    """A finished cell."""

    results: RunResults
    split: str
    utterances: dict[Unit, Score]
    dev_utterances: dict[Unit, Score]
    published: Sequence[PublishedResult]
    recipe_key: str
    """Equal for cells whose recipes differ only in `hmm.units`."""


def read_sweep(sweep_directory: Path) -> Sweep:
    """Read every cell. One that cannot be read is reported as failed."""
    index = read_sweep_index(sweep_directory)
    keys = tuple(dict.fromkeys([*index.keys, *(k for cell in index.cells for k in cell.values)]))
    published_reader = PublishedResultReader()
    names_by_labels: dict[tuple[str, ...], list[str]] = defaultdict(list)
    cells: dict[str, _Cell] = {}
    errors: dict[str, str] = {}
    for record in index.cells:
        name = record.folder
        names_by_labels[tuple(str(record.values.get(key, "")) for key in keys)].append(name)
        if record.status != "done":
            errors[name] = record.error or record.status
            continue
        try:
            cells[name] = _read_cell(sweep_directory / name, published_reader)
        except VsrError as error:
            errors[name] = str(error)

    phoneme_scores = {
        cell.recipe_key: cell.utterances["phonemes"]
        for cell in cells.values()
        if "phonemes" in cell.utterances
    }
    settings, cell_maps = [], []
    for labels, names in names_by_labels.items():
        values = dict(zip(keys, labels, strict=True))
        folds = [cells[name] for name in names if name in cells]
        results = tuple(
            _build_task_result(values, unit, folds, len(names), phoneme_scores)
            for unit in dict.fromkeys(unit for fold in folds for unit in fold.utterances)
        )
        fold_errors = {name: errors[name] for name in names if name in errors}
        settings.append(Setting(values, tuple(names), fold_errors, results))
        cell_maps += [(values, fold.results.units.map) for fold in folds]
    set_names = (format_set_name(c.split, c.results.resubstitution) for c in cells.values())
    return Sweep(
        index.name,
        keys,
        tuple(settings),
        set_name=" and ".join(dict.fromkeys(set_names)),
        synthetic=any(cell.results.synthetic for cell in cells.values()),
        resubstitution=any(cell.results.resubstitution for cell in cells.values()),
        map_key=_find_map_key(keys, cell_maps),
        warnings=tuple(published_reader.warnings),
    )


def _read_cell(cell_directory: Path, published_reader: PublishedResultReader) -> _Cell:
    source = read_run(cell_directory)
    assert source.run
    results = source.run.results
    try:
        recipe = yaml.safe_load(source.run.recipe_text) or {}
    except yaml.YAMLError as error:
        raise InputError(cell_directory / "recipe.yaml", "is not valid YAML") from error
    recipe.get("hmm", {}).pop("units", None)
    for key in _METADATA_KEYS:
        recipe.pop(key, None)
    dev_utterances = {
        unit: score_run_set(cell_directory, "dev", _get_task(unit))
        for unit in source.utterances
        if _get_task(unit) in results.scores.get("dev", {})
    }
    published = published_reader.read_comparable_results(results)
    recipe_key = repr(recipe or cell_directory)
    return _Cell(results, source.split, source.utterances, dev_utterances, published, recipe_key)


def _get_task(unit: Unit) -> str:
    return "words" if unit == "words" else "phones"


def _find_map_key(
    keys: Sequence[str], cell_maps: Sequence[tuple[dict[str, str], str | None]]
) -> str | None:
    """Return the first key whose value determines the map, if the cells have several maps."""
    if len({map_name for _, map_name in cell_maps}) < 2:
        return None
    pairs = {key: {(values[key], map_name) for values, map_name in cell_maps} for key in keys}
    return next((key for key in keys if len(dict(pairs[key])) == len(pairs[key])), None)


def _build_task_result(
    values: dict[str, str],
    unit: Unit,
    finished_folds: Sequence[_Cell],
    fold_count: int,
    phoneme_scores: Mapping[str, Score],
) -> TaskResult:
    folds = [fold for fold in finished_folds if unit in fold.utterances]
    task = _get_task(unit)
    labels = {label for fold in folds for label in fold.results.units.labels} - SILENCES
    chosen = [fold.results.chosen[task] for fold in folds if task in fold.results.chosen]
    has_dev = all(unit in fold.dev_utterances for fold in folds)
    has_phonemes = unit == "visemes" and all(fold.recipe_key in phoneme_scores for fold in folds)
    return TaskResult(
        values,
        task,
        unit,
        map_name=folds[0].results.units.map if task == "phones" else None,
        class_count=len(labels) if labels and task == "phones" else None,
        split=folds[0].split,
        folds=[fold.utterances[unit] for fold in folds],
        dev_folds=[fold.dev_utterances[unit] for fold in folds] if has_dev else [],
        phoneme_folds=[phoneme_scores[fold.recipe_key] for fold in folds] if has_phonemes else [],
        correct_by_mixture_count=_compute_correct_by_mixture_count(folds, task),
        published=folds[0].published if task == "phones" else (),
        resubstitution=any(fold.results.resubstitution for fold in folds),
        has_all_folds=len(folds) == fold_count,
        audio=folds[0].results.audio,
        audio_weights=[each.audio_weight for each in chosen if each.audio_weight is not None],
    )


def _compute_correct_by_mixture_count(folds: Sequence[_Cell], task: str) -> dict[int, float]:
    """Pool the dev trials of all folds, each at the penalty of its highest accuracy."""
    trials_by_count: dict[int, list[TuningRecord]] = defaultdict(list)
    for fold in folds:
        for mixture_count, trial in select_best_by_mixture_count(fold.results.tuning, task).items():
            trials_by_count[mixture_count].append(trial)
    return {
        mixture_count: 100 * sum(t.H for t in trials) / max(sum(t.N for t in trials), 1)
        for mixture_count, trials in sorted(trials_by_count.items())
    }
