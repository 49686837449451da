"""`vsr-htk sweep`: the stages that cells share first, then whole cells in parallel."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from vsr_htk.config.load import load_recipe, read_recipe_layers
from vsr_htk.config.sweep_cells import Cell, expand_sweep
from vsr_htk.engine.selection import SelectedEngine
from vsr_htk.pipeline.execution import ExecutionOptions
from vsr_htk.pipeline.run_state import DATASET_SECTIONS
from vsr_htk.pipeline.stages import AUDIO_STREAM_STAGE, PREPARATION_STAGES, TRAINING_STAGES, Stage
from vsr_htk.pipeline.train import complete_run, prepare_run
from vsr_htk.plan.resources import Resources
from vsr_htk.runtime.cache import Cache
from vsr_htk.runtime.hashing import hash_values
from vsr_htk.runtime.workers import Workers
from vsr_htk.storage.compaction import (
    link_parameter_files,
    prune_intermediate_models,
    share_parameter_files,
)
from vsr_htk.storage.output_directory import lock_output_directory
from vsr_htk.storage.outputs import BackupGuard
from vsr_htk.storage.recipe_origin import list_inputs, record_origin, select_output_directory
from vsr_htk.storage.results import RESULTS_FILE, read_results
from vsr_htk.storage.run_files import REPORT_FILE
from vsr_htk.storage.run_writer import RunWriter
from vsr_htk.storage.sweep_index import SWEEP_INDEX_FILE, CellRecord, SweepIndex
from vsr_htk.utils.display import Summarised
from vsr_htk.utils.errors import VsrError
from vsr_htk.utils.files import write_json

if TYPE_CHECKING:
    from vsr_htk.analysis.sweep import Sweep

_SUMMARY_FILES = (SWEEP_INDEX_FILE, "sweep.csv", REPORT_FILE)
_FEATURE_STAGES = (*PREPARATION_STAGES, AUDIO_STREAM_STAGE)


class _CellJob(NamedTuple):
    writer: RunWriter
    source_directory: Path | None
    """A finished cell with the same feature settings, and so probably the same training vectors."""


@dataclass(frozen=True, repr=False)
class SweepResult(Summarised):
    directory: Path
    results: dict[str, dict[str, Any]]
    """By cell name, the content of its results.json."""
    errors: dict[str, str]
    """By cell name, why it failed."""
    analysis: Sweep
    """The scores of each setting, pooled over its folds."""
    cell_directories: dict[str, Path]
    """By cell name, the run directory of each finished cell."""

    def summarise_fields(self) -> dict[str, object]:
        counts = {"finished cells": len(self.results), "failed cells": len(self.errors)}
        return {"directory": self.directory, **counts}


def sweep(
    recipe: str | Path,
    out: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    *,
    vary: Mapping[str, Sequence[Any]] | None = None,
    folds: int | None = None,
    **execution: Any,
) -> SweepResult:
    """Run a recipe's `sweep` section. `vary` adds axes; further keywords are as for `train`."""
    from vsr_htk.report.export import write_sweep_report

    overrides = dict(overrides or {})
    # Setting a key removes its axis from the recipe's grid.
    removed = dict.fromkeys(load_recipe(recipe, overrides).sweep.grid.keys() & overrides.keys())
    axes = removed | {key: list(values) for key, values in (vary or {}).items()}
    section = {"grid": axes} | ({"folds": folds} if folds else {})
    overrides["sweep"] = section
    loaded_recipe = load_recipe(recipe, overrides)
    cells = expand_sweep(read_recipe_layers(recipe, overrides))
    directory = select_output_directory(recipe, loaded_recipe, out, "-sweep")
    inputs = list_inputs(recipe, *(cell.recipe for cell in cells))
    writers = {c.name: RunWriter(directory / c.directory_name, c.recipe, inputs) for c in cells}
    with ExecutionOptions(**execution).acquire_resources(directory, "sweep") as resources:
        record_origin(recipe, directory)
        guard = BackupGuard(directory, "sweep", inputs)
        guard.check_names(_SUMMARY_FILES)
        errors = _run_cells(cells, writers, resources)
        has_results = (directory / SWEEP_INDEX_FILE).exists()
        if len(errors) == len(cells) and (has_results or len(set(errors.values())) == 1):
            raise VsrError(f"Every cell failed: {errors[cells[0].name]}")
        finished = {name: writer for name, writer in writers.items() if name not in errors}
        for writer in finished.values():
            with lock_output_directory(writer.directory, "train"):
                writer.publish_results()
        with guard.rewrite_files(_SUMMARY_FILES):
            _write_index(directory, loaded_recipe.name, cells, errors)
            analysis = write_sweep_report(directory)
        cell_directories = {name: writer.directory for name, writer in finished.items()}
        _compact_cells(cell_directories.values(), inputs)
    results = {n: read_results(w.directory).model_dump(mode="json") for n, w in finished.items()}
    return SweepResult(directory, results, errors, analysis, cell_directories)


def _run_cells(
    cells: Sequence[Cell], writers: Mapping[str, RunWriter], resources: Resources
) -> dict[str, str]:
    """Return the error of each cell that failed."""
    # One cell at a time on every core, so that no two cells decode the same video. An error recurs,
    # and is recorded, when the whole cell runs.
    for cell in _select_distinct_cells(cells, PREPARATION_STAGES):
        _try_cell(prepare_run, resources, writers[cell.name])

    # Cells wait until one of them has trained the network or mixed the noise that they share, and
    # cells that differ only in decoding wait until one of them has trained the models.
    feature_cells = [
        cell
        for cell in _select_distinct_cells(cells, _FEATURE_STAGES)
        if cell.recipe.features.needs_alignments or cell.recipe.features.uses_audio
    ]
    training_cells = _select_distinct_cells(cells, (*PREPARATION_STAGES, *TRAINING_STAGES))
    errors: dict[str, str] = {}
    started_names: set[str] = set()
    directories_by_features: dict[str, Path] = {}
    for candidates in (feature_cells, training_cells, cells):
        batch = [cell for cell in candidates if cell.name not in started_names]
        started_names.update(cell.name for cell in batch)
        keys = [_hash_sections(cell, _FEATURE_STAGES) for cell in batch]
        jobs = [
            _CellJob(writers[cell.name], directories_by_features.get(key))
            for cell, key in zip(batch, keys, strict=True)
        ]
        if len(jobs) == 1:
            batch_errors = [_run_cell(resources, jobs[0])]
        else:
            run_cell = partial(_run_cell_on_one_core, resources.engine, resources.cache)
            batch_errors = resources.workers.map(run_cell, jobs, "Run the cells")
        for cell, key, error in zip(batch, keys, batch_errors, strict=True):
            if error:
                errors[cell.name] = error
            else:
                directories_by_features.setdefault(key, writers[cell.name].directory)
    return errors


def _select_distinct_cells(cells: Sequence[Cell], stages: Sequence[Stage]) -> list[Cell]:
    """Return the first cell of each group whose recipes agree on all that `stages` read."""
    first_cells: dict[str, Cell] = {}
    for cell in cells:
        first_cells.setdefault(_hash_sections(cell, stages), cell)
    return list(first_cells.values())


def _hash_sections(cell: Cell, stages: Sequence[Stage]) -> str:
    sections = [*DATASET_SECTIONS, *(section for stage in stages for section in stage.sections)]
    return hash_values(attrgetter(*sections)(cell.recipe))


def _complete_cell(source_directory: Path | None, writer: RunWriter, resources: Resources) -> None:
    """Earlier results stay until every cell has run, so that a sweep never mixes two recipes."""
    if source_directory:
        share_parameter_files(source_directory, writer.directory)
    complete_run(writer, resources)
    if not (writer.directory / RESULTS_FILE).exists():
        writer.publish_results()


def _run_cell(resources: Resources, job: _CellJob) -> str | None:
    return _try_cell(partial(_complete_cell, job.source_directory), resources, job.writer)


def _run_cell_on_one_core(engine: SelectedEngine, cache: Cache, job: _CellJob) -> str | None:
    with Workers(jobs=1) as workers:
        return _run_cell(Resources(engine, cache, workers), job)


def _try_cell(
    function: Callable[[RunWriter, Resources], object], resources: Resources, writer: RunWriter
) -> str | None:
    """Return the cell's error, if any. Whatever its cause, the other cells continue."""
    try:
        with lock_output_directory(writer.directory, "train"):
            function(writer, resources)
    except VsrError as error:
        return str(error)
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return None


def _compact_cells(run_directories: Iterable[Path], inputs: frozenset[Path]) -> None:
    paths_by_digest: dict[str, Path] = {}
    for run_directory in run_directories:
        with lock_output_directory(run_directory, "train"):
            prune_intermediate_models(run_directory, inputs)
            link_parameter_files(run_directory, paths_by_digest)


def _write_index(directory: Path, name: str, cells: Sequence[Cell], errors: dict[str, str]) -> None:
    records = [
        CellRecord(
            name=cell.name,
            folder=cell.directory_name,
            values=cell.values,
            fold=cell.fold,
            status="failed" if cell.name in errors else "done",
            error=errors.get(cell.name),
        )
        for cell in cells
    ]
    index = SweepIndex(name=name, keys=list(cells[0].values), cells=records)
    write_json(directory / SWEEP_INDEX_FILE, index.model_dump(mode="json"))
